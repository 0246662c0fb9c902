"""Reads each stored incident, with what was seen and tried for it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from sqlalchemy import select

from remediator.ladder.policy import HEALTHY
from remediator.model.grant import Grant
from remediator.model.outcomes import Outcome
from remediator.model.text import one_line
from remediator.store import audit
from remediator.store.database import Tx
from remediator.store.tables import approvals, incidents

RELEASE = "file.release"
Effect = Literal["cured", "did_not_help", "unclear"]
_RECOVERED = (Outcome.RESOLVED, Outcome.MITIGATED)
_KINDS = ("plan.made", "operation.sent", "operation.applied", "verify.held", "verify.failed")


@dataclass(frozen=True)
class Holder:
    """The holder of a file lock, without details such as the PID that differ from day to day."""

    name: str
    kind: str


@dataclass
class Case:
    """One incident, as the report sees it."""

    id: str
    playbook: str
    target: str
    key: str
    node: str
    began: float
    """The time of the incident's earliest evidence."""
    opened: float
    closed: float | None
    outcome: str | None
    waited: float | None = None
    """The total seconds spent waiting for approvals."""
    holders: list[Holder] = field(default_factory=list)
    tried: dict[str, Effect] = field(default_factory=dict)
    """The effect of each rung that sent a change, in the order in which they were tried."""
    unmeasured: bool = False
    """Whether the only evidence of its cure is that an alert was resolved."""

    @property
    def to_detect(self) -> float:
        return max(self.opened - self.began, 0)

    @property
    def to_resolve(self) -> float | None:
        """Seconds from opening to closing. None unless a change was made and the run ended well."""
        fixed = self.tried and self.outcome in HEALTHY
        return self.closed - self.opened if fixed and self.closed is not None else None

    @property
    def cured_by(self) -> str | None:
        return next((rung for rung, effect in self.tried.items() if effect == "cured"), None)


def read_cases(tx: Tx, since: float, grant: Grant) -> list[Case]:
    """The incidents since `since`, oldest first. Scheduled ones are not faults and are left out."""
    query = select(incidents).filter_by(scheduled=False).where(incidents.c.opened_at >= since)
    cases = {}
    for row in tx.execute(query.order_by(incidents.c.opened_at).execution_options(yield_per=200)):
        if not grant.covers(row.node, row.playbook):
            continue
        seen = [fact["time"] for kind in ("events", "samples") for fact in row.evidence[kind]]
        began = min(seen, default=row.matched_at)
        about = (row.id, row.playbook, row.target, row.key, row.node)
        cases[row.id] = Case(*about, began, row.opened_at, row.closed_at, row.outcome)

    waits = select(approvals.c.incident, approvals.c.decided_at - approvals.c.asked_at)
    for id, seconds in tx.execute(waits.where(approvals.c.decided_at >= since)):
        if id in cases:
            cases[id].waited = (cases[id].waited or 0) + seconds

    rung_of: dict[str, str] = {}
    applied: set[tuple[str, str | None]] = set()
    for kind in _KINDS:
        for record in audit.search(tx, since=since, kind=kind):
            case, detail = cases.get(record["incident"]), record["detail"]
            # Damaged records are skipped here. `audit verify` reports them.
            if case is None or "unreadable" in detail:
                continue
            if kind == "plan.made":
                case.holders = list(dict.fromkeys([*case.holders, *_holders(detail["plan"])]))
            elif kind == "operation.sent":
                rung_of[detail["operation"]] = detail["rung"]
                case.tried[detail["rung"]] = "unclear"
            elif kind == "operation.applied":
                applied.add((case.id, rung_of.get(detail["operation"])))
            elif (case.id, detail["rung"]) in applied:
                case.tried[detail["rung"]] = "cured" if kind == "verify.held" else "did_not_help"
                case.unmeasured = kind == "verify.held" and detail.get("measured") is False
    for case in cases.values():
        # The fault cleared with no further change, so the last rung may have worked, only slowly.
        if case.tried and not case.cured_by and case.outcome in _RECOVERED:
            case.tried[list(case.tried)[-1]] = "unclear"
    return list(cases.values())


def _holders(plan: dict[str, Any]) -> list[Holder]:
    if plan["call"]["action"] != RELEASE:
        return []
    return [
        Holder(one_line(each["process"] or f"{each['user']} from {each['client']}"), each["class"])
        for each in plan.get("evidence", {}).get("holders", [])
        # Skip protected processes: the one that writes the log always has it open.
        if each["class"] != "protected"
    ]
