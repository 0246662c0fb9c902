"""The log is locked. Mail keeps flowing, so nothing is ever restarted or failed over."""

import pytest

from tests.harness import until

AGENT = "BackupExecAgentAccelerator"


@pytest.mark.quick
def test_row_1_a_backup_that_outlasts_the_grace_is_stopped_once_approved(cluster):
    with cluster.watching() as lab:
        locks = lab["EXCH01"].locks
        agent = locks.start_backup()
        cluster.pending()
        [asked] = cluster.notices()
        for fact in ("beremote", str(agent.pid), "svc-backup", AGENT, "will fail", "high risk"):
            assert fact in asked
        assert not locks.writable
        cluster.answer("approve", "file.release")
        assert cluster.outcome() == "mitigated"
    assert locks.writable
    assert (cluster.changed(), cluster.applied()) == ([("stop", AGENT)], ["file.release"])
    assert len(cluster.rows("incidents")) == 1


def test_row_2_a_brief_lock_is_only_recorded_and_a_later_one_is_acted_on(lone):
    lone.vars(grace="1h")
    with lone.watching() as lab:
        locks = lab["EXCH01"].locks
        editor = locks.open_in_editor()
        seen = lone.record("plan.made")["detail"]["plan"]["evidence"]["holders"]
        locks.release(editor)
        assert lone.outcome() == "nothing_to_do"
        assert [holder["process"] for holder in seen] == ["EXCEL"]
        assert (lone.changed(), lone.rows("approvals"), lone.notices()) == ([], [], [])

        lone.vars(grace="1s")
        lone.record("site.loaded", 2)
        locks.open_in_editor()
        lone.answer("approve", "file.release")
        assert lone.outcome(2) == "resolved"
    assert lone.changed() == [("end", "EXCEL")]
    brief, real = lone.run("report", "--json").json["incidents"]
    assert (brief["holders"], brief["cured_by"]) == (["EXCEL"], None)
    assert real["cured_by"] == "release-tracking-log-lock"


def test_row_3_an_smb_open_is_closed_and_its_user_is_named(lone):
    with lone.watching() as lab:
        locks = lab["EXCH01"].locks
        locks.open_over_smb("helpdesk", "WS042")
        assert lone.outcome() == "resolved"
    assert (lone.changed(), locks.writable) == ([("close", "helpdesk from WS042")], True)
    assert (lone.applied(), lone.rows("approvals")) == (["file.release"], [])
    assert "helpdesk" in lone.closing_notice() and "WS042" in lone.closing_notice()


def test_row_4_exchanges_own_process_is_named_and_left_alone(lone):
    lone.unattended()
    with lone.watching() as lab:
        store = lab["EXCH01"].locks.hold("store")
        assert lone.outcome() == "escalated"
    assert (store.alive, lone.changed(), lone.applied()) == (True, [], [])
    assert f"{store.pid}" in lone.closing_notice() and "store" in lone.closing_notice()


def test_row_5_an_approval_does_not_pass_to_a_process_that_reuses_the_pid(lone):
    with lone.watching() as lab:
        locks = lab["EXCH01"].locks
        editor = locks.open_in_editor()
        first = lone.pending()
        stranger = locks.reuse_pid(editor, "deny-write")
        lone.answer("approve")
        lone.record("operation.stale")
        until(lambda: lone.pending().id != first.id)
        lone.answer("deny")
        assert lone.outcome() == "denied"
    assert (stranger.alive, lone.changed()) == (True, [])
