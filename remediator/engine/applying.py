"""The move that changes a node: no record, no change; and never twice."""

import time
from typing import Any

from sqlalchemy import Row

from remediator.approvals import requests, votes
from remediator.approvals.wording import change_lines, subject, what_is_wrong
from remediator.engine.approving import terms_for
from remediator.engine.observer import Observer
from remediator.engine.planning import record_refusal, situation
from remediator.engine.results import store_result
from remediator.engine.run import Cancelled, Run, Suspended
from remediator.engine.verifying import observer_before_change
from remediator.ladder import guards, rulings
from remediator.ladder.state import Applied, Fact, Refused, Replan, State, Stopped, Verified
from remediator.model.notices import Notice
from remediator.model.outcomes import Outcome, Verdict
from remediator.model.plans import Result, Status
from remediator.model.times import format_duration
from remediator.notation import templates
from remediator.remote.errors import RemoteError
from remediator.store import operations, outbox, runs, undos
from remediator.store.database import StoreError, Tx

# A node will not begin an operation that was recorded longer ago than this.
EXPIRY = 60.0


def apply(run: Run, state: State) -> Fact:
    with run.db.read() as tx:
        row = operations.find(tx, state.operation_id(run.spec))
    if row is None:
        run.check()
        timeout = _timeout(run, state)
        cleared = _wait_until_clear(run, state)
        if not isinstance(cleared, Row):
            return cleared
        row, result = cleared, _send_first(run, cleared, timeout)
    elif row.settled_at is None:
        result = _send_again(run, state, row)
    else:
        result = Result.model_validate(row.result)
    with run.write() as tx:
        store_result(tx, run.spec, row.id, result)
        return Applied(result, any(undo.due_at for undo in undos.of_run(tx, run.spec.id)))


def _wait_until_clear(run: Run, state: State) -> Row[Any] | Fact:
    """Take the lock, recheck under it, and record the operation. Or say why not."""
    assert state.plan
    patience = rulings.patience(terms_for(run, state))
    with run.db.read() as tx:
        approval = requests.find(tx, id=state.approval) if not state.failures else None
    deadline = (approval.decided_at if approval else time.time()) + patience
    observer = observer_before_change(run, state)
    refusal, waiting_for = None, "the controller was not running"
    while time.time() < deadline:
        earlier, refusal = refusal, _lock(run, state)
        if refusal is None and _is_sick(observer, afresh=True):
            return _recheck_and_record(run, state)
        if refusal and refusal.then != "wait":
            return refusal
        if refusal and refusal != earlier:
            run.record("run.waiting", f"Waiting its turn: {refusal.reason}")
        if refusal is None:
            with run.write() as tx:
                operations.unlock(tx, run.spec.id)
                waiting_for = "its probe read healthy or unknown"
                runs.record(tx, run.spec, "run.waiting", f"Not applying while {waiting_for}")
        run.wait()
        while not _is_sick(observer) and observer and time.time() < deadline:
            if observer.verifier.holds(time.time()):
                return Verified(Verdict.HELD, observer.verifier.describe())
            run.wait()
    lapsed = f"It was not applied within {format_duration(patience)}: {waiting_for}."
    return refusal or Stopped(Outcome.EXPIRED, lapsed)


def _is_sick(observer: Observer | None, *, afresh: bool = False) -> bool:
    if observer is None:
        return True
    observer.look(afresh=afresh)
    now = time.time()
    return observer.verifier.sick(now) and not observer.verifier.holds(now)


def _lock(run: Run, state: State) -> Refused | None:
    with run.write() as tx:
        refusal, _ = guards.check(situation(tx, run.site, run.spec, state))
        if refusal is None:
            operations.lock(tx, run.spec)
        elif refusal.then != "wait":
            _refuse(tx, run, state, refusal)
        return refusal


def _refuse(tx: Tx, run: Run, state: State, refusal: Refused) -> None:
    record_refusal(tx, run.spec, state, refusal)
    operations.unlock(tx, run.spec.id)


def _recheck_and_record(run: Run, state: State) -> Row[Any] | Fact:
    assert state.plan
    try:
        if run.host(state.step) != state.plan.host:
            return Replan()
    except RemoteError:
        return Replan()
    if not state.approval and rulings.needs_approval(run.spec, state.plan, terms_for(run, state)):
        return Replan()  # The policy that let it go unattended has been tightened since.
    with run.write() as tx:
        if by := run.cancelled_by(tx):
            raise Cancelled(by)
        if run.controller.stopping.is_set():
            raise Suspended
        refusal, overridden = guards.check(situation(tx, run.site, run.spec, state))
        if refusal:
            _refuse(tx, run, state, refusal)
            return refusal
        for each in overridden:
            assert run.spec.operator
            summary = f"The {each.guard} guard ({each.reason}) is overridden: "
            runs.record(tx, run.spec, "guard.overridden", summary + run.spec.operator.reason)
        return _record(tx, run, state)


def _record(tx: Tx, run: Run, state: State) -> Row[Any]:
    spec, plan, now = run.spec, state.plan, time.time()
    assert plan
    row = operations.add(
        tx,
        id=state.operation_id(spec),
        run=spec.id,
        rung=state.rung,
        step=state.step,
        action=plan.call.action,
        host=plan.host,
        plan=plan.as_json(),
        undo_after=run.undo_after(state),
        account=guards.account(spec, plan.call.action),
        sent_at=now,
        expires_at=now + EXPIRY,
    )
    if approval := requests.find(tx, id=state.approval):
        authority = f"approved by {votes.deciders(tx, approval)}"
    elif spec.kind == "timed_undo":
        authority = f"approved with {spec.undoes}"
    else:
        authority = f"{plan.risk} risk needs no approval under the policy"
    again = f", attempt {state.attempt}" if state.attempt > 1 else ""
    runs.record(
        tx,
        spec,
        "operation.sent",
        f"Applying {plan.call.action} on {plan.host}{again}: {authority}",
        node=plan.host,
        detail={
            "operation": row.id,
            "rung": spec.rungs[state.rung].name,
            "attempt": state.attempt,
            "plan": plan.as_json(),
            "approval": state.approval,
        },
    )
    if not approval and not spec.operator and state.attempt == 1:
        notice = Notice(
            title=f"Applying: {subject(spec)}",
            lines=[what_is_wrong(spec), *change_lines(plan, row.undo_after)],
            evidence=[*plan.notes, *(spec.incident.evidence if spec.incident else [])],
            node=plan.host,
            incident=spec.incident_id,
            run=spec.id,
        )
        outbox.post(tx, notice)
    return row


def _send_first(run: Run, row: Row[Any], timeout: float) -> Result:
    operation = operations.as_operation(row)
    result = run.fleet.apply(operation, timeout=timeout, stop=lambda: _is_given_up(run), first=True)
    if result.status is not Status.NO_RECEIPT:
        return result
    with run.write() as tx:
        operations.change(tx, row.id, receipt=False)
        summary = f"No receipt can be written, so it is sent once only: {result.summary}"
        runs.record(tx, run.spec, "operation.unreceipted", summary, node=row.host)
    once = operation.model_copy(update={"receipt": False})
    return run.fleet.apply(once, timeout=timeout, stop=lambda: _is_given_up(run))


def _send_again(run: Run, state: State, row: Row[Any]) -> Result:
    """After a crash: the same id, to the same host, whose receipt knows whether it ran."""
    if not row.receipt:
        return Result(status=Status.UNKNOWN, summary="it was sent once, with no receipt to ask")
    operation = operations.as_operation(row)
    deadline = time.monotonic() + _timeout(run, state)
    while True:
        with run.db.read() as tx:
            refusal, _ = guards.check(situation(tx, run.site, run.spec, state))
        if refusal or _is_given_up(run):
            # Expired, it is voided if it never began, and waited for if it did.
            operation = operation.model_copy(update={"expires_at": time.time() - EXPIRY})
        left = deadline - time.monotonic()
        result = run.fleet.apply(operation, timeout=left, stop=lambda: _is_given_up(run))
        if result.status is Status.NO_RECEIPT:
            return Result(status=Status.UNKNOWN, summary=result.summary)
        # The node may be out of reach for the same reason that the controller went down.
        if result.status is not Status.UNKNOWN or left <= 0 or _is_given_up(run):
            return result
        if run.controller.stopping.wait(2):
            raise Suspended


def _timeout(run: Run, state: State) -> float:
    step = state.current(run.spec)
    declared = run.site.catalogue.actions[step.action].declaration.timeout
    return templates.duration(step.timeout or declared, state.context(run.spec))


def _is_given_up(run: Run) -> bool:
    """Whether to stop waiting for the node. A controller that is shutting down does wait."""
    try:
        with run.db.read() as tx:
            return run.cancelled_by(tx) is not None
    except Suspended:
        return True
    except StoreError:
        return False
