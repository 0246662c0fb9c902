"""Chats that hang, answer a byte at a time, or ask us to slow down."""

import json
import re
import socketserver
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from email.utils import formatdate

import pytest
from websockets.utils import accept_key

from remediator.chats import waiting
from remediator.chats.base import DeliveryError
from remediator.chats.message import Message
from remediator.notify import channels, listener
from tests.approvals.slack import CHANNEL, Slack
from tests.harness import until

# What each sends at once, and what it then repeats.
SLOW = {
    "hangs": (b"", b""),
    "slow headers": (b"HTTP/1.1 200 OK\r\nServer: ", b"x"),
    "slow body": (b"HTTP/1.1 200 OK\r\nContent-Length: 999999\r\n\r\n", b" "),
}


@contextmanager
def raw_server(first, repeated=b""):
    done = threading.Event()

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                request = self.request.recv(65536)
                self.request.sendall(first(request) if callable(first) else first)
                while not done.wait(0.05):
                    self.request.sendall(repeated)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}"
        finally:
            done.set()
            server.shutdown()


def settings_for(chat, host):
    if chat == "matrix":
        login = {"homeserver": f"http://{host}", "token": "hunter2"}
        return {"matrix": login, "notify": {"matrix": "#ops:localhost"}}
    login = {"bot_token": "xoxb-1", "app_token": "xapp-1", "api_url": f"http://{host}/api"}
    return {"slack": login, "notify": {"slack": CHANNEL}}


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr("remediator.chats.matrix.client.TIMEOUT", 0.5)
    monkeypatch.setattr("remediator.chats.slack.service.TIMEOUT", 0.5)
    monkeypatch.setattr(listener, "TELL_AFTER", 0)


@pytest.mark.parametrize("how", SLOW)
@pytest.mark.parametrize("chat", ["matrix", "slack"])
def test_a_slow_chat_is_reported_as_slow(office, impatient, chat, how):
    with raw_server(*SLOW[how]) as host:
        office.set(**settings_for(chat, host))
        office.tell("one")
        with office.dispatcher():
            assert "did not answer in time" in office.record("notice.failed")["summary"]
            assert "did not answer in time" in office.record("chat.down")["summary"]


def test_a_slow_websocket_handshake_is_reported_as_slow(office, impatient):
    with raw_server(*SLOW["slow headers"]) as host, Slack() as slack:
        slack.apps_connections_open = lambda _: {"url": f"ws://{host}/link/?ticket=1"}
        office.set(slack=slack.settings, notify={"slack": CHANNEL})
        with office.dispatcher():
            assert "did not answer in time" in office.record("chat.down")["summary"]


def test_a_websocket_that_never_finishes_a_frame_is_given_up(office, monkeypatch):
    """Older releases of slack-sdk wait for ever on a socket that has never answered a ping."""
    monkeypatch.setattr("remediator.chats.slack.service.LIBRARY_PINGS_EVERY", 0.1)
    monkeypatch.setattr(listener, "TELL_AFTER", 0)

    def begin_a_frame(request):
        key = accept_key(re.search(r"Key: (\S+)", request.decode())[1])
        head = f"HTTP/1.1 101 Switching Protocols\r\nSec-WebSocket-Accept: {key}\r\n\r\n"
        return head.encode() + b"\x81\x7e\xff\xff"

    with raw_server(begin_a_frame, b" ") as host, Slack() as slack:
        slack.apps_connections_open = lambda _: {"url": f"ws://{host}/link/?ticket=1"}
        office.set(slack=slack.settings, notify={"slack": CHANNEL})
        with office.dispatcher():
            assert "socket is closed" in office.record("chat.down")["summary"]


LISTEN_UNTIL_TOLD = """
import sys
from remediator.chats.slack import service
from remediator.config.load import load_site
from remediator.notify.dispatcher import Dispatcher
from remediator.store.connect import connect
from pathlib import Path

service.TIMEOUT = 2
site = load_site(Path(sys.argv[1]))
dispatcher = Dispatcher(connect(site.settings), lambda: site)
dispatcher.start()
sys.stdin.read()
dispatcher.stop()
"""


class SlowToReply(Slack):
    def __init__(self, slow_host):
        super().__init__()
        self._slow_host, self.trickling = slow_host, False

    def respond(self, post):
        if not post.path.endswith("chat.postEphemeral"):
            return super().respond(post)
        self.trickling = True
        return 302, {"Location": f"http://{self._slow_host}/"}, {}


def test_a_slow_reply_to_a_click_does_not_keep_the_process_alive(office):
    with raw_server(*SLOW["slow body"]) as host, SlowToReply(host) as slack:
        office.set(slack=slack.settings, notify={"slack": CHANNEL})
        office.ask()
        command = [sys.executable, "-c", LISTEN_UNTIL_TOLD, office.config]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
            try:
                [message] = until(lambda: slack.messages[:])
                slack.deliver(slack.press(message, "Approve", "U0STRANGER"))
                until(lambda: slack.trickling)
                process.stdin.close()
                assert process.wait(40) == 0
            finally:
                process.kill()


def test_calls_that_never_end_do_not_pile_up():
    ended, calls = threading.Event(), []

    def call():
        calls.append(1)
        return ended.wait()

    for _ in range(waiting.MOST_ABANDONED + 3):
        with pytest.raises(DeliveryError, match="Pigeon did not answer in time"):
            waiting.within(0.01, "Pigeon", call)
    until(lambda: len(calls) == waiting.MOST_ABANDONED)
    ended.set()

    def works_again():
        with suppress(DeliveryError):
            return waiting.within(5, "Pigeon", call)

    until(works_again)
    assert len(calls) == waiting.MOST_ABANDONED + 1


def limiting(header, body):
    content = body if isinstance(body, bytes) else json.dumps(body).encode()
    lines = ["HTTP/1.1 429 Too Many Requests", f"Content-Length: {len(content)}"]
    lines += [f"Retry-After: {header}"] if header else []
    return raw_server("\r\n".join([*lines, "", ""]).encode() + content)


LIMITED = {"errcode": "M_LIMIT_EXCEEDED", "ok": False, "error": "ratelimited"}
PROXY_PAGE = b"<html>Too Many Requests</html>"


@pytest.mark.parametrize(
    ("chat", "header", "body", "wait"),
    [
        ("matrix", "40", LIMITED, 40),
        ("matrix", None, LIMITED | {"retry_after_ms": 40_500}, 40.5),
        ("matrix", None, LIMITED | {"retry_after_ms": None}, waiting.UNSTATED_WAIT),
        ("matrix", "40", PROXY_PAGE, 40),
        ("matrix", "date", LIMITED, 600),
        ("slack", "40", LIMITED, 40),
        ("slack", "40", PROXY_PAGE, 40),
        ("slack", "date", LIMITED, 600),
        ("slack", "soon", LIMITED, waiting.UNSTATED_WAIT),
    ],
)
def test_the_wait_that_a_chat_asks_for_is_passed_on(office, chat, header, body, wait):
    margin = 30 if header == "date" else 0
    header = formatdate(time.time() + wait, usegmt=True) if margin else header
    with limiting(header, body) as host:
        office.set(**settings_for(chat, host))
        settings = office.site.settings
        with pytest.raises(DeliveryError) as raised:
            channels.channel(settings, settings.routes[0]).post(Message("1", "one"), None)
    assert wait - margin <= raised.value.wait <= wait


@pytest.mark.parametrize("chat", ["matrix", "slack"])
def test_a_listener_waits_as_long_as_it_is_asked(office, monkeypatch, chat):
    monkeypatch.setattr(listener, "TELL_AFTER", 0)
    with limiting("90", LIMITED) as host:
        office.set(**settings_for(chat, host))
        listening = listener.Listener(office.db, lambda: office.site, office.site.settings, chat)
        assert listening._listen() == 90
    assert office.records("chat.down")
