"""A rule is one playbook's trigger on one node or cluster, with the events and probes it needs."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field

from remediator.actions.declaration import Catalogue
from remediator.detect.check_tree import CheckTree
from remediator.detect.conditions.events import LATE
from remediator.detect.playbook import Detectable
from remediator.model.errors import UserError
from remediator.model.facts import EventFilter, Probe
from remediator.model.secrets import names_in
from remediator.model.templates import Context, duration


@dataclass(slots=True)
class Rule:
    playbook: Detectable
    target: str
    nodes: Sequence[str]
    """The nodes whose events count: the target itself, or every member of the cluster."""
    context: Context = field(repr=False)
    catalogue: Catalogue = field(repr=False)
    filters: tuple[EventFilter, ...] = field(init=False)
    probes: tuple[Probe, ...] = field(init=False)
    needs_silence: bool = field(init=False)
    """Whether the trigger can match because an event did not come."""
    takes_alerts: bool = field(init=False)
    is_scheduled: bool = field(init=False)
    horizon: float = field(init=False)
    """How many seconds of history are needed to rebuild the trigger's state."""
    cooldown: float = field(init=False)

    def __post_init__(self) -> None:
        try:
            trigger = self.trigger()
            self.cooldown = duration(self.playbook.cooldown, self.context)
        except UserError as error:
            raise UserError(f"{self.playbook.name} on {self.target}: {error}") from None
        self.filters, self.probes = trigger.filters, trigger.probes
        self.needs_silence = trigger.needs_silence
        self.takes_alerts = bool(trigger.receivers)
        self.is_scheduled = bool(trigger.timers)
        self.horizon = trigger.root.span + LATE

    def on(self, target: str, nodes: Sequence[str], context: Context) -> "Rule":
        """The rule for another target, whose context gives the trigger the same values."""
        other = copy(self)
        other.target, other.nodes, other.context = target, nodes, context
        return other

    @property
    def has_secrets(self) -> bool:
        return any(names_in([x for name, x in self.context.items() if name != "node"]))

    @property
    def needs_watching(self) -> bool:
        """False if the trigger takes alerts, and reads nothing on the nodes."""
        return bool(self.filters or self.probes) or not self.takes_alerts

    def trigger(self) -> CheckTree:
        """Builds a new check tree for the trigger, which has seen no facts."""
        playbook = self.playbook
        if playbook.trigger is None:
            raise UserError("the playbook has no `trigger`")
        return CheckTree(playbook.trigger, playbook, self.context, self.catalogue, nodes=self.nodes)
