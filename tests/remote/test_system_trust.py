"""`ca: system`. On Linux, SSL_CERT_FILE stands in for the system's store."""

import ssl
import sys

import pytest
import trustme

from remediator.config.load import load_site
from remediator.lab.winrm.endpoint import Endpoint
from remediator.remote import trust
from remediator.remote.errors import NotSent
from remediator.remote.fleet import Fleet
from tests.harness import TestSite, node_entry

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it would change the real store")

AUTHORITY = trustme.CA()


@pytest.fixture(scope="module")
def endpoint(pwsh):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    AUTHORITY.issue_cert("127.0.0.1").configure_cert(context)
    with Endpoint(pwsh, tls=context) as endpoint:
        yield endpoint


# Other systems get their context from truststore, which works on Linux too.
@pytest.mark.parametrize("is_shared", [True, False])
def test_only_the_authorities_in_the_store_are_trusted(endpoint, tmp_path, monkeypatch, is_shared):
    monkeypatch.setattr(trust, "STORE_IS_FILES", is_shared)
    store = tmp_path / "store.pem"
    monkeypatch.setenv("SSL_CERT_FILE", str(store))

    def ask(authority, ca):
        authority.cert_pem.write_to_path(store)
        trust._shared.cache_clear()
        node = node_entry(endpoint, tmp_path, ssl=True, ca=ca)
        site = TestSite(tmp_path, {"nodes": {"N": node}})
        with Fleet(load_site(site.config)) as fleet:
            return fleet.run("N", "'reached'", {})

    assert ask(AUTHORITY, "system") == "reached"
    with pytest.raises(NotSent, match=r"not trusted.*`ca: system`"):
        ask(AUTHORITY, None)
    with pytest.raises(NotSent, match="no such file"):
        ask(AUTHORITY, "./system")
    with pytest.raises(NotSent, match="not trusted"):
        ask(trustme.CA(), "system")
    trust._shared.cache_clear()
