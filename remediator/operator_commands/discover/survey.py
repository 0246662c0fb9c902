"""Asks many nodes at once what they are, and reads their logs."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, as_completed
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial

from remediator.common.threads import in_background
from remediator.config.inventory import Node
from remediator.config.playbook import Playbook
from remediator.config.rules import rule_for
from remediator.config.site import Site
from remediator.model.errors import UserError
from remediator.model.facts import EventFilter
from remediator.model.text import one_line
from remediator.operator_commands.discover import identity
from remediator.remote.errors import NotTried, RemoteError
from remediator.remote.fleet import Fleet
from remediator.remote.past_events import PastLog, read_past

AT_ONCE_BY_GATEWAY = 2
"""A gateway allows an account few shells, and a daemon may be using some."""


@dataclass(frozen=True)
class Answer:
    node: Node
    found: identity.Identity | None = None
    logs: list[PastLog] = field(default_factory=list)
    trouble: str = ""
    """Why nothing was found."""
    tried: bool = True
    """False if the password was held back, or the command was interrupted first."""


@dataclass(frozen=True)
class Survey:
    answers: list[Answer]
    interrupted: bool = False


def survey(
    site: Site, nodes: list[Node], seconds: float, at_once: int, on_answer: Callable[[Answer], None]
) -> Survey:
    """After Ctrl-C, returns at once with the answers that have come."""
    answers: dict[str, Answer] = {}
    with Fleet(_without_second_hops(site)) as fleet:
        asker = _Asker(fleet, seconds, at_once)
        try:
            asked: list[Future[Answer]] = [in_background(partial(asker.ask, x)) for x in nodes]
            for answer in map(Future.result, as_completed(asked)):
                answers[answer.node.name] = answer
                on_answer(answer)
        except KeyboardInterrupt:
            pass
    stopped = partial(Answer, trouble="The command was interrupted.", tried=False)
    return Survey([answers.get(x.name) or stopped(x) for x in nodes], len(answers) < len(nodes))


def _without_second_hops(site: Site) -> Site:
    """Nothing here needs one, so that password is neither looked up nor sent."""
    nodes = {
        name: node if node.via else node.model_copy(update={"second_hop": None})
        for name, node in site.inventory.nodes.items()
    }
    return replace(site, inventory=replace(site.inventory, nodes=nodes))


class _Asker:
    def __init__(self, fleet: Fleet, seconds: float, at_once: int) -> None:
        self._fleet, self._seconds = fleet, seconds
        self._turns = threading.Semaphore(at_once)
        self._gateways = {
            name: threading.Semaphore(AT_ONCE_BY_GATEWAY) for name in fleet.site.inventory.gateways
        }
        self._lock = threading.Lock()
        self._reached: dict[str, Future[float]] = {}

    def ask(self, node: Node) -> Answer:
        # The gateway first, so that a node which waits for it keeps no other node waiting.
        with self._gateways.get(node.via or node.name) or nullcontext(), self._turns:
            try:
                return self._ask(node)
            except RemoteError as error:
                tried = not isinstance(error, NotTried)
                return Answer(node, trouble=one_line(str(error), 1000), tried=tried)
            finally:
                if node.name not in self._gateways:
                    self._fleet.hang_up(node.name)

    def _reach(self, gateway: str) -> None:
        """Tries a gateway once, so that the nodes behind a dead one do not each wait for it."""
        with self._lock:
            if gateway not in self._reached:
                self._reached[gateway] = in_background(partial(self._fleet.skew, gateway))
        self._reached[gateway].result()

    def _ask(self, node: Node) -> Answer:
        if node.via:
            self._reach(node.via)
        found = identity.read_identity(self._fleet.ask_first(node.name, identity.script()))
        if not self._seconds:
            return Answer(node, found)
        site = self._fleet.site
        playbooks = (
            playbook
            for playbook in site.playbooks.values()
            if node.in_any(playbook.groups) or set(playbook.suits) & set(found.roles)
        )
        filters = [each for playbook in playbooks for each in _filters(site, playbook, node)]
        return Answer(node, found, read_past(self._fleet, node.name, filters, self._seconds))


def _filters(site: Site, playbook: Playbook, node: Node) -> tuple[EventFilter, ...]:
    if playbook.trigger and site.settings.policy.terms(playbook.name, node).mode != "off":
        # A playbook that lacks a var on this node is not proposed for it.
        with suppress(UserError):
            return rule_for(site, playbook, node).filters
    return ()
