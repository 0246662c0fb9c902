"""What happened in a playbook's test, read from the audit log and the runs' rows."""

from collections import Counter
from dataclasses import dataclass, field

from remediator.approvals import requests
from remediator.model.outcomes import Outcome
from remediator.model.plans import Call, Plan
from remediator.model.text import one_line
from remediator.model.times import format_duration
from remediator.store import audit, operations, runs
from remediator.store.database import Tx

_AS_RECORDED = ("grace.began", "run.waiting", "incident.folded", "vote.refused")
_AS_RECORDED_KINDS = ("pause", "breaker", "undo", "step", "alert")
_NOT_TOLD = ("step.reading", "step.depends")


@dataclass
class Happened:
    incidents: int = 0
    asked: list[str] = field(default_factory=list)
    actions: list[Call] = field(default_factory=list)
    undone: list[str] = field(default_factory=list)
    outcomes: dict[str, Outcome | None] = field(default_factory=dict)
    """The outcome of each run, in the order in which the runs began. Timed undos are left out."""
    story: list[tuple[float, str]] = field(default_factory=list)
    """The lines that describe what happened, each with its time in seconds from the start."""
    running: set[str] = field(default_factory=set)
    _told: Counter[str] = field(default_factory=Counter)

    def tell(self, at: float, line: str) -> None:
        self.story.append((at, one_line(line, 500)))

    def add(self, tx: Tx, at: float, record: audit.Record, *, name_nodes: bool) -> None:
        run, lines = record["run"], []
        if run in self.running:
            tried = runs.progress(tx, run).state.story
            lines, self._told[run] = tried[self._told[run] :], len(tried)
        for line in [*lines, *filter(None, [self._note(tx, record)])]:
            self.tell(at, f"{record['node']}: {line}" if name_nodes and record["node"] else line)

    def _note(self, tx: Tx, record: audit.Record) -> str | None:
        """Count what the record says, and return its line of the story if it has one."""
        kind, run, detail, summary = (record[x] for x in ("kind", "run", "detail", "summary"))
        if kind == "incident.opened":
            self.incidents += 1
            key = f" for {detail['key']}" if detail["key"] else ""
            return f"Incident {self.incidents} opens{key}"
        if kind == "run.started":
            self.running.add(run)
            self._told[run] = len(runs.progress(tx, run).state.story)
            self.outcomes |= {} if detail["kind"] == "timed_undo" else {run: None}
        elif kind == "run.ended":
            self.running.discard(run)
            self.outcomes |= {run: Outcome(detail["outcome"])} if run in self.outcomes else {}
            left = [x for x in detail["next"] if x.startswith(("It leaves", "It still owes", "- "))]
            said = " ".join([summary, *left])
            return f"{'' if run in self.outcomes else 'undo '}{detail['outcome']}: {said}"
        elif kind == "operation.sent":
            call = Plan.model_validate(detail["plan"]).call
            sent = operations.find(tx, detail["operation"])
            undone = operations.find(tx, sent.undoes) if sent and sent.undoes else None
            if undone or run not in self.outcomes:
                self.undone.append(undone.action if undone else call.action)
            # What an action's own undo would call is not known without a node.
            if run in self.outcomes and not (undone and not undone.plan.rollback):
                self.actions.append(call)
        elif kind.startswith(("approval.", "operation.")):
            return self._of_step(tx, kind, run, detail)
        elif (
            (kind == "incident.closed" and not summary.startswith("Closed as"))
            or kind in _AS_RECORDED
            or (kind.partition(".")[0] in _AS_RECORDED_KINDS and kind not in _NOT_TOLD)
        ):
            return str(summary)
        return None

    def _of_step(self, tx: Tx, kind: str, run: str, detail: audit.Record) -> str | None:
        spec = runs.spec_of(tx, run)
        if kind in ("approval.asked", "approval.expired"):
            asked = requests.ROWS.get(tx, id=detail["approval"])
            if kind == "approval.expired":
                return (
                    f"Nobody approved it in {format_duration(asked.expires_at - asked.asked_at)}."
                )
            action, risk = asked.plan.call.action, asked.plan.highest_risk
            self.asked.append(action)
            return f"{spec.rung(asked.rung).label}: asks to approve {action}, at {risk} risk"
        attempt = operations.find(tx, detail.get("operation", ""))
        if attempt and kind != "operation.applied":
            rung, status = spec.rung(attempt.rung), detail["result"]["status"]
            if not attempt.undoes and rung.listed[attempt.step].step.retry:
                return f"{rung.label}: attempt {attempt.number} at {attempt.action}: {status}"
        return None
