"""Sends one HTTP request once, and reads its answer before a deadline.

It uses a socket and h11 because the usual clients have no deadline for a whole exchange, and their
errors do not say whether any of the request had left. No error quotes the URL, which can be secret.
"""

import socket
import ssl
import time
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import dataclass
from email.message import Message
from urllib.parse import urlsplit

import h11

from remediator.common.threads import in_background
from remediator.remote.errors import NotSent
from remediator.remote.http_message import Request

LARGEST_ANSWER = 1_000_000
"""The most bytes that are read of an answer's body."""


class NoAnswer(Exception):
    """The server may have received the request, but gave no status."""


@dataclass(frozen=True)
class Answer:
    status: int
    text: str = ""
    trouble: str = ""
    """Why the body is missing. A part of it is never kept, as it could end in part of a secret."""


def connect(url: str, tls: ssl.SSLContext | None, deadline: float) -> socket.socket:
    """Raises NotSent. Nothing of the request is written here."""
    parts = urlsplit(url)

    def opened() -> socket.socket:
        port = parts.port or (443 if tls else 80)
        plain = socket.create_connection((parts.hostname, port), _left(deadline))
        return tls.wrap_socket(plain, server_hostname=parts.hostname) if tls else plain

    # The look-up of a name has no timeout of its own.
    opening = in_background(opened)
    try:
        if not wait([opening], max(deadline - time.monotonic(), 0)).done:
            opening.add_done_callback(_close_unused)
            raise TimeoutError
        return opening.result()
    except OSError as error:
        raise NotSent(_why_not_connected(error)) from None


def _close_unused(opening: Future[socket.socket]) -> None:
    if not opening.exception():
        opening.result().close()


def _why_not_connected(error: OSError) -> str:
    match error:
        case ssl.SSLCertVerificationError():
            # The message for a wrong name goes on to quote the host.
            why = error.verify_message.partition(",")[0]
            return f"the server's certificate is not trusted ({why}); check the URL and `ca`"
        case ssl.SSLError():
            return "TLS failed; check that the port speaks HTTPS"
        case socket.gaierror():
            return "the host's name was not found"
        case ConnectionRefusedError():
            return "the connection was refused"
        case TimeoutError():
            return "no connection was made in time"
    return f"the connection failed ({error.strerror})"


def exchange(connection: socket.socket, request: Request, deadline: float) -> Answer:
    """Raises NoAnswer."""
    client = h11.Connection(h11.CLIENT)

    def next_event() -> object:
        while (event := client.next_event()) is h11.NEED_DATA:
            connection.settimeout(_left(deadline))
            client.receive_data(connection.recv(65536))
        return event

    try:
        connection.settimeout(_left(deadline))
        connection.sendall(_encoded(client, request))
        while not isinstance(head := next_event(), h11.Response):
            continue  # An interim answer, such as 102 Processing.
    except TimeoutError:
        raise NoAnswer("no answer came in time") from None
    except (OSError, h11.RemoteProtocolError):
        raise NoAnswer("the connection ended without an HTTP answer") from None
    body = bytearray()
    try:
        while isinstance(part := next_event(), h11.Data):
            body += part.data
            if len(body) > LARGEST_ANSWER:
                return Answer(head.status_code, trouble=f"has over {LARGEST_ANSWER:,} bytes")
    except TimeoutError:
        return Answer(head.status_code, trouble="did not all come in time")
    except (OSError, h11.RemoteProtocolError):
        return Answer(head.status_code, trouble="broke off")
    return Answer(head.status_code, _decoded(body, dict(head.headers).get(b"content-type", b"")))


def _left(deadline: float) -> float:
    if (seconds := deadline - time.monotonic()) <= 0:
        raise TimeoutError
    return seconds


def _encoded(client: h11.Connection, request: Request) -> bytes:
    parts, body = urlsplit(request.url), (request.body or "").encode()
    headers = [*request.headers.items(), ("Connection", "close")]
    if not any(name.lower() == "host" for name in request.headers):
        headers.insert(0, ("Host", parts.netloc))
    if body or request.method in ("POST", "PUT", "PATCH"):
        headers.append(("Content-Length", str(len(body))))
    target = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    head = h11.Request(method=request.method, target=target, headers=headers)
    return b"".join(client.send(x) or b"" for x in (head, h11.Data(body), h11.EndOfMessage()))


def _decoded(body: bytearray, content_type: bytes) -> str:
    header = Message()
    header["Content-Type"] = content_type.decode("ascii", "ignore")
    with suppress(LookupError, ValueError):
        return body.decode(header.get_content_charset() or "utf-8-sig", "replace")
    return body.decode("utf-8-sig", "replace")
