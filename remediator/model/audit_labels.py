"""The short label that the terminal and the console put beside each kind of audit record."""

LABELS = {
    "incident.opened": "incident",
    "incident.closed": "closed",
    "run.requested": "request",
    "approval.asked": "asked",
    "approval.approved": "approved",
    "approval.denied": "denied",
    "approval.skipped": "skipped",
    "approval.escalated": "asked",
    "approval.expired": "expired",
    "approval.withdrawn": "withdrawn",
    "vote.refused": "refused",
    "guard.refused": "refused",
    "guard.overridden": "override",
    "step.reading": "read",
    "step.read": "read",
    "step.failed": "failed",
    "step.depends": "depends",
    "step.waiting": "wait",
    "step.waited": "wait",
    "step.collected": "collect",
    "operation.sent": "apply",
    "operation.applied": "applied",
    "operation.failed": "failed",
    "operation.running": "unknown",
    "operation.lost": "unknown",
    "operation.unknown": "unknown",
    "verify.held": "verified",
    "verify.failed": "not fixed",
    "verify.unreadable": "unknown",
}


def label_of(kind: str) -> str:
    return LABELS.get(kind) or kind.partition(".")[0].replace("operation", "apply")
