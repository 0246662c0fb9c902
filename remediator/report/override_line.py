"""Writes the narrowest entry of `policy.overrides` that lets a trusted fix run unattended.

Nothing here changes the policy. A person pastes the line, or does not.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import yaml

from remediator.config.in_words import Wording
from remediator.config.inventory import Node
from remediator.config.playbook import Playbook
from remediator.config.policy import Terms
from remediator.config.site import Site
from remediator.config.steps import in_order
from remediator.model.grant import Grant
from remediator.model.plans import Cleanup, Risk
from remediator.model.text import counted

Way = Sequence[Playbook]
_WIDEST = 2**31 - 1


class Approved(NamedTuple):
    """A plan that people approved, and that was then applied."""

    incident: str
    step: int
    host: str
    risk: Risk
    cleanup: list[Cleanup]

    @property
    def stakes(self) -> list[tuple[str, Risk]]:
        return [
            (self.host, self.risk),
            *((x, each.risk) for each in self.cleanup for x in each.hosts),
        ]


@dataclass(frozen=True)
class Advice:
    risk: Risk
    """The highest risk that people approved often enough."""
    nodes: list[str]
    """Where they approved it."""
    line: str | None
    notes: list[str]
    """What a person should know before pasting the line, or why there is none."""


def listed(nodes: list[str]) -> str:
    return ", ".join(nodes) if len(nodes) <= 5 else counted(len(nodes), "node")


def advise(
    site: Site, grant: Grant, way: Way, plans: list[Approved], quorum: int, least: int
) -> Advice | None:
    """None if too few tries were approved, or if their nodes have all left the inventory."""
    stakes_of = [plan.stakes for plan in plans]
    highest = [max([risk.rank for _, risk in each]) for each in stakes_of]
    for level in reversed(Risk):
        least_rank = level.rank
        enough = [at for at, rank in enumerate(highest) if rank >= least_rank]
        if len({plans[at].incident for at in enough}) >= least:
            break
    else:
        return None
    stakes: dict[str, Risk] = {}
    for host, risk in sorted({x for at in enough for x in stakes_of[at]}, key=lambda x: x[1].rank):
        if node := site.inventory.find(host):
            stakes[node.name] = min(risk, level, key=lambda x: x.rank)
    approved_on = filter(None, map(site.inventory.find, {plan.host for plan in plans}))
    if not (names := sorted({node.name for node in approved_on if grant.has_node(node.name)})):
        return None
    fix = _Fix(site, way, level)
    asking = [name for name in sorted(stakes) if fix.terms(name).asks_at(stakes[name])]
    if why := fix.why_no_line(asking, grant, plans, least):
        return Advice(level, names, None, [why])
    notes = list(fix.notes(asking, names, plans, quorum))
    if max(highest) > level.rank:
        notes.append(f"A plan above {level} risk would still ask, since too few were approved.")
    entry, dumper = fix.entry(asking), yaml.CSafeDumper
    flow = yaml.dump(entry, Dumper=dumper, default_flow_style=True, sort_keys=False, width=_WIDEST)
    return Advice(level, names, f"- {flow.strip()}", notes)


class _Fix:
    def __init__(self, site: Site, way: Way, level: Risk) -> None:
        self._site, self._way, self._level = site, way, level
        self._playbook, self._rung = way[0], way[-1]
        self._known: dict[str, Terms] = {}

    def terms(self, name: str) -> Terms:
        if (like := self._site.treated_like[name]) not in self._known:
            within, policy = [x.name for x in self._way[1:-1]], self._site.settings.policy
            names = (self._playbook.name, self._rung.name)
            self._known[like] = policy.terms_of_rung(
                *names, self._site.inventory.nodes[name], within
            )
        return self._known[like]

    def entry(self, nodes: list[str]) -> dict[str, object]:
        """Without `rungs`, it would reach a ladder's other rungs, and an undo of the fix."""
        return {
            "playbooks": [self._playbook.name],
            "rungs": [self._rung.name],
            "nodes": nodes,
            "unattended": self._level.value,
        }

    def why_no_line(
        self, asking: list[str], grant: Grant, plans: list[Approved], least: int
    ) -> str | None:
        if not asking:
            return "It already runs unattended there, so it needs no line."
        if not all(map(grant.has_node, asking)):
            return (
                "It gets no line here, because it also changes nodes that this report leaves out."
            )
        if number := next(self._entries_that_hold_it(asking), None):
            return (
                f"No further line would help, because entry {number} of `policy.overrides` keeps"
                " this rung asking. Change that entry first."
            )
        for action, risks, count in self._steps_with_counts(plans):
            if count < least and any(self._frees(asking, risk) for risk in risks):
                return (
                    f"It gets no line, because that would also let its step {action} run unasked,"
                    f" which people approved in {count} of these tries."
                )
        return None

    def notes(
        self, asking: list[str], approved_on: list[str], plans: list[Approved], quorum: int
    ) -> Iterator[str]:
        has_others = len(self._site.rungs(self._playbook)) > 1
        rest = " The other rungs still ask as they do now." if has_others else ""
        yield (
            f"The line covers any plan of this fix up to {self._level} risk on {listed(asking)},"
            f" also in a run that a person starts.{rest}"
        )
        own = max(risk.rank for risk in {plan.risk for plan in plans})
        later = (x for plan in plans for x in plan.cleanup if x.hosts and x.risk.rank > own)
        if (cause := next(later, None)) and own < self._level.rank:
            yield (
                f"It needs `{self._level}` for its `{cause.part}` step {cause.call.action}, which"
                " is approved with the change and would run unasked too."
            )
        if further := sorted({*asking} - {*approved_on}):
            yield (
                f"It names {listed(further)} because its cleanup may run there. That frees the fix"
                f" itself there too, though nobody approved it on {listed(further)}."
            )
        if quorum > 1:
            yield f"It has needed {quorum} approvers, and would need none."
        acting = {x.name: self._acts(x) for x in self._kinds(asking)}
        if idle := [name for name in asking if not acting[self._site.treated_like[name]]]:
            yield (
                f"The daemon does not now act with it on {listed(idle)},"
                " and the line does not change the mode."
            )

    def _steps_with_counts(
        self, plans: list[Approved]
    ) -> Iterator[tuple[str, Sequence[Risk], int]]:
        """Each step that has an approval of its own, with the risks that it may have, and the
        number of tries in which people approved it."""
        approved: dict[int, set[str]] = defaultdict(set)
        for plan in plans:
            approved[plan.step].add(plan.incident)
        words = Wording(self._rung, {}, self._site.catalogue)
        for at, each in enumerate(in_order(self._rung.steps)):
            said = next(words.steps([each.step]))
            yield said.action, said.approved_at, len(approved[at])
        yield from self._conditional_cleanup(plans)
        # A step of the cleanup that rests on a result cannot be approved with the change.
        own = {keys.action for place, keys in self._rung.every_action() if place[0] != "steps"}
        unseen = {(x.call.action, x.risk) for plan in plans for x in plan.cleanup if not x.hosts}
        yield from ((action, [risk], 0) for action, risk in sorted(unseen) if action in own)

    def _conditional_cleanup(
        self, plans: list[Approved]
    ) -> Iterator[tuple[str, Sequence[Risk], int]]:
        """A step of the cleanup is not shown with a plan that it is known not to follow."""
        shown: dict[tuple[object, ...], set[str]] = defaultdict(set)
        for plan in plans:
            for x in plan.cleanup:
                shown[x.part, x.call.action, *x.when].add(plan.incident)
        for playbook in self._way:
            words = Wording(playbook, {}, self._site.catalogue)
            for step, (part, *_), blocks in playbook.every_step():
                when = [x.when for x in (*blocks, step) if x.when]
                if part != "steps" and (when or step.for_each):
                    said = next(words.steps([step]))
                    yield said.action, said.approved_at, len(shown[part, said.action, *when])

    def _entries_that_hold_it(self, asking: list[str]) -> Iterator[int]:
        """An entry with a rung under `playbooks` limits that rung, wherever the entry stands."""
        policy = self._site.settings.policy
        for node, rung in product(self._kinds(asking), self._way[1:]):
            number = policy.last_to_set("unattended", rung.name, node, by_name=True)
            if number and policy.overrides[number - 1].asks_at(self._level):
                yield number

    def _frees(self, asking: list[str], risk: Risk) -> bool:
        return risk.rank <= self._level.rank and any(
            self.terms(x.name).asks_at(risk) for x in self._kinds(asking)
        )

    def _acts(self, node: Node) -> bool:
        members = self._site.inventory.members(
            self._site.inventory.target(node, self._playbook.scope)
        )
        return self._site.mode_in_force(self._playbook, node) == "act" and all(
            self.terms(each.name).mode == "act" for each in members
        )

    def _kinds(self, names: list[str]) -> list[Node]:
        """One node for each kind that the policy tells apart."""
        return [
            self._site.inventory.nodes[x]
            for x in dict.fromkeys(self._site.treated_like[x] for x in names)
        ]
