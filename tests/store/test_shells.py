"""Which recorded shells a controller is given to delete, and what recording them costs."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import pytest
from sqlalchemy import event

from remediator.common.background import Supervisor
from remediator.engine import shell_records
from remediator.engine.shell_records import StoredShells
from remediator.model.plans import Binding, Call, Destination, Plan
from remediator.store import controllers, operations, retention, tables
from tests.harness import PATIENCE, TestSite, until


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.system)])
def site(request, tmp_path, monkeypatch):
    monkeypatch.setattr(shell_records, "PATIENCE", PATIENCE)
    monkeypatch.setattr(shell_records, "TIDY_EVERY", 0.1)
    on_postgres = request.param == "postgresql"
    url = request.getfixturevalue("postgres").new_database() if on_postgres else None
    site = TestSite(tmp_path, {"nodes": {}}, database=url)
    with closing(site.db):
        yield site


@pytest.fixture
def start(site):
    """Starts a controller's records. Its heartbeat stays fresh until `silence`."""

    def start(name):
        with site.db.write() as tx:
            tx.execute(tables.controllers.insert().values((name, True, 0, 1e12)))
        records = StoredShells(site.db, name, Supervisor())
        stack.enter_context(records)
        return records

    with ExitStack() as stack:
        yield start


def silence(site, name):
    with site.db.write() as tx:
        controllers.leave(tx, name)


def stored(site):
    return {row.id for row in site.rows("shells")}


def test_only_a_dead_controllers_shells_that_hold_no_change_are_given(site, start):
    frozen, other, me = start("frozen"), start("other"), start("me")
    for shell, node in (("changing", "GATE"), ("elsewhere", "N2")):
        frozen.add(shell, node, 1800, for_changes=True)
    frozen.add("watching", "GATE", 180, for_changes=False)
    assert other.add("living", "GATE", 1800, for_changes=True) == []
    through = Destination(address="gate", port=1, ssl=False, account="a", gateway="GATE")
    made = {"call": Call(action="a"), "script_hash": "", "status": "change"}
    plan = Plan(host="OLD", binding=Binding(destinations={"OLD": through}), **made)
    with site.db.write() as tx:
        step = {"run": "r", "rung": 0, "step": 0, "unit": "OLD", "action": "a", "host": "OLD"}
        operations.add(tx, id="o.1", plan=plan, sent_by="frozen", sent_at=1, expires_at=2, **step)
    silence(site, "frozen")

    assert me.add("1", "GATE", 180, for_changes=False) == ["watching"]
    me.forget("watching")
    assert me.add("2", "N2", 180, for_changes=False) == ["elsewhere"]
    # If it wakes, it must send no change in the shell that is about to be deleted.
    assert (frozen.keep_for_change("changing"), frozen.keep_for_change("elsewhere")) == (
        True,
        False,
    )
    with site.db.write() as tx:
        operations.change(tx, "o.1", settled_at=3)
    assert me.add("3", "GATE", 180, for_changes=False) == ["changing"]


def test_a_watchs_shell_is_spared_only_once_a_change_may_run_in_it(site, start):
    frozen, me = start("frozen"), start("me")
    for shell in ("taken by a fix", "next watch"):
        frozen.add(shell, "N1", 1800, for_changes=False)
    plan = Plan(host="N1", call=Call(action="a"), script_hash="", status="change")
    with site.db.write() as tx:
        step = {"run": "r", "rung": 0, "step": 0, "unit": "N1", "action": "a", "host": "N1"}
        operations.add(tx, id="o.1", plan=plan, sent_by="frozen", sent_at=1, expires_at=2, **step)
    assert frozen.keep_for_change("taken by a fix")
    silence(site, "frozen")
    assert me.add("1", "N1", 180, for_changes=False) == ["next watch"]
    assert not frozen.keep_for_change("next watch")


def test_a_shell_is_forgotten_once_it_is_closed_or_has_idled_out(site, start):
    dead, me = start("dead"), start("me")
    dead.add("of the dead", "N2", 1800, for_changes=True)
    for shell in ("in use", "left", "closed"):
        me.add(shell, "N1", 180, for_changes=False)
    me.leave("left")
    me.forget("closed")
    silence(site, "dead")
    until(lambda: "closed" not in stored(site))
    for later, kept in ((0, {"left", "of the dead"}), (200, {"of the dead"}), (2000, set())):
        retention.prune_shells(site.db, site.db.now() + later)
        assert stored(site) == {"in use", *kept}


def test_sessions_open_while_the_database_hangs_and_share_commits(site, start, monkeypatch):
    me, commits, names = start("me"), [], {str(number) for number in range(5000)}
    monkeypatch.setattr(shell_records, "PATIENCE", 0.1)
    event.listen(site.db.engine, "commit", commits.append)
    with site.db.write(), ThreadPoolExecutor(50) as threads:
        assert not any(threads.map(lambda x: me.add(x, f"N{x}", 180, for_changes=False), names))
    until(lambda: stored(site) == names)
    assert len(commits) <= 3
