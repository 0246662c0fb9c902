from remediator.config.playbook import Playbook
from remediator.ladder.spec import Cause, Operator, Rung, Spec
from remediator.model.plans import Call, Plan

VERIFY = {"probe": "queue.local", "below": 1}
STEP = {"action": "service.restart"}


def spec(*rungs, incident=True, verify=True, opened_at=0.0, overrides=(), **fields):
    """Each rung is a list of steps. One rung alone is a playbook with no ladder."""
    names = [f"rung{number}" for number in range(len(rungs))]
    body = {"ladder": names} if len(rungs) > 1 else {"steps": rungs[0]}
    return Spec(
        id="r-1",
        kind="incident" if incident else "manual",
        playbook=Playbook(name="top", verify=VERIFY if verify else None, **body),
        rungs=[
            Rung(name=n, steps=steps, context={}) for n, steps in zip(names, rungs, strict=True)
        ],
        context={},
        node="EXCH01",
        target="mail",
        unit="mail",
        incident=Cause(id="i-1", opened_at=opened_at) if incident else None,
        operator=None if incident else Operator(name="postmaster", overrides=list(overrides)),
        **fields,
    )


def plan(status="change", action="service.restart", **fields):
    return Plan(host="EXCH01", call=Call(action=action), script_hash="", status=status, **fields)
