"""What a playbook's conditions say about alerts, as a whole."""

from collections.abc import Sequence

from remediator.detect.conditions.condition import Condition
from remediator.detect.conditions.keys import ProbeKeys
from remediator.detect.conditions.kinds import alert, alert_resolved
from remediator.detect.playbook import Verify
from remediator.model.alerts import Alert
from remediator.model.templates import Context


def alert_conditions(trigger: Condition | None) -> list[alert.Condition]:
    return [x for x in trigger.leaves() if isinstance(x, alert.Condition)] if trigger else []


def takes_only_alerts(trigger: Condition | None) -> bool:
    """Whether the trigger takes alerts, and reads neither events nor probes on the nodes."""
    leaves = trigger.leaves() if trigger else ()
    reads_node = any(leaf.patterns or isinstance(leaf, ProbeKeys) for leaf in leaves)
    return not reads_node and bool(alert_conditions(trigger))


def needs_only_an_alert(trigger: Condition | None) -> bool:
    """Whether every alert that the trigger takes makes it hold."""
    if trigger and (parts := trigger.all or trigger.any):
        taking = [part for part in parts if alert_conditions(part)]
        return bool(trigger.any and taking) and all(map(needs_only_an_alert, taking))
    return bool(alert_conditions(trigger))


def awaits_resolution(verify: Condition | None) -> bool:
    return (
        any(isinstance(x, alert_resolved.Condition) for x in verify.leaves()) if verify else False
    )


def has_lapsed(trigger: Condition, alerts: Sequence[Alert], context: Context) -> bool:
    """Whether a trigger has ceased to hold because its incident's alerts have resolved."""
    resolved = [alert.resolved for alert in alerts]
    return any(resolved) and (all(resolved) or _fires(trigger, alerts, context) is False)


def _fires(condition: Condition, alerts: Sequence[Alert], context: Context) -> bool | None:
    """None if the condition took none of the alerts."""
    if parts := condition.all or condition.any:
        answers = [x for part in parts if (x := _fires(part, alerts, context)) is not None]
    else:
        leaves = alert_conditions(condition)
        answers = [not x.resolved for y in leaves for x in alerts if y.alert.matches(x, context)]
    return (all if condition.all else any)(answers) if answers else None


def without_alerts(verify: Verify) -> Verify | None:
    """What is left of a `verify` for a run that has no alert, such as a run by hand."""
    left = _without_alerts(verify)
    return left if isinstance(left, Verify) else None


def _without_alerts(condition: Condition) -> Condition | None:
    if not (parts := condition.all or condition.any):
        return None if awaits_resolution(condition) else condition
    left = [x for x in map(_without_alerts, parts) if x]
    return condition.model_copy(update={"all" if condition.all else "any": left}) if left else None
