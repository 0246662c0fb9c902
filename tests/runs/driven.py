"""The real engine and fleet with no threads, so that something can happen between two calls."""

from contextlib import ExitStack

from remediator.config.load import load_site
from remediator.engine.controller import Controller
from remediator.engine.engine import Engine
from remediator.engine.opening import open_incident
from remediator.ladder.spec import Operator
from remediator.ladder.specs import spec_for
from remediator.model.facts import Match
from remediator.remote.fleet import Fleet
from remediator.store import runs
from remediator.store.database import new_id
from remediator.store.liveness import heartbeating, state_lock
from tests.harness import until


class Driven:
    def __init__(self, site, name="here"):
        self.site, self.calls = site, []
        loaded = load_site(site.config)
        self.controller = Controller(name, loaded, site.db, Fleet(loaded))
        self.engine = Engine(self.controller, self.calls.append, lambda unit: True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.controller.fleet.close()

    def reload(self):
        self.controller.site = load_site(self.site.config)
        self.controller.fleet.update(self.controller.site)

    def by_hand(self, playbook="fix", node="PRINT01", **keys):
        self.reload()
        loaded, operator = self.controller.site, Operator(name="postmaster", **keys)
        about = {"id": new_id("r"), "kind": "manual", "operator": operator}
        spec = spec_for(loaded, loaded.playbook(playbook), loaded.inventory.node(node), **about)
        with self.site.db.write() as tx:
            runs.create(tx, spec)
        self.engine.take(spec.id)
        return spec.id

    def incident(self, playbook="fix", **keys):
        """Returns the ids of the incident and of its run."""
        self.reload()
        match = Match(playbook, "PRINT01", "", "PRINT01", self.site.db.now(), **keys)
        with self.site.db.write() as tx:
            return open_incident(tx, self.controller.site, match)

    def until(self, condition):
        """Make the calls that are due, one at a time, until the condition holds."""

        def stepped():
            self.engine.tick()
            if not (found := condition()) and self.calls:
                call = self.calls.pop(0)
                self.engine.answer(call, self.controller.make_call(call))
            return found

        return until(stepped)

    def alive(self):
        """While this lasts, a command leaves the runs to this controller."""
        stack = ExitStack()
        stack.enter_context(state_lock(self.site.db, "executor"))
        stack.enter_context(heartbeating(self.site.db, self.controller.id, daemon=False))
        return stack

    def pending(self):
        return self.until(lambda: self.site.rows("approvals", state="pending"))[0]

    def ended(self, id):
        return self.until(lambda: [x for x in self.site.rows("runs", id=id) if x.ended_at])[0]
