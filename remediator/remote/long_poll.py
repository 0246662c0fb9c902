"""Posts one request on a connection that is already open, and awaits the answer with no thread."""

import re
import socket
import ssl
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

import h11
import requests

from remediator.common.loop import ready

_WOULD_BLOCK = (BlockingIOError, ssl.SSLWantReadError, ssl.SSLWantWriteError)
_SEALED = re.compile(r'multipart/(?:x-multi-)?encrypted;.*boundary="(.*)"')


@dataclass(frozen=True)
class Reply:
    status: int
    content_type: str
    content: bytes


class LongPoll:
    """Borrows the socket of pypsrp's `transport`, on which the node has accepted our logon."""

    def __init__(self, transport: Any) -> None:
        self._transport, session, url = transport, transport.session, transport.endpoint
        request = session.prepare_request(requests.Request("POST", url))
        adapter: Any = session.get_adapter(url)
        self._pool = adapter.get_connection_with_tls_context(request, session.verify)
        self._path = request.path_url
        headers: dict[str, Any] = {"Host": urlsplit(url).netloc, **request.headers}
        del headers["Content-Length"]
        self._headers = h11.Request(method="POST", target="/", headers=[*headers.items()]).headers

    async def post(self, message: bytes) -> Reply | None:
        """None, with nothing sent, if the node has closed the connection. Raises as requests does.

        Without TLS, the message and its answer are sealed as in pypsrp's own requests.
        """
        kind, sealing = "application/soap+xml;charset=UTF-8", self._transport.encryption
        if sealing:
            kind, message = sealing.wrap_message(message)
            kind += f';protocol="{sealing.protocol}";boundary="Encrypted Boundary"'
        reply = await self._exchange(kind, message, self._transport.read_timeout)
        if reply and sealing and (sealed := _SEALED.match(reply.content_type)):
            return replace(reply, content=sealing.unwrap_message(reply.content, sealed[1]))
        return reply

    async def _exchange(self, content_type: str, content: bytes, patience: float) -> Reply | None:
        headers = [
            (b"Content-Type", content_type.encode()),
            (b"Content-Length", b"%d" % len(content)),
        ]
        request = h11.Request(
            method="POST", target=self._path, headers=[*self._headers.raw_items(), *headers]
        )
        connection, http = self._pool._get_conn(), h11.Connection(h11.CLIENT)
        try:
            if not (sock := connection.sock):
                return None
            # urllib3 sets the socket's timeout again for each request of its own.
            sock.setblocking(False)
            events = (request, h11.Data(content), h11.EndOfMessage())
            await _send(sock, b"".join(http.send(each) or b"" for each in events), patience)
            return await _receive(sock, http, patience)
        except TimeoutError:
            raise requests.ReadTimeout from None
        except (OSError, h11.ProtocolError) as error:
            raise requests.ConnectionError from error
        finally:
            if http.their_state is not h11.DONE:
                connection.close()
            self._pool._put_conn(connection)


async def _send(sock: socket.socket, data: bytes, patience: float) -> None:
    while data:
        try:
            data = data[sock.send(data) :]
        except _WOULD_BLOCK as error:
            await ready(sock, patience, to_write=not isinstance(error, ssl.SSLWantReadError))


async def _receive(sock: socket.socket, http: h11.Connection, patience: float) -> Reply:
    status, content_type, parts = 0, b"", []
    await ready(sock, patience)
    while not isinstance(event := http.next_event(), h11.EndOfMessage):
        if event is h11.NEED_DATA:
            data = await _read(sock, patience)
            if not (data or status):
                raise ConnectionResetError("the node closed it without an answer")
            http.receive_data(data)
        elif isinstance(event, h11.Response):
            status, content_type = event.status_code, dict(event.headers).get(b"content-type", b"")
        elif isinstance(event, h11.Data):
            parts.append(event.data)
    return Reply(status, content_type.decode("latin-1"), b"".join(parts))


async def _read(sock: socket.socket, patience: float) -> bytes:
    while True:
        try:
            return sock.recv(65536)
        except _WOULD_BLOCK as error:
            to_write = isinstance(error, ssl.SSLWantWriteError)
        await ready(sock, patience, to_write=to_write)
