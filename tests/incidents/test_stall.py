"""The System Attendant is blocked. The rows about detection alone are timelines in detect/."""

import math

import pytest

from tests.harness import until

RESTART, MOVE, TRACKING = "service.restart", "cluster.move", "tracking.set"


def plans(site):
    return [(x["detail"]["rung"], x["detail"]["plan"]) for x in site.records("plan.made")]


@pytest.mark.quick
def test_row_8_a_restart_through_the_cluster_cures_it(cluster):
    with cluster.watching() as lab:
        online = lab.cluster.online()
        lab.mail.stall("restart", backlog=300)
        until(lambda: "release-tracking-log-lock: nothing to do" in cluster.run("approvals").out)
        cluster.answer("approve", RESTART)
        assert cluster.outcome() == "resolved"
    rung, plan = plans(cluster)[0]
    assert (rung, plan["status"]) == ("release-tracking-log-lock", "nothing_to_do")
    assert (len(lab.changes("offline")), lab.changes(by="service manager")) == (1, [])
    assert (lab.cluster.online(), lab.cluster.owner, lab.mail.local) == (online, "EXCH01", 0)
    assert cluster.applied() == [RESTART]


@pytest.mark.quick
def test_row_9_only_the_other_node_cures_it_and_an_own_move_spends_no_budget(cluster):
    assert cluster.run("--playbook", "cluster-failover", "--node", "EXCH02", "--yes").code == 0
    with cluster.watching() as lab:
        assert lab.cluster.owner == "EXCH02"
        lab.mail.stall("failover", backlog=300)
        cluster.answer("approve", RESTART)
        cluster.record("verify.failed")
        cluster.answer("approve", MOVE)
        assert cluster.outcome(2) == "resolved"
    assert (lab.cluster.owner, lab.mail.local, len(lab.changes("move"))) == ("EXCH01", 0, 2)
    assert cluster.applied() == [MOVE, RESTART, MOVE]
    last = max(cluster.rows("samples", probe="queue.local"))
    assert (last.node, last.value) == ("EXCH01", 0)


def test_row_10_with_the_other_node_paused_tracking_goes_off_and_comes_back(cluster):
    cluster.vars(undo_after="1s")
    with cluster.watching() as lab:
        lab.cluster.nodes["EXCH02"] = "paused"
        lab.mail.stall("failover", backlog=300)
        cluster.answer("skip", RESTART)
        assert "put back by itself after 1s" in until(lambda: cluster.notices()[1:])[0]
        cluster.answer("approve", TRACKING)
        assert cluster.outcome() == "mitigated"
        assert cluster.outcome(2) == "resolved"
    assert "paused" in dict(plans(cluster))["cluster-failover"]["reason"]
    assert [verb for verb, _ in cluster.changed()] == ["tracking off", "tracking on"]
    gap = cluster.record("undo.done")["detail"]
    assert gap["from"] < lab.changes("tracking on")[0].time < gap["to"]
    [reported] = cluster.run("report", "--json").json["gaps"]
    assert reported["cause"] == "switched_off" and reported["end"]


def test_row_10_a_spent_budget_refuses_the_second_failover(cluster):
    cluster.vars(cooldown="0s")
    cluster.unattended()
    cluster.set(guards={"budgets": {RESTART: {"max": 0, "per": "1d"}}})
    with cluster.watching() as lab:
        lab.mail.stall("failover", backlog=300)
        assert cluster.outcome() == "resolved"
        lab.mail.stall("failover", backlog=300)
        assert cluster.outcome(2) == "mitigated"
    assert "cluster.move budget of 1 in 12h" in cluster.records("guard.refused")[-1]["summary"]
    assert (lab.cluster.owner, lab.mail.tracking, lab.mail.local) == ("EXCH02", False, 0)
    assert cluster.applied() == [MOVE, TRACKING]


def test_row_12_replicated_events_count_once(cluster):
    with cluster.watching() as lab:
        lab.mail.hold("local", backlog=300)
        lab.mail.log_blocked(times=1, ago=5)
        until(lambda: cluster.rows("events", id=1031, standing="copy"))
        seen = len(cluster.rows("samples", probe="queue.local"))
        until(lambda: len(cluster.rows("samples", probe="queue.local")) > seen + 8)
        assert cluster.rows("incidents") == []
        lab.mail.log_blocked(times=1)
        cluster.pending()
    [incident] = cluster.rows("incidents")
    assert (incident.target, len(incident.evidence["events"])) == ("mail", 2)


def test_row_22_a_restart_that_fails_halfway_is_not_failed_over(cluster):
    cluster.vars(service_timeout="500ms")
    cluster.unattended()
    with cluster.watching() as lab:
        lab["EXCH01"].services["MSExchangeIS"].stop_takes = math.inf
        lab.mail.stall("failover", backlog=300)
        assert cluster.outcome() == "failed"
    assert (cluster.applied(), lab.changes("move")) == ([RESTART], [])
    up, down = cluster.closing_notice().split("Up: ")[1].split("Down: ")
    assert "Information Store" in down and "Information Store" not in up


def test_after_a_failover_each_undo_goes_where_its_change_now_is(cluster):
    def by_hand(playbook):
        return cluster.run("--playbook", playbook, "--node", "EXCH01", "--yes", "--json").json["id"]

    with cluster.watching() as lab:
        cluster.run("pause", "--playbook", "tracking-log-locked")
        lab["EXCH01"].locks.start_backup()
        changed = [by_hand("release-tracking-log-lock"), by_hand("disable-message-tracking")]
        by_hand("cluster-failover")
        assert [cluster.run("undo", id, "--yes").code for id in changed] == [0, 0]
    undone = [(x["node"], x["detail"]["action"]) for x in cluster.records("operation.applied")[3:]]
    assert undone == [("EXCH01", "service.start"), ("EXCH02", TRACKING)]
