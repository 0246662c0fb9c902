"""`http.request`, against web servers on loopback."""

import json
import socket
import ssl
import sys
import threading
import time
from base64 import b64encode
from html import escape
from urllib.parse import quote, quote_plus

import pytest
import trustme

from remediator import __version__
from remediator.config.load import load_site
from remediator.model.plans import Call, Operation, Status
from remediator.model.secrets import reference
from remediator.remote.fleet import Fleet
from tests.harness import TestSite, free_port
from tests.web_server import answer, web_server

SECRET = 'hunter2 "+/&<x'
TOKEN = reference("${TOKEN}")


class Client:
    def __init__(self, folder):
        node = {"address": "127.0.0.1", "username": "u", "password": "p"}
        self.inventory = {"nodes": {"WEB01": node | {"vars": {"token": "${TOKEN}"}}}}
        self.files = TestSite(folder, self.inventory)
        self.fleet = Fleet(load_site(self.files.config))

    def plan(self, url, **more):
        return self.fleet.plan("WEB01", Call(action="http.request", parameters={"url": url} | more))

    def apply(self, plan, timeout=60, expires=600):
        operation = Operation(id="1", plan=plan, expires_at=time.time() + expires, receipt=False)
        return self.fleet.apply(operation, timeout=timeout, first=True)

    def send(self, url, timeout=60, **more):
        plan = self.plan(url, **more)
        assert plan.status == "change", plan.reason
        result = self.apply(plan, timeout)
        assert "hunter2" not in plan.model_dump_json() + result.model_dump_json()
        return result


@pytest.fixture
def client(tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    return Client(tmp_path)


@pytest.fixture
def server():
    with web_server() as server:
        yield server


def test_the_plan_shows_what_is_sent_with_secrets_by_name(client, server):
    given = {
        "query": {"key": TOKEN, "pool": ["a&b", "é"]},
        "headers": {"X-Key": reference("k ${TOKEN}"), "X-Try": 2},
        "json": {"token": TOKEN, "up": False},
        "username": "ops",
        "password": TOKEN,
    }
    assert client.plan(f"{server.url}/drain?x=1", **given).changes[0].splitlines() == [
        "Send this request from the controller:",
        f"POST {server.url}/drain?x=1&key=${{TOKEN}}&pool=a%26b&pool=%C3%A9",
        "X-Key: k ${TOKEN}",
        "X-Try: 2",
        f"User-Agent: Remediator/{__version__}",
        "Accept-Encoding: identity",
        "Content-Type: application/json",
        "Authorization: Basic (ops:${TOKEN}, in Base64)",
        "",
        '{"token": "${TOKEN}", "up": false}',
    ]
    assert not server.received
    server.respond = lambda _: [answer(201, '{"id": 7}')]
    result = client.send(f"{server.url}/drain?x=1", **given)
    assert (result.status, result.output) == (Status.APPLIED, '{"id": 7}')
    assert result.value == {"status": 201, "json": {"id": 7}}
    [got] = server.received
    assert got.path == f"/drain?x=1&key={quote(SECRET, safe='')}&pool=a%26b&pool=%C3%A9"
    assert (got.method, json.loads(got.body)) == ("POST", {"token": SECRET, "up": False})
    assert got.headers["X-Key"] == f"k {SECRET}"
    assert got.headers["Authorization"] == "Basic " + b64encode(f"ops:{SECRET}".encode()).decode()


@pytest.mark.parametrize(
    ("code", "good", "status"),
    [(204, None, "applied"), (503, None, "failed"), (404, [404], "applied"), (200, 404, "failed")],
)
def test_the_status_code_decides(client, server, code, good, status):
    server.respond = lambda _: [b"HTTP/1.1 102 Processing\r\n\r\n", answer(code)]
    result = client.send(server.url, ok_status_codes=good)
    assert (result.status, result.value) == (status, {"status": code, "json": None})
    assert [got.method for got in server.received] == ["GET"]


def test_a_redirect_is_not_followed(client, server):
    server.respond = lambda _: [answer(307, "", f"Location: {server.url}/other")]
    result = client.send(server.url, body="x")
    assert result.status is Status.FAILED and "never followed" in result.summary
    assert len(server.received) == 1


def test_an_answer_that_repeats_a_secret_is_masked(client, server):
    dotnet = SECRET.replace('"', r"\u0022").replace("+", r"\u002B").replace("/", r"\/")
    spellings = [SECRET, quote(SECRET), quote_plus(SECRET), escape(SECRET), dotnet]
    server.respond = lambda got: [answer(401, "|".join([*spellings, got.headers["Authorization"]]))]
    result = client.send(server.url, username="ops", password=TOKEN)
    assert result.output == "${TOKEN}|" * 5 + "Basic ${TOKEN in Base64}"
    server.respond = lambda _: [answer(200, json.dumps({SECRET: [f"a {SECRET}", 1]}))]
    assert client.send(server.url, body=TOKEN).value["json"] == {"${TOKEN}": ["a ${TOKEN}", 1]}


def test_a_url_that_is_all_secret_is_in_no_result(client, server, monkeypatch):
    monkeypatch.setenv("TOKEN", f"{server.url}/hooks/hunter2")
    server.respond = lambda got: [answer(404, f"Cannot GET {got.path}")]
    assert client.send(TOKEN).summary.startswith("GET ${TOKEN} was answered with 404")
    monkeypatch.setenv("TOKEN", f"http://127.0.0.1:{free_port()}/hunter2")
    assert client.send(TOKEN).summary == "GET ${TOKEN} was not sent: the connection was refused."


def dripping(server, start):
    def respond(_):
        yield start
        while not server.ended.wait(0.02):
            yield b"x"

    return respond


@pytest.mark.parametrize("pieces", [[], [b"HTTP/1.1 200 OK\r\nX: "], [b"SSH-2.0\r\n\r\n"]])
def test_a_request_without_an_answer_is_lost_and_is_sent_once(client, server, pieces):
    server.respond = lambda _: pieces
    assert client.send(server.url).status is Status.LOST
    assert len(server.received) == 1


def test_the_deadline_holds_against_a_server_that_drips(client, server):
    server.respond = dripping(server, b"HTTP/1.1 200 OK\r\nX: ")
    result = client.send(server.url, timeout=1)
    assert result.status is Status.LOST and "no answer came in time" in result.summary
    server.respond = dripping(server, b"HTTP/1.1 200 OK\r\n\r\n")
    result = client.send(server.url, timeout=1)
    assert (result.status, result.output) == (Status.APPLIED, "")
    assert "did not all come in time" in result.summary


def test_long_broken_and_strange_bodies(client, server):
    def sent(*pieces):
        server.respond = lambda _: pieces
        return client.send(server.url, body=TOKEN)

    assert "over 1,000,000 bytes" in sent(answer(200, "x" * 1_000_001)).summary
    long = sent(answer(200, "x" * 63_985 + SECRET * 9))
    assert long.output.endswith("x${TOKEN}$ [cut]")
    assert "broke off" in sent(answer(200, SECRET)[:-3]).summary
    chunked = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n[1\r\n1\r\n]\r\n0\r\n\r\n"
    assert sent(chunked).value["json"] == [1]
    assert sent(answer(200, b"\xe9\0", "Content-Type: a/b; charset=latin-1")).output == "é\ufffd"
    assert sent(answer(200, "é", "Content-Type: a/b; charset=nonsense")).output == "é"


def test_a_name_that_is_not_found_or_not_found_in_time_is_not_sent(client, server, monkeypatch):
    def unknown(*_):
        raise socket.gaierror

    real, answered = socket.getaddrinfo, threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    result = client.send(server.url)
    assert result.status is Status.NOT_SENT and "name was not found" in result.summary
    monkeypatch.setattr(socket, "getaddrinfo", lambda *x: answered.wait() and real(*x))
    assert client.send(server.url, timeout=0.05).status is Status.NOT_SENT
    answered.set()
    assert client.send(f"{server.url}/later").status is Status.APPLIED
    assert [got.path for got in server.received] == ["/later"]


def test_a_plan_that_has_expired_or_no_longer_holds_is_not_sent(client, server, monkeypatch):
    plan = client.plan(server.url, body=TOKEN)
    assert client.apply(plan, expires=-1).status is Status.NOT_SENT
    with monkeypatch.context() as patch:
        patch.delenv("TOKEN")
        assert client.apply(plan).status is Status.NOT_SENT
    client.inventory["nodes"]["WEB01"]["port"] = 1234
    client.files.write("inventory/nodes.yaml", client.inventory)
    client.fleet.update(load_site(client.files.config))
    assert client.apply(plan).status is Status.NOT_SENT
    assert not server.received


@pytest.mark.skipif(sys.platform != "linux", reason="SSL_CERT_FILE is the store only on Linux")
def test_the_systems_store_can_be_named(client, tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "store.pem")
    with web_server(tls) as server:
        assert "not trusted" in client.send(server.url, ca="system").summary
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "store.pem"))
        assert client.send(server.url, ca="system").status == "applied"


@pytest.mark.parametrize("name", ["127.0.0.1", "other.example"])
def test_tls_is_verified(client, tmp_path, name):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(name).configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with web_server(tls) as server:
        untrusted = client.send(server.url)
        assert untrusted.status is Status.NOT_SENT and "not trusted" in untrusted.summary
        right = name == "127.0.0.1"
        assert client.send(server.url, ca="ca.pem").status == ("applied" if right else "not_sent")
        plan = client.plan(server.url, ca="ca.pem")
        (tmp_path / "ca.pem").write_bytes(authority.cert_pem.bytes() * 2)
        assert "has changed since the plan" in client.apply(plan).summary
        assert len(server.received) == right


@pytest.mark.parametrize(
    ("url", "more", "reason"),
    [
        ("ftp://127.0.0.1/", {}, "whole http://"),
        ("http:///x", {}, "whole http://"),
        ("http://127.0.0.1:99999/", {}, "whole http://"),
        ("http://a@127.0.0.1/", {}, "`@`"),
        ("http://127.0.0.1/a b", {}, "urlencode"),
        ("http://127.0.0.1/a#b", {}, "urlencode"),
        (reference("http://127.0.0.1/${TOKEN}"), {}, "under `query`"),
        ("http://127.0.0.1/pools/%2e%2e/admin", {}, "`..`"),
        ("http://127.0.0.1/${TOKEN}", {}, "vars of the inventory"),
        ("", {"headers": {"A": "${TOKEN}"}}, "vars of the inventory"),
        ("", {"headers": {"A": "x\r\nB: y"}}, "line break"),
        ("", {"headers": {"content-length": 1}}, "cannot be set"),
        ("", {"headers": {"A B": 1}}, "a header's name"),
        ("", {"headers": {"Authorization": "x"}, "username": "a"}, "given twice"),
        ("", {"body": reference("${PATH}")}, "not among this node's vars"),
        ("", {"body": "a", "json": {}}, "not both"),
        ("", {"body": {"a": 1}}, "as `json`"),
        ("", {"body": "x" * 64_001}, "64,000 characters"),
        ("", {"method": "CONNECT"}, "must be one of"),
        ("", {"ok_status_codes": ["2xx"]}, "from 200 to 599"),
        ("", {"ca": "ca.pem"}, "https://"),
        ("https://127.0.0.1/", {"ca": "none.pem"}, "cannot be read"),
        ("https://127.0.0.1/", {"ca": "remediator.yaml"}, "no certificate"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_request_that_cannot_be_sent_as_shown_is_refused(client, url, more, reason):
    plan = client.plan(url or "http://127.0.0.1/", **more)
    assert plan.status == "cannot" and reason in plan.reason
    assert "hunter2" not in plan.reason
