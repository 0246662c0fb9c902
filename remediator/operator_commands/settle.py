"""Settle a change whose result is unknown, by its receipt or by what a person has found."""

from remediator.approvals.actors import Actor
from remediator.engine import rebooting, results
from remediator.engine.controller import Controller
from remediator.model.errors import Conflict, UserError
from remediator.model.plans import Result, Status
from remediator.model.times import iso
from remediator.operator_commands import rights
from remediator.operator_commands.ids import ids_named
from remediator.operator_commands.previews import Preview, require_as_seen
from remediator.store import operations
from remediator.store.database import Tx
from remediator.store.operations import Attempt


def preview_settle(tx: Tx, id: str) -> Preview:
    """Raises UserError if no result is unknown."""
    return _preview(_next_unknown(tx, id))


def _preview(attempt: Attempt) -> Preview:
    lines = [
        f"{attempt.action} was sent to {attempt.host} at {iso(attempt.sent_at)}, and its result is"
        f" unknown. Nothing else changes on {attempt.unit} until it is known.",
        f"Look on {attempt.host} for the change below.",
        "Settling changes nothing on the node. If the node's receipt gives the result, that is"
        " recorded in place of your answer.",
    ]
    return Preview(lines, [attempt.id], changes=attempt.plan.changes)


def settle(
    controller: Controller,
    actor: Actor,
    id: str,
    *,
    applied: bool,
    reason: str,
    seen: str | None = None,
) -> str:
    """Record what a person found. If the node's receipt gives the result, that is used instead."""
    with controller.db.read() as tx:
        rights.require_control(tx, controller.site, actor, id, "settle a result")
        attempt = _next_unknown(tx, id)
    require_as_seen(seen, lambda: _preview(attempt))
    said = _settle(controller, attempt, actor.name, applied, reason)
    with controller.db.read() as tx:
        left = _unknown(tx, id)
    if left:
        return f"{said} An earlier {left[-1].action} is unknown too: look, and settle {id} again."
    return f"{said} {attempt.unit} can be changed again."


def _unknown(tx: Tx, id: str) -> list[Attempt]:
    named = ids_named(tx, id)
    return [each for each in operations.left_unknown(tx) if each.run in named]


def _next_unknown(tx: Tx, id: str) -> Attempt:
    if not (unknown := _unknown(tx, id)):
        raise UserError(f"{id} has nothing to settle: it did not end with an unknown result.")
    return unknown[-1]


def _settle(controller: Controller, attempt: Attempt, actor: str, applied: bool, why: str) -> str:
    receipt = ask_receipt(controller, attempt)
    if receipt.status is Status.RUNNING:
        raise UserError(f"{attempt.host} is still at work on it. It is settled when that ends.")
    if receipt.status.is_known:
        return f"Settled from the node's receipt, which says {receipt.status} ({receipt.summary})."
    may_begin = attempt.may_be_at_work and not (receipt.status.has_stopped or applied)
    if may_begin and controller.db.now() < attempt.expires_at:
        raise UserError(
            f"The change could still begin on {attempt.host} until {iso(attempt.expires_at)}."
            " Look again after that, and then settle it."
        )
    summary = f"{actor} found that it was {'' if applied else 'not '}applied: {why}"
    found = Result(status=Status.APPLIED if applied else Status.NOT_SENT, summary=summary)
    with controller.db.write() as tx:
        # Asking the node can take a while, and its receipt or another person may have been first.
        if attempt.id not in {each.id for each in operations.unsettled(tx, attempt.run)}:
            raise Conflict(f"{attempt.run} was settled meanwhile, so your answer is not recorded.")
        results.settle(tx, attempt.id, found, actor)
    return "Settled."


def ask_receipt(controller: Controller, attempt: Attempt) -> Result:
    """Settle an unknown operation from its receipt, if the receipt gives the result."""
    result = rebooting.believed(
        controller.site, attempt.plan, controller.inquire(attempt.operation)
    )
    if result.status.is_known:
        with controller.db.write() as tx:
            results.settle(tx, attempt.id, result)
    return result
