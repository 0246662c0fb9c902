"""Settle a change whose result is unknown, by its receipt or by what a person has found."""

from remediator.approvals.actors import Actor
from remediator.engine import rebooting, results
from remediator.engine.controller import Controller
from remediator.model.errors import UserError
from remediator.model.plans import Result, Status
from remediator.model.times import iso
from remediator.operator_commands import rights
from remediator.operator_commands.ids import runs_named
from remediator.store import operations
from remediator.store.operations import Attempt


def settle(controller: Controller, actor: Actor, id: str, *, applied: bool, reason: str) -> str:
    """Record what a person found. If the node's receipt gives the result, that is used instead."""
    with controller.db.read() as tx:
        rights.require_control(tx, controller.site, actor, id, "settle a result")
    if not (unknown := _unknown(controller, id)):
        raise UserError(f"{id} has nothing to settle: it did not end with an unknown result.")
    said = _settle(controller, unknown[-1], actor.name, applied, reason)
    if left := _unknown(controller, id):
        return f"{said} An earlier {left[-1].action} is unknown too: look, and settle {id} again."
    return f"{said} {unknown[0].unit} can be changed again."


def _unknown(controller: Controller, id: str) -> list[Attempt]:
    with controller.db.read() as tx:
        named = {run.id for run in runs_named(tx, id)}
        return [each for each in operations.left_unknown(tx) if each.run in named]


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
