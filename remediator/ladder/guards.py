"""The rules that may refuse a change. They run after the plan, and again just before apply."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from zoneinfo import ZoneInfo

from remediator.config.inventory import Node
from remediator.config.settings import Allowance, Settings, Window
from remediator.ladder.pauses import Pause
from remediator.ladder.spec import ANY_UNIT, Spec
from remediator.ladder.state import Refused
from remediator.model import templates
from remediator.model.plans import REBOOT, Part, Plan
from remediator.model.times import format_duration, iso

MOVE = "cluster.move"


@dataclass(frozen=True)
class HeldLock:
    """A run that holds the right to change a cluster or node."""

    unit: str
    run: str
    unknown: bool = False
    """The run ended with a change whose result is unknown."""
    owes: bool = False
    """The run's cleanup was put off, and has not begun again."""
    may_need: Sequence[str] = ()
    """The other units that the run may wait for while it holds this one."""


@dataclass(frozen=True)
class Situation:
    """Everything that the guards look at, gathered beforehand so that they need no I/O."""

    now: float
    settings: Settings
    spec: Spec
    nodes: Sequence[Node]
    """Every node that a change to the target touches."""
    plan: Plan | None = None
    rung: int | None = None
    pauses: Sequence[Pause] = ()
    holders: Sequence[HeldLock] = ()
    spent: Sequence[float] = ()
    """When other steps drew on this plan's budget."""
    fixes: Sequence[float] = ()
    """When earlier incidents like this one closed, having changed something."""
    unattended: Sequence[float] | None = None
    """When other runs made unapproved changes for `per` keys on this unit. None unless this plan
    is also for a `per` key and needs no approval."""
    left: Sequence[tuple[str, float]] = ()
    """The nodes that this playbook's incidents moved away from, and when."""
    away: Node | None = None
    """The node that the plan changes, if that is not the run's target."""
    needs: int = 1
    """How many times the step is still to draw on its budget: once for each item that is left."""
    rebooting: Sequence[str] = ()
    """If the plan is a reboot, the nodes being rebooted that say they are in the same cluster."""

    @property
    def part(self) -> Part | None:
        return None if self.rung is None else self.spec.rung(self.rung).part

    @property
    def budget_key(self) -> str | None:
        return budget_key(self.spec, self.plan, self.part, self.away) if self.plan else None


def budget_key(spec: Spec, plan: Plan, part: Part | None, away: Node | None) -> str | None:
    """The key of the budget that a change spends. None for a manual move, an undo or a rollback."""
    action = plan.call.action
    if spec.undoes or part == "rollback":
        return None
    if action == MOVE:
        return f"{action} {away.unit if away else spec.unit}" if spec.incident else None
    if action == REBOOT:
        return f"{action} {plan.host}"
    # Ignore the key of a playbook without `per`, or any `--key` would get a fresh budget.
    key = spec.key if spec.playbook.per else ""
    return f"{action} {away.name if away else spec.target} {key}".rstrip()


def _pause(at: Situation) -> Refused | None:
    pause = next((x for x in at.pauses if not x.breaker and x.stops(at.spec, at.nodes)), None)
    if pause is None:
        return None
    why = f"{pause.actor} paused changes ({pause.reason})"
    if pause.place:
        why += f" on {pause.place}"
    is_move = at.plan and at.plan.call.action == MOVE
    for cluster in pause.clusters_in_part(at.nodes):
        if is_move or cluster == at.spec.target:
            why += f", and a pause on one member stops fixes for the whole cluster {cluster}"
    return _refuse("pause", why, pause.until, f"someone runs `{pause.resume_command}`")


def _mode(at: Situation) -> Refused | None:
    if not at.spec.incident or at.spec.dry_run:
        return None
    policy, name = at.settings.policy, at.spec.playbook.name
    if observed := [node.name for node in at.nodes if node.only_observed]:
        why = f"{observed[0]} is only observed"
        return _refuse("mode", why, otherwise="its `import` entry says `act: true`")
    if not policy.acts(name, at.nodes):
        why = f"the policy no longer lets {name} make changes"
        return _refuse("mode", why, otherwise="the mode is `act`")
    return None


def _mode_of_rung(at: Situation) -> Refused | None:
    if not at.spec.incident or at.rung is None:
        return None
    name, rung = at.spec.playbook.name, at.spec.rung(at.rung)
    policy = at.settings.policy
    for node in at.nodes:
        mode = policy.terms_of_rung(name, rung.name, node, rung.within).mode
        if mode != policy.terms(name, node).mode:
            why = f"an override sets this rung's mode to `{mode}`"
            return replace(_refuse("rung-mode", why), then="next_rung")
    return None


def _breaker(at: Situation) -> Refused | None:
    if tripped := next((x for x in at.pauses if x.breaker and x.stops(at.spec, at.nodes)), None):
        remedy = f"someone runs `{tripped.resume_command}`"
        return _refuse("breaker", tripped.reason, otherwise=remedy)
    return None


def _maintenance(at: Situation) -> Refused | None:
    if at.spec.operator:
        return None
    ends = [
        end
        for window in at.settings.guards.maintenance
        if any(node.in_any(window.groups) for node in at.nodes)
        and (end := window_end(window, at.now))
    ]
    return _refuse("maintenance", "a maintenance window is open", max(ends)) if ends else None


def window_end(window: Window, now: float) -> float | None:
    """When the window that is open now ends, or None if the window is not open."""
    # `get_prev` looks strictly before its start, and a window includes its first second.
    after = datetime.fromtimestamp(int(now) + 1, ZoneInfo(window.zone))
    from croniter import croniter  # Slow to import, and most sites have no window.

    end: float = croniter(window.start, after).get_prev(datetime).timestamp() + window.lasts
    return end if now < end else None


def _cooldown(at: Situation) -> Refused | None:
    incident = at.spec.incident
    if not incident or incident.scheduled or not at.fixes:
        return None
    until = max(at.fixes) + templates.duration(at.spec.playbook.cooldown, at.spec.context)
    if incident.opened_at >= until:
        return None
    why = "the fault came back too soon after its last fix"
    return _refuse("cooldown", why, until)


def _recurrence(at: Situation) -> Refused | None:
    allowance = at.settings.guards.recurrence
    if not at.spec.incident or at.spec.incident.scheduled:
        return None
    if not (used := _used_up(allowance, at.fixes, at.now)):
        return None
    why = f"the fault keeps coming back, and the limit on fixes is {used[0]}"
    return _refuse("recurrence", why, used[1])


def _across_keys(at: Situation) -> Refused | None:
    if at.unattended is None or not at.spec.incident:
        return None
    if not (used := _used_up(at.settings.guards.across_keys, at.unattended, at.now)):
        return None
    why = f"{at.spec.unit} has reached its limit on unattended fixes for `per` keys, {used[0]}"
    return _refuse("across-keys", why, used[1])


def _budget(at: Situation) -> Refused | None:
    if not at.plan or not at.budget_key:
        return None
    action = at.plan.call.action
    allowance = at.settings.guards.budget(action)
    if not allowance or not (used := _used_up(allowance, at.spent, at.now, at.needs)):
        return None
    short = "is spent" if at.needs == 1 else f"has no room for {at.needs} more items of `for_each`"
    refusal = _refuse("budget", f"the {action} budget of {used[0]} {short}", used[1])
    return replace(refusal, then="next_rung")


def _fail_back(at: Situation) -> Refused | None:
    if not at.plan or at.plan.call.action != MOVE or not at.spec.incident:
        return None
    # Each database of a DAG has a target of its own.
    targets = [at.plan.data.get("to", ""), *at.plan.data.get("targets", {}).values()]
    names = {str(name).casefold(): str(name) for name in targets}
    returns = [(when, names[node.casefold()]) for node, when in at.left if node.casefold() in names]
    if not returns:
        return None
    when, to = max(returns)
    if (until := when + at.settings.guards.fail_back) <= at.now:
        return None
    why = f"the cluster was moved off {to} for this same fault at {iso(when)}"
    return replace(_refuse("fail-back", why, until), then="next_rung")


def _one_at_a_time(at: Situation) -> Refused | None:
    units = {at.spec.unit, *([at.away.unit] if at.away else [])}
    others = [x for x in at.holders if x.unit in units and x.run != at.spec.id]
    if holder := next((x for x in others if x.unknown), None):
        why = f"the result of {holder.run} on {holder.unit} is unknown"
        remedy = f"someone runs `remediate settle {holder.run}`"
        return _refuse("one-at-a-time", why, otherwise=remedy)
    if holder := next((x for x in others if x.owes), None):
        why = f"{holder.run} still owes its cleanup on {holder.unit}"
        remedy = f"that has run, as with `remediate finish {holder.run}`, or is cancelled"
        refusal = _refuse("one-at-a-time", why, otherwise=remedy)
        # A run that waited here with the last place under `at_once` would keep that cleanup out.
        busy = _busy(at)
        if at.spec.operator or (at.spec.id in busy and len(busy) >= at.settings.guards.at_once):
            return refusal
        return replace(refusal, then="wait", unit=holder.unit)
    if holder := next(iter(others), None):
        why = f"{holder.run} is changing {holder.unit}, which is locked until that is done"
        return Refused("one-at-a-time", why, "wait", unit=holder.unit)
    if at.rebooting:
        why = (
            f"{at.rebooting[0]} is being rebooted, and is in the same cluster."
            " Give both the same `cluster` in the inventory, and they will take turns"
        )
        return _refuse("one-at-a-time", why, otherwise="it is back")
    return _no_deadlock(at)


def _no_deadlock(at: Situation) -> Refused | None:
    """A run takes its own unit's lock only if it could never have to wait, through other runs, for
    itself. A lock on another unit is held for one step, in which the run waits for nothing."""
    spec = at.spec
    if any(x.run == spec.id and x.unit == spec.unit for x in at.holders):
        return None
    others, needs = [x for x in at.holders if x.run != spec.id], set(spec.may_need)
    while reached := [x for x in others if {x.unit, ANY_UNIT} & needs]:
        for holder in reached:
            if {spec.unit, ANY_UNIT} & set(holder.may_need):
                why = f"{holder.run} is changing {holder.unit}, and may need {spec.unit} to finish"
                return Refused("one-at-a-time", why, "wait", unit=holder.unit)
            needs.update(holder.may_need)
            others.remove(holder)
    return None


def _busy(at: Situation) -> set[str]:
    return {holder.run for holder in at.holders if not (holder.unknown or holder.owes)}


def _at_once(at: Situation) -> Refused | None:
    busy = _busy(at)
    if at.spec.id in busy or len(busy) < at.settings.guards.at_once:
        return None
    why = f"{len(busy)} nodes or clusters are being changed, and no more may be until one is done"
    return Refused("at-once", why, "wait")


# Guards that end a run come first. Otherwise a spent budget would send a paused ladder on to its
# next rung.
GUARDS: dict[str, Callable[[Situation], Refused | None]] = {
    "pause": _pause,
    "mode": _mode,
    "breaker": _breaker,
    "maintenance": _maintenance,
    "cooldown": _cooldown,
    "recurrence": _recurrence,
    "rung-mode": _mode_of_rung,
    "across-keys": _across_keys,
    "budget": _budget,
    "fail-back": _fail_back,
    "one-at-a-time": _one_at_a_time,
    "at-once": _at_once,
}
# These judge whether a fix should begin, and so do not stand in the way of its cleanup.
_NOT_FOR_CLEANUP = ("cooldown", "recurrence", "across-keys", "fail-back")
# What `--override` accepts. It never accepts one-at-a-time: a unit has one change at a time.
OVERRIDABLE = ("pause", "budget", "at-once")
# When one of these guards stops refusing, an incident whose fault is still there gets a new run.
TEMPORARY = ("pause", "mode", "breaker", "maintenance")


def check(at: Situation) -> tuple[Refused | None, list[Refused]]:
    """The first refusal, and those before it that the operator has overridden."""
    overrides = at.spec.operator.overrides if at.spec.operator else []
    overridden: list[Refused] = []
    for name, guard in GUARDS.items():
        if at.part and name in _NOT_FOR_CLEANUP:
            continue
        if refusal := guard(at):
            if refusal.guard not in overrides or refusal.guard not in OVERRIDABLE:
                return refusal, overridden
            overridden.append(refusal)
    return None, overridden


def _used_up(
    allowance: Allowance, times: Sequence[float], now: float, needs: int = 1
) -> tuple[str, float | None] | None:
    """The allowance in words and when it next has room, or None if it has room now."""
    recent = sorted((time for time in times if time > now - allowance.per), reverse=True)
    if len(recent) + needs <= allowance.max:
        return None
    until = recent[allowance.max - needs] + allowance.per if allowance.max >= needs else None
    return f"{allowance.max} in {format_duration(allowance.per)}", until


def _refuse(
    guard: str, why: str, until: float | None = None, otherwise: str = "the settings change"
) -> Refused:
    """A refusal that ends the run. `otherwise` says what ends the block if no time does."""
    ends = iso(until) if until else otherwise
    return Refused(guard, f"{why}; the block lasts until {ends}", "end", until)
