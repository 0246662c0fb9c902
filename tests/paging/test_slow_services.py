"""Services that ask for a wait, hang, or answer a byte at a time."""

import socket
import subprocess
import sys
import time
from email.utils import formatdate

import pytest

from remediator.daemon import heartbeat
from remediator.model.notices import Notice
from remediator.model.secrets import Secret
from remediator.notify import apprise_urls, http
from remediator.notify.direct import DirectSender
from tests.harness import until
from tests.services import Service

KINDS = ["apprise", "pagerduty", "servicenow", "webhook"]


@pytest.fixture
def plain():
    with Service() as service:
        yield service


@pytest.fixture(params=KINDS)
def service(request, desk, plain, pager, snow, hook):
    service, route = {
        "apprise": (plain, f"json://{plain.host}/?retry=2"),
        "pagerduty": (pager, pager.route),
        "servicenow": (snow, snow.route()),
        "webhook": (hook, hook.route()),
    }[request.param]
    desk.set(notify=route)
    return service


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_the_whole_route_waits_as_long_as_it_is_asked_to(desk, service, form):
    when = "600" if form == "seconds" else formatdate(time.time() + 600, usegmt=True)
    service.faults.append((429, {"Retry-After": when}))
    desk.incident("EXCH01")
    desk.incident("PRINT01")
    desk.flush()
    desk.incident("PRINT01", key="new")
    desk.later(400)
    assert len(service.requests) == 1
    assert "HTTP 429" in desk.failures()[0]
    desk.later(201)
    assert [row.sent_at is not None for row in desk.rows("deliveries")][:3] == [True] * 3


def test_a_429_with_no_time_holds_the_queue_in_order_and_no_other_route(desk, plain, hook):
    desk.set(notify=[f"json://{plain.host}/", hook.route()])
    plain.faults.append(429)
    desk.tell(*"abc")
    with desk.dispatcher():
        desk.settled()
    assert [request.json["title"] for request in plain.requests] == list("aabc")
    assert len(hook.events) == 3


def test_a_notice_that_is_not_stored_waits_too(desk, plain):
    desk.set(notify=f"json://{plain.host}/")
    times = []
    plain.faults.extend(
        lambda _, x=x: times.append(time.monotonic()) or x
        for x in ((503, {"Retry-After": "2"}), None)
    )
    sender = DirectSender()
    sender.send(desk.site.settings, Notice(title="one"))
    until(lambda: len(times) == 2)
    sender.stop()
    assert times[1] - times[0] >= 2


@pytest.mark.parametrize("fault", ["hang", "trickle"])
def test_one_that_does_not_answer_is_reported_so(desk, service, fault, monkeypatch):
    monkeypatch.setattr(apprise_urls, "LONGEST_SEND", 0.5)
    monkeypatch.setattr(http, "TIMEOUT", 0.5)
    service.fault = fault
    desk.incident()
    desk.flush()
    assert desk.failures()[0].endswith("did not answer in time")


def test_apprises_own_timeouts_are_not_taken_for_a_refused_logon(desk, plain):
    plain.fault = "hang"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = silent.getsockname()[1]
        mail = f"mailto://127.0.0.1:{port}?from=a@example.org&to=b@example.org&mode=insecure"
        desk.set(notify=[f"json://{plain.host}/?rto=0.3", f"{mail}&cto=0.3"])
        troubles = [x["trouble"] for x in desk.run("notify-test", "--json").json]
    assert troubles == ["JSON did not answer in time", "E-Mail did not answer in time"]


def test_a_slow_heartbeat_url_is_given_up(plain, monkeypatch):
    monkeypatch.setattr(heartbeat, "TIMEOUT", 0.3)
    plain.fault = "trickle"
    assert heartbeat.call(Secret(plain.url)).startswith("it did not answer")


def test_a_process_exits_while_its_services_are_still_trickling(desk, plain, snow, hook):
    desk.set(notify=[f"json://{plain.host}/", snow.route(), hook.route()])
    plain.fault = snow.fault = hook.fault = "trickle"
    program = (
        "from remediator.notify import apprise_urls, http; from remediator.cli import main\n"
        "apprise_urls.LONGEST_SEND = http.TIMEOUT = 2; main()"
    )
    command = [sys.executable, "-c", program, "notify-test", "--config", desk.config]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (ran.returncode, ran.stdout.count("did not answer in time")) == (1, 3)
    assert plain.requests and snow.requests and hook.requests
