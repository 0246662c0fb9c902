"""A thread of the daemon that fails is started again, and a person is told if it keeps failing."""

import json
import threading

import pytest
import requests
import uvicorn

from remediator.common import background
from remediator.common.background import Job, Supervisor
from remediator.daemon import health
from remediator.engine.engine import Engine
from remediator.notify import routing
from remediator.web.server import serving
from tests.evidence.receivers import web_server
from tests.harness import free_port, until


@pytest.fixture(autouse=True)
def _soon(monkeypatch):
    monkeypatch.setattr(background, "FIRST_WAIT", 0.01)
    monkeypatch.setattr(background, "KEEPS_FAILING", 0.1)
    monkeypatch.setattr(health, "LOOK_EVERY", 0.02)


@pytest.fixture
def chat(site):
    with web_server() as server:
        site.set(notify=f"json://127.0.0.1:{server.port}")
        yield server


def titles(chat):
    return [json.loads(body)["title"] for _, body in chat.heard]


def break_while(monkeypatch, owner, name, fault):
    """The function does `fault` first, for as long as the returned event is set."""
    broken, real = threading.Event(), getattr(owner, name)

    def faulty(*arguments):
        if broken.is_set():
            fault()
        return real(*arguments)

    monkeypatch.setattr(owner, name, faulty)
    return broken


def crash():
    raise SystemExit("https://example.invalid/hunter2")


def test_the_wait_doubles_up_to_a_limit_and_starts_afresh_after_a_good_step(caplog):
    waits, steps = [], iter([crash] * 4 + [lambda: 7, crash, lambda: None])

    class Counting(threading.Event):
        def wait(self, timeout=None):
            waits.append(timeout)

    job = Job(Supervisor(), "It", lambda: next(steps)(), stopping=Counting(), longest_wait=0.04)
    job.start().join()
    assert waits == [0.01, 0.02, 0.04, 0.04, 7, 0.01]
    assert caplog.text.count("It broke") == 2


def test_a_job_that_gives_way_rests_after_it_is_woken_but_not_once_it_is_stopped(monkeypatch):
    monkeypatch.setattr(background, "GIVE_WAY", 3600)
    done, woken = [], threading.Event()
    job = Job(
        Supervisor(),
        "It",
        lambda: done.append("step") or 0,
        wait=lambda _: woken.set(),
        last=lambda: done.append("last"),
        gives_way=True,
    ).start()
    until(woken.is_set)
    job.stop()
    assert done == ["step", "last"]


def test_people_are_told_once_even_if_it_is_the_outbox_that_fails(site, chat, monkeypatch):
    broken = break_while(monkeypatch, routing, "has_unrouted", crash)
    with site.daemon() as daemon:
        broken.set()
        site.record("daemon.jobs")
        trouble = f"{daemon.controller.id}: Sending notices keeps failing: SystemExit."
        assert site.run("status", "--json").json["trouble"] == [trouble]
        until(lambda: chat.heard)
        broken.clear()
        site.record("daemon.jobs", 2)
        assert site.run("status", "--json").json["trouble"] == []
        until(lambda: chat.heard[1:])
    assert titles(chat) == [
        "A part of Remediator keeps failing",
        "Every part of Remediator works again",
    ]
    assert "hunter2" not in f"{chat.heard} {site.records()}"


def test_many_failing_jobs_make_one_notice(site, chat):
    with site.daemon() as daemon:
        supervisor, stopping = daemon.controller.supervisor, threading.Event()
        for number in range(40):
            Job(supervisor, f"Watching {number}", crash, stopping=stopping).start()
            until(lambda number=number: number or chat.heard)
        until(lambda: len(supervisor.failing()) == 40)
        stopping.set()
        site.record("daemon.jobs", 2)
        until(lambda: chat.heard[1:])
    assert (len(chat.heard), len(site.records("daemon.jobs"))) == (2, 2)


@pytest.mark.parametrize("fault", ["crashes", "hangs"])
def test_no_heartbeat_is_sent_while_the_engine_does_not_work(site, chat, monkeypatch, fault):
    mended = threading.Event()
    broken = break_while(monkeypatch, Engine, "tick", crash if fault == "crashes" else mended.wait)
    monkeypatch.setattr(background, "STUCK", 2)
    port = free_port()
    with web_server() as monitor:
        url = f"http://127.0.0.1:{monitor.port}"
        site.set(heartbeat={"url": url, "every": "1ms"}, web={"listen": f"127.0.0.1:{port}"})
        with site.daemon() as daemon, serving(daemon.controller):
            try:
                until(lambda: monitor.heard)
                broken.set()
                assert "Advancing runs" in site.record("daemon.jobs")["summary"]
                calls, beat = len(monitor.heard), site.rows("controllers")
                answer = requests.get(f"http://127.0.0.1:{port}/healthz", timeout=30)
                assert (answer.status_code, answer.text) == (503, "Failing: Advancing runs.\n")
                for _ in range(2):
                    until(lambda beat=beat: site.rows("controllers") != beat)
                    beat = site.rows("controllers")
                assert len(monitor.heard) == calls
            finally:
                broken.clear()
                mended.set()
            until(lambda: len(monitor.heard) > calls)


def test_a_web_server_that_dies_comes_back_on_its_port(site, monkeypatch):
    port, real, deaths = free_port(), uvicorn.Server.on_tick, [RuntimeError()]

    async def on_tick(*arguments):
        if deaths:
            raise deaths.pop()
        return await real(*arguments)

    monkeypatch.setattr(uvicorn.Server, "on_tick", on_tick)
    site.set(web={"listen": f"127.0.0.1:{port}"})
    with site.daemon() as daemon, serving(daemon.controller):
        until(lambda: not deaths)
        assert requests.get(f"http://127.0.0.1:{port}/healthz", timeout=30).text == "ok\n"
