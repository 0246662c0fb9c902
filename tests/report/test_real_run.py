"""The report reads what a real daemon stored, and a playbook test tells the same story as it."""

import pytest

from remediator.config.load import load_site
from remediator.lab.world import Lab
from remediator.model.grant import WHOLE_SITE
from remediator.report.cases import Holder, read_cases
from remediator.report.cluster_owners import read_stays
from tests.incidents.conftest import ExchangeSite
from tests.report.month import BACKLOG, DISABLE, FAILOVER, LOCK, RELEASE, RESTART, STALL

# Three faults on a cluster take about a minute of processor time.
pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def site(tmp_path_factory, pwsh):
    with Lab("2003-cluster") as lab:
        site = ExchangeSite(tmp_path_factory.mktemp("site"), lab, None)
        site.vars(undo_after="1s")
        site.set(policy={"mode": "act", "unattended": "medium"})
        with site.watching():
            lab["EXCH01"].locks.open_in_editor()
            assert site.outcome(1) == "resolved"
            lab.mail.stall("failover", backlog=300)
            site.answer("approve", "service.restart")
            site.record("verify.failed")
            site.answer("approve", "cluster.move")
            assert site.outcome(2) == "resolved"
            lab.mail.slow_lookups(backlog=300)
            site.record("undo.done")
        yield site


def test_the_report_agrees_with_what_the_servers_saw(site):
    report = site.run("report", "--json").json
    assert [
        (x["playbook"], x["node"], x["cured_by"], x["holders"]) for x in report["incidents"]
    ] == [
        (LOCK, "EXCH01", RELEASE, ["EXCEL"]),
        (STALL, "EXCH01", FAILOVER, []),
        (BACKLOG, "EXCH02", DISABLE, []),
    ]
    assert [x["rung"] for x in report["rungs"] if x["did_not_help"]] == [RESTART]
    assert [x["to_approve"] is not None for x in report["incidents"]] == [False, True, False]
    assert all(x["to_resolve"] >= 1 for x in report["incidents"])
    assert [(x["cause"], bool(x["end"])) for x in report["gaps"]] == [
        ("locked", True),
        ("switched_off", True),
    ]
    assert report["findings"] == []


def test_each_findings_inputs_are_read_from_it(site):
    with site.db.read() as tx:
        cases = read_cases(tx, 0, WHOLE_SITE)
        before, after = read_stays(tx, load_site(site.config), "mail", 0, cases)
    assert cases[0].holders == [Holder("EXCEL", "editor")]
    assert (before.node, before.timed, after.node, after.timed) == ("EXCH01", False, "EXCH02", True)
    # A reading is dated at the earliest moment that it can have begun, which may be just before
    # the lab's own time for the move.
    [moved], [move] = site.lab.changes("move"), site.rows("operations", action="cluster.move")
    assert move.sent_at < moved.time < move.settled_at
    assert move.sent_at <= before.last <= after.first <= move.settled_at


def test_a_playbook_test_of_the_same_stall_expects_what_the_daemon_did(site):
    [stall] = site.rows("incidents", playbook=STALL)
    sent = site.records("operation.sent", incident=stall.id)
    asked = sorted(site.rows("approvals"), key=lambda row: row.asked_at)
    expect = {
        "incidents": 1,
        "asked": [x.plan["call"]["action"] for x in asked],
        "actions": [{"action": x["detail"]["plan"]["call"]["action"]} for x in sent],
        "outcome": stall.outcome,
    }
    timeline = [
        {"event": {key: event[key] for key in ("source", "id", "params")}}
        for event in stall.evidence["events"]
    ]
    timeline += [
        {"probe": "queue.local", "reads": 300},
        {"after": "cluster.move", "probe": "queue.local", "reads": 0},
    ]
    test = {"name": "as it went", "timeline": timeline, "expect": expect}
    answers = {"file.release": {"plan": "nothing"}}
    site.write(f"playbooks/tests/{STALL}.yaml", {"answers": answers, "tests": [test]})
    ran = site.run("test")
    assert ran.code == 0, ran.out + ran.err
