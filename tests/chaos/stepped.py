"""The real engine with no threads, so that a test decides when each call is made and answered."""

from contextlib import contextmanager

from remediator.approvals import actors, votes
from remediator.config.load import load_site
from remediator.engine.controller import Controller
from remediator.engine.engine import Engine
from remediator.ladder.spec import Operator
from remediator.ladder.specs import spec_for
from remediator.remote.fleet import Fleet
from remediator.store import runs
from remediator.store.connect import connect


class Stepped:
    """It has connections of its own. It has no heartbeat, so any other may take its runs."""

    def __init__(self, name, site, fleet):
        self.site, self.db, self.calls = site, connect(site.settings), []
        self.controller = Controller(name, site, self.db, fleet)
        self.engine = Engine(self.controller, self.calls.append, is_mine=lambda unit: True)

    def start(self, id, playbook, node):
        about = {"id": id, "kind": "manual", "operator": Operator(name="postmaster", waits=True)}
        site = self.site
        spec = spec_for(site, site.playbook(playbook), site.inventory.node(node), **about)
        with self.db.write() as tx:
            runs.create(tx, spec)
        self.engine.take(id)

    def next_call(self, kind):
        call = self.calls.pop(0)
        assert call.kind == kind
        return call

    def make(self, call):
        return self.controller.make_call(call)

    def carry_out(self, kind):
        call = self.next_call(kind)
        self.engine.answer(call, self.make(call))

    def vote(self, approval, name="approver", choice="approve"):
        with self.db.write() as tx:
            return votes.cast(tx, self.site, approval.id, actors.Actor(name, "test"), choice)


@contextmanager
def stepped(site, name):
    loaded = load_site(site.config)
    with Fleet(loaded) as fleet:
        controller = Stepped(name, loaded, fleet)
        try:
            yield controller
        finally:
            controller.db.close()
