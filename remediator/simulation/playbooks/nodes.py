"""The nodes of a playbook's test, which answer as the test's file says."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

from remediator.config.inventory import Cluster, Inventory, Node
from remediator.config.playbook import Playbook
from remediator.config.playbook_tests import Answer, Scenario, TimelineEntry
from remediator.config.policy import Policy
from remediator.config.settings import Settings
from remediator.config.site import Site
from remediator.config.steps import Step
from remediator.ladder.guards import MOVE
from remediator.ladder.reboots import BOOT_TIME, READY
from remediator.ladder.specs import spec_for
from remediator.ladder.steps import other_nodes
from remediator.model.calls import Diagnose
from remediator.model.facts import Event, EventFilter, Probe, Sample
from remediator.model.plans import REBOOT, Call, Operation, Plan, Result, Risk, Status
from remediator.remote.events import Batch, Bookmarks
from remediator.simulation.clock import Clock

CLUSTER = "cluster"
_UNDOES = "undoes"


class ScriptedNodes:
    def __init__(self, site: Site, scenario: Scenario, clock: Clock, names: list[str]) -> None:
        self._site, self._scenario, self._clock = site, scenario, clock
        self.names = names
        self.clustered = bool(site.inventory.clusters)
        self.logs: dict[str, list[Event]] = defaultdict(list)
        self.readings: list[tuple[TimelineEntry, str | None]] = []
        """The timeline's probe entries so far, each with its node, or with None for all nodes."""
        self.run, self.step = "", Step.model_construct()
        """The run and the step that the current call belongs to."""
        self.rolling_back: Step | None = None
        """The step that the current call puts back, if the call is part of a rollback."""
        self._owner = self.names[0]
        self._attempts: Counter[tuple[str, str, bool]] = Counter()
        self._results: dict[str, Result] = {}
        self._undone: list[Call] = []
        self._booted: dict[str, float] = {}

    def answer_key(self, step: Step) -> str:
        if _UNDOES in step.with_:
            return str(step.with_[_UNDOES][0])
        step = self.rolling_back or step
        return step.id if step.id and step.id in self._scenario.answers else step.action

    def answer(self, step: Step) -> Answer:
        return self._scenario.answers.get(self.answer_key(step), Answer())

    def target(self, node: str) -> str:
        return CLUSTER if self.clustered and node in self.names else node

    def owner(self, target: str) -> str:
        return self._owner if target == CLUSTER else target

    def plan(self, node: str, call: Call) -> Plan:
        answer, risk = (
            self.answer(self.step),
            self._site.catalogue.actions[call.action].declaration.risk,
        )
        said = answer.plan or ("nothing" if risk is Risk.NONE else "change")
        if self.step.read_only or self.rolling_back:
            said = "change" if self.rolling_back else answer.plan or "change"
        plan = Plan(host=node, call=call, script_hash="", status="change", reason=call.action)
        if said != "change" or call in self._undone:
            return plan.model_copy(
                update={"status": "cannot" if said == "cannot" else "nothing_to_do"}
            )
        change: dict[str, Any] = {"changes": [call.action], "risk": answer.risk or risk}
        if call.action == REBOOT:
            change |= {"data": {"boot": 0}, "evidence": {"clock": self._clock.now}}
        if call.action == MOVE:
            others = (x for x in self.names if x not in (node, *call.parameters.get("avoid", ())))
            change["data"] = {"to": next(others, self.names[0]) if self.clustered else node}
        if self._site.catalogue.actions[call.action].declaration.undoable and answer.undo:
            what = [self.answer_key(self.step), self.run, call.as_json()]
            change["undo"] = [Call(action=call.action, parameters={_UNDOES: what})]
        return self._site.bound(plan.model_copy(update=change))

    def apply(
        self, operation: Operation, *, timeout: float, stop: Callable[[], bool], first: bool
    ) -> Result:
        plan, answer = operation.plan, self.answer(self.step)
        undoing = _UNDOES in plan.call.parameters or self.rolling_back is not None
        attempt = (self.target(plan.host), self.answer_key(self.step), undoing)
        results = answer.undo_result if undoing else answer.result
        status = Status(results[min(self._attempts[attempt], len(results) - 1)])
        self._attempts[attempt] += 1
        result = Result(status=status, summary=plan.call.action, undo=[])
        if status is Status.APPLIED:
            value = answer.output or None if answer.value is None else answer.value
            result = Result(status=status, output=answer.output, value=value)
            self._undone += [plan.call] if _UNDOES in plan.call.parameters else []
            self._booted |= {plan.host: self._clock.now} if plan.call.action == REBOOT else {}
            self._owner = plan.data.get("to", self._owner)
        self._results[operation.id] = result
        return result

    def diagnose(self, request: Diagnose, *, stop: Callable[[], bool]) -> Result:
        operation = Operation(id=request.id, plan=request.plan, expires_at=0)
        return self.apply(operation, timeout=request.timeout, stop=stop, first=True)

    def inquire(self, operation: Operation) -> Result:
        return self._results[operation.id]

    def sample(self, node: str, probe: Probe, *, target: str) -> Sample:
        for entry, only in reversed(self.readings):
            given = includes(probe.parameters, entry.with_)
            if entry.probe == probe.name and given and (self.clustered or only in (None, node)):
                return Sample(target, node, probe.key, self._clock.now, entry.reads)
        unasked = {BOOT_TIME.name: self._booted.get(node, 0.0), READY.name: 1.0}.get(probe.name)
        detail = "not in the timeline" if unasked is None else ""
        return Sample(target, node, probe.key, self._clock.now, unasked, detail)

    def events(self, node: str, filters: Iterable[EventFilter], bookmarks: Bookmarks) -> Batch:
        log, now = self.logs[self.target(node)], self._clock.now
        start = bookmarks.get("log", bisect_left(log, now, key=lambda event: event.time))
        return Batch(log[start:], {"log": len(log)}, heard=now)


def includes(whole: Mapping[str, Any], part: Mapping[str, Any]) -> bool:
    return all(key in whole and whole[key] == value for key, value in part.items())


def own_site(site: Site, playbook: Playbook, scenario: Scenario) -> Site:
    """Builds the site that a test runs in.

    Only the real site's playbooks and actions are used, so a test gives the same result anywhere.
    """
    cluster = CLUSTER if playbook.scope == "cluster" else None
    keys = {"groups": playbook.groups or [], "cluster": cluster, "vars": scenario.vars}
    names = scenario.node_names(playbook.scope)
    nodes = {name: Node(name=name, address=name).model_copy(update=keys) for name in names}
    inventory = Inventory(nodes, {cluster: Cluster(group=cluster)} if cluster else {})
    terms = {key: getattr(scenario.policy, key) for key in scenario.policy.model_fields_set}
    policy = Policy().model_copy(update={"mode": "act"} | terms)
    rungs = {
        way[-1].name: way[-1].model_copy(update={"trigger": None})
        for way in site.playbook_paths(playbook)
    }
    site = replace(
        site,
        settings=Settings(policy=policy, guards=scenario.guards),
        inventory=inventory,
        playbooks=rungs | {playbook.name: playbook},
    )
    specs = [spec_for(site, playbook, node, id="", kind="manual") for node in nodes.values()]
    named = (
        x for spec in specs for rung in spec.rungs + spec.cleanup for _, x in other_nodes(rung)
    )
    others = (x for x in [*scenario.other_nodes, *named] if x and not inventory.find(x))
    nodes = nodes | {name: Node(name=name, address=name) for name in others}
    return replace(site, inventory=replace(inventory, nodes=nodes))
