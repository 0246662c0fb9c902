"""Renews a daemon's leases, and keeps a monitor for each leased unit. It has no thread."""

from collections import defaultdict
from collections.abc import Callable
from itertools import chain

from remediator.config.rules import rules_for
from remediator.config.site import Site
from remediator.detect.rule import Rule
from remediator.engine.controller import Controller
from remediator.model.alerts import Firing
from remediator.store import alerts, controllers, incidents
from remediator.watch import missed_alerts, probe_health
from remediator.watch.held_matches import Ask, ask_at_once
from remediator.watch.monitor import Monitor, restore

# The lease for all units that have left the inventory, so that one daemon still ends their runs.
_REMOVED_UNITS = ""

Rules = dict[str, list[Rule]]


def rules_by_unit(site: Site) -> Rules:
    """The rules grouped by unit, because daemons divide the fleet between them by unit."""
    unit_of = {name: node.unit for name, node in site.inventory.nodes.items()}
    rules: Rules = {unit: [] for unit in unit_of.values()}
    for rule in rules_for(site):
        rules[unit_of[rule.nodes[0]]].append(rule)
    return rules


class Scheduler:
    def __init__(
        self,
        controller: Controller,
        rules: Rules,
        stop_watchers: Callable[[list[Monitor]], None],
        ask: Ask = ask_at_once,
    ) -> None:
        """`stop_watchers` returns once nothing more will be delivered to those monitors."""
        self._controller, self._db = controller, controller.db
        self._rules, self._stop_watchers, self._ask = rules, stop_watchers, ask
        self.share: dict[str, controllers.Lease] = {}
        self._held: dict[str, controllers.Lease] = {}
        self.monitors: dict[str, Monitor] = {}
        self._rules_are_new = True

    def load(self, site: Site, rules: Rules) -> None:
        self._controller.site, self._rules = site, rules
        self._rules_are_new = True
        self._db.announce("work")

    def is_mine(self, unit: str) -> bool:
        return (unit if unit in self._rules else _REMOVED_UNITS) in self.share

    def is_leader(self) -> bool:
        """True for one daemon at a time."""
        return _REMOVED_UNITS in self.share

    def renew_leases(self) -> None:
        """A monitor lasts for as long as its lease and its rules stay the same."""
        leases = controllers.renew_leases(
            self._db, self._controller.id, [*self._rules, _REMOVED_UNITS], self._held
        )
        self.share = leases
        leaving = [
            self.monitors.pop(unit)
            for unit, monitor in list(self.monitors.items())
            if monitor.lease != leases.get(unit) or monitor.rules != self._rules[unit]
        ]
        self._stop_watchers(leaving)
        if self._rules_are_new:
            # Comparing a list with itself is quick, and with an equal one is not.
            for unit, monitor in self.monitors.items():
                monitor.rules = self._rules[unit]
            probe_health.end_unneeded(self._db, chain(*self._rules.values()))
            self._rules_are_new = False
        new = [
            Monitor(self._controller, lease, self._rules[unit], self._ask)
            for unit, lease in leases.items()
            if unit not in self.monitors and self._rules.get(unit)
        ]
        if new:
            missed_alerts.report(self._db, (rule for each in new for rule in each.rules))
            with self._db.read() as tx:
                restore(tx, new)
            self.monitors |= {monitor.unit: monitor for monitor in new}

    def tick_monitors(self) -> None:
        """Alerts are read from the database, because any controller may have received them."""
        waiting: dict[str, list[Firing]] = defaultdict(list)
        with self._db.read() as tx:
            still_open = incidents.open_ids(tx)
            if any(monitor.takes_alerts for monitor in self.monitors.values()):
                for firing in alerts.waiting(tx):
                    if node := self._controller.site.inventory.find(firing.node):
                        waiting[node.unit].append(firing)
        now = self._db.now()
        for unit, monitor in self.monitors.items():
            since, until = monitor.idle_period
            if unit in waiting or not since <= now < until:
                monitor.tick(still_open, waiting.get(unit, ()))
