"""The private members of pypsrp that `remote` uses. pyproject.toml pins its minor version.

If one of these fails after an upgrade, read pypsrp's new source before moving the pin.
"""

import inspect
import xml.etree.ElementTree as ET

import pytest
import requests
from pypsrp.exceptions import WSManFaultError
from pypsrp.powershell import PowerShell, RunspacePool
from pypsrp.serializer import Serializer
from pypsrp.wsman import NAMESPACES, WSMan

FAULT = f"""<s:Envelope xmlns:s="{NAMESPACES["s"]}"><s:Body><s:Fault>
<s:Reason><s:Text>No such shell.</s:Text></s:Reason></s:Fault></s:Body></s:Envelope>"""


@pytest.fixture
def wsman():
    """It never connects."""
    return WSMan("127.0.0.1", username="user", password="password", auth="ntlm")


def test_build_session_gives_the_session_that_requests_are_sent_on(wsman):
    assert isinstance(wsman.transport._build_session(), requests.Session)
    assert wsman.transport.session is None
    assert "self._build_session()" in inspect.getsource(type(wsman.transport))


def test_create_header_gives_the_messages_id_and_its_header(wsman):
    parameters = ["action", "resource_uri", "option_set", "selector_set", "timeout"]
    assert list(inspect.signature(wsman._create_header).parameters) == parameters
    id, header = wsman._create_header("action", "resource", None, None, 5)
    assert header.findtext("wsa:MessageID", namespaces=NAMESPACES) == f"uuid:{id}"


def test_the_room_in_an_envelope_depends_only_on_the_length_of_the_address(wsman):
    other = WSMan("127.0.0.2", username="another user", password="secret", auth="basic")
    assert wsman._calc_envelope_size(153600) == other._calc_envelope_size(153600)


def test_parse_wsman_fault_returns_the_error_and_raises_only_for_bad_xml(wsman):
    error = wsman._parse_wsman_fault(FAULT)
    assert isinstance(error, WSManFaultError)
    assert error.reason == "No such shell."
    with pytest.raises(ET.ParseError):
        wsman._parse_wsman_fault("<html>")


def test_a_pool_keeps_its_serializer_in_serializer_and_in_fragmenter(wsman):
    """`Session` assigns to both, which would silently do nothing if they were renamed."""
    pool = RunspacePool(wsman)
    assert isinstance(pool._serializer, Serializer)
    assert pool._fragmenter.serializer is pool._serializer


def test_a_pool_has_what_a_second_session_copies_and_an_open_pipeline_reads(wsman):
    pool = RunspacePool(wsman)
    assert (pool._key_exchanged, pool._exchange_key, pool._serializer.cipher) == (False, None, None)
    assert (pool._fragmenter.outgoing_counter, pool.shell._selector_set) == (1, None)
    assert pool.shell.wsman is wsman
    assert "self.wsman.get(" in inspect.getsource(pool.shell._get_shell)
    assert pool._parse_responses(b"", PowerShell(pool)) == []


def test_a_pipeline_keeps_the_id_that_the_node_gave_its_command(wsman):
    """`OpenPipeline` sends input to that id, in fragments that it makes itself."""
    pool = RunspacePool(wsman)
    assert PowerShell(pool)._command_id is None
    assert list(inspect.signature(pool._fragmenter.fragment).parameters)[:3] == [
        "data",
        "rpid",
        "pid",
    ]
