"""Plans, which say what an action would change, and the operations and results of applying them."""

from enum import StrEnum
from typing import Any, Literal

from pydantic import SerializerFunctionWrapHandler, model_serializer

from remediator.model.base import Model, canonical, sha256
from remediator.model.references import Values

RELEASE = "file.release"
REBOOT = "node.reboot"
HTTP_REQUEST = "http.request"


class Risk(StrEnum):
    NONE = "none"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"

    @property
    def rank(self) -> int:
        return _RANKS[self]


_RANKS = {risk: rank for rank, risk in enumerate(Risk)}


class Call(Model):
    """An action with its parameters rendered. Secrets among them are still references."""

    action: str
    parameters: Values = {}
    secrets_of: str | None = None
    """For a call on another node, the run's own node, whose vars its secrets came from."""

    @model_serializer(mode="wrap")
    def _as_before(self, write: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A null `secrets_of` is left out, so that the hashes of older plans still match."""
        return {key: value for key, value in write(self).items() if value is not None}


class Destination(Model):
    """The machine that a node's changes are sent to, and the folder that holds their receipts."""

    address: str
    port: int
    ssl: bool
    account: str
    receipt_dir: str | None = None
    gateway: str | None = None
    """The gateway's name, for a `via` node. The fields above then describe the gateway."""
    behind: str | None = None
    """For a `via` node: its own address and account."""

    def __str__(self) -> str:
        place = f"{self.address} port {self.port}" + (f" as {self.account}" if self.account else "")
        return f"{self.behind}, through {place}" if self.gateway else place


class Binding(Model):
    """What a plan's node and action names referred to in the site's files when it was made."""

    destinations: dict[str, Destination] = {}
    """The destination of the plan's host and of its cleanup's hosts. If there is an undo, those of
    the rest of its cluster too."""
    actions: dict[str, str] = {}
    """The `Action.digest` of the plan's action and of those in its undo and cleanup, by name."""


Part = Literal["rollback", "on_failure", "finally"]


class Cleanup(Model):
    """A step that may follow a change, and is approved with it."""

    part: Part
    call: Call
    hosts: list[str]
    """The node that it runs on, or the members of the cluster whose owner it runs on. It is empty
    if the step rests on a result that is not known yet, and so cannot be approved in advance."""
    risk: Risk
    when: list[str] = []
    """The expressions that must hold for it to run."""
    keys: dict[str, Any] = {}
    """For a rollback, its `risk`, `timeout` and `retry`."""


class Plan(Model):
    host: str
    """The node that made the plan. No other node may apply it."""
    call: Call
    script_hash: str
    status: Literal["change", "nothing_to_do", "cannot"]
    reason: str = ""
    """Why there is nothing to do, or why the change cannot be made."""
    changes: list[str] = []
    risk: Risk = Risk.NONE
    data: dict[str, Any] = {}
    """The exact things to be changed, for the apply script."""
    undo: list[Call] = []
    """The calls that restore the state that the plan found."""
    cleanup: list[Cleanup] = []
    """The step's `rollback`, and the steps of `on_failure` and `finally` that no earlier change
    was approved with."""
    notes: list[str] = []
    """Evidence for people. It may differ between plans, so an approval does not depend on it."""
    evidence: dict[str, Any] = {}
    """Evidence for reports, such as a lock's `holders`."""
    binding: Binding | None = None
    """None in a plan that version 0.1 stored."""

    @property
    def destination(self) -> Destination | None:
        """Where the change is to be sent. Version 0.1 did not store this."""
        return self.binding.destinations.get(self.host) if self.binding else None

    @property
    def fingerprint(self) -> str:
        """A hash of what the plan would do. An approval is for this hash and for `binding`."""
        shown = {"host", "call", "script_hash", "changes", "risk", "data", "undo"}
        # Left out when empty, so that a hash which an earlier release stored still matches.
        shown |= {"cleanup"} if self.cleanup else set()
        return sha256(canonical(self.model_dump(mode="json", include=shown)))

    @property
    def is_reboot(self) -> bool:
        """Whether the boot time gives its result. A site's own `node.reboot` may not note that."""
        return self.call.action == REBOOT and "boot" in self.data and "clock" in self.evidence

    @property
    def rollback(self) -> list[Cleanup]:
        return [each for each in self.cleanup if each.part == "rollback"]

    @property
    def risks(self) -> list[tuple[str, Risk]]:
        """Each node that approving the plan may change, with the risk of that change."""
        later = [(host, each.risk) for each in self.cleanup for host in each.hosts]
        return list(dict.fromkeys([(self.host, self.risk), *later]))

    @property
    def highest_risk(self) -> Risk:
        return max((risk for _, risk in self.risks), key=lambda risk: risk.rank)


class Operation(Model):
    """One attempt to apply a plan. However often it is sent, the plan is applied at most once."""

    id: str
    plan: Plan
    expires_at: float
    """After this time the node refuses to begin the operation, and voids its receipt."""
    receipt: bool = True
    """False if the node has said that it cannot write receipts. The operation is then sent once."""


class Status(StrEnum):
    APPLIED = "applied"
    FAILED = "failed"
    """The operation ran, and may have changed something before it failed."""
    STALE = "stale"
    """The plan no longer held on the node, so nothing was changed."""
    NOT_SENT = "not_sent"
    """The operation did not run, and never will under this id."""
    NO_RECEIPT = "no_receipt"
    """The operation did not run, because the node cannot write a receipt."""
    RUNNING = "running"
    """The receipt exists and a process holds it, so the node is still at work."""
    LOST = "lost"
    """The receipt exists, but has no result and no process holds it: the operation died part
    way."""
    UNKNOWN = "unknown"
    """The node could not be asked."""

    @property
    def is_known(self) -> bool:
        """Whether the status says how the operation ended."""
        return self in (Status.APPLIED, Status.FAILED, Status.STALE, Status.NOT_SENT)

    @property
    def never_ran(self) -> bool:
        """Whether the operation changed nothing, and never will under this id."""
        return self in (Status.STALE, Status.NOT_SENT)

    @property
    def has_stopped(self) -> bool:
        """Whether the operation is certainly not running, and never will be."""
        return self.is_known or self is Status.LOST


class Result(Model):
    status: Status
    summary: str = ""
    """What was done, or what went wrong and the state it left."""
    output: str = ""
    value: Any = None
    """The output as data."""
    value_dropped: bool = False
    """The output could not be kept as data, so a null `value` does not mean that there was none."""
    undo: list[Call] | None = None
    """If this is set, it replaces the plan's undo. The apply script may know better than the
    plan."""
