"""A subclass of pypsrp's WSMan that caches the parts that are the same in every request.

Building the SOAP and HTTP headers takes two fifths of a request's CPU time, and a watcher repeats
the same three requests for ever.
"""

import random
import uuid
import xml.etree.ElementTree as ET
from base64 import b64decode
from collections.abc import Callable
from http import HTTPStatus
from typing import Any
from xml.sax.saxutils import quoteattr

from pypsrp.exceptions import AuthenticationError, WinRMError, WinRMTransportError, WSManFaultError
from pypsrp.shell import WinRS
from pypsrp.wsman import NAMESPACES, OptionSet, SelectorSet, WSMan, WSManAction
from requests import PreparedRequest, Request, Session

from remediator.remote.long_poll import LongPoll
from remediator.remote.weak_methods import weakly

_SOAP = NAMESPACES["s"]
_RANDOM = random.Random()
_payload_sizes: dict[tuple[int, int], int] = {}
_NO_OUTPUT_YET = b' Code="2150858793"'
_KEEP_ALIVE = OptionSet()
_KEEP_ALIVE.add_option("WSMAN_CMDSHELL_OPTION_KEEPALIVE", "True")


class Envelopes(WSMan):
    """Never resends a request, whereas pypsrp would retry a timed-out Receive five times."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._envelopes: dict[str, tuple[bytes, bytes, bytes]] = {}
        self._long_poll: LongPoll | None = None

    def invoke(
        self,
        action: str,
        resource_uri: str,
        resource: ET.Element | None,
        option_set: OptionSet | None = None,
        selector_set: SelectorSet | None = None,
        timeout: int | None = None,
        **_: Any,
    ) -> ET.Element:
        body = "" if resource is None else ET.tostring(resource, encoding="unicode")
        id, message = self._message(action, resource_uri, body, option_set, selector_set, timeout)
        try:
            answer = self.transport.send(
                message, retries_on_read_timeout=0, timeout=timeout + 2 if timeout else None
            )
        except WinRMTransportError as error:
            raise self._fault_in(error.response_text) or error from None
        return _answer_to(id, answer)

    async def await_output(self, shell: WinRS, command: str) -> bytes | None:
        """One Receive, as `WinRS.receive` sends it. None if it must be sent on a new connection."""
        body = (
            f'<rsp:Receive xmlns:rsp="{NAMESPACES["rsp"]}"><rsp:DesiredStream'
            f" CommandId={quoteattr(command)}>stdout</rsp:DesiredStream></rsp:Receive>"
        )
        id, message = self._message(
            WSManAction.RECEIVE, shell.resource_uri, body, _KEEP_ALIVE, shell._selector_set, None
        )
        if not self._long_poll:
            self._long_poll = LongPoll(self.transport)
        if not (reply := await self._long_poll.post(message)):
            return None
        if reply.status == HTTPStatus.UNAUTHORIZED:
            raise AuthenticationError("it no longer accepts this connection's logon")
        if reply.status != HTTPStatus.OK:
            if _NO_OUTPUT_YET in reply.content:
                return b""  # Half of an idle node's answers are this fault, so it is not parsed.
            text = reply.content.decode(errors="replace")
            raise self._fault_in(text) or WinRMTransportError("http", reply.status, text)
        streams = _answer_to(id, reply.content).iterfind(".//rsp:Stream", NAMESPACES)
        return b"".join(b64decode(stream.text or "") for stream in streams)

    def _calc_envelope_size(self, max_envelope_size: int) -> int:
        """pypsrp builds a whole envelope to measure it. Only the address's length differs."""
        key = (max_envelope_size, len(self.transport.endpoint))
        if key not in _payload_sizes:
            _payload_sizes[key] = super()._calc_envelope_size(max_envelope_size)
        return _payload_sizes[key]

    def _message(
        self,
        action: str,
        resource_uri: str,
        body: str,
        option_set: OptionSet | None,
        selector_set: SelectorSet | None,
        timeout: int | None,
    ) -> tuple[str, bytes]:
        sets = [each.values if each else None for each in (option_set, selector_set)]
        key = repr((action, resource_uri, sets, timeout))
        if key not in self._envelopes:
            self._envelopes[key] = _split(
                *self._create_header(action, resource_uri, option_set, selector_set, timeout)
            )
        start, middle, end = self._envelopes[key]
        # The id need not be secret, and asking the system for random bytes costs a thread switch.
        id = str(uuid.UUID(int=_RANDOM.getrandbits(128), version=4)).upper()
        return id, b"".join([start, id.encode(), middle, body.encode(), end])

    def _fault_in(self, text: str) -> WSManFaultError | None:
        """None for anything but a SOAP fault, such as a web server's page."""
        try:
            found = ET.fromstring(text).find("s:Body/s:Fault", NAMESPACES)
        except ET.ParseError:
            return None
        if found is None:
            return None
        fault = self._parse_wsman_fault(text)
        # Windows puts the code of some faults, such as a full shell's, where pypsrp does not look.
        code = found.findtext("s:Detail/{*}MSFT_WmiError/{*}error_Code", "", NAMESPACES)
        if code.isdecimal() and not isinstance(fault.code, int):
            return WSManFaultError(int(code), fault.machine, fault.reason, None, None, None)
        return fault


def _answer_to(id: str, answer: bytes) -> ET.Element:
    envelope = ET.fromstring(answer)
    if envelope.findtext("s:Header/wsa:RelatesTo", namespaces=NAMESPACES) != f"uuid:{id}":
        raise WinRMError("The node answered a different request from the one that was sent.")
    return envelope


def _split(id: str, header: ET.Element) -> tuple[bytes, bytes, bytes]:
    """Split an envelope in three: before the message id, from there to the body, and the rest."""
    envelope = ET.Element(f"{{{_SOAP}}}Envelope")
    envelope.append(header)
    ET.SubElement(envelope, f"{{{_SOAP}}}Body").text = id
    start, middle, end = ET.tostring(envelope, encoding="utf-8").split(id.encode())
    return start, middle, end


def prepare_once(session: Session) -> None:
    """Make `session` reuse its prepared request. It must only ever post to one address."""
    prepare_fully: Callable[[Request], PreparedRequest] = weakly(session.prepare_request)
    cookies = session.cookies
    blank: PreparedRequest | None = None

    def prepare(request: Request) -> PreparedRequest:
        nonlocal blank
        if not request.data or cookies:
            return prepare_fully(request)
        blank = blank or prepare_fully(Request(request.method, request.url))
        prepared = blank.copy()
        prepared.body = body = request.data
        assert isinstance(body, bytes)
        prepared.headers["Content-Type"] = request.headers["Content-Type"]
        prepared.headers["Content-Length"] = str(len(body))
        return prepared

    session.prepare_request = prepare  # type: ignore[method-assign]
    # Without this, each request parses the address again and looks for the CA file on disk.
    for adapter in session.adapters.values():
        for step in ("get_connection_with_tls_context", "cert_verify", "request_url"):
            setattr(adapter, step, _once(weakly(getattr(adapter, step))))


def _once(step: Callable[..., Any]) -> Callable[..., Any]:
    results: list[Any] = []

    def first_result(*arguments: Any, **options: Any) -> Any:
        if not results:
            results.append(step(*arguments, **options))
        return results[0]

    return first_result
