"""`rollback`, `on_failure` and `finally`, and the changes that a run leaves without them."""

import pytest

from tests.harness import until
from tests.runs.driven import Driven
from tests.runs.playbooks import (
    add_flag_action,
    by_hand,
    flag,
    manual,
    remove,
    touch,
    watched,
)
from tests.runs.runbooks import FAIL, HOLD, SAY, estate, look, said, say


def undoable(text, *script, **keys):
    return say(text, *script, rollback=say(f"un{text}"), **keys)


def switch(*steps, **keys):
    return manual(*steps, **{"on_failure": "rollback", "finally": [say("tidy")]} | keys)


def status(site):
    return site.run("status", "--json").json


def test_the_applied_steps_are_put_back_latest_first_and_then_finally_runs(site):
    add_flag_action(site)
    loop = undoable("{{ item }}", for_each=["b", "c"])
    twice = say("a", rollback=[say("una"), say("una again")])
    site.add(switch(twice, flag(), loop, undoable("broken", FAIL), undoable("never")))
    ran = by_hand(site)
    assert said(site) == ["a", "b", "c", "broken", "unc", "unb", "una", "una again", "tidy"]
    assert (ran.code, ran.json["outcome"]) == (1, "failed")
    assert not (site.folder / "spool" / "flag").exists()
    assert "Its rollback put back 4 changes." in ran.err
    [left] = status(site)["left"]
    assert "which failed part way" in left["change"]
    assert site.rows("locks") == []


def test_a_run_that_succeeds_runs_only_finally_and_can_still_be_undone(site):
    site.add(switch(undoable("a"), undoable("b")))
    ran = by_hand(site)
    assert (ran.json["outcome"], said(site)) == ("done", ["a", "b", "tidy"])
    assert site.run("undo", ran.json["id"]).code == 0
    assert said(site)[3:] == ["unb", "una"]
    assert "nothing to put back" in site.run("undo", ran.json["id"]).err


def test_an_undo_that_fails_repeats_no_rollback_when_it_is_tried_again(site):
    jammed = "param($Folder, $Text) if (Test-Path $Folder/jam) { throw 'jammed' }"
    site.add(manual(say("a", rollback=say("", jammed)), undoable("b")))
    run = by_hand(site).json["id"]
    touch(site, "jam")
    assert site.run("undo", run).code == 1
    remove(site, "jam")
    assert (site.run("undo", run).code, said(site)) == (0, ["a", "b", "unb"])


def test_nothing_follows_a_run_that_began_no_change(site):
    site.add(switch(look("throw 'cannot look'"), undoable("a")))
    assert (by_hand(site).json["outcome"], said(site)) == ("failed", [])


def test_on_failure_may_be_steps_which_read_what_happened(site):
    told = say("{{ steps.b.status }}: {{ steps.b.output }}, {{ steps.c.status }}")
    site.add(switch(undoable("a"), say("b", FAIL, id="b"), say("c", id="c"), on_failure=[told]))
    assert by_hand(site).json["outcome"] == "failed"
    assert said(site) == ["a", "b", "failed: said b, not_run", "tidy"]
    assert status(site)["left"] == []


def test_a_rollback_that_fails_stops_there_and_finally_still_runs(site):
    site.add(switch(undoable("a"), say("b", rollback=say("unb", FAIL)), say("c", FAIL)))
    ran = by_hand(site)
    assert (ran.code, said(site)) == (1, ["a", "b", "c", "unb", "tidy"])
    assert len(status(site)["left"]) == 2


def test_a_finally_that_fails_fails_the_run_and_rolls_nothing_back(site):
    site.add(switch(undoable("a"), **{"finally": [say("tidy", FAIL), say("more")]}))
    assert (by_hand(site).json["outcome"], said(site)) == ("failed", ["a", "tidy"])


def test_without_on_failure_the_run_says_what_it_left_until_that_is_undone(site):
    site.add(manual(undoable("a"), say("b"), say("c", FAIL)))
    ran = by_hand(site)
    run = ran.json["id"]
    assert "It leaves 2 changes in place" in ran.err
    assert f"`remediate undo {run}`" in ran.err
    assert run in site.run("status").out
    assert site.run("undo", run).code == 0
    assert [x["run"] for x in status(site)["left"]] == [run]
    assert site.run("close", run).code == 0
    assert (status(site)["left"], said(site)) == ([], ["a", "b", "c", "una"])


def test_one_approval_shows_and_covers_the_cleanup(site, driven):
    dear = {"risk": "high"}
    first = say("a", rollback=say("una", **dear))
    site.add(switch(first, say("b", FAIL), **{"finally": [say("tidy", **dear)]}))
    run = driven.by_hand(waits=True)
    driven.pending()
    shown = site.run("approvals").out
    assert all(text in shown for text in ('"Text": "una"', '"Text": "tidy"', "high risk"))
    approval = site.answer("approve")
    site.add(manual(say("edited")))
    assert (driven.ended(run).outcome, said(site)) == ("failed", ["a", "b", "una", "tidy"])
    assert [x.approval for x in site.rows("operations")] == [approval.id, None, *[approval.id] * 2]


def test_a_cleanup_step_that_rests_on_a_later_result_is_asked_for_when_it_is_due(site, driven):
    later = say("{{ steps.a.output }}", risk="high")
    site.add(manual(say("a", id="a"), **{"finally": [later]}))
    run = driven.by_hand(waits=True)
    assert "said a" in driven.pending().plan["changes"][1]
    site.answer("deny")
    assert (driven.ended(run).outcome, said(site)) == ("failed", ["a"])


def test_an_approver_must_answer_for_every_node_that_the_cleanup_changes(endpoint, tmp_path):
    site = estate(endpoint, tmp_path, PRINT01={"groups": ["print"]}, LB01={})
    site.add(manual(say("a"), **{"finally": [say("tidy", node="LB01", risk="high")]}))
    site.set(approvers={"postmaster": {"groups": ["print"]}})
    with Driven(site) as driven:
        driven.by_hand(waits=True)
        approval = driven.pending()
        assert "LB01 is not one" in site.vote(approval.id, "postmaster")


def test_a_denial_part_way_rolls_back(site, driven):
    site.add(switch(undoable("a"), say("b", risk="high")))
    run = driven.by_hand(waits=True)
    driven.pending()
    site.answer("deny")
    assert (driven.ended(run).outcome, said(site)) == ("denied", ["a", "una", "tidy"])


def test_a_cancel_runs_finally_but_rolls_nothing_back(site, driven):
    site.add(switch(undoable("a"), say("b", risk="high")))
    run = driven.by_hand(waits=True)
    driven.pending()
    with driven.alive():
        assert "`finally` still runs" in site.run("cancel", run).out
    assert (driven.ended(run).outcome, said(site)) == ("cancelled", ["a", "tidy"])
    assert len(status(site)["left"]) == 1


@pytest.mark.parametrize(("cured", "outcome"), [(True, "failed"), (False, "escalated")])
def test_a_healthy_probe_holds_no_cleanup_back_and_a_failed_verify_rolls_back(
    site, driven, cured, outcome
):
    cure = "param($Folder, $Text) Remove-Item $Folder/fault; throw 'it broke'"
    steps = [undoable("a"), *([say("", cure)] if cured else [])]
    site.add(watched(*steps, on_failure="rollback", **{"finally": [say("tidy")]}))
    site.set(policy={"mode": "act"})
    touch(site, "fault")
    assert driven.ended(driven.incident()[1]).outcome == outcome
    assert said(site) == ["a", "una", "tidy"]


def test_each_rung_of_a_ladder_has_its_own_cleanup(site, driven):
    site.add(switch(undoable("a"), name="first", **{"finally": [say("tidy first")]}))
    site.add(manual(undoable("b"), name="second", **{"finally": [say("tidy second")]}))
    ladder = watched(ladder=["first", "second"], **{"finally": [say("tidy all")]})
    site.add({key: x for key, x in ladder.items() if key != "steps"})
    site.set(policy={"mode": "act"})
    touch(site, "fault")
    assert driven.ended(driven.incident()[1]).outcome == "escalated"
    assert said(site) == ["a", "b", "una", "tidy second", "tidy first", "tidy all"]


def paused_part_way(site, driven):
    site.add(switch(undoable("a"), say("b", risk="high")))
    site.add(manual(say("other"), name="other"))
    run = driven.by_hand(waits=True)
    driven.pending()
    site.run("pause", "--playbook", "fix")
    site.answer("approve")
    assert (driven.ended(run).outcome, said(site)) == ("blocked", ["a"])
    assert [x["owed"] for x in status(site)["owed"]] == ["`rollback` and `finally`"]
    return run


def test_during_a_pause_the_cleanup_is_owed_and_keeps_others_off_the_node(site, driven):
    run = paused_part_way(site, driven)
    assert "still owes its cleanup" in driven.ended(driven.by_hand("other")).reason
    assert "is not over" in site.run("undo", run).err
    site.run("resume", "--playbook", "fix")
    [cleanup] = driven.until(lambda: site.rows("runs", kind="cleanup"))
    assert (driven.ended(cleanup.id).outcome, said(site)) == ("done", ["a", "una", "tidy"])
    assert (status(site)["owed"], site.rows("locks")) == ([], [])
    assert "The cleanup that" in site.run("show", run).out


def test_finish_runs_an_owed_cleanup_with_no_daemon(site, driven):
    run = paused_part_way(site, driven)
    assert (site.run("finish", run).code, said(site)) == (3, ["a"])
    assert site.run("finish", run, "--override", "pause", "--reason", "it is safe").code == 0
    assert said(site) == ["a", "una", "tidy"]
    assert "owes no cleanup" in site.run("finish", run).err


def test_an_owed_cleanup_can_be_called_off(site, driven):
    run = paused_part_way(site, driven)
    assert "It leaves 1 change in place" in site.run("cancel", run).out
    site.run("resume", "--playbook", "fix")
    assert driven.ended(driven.by_hand("other")).outcome == "done"
    assert (said(site), len(status(site)["left"])) == (["a", "other"], 1)


def test_behind_an_unknown_result_the_cleanup_waits_for_the_receipt(site):
    site.add(switch(undoable("a"), undoable("b", HOLD, timeout="2s"), say("c")))
    with site.daemon():
        ran = by_hand(site)
        assert (ran.code, ran.json["owed"]) == (4, "`rollback` and `finally`")
        assert "settle" in site.run("finish", ran.json["id"]).err
        assert said(site) == ["a", "b"]
        touch(site, "go")
        assert site.outcome(2) == "done"
    assert said(site) == ["a", "b", "unb", "una", "tidy"]


def test_a_command_that_dies_in_its_rollback_repeats_nothing(site):
    site.add(switch(undoable("a"), say("b", rollback=say("unb", HOLD)), say("c", FAIL)))
    with site.spawn("--playbook", "fix", "--node", "PRINT01"):
        until(lambda: "unb" in said(site))
    touch(site, "go")
    with site.daemon():
        assert site.outcome(2) == "done"
    assert said(site) == ["a", "b", "c", "unb", "tidy"]
    assert len(status(site)["left"]) == 1


@pytest.mark.parametrize("part", ["rollback", "finally"])
def test_a_cleanup_that_could_not_run_stops_the_change_before_it_is_made(site, part):
    unmet = say("", "#Requires -Modules NoSuchModule")
    site.add(
        manual(say("a", rollback=unmet))
        if part == "rollback"
        else switch(say("a"), **{part: [unmet]})
    )
    assert ("NoSuchModule" in by_hand(site).json["reason"], said(site)) == (True, [])


@pytest.mark.parametrize(
    ("after", "cancels", "then"),
    [("unb", 1, ["tidy", "more"]), ("tidy", 1, ["more"]), ("tidy", 2, []), ("unb", 2, ["tidy"])],
)
def test_only_a_second_cancel_stops_finally(site, driven, after, cancels, then):
    steps = undoable("a"), undoable("b"), say("c", FAIL)
    site.add(switch(*steps, **{"finally": [say("tidy"), say("more")]}))
    run = driven.by_hand()
    driven.until(lambda: after in said(site))
    before = said(site)
    with driven.alive():
        assert "`finally` still runs" in site.run("cancel", run).out
        if cancels == 2:
            driven.until(lambda: "tidy" in said(site))
            assert "still runs" not in site.run("cancel", run).out
    driven.ended(run)
    assert said(site) == before + then


def test_a_restart_is_not_listed_as_left_after_a_rollback(site):
    site.write("actions/bounce/action.yaml", {"summary": "Restart it.", "risk": "low"})
    site.write("actions/bounce/plan.ps1", "@{ changes = 'Restart it.' }")
    site.write("actions/bounce/apply.ps1", "@{ summary = 'Restarted.' }")
    site.add(switch({"action": "bounce"}, say("no rollback"), say("c", FAIL)))
    assert "It could not put back:" in by_hand(site).err
    assert [x["action"] for x in status(site)["left"]] == ["powershell"]


def test_a_step_that_was_tried_three_times_is_put_back_once(site):
    third_time = SAY + "; if (@(Get-Content $Folder/said).Count -lt 3) { throw 'not yet' }"
    tried = undoable("a", third_time, idempotent=True, retry={"attempts": 3, "wait": "0s"})
    site.add(manual(tried, say("b", FAIL), on_failure="rollback"))
    run = by_hand(site).json["id"]
    assert "nothing to put back" in site.run("undo", run).err
    assert (said(site), status(site)["left"]) == (["a", "a", "a", "b", "una"], [])


@pytest.mark.parametrize(("then", "expected"), [("deny", ["a", "una"]), ("pause", ["a"])])
def test_a_rung_that_did_not_help_is_put_back_if_the_next_is_refused_for_good(
    site, driven, then, expected
):
    site.add(manual(undoable("a"), name="first", on_failure="rollback"))
    site.add(manual(say("b", risk="high"), name="second"))
    site.add({key: x for key, x in watched(ladder=["first", "second"]).items() if key != "steps"})
    touch(site, "fault")
    run = driven.by_hand(waits=True)
    driven.pending()
    if then == "pause":
        site.run("pause")
    site.answer("deny" if then == "deny" else "approve")
    assert (driven.ended(run).owed, said(site)) == (None, expected)


def test_a_run_whose_verify_fails_lists_what_can_be_undone(site):
    site.add(watched(undoable("a"), say("b")))
    touch(site, "fault")
    ran = by_hand(site)
    assert (ran.json["outcome"], "It leaves 1 change in place" in ran.err) == ("escalated", True)
    assert [x["run"] for x in status(site)["left"]] == [ran.json["id"]]


def test_a_left_change_stays_listed_until_a_run_with_the_same_vars_succeeds(site):
    jammed = "param($Folder, $Text) if (Test-Path $Folder/jam) { throw 'jammed' }"
    site.add(manual(undoable("{{ pool }}"), say("", jammed), vars={"folder": "", "pool": "a"}))
    touch(site, "jam")
    run = by_hand(site).json["id"]
    remove(site, "jam")
    assert by_hand(site, "--var", "pool=b").code == 0
    assert [x["run"] for x in status(site)["left"]] == [run]
    assert (by_hand(site).code, status(site)["left"]) == (0, [])
