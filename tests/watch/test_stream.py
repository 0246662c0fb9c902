"""The one pipeline that watches a node: what its jobs can and cannot do to each other."""

import math
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from types import SimpleNamespace

import pytest

from remediator.common.loop import in_thread
from remediator.lab.winrm.endpoint import Endpoint
from remediator.lab.winrm.messages import not_found
from remediator.model.facts import EventFilter, Probe
from remediator.remote import events, stream, watch_shell
from remediator.remote import fleet as fleets
from remediator.remote.errors import Failed, Interrupted, NotSent, RemoteError
from remediator.remote.events import Batch
from remediator.remote.fleet import Fleet
from remediator.remote.watch import Reading, Scheduled, Watch
from tests.harness import node_entry
from tests.remote.support import until
from tests.watch.test_watcher import STALL, probing, stall

WANTED = [EventFilter("Application", "MSExchangeSA", (1031,))]


@pytest.fixture
def watch():
    with ExitStack() as stack:

        def watch(fleet, node="EXCH01", filters=(), **probes):
            probes = [x if isinstance(x, Probe) else own(name, x) for name, x in probes.items()]
            schedule = [Scheduled(probe, 0.1) for probe in probes]
            return stack.enter_context(closing(Watch(fleet, node, filters, {}, schedule, wait=1)))

        yield watch


def own(name, script, **more):
    return Probe(name, script=script, on_gateway=True, **more)


def samples(watch, name, count):
    found, deadline = [], time.monotonic() + 120
    while len(found) < count:
        assert time.monotonic() < deadline
        if isinstance(news := watch.next(1), Reading) and news.probe.name == name:
            found.append(news.sample)
    return found


@pytest.mark.slow
def test_a_probe_that_runs_out_of_time_is_unknown_and_read_again(open_lab, watch, monkeypatch):
    monkeypatch.setattr(fleets, "PROBE_TIMEOUT", 6)
    _, fleet = open_lab("windows")
    first, second = samples(watch(fleet, slow="Start-Sleep 9999"), "slow", 2)
    assert (first.value, second.value) == (None, None)
    assert second.detail == "EXCH01 did not answer in 6s; the script was stopped."


@pytest.mark.slow
def test_probes_that_cannot_be_stopped_are_ended_with_their_process(open_lab, watch, monkeypatch):
    monkeypatch.setattr(fleets, "PROBE_TIMEOUT", 6)
    monkeypatch.setattr(watch_shell, "STOP_WITHIN", 1)
    monkeypatch.setattr(watch_shell, "MAX_STUCK", 1)
    lab, fleet = open_lab("windows")
    watching = watch(fleet, quick="$PID", stuck="[Threading.Thread]::Sleep(9999999)")
    process = samples(watching, "quick", 1)[0].value
    with pytest.raises(Interrupted):
        samples(watching, "quick", 10_000)
    until(lambda: process not in [x.process.pid for x in lab["EXCH01"].endpoint.shells.values()])


def test_a_probe_leaves_nothing_behind_for_its_next_reading(open_lab, watch):
    script = """param($List)
        $left = "$global:Left$env:LEFT$($Node.Left)".Length + $List.Count - 1
        $global:Left = $env:LEFT = $Node.Left = 'x'; $null = $List.Add(2); $left"""
    _, fleet = open_lab("windows")
    watching = watch(fleet, dirty=own("dirty", script, parameters={"List": [1]}))
    assert [sample.value for sample in samples(watching, "dirty", 3)] == [0, 0, 0]


@pytest.mark.slow
def test_a_probe_that_ends_its_process_is_unknown_and_the_node_is_not_down(open_lab, watching):
    lab, fleet = open_lab("windows")
    site = watching.site(lab.inventory(), probing("Stop-Process $PID; Start-Sleep 99", "1h"), STALL)
    watching.start(fleet, site, "EXCH01")
    watching.until(lambda: watching.samples)
    stall(lab["EXCH01"], "still heard")
    watching.until(lambda: watching.events)
    assert ([sample.value for sample in watching.samples], watching.notices) == ([None], [])


def test_a_slow_probe_behind_a_gateway_delays_nothing_in_the_one_shell(
    open_lab, watch, monkeypatch
):
    monkeypatch.setattr(stream, "LOGON_SPACING", 0.5)
    lab, fleet = open_lab("2000")
    created = lab["JUMP01"].endpoint.requests["Create"]
    behind = watch(fleet, slow="Start-Sleep 9999", quick="$PID")
    read = samples(behind, "quick", 3)
    gateway = watch(fleet, "JUMP01", quick="$PID")
    behind.close()
    read += samples(gateway, "quick", 3)
    assert len({sample.value for sample in read}) == 1
    assert lab["JUMP01"].endpoint.requests["Create"] == created + 1


def test_a_refused_second_hop_is_tried_once_by_all_probes_and_events_go_on(
    open_lab, watching, tmp_path, monkeypatch
):
    monkeypatch.setattr(stream, "LOGON_SPACING", 100)
    lab, _ = open_lab("windows")
    inventory = lab.inventory()
    inventory["nodes"]["EXCH01"]["second_hop"] = {"username": "lab", "password": "has-expired"}
    tries = tmp_path / "tries"
    script = f"Add-Content '{tries}' x; throw 'Logon failure (0x8007052E)' # "
    site = watching.site(inventory, *(probing(script + name) for name in "abc"), STALL)
    with Fleet(site) as fleet:
        watching.start(fleet, site, "EXCH01")
        watching.until(lambda: len({sample.probe for sample in watching.samples}) == 3)
        stall(lab["EXCH01"], "still heard")
        watching.until(lambda: watching.events)
        watching.stop()
    assert tries.read_text().split() == ["x"]
    assert all("refused the logon" in sample.detail for sample in watching.samples)
    assert "EXCH01 is not answering" not in watching.notices


@pytest.mark.slow
def test_slow_probes_that_carry_a_password_are_not_started_together(
    open_lab, watching, watch, monkeypatch
):
    monkeypatch.setattr(stream, "LOGON_SPACING", 1)
    monkeypatch.setattr(fleets, "PROBE_TIMEOUT", 6)
    lab, _ = open_lab("windows")
    inventory = lab.inventory()
    inventory["nodes"]["EXCH01"]["second_hop"] = {"username": "lab", "password": "is-unproved"}
    with Fleet(watching.site(inventory)) as fleet:
        open_watch = watch(fleet, **{name: f"Start-Sleep 9999 # {name}" for name in "abc"})
        first, second, third = (samples(open_watch, name, 1)[0].time for name in "abc")
    assert min(second - first, third - second) > 0.9


@pytest.fixture
def logons(open_lab, monkeypatch):
    """Counts the second hop's logons, which are refused once `right` of them have been accepted."""
    lab, _ = open_lab("2000")
    count, authenticate = SimpleNamespace(right=math.inf, refused=0), lab.authenticate

    def counted(given):
        count.right -= 1
        count.refused += count.right < 0
        authenticate(["lab", "wrong"] if count.right < 0 else given)

    monkeypatch.setattr(lab, "authenticate", counted)
    return lab, count


@pytest.mark.parametrize("while_watched", [False, True])
def test_nodes_behind_a_gateway_do_not_each_offer_a_bad_password(
    logons, watching, monkeypatch, while_watched
):
    monkeypatch.setattr(stream, "LOGON_SPACING", 100)
    lab, count = logons
    inventory, names = lab.inventory(), [f"OLD{number}" for number in range(8)]
    entry = inventory["nodes"].pop("EXCH01") | {"address": "EXCH01"}
    inventory["nodes"] |= {name: dict(entry) for name in names}
    site = watching.site(inventory, STALL)
    with Fleet(site) as fleet:
        count.right = math.inf if while_watched else 0
        watching.start(fleet, site, *names, ready=while_watched)
        count.right = 0
        watching.until(lambda: len(watching.notices) == len(names))
        watching.stop()
    # Two jobs are under way, and one that is part way through a read asks once more for the cause.
    assert 0 < count.refused <= 4


def test_a_password_that_goes_bad_during_a_read_is_not_offered_for_each_log(logons, watching):
    lab, count = logons
    count.right = 1
    with Fleet(watching.site(lab.inventory())) as fleet, pytest.raises(Failed, match="refused"):
        fleet.events("EXCH01", [*WANTED, EventFilter("System")], {})
    assert count.refused == 2


def test_a_fault_in_answer_to_a_waiting_watch_is_explained(open_lab, watch, monkeypatch):
    lab, fleet = open_lab("windows")
    watched = watch(fleet, one="1")
    samples(watched, "one", 3)

    def refuse(request):
        raise not_found("shell")

    monkeypatch.setattr(lab["EXCH01"].endpoint.service, "dispatch", refuse)
    with pytest.raises(RemoteError) as raised:
        samples(watched, "one", 1000)
    assert "no longer has our shell" in str(raised.value)


def test_a_watch_that_is_slow_to_start_does_not_date_its_readings_back(
    open_lab, watch, monkeypatch
):
    script = watch_shell.join_scripts("scripts", "watch")
    slow = script.replace("begin {", "begin { Start-Sleep 4", 1)
    monkeypatch.setattr(watch_shell, "join_scripts", lambda *_: slow)
    _, fleet = open_lab("windows")
    asked = time.time()
    [sample] = samples(watch(fleet, one="1"), "one", 1)
    assert sample.time > asked + 4


def test_a_step_of_the_controllers_clock_moves_the_times_with_it(open_lab, watch, monkeypatch):
    _, fleet = open_lab("windows")
    watching, real = watch(fleet, one="1"), time.time
    samples(watching, "one", 1)
    monkeypatch.setattr(time, "time", lambda: real() - 3600)
    until(lambda: 0 <= time.time() - samples(watching, "one", 1)[0].time < 600)


@pytest.mark.slow
def test_ownership_from_before_a_pause_of_the_controller_is_asked_again(open_lab, monkeypatch):
    monkeypatch.setattr(stream, "TURN", 0.3)
    lab, fleet = open_lab("2003-cluster")
    asked, paused, answer = [], threading.Event(), lab._bridge.answer

    def answer_in_the_pause(request):
        if request["call"].startswith("wmi"):
            asked.append(time.monotonic())
            paused.wait(100)
        return answer(request)

    def pause_once_asked():
        if asked and not paused.is_set():
            paused.set()
            asked.append(time.monotonic())
            until(lambda: time.monotonic() - asked[-1] > 4)
            lab.cluster.owner = "EXCH02"

    monkeypatch.setattr(lab._bridge, "answer", answer_in_the_pause)
    monkeypatch.setattr(
        stream.Subscription, "wait_until_dealt_with", lambda _: in_thread(pause_once_asked)
    )
    schedule = [Scheduled(own("one", "1"), 3600, owner="needed")]
    with closing(Watch(fleet, "EXCH01", [], {}, schedule, wait=60)) as watch:
        while not isinstance(reading := watch.next(100), Reading):
            pass
    assert (reading.owner.value, reading.sample) == (0, None)


def test_a_reload_interrupts_only_a_watch_that_it_changes(open_lab, watching, watch):
    lab, _ = open_lab("windows")
    inventory = lab.inventory()
    with Fleet(watching.site(inventory)) as fleet:
        open_watch = watch(fleet, version="$Node.Vars.log_path.Length")
        fleet.update(replace(fleet.site))
        samples(open_watch, "version", 2)
        inventory["nodes"]["EXCH01"].setdefault("vars", {})["log_path"] = "E:"
        fleet.update(watching.site(inventory))
        with pytest.raises(Interrupted):
            samples(open_watch, "version", 1000)
        assert (
            samples(watch(fleet, version="$Node.Vars.log_path.Length"), "version", 1)[0].value == 2
        )


def test_a_node_reads_no_further_ahead_than_the_controller(open_lab, watch, monkeypatch):
    monkeypatch.setattr(events, "PAGE_EVENTS", 2)
    monkeypatch.setattr(watch_shell, "MAX_WRITTEN", 1)
    lab, fleet = open_lab("windows")
    requests, watching = lab["EXCH01"].endpoint.requests, watch(fleet, filters=WANTED)
    assert watching.next(100).events == []
    sent = requests["Send"]
    stall(lab["EXCH01"], "backlog", count=10)
    pages = []
    while sum(pages) < 10:
        assert requests["Send"] == sent + len(pages)
        batch = watching.next(100)
        assert isinstance(batch, Batch)
        pages.append(len(batch.events))
    assert max(pages) == 2


def test_constrained_language_mode_is_named_by_a_call_and_by_a_watch(
    pwsh, watching, watch, tmp_path
):
    init = tmp_path / "constrain.ps1"
    init.write_text("$ExecutionContext.SessionState.LanguageMode = 'ConstrainedLanguage'")
    with (
        Endpoint(pwsh, init) as endpoint,
        Fleet(watching.site({"nodes": {"N1": node_entry(endpoint, tmp_path)}})) as fleet,
    ):
        for call in (lambda: fleet.run("N1", "1"), lambda: watch(fleet, "N1").next(100)):
            with pytest.raises(NotSent, match=r"N1 is in Constrained Language Mode.*AppLocker"):
                call()
        until(lambda: not endpoint.shells)
