"""A fix takes the shell of the watch, which goes on in a new one."""

from contextlib import ExitStack
from dataclasses import replace

import pytest

from remediator.common.threads import in_background
from remediator.config.settings import Settings
from remediator.lab.world import Lab
from remediator.model.facts import Probe
from remediator.model.plans import Status
from remediator.remote import jobs, own_scripts, session, watch_shell
from remediator.remote.fleet import Fleet
from tests.remote.support import count, counting, scripted
from tests.watch.test_watcher import STALL, stall

NODE = "EXCH01"


@pytest.fixture
def watched(pwsh, watching, monkeypatch):
    """Starts to watch a node, with a probe whose value is its PowerShell's process id."""
    # On a busy machine even a quick probe would else send the fix to a new shell.
    monkeypatch.setattr(jobs, "PROBE_WAIT", 100)
    with ExitStack() as stack:

        def watched(mode="act", probe="$PID", ready=True):
            lab = stack.enter_context(Lab("windows"))
            probed = {"probes": {"mine": {"script": probe, "every": "200ms"}}}
            probed["trigger"] = {"probe": "mine", "below": 0}
            site = with_mode(watching.site(lab.inventory(), STALL, probed), mode)
            fleet = stack.enter_context(Fleet(site))
            stack.callback(watching.stop)
            watching.start(fleet, site, NODE)
            watching.until(lambda: watching.samples or not ready)
            return lab[NODE], fleet

        yield watched


def with_mode(site, mode):
    return replace(site, settings=Settings.model_validate({"policy": {"mode": mode}}))


def process_of_a_fix(fleet):
    result = fleet.apply(scripted(fleet, "$PID", node=NODE), timeout=120)
    assert result.status == Status.APPLIED
    return result.value


def test_an_idle_node_has_one_shell_and_each_first_fix_takes_it(watched, watching, monkeypatch):
    server, fleet = watched()
    for _ in range(2):
        watching.until(lambda: len(server.endpoint.shells) == 1)
        first = watching.samples[-1].value
        assert process_of_a_fix(fleet) == first
        watching.until(lambda first=first: watching.samples[-1].value != first)
        assert process_of_a_fix(fleet) == first
        with monkeypatch.context() as patch:
            patch.setattr(session, "MAX_IDLE", 0)
            watching.until(lambda: len(server.endpoint.shells) == 1)
    assert server.endpoint.requests["Create"] == 3
    assert all(sample.value for sample in watching.samples)
    assert watching.notices == []


def test_a_watch_keeps_its_shell_until_a_fix_may_follow(watched, watching):
    server, fleet = watched("observe")
    assert server.endpoint.requests["Command"] == 1
    first = watching.samples[-1].value
    fleet.update(with_mode(fleet.site, "act"))
    watching.until(lambda: watching.samples[-1].value != first)
    second = watching.samples[-1].value
    assert process_of_a_fix(fleet) == second


def test_events_are_heard_during_a_change_even_before_the_next_shell_is_open(
    watched, watching, tmp_path, monkeypatch
):
    server, fleet = watched()
    first, go = watching.samples[-1].value, (tmp_path / "open").as_posix()
    wait = f"begin {{ while (-not (Test-Path '{go}')) {{ Start-Sleep -Milliseconds 30 }}"
    slow = watch_shell.join_scripts("scripts", "watch").replace("begin {", wait, 1)
    monkeypatch.setattr(watch_shell, "join_scripts", lambda *_: slow)
    change = counting(fleet, tmp_path, wait=True, node=NODE)
    applying = in_background(lambda: fleet.apply(change, timeout=300))
    watching.until(lambda: count(tmp_path) and server.endpoint.requests["Create"] >= 2)
    watching.settle(NODE)
    probes = len(watching.samples)
    stall(server, "in the old shell")
    watching.until(lambda: watching.events)
    watching.settle(NODE)
    assert len(watching.samples) == probes
    (tmp_path / "open").touch()
    watching.until(lambda: watching.samples[-1].value != first)
    stall(server, "in the new shell")
    watching.until(lambda: len(watching.events) >= 2)
    watching.settle(NODE)
    assert (len(watching.events), applying.done()) == (2, False)
    (tmp_path / "go").touch()
    assert (applying.result(120).status, count(tmp_path, "ended")) == (Status.APPLIED, 1)


@pytest.mark.parametrize("what", ["the watch stops", "the connections break"])
def test_a_change_in_the_watchs_shell_runs_to_its_end(watched, watching, tmp_path, what):
    server, fleet = watched()
    change = counting(fleet, tmp_path, wait=True, node=NODE)
    applying = in_background(lambda: fleet.apply(change, timeout=300))
    watching.until(lambda: count(tmp_path))
    if what == "the watch stops":
        watching.stop()
        watching.start(fleet, fleet.site, NODE)
    else:
        server.endpoint.cut_connections()
        watching.settle(NODE)
    assert not count(tmp_path, "ended")
    (tmp_path / "go").touch()
    assert (applying.result(120).status, count(tmp_path)) == (Status.APPLIED, 1)


def test_a_change_is_not_sent_if_it_was_given_up_during_its_logon(watched, watching, tmp_path):
    server, fleet = watched()
    change, endpoint = counting(fleet, tmp_path, node=NODE), server.endpoint
    before = set(endpoint.connections)
    endpoint.answering.clear()
    result = fleet.apply(
        change, timeout=120, stop=lambda: bool(endpoint.connections - before), first=True
    )
    endpoint.answering.set()
    assert result.status == Status.NOT_SENT
    assert (process_of_a_fix(fleet) > 0, count(tmp_path)) == (True, 0)


def test_a_logon_that_fails_leaves_no_doubt_that_nothing_was_sent(watched, tmp_path):
    server, fleet = watched()
    change = counting(fleet, tmp_path, node=NODE)
    server.endpoint.error_page = 503
    assert fleet.apply(change, timeout=120, first=True).status == Status.NOT_SENT


@pytest.mark.parametrize("script", ["Start-Sleep 9999", "[Environment]::Exit(1)"])
def test_a_node_whose_warm_up_hangs_or_fails_is_watched_and_fixed(
    watched, watching, monkeypatch, script
):
    job = own_scripts._empty_step()
    job = replace(job, request=job.request | {"Script": script, "Parameters": {}})
    monkeypatch.setattr(own_scripts, "_empty_step", lambda: job)
    monkeypatch.setattr(watch_shell, "WARM_UP_WITHIN", 3)
    server, fleet = watched()
    watching.until(lambda: len(server.endpoint.shells) == 1)
    assert server.endpoint.requests["Create"] == 2
    assert (process_of_a_fix(fleet), watching.notices) == (watching.samples[0].value, [])


def test_a_change_does_not_start_beside_a_probe_that_still_runs(
    watched, watching, tmp_path, monkeypatch
):
    monkeypatch.setattr(jobs, "PROBE_WAIT", 0.1)
    began, go = tmp_path / "began", tmp_path / "go"
    wait = f"while (-not (Test-Path '{go}')) {{ Start-Sleep -Milliseconds 30 }}"
    _, fleet = watched(probe=f"Add-Content '{began}' $PID; {wait}; 1", ready=False)
    watching.until(lambda: count(tmp_path))
    assert str(process_of_a_fix(fleet)) not in began.read_text().split()
    go.touch()
    watching.until(lambda: len(watching.samples) >= 3)
    assert {sample.value for sample in watching.samples} == {1}


@pytest.mark.parametrize(("timeout", "taken"), [(3600, True), (3601, False)])
def test_a_change_gets_a_shell_that_would_outlive_its_controller_by_twice_its_timeout(
    watched, watching, timeout, taken
):
    _, fleet = watched()
    result = fleet.apply(scripted(fleet, "$PID", node=NODE), timeout=timeout)
    assert result.status == Status.APPLIED
    assert (result.value == watching.samples[0].value) == taken


def test_a_change_does_not_start_in_a_shell_that_another_controller_may_delete(
    watched, watching, monkeypatch
):
    _, fleet = watched()
    monkeypatch.setattr(fleet._links._records, "keep_for_change", lambda _: False)
    assert process_of_a_fix(fleet) != watching.samples[0].value


def test_the_reading_before_a_fix_leaves_it_the_watchs_shell(watched, watching):
    _, fleet = watched()
    first = watching.samples[-1].value
    assert fleet.sample(NODE, Probe("mine", script="$PID"), target=NODE).value == first
    assert process_of_a_fix(fleet) == first
