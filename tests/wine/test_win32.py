"""The real P/Invoke class, behind file.release, against real handles, locks and services."""

from functools import partial

import pytest

from remediator.model.plans import Risk, Status

pytestmark = pytest.mark.system


@pytest.mark.parametrize(
    ("mode", "error"),
    [("range", 33), ("tail", 33), ("exclusive", 32), ("deny-write", 32), ("writer", 32)],
)
def test_a_holder_is_found_and_ended(wine, mode, error):
    node, log = wine.node, wine.new_log()
    assert node.sample(path=log).value == 0
    pid = wine.hold(log, mode)
    assert node.sample(path=log).value == 1

    plan = node.plan(path=log)
    (holder,) = plan.evidence["holders"]
    assert (holder["process"], holder["pid"], holder["class"]) == ("holder", pid, "other")
    assert holder["user"] == node.run("[Security.Principal.WindowsIdentity]::GetCurrent().Name")
    assert f"(error {error})" in plan.notes[0]

    result = node.apply(plan)
    assert result.status == Status.APPLIED, result.summary
    assert not wine.alive(pid)
    assert node.plan(path=log).status == "nothing_to_do"
    assert node.run("param($P) (Get-Item $P).Length", P=log) == 28


def test_a_holder_is_found_under_another_name_of_the_file(wine):
    log = wine.new_log()
    link = wine.drive / "журнал [1] $(x).log"
    link.hardlink_to(wine.drive.joinpath(*log.split("\\")[1:]))
    pid = wine.hold(log, "range")
    plan = wine.node.plan(path=rf"c:\{link.name.upper()}")
    assert [holder["pid"] for holder in plan.evidence["holders"]] == [pid]


def test_a_protected_process_is_named_and_its_own_writing_is_no_lock(wine):
    locked, written = wine.new_log(), wine.new_log()
    pid = wine.hold(locked, "exclusive", "store")
    plan = wine.node.plan(path=locked)
    assert plan.status == "cannot"
    assert f"store (PID {pid}" in plan.reason

    wine.hold(written, "writer", "EdgeTransport")
    wine.hold(written, "open", "MsMpEng")
    assert wine.node.sample(path=written).value == 0


def test_a_process_with_another_start_time_is_not_ended(wine):
    log = wine.new_log()
    pid = wine.hold(log, "range")
    # Planning loads the class into the shell.
    plan = wine.node.plan(path=log)
    end = "param($Id) $w = [Remediator.Win32]; $w::EndProcess($Id, $w::StartTime($Id) - 1, 1000)"
    assert wine.node.run(end, Id=pid) is False
    assert wine.alive(pid)
    assert wine.node.apply(plan).status == Status.APPLIED


def test_a_scan_past_its_deadline_says_what_it_missed(wine):
    log = wine.new_log()
    wine.hold(log, "range")
    plan = wine.node.plan(path=log)
    assert wine.node.run("param($P) [Remediator.Win32]::ScanHandles($P, 0).Missed", P=log) > 0
    assert wine.node.apply(plan).status == Status.APPLIED


def test_a_service_is_stopped_through_the_service_manager_and_started_again(wine):
    node, log = wine.node, wine.new_log()
    pid = wine.hold(log, "range", "beremote", service="BackupAgent")
    plan = node.plan(path=log)
    assert plan.risk == Risk.HIGH
    assert f"PID {pid}" in plan.changes[0]
    assert "Stop the service BackupAgent" in plan.changes[0]

    result = node.apply(plan)
    assert result.status == Status.APPLIED, result.summary
    assert node.sample(path=log).value == 0

    (undo,) = result.undo
    assert node.apply(node.fleet.plan(node.name, undo)).status == Status.APPLIED
    assert node.fleet.plan(node.name, undo).status == "nothing_to_do"


def test_process_stop_ends_the_process_that_it_planned(wine):
    pid, plan = wine.hold(wine.new_log(), "range"), partial(wine.node.plan, "process.stop")
    assert "may be Remediator's own" in plan(name="pwsh", id=int(wine.node.run("$PID"))).reason
    result = wine.node.apply(plan(name="holder.exe", id=pid))
    assert result.summary == f"Ended holder (PID {pid})."
    assert not wine.alive(pid)
    assert wine.node.run("[Remediator.Win32]::IsShuttingDown()") is False
