"""A stopped run and the new one that takes its incident on, and rungs with their own terms."""

import pytest

from tests.runs.playbooks import (
    CURE,
    MARK,
    add_flag_action,
    by_hand,
    flag,
    manual,
    marks,
    step,
    touch,
    watched,
)

ACT = {"mode": "act"}


def ladder(site, *last_steps):
    site.add(manual(step(risk="low"), name="first"))
    site.add(manual(*last_steps, name="second"))
    playbook = watched(ladder=["first", "second"])
    site.add({key: value for key, value in playbook.items() if key != "steps"})
    site.set(policy=ACT)
    touch(site, "fault")


def paused_at_the_question(site, driven):
    incident, run = driven.incident()
    driven.pending()
    site.run("pause")
    site.answer("approve")
    assert driven.ended(run).outcome == "blocked"
    return incident


def test_when_a_pause_lifts_a_new_run_begins_at_the_rung_that_it_stopped(site, driven):
    ladder(site, step(CURE))
    incident = paused_at_the_question(site, driven)
    assert "a new run goes on from second" in site.notices()[-1]
    site.run("resume")
    again = driven.pending()
    assert marks(site) == 1
    site.answer("approve")
    assert (driven.ended(again.run).outcome, marks(site)) == ("resolved", 2)
    story = site.run("show", incident, "--json").json
    assert [run["outcome"] for run in story["runs"]] == ["blocked", "resolved"]


def test_inside_a_rung_it_takes_a_retry_which_repeats_no_step(site, driven):
    ladder(site, step(risk="low"), step(CURE))
    incident = paused_at_the_question(site, driven)
    assert f"remediate retry {incident}" in site.notices()[-1]
    site.run("resume")
    seen = len(site.rows("samples"))
    driven.until(lambda: len(site.rows("samples")) > seen + 2)
    assert (len(site.rows("runs")), marks(site)) == (1, 2)

    site.add(manual(step(f"{MARK} # edited", risk="low"), step(CURE), name="second"))
    assert "which has been edited since" in site.run("retry", incident).err
    site.add(manual(step(risk="low"), step(CURE), name="second"))
    run = site.run("retry", incident, "--json").json["run"]
    driven.pending()
    site.answer("approve")
    assert (driven.ended(run).outcome, marks(site)) == ("resolved", 3)


def test_a_manual_run_that_a_pause_stopped_stays_ended(site, driven):
    site.add(manual(step(risk="low")))
    site.run("pause")
    id = driven.ended(driven.by_hand()).id
    site.run("resume")
    assert "will not go on by itself" in site.run("show", id).out
    assert [run.wake_at for run in site.rows("runs")] == [None]
    assert "not an incident's run" in site.run("retry", id).err


@pytest.mark.parametrize(
    ("policy", "outcome"), [({}, "planned"), (ACT | {"approval_timeout": "1ms"}, "expired")]
)
def test_retry_gives_an_open_incident_a_new_run(site, driven, policy, outcome):
    site.add(watched())
    site.set(policy=policy)
    touch(site, "fault")
    incident, run = driven.incident()
    assert driven.ended(run).outcome == outcome
    site.set(policy=ACT)
    driven.reload()
    assert site.run("retry", incident, "--reason", "I am awake now").code == 0
    assert "under way" in site.run("retry", incident).err
    approval = driven.pending()
    site.answer("approve")
    assert (driven.ended(approval.run).outcome, marks(site)) == ("resolved", 1)
    assert "I am awake now" in site.record("incident.retried")["summary"]
    assert "is closed" in site.run("retry", incident).err


def test_what_was_denied_is_not_retried(site, driven):
    site.add(watched())
    site.set(policy=ACT)
    touch(site, "fault")
    incident, run = driven.incident()
    driven.pending()
    site.answer("deny")
    driven.ended(run)
    refused = site.run("retry", incident)
    assert (refused.code, "ended as denied" in refused.err, len(site.rows("runs"))) == (2, True, 1)


@pytest.mark.parametrize("mode", ["off", "observe"])
def test_a_rung_whose_own_mode_is_not_act_is_passed_over(site, driven, mode):
    ladder(site, step(CURE, risk="low"))
    site.set(policy=ACT | {"overrides": [{"playbooks": ["first"], "mode": mode}]})
    assert (driven.ended(driven.incident()[1]).outcome, marks(site)) == ("resolved", 1)
    assert f"an override sets this rung's mode to `{mode}`" in site.notices()[0]


def test_a_rung_that_forbids_self_approval_does_so_in_a_ladder(site):
    ladder(site, step(CURE))
    site.set(policy={"overrides": [{"playbooks": ["second"], "self_approval": False}]})
    assert (by_hand(site, "--yes").json["outcome"], marks(site)) == ("blocked", 1)
    assert "someone else must approve it" in site.record("vote.refused")["summary"]


def test_a_ladder_that_was_reordered_does_not_come_to_a_rung_again(site, driven):
    ladder(site, step(CURE))
    incident = paused_at_the_question(site, driven)
    reordered = watched(ladder=["second", "first"])
    site.add({key: value for key, value in reordered.items() if key != "steps"})
    driven.reload()
    site.run("resume")
    driven.until(lambda: "would now come to first again" in site.notices()[-1])
    assert (site.run("retry", incident).code, len(site.rows("runs"))) == (2, 1)


def test_the_undo_of_a_rung_keeps_that_rungs_terms(site):
    add_flag_action(site)
    site.add(manual(flag(), name="raise"))
    playbook = watched(ladder=["raise"])
    site.add({key: value for key, value in playbook.items() if key != "steps"})
    site.set(policy={"overrides": [{"playbooks": ["raise"], "unattended": "none"}]})
    run = by_hand(site, "--yes").json["id"]
    assert site.run("undo", run, "--json").json["outcome"] == "blocked"
