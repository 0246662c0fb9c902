"""Finds runs that no controller is carrying out, and takes them over or ends them."""

from collections.abc import Callable

from remediator.config.site import Site
from remediator.engine import ending
from remediator.ladder import policy, rollout
from remediator.ladder.spec import Spec
from remediator.store import calls, controllers, operations, runs
from remediator.store.database import Database, Tx, time_of

# A manual run that no daemon takes within this many seconds is cancelled, because the person
# who started it no longer expects it to happen.
REQUEST_TIMEOUT = 120.0
# A dry run's command writes no heartbeat, so it counts as dead after this many seconds.
DRY_RUN_TIMEOUT = 3600.0


def unattended(db: Database, me: str, is_mine: Callable[[str], bool]) -> list[runs.Summary]:
    """The runs that this daemon should take over.

    An unfinished run stays with its controller while that is alive, even if the lease has moved.
    """
    with db.read() as tx:
        others = runs.of_others(tx, me)
        alive = {process.id for process in controllers.alive(tx)} if others else set()
        abandoned = {run.id for run in others if _why_abandoned(tx, run, alive)}
    if abandoned:
        with db.write() as tx:
            end_abandoned(tx)
    return [
        run
        for run in others
        if is_mine(run.unit) and not run.in_command and run.id not in abandoned
        if run.executor not in alive or run.ended_at
        # A run whose takeover failed must wait out its backoff, as after any other failure.
        if not 0 < (run.wake_at or 0) - db.now() <= ending.backoff(run.failures)
    ]


def claim(
    tx: Tx, site: Site, row: runs.Progress, me: str, *, in_command: bool
) -> tuple[runs.Progress, Spec]:
    """Take a run by starting a new epoch, which locks out the last controller and its calls."""
    state, spec = row.state, runs.spec_of(tx, row.id)
    # Version 0.1 did not store a plan's binding, so take the binding from the current site.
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
            runs.record(tx, spec, "run.resumed", f"Taken over by {me}")
    elif spec.operator and not spec.parent and _is_from_other_files(site, spec):
        # The operator's files are newer than those loaded here, so treat the run as one that was
        # started from a playbook file, which is not compared with the site's playbooks.
        spec = spec.model_copy(update={"source": ""})
        runs.change(tx, row.id, spec=spec)
    return row._replace(executor=me, epoch=epoch, in_command=in_command, state=state), spec


def _is_from_other_files(site: Site, spec: Spec) -> bool:
    members = spec.rollout.members if spec.rollout else ()
    own = [rollout.run_for(spec, x, spec.id, dry_run=spec.dry_run) for x in members] or [spec]
    return bool(policy.edit_warning(site, spec)) or any(policy.why_withdrawn(site, x) for x in own)


def has_timed_out(run: runs.Summary, now: float) -> bool:
    by_hand = run.kind.startswith(("manual", "rollout")) and not run.parent
    untaken = by_hand and not run.epoch
    return untaken and now - run.started_at > REQUEST_TIMEOUT


def _why_abandoned(tx: Tx, run: runs.Summary, alive: set[str]) -> str | None:
    if run.ended_at is not None:
        return None
    if run.in_command and run.executor not in alive:
        gone = not run.dry_run or time_of(tx) - run.started_at > DRY_RUN_TIMEOUT
        return "The command that was carrying it out died." if gone else None
    return "No daemon took it up in time." if has_timed_out(run, time_of(tx)) else None


def end_abandoned(tx: Tx) -> None:
    """End each manual run that nobody will finish."""
    alive = {process.id for process in controllers.alive(tx)}
    for run in runs.live(tx):
        if why := _why_abandoned(tx, run, alive):
            ending.abandon(tx, run.id, why)
