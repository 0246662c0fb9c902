"""The cleanup that is shown and approved with a change, and whether a later plan is that one."""

from collections.abc import Iterable, Iterator

from remediator.config.site import Site
from remediator.config.steps import ActionKeys, Rollback
from remediator.ladder import steps
from remediator.ladder.spec import Rung, Spec
from remediator.ladder.state import Cover, State
from remediator.model import templates
from remediator.model.base import canonical, sha256
from remediator.model.plans import Binding, Call, Cleanup, Part, Plan, Risk
from remediator.model.scripts import OWN_SCRIPT, has_requirements, name_of
from remediator.model.templates import Context


def with_cleanup(site: Site, spec: Spec, state: State, plan: Plan) -> Plan:
    """The plan of a change, with the steps that may follow it."""
    step = state.current(spec)
    if plan.status != "change" or step.read_only or state.is_cleaning:
        return plan
    context = state.context(spec)
    own = [_rollback(site, spec, each, context, plan.host) for each in step.rollback]
    parts = (rung for rung in spec.cleanup if state.rung in rung.follows)
    later = [each for rung in parts for each in _of_part(site, spec, state, rung)]
    if not (own or later):
        return plan
    binding = _adding(site, plan, later).binding
    return _adding(site, plan, [*own, *(x for x in later if not _was_shown(state, x, binding))])


def to_check(site: Site, spec: Spec, state: State, call: Call, place: str) -> list[Cleanup]:
    """The scripts that may follow the call and have `#Requires`. If one could not run, that must
    be known before the change that it is to follow."""
    if not (spec.cleanup or state.current(spec).rollback):
        return []
    host = site.inventory.members(place)[0].name
    plan = with_cleanup(
        site, spec, state, Plan(host=host, call=call, script_hash="", status="change")
    )
    scripts = (x for x in plan.cleanup if x.call.action == OWN_SCRIPT and x.hosts and not x.when)
    return [each for each in scripts if has_requirements(each.call.parameters)]


def unless_unmet(plan: Plan, followers: Iterable[Plan]) -> Plan:
    """`followers` are the plans of the scripts from `to_check`."""
    unmet = next((each for each in followers if each.status == "cannot"), None)
    if plan.status != "change" or unmet is None:
        return plan
    name = name_of(unmet.call.action, unmet.call.parameters)
    reason = f"Its cleanup, {name} on {unmet.host}, could not run. {unmet.reason}"
    return plan.model_copy(update={"status": "cannot", "reason": reason, "changes": []})


def _adding(site: Site, plan: Plan, cleanup: list[Cleanup]) -> Plan:
    """What the plan was bound to is kept, so that an edit since it was made is still noticed."""
    then, plan = plan.binding or Binding(), plan.model_copy(update={"cleanup": cleanup})
    now = site.binding(plan)
    binding = Binding(
        destinations=now.destinations | then.destinations, actions=now.actions | then.actions
    )
    return plan.model_copy(update={"binding": binding})


def _entry(site: Site, part: Part, keys: ActionKeys, context: Context, place: str) -> Cleanup:
    return Cleanup(
        part=part,
        call=steps.checked_call(keys, context),
        hosts=[node.name for node in site.inventory.members(place)],
        risk=_risk(site, keys),
    )


def _risk(site: Site, keys: ActionKeys) -> Risk:
    action = site.catalogue.actions.get(keys.action)
    return keys.risk_given(action.declaration.risk if action else Risk.HIGH, site.catalogue)


def _rollback(site: Site, spec: Spec, keys: Rollback, context: Context, host: str) -> Cleanup:
    # The times are worked out now, because an undo has no context.
    kept = keys.model_dump(mode="json", include={"risk", "idempotent", "retry"}, exclude_none=True)
    if keys.timeout:
        kept["timeout"] = f"{templates.duration(keys.timeout, context):f}s"
    if keys.retry:
        kept["retry"]["wait"] = f"{templates.duration(keys.retry.wait, context):f}s"
    place = steps.undo_place(site, spec, keys.action, host)
    return _entry(site, "rollback", keys, context, place).model_copy(update={"keys": kept})


def _of_part(site: Site, spec: Spec, state: State, rung: Rung) -> Iterator[Cleanup]:
    assert rung.part
    # A loop's result is not whole until its last item is done.
    unfinished = {id for id, x in state.steps.items() if x["status"] == "planned"}
    unfinished.add(state.current(spec).id or "")
    results = {id: x for id, x in state.steps.items() if id not in unfinished}
    known = spec.seen_by(rung.context) | {"steps": results}
    for step, _, blocks in rung.listed:
        if not step.action or step.read_only:
            continue
        when = [each.when for each in (*blocks, step) if each.when]
        if any(steps.is_known_false(each, known) for each in when):
            continue
        if not steps.is_known(step, known, ("with", "node", "for_each")):
            call = Call(action=step.action, parameters=step.with_)
            yield Cleanup(part=rung.part, call=call, hosts=[], risk=_risk(site, step), when=when)
            continue
        for context in steps.each_context(step, known):
            place = steps.node_named(site, step, context).name if step.node else spec.target
            yield _entry(site, rung.part, step, context, place).model_copy(update={"when": when})


def _digests(call: Call, hosts: Iterable[str], binding: Binding | None) -> Iterator[str]:
    bound = (binding or Binding()).as_stored()
    what = call.model_dump(mode="json", exclude={"secrets_of"})
    for host in hosts:
        machine, scripts = bound["destinations"].get(host), bound["actions"].get(call.action)
        yield sha256(canonical([what, host, machine, scripts]))


def _was_shown(state: State, entry: Cleanup, binding: Binding | None) -> bool:
    """With an earlier change. Every attempt at one change shows the same, and is approved once."""
    found = [state.covered.get(x) for x in _digests(entry.call, entry.hosts, binding)]
    return bool(found) and all(
        x and x.change != state.change and x.risk.rank >= entry.risk.rank for x in found
    )


def remember(spec: Spec, state: State) -> State:
    """The state once the plan's change has begun, and so its cleanup may run."""
    plan = state.plan
    if not (plan and plan.binding and spec.cleanup):
        return state
    shown = [(x.call, x.hosts, x.risk) for x in plan.cleanup]
    # As with a timed undo, an action's own undo is part of the action, whatever its plan's risk.
    shown += [(call, list(plan.binding.destinations), Risk.HIGH) for call in plan.undo]
    covered = {
        digest: Cover(change=state.change, risk=risk, approval=state.approval)
        for call, hosts, risk in sorted(shown, key=lambda each: each[2].rank)
        for digest in _digests(call, hosts, plan.binding)
    }
    return state.but(covered=state.covered | covered)


def cover_of(state: State) -> Cover | None:
    """What allows the current plan, if it is a step of the cleanup that was shown before."""
    plan = state.plan
    if not (plan and state.is_cleaning):
        return None
    [digest] = _digests(plan.call, [plan.host], plan.binding)
    cover = state.covered.get(digest)
    return cover if cover and plan.risk.rank <= cover.risk.rank else None
