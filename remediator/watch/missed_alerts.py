"""Tells people of alerts that were acknowledged, but that no controller looked at in time.

The console goes on taking alerts while its daemon is stopping, and a sender may never repeat one.
"""

from collections import defaultdict
from collections.abc import Iterable

from remediator.detect.alerts import needs_only_an_alert
from remediator.detect.rule import Rule
from remediator.model.notices import Notice
from remediator.model.text import counted
from remediator.model.times import iso
from remediator.store import alerts, audit, outbox
from remediator.store.alerts import StoredAlert
from remediator.store.database import Database, Tx, time_of
from remediator.watch.deliveries import STALE_LISTED
from remediator.watch.monitor import TOO_OLD


def report(db: Database, rules: Iterable[Rule]) -> None:
    """Call it when a controller begins to watch these rules. Each alert is reported once."""
    own = {(x.playbook.name, x.target) for x in rules if needs_only_an_alert(x.playbook.trigger)}
    if not own:
        return
    with db.write() as tx:
        missed: dict[str, dict[int, StoredAlert]] = defaultdict(dict)
        for match in alerts.overdue(tx, heard_before=time_of(tx) - TOO_OLD):
            if (match.playbook, match.target) in own:
                missed[match.node][match.alert] = alerts.ROWS.get(tx, seq=match.alert)
        for node, found in missed.items():
            records = list(audit.search(tx, kind=alerts.MISSED, node=node))
            told = {seq for record in records for seq in record["detail"]["alerts"]}
            if new := [x for x in found.values() if x.seq not in told]:
                _tell(tx, node, new)


def _tell(tx: Tx, node: str, missed: list[StoredAlert]) -> None:
    title = f"Nothing has been done about {counted(len(missed), 'alert')} on {node}"
    lines = [
        f"{x.alert} was last delivered at {iso(x.last_heard)}, and has opened no incident."
        for x in missed[:STALE_LISTED]
    ]
    detail = {"alerts": [x.seq for x in missed]}
    audit.append(tx, alerts.MISSED, f"{title}: {' '.join(lines)}", node=node, detail=detail)
    advice = "The fault may have ended since. If it is still there, deal with it by hand."
    outbox.post(tx, Notice(title=title, lines=[*lines, advice], severity="warning", node=node))
