"""The made-up incident that a daemon takes through the engine as it starts."""

from sqlalchemy import event
from sqlalchemy.engine.interfaces import CacheStats

from remediator.engine.warm_up import warm_up
from remediator.ladder.pauses import Pause
from remediator.store import pauses, tables
from tests.runs.playbooks import CURE, step, touch, watched


def everything(site):
    with site.db.read() as tx:
        return {name: tx.execute(x.select()).all() for name, x in tables.metadata.tables.items()}


def test_it_stores_nothing_and_wakes_nobody_even_under_a_pause(site, driven):
    for _ in range(2):
        before = everything(site)
        site.db.work.clear()
        warm_up(site.db, driven.controller.site)
        assert (everything(site), site.db.work.is_set()) == (before, False)
        with site.db.write() as tx:
            pauses.add(tx, Pause("postmaster", "patching"))


def test_after_it_the_first_incident_reaches_its_change_without_compiling_a_statement(site, driven):
    site.add(watched(step(CURE, risk="low")))
    site.set(policy={"mode": "act"})
    touch(site, "fault")
    driven.reload()
    driven.engine.tick()
    warm_up(site.db, driven.controller.site)
    compiled = []

    @event.listens_for(site.db.engine, "before_cursor_execute")
    def note(connection, cursor, statement, parameters, context, many):
        if context.cache_hit is CacheStats.CACHE_MISS:
            compiled.append(statement)

    driven.incident()
    driven.until(lambda: [call for call in driven.calls if call.kind == "apply"])
    assert compiled == []
