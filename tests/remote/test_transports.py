"""HTTPS, and the ways of logging on that need no domain."""

import ssl
import sys
from contextlib import closing
from itertools import islice

import pytest
import trustme
from pydantic import ValidationError

from remediator.common import loop
from remediator.lab.winrm.endpoint import Endpoint
from remediator.lab.winrm.logon import Logon
from remediator.model.facts import Probe
from remediator.remote import connection
from remediator.remote.errors import LogonRefused, NotSent
from remediator.remote.fleet import Fleet
from remediator.remote.watch import Reading, Scheduled, Watch
from tests.harness import PATIENCE
from tests.remote.support import node_at, site_of

LONG = "x" * 200_000


@pytest.fixture(scope="module")
def authority():
    return trustme.CA()


@pytest.fixture
def https(pwsh, authority, tmp_path):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = ssl.CERT_OPTIONAL
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    with Endpoint(pwsh, tls=context) as endpoint:
        endpoint.keys = {"ssl": True, "ca": tmp_path / "ca.pem"}
        yield endpoint


def echo(endpoint, **keys):
    with Fleet(site_of(node_at(endpoint, **getattr(endpoint, "keys", {}) | keys))) as fleet:
        return fleet.run("N1", "param($Text) $Text", {"Text": LONG})


def watch_of(fleet):
    probe = Probe("length", {"Text": LONG}, script="param($Text) @{ value = 1; detail = $Text }")
    return closing(Watch(fleet, "N1", [], {}, [Scheduled(probe, 2.5)], wait=3600))


def readings(watch, count):
    news = (watch.next(1) for _ in range(2 * int(PATIENCE)))
    return [x.sample.value for x in islice((x for x in news if isinstance(x, Reading)), count)]


@pytest.mark.parametrize("auth", ["negotiate", "basic", "credssp"])
def test_https_with_the_sites_authority(https, auth):
    https.account.offers = "Negotiate, CredSSP"
    assert echo(https, auth=auth) == LONG
    with pytest.raises(LogonRefused):
        echo(https, auth=auth, password="wrong")
    assert https.account.accepted == 1


@pytest.mark.parametrize(
    ("tls", "auth", "sockets"),
    [(True, "ntlm", 0), (True, "basic", 500), (True, "credssp", 500), (False, "credssp", 500)],
)
def test_a_watch_waits_for_long_answers_on_the_connection_that_it_logged_on_with(
    request, monkeypatch, tls, auth, sockets
):
    monkeypatch.setattr(connection, "POLL", 1)
    monkeypatch.setattr(loop, "MOST_SOCKETS", sockets)
    endpoint = request.getfixturevalue("https" if tls else "endpoint")
    endpoint.account.offers = "Negotiate, CredSSP"
    node = node_at(endpoint, **getattr(endpoint, "keys", {}), auth=auth)
    with Fleet(site_of(node)) as fleet, watch_of(fleet) as watch:
        assert readings(watch, 2) == [1, 1]
        assert len(endpoint.connections) == 1


def test_a_password_that_is_changed_under_a_watch_is_offered_only_once_more(https, monkeypatch):
    logons, step = [], Logon.step
    monkeypatch.setattr(Logon, "step", lambda *x, **y: logons.append(x[0]) or step(*x, **y))
    node = node_at(https, **https.keys, auth="basic")
    with Fleet(site_of(node)) as fleet, watch_of(fleet) as watch:
        assert readings(watch, 1) == [1]
        # The lab would otherwise check the password only once for each connection.
        https.account.password, logons[0].complete = "another", False
        with pytest.raises(LogonRefused):
            readings(watch, 100)
    assert https.account.refused == 1


def test_no_logon_is_offered_to_an_untrusted_certificate(https, authority, tmp_path):
    with pytest.raises(NotSent, match=r"not trusted.*Set `ca`"):
        echo(https, ca=None)
    with pytest.raises(NotSent, match="no such file"):
        echo(https, ca=tmp_path / "missing.pem")
    https.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("another.example").configure_cert(https.tls)
    with pytest.raises(NotSent, match=r"mismatch.*Set `address`"):
        echo(https)
    assert https.account.accepted == https.account.refused == 0


def test_an_authority_that_was_taken_out_of_its_file_is_no_longer_trusted(https):
    with pytest.raises(LogonRefused):
        echo(https, password="wrong")
    trustme.CA().cert_pem.write_to_path(https.keys["ca"])
    with pytest.raises(NotSent, match="not trusted"):
        echo(https)


def test_https_to_a_plain_port_says_so(endpoint):
    endpoint.limits.connection_idle = 1
    with pytest.raises(NotSent, match="ssl: false"):
        echo(endpoint, ssl=True)


def test_certificate_logon(https, authority, tmp_path):
    keys = {"auth": "certificate", "certificate": tmp_path / "me.pem", "password": None}
    trustme.CA().issue_cert("me.example").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "me.pem"
    )
    with pytest.raises(NotSent):
        echo(https, **keys)
    assert not https.account.accepted
    authority.issue_cert("me.example").private_key_and_cert_chain_pem.write_to_path(
        tmp_path / "me.pem"
    )
    assert echo(https, **keys) == LONG


def test_credssp_seals_plain_http(endpoint):
    with pytest.raises(NotSent, match="offers Negotiate and not credssp"):
        echo(endpoint, auth="credssp")
    endpoint.account.offers = "Negotiate, CredSSP"
    assert echo(endpoint, auth="credssp") == LONG


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has Kerberos built in")
@pytest.mark.parametrize(
    ("auth", "module"), [("credssp", "requests_credssp"), ("kerberos", "gssapi")]
)
def test_a_missing_extra_names_its_install_command(endpoint, monkeypatch, auth, module):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(NotSent, match=rf'pip install "remediator\[{auth}\]"'):
        echo(endpoint, auth=auth)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"auth": "basic"}, "needs `ssl: true`"),
        ({"auth": "certificate", "ssl": True}, "needs `certificate`"),
        ({"auth": "credssp", "password": None}, "needs `username` and `password`"),
    ],
)
def test_a_logon_that_cannot_work_is_a_bad_inventory(endpoint, keys, cause):
    with pytest.raises(ValidationError, match=cause):
        node_at(endpoint, **keys)
