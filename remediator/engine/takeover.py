"""Which runs have nobody to carry them out, and how a controller makes one its own."""

from collections.abc import Callable

from remediator.config.site import Site
from remediator.engine import ending
from remediator.ladder import policy
from remediator.ladder.spec import Spec
from remediator.store import calls, controllers, operations, runs
from remediator.store.database import Database, Tx, time_of

# A request that nobody took in this time is no longer what its sender expects to happen.
REQUEST_LAPSES = 120.0
# A dry run has no heartbeat to go by.
DRY_RUN_LAPSES = 3600.0


def unattended(db: Database, me: str, is_mine: Callable[[str], bool]) -> list[runs.Summary]:
    """A live run stays with a living controller, wherever its lease has gone since."""
    with db.read() as tx:
        others = runs.of_others(tx, me)
        alive = {process.id for process in controllers.alive(tx)} if others else set()
        deserted = {run.id for run in others if _why_deserted(tx, run, alive)}
    if deserted:
        with db.write() as tx:
            close_deserted(tx)
    return [
        run
        for run in others
        if is_mine(run.unit) and not run.in_command and run.id not in deserted
        if run.executor not in alive or run.ended_at
        # One that fails as it is taken must wait out its backoff like any other.
        if not 0 < (run.wake_at or 0) - db.now() <= ending.backoff(run.failures)
    ]


def claim(
    tx: Tx, site: Site, row: runs.Progress, me: str, *, in_command: bool
) -> tuple[runs.Progress, Spec]:
    """Begin a new epoch, which shuts out whoever had the last, with the calls that they made."""
    state, spec = row.state, runs.spec_of(tx, row.id)
    # Version 0.1 did not store where its plans were to go, so the site as it is now must do.
    if state.plan and state.plan.binding is None:
        state = state.model_copy(update={"plan": site.bound(state.plan)})
    for attempt in operations.of_run(tx, row.id) if row.epoch else ():
        if attempt.plan.binding is None:
            operations.change(tx, attempt.id, plan=site.bound(attempt.plan))
    epoch = row.epoch + 1
    runs.change(tx, row.id, executor=me, epoch=epoch, in_command=in_command, state=state)
    if row.epoch:
        calls.remove_all(tx, row.id)
        if row.ended_at is None:
            runs.record(tx, spec, "run.resumed", f"Carried on by {me}")
    elif spec.operator and (policy.why_withdrawn(site, spec) or policy.edit_warning(site, spec)):
        # The person's files are newer than those loaded here. It is as if they had named a file.
        spec = spec.model_copy(update={"source": ""})
        runs.change(tx, row.id, spec=spec)
    return row._replace(executor=me, epoch=epoch, state=state), spec


def has_lapsed(run: runs.Summary, now: float) -> bool:
    untaken = run.kind.startswith("manual") and not run.epoch
    return untaken and now - run.started_at > REQUEST_LAPSES


def _why_deserted(tx: Tx, run: runs.Summary, alive: set[str]) -> str | None:
    if run.ended_at is not None:
        return None
    if run.in_command and run.executor not in alive:
        gone = not run.dry_run or time_of(tx) - run.started_at > DRY_RUN_LAPSES
        return "The command that was carrying it out died." if gone else None
    return "No daemon took it up in time." if has_lapsed(run, time_of(tx)) else None


def close_deserted(tx: Tx) -> None:
    """End each manual run that nobody will finish."""
    alive = {process.id for process in controllers.alive(tx)}
    for run in runs.live(tx):
        if why := _why_deserted(tx, run, alive):
            ending.abandon(tx, run.id, why)
