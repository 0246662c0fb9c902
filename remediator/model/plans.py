"""The two halves of an action: what it would change, and what came of changing it."""

from enum import StrEnum
from typing import Any, Literal

from remediator.model.base import Model, canonical, sha256
from remediator.model.references import Values


class Risk(StrEnum):
    NONE = "none"
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"

    @property
    def rank(self) -> int:
        return list(Risk).index(self)


class Call(Model):
    """An action with its parameters rendered. Secrets among them are still references."""

    action: str
    parameters: Values = {}


class Destination(Model):
    """The machine that a node's changes are sent to, and where it keeps their receipts."""

    address: str
    port: int
    ssl: bool
    account: str
    receipt_dir: str | None = None
    gateway: str | None = None
    """For a `via` node. The keys above are then the gateway's."""
    behind: str | None = None
    """For a `via` node: its own address and account."""

    def __str__(self) -> str:
        place = f"{self.address} port {self.port}" + (f" as {self.account}" if self.account else "")
        return f"{self.behind}, through {place}" if self.gateway else place


class Binding(Model):
    """What the names in a plan stood for in the site's files when the plan was made."""

    destinations: dict[str, Destination] = {}
    """By node: the plan's host and, if there is an undo, the rest of its cluster."""
    actions: dict[str, str] = {}
    """For the plan's action and its undo's: a digest of the scripts and parameters' defaults."""


class Plan(Model):
    host: str
    """The node that was asked, and the only one that may apply it."""
    call: Call
    script_hash: str
    status: Literal["change", "nothing_to_do", "cannot"]
    reason: str = ""
    """Why there is nothing to do, or why it cannot be done."""
    changes: list[str] = []
    risk: Risk = Risk.NONE
    data: dict[str, Any] = {}
    """The exact things to be changed, for the apply script."""
    undo: list[Call] = []
    """What puts back the state that this plan saw."""
    notes: list[str] = []
    """Evidence for people. It may move, so an approval does not depend on it."""
    evidence: dict[str, Any] = {}
    """Evidence for reports, such as a lock's `holders`."""
    binding: Binding | None = None
    """None in a plan that version 0.1 stored."""

    @property
    def fingerprint(self) -> str:
        """Covers, with `binding`, what an approval is for."""
        shown = {"host", "call", "script_hash", "changes", "risk", "data", "undo"}
        return sha256(canonical(self.model_dump(mode="json", include=shown)))


class Operation(Model):
    """One attempt to apply a plan. Sending it again never applies it again."""

    id: str
    plan: Plan
    expires_at: float
    """The node refuses to begin after this, and voids the receipt."""
    receipt: bool = True
    """False once the node has said that it can write none. It is then sent exactly once."""


class Status(StrEnum):
    APPLIED = "applied"
    FAILED = "failed"
    """It ran, and may have changed something before it failed."""
    STALE = "stale"
    """The plan no longer held on the node, so nothing was changed."""
    NOT_SENT = "not_sent"
    """It did not run, and never will under this id."""
    NO_RECEIPT = "no_receipt"
    """It did not run, because the node can write no receipt."""
    RUNNING = "running"
    """The receipt is claimed and held: the node is still at work."""
    LOST = "lost"
    """The receipt is claimed, not held, and has no result: it died part way."""
    UNKNOWN = "unknown"
    """The node could not be asked."""

    @property
    def is_known(self) -> bool:
        """Whether this says what came of the operation."""
        return self in (Status.APPLIED, Status.FAILED, Status.STALE, Status.NOT_SENT)

    @property
    def has_stopped(self) -> bool:
        """Whether the operation is certainly not at work, and never will be."""
        return self.is_known or self is Status.LOST


class Result(Model):
    status: Status
    summary: str = ""
    """What was done, or what went wrong and the state it left."""
    output: str = ""
    undo: list[Call] | None = None
    """Replaces the plan's, where the apply knows better."""
