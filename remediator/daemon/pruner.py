"""Prunes the state every hour, and whenever `retention` is edited."""

import threading
import time
from collections.abc import Callable

from remediator.config.rules import rules_for
from remediator.config.settings import Retention
from remediator.config.site import Site
from remediator.engine.controller import Controller
from remediator.notify.listener import LOOK_BACK
from remediator.store import pruning
from remediator.store.database import Database
from remediator.watch.monitor import history_needed

PRUNE_EVERY = 3600.0


class Pruner:
    def __init__(self, controller: Controller, is_leader: Callable[[], bool]) -> None:
        """`is_leader` returns True for only one daemon at a time."""
        self._controller = controller
        self._is_leader = is_leader
        self._pruned_at = float("-inf")
        self._pruned_for: Retention | None = None

    def prune_if_due(self, stopping: threading.Event) -> None:
        site, now = self._controller.site, time.monotonic()
        due = now >= self._pruned_at + PRUNE_EVERY or site.settings.retention != self._pruned_for
        if due and self._is_leader() and not stopping.is_set():
            prune(self._controller.db, site, stopping)
            self._pruned_at, self._pruned_for = now, site.settings.retention


def prune(db: Database, site: Site, stopping: threading.Event) -> None:
    rules = rules_for(site)
    window, cooldown = history_needed(rules), max((rule.cooldown for rule in rules), default=0)
    pruning.prune(db, site, stopping, window=window, cooldown=cooldown, answers_for=LOOK_BACK)
