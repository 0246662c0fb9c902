"""One shell on a node, and the jobs that run in it."""

import json
import time
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from typing import Any

from pypsrp.complex_objects import ObjectMeta, PSInvocationState
from pypsrp.exceptions import WSManFaultError
from pypsrp.powershell import PowerShell, RunspacePool

from remediator.config.inventory import Node
from remediator.model.text import clip
from remediator.remote.accounts import Accounts
from remediator.remote.clixml import PipelineSerializer
from remediator.remote.connection import Connection
from remediator.remote.diagnosis import diagnose, was_rejected
from remediator.remote.errors import Failed, NotSent, Unknown
from remediator.remote.jobs import OUTPUT_LIMIT, ScriptJob, loader, taking_over
from remediator.remote.orphans import Orphans

MAX_IDLE = 90.0
"""Windows closes a connection that has been idle for two minutes."""
MAX_COMMANDS = 900
"""Some Windows versions count even finished commands against the limit of 1,000 per shell."""


@dataclass(frozen=True)
class Output:
    value: Any
    skew: float
    """The node's clock minus ours, too low by the time that the answer travelled."""
    took: float
    began: float
    """Our time just before the script began."""
    attached: bytes = b""
    """What the script put in `$Call.Bytes`."""


class ConstrainedLanguage(NotSent):
    def __init__(self, node: str) -> None:
        super().__init__(
            f"PowerShell on {node} is in Constrained Language Mode, which forbids the .NET calls"
            " that Remediator needs. AppLocker or App Control (WDAC) usually sets that mode. With"
            " AppLocker, allow all scripts for Remediator's account. App Control has no exception"
            " by account: turn off script enforcement in this server's policy, or leave it out."
        )


def read_answer(
    answer: dict[str, Any], job: ScriptJob, accounts: Accounts, began: float, took: float
) -> Output:
    """What the wrapper said. Raises `Failed` if that is an error."""
    hop = job.second_hop
    if "error" not in answer:
        if hop:
            accounts.accept_hop(hop)
        return Output(answer["value"], answer["now"] - began - took, took, began)
    if hop and hop.refused_in(answer["error"]):
        raise Failed(f"{answer['error']} {accounts.refuse_hop(hop)}")
    raise Failed(clip(answer["error"], OUTPUT_LIMIT))


def poll(pipeline: PowerShell) -> None:
    pipeline.poll_invoke()
    forget_messages(pipeline)


def forget_messages(pipeline: PowerShell) -> None:
    """So that a script that writes a lot to these streams cannot fill memory."""
    for stream in ("information", "warning", "verbose", "debug", "progress"):
        getattr(pipeline.streams, stream).clear()


class Session:
    def __init__(self, node: Node, accounts: Accounts, idle_timeout: float) -> None:
        self.node = node
        self.idle_timeout = idle_timeout
        self.skew: float | None = None
        """The node's clock minus ours, measured from the last answer."""
        self.busy = False
        """True while a pipeline of ours may be running in the shell."""
        self.pruned = False
        """Whether an apply in this session has been asked to delete old receipts."""
        self._accounts = accounts
        self.shell_id = ""
        self._pool: RunspacePool | None = None
        self._connected = False
        self._wrappers: set[tuple[str, ...]] = set()
        """The wrappers that the node has, by their parts."""
        self._dirty = False
        self._is_watched = False
        """True while the watch that opened the shell may still start a probe in it."""
        self._abandoned = False
        self._commands = 0
        self._used = time.monotonic()

    @property
    def has_shell(self) -> bool:
        return self._pool is not None

    @property
    def runspaces(self) -> RunspacePool:
        assert self._pool
        return self._pool

    @property
    def reusable(self) -> bool:
        return self._warm and not self._dirty and self._commands < MAX_COMMANDS

    @property
    def _warm(self) -> bool:
        return self._connected and not self._abandoned and time.monotonic() - self._used < MAX_IDLE

    def abandon(self) -> None:
        """Mark the session as not reusable. Safe to call from any thread."""
        self._abandoned = True

    def open(self, orphans: Orphans, *, for_changes: bool, runspaces: int) -> None:
        """`runspaces` is how many pipelines the shell can run at once."""

        def record(pool: RunspacePool) -> None:
            self.shell_id = str(pool.shell.id)
            orphans.record(self.shell_id, self.idle_timeout, for_changes=for_changes)

        try:
            connection = Connection(self.node, self._accounts)
            pool = self._new_pool(connection, runspaces)
            record(pool)
            # Close orphaned shells first, since they count against the node's quota.
            orphans.close(connection)
            self._pool = pool
            try:
                pool.open()
            finally:
                # WinRM 2.0 chooses the shell's id itself, and ignores the one that was recorded.
                if pool.shell.id != self.shell_id:
                    orphans.records.forget(self.shell_id)
                    record(pool)
        # pypsrp lets the errors of every library under it through.
        except Exception as error:
            if self._pool and not self._pool.shell.opened and was_rejected(error):
                connection.close()
                self._pool = None
            if self.shell_id and not self._pool:
                orphans.records.forget(self.shell_id)
            raise diagnose(error, self.node, sent=False) from None
        self._connected = True
        self._used = time.monotonic()

    def _new_pool(self, connection: Connection, runspaces: int) -> RunspacePool:
        sizes: dict[str, Any] = {"min_runspaces": runspaces, "max_runspaces": runspaces}
        pool = RunspacePool(connection, idle_timeout=int(self.idle_timeout), **sizes)
        pool._serializer = pool._fragmenter.serializer = PipelineSerializer()
        return pool

    def second(self) -> "Session":
        """A watch's shell over a connection of its own, which `log_on` opens."""
        first, other = self.runspaces, Session(self.node, self._accounts, self.idle_timeout)
        connection = Connection(self.node, self._accounts)
        for name in ("session_id", "max_envelope_size", "max_payload_size"):
            setattr(connection, name, getattr(first.connection, name))
        pool = other._pool = self._new_pool(connection, first.max_runspaces)
        for name in ("id", "state", "protocol_version", "_key_exchanged", "_exchange_key"):
            setattr(pool, name, getattr(first, name))
        pool.shell = copy(first.shell)
        pool.shell.wsman = connection
        pool._serializer.cipher = first._serializer.cipher
        # The two number their messages apart.
        pool._fragmenter.outgoing_counter = 2**32
        other.shell_id, other._commands = self.shell_id, self._commands + 1
        other._wrappers = set(self._wrappers)
        other.skew, other._is_watched = self.skew, True
        return other

    def log_on(self) -> None:
        """Ask about the shell, so that the logon is over before a job counts as sent."""
        try:
            # Any answer will do. If the shell is gone, the job is refused too.
            with suppress(WSManFaultError):
                self.runspaces.shell._get_shell()
        except Exception as error:
            raise diagnose(error, self.node, sent=False) from None
        self._connected, self._used = True, time.monotonic()

    def hang_up(self) -> None:
        """Close the connection, and leave the shell to its other session."""
        self.runspaces.connection.close()

    def run(self, job: ScriptJob) -> Output:
        """Blocks for as long as the job runs and the node answers."""
        assert self._pool
        self._accounts.check_hop(job.second_hop)
        self._connected = False
        self._commands += 1
        pipeline = PowerShell(self._pool)
        try:
            pipeline.add_script(loader(), use_local_scope=True)
            first = taking_over(self.shell_id) if self._is_watched else {}
            pipeline.add_parameter("Request", self.request(job) | first)
            began = time.time()
            self.busy = True
            pipeline.begin_invoke()
            if job.begun:
                job.begun.set()
            while pipeline.state == PSInvocationState.RUNNING:
                poll(pipeline)
        except Exception as error:
            pipeline.runspace_pool.pipelines.clear()  # Breaks a reference cycle with the pool.
            if pipeline.state == PSInvocationState.NOT_STARTED and was_rejected(error):
                self.busy = False
            raise diagnose(error, self.node, sent=self.busy) from None
        took = time.time() - began
        self.busy = False
        answer = json.loads(self._finish(pipeline), strict=False)
        self._wrappers.add(job.parts)
        self._dirty, self._is_watched = bool(answer["soiled"]), False
        self.skew = answer["now"] - began - took
        output = read_answer(answer, job, self._accounts, began, took)
        return replace(output, attached=pipeline.output[-2]) if pipeline.output[1:] else output

    def request(self, job: ScriptJob) -> dict[str, Any]:
        """What the loader is given, with any password encrypted for this session."""
        assert self._pool
        request = job.request | {"WrapperName": job.script_name}
        if job.parts not in self._wrappers:
            request["Wrapper"] = job.script
        if not (hop := job.second_hop):
            return request
        self._pool.exchange_keys()
        password = self._pool.serialize(hop.password, ObjectMeta("SS"))
        return request | {"Username": hop.username, "Password": password}

    def _finish(self, pipeline: PowerShell) -> bytes:
        packed = self.packed(pipeline, pipeline.output[-1] if pipeline.output else None)
        # If closing fails, the answer is still valid, but the session is not used again.
        with suppress(Exception):
            pipeline.close()
            self._connected = True
            self._used = time.monotonic()
        return packed

    def packed(self, pipeline: PowerShell, output: object) -> bytes:
        if isinstance(output, bytes):
            return output
        if output == "ConstrainedLanguage":
            raise ConstrainedLanguage(self.node.name)
        if output == "Occupied":
            pipeline.runspace_pool.pipelines.clear()
            raise NotSent(f"A probe was using the session with {self.node.name}.", transient=True)
        cause = "; ".join(map(str, pipeline.streams.error)) or "it was stopped"
        raise Unknown(f"PowerShell on {self.node.name} ended without an answer: {cause}")

    def disconnect(self, orphans: Orphans) -> None:
        """Leave the shell to be closed over another connection."""
        self._connected = False
        if self._pool:
            orphans.add(self.shell_id, self.idle_timeout)
            self._pool.connection.close()

    def close(self, orphans: Orphans) -> None:
        """End the shell and whatever runs in it. Another thread in `run` then fails."""
        if self._pool and self._warm:
            with suppress(Exception):
                self._pool.shell.close()
                orphans.records.forget(self.shell_id)
                self._pool.connection.close()
                self._pool = None
        self.disconnect(orphans)
