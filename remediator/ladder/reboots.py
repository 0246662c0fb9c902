"""Whether a reboot has happened. Its receipt says only that the node was asked for one."""

from remediator.model.facts import Probe, Sample
from remediator.model.plans import Plan, Result, Status
from remediator.model.times import iso

BOOT_TIME, READY = Probe("node.boot_time"), Probe("node.ready")


def may_have_begun(receipt: Result) -> bool:
    return receipt.status in (Status.APPLIED, Status.RUNNING, Status.LOST, Status.UNKNOWN)


def judge(plan: Plan, boot: Sample, ready: Sample) -> Result:
    """The result of a reboot that may have begun. Until it is proved, it is unknown."""
    if boot.value is None:
        # The rest is advice on setting a node up, which is no help after a reboot.
        why = f"{plan.host} is not back: {boot.detail.partition('. ')[0]}"
        return Result(status=Status.UNKNOWN, summary=why)
    # Windows moves the boot time when its clock is set, so a small difference proves nothing.
    if boot.value <= (plan.data["boot"] + plan.evidence["clock"]) / 2:
        why = f"{plan.host} has not restarted yet. It has been up since {iso(boot.value)}."
        return Result(status=Status.UNKNOWN, summary=why)
    restarted = f"{plan.host} restarted at {iso(boot.value)}"
    if not ready.value:
        why = f"{restarted}, but is not usable yet: {ready.detail}"
        return Result(status=Status.UNKNOWN, summary=why)
    return Result(status=Status.APPLIED, summary=f"{restarted}, and is usable.")
