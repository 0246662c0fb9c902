"""Limits a playbook's open incidents on one target to `guards.open_keys`.

Matches for further `per` keys are folded into one incident, which is only for a person to read.
"""

from collections.abc import Sequence
from dataclasses import replace

from remediator.config.site import Site
from remediator.engine import ending, opening
from remediator.ladder.state import State
from remediator.model.facts import Match
from remediator.model.outcomes import Outcome
from remediator.model.text import counted, one_line
from remediator.store import alerts, audit, folded_keys, incidents, runs
from remediator.store.database import Tx

KEY = "too many keys"


def open_or_fold(tx: Tx, site: Site, matches: Sequence[Match]) -> list[str | None]:
    """Returns each match's incident id, or None for a match that was folded or dropped."""
    ids: list[str | None] = []
    added: dict[str, list[Match]] = {}
    for match in (opening.as_it_stands(tx, site, each) for each in matches):
        if match is None:
            ids.append(None)
            continue
        if not match.key or opening.known_incident(tx, match):
            ids.append(opening.open_incident(tx, site, match)[0])
            continue
        before = folded_keys.find(tx, match)
        open_count = incidents.count_open(tx, match.playbook, match.target, but=KEY)
        # A controller replays recent events when it starts, so this match may be folded already.
        if before and before.matched_at >= match.at and not match.alerts:
            ids.append(None)
        elif open_count < site.settings.guards.open_keys:
            ids.append(opening.open_incident(tx, site, match)[0])
        else:
            ids.append(None)
            overflow = _overflow_incident(tx, site, match, open_count)
            folded_keys.put(tx, match, overflow)
            alerts.join(tx, match.playbook, match.target, match.key, overflow)
            if not before or before.incident != overflow:
                added.setdefault(overflow, []).append(match)
    for overflow, new in added.items():
        keys = [match.key for match in new]
        summary = f"{counted(len(keys), 'key')} more, {folded_keys.count(tx, overflow):,} in all"
        summary += f": {one_line(', '.join(keys))}"
        about = {"node": new[0].node, "incident": overflow}
        audit.append(tx, "incident.folded", summary, detail={"keys": keys}, **about)
    return ids


def _overflow_incident(tx: Tx, site: Site, match: Match, open_count: int) -> str:
    """The id of the open incident that takes this playbook's further keys on this target."""
    overflow = incidents.latest_alike(tx, match.playbook, match.target, KEY)
    if overflow and overflow.closed_at is None:
        return overflow.id
    cause = opening.add_incident(tx, site, replace(match, key=KEY, scheduled=False))
    cause = cause.model_copy(update={"folded": True})
    spec = runs.spec_of(tx, opening.start_run(tx, site, match.playbook, match.node, cause))
    reason = (
        f"{match.playbook} has {open_count} incidents open on {match.target}, which is the limit"
        " of `guards.open_keys`. Further keys are listed in this incident, and nothing is done for"
        " them. Look for one cause behind them all."
    )
    ending.end(tx, spec, State(phase="end", outcome=Outcome.ESCALATED, reason=reason))
    return cause.id
