"""Finds out the result of a reboot, from its receipt and the node's boot time."""

from typing import Protocol

from remediator.config.site import Site
from remediator.ladder import reboots
from remediator.model.facts import Probe, Sample
from remediator.model.plans import Destination, Operation, Plan, Result, Status


class Asked(Protocol):
    def sample(self, node: str, probe: Probe, *, target: str) -> Sample: ...
    def inquire(self, operation: Operation) -> Result: ...


def inquire(nodes: Asked, operation: Operation) -> Result:
    """A receipt can be lost in the restart, and the node then says that the reboot never began.
    So that answer counts only from a node that has not restarted since the plan."""
    receipt, plan = nodes.inquire(operation), operation.plan
    if receipt.status is Status.FAILED:
        return receipt
    boot = nodes.sample(plan.host, reboots.BOOT_TIME, target=plan.host)
    if boot.value is None:
        return reboots.judge(plan, boot, boot)
    has_restarted = reboots.judge(plan, boot, ready=boot).status is Status.APPLIED
    if not (has_restarted or reboots.may_have_begun(receipt)):
        return receipt
    return reboots.judge(plan, boot, nodes.sample(plan.host, reboots.READY, target=plan.host))


def believed(site: Site, plan: Plan, answer: Result) -> Result:
    """The answer to an inquiry, unless it rests on the boot time of some other machine."""
    now = site.binding(plan).destinations.get(plan.host) if plan.is_reboot else None
    if not (now and plan.destination) or answer.status is Status.FAILED:
        return answer
    if _machine(now) == _machine(plan.destination):
        return answer
    why = f"{plan.host} is now {now}, so the boot time of {plan.destination} cannot be read."
    return Result(status=Status.UNKNOWN, summary=why)


def _machine(destination: Destination) -> tuple[str, int, str | None]:
    return destination.address, destination.port, destination.behind
