"""Who carries out a person's run: the daemon if there is one, else the command itself."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from remediator.common.background import Supervisor
from remediator.config.site import Site
from remediator.engine import takeover
from remediator.engine.controller import POLL, Controller
from remediator.engine.shell_records import StoredShells
from remediator.engine.workers import Workers
from remediator.ladder.spec import Spec
from remediator.notify.dispatcher import Dispatcher
from remediator.operator_commands import settle
from remediator.remote.fleet import Fleet
from remediator.store import controllers, operations
from remediator.store.database import Database
from remediator.store.liveness import controller_id, daemon_holds_lock, heartbeating, state_lock


@contextmanager
def executor_for_command(
    site: Site, db: Database, say: Callable[[str], None], *, dry_run: bool
) -> Iterator[Callable[[Spec], None] | None]:
    """Yields a function that starts a stored run in this process, or None if a daemon will."""
    with ExitStack() as stack:
        # A dry run changes nothing, so it needs no lock.
        if not dry_run and _wait_for_lock_or_daemon(db, stack, say) == "daemon":
            yield None
            return
        controller = stack.enter_context(own_controller(site, db, beats=not dry_run))
        if not dry_run:
            with db.write() as tx:
                takeover.end_abandoned(tx)
            dispatcher = Dispatcher(db, lambda: site)
            dispatcher.start()
            stack.callback(dispatcher.stop)
        engine = stack.enter_context(Workers(controller))

        def start(spec: Spec) -> None:
            with db.read() as tx:
                unknown = [
                    x
                    for x in operations.left_unknown(tx)
                    if x.unit in {*spec.units, *spec.may_need}
                ]
            for attempt in () if dry_run else unknown:
                settle.ask_receipt(controller, attempt)
            engine.take(spec.id)

        yield start


def _wait_for_lock_or_daemon(db: Database, stack: ExitStack, say: Callable[[str], None]) -> str:
    said = False
    # After an outage of PostgreSQL every heartbeat is old, until its daemon has tried again.
    give_up_at = time.monotonic() + 2 * controllers.BEAT
    while True:
        with ExitStack() as attempt:
            free = attempt.enter_context(state_lock(db, "executor"))
            with db.read() as tx:
                # A free lock proves that a daemon is dead, however fresh its last heartbeat.
                if controllers.daemons(tx) and not (free and db.is_sqlite):
                    return "daemon"
                silent = not db.is_sqlite and controllers.silent_daemons(tx)
            if not free and daemon_holds_lock(db.folder):
                return "daemon"
            if free and not (silent and time.monotonic() < give_up_at):
                stack.push(attempt.pop_all())
                return "lock"
        if not (said or free):
            say("Waiting for another command to finish its run.")
            said = True
        time.sleep(POLL)


@contextmanager
def own_controller(site: Site, db: Database, *, beats: bool = False) -> Iterator[Controller]:
    """With `beats`, write a heartbeat and store the shells. On SQLite, lock `executor` first."""
    me, supervisor, records = controller_id(), Supervisor(), None
    with ExitStack() as stack:
        if beats:
            stack.enter_context(heartbeating(db, me, daemon=False))
            stack.enter_context(records := StoredShells(db, me, supervisor))
        fleet = stack.enter_context(Fleet(site, records))
        yield Controller.of_fleet(me, site, db, fleet, supervisor)
