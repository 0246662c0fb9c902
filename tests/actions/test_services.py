"""Services on a Finnish Exchange 2003 server with no cluster."""

import math

import pytest

from remediator.lab.parts.services import Service
from remediator.model.plans import Risk, Status
from tests.actions.served import MTA, SA, STORE, serve

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with serve("2003", tmp_path_factory.mktemp("site"), culture="fi-FI") as served:
        yield served


@pytest.fixture
def site(served):
    return served.renewed()


def test_the_shell_is_finnish(site):
    assert site.fleet.run("EXCH01", "(1.5).ToString()") == "1,5"


def test_dependents_stop_first_and_only_those_that_ran_start_again(site):
    site.services[STORE].stop_takes = site.services[SA].start_takes = 0.4
    site.do("service.restart", name=SA)
    assert [(verb, name) for _, verb, name in site.journal()] == [
        ("stop", STORE),
        ("stop", MTA),
        ("stop", SA),
        ("start", SA),
        ("start", MTA),
        ("start", STORE),
    ]


def test_what_was_stopped_starts_again_when_a_later_dependent_hangs(site):
    site.services[MTA].stop_takes = math.inf
    summary = site.fail("service.restart", name=SA, timeout="300ms")
    assert f"{MTA} did not stop within 0.3 seconds" in summary
    assert summary.endswith(f"Up: {SA}, {STORE}. Down: {MTA} (StopPending).")
    assert not site.lab.changes(by="process")


def test_a_service_that_dies_as_it_starts_fails_the_restart(site):
    site.services[STORE].fails_to_start = True
    assert site.fail("service.restart", name=SA).endswith(f"Down: {STORE} (Stopped).")


def test_a_stuck_service_is_killed_where_that_is_allowed_and_shown(site):
    site.services[STORE].stop_takes = math.inf
    plan = site.plan("service.restart", name=SA, timeout="300ms", kill=True)
    assert plan.changes[-1].startswith("End the process")
    result = site.apply(plan)
    assert result.status == Status.APPLIED
    assert "was ended" in result.summary
    assert [change.name for change in site.lab.changes("end")] == ["store.exe"]
    assert site.services.running() >= {SA, STORE, MTA}


@pytest.mark.parametrize("state", ["Running", "Stop Pending"])
def test_a_service_whose_control_handler_hangs_is_killed(site, state):
    vars(site.services[STORE]).update(handler_blocks_in=state, stop_takes=math.inf)
    assert "was ended" in site.do("service.restart", name=SA, timeout="300ms", kill=True).summary
    assert [change.name for change in site.lab.changes("end")] == ["store.exe"]
    assert site.services.running() >= {SA, STORE, MTA}


def test_a_hung_control_handler_is_killed_from_a_gateway(tmp_path):
    with serve("2000", tmp_path) as site:
        vars(site.services["Spooler"]).update(handler_blocks_in="Running", stop_takes=math.inf)
        site.do("service.restart", name="Spooler", timeout="300ms", kill=True)
        assert site.journal() == [
            ("process", "end", "spoolsv.exe"),
            ("service manager", "start", "Spooler"),
        ]


def test_without_kill_a_hung_control_handler_is_reported(site):
    vars(site.services[STORE]).update(handler_blocks_in="Running", stop_takes=math.inf)
    summary = site.fail("service.restart", name=STORE, timeout="300ms")
    assert "does not answer the service manager, and may still stop later" in summary
    assert not site.lab.journal


def test_a_service_that_stops_after_the_request_timed_out_is_started_again(site):
    vars(site.services[STORE]).update(handler_blocks_in="Running", stop_takes=0.5)
    site.do("service.restart", name=STORE, kill=True)
    assert site.journal() == [("service manager", "start", STORE)]


def test_a_service_is_not_killed_because_anothers_handler_was_busy(site):
    site.services.blocked_for = 2
    site.do("service.restart", name=STORE, kill=True)
    assert [verb for _, verb, _ in site.journal()] == ["stop", "start"]


def test_nothing_is_killed_while_no_service_can_be_reached(site):
    site.services.blocked_for = 10**6
    summary = site.fail("service.restart", name=SA, timeout="300ms", kill=True)
    assert "no other service answers either" in summary
    assert not site.lab.journal


def test_a_service_is_asked_once_more_when_the_others_answer_again(site):
    site.services.blocked_for = 1
    site.do("service.restart", name="Spooler", timeout="1ms", kill=True)
    assert [verb for _, verb, _ in site.journal()] == ["stop", "start"]


def test_a_killed_dependent_that_windows_restarts_is_stopped_once_more(site):
    store = site.services[STORE]
    vars(store).update(stop_takes=math.inf, recovers=True, start_takes=0.3)
    store.on_start = lambda: vars(store).update(stop_takes=0)
    site.do("service.restart", name=SA, timeout="2s", kill=True)
    done = [(verb, name) for _, verb, name in site.journal()]
    assert done[:5] == [
        *[("stop", STORE), ("end", "store.exe")],
        *[("stop", STORE), ("stop", MTA), ("stop", SA)],
    ]


def test_a_dependent_that_comes_back_and_hangs_again_is_not_killed_twice(site):
    vars(site.services[STORE]).update(stop_takes=math.inf, recovers=True)
    summary = site.fail("service.restart", name=SA, timeout="300ms", kill=True)
    assert "was ended" in summary
    assert summary.endswith(f"Down: {STORE} (StopPending).")
    assert len(site.lab.changes("end")) == 1


def test_a_service_whose_crash_would_restart_the_computer_is_not_killed(site):
    vars(site.services[STORE]).update(stop_takes=math.inf, reboots=True)
    plan = site.plan("service.restart", name=SA, timeout="300ms", kill=True)
    assert "recovery action, which may run a program" in plan.changes[-2]
    assert plan.changes[-1].startswith(f"Never end the process of {STORE},")
    assert site.apply(plan).status == Status.FAILED
    assert not site.lab.changes("end")
    assert "restart the computer" in site.plan("service.restart", name=SA, kill=True).reason


def test_a_plan_says_when_it_could_not_read_a_recovery_action(site):
    site.services.recovery_denied = True
    plan = site.plan("service.restart", name=STORE, kill=True)
    assert "may restart the computer" in plan.changes[-1]
    assert "Access is denied" in plan.notes[0]


def test_a_service_that_windows_restarts_after_the_kill_counts_as_restarted(site):
    vars(site.services["Spooler"]).update(stop_takes=math.inf, recovers=True)
    site.do("service.restart", name="Spooler", timeout="300ms", kill=True)
    assert [verb for _, verb, _ in site.journal()] == ["stop", "end"]


def test_a_refused_stop_gives_windows_reason_and_kills_nothing(site):
    late = site.services.add(Service("Late", "Late", needs=[SA], state="Stopped"))
    site.services[MTA].on_stop = lambda: late.become("Running")
    summary = site.fail("service.restart", name=SA, kill=True)
    assert f"refused to stop {SA}: Other running services depend on {SA}" in summary
    assert not site.lab.changes("end")


@pytest.mark.parametrize("handler", ["", "Running"])
def test_a_process_that_hosts_other_services_is_never_killed(site, handler):
    vars(site.services["SMTPSVC"]).update(handler_blocks_in=handler, stop_takes=math.inf)
    summary = site.fail("service.restart", name="SMTPSVC", timeout="300ms", kill=True)
    assert "also hosts IISADMIN, RESvc" in summary
    assert not site.lab.changes("end")


@pytest.mark.parametrize(
    ("arrange", "name", "why"),
    [
        ({}, "MSExchange*", "no service named MSExchange*"),
        ({}, "WinRM", "would stop WinRM"),
        ({"start_mode": "Disabled"}, SA, f"{STORE} is disabled"),
        ({"state": "Stop Pending", "stop_takes": math.inf}, SA, "in the state StopPending"),
    ],
)
def test_a_restart_is_refused_with_its_reason(site, arrange, name, why):
    vars(site.services[STORE]).update(arrange)
    assert why in site.refusal("service.restart", name=name)


def test_a_dependent_started_since_the_plan_makes_it_stale(site):
    plan = site.plan("service.restart", name=SA)
    site.services["MSExchangeES"].state = "Running"
    assert site.apply(plan).status == Status.STALE
    assert not site.lab.journal


def test_a_restart_plan_reports_backup_software(site):
    assert site.plan("service.restart", name=SA).notes == []
    site.lab["EXCH01"].locks.hold("ntbackup", mode="open")
    assert "ntbackup.exe" in site.plan("service.restart", name=SA).notes[0]


def test_a_service_is_started_by_its_display_name(site):
    display = "O'Neil [päivitys] $(agent)"
    site.services.add(Service("it's\\odd", display, state="Stopped"))
    assert site.sample("service.running", name=display).value == 0
    plan = site.plan("service.start", name=display)
    assert plan.risk == Risk.LOW
    assert site.apply(plan).status == Status.APPLIED
    assert site.sample("service.running", name=display).value == 1
    assert site.plan("service.start", name=display).status == "nothing_to_do"


def test_a_disabled_or_missing_service_is_not_started(site):
    site.services["POP3Svc"].start_mode = "Disabled"
    assert "disabled" in site.refusal("service.start", name="POP3Svc")
    assert site.sample("service.running", name="Nothing").value is None
