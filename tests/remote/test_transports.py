"""HTTPS, and the ways of logging on that need no domain."""

import ssl
import sys

import pytest
import trustme
from pydantic import ValidationError

from remediator.lab.winrm.endpoint import Endpoint
from remediator.remote.errors import LogonRefused, NotSent
from remediator.remote.fleet import Fleet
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


@pytest.mark.parametrize("auth", ["negotiate", "basic", "credssp"])
def test_https_with_the_sites_authority(https, auth):
    https.account.offers = "Negotiate, CredSSP"
    assert echo(https, auth=auth) == LONG
    with pytest.raises(LogonRefused):
        echo(https, auth=auth, password="wrong")
    assert https.account.accepted == 1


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
