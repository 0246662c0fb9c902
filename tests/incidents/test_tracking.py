"""Slow lookups in mixed mode, and the life of a change that is to be put back."""

import pytest

from tests.harness import until

DISABLE = ("--playbook", "disable-message-tracking", "--node", "EXCH01", "--yes", "--json")


def verbs(site):
    return [verb for verb, _ in site.changed()]


@pytest.mark.quick
def test_row_14_only_tracking_is_turned_off_and_the_notice_gives_the_cure(lone):
    with lone.watching() as lab:
        lab.mail.slow_lookups(backlog=300)
        lone.answer("approve", "tracking.set")
        assert lone.outcome() == "mitigated"
    assert (lone.changed(), lab.mail.remote) == ([("tracking off", "EXCH01")], 0)
    assert lone.applied() == ["tracking.set"]
    for notice in lone.notices():
        assert "is in mixed mode" in notice and "native mode" in notice


def test_row_18_tracking_that_was_off_already_is_never_turned_on(lone):
    lone.lab.mail.tracking = False
    with lone.watching():
        ran = lone.run(*DISABLE, "--var", "undo_after=1ms")
        assert (ran.code, ran.json["outcome"]) == (0, "nothing_to_do")
        assert lone.run("undo", ran.json["id"], "--yes").code == 2
    assert (lone.changed(), lone.applied(), lone.rows("undos")) == ([], [], [])


def test_an_overdue_undo_waits_for_a_daemon_and_for_resume(lone):
    ran = lone.run(*DISABLE, "--var", "undo_after=1ms")
    assert "no daemon" in ran.err
    lone.run("pause")
    with lone.watching() as lab:
        lone.record("undo.held")
        assert verbs(lone) == ["tracking off"]
        lone.run("resume")
        lone.record("undo.done")
    assert (verbs(lone), lab.mail.tracking) == (["tracking off", "tracking on"], True)


def test_an_undo_leaves_alone_what_someone_has_changed_since(lone):
    with lone.watching() as lab:
        lone.run("pause", "--playbook", "disable-message-tracking")
        override = ("--override", "pause", "--reason", "to hold the undo")
        lone.run(*DISABLE, "--var", "undo_after=1ms", *override)
        lab.mail.tracking = True
        lone.run("resume", "--playbook", "disable-message-tracking")
        assert lone.outcome(2) == "nothing_to_do"
    assert verbs(lone) == ["tracking off"]


def test_a_person_calls_off_the_timer_and_undoes_it_later_with_an_approval(lone):
    with lone.watching() as lab:
        id = lone.run(*DISABLE).json["id"]
        assert lone.run("status", "--json").json["undos"][0]["run"] == id
        assert "Called off" in lone.run("cancel", id).out
        assert lone.run("status", "--json").json["undos"] == []
        assert lone.run("undo", id, "--json").json["outcome"] == "blocked"
        assert lone.run("undo", id, "--json", "--dry-run").json["outcome"] == "planned"
        assert not lab.mail.tracking
        assert lone.run("undo", id, "--json", "--yes").json["outcome"] == "resolved"
        until(lambda: lab.mail.tracking)
        assert lone.run("undo", id, "--yes").code == 2
