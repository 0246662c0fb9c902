"""Finds out the result of a reboot, from its receipt and the node's boot time."""

from typing import Protocol

from remediator.ladder import reboots
from remediator.model.facts import Probe, Sample
from remediator.model.plans import Operation, Result


class Asked(Protocol):
    def sample(self, node: str, probe: Probe, *, target: str) -> Sample: ...
    def inquire(self, operation: Operation) -> Result: ...


def inquire(nodes: Asked, operation: Operation) -> Result:
    receipt, host = nodes.inquire(operation), operation.plan.host
    if not reboots.may_have_begun(receipt):
        return receipt
    boot = nodes.sample(host, reboots.BOOT_TIME, target=host)
    ready = boot if boot.value is None else nodes.sample(host, reboots.READY, target=host)
    return reboots.judge(operation.plan, boot, ready)
