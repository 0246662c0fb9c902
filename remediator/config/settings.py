"""`remediator.yaml`."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from remediator.config.inventory import Node
from remediator.config.notify import Notifying
from remediator.config.web import Web
from remediator.model import calendar
from remediator.model.base import Model
from remediator.model.plans import Risk
from remediator.model.secrets import Secret
from remediator.model.times import parse_duration
from remediator.model.values import Names

Seconds = Annotated[float, BeforeValidator(parse_duration, json_schema_input_type=str)]
Mode = Literal["observe", "act", "off"]
Quorum = dict[Risk, Annotated[int, Field(ge=1)]]


class Terms(Model):
    """The part of the policy that an override can change."""

    mode: Mode = "observe"
    """`observe`: the daemon detects, plans and notifies. `act`: it also makes changes. `off`: it
    does not watch. Manual runs ignore it."""
    unattended: Risk = Risk.LOW
    """The highest risk that needs no approval: `none`, `low`, `medium` or `high`."""
    approval_timeout: Seconds = 1800
    """After this, silence is no."""
    quorum: Quorum = {}
    """How many different approvers a risk needs, as in `{high: 2}`. Absent: one."""
    self_approval: bool = True
    """Whether the starter of a manual run may approve its plans."""


class Override(Terms):
    groups: Names | None = None
    """It applies to nodes in these. Absent: all."""
    nodes: Names | None = None
    """It applies to these. Absent: all."""
    playbooks: Names | None = None
    """It applies to these. Absent: all."""

    def matches(self, playbook: str, node: Node) -> bool:
        return (
            node.in_any(self.groups)
            and (self.nodes is None or node.name.casefold() in map(str.casefold, self.nodes))
            and (self.playbooks is None or playbook in self.playbooks)
        )


_STRICTER: dict[str, Callable[[Any, Any], Any]] = {
    "mode": lambda *modes: min(modes, key=("off", "observe", "act").index),
    "unattended": lambda *risks: min(risks, key=lambda risk: risk.rank),
    "approval_timeout": min,
    "quorum": lambda a, b: {risk: max(a.get(risk, 1), b.get(risk, 1)) for risk in a | b},
    "self_approval": min,
}


def _chosen(layers: Iterable[Terms]) -> dict[str, Any]:
    keys = set(Terms.model_fields)
    return {key: getattr(x, key) for x in layers for key in keys & x.model_fields_set}


class Policy(Terms):
    overrides: list[Override] = []
    """Each sets any of the keys above. For each key, the last match wins."""

    def terms(self, playbook: str, node: Node) -> Terms:
        """Each key comes from the last matching override that sets it."""
        layers = [self, *(each for each in self.overrides if each.matches(playbook, node))]
        return Terms().model_copy(update=_chosen(layers))

    def terms_of_rung(
        self, playbook: str, rung: str, node: Node, within: Iterable[str] = ()
    ) -> Terms:
        """The ladder's terms, tightened by each override that names the rung.

        An override that names a ladder between the two, which are `within`, tightens them too.
        """
        terms = self.terms(playbook, node)
        for name in (*within, rung):
            naming = (x for x in self.overrides if x.playbooks and x.matches(name, node))
            if name != playbook and (asked := _chosen(naming)):
                tighter = {key: _STRICTER[key](getattr(terms, key), x) for key, x in asked.items()}
                terms = terms.model_copy(update=tighter)
        return terms

    def acts(self, playbook: str, nodes: Iterable[Node]) -> bool:
        """A cluster is changed only if the mode is `act` on every member."""
        return all(self.terms(playbook, node).mode == "act" for node in nodes)


class Allowance(Model):
    max: int = Field(ge=0)
    """How many are allowed."""
    per: Seconds
    """In any period this long."""


class Window(Model):
    groups: Names | None = None
    """It binds nodes in these. Absent: all."""
    start: Annotated[str, AfterValidator(calendar.cron)]
    """A cron schedule."""
    lasts: Seconds
    """A duration."""
    zone: Annotated[str, AfterValidator(calendar.zone)] = "UTC"
    """An IANA time zone."""


_BUDGETS = {
    "cluster.move": Allowance.model_construct(max=1, per=12 * 3600),
    "service.restart": Allowance.model_construct(max=2, per=24 * 3600),
}


class Breaker(Model):
    share: float = Field(default=0.25, gt=0, le=1)
    """It trips when incidents open on this share of the fleet, or when one playbook's open on this
    share of the nodes that it watches."""
    min: int = Field(default=4, ge=2)
    """And on at least this many nodes or clusters."""
    within: Seconds = 600
    """In this time."""


class Guards(Model):
    budgets: dict[str, Allowance] = {}
    """By action. Unless named, `cluster.move` has 1 per 12h and `service.restart` 2 per 24h."""
    recurrence: Allowance = Allowance.model_construct(max=3, per=24 * 3600)
    """One more fix of the same incident goes to a person."""
    open_keys: int = Field(default=10, ge=1)
    """How many incidents a playbook with `per` may have open on one node or cluster. Further keys
    go into one incident for a person."""
    across_keys: Allowance = Allowance.model_construct(max=10, per=3600)
    """How many incidents with a `per` key may change one node or cluster with no approval."""
    maintenance: list[Window] = []
    """Windows with no automatic change."""
    fail_back: Seconds = 7 * 86400
    """How long an incident may not move a cluster to a node that it left for the same fault."""
    at_once: int = Field(default=3, ge=1)
    """How many nodes or clusters may be changed at the same time."""
    breaker: Breaker = Field(default_factory=Breaker)
    """Stops automatic changes until `remediate resume`."""

    def budget(self, action: str) -> Allowance | None:
        return self.budgets.get(action, _BUDGETS.get(action))

    @property
    def memory(self) -> float:
        """How far back any guard looks, but for a playbook's cooldown."""
        allowances = [self.recurrence, self.across_keys, *(_BUDGETS | self.budgets).values()]
        return max(self.fail_back, self.breaker.within, *(each.per for each in allowances))


def public_key(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9+/]{43}=", text):
        raise ValueError("give a public key as `remediate audit key` prints it")
    return text


def _receiver(text: str) -> str:
    with suppress(ValueError):
        url = urlsplit(text)
        host = (url.hostname or "").encode("idna")
        if host and url.port != 0 and re.fullmatch(r"(udp|tcp)://[^/@?#\s]+", text):
            return text
    raise ValueError("give udp://HOST or tcp://HOST, with :PORT if it is not 514")


class Audit(Model):
    keys: list[Annotated[str, AfterValidator(public_key)]] = []
    """Public keys to trust beside this controller's own: the others', and retired ones."""
    syslog: Annotated[str, AfterValidator(_receiver)] | None = None
    """Where the daemon forwards every record."""


class Retention(Model):
    audit: Seconds | None = None
    """For the audit log. Absent: for ever."""
    runs: Seconds = 365 * 86400
    """For finished runs and incidents, with their approvals and operations."""
    events: Seconds = 90 * 86400
    """For events."""
    samples: Seconds = 14 * 86400
    """For probes' readings."""
    notices: Seconds = 30 * 86400
    """For notices."""


class Heartbeat(Model):
    url: Secret
    """The daemon calls it for as long as it is able to work."""
    every: Seconds = 60
    """The interval between calls."""


class Storage(Model):
    inventory: Path = Path("inventory")
    """A file or a folder."""
    playbooks: Path = Path("playbooks")
    """A file or a folder, added to the shipped playbooks. The same name replaces one."""
    state: Path = Path("state")
    """The folder of the SQLite database and the keys."""
    database: Secret | None = None
    """A `postgresql://` URL, for [several controllers](controllers.md)."""


class Settings(Notifying, Storage):
    """The loader makes the paths absolute."""

    policy: Policy = Field(default_factory=Policy)
    guards: Guards = Field(default_factory=Guards)
    web: Web | None = None
    """[The console](console.md). Absent: no port is opened."""
    audit: Audit = Field(default_factory=Audit)
    retention: Retention = Field(default_factory=Retention)
    """How long things are [kept](audit.md#retention). Whatever is still needed is kept longer."""
    heartbeat: Heartbeat | None = None
