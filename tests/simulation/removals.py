"""Defences to take out, each with whatever covers for it, to show that the campaign can fail."""

from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from remediator.config.site import Site
from remediator.engine import advance
from remediator.engine.engine import Engine
from remediator.ladder import guards
from remediator.model.plans import Binding
from remediator.simulation import database
from remediator.store import locks, runs
from remediator.store.tables import operations as operations_table
from remediator.watch.monitor import Monitor
from tests.simulation.receipts import Receipts


def _lease_fence(stack):
    """A controller stores events for a node that has been taken from it."""
    stack.enter_context(patch.object(Monitor, "_require_lease", lambda self, tx: None))


def _run_fence(stack):
    """A controller writes for a run that has been taken from it, and any answer will do."""
    fenced, take_answer = Engine._open, advance._take_answer

    def take_any(run, call, answer):
        take_answer(run, call._replace(id=run.calls.get(call.kind, call.id)), answer)

    def unfenced(self, tx, id, call, takes_epoch):
        row = runs.progress(tx, id)
        if row.executor and takes_epoch is None:
            with patch.object(self._controller, "id", row.executor):
                return fenced(self, tx, id, call and call._replace(epoch=row.epoch), None)
        return fenced(self, tx, id, call, takes_epoch)

    stack.enter_context(patch.object(Engine, "_open", unfenced))
    stack.enter_context(patch.object(advance, "_take_answer", take_any))


def _unique_index(stack):
    """With the lock's own key, and the guards that keep a second run from reaching either."""
    tx = database.connection()
    for index in operations_table.indexes:
        if index.unique:
            index.drop(tx)
            stack.callback(index.create, tx)
            stack.callback(database.empty)
    stack.enter_context(patch.object(locks, "take", lambda *_: None))
    stack.enter_context(patch.dict(guards.GUARDS, {"one-at-a-time": lambda at: None}))


def _receipt(stack):
    """The node forgets each claim at once."""
    real = Receipts.request

    def forgetful(self, mode, name, **keys):
        self._files.clear()
        return real(self, mode, name, **keys)

    stack.enter_context(patch.object(Receipts, "request", forgetful))


def _expiry(stack):
    stack.enter_context(patch("remediator.engine.applying.EXPIRY", 1e6))


def _plan_binding(stack):
    stack.enter_context(patch.object(Site, "binding", lambda self, plan: Binding()))


# Each with the promises that it is there to keep.
REMOVALS = {
    "lease-fence": (_lease_fence, {"event lost", "event counted twice"}),
    "run-fence": (_run_fence, {"applied twice", "two at once", "unrecorded"}),
    "unique-index": (_unique_index, {"two at once"}),
    "receipt": (_receipt, {"applied twice"}),
    "expiry": (_expiry, {"too late"}),
    "plan-binding": (_plan_binding, {"unapproved"}),
}


@contextmanager
def without(name):
    with ExitStack() as stack:
        if name:
            REMOVALS[name][0](stack)
        yield
