"""A console whose runs the real engine carries out, a call at a time, on scripted nodes."""

import time
from itertools import count

from remediator.approvals import requests
from remediator.approvals.actors import Actor
from remediator.config.load import load_site
from remediator.config.playbook_tests import Scenario
from remediator.engine.controller import Controller
from remediator.engine.engine import Engine
from remediator.engine.opening import open_incident
from remediator.model.facts import Event, Match, Sample
from remediator.operator_commands.run import RunOptions, spec_to_run
from remediator.operator_commands.where import Where
from remediator.simulation.playbooks.nodes import ScriptedNodes
from remediator.store import facts, runs
from tests.harness import PATIENCE, until
from tests.web.console import NODES, Console, Html

QUEUE = {"probe": "queue.local", "every": "0.25s"}
STOP = {"action": "service.stop", "with": {"name": "Backup"}, "undo_after": "4h"}
RESTART = {"action": "service.restart", "with": {"name": "Spooler"}}
PLAYBOOKS = [
    {"name": "restart", "steps": [RESTART]},
    {"name": "stop", "steps": [STOP]},
    {
        "name": "ladder",
        "summary": "Mail is queueing.",
        "groups": ["queues"],
        "trigger": QUEUE | {"above": 100},
        "ladder": ["restart", "stop"],
        "verify": QUEUE | {"below": 100, "timeout": "1s"},
    },
    {
        "name": "pool",
        "groups": ["queues"],
        "per": "{{ event.params[0] }}",
        "trigger": {"event": {"source": "WAS", "id": 5002}},
        "steps": [RESTART],
    },
]


class _Nodes(ScriptedNodes):
    """The queue is long until a service is stopped."""

    queue = 400

    def apply(self, operation, **how):
        self.queue = 3 if operation.plan.call.action == "service.stop" else self.queue
        return super().apply(operation, **how)

    def sample(self, node, probe, *, target):
        return Sample(target, node, probe.key, time.time(), self.queue)


class Answered(Console):
    patience = PATIENCE

    def __init__(self, folder, nodes=NODES, database=None, **settings):
        super().__init__(folder, nodes, database)
        for playbook in PLAYBOOKS:
            self.add(playbook)
        self.set(**{"policy": {"mode": "act", "unattended": "none"}} | settings)
        self.site, self._calls, self._records = load_site(self.config), [], count(1)
        self.nodes = _Nodes(self.site, Scenario.model_construct(), self, list(nodes))
        self.executor = Controller("engine", self.site, self.db, self.nodes)
        self._engine = Engine(self.executor, self._calls.append, lambda unit: True)

    def reload(self):
        self.site = self.executor.site = load_site(self.config)

    @property
    def now(self):
        return time.time()

    def until(self, condition):
        def stepped():
            self._engine.tick()
            while not (found := condition()) and self._calls:
                call = self._calls.pop(0)
                self._engine.answer(call, self.executor.make_call(call))
                self._engine.tick()
            return found

        return until(stepped, self.patience)

    def incident(self, playbook="ladder", key="", events=(), node="MAIL1", samples=()):
        """Returns the request that its run comes to."""
        match = Match(playbook, node, key, node, time.time(), tuple(events), tuple(samples))
        with self.db.write() as tx:
            _, run = open_incident(tx, self.site, match)
        return self.asked(run)

    def by_hand(self, playbook, **where):
        actor, options = Actor("deputy", "terminal"), RunOptions(wait=True)
        chosen = self.site.playbook(playbook)
        spec = spec_to_run(self.site, actor, chosen, options, Where(**where), {}, "", time.time())
        with self.db.write() as tx:
            runs.create(tx, spec)
        return self.asked(spec.id)

    def asked(self, run):
        def pending():
            with self.db.read() as tx:
                return requests.find(tx, run=run, state="pending")

        return self.until(pending)

    def ended(self, run):
        return self.until(lambda: [x for x in self.rows("runs", id=run) if x.ended_at])[0]

    def log(self, key, message, source="WAS", id=5002, ago=0, node="MAIL1"):
        said = {"params": (key,), "message": message, "record": next(self._records)}
        event = Event(node, "Application", source, id, time.time() - ago, **said)
        with self.db.write() as tx:
            facts.add_events(tx, [event], held_by=node, unit=node, late_before=0)
        return event

    def read(self, *readings):
        """Each is how many seconds ago it was taken, and its value."""
        now = time.time()
        with self.db.write() as tx:
            taken = (Sample("MAIL1", "MAIL1", "queue.local", now - x, y) for x, y in readings)
            facts.add_samples(tx, taken)


def text_of(response):
    return Html(response.text).text
