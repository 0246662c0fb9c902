"""The `policy` key of the settings: what may be changed, and who must be asked."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from remediator.config.inventory import Node
from remediator.model.base import Model
from remediator.model.plans import Risk
from remediator.model.values import Names, Seconds

Mode = Literal["observe", "act", "off"]
Quorum = dict[Risk, Annotated[int, Field(ge=1)]]


class Stage(Model):
    """Further people to ask, once a request for approval has waited for some time."""

    after: Seconds
    """How long after the request was made the further people are asked, such as `10m`."""
    to: Annotated[Names, Field(min_length=1)]
    """Whom to ask. Each name is an approver, one of the `contact_groups`, or the `name` of a route
    under `notify`."""


def merged(*lists: list[Stage]) -> list[Stage]:
    """The stages of all the lists, in order of time. Those of the same time become one."""
    names: dict[float, list[str]] = {}
    for stage in sorted(chain(*lists), key=lambda stage: stage.after):
        names.setdefault(stage.after, []).extend(stage.to)
    return [
        Stage.model_construct(after=after, to=list(dict.fromkeys(to)))
        for after, to in names.items()
    ]


class Terms(Model):
    """The part of the policy that an override can change."""

    mode: Mode = "observe"
    """With `observe`, the daemon detects incidents, makes plans and sends notices. With `act`, it
    also makes changes. With `off`, it does not watch. The mode does not affect manual runs."""
    unattended: Risk = Risk.LOW
    """The highest risk that a plan may have and still run without approval: `none`, `low`, `medium`
    or `high`."""
    approval_timeout: Seconds = 1800
    """How long a request for approval stays open. A request that is not approved in this time
    expires, and its plan is not applied."""
    escalate: list[Stage] = []
    """[Further people to ask](../how-to/escalate-a-request.md) while a request is still open, as in
    `[{after: 10m, to: [managers]}]`. They are not asked before then."""
    quorum: Quorum = {}
    """How many different people must approve a plan of each risk, as in `{high: 2}`. A risk that is
    not listed needs one approver."""
    self_approval: bool = True
    """Whether the person who started a manual run may approve that run's plans."""
    dry_run_reads: bool = True
    """Whether `read_only` steps run in a dry run and in the mode `observe`. With `false`, they are
    only planned there."""

    def asks_at(self, risk: Risk) -> bool:
        return risk.rank > self.unattended.rank


class Override(Terms):
    groups: Names | None = None
    """The override applies only to nodes in these groups. If the key is left out, a node's groups
    do not matter."""
    nodes: Names | None = None
    """The override applies only to these nodes. If the key is left out, a node's name does not
    matter."""
    playbooks: Names | None = None
    """The override applies only to these playbooks. If the key is left out, the override applies to
    all playbooks."""
    rungs: Names | None = None
    """The override applies only to these rungs, when one of its `playbooks` tries them. It can set
    only `unattended`, and it [may raise that](../explanation/runs.md#policy-overrides-in-a-ladder)
    for one rung while the others still ask."""

    @model_validator(mode="after")
    def _rungs_of_a_ladder(self) -> Self:
        if self.rungs is not None and not self.playbooks:
            raise ValueError("`rungs` needs `playbooks`, which names the ladder that tries them")
        if self.rungs is not None and _keys_set([self]).keys() != {"unattended"}:
            raise ValueError("an override with `rungs` must set `unattended`, and nothing else")
        return self

    def matches(self, playbook: str, node: Node, rung: str | None = None) -> bool:
        return (
            (self.playbooks is None or playbook in self.playbooks)
            and (self.rungs is None or rung in self.rungs)
            and node.in_any(self.groups)
            and (self.nodes is None or node.name.casefold() in map(str.casefold, self.nodes))
        )


_STRICTER: dict[str, Callable[[Any, Any], Any]] = {
    "mode": lambda *modes: min(modes, key=("off", "observe", "act").index),
    "unattended": lambda *risks: min(risks, key=lambda risk: risk.rank),
    "approval_timeout": min,
    "escalate": merged,
    "quorum": lambda a, b: {risk: max(a.get(risk, 1), b.get(risk, 1)) for risk in a | b},
    "self_approval": min,
    "dry_run_reads": min,
}


def _keys_set(layers: Iterable[Terms]) -> dict[str, Any]:
    keys = set(Terms.model_fields)
    return {key: getattr(x, key) for x in layers for key in keys & x.model_fields_set}


def _allowed(mode: Mode, node: Node) -> Mode:
    """No key can make the daemon act on an imported node that is only observed."""
    return "observe" if mode == "act" and node.only_observed else mode


class Policy(Terms):
    overrides: list[Override] = []
    """Exceptions for some groups, nodes or playbooks. An override can set any of the `policy` keys
    above. If several matching overrides set the same key, the last one wins."""

    @property
    def layers(self) -> list[Terms]:
        return [self, *self.overrides]

    def terms(self, playbook: str, node: Node, rung: str | None = None) -> Terms:
        """Each key comes from the last matching override that sets it."""
        layers = [self, *(each for each in self.overrides if each.matches(playbook, node, rung))]
        keys = _keys_set(layers)
        if "mode" in keys:
            keys["mode"] = _allowed(keys["mode"], node)
        return Terms().model_copy(update=keys)

    def for_playbook(self, playbook: str) -> Self:
        """The policy without the overrides that are only for other playbooks."""
        own = [x for x in self.overrides if x.playbooks is None or playbook in x.playbooks]
        return self.model_copy(update={"overrides": own})

    def mode_on(self, playbook: str, node: Node) -> Mode:
        """The `mode` of `terms`. A large site is asked for this alone, very many times."""
        for each in reversed(self.overrides):
            if "mode" in each.model_fields_set and each.matches(playbook, node):
                return _allowed(each.mode, node)
        return _allowed(self.mode, node)

    def terms_of_rung(
        self, playbook: str, rung: str, node: Node, within: Iterable[str] = ()
    ) -> Terms:
        """The ladder's terms for the rung, made stricter by each override with it in `playbooks`.

        `within` names the nested ladders between the playbook and the rung. An override that names
        one of those ladders also makes the terms stricter.
        """
        terms = self.terms(playbook, node, rung)
        for name in (*within, rung):
            naming = (x for x in self.overrides if x.playbooks and x.matches(name, node))
            if name != playbook and (asked := _keys_set(naming)):
                tighter = {key: _STRICTER[key](getattr(terms, key), x) for key, x in asked.items()}
                terms = terms.model_copy(update=tighter)
        return terms

    def last_to_set(
        self, key: str, playbook: str, node: Node, *, by_name: bool = False
    ) -> int | None:
        """The number, from 1, of the override that gives this key. None if no override does.

        `by_name` considers only the overrides that list `playbooks`.
        """
        numbers = [
            at
            for at, x in enumerate(self.overrides, 1)
            if key in x.model_fields_set
            and x.matches(playbook, node)
            and (x.playbooks or not by_name)
        ]
        return max(numbers, default=None)

    def acts(self, playbook: str, nodes: Iterable[Node]) -> bool:
        """A cluster is changed only if the mode is `act` on every member."""
        return all(self.mode_on(playbook, node) == "act" for node in nodes)
