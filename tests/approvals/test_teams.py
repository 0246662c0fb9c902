"""The forms of a Teams workflow's URL, and what `check` and `notify-test` say of them."""

import json
import ssl
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
import trustme

from tests.approvals.support import Receiver

HOST = "default0a1b.2c.environment.api.powerplatform.com:443"
QUERY = "api-version=1&sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig=hunter2"
DIRECT, TRIGGER = "/powerautomate/automations/direct", "/workflows/abc/triggers/manual/paths/invoke"


class PowerPlatform(Receiver):
    path = DIRECT + TRIGGER

    def respond(self, post):
        url = urlsplit(post.path)
        if url.path != self.path:
            return 404, {}, {}
        self.posts.append(post)
        return 202 if parse_qs(url.query)["sig"] == ["hunter2"] else 401, {}, {}


@pytest.fixture
def teams(monkeypatch, tmp_path):
    """apprise knows a whole URL by Microsoft's host name, so requests are turned to loopback."""
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    send = requests.Session.send
    with PowerPlatform(tls) as teams:

        def send_to_loopback(session, request, **options):
            if (url := urlsplit(request.url)).hostname != "127.0.0.1":
                request.url = url._replace(netloc=teams.host).geturl()
            return send(session, request, **options)

        monkeypatch.setattr(requests.Session, "send", send_to_loopback)
        yield teams


@pytest.mark.parametrize("path", [DIRECT + TRIGGER, f"{DIRECT}/cu/08{TRIGGER}"])
def test_the_url_as_teams_gives_it_is_accepted(office, teams, receiver, path):
    teams.path = path
    office.set(notify=[f"https://{HOST}{path}?{QUERY}", receiver.url("ops")])
    ran = office.run("notify-test")
    first, second = ran.out.splitlines()
    assert (ran.code, second) == (0, "ok        notify 2 (JSON)")
    assert first.startswith("accepted  notify 1 (") and "look for the card" in first
    assert "AdaptiveCard" in json.dumps(teams.posts[0].json)
    tried = office.run("notify-test", "--json").json[0]
    assert (tried["ok"], tried["trouble"], tried["result"]) == (True, None, "accepted")


@pytest.mark.parametrize(
    ("url", "works"),
    [
        (f"workflow://{HOST}/abc/hunter2", False),
        (f"workflows://{HOST}/abc/hunter2?pa=yes", True),
        (f"https://{HOST}{DIRECT}{TRIGGER}?{QUERY}", True),
    ],
)
def test_check_warns_of_the_form_that_answers_404(office, teams, url, works):
    office.set(notify=[url], approvers={"postmaster": {"notify": url}})
    assert ("404" not in office.run("notify-test").out) == works
    ran = office.run("check")
    said = ran.out + ran.err
    assert (ran.code, said.count("answers 404"), "hunter2" in said) == (0, 2 * (not works), False)
