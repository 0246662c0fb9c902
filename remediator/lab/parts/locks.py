"""Simulates open files and file locks, including a lock on the message tracking log.

    agent = lab["EXCH01"].locks.start_backup()      # or open_in_editor, open_over_smb, hold
    lab["EXCH01"].locks.writable                    # False until...
    lab["EXCH01"].locks.release(agent)

Each holder is a real process, and a range lock is a real one. Share modes exist only on Windows,
so they are simulated here from the holders that are alive.
"""

import itertools
import os
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from remediator.lab.base import Part, Refusal, Row, ServerBase, answers
from remediator.lab.parts import holder as holder_script
from remediator.lab.parts.event_logs import EventLogs
from remediator.lab.parts.services import Service, Services
from remediator.lab.parts.tracking import Tracking

Mode = Literal["range", "exclusive", "deny-write", "writer", "open"]
"""How a holder has the file open. `writer` shares only for reading, and `open` blocks nobody."""

SYSTEM = r"NT AUTHORITY\SYSTEM"
SYSTEM_PID = 4
_NOT_FOUND, _SHARING_VIOLATION, _LOCK_VIOLATION = 2, 32, 33
_RANGE = 16
_LOG_EVERY = 30.0


@dataclass(eq=False)
class Holder:
    name: str
    pid: int
    """A simulated PID, because a real PID cannot be reused on demand."""
    user: str
    file: Path
    mode: Mode
    process: "subprocess.Popen[bytes]"
    started: int
    """When the process started, as a FILETIME."""
    client: str = ""
    """The workstation of an SMB open. Its `pid` is then the open's id."""
    writes: bool = False
    endable: bool = True
    """False simulates tamper protection: the process cannot be ended."""

    @property
    def alive(self) -> bool:
        return self.process.poll() is None


def file_time(nanoseconds: int) -> int:
    return nanoseconds // 100 + 116_444_736_000_000_000


def _has_open(pid: int, path: str) -> bool:
    """Always False where there is no /proc."""
    with suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                if descriptor.samefile(path):
                    return True
    return False


class Locks(Part):
    def __init__(self, server: ServerBase) -> None:
        super().__init__(server)
        self.holders: list[Holder] = []
        self._ids = itertools.count(6_000_000, 4)
        self._logged_at = 0.0

    def start_backup(self) -> Holder:
        """Backup Exec's agent, a service, reaches the log and locks part of it."""
        return self.hold("beremote", user=r"LAB\svc-backup", service="BackupExecAgentAccelerator")

    def open_in_editor(self) -> Holder:
        return self.hold("EXCEL", user=r"LAB\helpdesk", mode="deny-write")

    def open_over_smb(
        self,
        user: str = "helpdesk",
        client: str = "WS042",
        *,
        mode: Mode = "range",
        writes: bool = False,
    ) -> Holder:
        with self.lab.lock:
            holder = self.hold("System", user=user, mode=mode)
            holder.client = client
            holder.writes |= writes
        return holder

    def hold(
        self,
        name: str,
        *,
        user: str = SYSTEM,
        service: str = "",
        mode: Mode = "range",
        file: Path | None = None,
        at: int = 0,
        pid: int = 0,
    ) -> Holder:
        """Starts a process that has the file open, by default the tracking log."""
        file = file or self.server.part(Tracking).file
        with self.lab.lock:
            start = at + _RANGE * len(self._holders_of(file))
            length = _RANGE if mode == "range" else 0
            script = [holder_script.__file__, str(file), str(start), str(length)]
            process = subprocess.Popen(
                [sys.executable, "-I", "-S", *script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
            )
            started = file_time(time.time_ns())
            holder = Holder(name, pid or next(self._ids), user, file, mode, process, started)
            holder.writes = mode == "writer"
            self.holders.append(holder)
            if not process.stdout or not process.stdout.readline():
                raise RuntimeError(f"The lab's {name} could not lock {file}.")
            if service:
                hosted = Service(service, service, f"{name}.exe", account=user, pid=holder.pid)
                hosted.on_stop = lambda: self.release(holder)
                self.server.part(Services).add(hosted)
            if self._blocks(holder):
                self._log_lock_events(time.time())
        return holder

    def release(self, holder: Holder) -> None:
        """The holder exits."""
        with self.lab.lock:
            if holder in self.holders:
                self.holders.remove(holder)
                holder.process.communicate()

    def reuse_pid(self, holder: Holder, mode: Mode = "open") -> Holder:
        """The holder exits, and a process of the same name gets its PID and opens the file too."""
        with self.lab.lock:
            self.release(holder)
            return self.hold(holder.name, user=holder.user, mode=mode, pid=holder.pid)

    @property
    def writable(self) -> bool:
        """Whether Exchange can write to its tracking log."""
        with self.lab.lock:
            return not any(map(self._blocks, self.holders))

    def tick(self, now: float) -> None:
        if now >= self._logged_at + _LOG_EVERY and not self.writable:
            self._log_lock_events(now)

    def shut_down(self) -> None:
        self.close()

    def close(self) -> None:
        for holder in list(self.holders):
            self.release(holder)

    def _holders_of(self, file: str | Path) -> list[Holder]:
        return [holder for holder in self.holders if holder.alive and holder.file == Path(file)]

    def shells(self) -> list[int]:
        """The real PIDs of this server's remote shells."""
        shells = list(self.server.endpoint.shells.values()) if self.server.endpoint else []
        return [shell.process.pid for shell in shells]

    def _blocks(self, holder: Holder) -> bool:
        own = holder.mode == "writer" and holder.name == self._log_writer
        harmless = own or holder.mode == "open"
        return holder.alive and holder.file == self.server.part(Tracking).file and not harmless

    @property
    def _log_writer(self) -> str:
        return "EdgeTransport" if self.server.profile.exchange >= 2007 else "mad"

    def _log_lock_events(self, now: float) -> None:
        self._logged_at = now
        if not 0 < self.server.profile.exchange < 2007:
            return
        log, cause = self.server.part(EventLogs).write, ["ScWriteLog:ScWriteField", "0xc0020021"]
        text = f"Message tracking failed in {cause[0]} with error {cause[1]}."
        log("Application", "MSExchangeSA", 5007, "error", cause, text)
        log("Application", "MSExchangeIMC", 3016, "warning", [], "A tracking record was lost.")
        log("Application", "MSExchangeMTA", 2026, "warning", [], "The tracking log is unwritable.")

    @answers("files.server")
    def server_of(self, path: str) -> str:
        """The server whose disk holds `path`. Each server's disk is a separate folder."""
        servers = self.lab.servers.values()
        return next((s.name for s in servers if Path(path).is_relative_to(s.folder)), "")

    @answers("files.open")
    def try_open(self, path: str, write: bool, share_write: bool) -> int:
        if not Path(path).is_file():
            return _NOT_FOUND
        refused = any(
            other.mode == "exclusive"
            or (write and other.mode in ("deny-write", "writer"))
            or (other.writes and not share_write)
            for other in self._holders_of(path)
        )
        return _SHARING_VIOLATION if refused else 0

    @answers("files.lock")
    def try_lock(self, path: str, start: int, length: int) -> int:
        if error := self.try_open(path, write=False, share_write=True):
            return error
        descriptor = os.open(path, os.O_RDWR)
        try:
            free = holder_script.try_lock(descriptor, start, min(length, 2**31 - 1))
        finally:
            os.close(descriptor)
        return 0 if free else _LOCK_VIOLATION

    @answers("files.openers")
    def openers(self, path: str, restart_manager: bool) -> list[Row]:
        if restart_manager and self.server.profile.windows.version < (6, 0):
            raise Refusal("Unable to load DLL 'rstrtmgr.dll'.", "DllNotFoundException")
        shells = [pid for pid in self.shells() if _has_open(pid, path)]
        return [{"Id": pid, "Critical": False, "Writes": False} for pid in shells] + [
            {
                "Id": SYSTEM_PID if holder.client else holder.pid,
                "Critical": restart_manager and bool(holder.client),
                "Writes": holder.writes and not restart_manager,
            }
            for holder in self._holders_of(path)
        ]

    @answers("smb.opens")
    def smb_opens(self) -> list[Row]:
        return [
            {
                "Id": holder.pid,
                "Path": str(holder.file),
                "User": holder.user,
                "Client": holder.client,
                "Locks": int(holder.mode == "range"),
                "Writes": holder.writes,
            }
            for holder in self.holders
            if holder.alive and holder.client
        ]

    @answers("smb.close")
    def close_smb_open(self, id: int) -> None:
        holder = next((h for h in self.holders if h.client and h.pid == id), None)
        if holder is None:
            raise Refusal("There is not an open file with that identification number.")
        self.release(holder)
        self.lab.record(self.server, "smb", "close", f"{holder.user} from {holder.client}")
