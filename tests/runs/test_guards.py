"""The guards that need a fleet, a calendar or a failing undo, under the real daemon."""

import pytest

from remediator.engine import ending
from tests.harness import TestSite, node_entry, until
from tests.runs.playbooks import (
    CURE,
    add_flag_action,
    by_hand,
    flag,
    manual,
    marks,
    remove,
    step,
    touch,
    watched,
)

pytestmark = pytest.mark.slow

ACT = {"mode": "act"}


def test_a_maintenance_window_stops_the_daemon_until_it_ends_and_never_a_person(site):
    site.add(watched(step(CURE, risk="low")))
    site.add(manual(step(risk="low"), name="other"))
    window = {"groups": ["print"], "start": "* * * * *", "lasts": "1h", "zone": "Asia/Tokyo"}
    site.set(policy=ACT, guards={"maintenance": [window]})
    touch(site, "fault")
    with site.daemon():
        assert (site.outcome(), marks(site)) == ("blocked", 0)
        assert (
            "maintenance guard: a maintenance window is open; the block lasts until 2"
            in site.notices()[0]
        )
        assert (by_hand(site, playbook="other").code, marks(site)) == (0, 1)
        site.set(guards={})
        assert (site.outcome(3), marks(site)) == ("resolved", 2)


def test_the_breaker_stops_even_an_approved_change_until_a_person_resumes(endpoint, tmp_path):
    nodes = {
        name: node_entry(endpoint, tmp_path / "receipts", vars={"folder": str(tmp_path / name)})
        for name in ("A", "B")
    }
    site = TestSite(tmp_path, {"nodes": nodes}, watched(), policy=ACT)
    site.set(guards={"breaker": {"min": 2}})
    site.write("A/fault", "")
    (tmp_path / "B").mkdir()
    with site.daemon():
        site.pending()
        site.write("B/fault", "")
        assert site.outcome() == "blocked"
        site.answer("approve")
        assert (site.outcome(2), site.rows("operations")) == ("blocked", [])
        assert all("breaker" in x["summary"] for x in site.records("run.ended"))
        site.set(policy=ACT | {"unattended": "high"})
        site.record("site.loaded", 2)
        site.run("resume")
        assert (site.outcome(3), site.outcome(4)) == ("resolved", "resolved")


def test_an_undo_that_fails_tells_a_person_and_keeps_trying(site, monkeypatch):
    monkeypatch.setattr(ending, "FIRST_UNDO_RETRY", 0.01)
    add_flag_action(site)
    site.add(manual(flag(undo_after="1ms")))
    touch(site, "jam")
    with site.daemon():
        assert by_hand(site).code == 0
        assert (site.outcome(2), site.outcome(3)) == ("failed", "failed")
        assert any("jammed" in x and "tried again" in x for x in site.notices())
        remove(site, "jam")
        site.record("undo.done")
        until(lambda: not site.run("status", "--json").json["undos"])
    assert not (site.folder / "spool" / "flag").exists()
