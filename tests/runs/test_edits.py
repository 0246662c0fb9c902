"""An approval is for what was shown, whatever is then done to the site's files."""

import logging

import pytest
import yaml

from remediator.config.steps import Step
from remediator.lab.winrm.endpoint import Endpoint
from remediator.store import runs
from tests.harness import until
from tests.runs.playbooks import (
    CURE,
    HOLD,
    add_flag_action,
    flag,
    manual,
    marks,
    step,
    touch,
    watched,
)


def edit_node(site, **keys):
    inventory = yaml.safe_load((site.folder / "inventory/nodes.yaml").read_text())
    inventory["nodes"]["PRINT01"] |= keys
    site.write("inventory/nodes.yaml", inventory)


def asking(site, driven):
    site.add(watched(step(), step(CURE, risk="low"), groups=["print"]))
    site.set(policy={"mode": "act"})
    touch(site, "fault")
    driven.incident()
    return driven.pending()


@pytest.mark.parametrize("approved_first", [False, True])
def test_an_approval_does_not_follow_a_name_to_another_machine(pwsh, site, driven, approved_first):
    first = asking(site, driven)
    with Endpoint(pwsh) as other:
        edit_node(site, port=other.port, password=other.password)
        if approved_first:
            site.answer("approve")
        driven.reload()
        second = driven.pending()
        assert (second.id != first.id, marks(site), site.rows("operations")) == (True, 0, [])
        assert f"Machine: 127.0.0.1 port {other.port} as " in site.run("approvals").out


@pytest.mark.parametrize("edit", [{"username": "another"}, {"receipt_dir": "elsewhere"}])
def test_nor_to_another_account_or_receipt_folder(site, driven, edit):
    site.add(manual())
    driven.by_hand(waits=True)
    first = driven.pending()
    site.answer("approve")
    edit_node(site, **edit)
    driven.reload()
    assert (driven.pending().id != first.id, site.rows("operations")) == (True, [])


def test_nor_to_another_default_of_the_action(site, driven):
    add_flag_action(site)
    site.add(manual(flag(risk="high")))
    driven.by_hand(waits=True)
    first = driven.pending()
    site.answer("approve")
    declared = site.folder / "actions/flag/action.yaml"
    declared.write_text(declared.read_text().replace("folder: {}", "folder: {default: x}"))
    driven.reload()
    assert (driven.pending().id != first.id, site.rows("operations")) == (True, [])


def test_a_recorded_change_is_not_sent_to_a_machine_that_a_reload_has_put_in(site, driven):
    site.add(manual())
    id = driven.by_hand(yes=True)
    driven.until(lambda: site.rows("operations"))
    edit_node(site, receipt_dir=str(site.folder / "elsewhere"))
    driven.reload()
    driven.ended(id)
    assert [x.result["status"] for x in site.rows("operations")] == ["stale", "applied"]
    assert (len(site.rows("approvals")), marks(site)) == (2, 1)


@pytest.mark.slow
def test_after_a_kill_the_receipt_is_asked_where_the_change_was_sent(site):
    site.add(watched(step(HOLD, risk="low"), step(CURE, risk="low")))
    site.set(policy={"mode": "act"})
    touch(site, "fault")
    with site.spawn("daemon"):
        until(lambda: marks(site))
    edit_node(site, receipt_dir=str(site.folder / "elsewhere"))
    with site.daemon():
        until(lambda: "the receipt of" in site.rows("runs")[0].waiting_for)
        touch(site, "go")
        assert site.outcome() == "resolved"
    assert (marks(site), len(site.rows("operations"))) == (2, 2)


REMOVALS = {
    "the playbook fix has been removed": lambda site: (site.folder / "playbooks/fix.yaml").unlink(),
    "no longer in a group that fix is for": lambda site: edit_node(site, groups=[]),
    "the inventory no longer has PRINT01": lambda site: site.write("inventory/nodes.yaml", {}),
}


@pytest.mark.parametrize("why", REMOVALS)
def test_a_waiting_plan_is_withdrawn_with_its_playbook_or_its_node(site, driven, caplog, why):
    approval = asking(site, driven)
    REMOVALS[why](site)
    refused = site.run("approve", approval.id)
    assert (refused.code, why in refused.err) == (3, True)
    driven.reload()
    run = driven.ended(approval.run)
    assert (run.outcome, why in run.reason, marks(site)) == ("cancelled", True, 0)
    status = site.run("status", "--json").json
    assert (status["approvals"], status["incidents"]) == ([], [])
    assert [x for x in caplog.records if x.levelno >= logging.WARNING] == []


@pytest.mark.parametrize("edit", [{"groups": ["web"]}, {"trigger": None}])
def test_a_match_from_before_an_edit_changes_nothing_that_is_no_longer_watched(site, driven, edit):
    site.add(watched(step(CURE, risk="low")) | edit)
    site.set(policy={"mode": "act"})
    touch(site, "fault")
    run = driven.ended(driven.incident()[1])
    assert (run.outcome, marks(site), site.rows("operations")) == ("cancelled", 0, [])


def test_later_unattended_steps_go_with_their_playbook(site, driven):
    approval = asking(site, driven)
    site.answer("approve")
    driven.until(lambda: site.rows("operations"))
    (site.folder / "playbooks/fix.yaml").unlink()
    driven.reload()
    assert (driven.ended(approval.run).outcome, marks(site)) == ("cancelled", 1)


def test_a_person_can_run_a_playbook_that_the_daemon_has_not_loaded_yet(site, driven):
    stale = driven.controller.site
    site.add(manual(step(risk="low")))
    driven.engine.take = lambda id: None
    id = driven.by_hand()
    driven.controller.site = stale
    assert driven.ended(id).outcome == "done"


def test_after_an_edit_the_approver_is_told_that_the_plan_is_from_the_old_text(site, driven):
    approval = asking(site, driven)
    assert "old text" not in site.run("approvals").out
    site.add(watched(step("param($Folder) throw 'edited'"), groups=["print"]))
    assert "from the old text" in site.run("approvals").out
    driven.reload()
    driven.until(lambda: site.records("approval.outdated"))
    assert "from the old text" in site.notices()[-1]
    assert "from the old text" in site.run("approve", approval.id).out
    assert (driven.ended(approval.run).outcome, marks(site)) == ("resolved", 2)
    assert len(site.records("approval.outdated")) == 1


def _another_undo(site):
    other = "@{ action = 'flag'; parameters = @{ folder = \"$Folder/.\"; up = $false } }"
    script = site.folder / "actions/flag/apply.ps1"
    script.write_text(
        script.read_text().replace("summary = 'up'", f"summary = 'up'; undo = {other}")
    )


def _edit_script(site):
    script = site.folder / "actions/flag/apply.ps1"
    script.write_text(script.read_text() + "\n# Edited.")


@pytest.mark.parametrize(
    ("before", "after", "asks"),
    [
        (None, None, False),
        (_another_undo, None, True),
        (None, _edit_script, True),
        (None, lambda site: edit_node(site, receipt_dir=str(site.folder / "elsewhere")), True),
    ],
    ids=["as approved", "another call", "another script", "another place"],
)
def test_a_timed_undo_is_unattended_only_as_it_was_approved(site, driven, before, after, asks):
    add_flag_action(site)
    site.add(manual(flag(undo_after="1h")))
    (before or id)(site)
    driven.ended(driven.by_hand())
    (after or id)(site)
    driven.reload()
    with site.db.write() as tx:
        tx.exec_driver_sql("UPDATE undos SET due_at = 1")
    driven.until(lambda: site.rows("approvals") or site.records("undo.done"))
    assert (bool(site.rows("approvals")), (site.folder / "spool/flag").exists()) == (asks, asks)


def test_a_timed_undo_that_is_denied_is_not_asked_for_again(site, driven):
    add_flag_action(site)
    _another_undo(site)
    site.add(manual(flag(undo_after="1ms")))
    driven.by_hand()
    approval = driven.pending()
    site.answer("deny")
    assert driven.ended(approval.run).outcome == "denied"
    assert site.run("status", "--json").json["undos"] == []


def test_a_stored_run_does_not_change_with_a_default(site, driven):
    site.add(watched(step(retry={}, idempotent=True)))
    _, id = driven.incident()
    [row] = site.rows("runs")
    [stored] = row.spec["rungs"][0]["steps"]
    assert stored.keys() == {field.alias or key for key, field in Step.model_fields.items()}
    assert (stored["retry"], row.spec["playbook"]["cooldown"]) == (
        {"attempts": 3, "wait": "2s"},
        "15m",
    )
    with site.db.read() as tx:
        assert runs.spec_of(tx, id).as_stored() == row.spec
