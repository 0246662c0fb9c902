"""A page, a ticket and a webhook follow real runs, for each way in which an incident closes."""

from contextlib import contextmanager

import pytest

from remediator.lab.winrm.endpoint import Endpoint
from remediator.notify.dispatcher import Dispatcher
from tests.harness import TestSite, node_entry
from tests.runs.driven import Driven
from tests.runs.playbooks import CURE, manual, step, watched


@pytest.fixture(scope="module")
def endpoint(pwsh):
    with Endpoint(pwsh) as endpoint:
        yield endpoint


@pytest.fixture
def driven(endpoint, tmp_path, pager, snow, hook):
    node = node_entry(endpoint, tmp_path / "receipts", vars={"folder": str(tmp_path)})
    (tmp_path / "fault").touch()
    site = TestSite(
        tmp_path,
        {"nodes": {"PRINT01": node}},
        watched(step(CURE, risk="high"), verify={"probe": "fault", "below": 1, "timeout": "1m"}),
        policy={"mode": "act"},
        web={"url": "https://remediator.example.org"},
        notify=[{"url": pager.route, "severity": "critical"}, snow.route(), hook.route()],
    )
    with Driven(site) as driven:
        yield driven


def send(driven):
    dispatcher = Dispatcher(driven.site.db, lambda: driven.controller.site)
    dispatcher.start()
    dispatcher.stop(timeout=120)


@contextmanager
def one_page_and_ticket(driven, pager, snow, hook):
    id, _ = driven.incident()
    approval = driven.pending()
    send(driven)
    assert (pager.statuses, [x["state"] for x in snow.tickets]) == (["triggered"], ["1"])
    yield approval
    driven.until(lambda: driven.site.rows("incidents", id=id)[0].closed_at)
    send(driven)
    assert (pager.statuses, [x["state"] for x in snow.tickets]) == (["resolved"], ["6"])
    assert hook.types.count("incident.closed") == 1
    assert hook.events[-1]["data"]["fixed"] is (
        snow.tickets[0]["close_code"] == "Solution provided"
    )
    assert not driven.site.records("notice.failed")


def test_an_approved_fix(driven, pager, snow, hook):
    with one_page_and_ticket(driven, pager, snow, hook) as approval:
        driven.site.vote(approval.id, "postmaster")
    [ticket] = snow.tickets
    assert [note.split()[1] for note in ticket["notes"]] == [
        "plan.made",
        "approval.asked",
        "approval.approved",
        "operation.sent",
        "operation.applied",
        "verify.held",
        "incident.closed",
        "run.ended",
    ]
    assert "is approved by postmaster" in ticket["notes"][2]
    assert ticket["close_code"] == "Solution provided"
    assert ticket["close_notes"].startswith("Fixed by Remediator.")
    assert approval.plan["changes"][0].splitlines()[0] in ticket["close_notes"]
    assert hook.types == ["approval.asked", "run.ended", "incident.closed"]
    for event in hook.events:
        about = [event["data"][x] for x in ("incident", "run", "node", "playbook")]
        assert about == [approval.incident, approval.run, "PRINT01", "fix"]
    assert [x["data"]["outcome"] for x in hook.events] == [None, "resolved", "resolved"]


@pytest.mark.parametrize("scheduled", [True, False])
def test_a_failure_that_closes_its_incident_stays_open_until_a_later_run_goes_well(
    driven, pager, snow, hook, scheduled
):
    def run(script):
        trigger = {"schedule": "0 3 * * *"} if scheduled else {"event": {"source": "X", "id": 1}}
        driven.site.add(manual(step(script, risk="low"), trigger=trigger, cooldown="0s"))
        driven.ended(driven.incident(scheduled=scheduled)[1])
        send(driven)

    run("param($Folder) throw 'No.'")
    assert (pager.statuses, snow.tickets[0]["state"]) == (["triggered"], "1")
    assert (hook.types[-1], hook.events[-1]["data"]["outcome"]) == ("incident.closed", "failed")
    run(CURE)
    assert (pager.statuses, snow.tickets[0]["state"]) == (["resolved"], "6")
    assert snow.tickets[0]["close_code"] == "No resolution provided"


@pytest.mark.parametrize("way", ["healthy", "no playbook"])
def test_a_failed_cleanup_pages_although_the_incident_closes(driven, pager, snow, way):
    site, verify = driven.site, {"probe": "fault", "below": 1, "timeout": "1m"}
    steps = [step(CURE, risk="low"), *([step(CURE, risk="high")] if way == "no playbook" else [])]
    cleanup = {"finally": [step("param($Folder) throw 'No.'", risk="low")]}
    site.add(watched(*steps, verify=verify, **cleanup))
    id, run = driven.incident()
    if way == "no playbook":
        approval = driven.pending()
        (site.folder / "playbooks/fix.yaml").unlink()
        driven.reload()
        site.vote(approval.id, "postmaster")
    assert driven.ended(run).outcome == "failed"
    driven.until(lambda: site.rows("incidents", id=id)[0].closed_at)
    send(driven)
    assert (pager.statuses, snow.tickets[0]["state"]) == (["triggered"], "1")


@pytest.mark.parametrize("way", ["cleared by itself", "by hand", "no playbook", "no node"])
def test_an_incident_that_closes_with_no_fix(driven, pager, snow, hook, way):
    site = driven.site
    with one_page_and_ticket(driven, pager, snow, hook) as approval:
        if way == "cleared by itself":
            (site.folder / "fault").unlink()
        elif way == "by hand":
            assert site.run("close", approval.incident, "--reason", "A false alarm").code == 0
        else:
            if way == "no node":
                site.write("inventory/nodes.yaml", {"nodes": {}})
            else:
                (site.folder / "playbooks/fix.yaml").unlink()
            driven.reload()
            site.vote(approval.id, "postmaster")
    [ticket] = snow.tickets
    assert ticket["close_code"] == "No resolution provided"
    assert ticket["close_notes"].startswith("Not fixed by Remediator")
    assert ("A false alarm" in ticket["close_notes"]) == (way == "by hand")
