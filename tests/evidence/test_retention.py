"""Everything but the audit log."""

import threading
import time

from sqlalchemy import JSON, Boolean, Text, insert, update

from remediator.config.load import load_site
from remediator.daemon import pruner
from remediator.store import retention, tables
from tests.harness import node_entry, until
from tests.runs.playbooks import by_hand, manual, marks, watched

DAY = 86400


def ago(days):
    return time.time() - days * DAY


def add(site, table, **values):
    """A row, with anything at all in the columns that are not given."""
    table = getattr(tables, table)
    blanks = {Text: "x", JSON: {}, Boolean: False}
    needed = [x for x in table.c if not x.nullable and x.key != "seq"]
    row = {x.key: blanks.get(type(x.type), 0) for x in needed}
    with site.db.write() as tx:
        tx.execute(insert(table).values(row | values))


def left(site, table, column):
    return sorted(getattr(row, column) for row in site.rows(table))


def prune(site):
    pruner.prune(site.db, load_site(site.config), threading.Event())


def test_each_table_has_its_own_age(either, monkeypatch):
    monkeypatch.setattr(retention, "BATCH", 1)
    for days in (400, 91, 89, 31, 29, 15, 13):
        add(either, "events", time=ago(days), id=days)
        add(either, "samples", time=ago(days), value=days)
        add(either, "notices", at=ago(days), seq=days, routed=True)
        add(either, "deliveries", notice=days)
    for name, end in {
        "long over": ago(400),
        "over": ago(1),
        "ahead": ago(-1),
        "never": None,
    }.items():
        add(either, "pauses", reason=name, until=end)
        add(either, "tickets", hash=name, expires_at=end)
    prune(either)
    assert left(either, "events", "id") == [13, 15, 29, 31, 89]
    assert left(either, "samples", "value") == [13]
    assert left(either, "notices", "seq") == left(either, "deliveries", "notice") == [13, 15, 29]
    assert left(either, "pauses", "reason") == ["ahead", "never", "over"]
    assert left(either, "tickets", "hash") == ["ahead", "never"]


def test_what_is_still_needed_outlasts_its_retention(site):
    site.set(retention={"events": "1s", "samples": "1s", "notices": "1s"})
    site.write("inventory/nodes.yaml", {"nodes": {"N1": {}}})
    site.add(watched(trigger={"event": {"log": "System", "id": 1}, "count": 2, "within": "3d"}))
    add(site, "incidents", target="sick", opened_at=ago(20))
    for days in (2, 10, 30):
        add(site, "events", time=ago(days), id=days)
        add(site, "samples", time=ago(days), value=days, target="sick")
    add(site, "samples", time=ago(10), value=0, target="well")
    add(site, "notices", seq=1, routed=False)
    add(site, "notices", seq=2, routed=True)
    add(site, "deliveries", notice=2, due_at=0)
    for seq, days in (3, 0.5), (4, 2):
        add(site, "notices", seq=seq, routed=True)
        add(site, "approvals", id=f"a{seq}", transition=seq, expires_at=ago(days))
        add(site, "deliveries", notice=seq, approval=f"a{seq}")
    prune(site)
    assert left(site, "events", "id") == [2]
    assert left(site, "samples", "value") == [2, 10]
    assert left(site, "notices", "seq") == [1, 2, 3]


HANGING_ON = [
    ("runs", {"id": "live", "incident": "i"}),
    ("runs", {"id": "recent", "incident": "i", "ended_at": ago(1)}),
    ("locks", {"run": "r"}),
    ("operations", {"run": "r"}),
    ("operations", {"run": "r", "settled_at": ago(1)}),
    ("undos", {"run": "r", "due_at": ago(-1)}),
    ("undos", {"run": "r", "undo_run": "another"}),
    ("undos", {"run": "r", "done_at": ago(1)}),
    ("incidents", {"id": "the same fault, and open"}),
]


def test_an_old_run_stays_for_as_long_as_anything_hangs_on_it(site):
    def old():
        with site.db.read() as tx:
            return [run.id for run in retention.old_runs(tx, ago(10))]

    add(site, "incidents", id="i", closed_at=ago(20))
    add(site, "runs", id="r", incident="i", ended_at=ago(20))
    for table, row in HANGING_ON:
        assert old() == ["r"]
        add(site, table, **row)
        assert old() == [], row
        with site.db.write() as tx:
            tx.execute(getattr(tables, table).delete().filter_by(**row))


def test_the_daemon_removes_a_finished_run_whole_once_no_guard_looks_back_on_it(either, endpoint):
    site = either
    (site.folder / "spool").mkdir()
    node = node_entry(
        endpoint, site.folder / "receipts", vars={"folder": str(site.folder / "spool")}
    )
    site.write("inventory/nodes.yaml", {"nodes": {"PRINT01": node}})
    site.add(manual())
    site.set(retention={"runs": "1s"})
    add(site, "incidents", id="i", closed_at=ago(1))
    add(site, "runs", id="r", incident="i", ended_at=ago(1))
    owned = ("incidents", "runs", "approvals", "votes", "used_links", "heard", "operations")

    def age(days):
        with site.db.write() as tx:
            for name in ("incidents.closed_at", "runs.ended_at", "operations.settled_at"):
                table, column = name.split(".")
                tx.execute(update(getattr(tables, table)).values({column: ago(days)}))

    with site.daemon():
        assert (by_hand(site, "--yes").code, marks(site)) == (0, 1)
        [approval] = site.rows("approvals")
        for table in ("used_links", "heard"):
            add(site, table, approval=approval.id)
        age(6)
        prune(site)
        assert all(map(site.rows, owned))
        age(8)
        site.set(retention={"runs": "2s"})
        until(lambda: not site.rows("runs"))
        assert not any(map(site.rows, owned))
    assert site.records("operation.applied") and site.run("audit", "verify").code == 0
