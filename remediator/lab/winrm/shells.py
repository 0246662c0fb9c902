"""The lab's WinRM service: each shell is one real `pwsh -ServerMode` process.

PSRP fragments pass through unchanged, so pipelines, serialization, errors and stop signals are
PowerShell's own. As on Windows, a shell outlives its client until it has idled out.
"""

import base64
import contextlib
import queue
import struct
import subprocess
import threading
import time
import uuid
import xml.etree.ElementTree as ET
from dataclasses import dataclass, field

from remediator.lab.winrm import messages
from remediator.lab.winrm.messages import NS, WsmanFault, action_of, operation_timeout, timed_out

POOL = str(uuid.UUID(int=0))
_FRAGMENT = struct.Struct(">QQBI")
"""A PSRP fragment's message number, its own number, its flags and its length."""
_FIRST, _LAST = 1, 2
_PIPELINE_STATE = (0x41006).to_bytes(4, "little")
_STOP_WITHIN = 3


@dataclass
class Limits:
    """WinRM's quotas, changeable at any time. The defaults are the tightest Windows has had."""

    shells: int = 5
    commands: int = 1000
    """The most commands that may be open in one shell."""
    shell_idle: float = 7200
    """Seconds until an idle shell is closed. A client may ask for less."""
    connection_idle: float = 120
    used_up: dict[str, int] = field(default_factory=dict)
    """By action, the fault code of a quota that other clients have used up."""


@dataclass
class Command:
    guid: str
    """PowerShell's name for the pipeline, which need not be WinRM's id for the command."""
    done: bool = False
    _ending: bool = False

    def follow(self, chunk: str) -> None:
        """A pipeline reports its state only when it has ended, so that message is its last."""
        data, at = base64.b64decode(chunk), 0
        while at < len(data):
            _, _, flags, length = _FRAGMENT.unpack_from(data, at)
            at += _FRAGMENT.size
            if flags & _FIRST:
                self._ending = data[at + 4 : at + 8] == _PIPELINE_STATE
            self.done = self.done or (self._ending and bool(flags & _LAST))
            at += length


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
        self.began = self.used = time.monotonic()
        self.requests = 0
        """How many requests are being served. A shell is not idle while a client waits on it."""
        self.active_requests = 0
        """How many of those do more than wait for a command's output."""
        self.commands: dict[str, Command] = {}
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
        deadline, packets = time.monotonic() + timeout, self._packets
        pending = self._queue(tag, guid)
        while time.monotonic() < deadline:
            with contextlib.suppress(queue.Empty):
                return pending.get(timeout=0.2)
            if self.process.poll() is not None or self._packets is not packets:
                raise WsmanFault(995, "InternalError", "The I/O operation has been aborted.")
        raise timed_out()

    def send(self, tag: str, guid: str, data: str | None = None, timeout: float = 120) -> None:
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
        self._take(f"{tag}Ack", guid, timeout)

    def receive(self, guid: str, timeout: float) -> list[str]:
        chunks = [self._take("Data", guid, timeout)]
        pending = self._queue("Data", guid)
        while not pending.empty() and sum(map(len, chunks)) < 100_000:
            chunks.append(pending.get())
        return chunks

    def end_command(self, name: str) -> None:
        guid = self.commands[name].guid
        self.send("Close", guid)
        self.commands.pop(name, None)
        for tag in ("Data", "DataAck", "CommandAck", "SignalAck", "CloseAck"):
            self._packets.pop((tag, guid.lower()), None)

    def empty(self) -> bool:
        """Stops the commands and closes the runspaces. False if a command will not stop."""
        try:
            for command in list(self.commands.values()):
                if not command.done:
                    self.send("Signal", command.guid, timeout=_STOP_WITHIN)
                self.send("Close", command.guid, timeout=_STOP_WITHIN)
            self.send("Close", POOL, timeout=_STOP_WITHIN)
        except WsmanFault:
            return False
        self.commands.clear()
        return True

    def begin_again(self, idle_timeout: float) -> None:
        self._packets = {}
        self.idle_timeout = idle_timeout
        self.began = self.used = time.monotonic()

    def close(self) -> None:
        assert self.process.stdin
        self.process.kill()
        self.process.wait()
        with contextlib.suppress(OSError):
            self.process.stdin.close()


class WinRmService:
    reuses_processes = False
    """Whether a new shell may take over the process of one that its client has closed.

    That is many times quicker, but unlike on Windows, the shell inherits the process's environment
    variables and compiled types. Its runspaces, with their variables and functions, are new.
    """

    def __init__(self, command: list[str], env: dict[str, str], limits: Limits, user: str) -> None:
        self.shells: dict[str, Shell] = {}
        self.chooses_ids = False
        """Whether to ignore the ids that a client gives shells and commands, as WinRM 2.0 does."""
        self._emptied: list[Shell] = []
        self._user = user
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
            while self._emptied:
                self._emptied.pop().close()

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
        action = action_of(request)
        is_active = action != "Receive" or not messages.command_of(request)
        if code := self._limits.used_up.get(action):
            raise messages.over_quota(code, action)
        with self._lock:
            if action == "Create":
                name = self._start(request)
            else:
                name = request.findtext(".//w:Selector[@Name='ShellId']", "", NS)
            if not (shell := self.shells.get(name)):
                raise messages.not_found("shell", by_provider=action == "Get")
            shell.requests += 1
            shell.active_requests += is_active
        try:
            return self._serve(name, shell, request)
        finally:
            with self._lock:
                shell.requests -= 1
                shell.active_requests -= is_active
                shell.used = time.monotonic()

    def _start(self, request: ET.Element) -> str:
        if self._stopped.is_set():
            raise WsmanFault(995, "InternalError", "The service is stopping.")
        if len(self.shells) >= self._limits.shells:
            raise messages.over_quota(2150859173, "Create")
        name = self._id(request.findall(".//rsp:Shell", NS)[0].get("ShellId"))
        idle_timeout = messages.seconds(request.findtext(".//rsp:IdleTimeOut", "PT7200S", NS))
        if self._emptied:
            self.shells[name] = self._emptied.pop()
            self.shells[name].begin_again(idle_timeout)
        else:
            self.shells[name] = Shell(self._command, self._env, idle_timeout)
        return name

    def _delete(self, name: str, shell: Shell) -> None:
        if self.reuses_processes and shell.empty():
            with self._lock:
                # Another request, such as a second Delete, would go on to act on the next shell.
                # It is no longer listed if the server was restarted meanwhile.
                if shell.active_requests == 1 and name in self.shells:
                    self._emptied.append(self.shells.pop(name))
                    return
        shell.close()
        with self._lock:
            self.shells.pop(name, None)

    def _id(self, proposed: str | None) -> str:
        return proposed if proposed and not self.chooses_ids else messages.new_id()

    def _serve(self, name: str, shell: Shell, request: ET.Element) -> str:
        id = messages.command_of(request)
        match action_of(request):
            case "Create":
                shell.send("Data", POOL, request.findtext(".//ps:creationXml", "", NS))
                description = "" if self.chooses_ids else self._describe(name, shell)
                return messages.created(request, name) + description
            case "Command":
                if len(shell.commands) >= self._limits.commands:
                    raise messages.over_quota(2150859241, "Command")
                arguments = request.findtext(".//rsp:Arguments", "", NS)
                command, id = Command(_pipeline_of(arguments)), self._id(id)
                shell.commands[id] = command
                shell.send("Command", command.guid)
                shell.send("Data", command.guid, arguments)
                named = messages.elements("rsp", {"CommandId": id})
                return f"<rsp:CommandResponse>{named}</rsp:CommandResponse>"
            case "Send":
                guid = _running(shell, id).guid if id else POOL
                shell.send("Data", guid, request.findtext(".//rsp:Stream", "", NS))
                return "<rsp:SendResponse/>"
            case "Receive":
                command = _running(shell, id) if id else Command(POOL)
                chunks = shell.receive(command.guid, operation_timeout(request))
                for chunk in chunks:
                    command.follow(chunk)
                return messages.received(chunks, id, done=command.done)
            case "Signal":
                if id not in shell.commands:
                    raise messages.not_found("command")
                if request.findtext(".//rsp:Code", "", NS).lower().endswith("terminate"):
                    shell.end_command(id)
                else:
                    shell.send("Signal", shell.commands[id].guid)
                return "<rsp:SignalResponse/>"
            case "Delete":
                self._delete(name, shell)
                return ""
            case "Get":
                return self._describe(name, shell, MemoryUsed="60MB", ChildProcesses=0)
            case other:
                raise WsmanFault(2150858770, "ActionNotSupported", f"{other} is not supported.")

    def _describe(self, name: str, shell: Shell, **more: object) -> str:
        properties = {
            "ShellId": name,
            "ResourceUri": messages.RESOURCE,
            "Owner": self._user,
            "ClientIP": "127.0.0.1",
            "ProcessId": shell.process.pid,
            "IdleTimeOut": f"PT{shell.idle_timeout:.3f}S",
            "InputStreams": "stdin pr",
            "OutputStreams": "stdout",
            "MaxIdleTimeOut": "PT2147483.647S",
            "Locale": "en-US",
            "DataLocale": "en-US",
            "CompressionMode": "NoCompression",
            "ProfileLoaded": "Yes",
            "Encoding": "UTF8",
            "BufferMode": "Block",
            "State": "Connected",
            "ShellRunTime": f"P0DT0H0M{time.monotonic() - shell.began:.0f}S",
            "ShellInactivity": f"P0DT0H0M{time.monotonic() - shell.used:.0f}S",
        }
        return f"<rsp:Shell>{messages.elements('rsp', properties | more)}</rsp:Shell>"


def _pipeline_of(arguments: str) -> str:
    """The id in the header of the PSRP message, after its destination, its type and its pool."""
    message = base64.b64decode(arguments)[_FRAGMENT.size :]
    return str(uuid.UUID(bytes_le=message[24:40]))


def _running(shell: Shell, id: str) -> Command:
    command = shell.commands.get(id)
    if not command or command.done:
        raise messages.not_found("command")
    return command
