"""What the resolution of an incident's alerts means for its run."""

from remediator.detect.alerts import awaits_resolution, has_lapsed
from remediator.detect.conditions.kinds.alert_resolved import resolution
from remediator.detect.verify import NOT_MEASURED, Verifier
from remediator.engine.run import Run
from remediator.ladder.spec import Spec
from remediator.ladder.state import Stopped
from remediator.model.outcomes import Outcome
from remediator.store import alerts, operations, runs
from remediator.store.database import Tx

CLOCKS_DIFFER = 2.0
"""How many seconds before a change a resolution may be dated, and still count. Some senders round
their times down to the second."""


def why_lapsed(run: Run) -> str | None:
    """Says so if the trigger no longer holds, because alerts have resolved."""
    trigger = run.spec.playbook.trigger
    if not (trigger and has_lapsed(trigger, run.alerts, run.spec.context)):
        return None
    return f"{resolution([alert for alert in run.alerts if alert.resolved])} ({NOT_MEASURED})"


def withdrawal(run: Run) -> Stopped | None:
    """Once a change has begun, the steps go on, and `verify` decides."""
    if run.state.changed or not (why := why_lapsed(run)):
        return None
    release_if_lapsed(run)
    reason = f"Withdrawn before any change, because {why}."
    return Stopped(Outcome.NOTHING_TO_DO, reason, withdrawn=True, hearsay=True)


def release_if_lapsed(run: Run) -> None:
    """Under `all`, the alerts that still fire count again if the resolved one comes back."""
    if not run.state.changed and why_lapsed(run):
        alerts.release(run.tx, run.spec.incident_id or "")


def release_newer_than_fix(tx: Tx, spec: Spec) -> None:
    """A fault that came back while the run was finishing gets an incident of its own.

    Its sender will not fire it anew. A `verify` that reads only the node has the last word.
    """
    verify = spec.playbook.verify
    if spec.has_alerts and (verify is None or awaits_resolution(verify)):
        fixes = [x.sent_at for x in operations.of_run(tx, spec.id) if x.rung < len(spec.rungs)]
        if fixes:
            alerts.release(tx, spec.incident_id or "", heard_after=max(fixes))


def why_unverifiable(run: Run, verifier: Verifier) -> Stopped | None:
    """Ends a run whose `verify` rests on alerts that can say nothing about its change.

    The fault is not known to be there either, so no further rung is tried.
    """
    if not (run.alerts or verifier.reads_nodes):
        why = "`verify` waits for an alert to resolve, and this run has no alert"
    elif not (run.state.changed and verifier.is_hearsay(run.now)):
        return None
    elif doubtful := [alert for alert in run.alerts if alert.resolved_because]:
        why = resolution(doubtful)
    elif max(x.resolved_at or 0 for x in run.alerts) < _changed_at(run) - CLOCKS_DIFFER:
        why = f"{resolution(run.alerts)}, which was before the change"
    else:
        return None
    outcome = Outcome.DONE if run.state.changed else Outcome.NOTHING_TO_DO
    return Stopped(outcome, f"Not verified, because {why}.", hearsay=True)


def _changed_at(run: Run) -> float:
    """When the incident's latest rung to change something began to."""
    own = runs.of_incident(run.tx, run.spec.incident_id or "")
    sent = [x for each in own for x in operations.of_run(run.tx, each.id)]
    last = max((x.rung for x in sent), default=0)
    return min((x.sent_at for x in sent if x.rung == last), default=run.now)
