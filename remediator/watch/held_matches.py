"""Holds back the matches that a planned reboot may have caused, until the reboot is over.

A trigger on probes then matches again by itself if the fault is still there. Events are not logged
again, so for a match on events the playbook's `verify` is read once. The same goes for a match on
alerts, which also opens nothing if they have resolved by then.
"""

import logging
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import NamedTuple

from remediator.detect.rule import Rule
from remediator.detect.verify import Verifier
from remediator.engine import opening
from remediator.engine.controller import Controller
from remediator.ladder.policy import cause_of
from remediator.ladder.spec import with_incident
from remediator.model.errors import UserError
from remediator.model.facts import Match
from remediator.remote.errors import RemoteError
from remediator.store import audit, reboots
from remediator.store.database import Database, Tx
from remediator.store.reboots import Reboot
from remediator.watch.reports import IGNORED

log = logging.getLogger(__name__)

Ask = Callable[[Callable[[], list[str | None]]], Future[list[str | None]]]
"""Starts work that waits for a node."""


def ask_at_once(work: Callable[[], list[str | None]]) -> Future[list[str | None]]:
    """For simulated nodes, which never keep anyone waiting."""
    future: Future[list[str | None]] = Future()
    future.set_result(work())
    return future


class Held(NamedTuple):
    match: Match
    reboot: Reboot


class HeldMatches:
    """Those of one unit. A monitor that replaces this one finds them again in the stored facts."""

    def __init__(
        self, controller: Controller, db: Database, unit: str, rules: list[Rule], ask: Ask
    ) -> None:
        self._controller, self._db, self._unit, self._ask = controller, db, unit, ask
        self._rules = {(rule.playbook.name, rule.target): rule for rule in rules}
        self._waiting: list[Match] = []
        self._checking: tuple[list[Held], Future[list[str | None]]] | None = None

    def __bool__(self) -> bool:
        return bool(self._waiting or self._checking)

    def hold(self, matches: list[Match]) -> list[Match]:
        """Returns the matches that have nothing to do with a reboot."""
        if not matches:
            return []
        with self._db.read() as tx:
            causes = [self._cause(tx, match) for match in matches]
        self._waiting += [match for match, cause in zip(matches, causes, strict=True) if cause]
        return [match for match, cause in zip(matches, causes, strict=True) if not cause]

    def release(self) -> tuple[list[Match], list[Held]]:
        """Of the matches whose reboot is over, those that are faults and those that were not."""
        if self._checking:
            return self._finish_check(*self._checking) if self._checking[1].done() else ([], [])
        return self._start_check() if self._waiting else ([], [])

    def _start_check(self) -> tuple[list[Match], list[Held]]:
        """Returns, as `release` does, the matches that need no check."""
        now, waiting, over, faults, ignored = self._db.now(), [], [], [], []
        with self._db.read() as tx:
            for match in self._waiting:
                if not (reboot := self._cause(tx, match)):
                    faults.append(match)  # The reboot turned out not to have begun.
                elif now < reboot.quiet_until:
                    waiting.append(match)
                elif _was_ignored(tx, held := Held(match, reboot)):
                    ignored.append(held)
                else:
                    over.append(held)
        self._waiting = waiting
        if over:
            self._checking = over, self._ask(partial(self._excuses, over))
        return faults, ignored

    def _finish_check(
        self, checked: list[Held], answer: Future[list[str | None]]
    ) -> tuple[list[Match], list[Held]]:
        if error := answer.exception():
            log.error("The check after a reboot in %s broke.", self._unit, exc_info=error)
        excuses = [None] * len(checked) if error else answer.result()
        judged = list(zip(checked, excuses, strict=True))
        with self._db.write() as tx:
            for held, why in judged:
                if why:
                    _record(tx, held, why)
        self._checking = None
        return [x.match for x, why in judged if not why], [x for x, why in judged if why]

    def _cause(self, tx: Tx, match: Match) -> Reboot | None:
        if match.routine:
            return None
        # The other members of a cluster log that the node has left it.
        named = {each.casefold() for event in match.events for each in event.params}
        nodes = {x.node for x in match.events} | {x.node for x in match.samples}
        nodes |= {x.node for x in match.alerts}
        nodes = nodes or set(self._rules[match.playbook, match.target].nodes)
        under_way = reboots.under_way(tx, self._unit, match.at)
        return next((x for x in under_way if x.host in nodes or x.host.casefold() in named), None)

    def _excuses(self, over: list[Held]) -> list[str | None]:
        return [self._excuse(held.match) for held in over]

    def _excuse(self, match: Match) -> str | None:
        """Why the match needs no incident, or None if it does or that cannot be found out."""
        if not (match.events or match.alerts):
            return "An incident opens if the trigger holds again."
        try:
            verifier = self._verifier(match)
            if not (verifier and verifier.probes):
                unread = "It has no probe in `verify` to show whether a fault is left."
                return None if match.alerts else unread
            nodes = self._controller.fleet
            owner = nodes.owner(match.target)
            samples = [nodes.sample(owner, x, target=match.target) for x in verifier.probes]
        except (RemoteError, UserError):
            return None
        for sample in samples:
            verifier.feed(sample)
        unknown = any(sample.value is None for sample in samples)
        if unknown or verifier.reads_unhealthy(max(sample.time for sample in samples)):
            return None
        return "Its `verify` reads healthy now."

    def _verifier(self, match: Match) -> Verifier | None:
        rule = self._rules[match.playbook, match.target]
        if not rule.playbook.verify:
            return None
        context = with_incident(rule.context, match.key, cause_of(match, "", match.at))
        return Verifier(rule.playbook, context, rule.catalogue, target=match.target, since=match.at)


def _about(held: Held) -> dict[str, str]:
    match = held.match
    which = {"playbook": match.playbook, "target": match.target, "key": match.key}
    return which | {"operation": held.reboot.id}


def _was_ignored(tx: Tx, held: Held) -> bool:
    """A controller that starts finds recent matches again."""
    earlier = list(audit.search(tx, kind=IGNORED, run=held.reboot.run))
    return any(_about(held).items() <= record["detail"].items() for record in earlier)


def _record(tx: Tx, held: Held, why: str) -> None:
    match, reboot = held
    subject = f"{match.playbook} on {match.target}" + (f" ({match.key})" if match.key else "")
    summary = f"{subject} matched during the reboot of {reboot.host}, and opened no incident. {why}"
    detail = {**_about(held), "evidence": opening.evidence_of(match)}
    audit.append(tx, IGNORED, summary, node=match.node, run=reboot.run, detail=detail)
