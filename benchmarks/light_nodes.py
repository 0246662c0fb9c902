"""Many nodes in one process, each with its own port, TLS, NTLM logon, WinRM and PSRP.

They run no PowerShell: each reads the request in a pipeline, and answers as our script would.
`python -m benchmarks.light_nodes FIRST END FOLDER` prints an inventory as one line of JSON, and
then obeys lines of `event NUMBER`, `hang NUMBER`, `wake NUMBER` and `restart NUMBER`.
"""

import asyncio
import base64
import gc
import itertools
import json
import ssl
import struct
import sys
import time
import xml.etree.ElementTree as ET
from collections.abc import Coroutine, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path
from secrets import token_urlsafe
from typing import Any

import psrpcore
import trustme

from benchmarks.rig import EVENT_ID, SOURCE
from remediator.lab.winrm.logon import Account, Logon
from remediator.lab.winrm.messages import (
    NS,
    WsmanFault,
    action_of,
    command_of,
    not_found,
    operation_timeout,
    timed_out,
)

_NAMESPACES = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NS.items())
_FRAGMENT, _MESSAGE = struct.Struct(">QQBI"), struct.Struct("<II32s")
_WHOLE, _TO_CLIENT, _OUTPUT, _STATE = 3, 1, 0x41004, 0x41006
_COMPLETED = b'<Obj RefId="0"><MS><I32 N="PipelineState">4</I32></MS></Obj>'
_END_OF_INPUT, _SHORT_TURN = 0x41003, 0.5
_objects = itertools.count(100)


class Shell:
    """psrpcore opens the pool. Pipelines are framed here, as MS-PSRP 2.2.1 and 2.2.4 have it,
    because psrpcore would need more CPU for them than the controller that is being measured."""

    def __init__(self, creation: bytes) -> None:
        pool = psrpcore.ServerRunspacePool()
        pool.receive_data(psrpcore.PSRPPayload(creation, psrpcore.StreamType.default, None))
        while pool.next_event():
            pass
        self.greeting = b"".join(payload.data for payload in iter(pool.data_to_send, None))
        self.pipelines: dict[str, Pipeline] = {}
        self.watch: Pipeline | None = None


class Pipeline:
    def __init__(self, fragment: bytes) -> None:
        *_, self._ids = _MESSAGE.unpack_from(fragment, _FRAGMENT.size)
        self.outputs: asyncio.Queue[bytes] = asyncio.Queue()
        self.taken = False
        """Whether a fix has taken the shell of this watch."""
        self.turn_began = 0.0
        self._tasks: list[asyncio.Task[None]] = []
        self._turn: asyncio.TimerHandle | None = None

    def begin_turn(self, seconds: float, jobs: Iterable[Coroutine[Any, Any, None]] = ()) -> None:
        self.turn_began = time.monotonic()
        self._tasks += map(asyncio.create_task, jobs)
        self.end_turn_in(_SHORT_TURN if self.taken else seconds)

    def end_turn_in(self, seconds: float) -> None:
        if self._turn:
            self._turn.cancel()
        end = partial(self.report, "end 0 0 0", self.turn_began)
        self._turn = asyncio.get_running_loop().call_later(seconds, end)

    def stop(self) -> None:
        for each in filter(None, [*self._tasks, self._turn]):
            each.cancel()
        self._tasks, self._turn = [], None
        self.outputs.put_nowait(self._fragment(_STATE, _COMPLETED))

    def write(self, output: bytes, *, last: bool = False) -> None:
        written = self._fragment(_OUTPUT, b"<BA>%s</BA>" % base64.b64encode(output))
        self.outputs.put_nowait(written + (self._fragment(_STATE, _COMPLETED) if last else b""))

    def report(self, head: str, began: float, body: bytes = b"") -> None:
        """Writes one message of a watch."""
        first, last = (int(1000 * (at - self.turn_began)) for at in (began, time.monotonic()))
        self.write(f"{head} {first} {last} {last} {int(1000 * time.time())}\n".encode() + body)

    def _fragment(self, kind: int, content: bytes) -> bytes:
        message = _MESSAGE.pack(_TO_CLIENT, kind, self._ids) + content
        return _FRAGMENT.pack(next(_objects), 0, _WHOLE, len(message)) + message


def _content(fragment: bytes) -> ET.Element:
    return ET.fromstring(fragment[_FRAGMENT.size + _MESSAGE.size :])


def _read(element: ET.Element) -> Any:
    """CLIXML's tables and lists, with every other value left as text."""
    if (table := element.find("DCT")) is not None:
        return {key.text: _read(value) for key, value in table}
    if (items := element.find("LST")) is not None:
        return [_read(item) for item in items]
    return element.text


class Node:
    def __init__(self, name: str, account: Account) -> None:
        self.name = name
        self.hangs = False
        self._account = account
        self._shells: dict[str, Shell] = {}
        self._log: list[float] = []
        self._written = asyncio.Event()

    def write_event(self) -> None:
        self._log.append(time.time())
        self._written.set()

    def restart(self) -> None:
        while self._shells:
            if watch := self._shells.popitem()[1].watch:
                watch.stop()

    async def serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        logon = Logon(self._account)
        with suppress(OSError, asyncio.IncompleteReadError):
            while True:
                _, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
                headers = dict(line.split(": ", 1) for line in lines)
                body = await reader.readexactly(int(headers["Content-Length"]))
                challenge = ""
                if not logon.complete:
                    token = logon.step(headers.get("Authorization", ""), has_certificate=False)
                    challenge = f"WWW-Authenticate: {token}\r\n"
                status, answer = "401 Unauthorized", b""
                if logon.complete:
                    status, answer = await self._envelope(ET.fromstring(body))
                if self.hangs:
                    await reader.read()
                    break
                writer.write(
                    f"HTTP/1.1 {status}\r\n{challenge}Content-Length: {len(answer)}\r\n"
                    "Content-Type: application/soap+xml;charset=UTF-8\r\n\r\n".encode()
                    + answer
                )
        writer.close()

    async def _envelope(self, request: ET.Element) -> tuple[str, bytes]:
        try:
            status, body = "200 OK", await self._body(request)
        except WsmanFault as fault:
            status, body = "500 Internal Server Error", fault.xml
        relates = f"<a:RelatesTo>{request.findtext('s:Header/a:MessageID', '', NS)}</a:RelatesTo>"
        parts = f"<s:Header>{relates}</s:Header><s:Body>{body}</s:Body>"
        return status, f"<s:Envelope {_NAMESPACES}>{parts}</s:Envelope>".encode()

    async def _body(self, request: ET.Element) -> str:
        action = action_of(request)
        if action == "Create":
            name = request.findall(".//rsp:Shell", NS)[0].attrib["ShellId"]
            self._shells[name] = Shell(
                base64.b64decode(request.findtext(".//ps:creationXml", "", NS))
            )
            selector = (
                f'<w:SelectorSet><w:Selector Name="ShellId">{name}</w:Selector></w:SelectorSet>'
            )
            return (
                f"<x:ResourceCreated><a:ReferenceParameters>{selector}</a:ReferenceParameters>"
                f"</x:ResourceCreated><rsp:Shell><rsp:ShellId>{name}</rsp:ShellId></rsp:Shell>"
            )
        name = request.findtext(".//w:Selector[@Name='ShellId']", "", NS)
        if action == "Delete":
            if (gone := self._shells.pop(name, None)) and gone.watch:
                gone.watch.stop()
            return ""
        if not (shell := self._shells.get(name)):
            raise not_found("shell")
        if action == "Get":
            return f"<rsp:Shell><rsp:ShellId>{name}</rsp:ShellId></rsp:Shell>"
        id = command_of(request)
        if action == "Command":
            fragment = base64.b64decode(request.findtext(".//rsp:Arguments", "", NS))
            pipeline = shell.pipelines[id] = Pipeline(fragment)
            asked = _read(_content(fragment).findall(".//Obj[@N='V']")[0])
            if "MaxWritten" in asked:
                shell.watch = pipeline
            else:
                if asked.get("Shell") and shell.watch:
                    shell.watch.taken = True
                    shell.watch.end_turn_in(_SHORT_TURN)
                pipeline.write(await self._answer(asked), last=True)
            return f"<rsp:CommandResponse><rsp:CommandId>{id}</rsp:CommandId></rsp:CommandResponse>"
        if action == "Send":
            fragment = base64.b64decode(request.findtext(".//rsp:Stream", "", NS))
            self._take_input(shell.pipelines[id], fragment)
            return "<rsp:SendResponse/>"
        if action == "Signal":
            del shell.pipelines[id]
            return "<rsp:SignalResponse/>"
        fragments = shell.greeting
        if id:
            try:
                async with asyncio.timeout(operation_timeout(request)):
                    fragments = await shell.pipelines[id].outputs.get()
            except TimeoutError:
                raise timed_out() from None
        stream = f'<rsp:Stream Name="stdout">{base64.b64encode(fragments).decode()}</rsp:Stream>'
        return f"<rsp:ReceiveResponse>{stream}</rsp:ReceiveResponse>"

    def _take_input(self, watch: Pipeline, fragment: bytes) -> None:
        if _MESSAGE.unpack_from(fragment, _FRAGMENT.size)[1] == _END_OF_INPUT:
            watch.stop()
            return
        turn = _read(_content(fragment))
        jobs = [self._repeat(watch, x["Id"], job) for x in turn["Add"] for job in x["Jobs"]]
        watch.begin_turn(float(turn["Seconds"]), jobs)

    async def _repeat(self, watch: Pipeline, jobs: str, job: dict[str, Any]) -> None:
        (step,) = job["Steps"]
        await asyncio.sleep(float(job["Due"]))
        while not watch.taken or job["Stateful"] == "true":
            began = time.monotonic()
            watch.report(f"answer {jobs} {job['Id']} 0", began, await self._answer(step["Request"]))
            await asyncio.sleep(float(job["Every"]))

    async def _answer(self, request: dict[str, Any]) -> bytes:
        value = await self._value(request)
        return json.dumps({"value": value, "soiled": 0, "now": time.time()}).encode()

    async def _value(self, request: dict[str, Any]) -> Any:
        if "Mode" in request:
            return {"status": "applied", "summary": "The script ran to its end."}
        parameters = request.get("Parameters", {})
        if "Logs" not in parameters:
            return [50]
        (log,) = parameters["Logs"]
        began, seen = time.monotonic(), int(log.get("record", len(self._log)))
        if seen == len(self._log) and parameters["Progress"]:
            self._written.clear()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._written.wait(), float(parameters["Wait"]))
        parameters["Progress"], log["record"] = {"begun": True}, len(self._log)
        events = [
            "\x1f".join(
                map(str, (record, int(1000 * at), EVENT_ID, 2, "", SOURCE, self.name, "", at))
            )
            for record, at in enumerate(self._log[seen:], seen + 1)
        ]
        read = {"events": events, "record": str(len(self._log)), "stamp": ""}
        waited = time.monotonic() - began
        reply = {
            "logs": [read | {"cleared": False, "lost": "0", "more": False}],
            "computer": self.name,
            "clock": str(int(1000 * time.time())),
            "looked": waited,
            "elapsed": waited,
        }
        return [reply]


async def main(numbers: range, folder: Path) -> None:
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    account = Account("lab", token_urlsafe(18), folder / "users")
    nodes, entries = {number: Node(f"NODE{number}", account) for number in numbers}, {}
    for node in nodes.values():
        server = await asyncio.start_server(node.serve, "127.0.0.1", ssl=tls)
        entries[node.name] = {"port": server.sockets[0].getsockname()[1]}
    defaults = {"address": "127.0.0.1", "ca": str(folder / "ca.pem"), "auth": "ntlm"}
    logon = {"username": account.username, "password": account.password}
    print(json.dumps({"defaults": defaults | logon, "nodes": entries}), flush=True)
    while line := await asyncio.to_thread(sys.stdin.readline):
        order, number = line.split()
        node = nodes[int(number)]
        if order == "event":
            node.write_event()
        elif order == "restart":
            node.restart()
        else:
            node.hangs = order == "hang"


if __name__ == "__main__":
    # A pause of ours must not be taken for the controller's.
    gc.set_threshold(700, 10, 10**6)
    asyncio.run(main(range(*map(int, sys.argv[1:3])), Path(sys.argv[3])))
