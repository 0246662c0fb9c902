"""Finds the fixes that people always approved and that always verified.

A fix is one rung of one playbook. `override_line` says what would let it run unattended.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, func, select, tuple_, union

from remediator.config.playbook import Playbook
from remediator.config.site import Site
from remediator.config.template_uses import vars_of
from remediator.ladder.policy import HEALTHY
from remediator.ladder.spec import Spec
from remediator.ladder.specs import spec_for
from remediator.model.effects import Effect
from remediator.model.grant import Grant
from remediator.model.plans import Cleanup, Risk, Status
from remediator.report import override_line
from remediator.report.findings import LEAST_CASES
from remediator.report.override_line import Advice, Approved
from remediator.store import runs as stored_runs
from remediator.store.database import Tx
from remediator.store.tables import approvals, operations, runs, tries
from remediator.store.tries import covered_by

LEAST_TRIES = LEAST_CASES
_WENT_WRONG = (Status.FAILED, Status.LOST)


@dataclass(frozen=True)
class Trusted:
    playbook: str
    rung: str
    incidents: list[str]
    """One for each try that people approved, oldest first."""
    waited: float
    """The seconds that those tries spent waiting for approval, in all."""
    median_wait: float
    expired: int
    withdrawn: int
    """Requests that ended before anyone decided them, as when the fault passed by itself."""
    advice: Advice


class _Try(NamedTuple):
    incident: str
    run: str
    rung: int
    node: str


class _Request(NamedTuple):
    incident: str | None
    state: str
    waited: float
    quorum: int
    is_cancelled: bool

    @property
    def is_refused(self) -> bool:
        return self.state in ("denied", "skipped") or (
            self.state == "withdrawn" and self.is_cancelled
        )


def find(tx: Tx, site: Site, since: float, grant: Grant) -> list[Trusted]:
    """Those that have waited longest come first."""
    found: list[Trusted] = []
    for (name, rung), own in _always_cured(tx, since, grant).items():
        ways = site.rungs(site.playbooks[name]) if name in site.playbooks else []
        if way := next((x for x in ways if x[-1].name == rung), None):
            found += _judge(tx, site, way, _since_last_edit(tx, site, way, own), since, grant)
    return sorted(found, key=lambda fix: -fix.waited)


def _always_cured(tx: Tx, since: float, grant: Grant) -> dict[tuple[str, str], list[_Try]]:
    """The approved tries of each fix that has enough of them, and no try that went otherwise.

    A try by hand or an unattended one can count against a fix, but not for it.
    """
    own = tries.c
    ended = (own.began_at >= since, own.ended_at.is_not(None), covered_by(grant))
    others = select(own.playbook, own.name).distinct().where(*ended, own.effect != Effect.CURED)
    asked = select(*own["playbook", "name", *_Try._fields]).order_by(own.began_at)
    asked = asked.where(*ended, own.asked, own.incident.is_not(None))
    found: dict[tuple[str, str], list[_Try]] = defaultdict(list)
    for playbook, name, *rest in tx.execute(
        asked.where(tuple_(own.playbook, own.name).not_in(others))
    ).all():
        found[playbook, name].append(_Try(*rest))
    return {fix: each for fix, each in found.items() if len(each) >= LEAST_TRIES}


def _since_last_edit(tx: Tx, site: Site, way: list[Playbook], own: list[_Try]) -> list[_Try]:
    """People approved the fix as it was then. Reading every run's copy would be slow."""
    number = site.rungs(way[0]).index(way)

    def is_current(each: _Try) -> bool:
        now = spec_for(site, way[0], site.inventory.node(each.node), id="", kind="manual")
        then = stored_runs.spec_of(tx, each.run)
        return _what_it_does(then, each.rung, way) == _what_it_does(now, number, way)

    own = [each for each in own if site.inventory.find(each.node)]
    if own and is_current(own[0]) and is_current(own[-1]):
        return own
    return own[bisect_left(own, True, key=is_current) :]


def _what_it_does(spec: Spec, number: int, way: list[Playbook]) -> list[object]:
    """A rung's steps and the cleanup that follows them, each with the values of its vars."""
    names = {playbook.name: vars_of(playbook) for playbook in way}
    parts = [spec.rungs[number], *(x for x in spec.cleanup if number in x.follows)]
    return [
        (x.part, x.steps, {name: values.get(name) for name in names.get(x.name, ())})
        for x in parts
        for values in [x.as_json()["context"]]
    ]


def _judge(
    tx: Tx, site: Site, way: list[Playbook], own: list[_Try], since: float, grant: Grant
) -> Iterator[Trusted]:
    playbook, rung = way[0].name, way[-1].name
    which = (
        tries.c.playbook == playbook,
        # The no-op `|| ''` has the query planner read the period, and not the rung's whole history.
        tries.c.name.concat("") == rung,
        tries.c.began_at >= since,
        covered_by(grant),
    )
    if len(own) < LEAST_TRIES:
        return
    attempts = tx.execute(_ATTEMPTS.where(*which)).all()
    # A try that cured may still have had an attempt that failed, or a cleanup that did.
    if any(x.status in _WENT_WRONG for x in attempts) or _has_bad_run(tx, *which):
        return
    requests = list(_requests(tx, playbook, rung, since, grant))
    if any(each.is_refused for each in requests):
        return
    waits = dict.fromkeys((each.incident for each in own), 0.0)
    given = [x for x in requests if x.state == "approved" and x.incident in waits]
    for each in given:
        waits[each.incident or ""] += each.waited
    plans = [x for x in _approved(attempts) if x.incident in waits]
    quorum = max((each.quorum for each in given), default=1)
    states = Counter(each.state for each in requests)
    if advice := override_line.advise(site, grant, way, plans, quorum, LEAST_TRIES):
        waited = (sum(waits.values()), median(waits.values()))
        yield Trusted(
            playbook, rung, list(waits), *waited, states["expired"], states["withdrawn"], advice
        )


_ATTEMPTS = select(
    tries.c.incident,
    *operations.c["step", "host", "approval"],
    operations.c.plan["risk"].as_string(),
    operations.c.plan["cleanup"],
    operations.c.result["status"].as_string().label("status"),
).join(operations, (operations.c.run == tries.c.run) & (operations.c.rung == tries.c.rung))


def _has_bad_run(tx: Tx, *which: ColumnElement[bool]) -> bool:
    run = select(runs.c.id).where(runs.c.id == tries.c.run, runs.c.outcome.not_in(HEALTHY))
    return tx.scalar(select(tries.c.id).where(*which, run.exists()).limit(1)) is not None


def _requests(tx: Tx, playbook: str, rung: str, since: float, grant: Grant) -> Iterator[_Request]:
    """The decided requests for the fix, by the daemon or by hand."""
    own = approvals.c
    of_try = (tries.c.run == own.run) & (tries.c.rung == own.rung)
    # The requests are found through their runs and tries, which have an index by time.
    recent = union(
        select(runs.c.id).where(runs.c.started_at >= since, runs.c.playbook == playbook),
        select(tries.c.run).where(tries.c.began_at >= since, tries.c.playbook == playbook),
    )
    query = (
        select(*own["incident", "state", "quorum", "run", "rung"], own.decided_at - own.asked_at)
        .add_columns(runs.c.node, runs.c.cancelled_by, tries.c.name)
        .join(runs, runs.c.id == own.run)
        .outerjoin(tries, of_try)
        .where(own.run.in_(recent), own.decided_at.is_not(None))
        .where(tries.c.name.is_(None) | (tries.c.name == rung))
    )
    rows = [row for row in tx.execute(query).all() if grant.has_node(row.node)]
    # A request that led to no change has no try, and only its run knows which rung it was for.
    untried = {(row.run, row.rung) for row in rows if row.name is None}
    names = _rung_names(tx, untried)
    for incident, state, quorum, run, number, waited, _, cancelled_by, name in rows:
        if rung == (name or names[run, number]):
            yield _Request(incident, state, waited, quorum, cancelled_by is not None)


def _rung_names(tx: Tx, wanted: set[tuple[str, int]]) -> dict[tuple[str, int], str | None]:
    """A request for a step of the cleanup stands for the last rung that its run tried."""
    last = select(tries.c.name).where(tries.c.run == runs.c.id).order_by(tries.c.rung.desc())
    names: dict[tuple[str, int], str | None] = {}
    for number in {number for _, number in wanted}:
        name = func.coalesce(
            runs.c.spec[("rungs", number, "name")].as_string(), last.limit(1).scalar_subquery()
        )
        query = select(runs.c.id, name).where(runs.c.id.in_([x for x, n in wanted if n == number]))
        names |= {(run, number): name for run, name in tx.execute(query)}
    return names


def _approved(attempts: Sequence[Sequence[Any]]) -> Iterator[Approved]:
    for incident, step, host, approval, risk, cleanup, _ in attempts:
        if approval is not None:
            later = [Cleanup.model_validate(each) for each in cleanup or ()]
            yield Approved(incident, step, host, Risk(risk), later)
