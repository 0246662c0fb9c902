"""The lab's WinRM service: each shell is one real `pwsh -ServerMode` process.

PSRP fragments pass through unread, so pipelines, serialization, errors and stop signals are
PowerShell's own. As on Windows, a shell outlives its client until it has idled out.
"""

import contextlib
import queue
import subprocess
import threading
import time
import uuid
import xml.etree.ElementTree as ET
from dataclasses import dataclass

NS = {
    "s": "http://www.w3.org/2003/05/soap-envelope",
    "a": "http://schemas.xmlsoap.org/ws/2004/08/addressing",
    "w": "http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd",
    "x": "http://schemas.xmlsoap.org/ws/2004/09/transfer",
    "rsp": "http://schemas.microsoft.com/wbem/wsman/1/windows/shell",
    "ps": "http://schemas.microsoft.com/powershell",
    "f": "http://schemas.microsoft.com/wbem/wsman/1/wsmanfault",
}
POOL = str(uuid.UUID(int=0))


@dataclass
class Limits:
    """WinRM's quotas, changeable at any time. The defaults are the tightest Windows has had."""

    shells: int = 5
    commands: int = 1000
    """The most commands that may be open in one shell."""
    shell_idle: float = 7200
    """Seconds until an idle shell is closed. A client may ask for less."""
    connection_idle: float = 120


class WsmanFault(Exception):
    def __init__(self, code: int, subcode: str, reason: str) -> None:
        self.xml = (
            f"<s:Fault><s:Code><s:Value>s:Receiver</s:Value><s:Subcode><s:Value>w:{subcode}"
            f"</s:Value></s:Subcode></s:Code><s:Reason><s:Text>{reason}</s:Text></s:Reason>"
            f'<s:Detail><f:WSManFault Code="{code}" Machine="lab"><f:Message>{reason}</f:Message>'
            "</f:WSManFault></s:Detail></s:Fault>"
        )


def action_of(request: ET.Element) -> str:
    return request.findtext("s:Header/a:Action", "", NS).rsplit("/", 1)[-1]


def operation_timeout(request: ET.Element) -> float:
    return _seconds(request.findtext("s:Header/w:OperationTimeout", "PT20S", NS))


def timed_out() -> WsmanFault:
    return WsmanFault(2150858793, "TimedOut", "The operation timed out.")


def _seconds(duration: str) -> float:
    return float(duration.strip("PTS"))


class Shell:
    """One PowerShell process, spoken to in its line-based out-of-process protocol."""

    def __init__(self, command: list[str], env: dict[str, str], idle_timeout: float) -> None:
        self.process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=env,
            # Keep Ctrl-C at the lab's terminal from reaching the shells.
            start_new_session=True,
        )
        self.idle_timeout = idle_timeout
        self.used = time.monotonic()
        self.requests = 0
        """How many requests are being served. A shell is not idle while a client waits on it."""
        self.commands: set[str] = set()
        self._packets: dict[tuple[str, str], queue.SimpleQueue[str]] = {}
        self._writing = threading.Lock()
        threading.Thread(target=self._read, daemon=True).start()

    def _queue(self, tag: str, guid: str) -> queue.SimpleQueue[str]:
        return self._packets.setdefault((tag, guid.lower()), queue.SimpleQueue())

    def _read(self) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                # A killed process leaves half a line, and a script's child may print anything.
                with contextlib.suppress(ET.ParseError, KeyError):
                    packet = ET.fromstring(line)
                    self._queue(packet.tag, packet.attrib["PSGuid"]).put(packet.text or "")

    def _take(self, tag: str, guid: str, timeout: float) -> str:
        deadline = time.monotonic() + timeout
        while time.monotonic() < deadline:
            with contextlib.suppress(queue.Empty):
                return self._queue(tag, guid).get(timeout=0.2)
            if self.process.poll() is not None:
                raise WsmanFault(995, "InternalError", "The I/O operation has been aborted.")
        raise timed_out()

    def send(self, tag: str, guid: str, data: str | None = None) -> None:
        """Write one packet and wait for its acknowledgement."""
        assert self.process.stdin
        if data is None:
            packet = f"<{tag} PSGuid='{guid}' />\n"
        else:
            packet = f"<{tag} Stream='Default' PSGuid='{guid}'>{data}</{tag}>\n"
        # Ignore write errors: if the process has ended, `_take` raises the fault.
        with self._writing, contextlib.suppress(OSError, ValueError):
            self.process.stdin.write(packet.encode())
            self.process.stdin.flush()
        self._take(f"{tag}Ack", guid, 120)

    def receive(self, guid: str, timeout: float) -> list[str]:
        chunks = [self._take("Data", guid, timeout)]
        pending = self._queue("Data", guid)
        while not pending.empty() and sum(map(len, chunks)) < 100_000:
            chunks.append(pending.get())
        return chunks

    def end_command(self, guid: str) -> None:
        self.send("Close", guid)
        self.commands.discard(guid)
        for tag in ("Data", "DataAck", "CommandAck", "SignalAck", "CloseAck"):
            self._packets.pop((tag, guid.lower()), None)

    def close(self) -> None:
        assert self.process.stdin
        self.process.kill()
        self.process.wait()
        with contextlib.suppress(OSError):
            self.process.stdin.close()


class WinRmService:
    def __init__(self, command: list[str], env: dict[str, str], limits: Limits) -> None:
        self.shells: dict[str, Shell] = {}
        self._command = command
        self._env = env
        self._limits = limits
        self._lock = threading.Lock()
        self._stopped = threading.Event()
        threading.Thread(target=self._expire, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()
        self.end_shells()

    def end_shells(self) -> None:
        with self._lock:
            while self.shells:
                self.shells.popitem()[1].close()

    def _expire(self) -> None:
        while not self._stopped.wait(0.25):
            with self._lock:
                for name, shell in list(self.shells.items()):
                    idle = 0 if shell.requests else time.monotonic() - shell.used
                    allowed = min(shell.idle_timeout, self._limits.shell_idle)
                    if idle > allowed or shell.process.poll() is not None:
                        self.shells.pop(name).close()

    def dispatch(self, request: ET.Element) -> str:
        """Carry out one WSMan action and return the body of its response."""
        with self._lock:
            if action_of(request) == "Create":
                name = self._start(request)
            else:
                name = request.findtext(".//w:Selector[@Name='ShellId']", "", NS)
            if not (shell := self.shells.get(name)):
                raise WsmanFault(2150858843, "InvalidSelectors", "The shell was not found.")
            shell.requests += 1
        try:
            return self._serve(name, shell, request)
        finally:
            with self._lock:
                shell.requests -= 1
                shell.used = time.monotonic()

    def _start(self, request: ET.Element) -> str:
        if self._stopped.is_set():
            raise WsmanFault(995, "InternalError", "The service is stopping.")
        if len(self.shells) >= self._limits.shells:
            reason = f"This user is allowed a maximum of {self._limits.shells} concurrent shells."
            raise WsmanFault(2150859173, "QuotaLimit", reason)
        name = request.findall(".//rsp:Shell", NS)[0].get("ShellId", str(uuid.uuid4()))
        idle_timeout = _seconds(request.findtext(".//rsp:IdleTimeOut", "PT7200S", NS))
        self.shells[name] = Shell(self._command, self._env, idle_timeout)
        return name

    def _serve(self, name: str, shell: Shell, request: ET.Element) -> str:
        guid = next((e.get("CommandId", POOL) for e in request.iterfind(".//*[@CommandId]")), POOL)
        match action_of(request):
            case "Create":
                shell.send("Data", POOL, request.findtext(".//ps:creationXml", "", NS))
                return (
                    "<x:ResourceCreated><a:ReferenceParameters><w:SelectorSet>"
                    f'<w:Selector Name="ShellId">{name}</w:Selector>'
                    "</w:SelectorSet></a:ReferenceParameters></x:ResourceCreated>"
                    f"<rsp:Shell><rsp:ShellId>{name}</rsp:ShellId></rsp:Shell>"
                )
            case "Command":
                if len(shell.commands) >= self._limits.commands:
                    reason = "The maximum number of concurrent operations has been exceeded."
                    raise WsmanFault(2150859174, "QuotaLimit", reason)
                shell.commands.add(guid)
                shell.send("Command", guid)
                shell.send("Data", guid, request.findtext(".//rsp:Arguments", "", NS))
                command = f"<rsp:CommandId>{guid}</rsp:CommandId>"
                return f"<rsp:CommandResponse>{command}</rsp:CommandResponse>"
            case "Send":
                shell.send("Data", guid, request.findtext(".//rsp:Stream", "", NS))
                return "<rsp:SendResponse/>"
            case "Receive":
                chunks = shell.receive(guid, operation_timeout(request))
                streams = "".join(f'<rsp:Stream Name="stdout">{c}</rsp:Stream>' for c in chunks)
                return f"<rsp:ReceiveResponse>{streams}</rsp:ReceiveResponse>"
            case "Signal":
                if request.findtext(".//rsp:Code", "", NS).lower().endswith("terminate"):
                    shell.end_command(guid)
                else:
                    shell.send("Signal", guid)
                return "<rsp:SignalResponse/>"
            case "Delete":
                shell.close()
                with self._lock:
                    self.shells.pop(name, None)
                return ""
            case "Get":
                state = f"<rsp:ShellId>{name}</rsp:ShellId><rsp:State>Connected</rsp:State>"
                return f"<rsp:Shell>{state}</rsp:Shell>"
            case other:
                raise WsmanFault(2150858770, "ActionNotSupported", f"{other} is not supported.")
