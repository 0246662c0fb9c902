"""A storm of `per` keys: past `guards.open_keys`, the rest go into one incident for a person."""

from collections.abc import Sequence
from dataclasses import replace

from remediator.config.site import Site
from remediator.engine import ending, opening
from remediator.ladder.state import State
from remediator.model.facts import Match
from remediator.model.outcomes import Outcome
from remediator.model.text import counted, one_line
from remediator.store import audit, folded, incidents, runs
from remediator.store.database import Tx

KEY = "too many keys"


def open_or_fold(tx: Tx, site: Site, matches: Sequence[Match]) -> list[str | None]:
    """The id of each match's own incident, or None where it has none."""
    ids: list[str | None] = []
    added: dict[str, list[Match]] = {}
    for match in matches:
        if match.playbook not in site.playbooks or not site.inventory.find(match.node):
            ids.append(None)  # A reload has removed it since it matched.
            continue
        if not match.key or opening.known_incident(tx, match):
            ids.append(opening.open_incident(tx, site, match)[0])
            continue
        before = folded.find(tx, match)
        crowd = incidents.count_open(tx, match.playbook, match.target, but=KEY)
        # A controller that starts is handed the recent events again.
        if before and before.matched_at >= match.at:
            ids.append(None)
        elif crowd < site.settings.guards.open_keys:
            ids.append(opening.open_incident(tx, site, match)[0])
        else:
            ids.append(None)
            storm = _storm(tx, site, match, crowd)
            folded.put(tx, match, storm)
            if not before or before.incident != storm:
                added.setdefault(storm, []).append(match)
    for storm, new in added.items():
        keys = [match.key for match in new]
        summary = f"{counted(len(keys), 'key')} more, {folded.count(tx, storm):,} in all"
        summary += f": {one_line(', '.join(keys))}"
        about = {"node": new[0].node, "incident": storm}
        audit.append(tx, "incident.folded", summary, detail={"keys": keys}, **about)
    return ids


def _storm(tx: Tx, site: Site, match: Match, crowd: int) -> str:
    """The id of the open incident that takes this playbook's further keys on this target."""
    storm = incidents.latest_alike(tx, match.playbook, match.target, KEY)
    if storm and storm.closed_at is None:
        return storm.id
    cause = opening.add_incident(tx, site, replace(match, key=KEY, scheduled=False))
    cause = cause.model_copy(update={"folded": True})
    spec = runs.spec_of(tx, opening.start_run(tx, site, match.playbook, match.node, cause))
    reason = (
        f"{match.playbook} has {crowd} incidents open on {match.target}, which is the limit of"
        " `guards.open_keys`. Further keys are listed in this incident, and nothing is done for"
        " them. Look for one cause behind them all."
    )
    ending.end(tx, spec, State(phase="end", outcome=Outcome.ESCALATED, reason=reason))
    return cause.id
