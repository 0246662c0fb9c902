"""Take alerts from a monitoring system, and say what has become of each."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from remediator.config.alert_matching import AlertMatcher
from remediator.config.site import Site
from remediator.model.alerts import Alert
from remediator.model.grant import WHOLE_SITE, Grant
from remediator.model.times import iso
from remediator.store import alerts as stored_alerts
from remediator.store.alerts import AlertMatch, StoredAlert
from remediator.store.database import Database, Tx, time_of
from remediator.watch.deliveries import Delivery, Effect

AT_ONCE, BATCH_PAUSE = 100, 0.01
"""How many alerts one transaction stores, and the seconds that other writers get after it."""

Standing = Literal["incident", "waiting", "stale", "resolved_first", "no_node", "no_playbook"]


@dataclass(frozen=True)
class Shown:
    """One time that an alert fired, and what has become of it."""

    stored: StoredAlert
    standing: Standing
    why: str
    """The standing as a sentence. It may quote the alert's text."""
    matches: list[AlertMatch]
    """Each playbook that takes the alert, with the node, the `per` key and any incident."""


@dataclass(frozen=True)
class Received:
    effect: Effect
    """What this delivery changed. A `late` one says that an alert fires which has resolved."""
    shown: Shown


def receive(
    db: Database, site: Site, sender: str, groups: list[str] | None, alerts: Sequence[Alert]
) -> list[Received]:
    """Store the alerts, which are committed when this returns. After StoreError, send all again.

    `sender` and `groups` are those of the token. The daemon that holds the node opens any incident
    afterwards, so a new alert that a playbook takes is still `waiting`.
    """
    matcher = AlertMatcher(site)
    received: list[Received] = []
    for at in range(0, len(alerts), AT_ONCE):
        some = [alert.cleaned() for alert in alerts[at : at + AT_ONCE]]
        if at:
            time.sleep(BATCH_PAUSE)
        with db.write() as tx:
            delivery = Delivery(tx, matcher, sender, groups)
            effects, stored = zip(*map(delivery.store, some), strict=True)
            delivery.report_stale()
            received += map(Received, effects, _shown(tx, list(stored)))
    return received


def listed(
    tx: Tx,
    limit: int | None = None,
    *,
    before: int | None = None,
    only_firing: bool = False,
    grant: Grant = WHOLE_SITE,
) -> list[Shown]:
    """The alerts that the grant covers, newest first. `before` is a `seq`."""
    found = stored_alerts.newest(tx, limit, grant, before=before, only_firing=only_firing)
    return _shown(tx, found, grant)


def _shown(tx: Tx, found: list[StoredAlert], grant: Grant = WHOLE_SITE) -> list[Shown]:
    matches: dict[int, list[AlertMatch]] = defaultdict(list)
    for match in stored_alerts.matches_of(tx, {each.seq for each in found}):
        if grant.covers(match.node, match.playbook):
            matches[match.alert].append(match)
    # Two playbooks may take one alert for different nodes.
    seen = (
        x
        if grant.has_node(x.node)
        else x._replace(node=next((m.node for m in matches[x.seq]), None))
        for x in found
    )
    return [Shown(x, *_standing(x, matches[x.seq], time_of(tx)), matches[x.seq]) for x in seen]


def _standing(stored: StoredAlert, matches: list[AlertMatch], now: float) -> tuple[Standing, str]:
    if not matches:
        return "no_node" if stored.miss == "no_node" else "no_playbook", stored.why
    if opened := [f"{x.incident} ({x.playbook})" for x in matches if x.incident]:
        return "incident", f"It belongs to {' and '.join(opened)}."
    names = " and ".join(match.playbook for match in matches)
    if stored.resolved:
        return "resolved_first", f"It resolved before {names} opened an incident."
    if all(match.stale_at < now for match in matches):
        return "stale", f"It began at {iso(stored.began)}, which is too long ago for {names}."
    return "waiting", f"It opens an incident of {names} if the whole trigger holds."
