"""One shell on a node, and the jobs that run in it."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pypsrp.complex_objects import ObjectMeta, PSInvocationState
from pypsrp.powershell import PowerShell, RunspacePool

from remediator.config.inventory import Node
from remediator.model.text import clip
from remediator.remote.accounts import Accounts
from remediator.remote.clixml import PipelineSerializer
from remediator.remote.connection import Connection
from remediator.remote.diagnosis import diagnose, was_rejected
from remediator.remote.errors import Failed, Unknown
from remediator.remote.jobs import OUTPUT_LIMIT, ScriptJob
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
        self._pool: RunspacePool | None = None
        self._connected = False
        self._dirty = False
        self._abandoned = False
        self._commands = 0
        self._used = time.monotonic()

    @property
    def has_shell(self) -> bool:
        return self._pool is not None

    @property
    def reusable(self) -> bool:
        return self._warm and not self._dirty and self._commands < MAX_COMMANDS

    @property
    def _warm(self) -> bool:
        return self._connected and not self._abandoned and time.monotonic() - self._used < MAX_IDLE

    def abandon(self) -> None:
        """Mark the session as not reusable. Safe to call from any thread."""
        self._abandoned = True

    def open(self, orphans: Orphans) -> None:
        try:
            connection = Connection(self.node, self._accounts)
            # Close orphaned shells first, since they count against the node's quota.
            orphans.close(connection)
            self._pool = RunspacePool(connection, idle_timeout=int(self.idle_timeout))
            self._pool._serializer = self._pool._fragmenter.serializer = PipelineSerializer()
            self._pool.open()
        # pypsrp lets the errors of every library under it through.
        except Exception as error:
            if self._pool and not self._pool.shell.opened and was_rejected(error):
                connection.close()
                self._pool = None
            raise diagnose(error, self.node, sent=False) from None
        self._connected = True
        self._used = time.monotonic()

    def run(self, job: ScriptJob) -> Output:
        """Blocks for as long as the job runs and the node answers."""
        assert self._pool
        if hop := job.second_hop:
            self._accounts.second_hop(hop).check(hop.node)
        self._connected = False
        self._commands += 1
        pipeline = PowerShell(self._pool)
        try:
            pipeline.add_script(job.script, use_local_scope=True)
            pipeline.add_parameter("Request", job.request | self._credential(job))
            began = time.time()
            self.busy = True
            pipeline.begin_invoke()
            while pipeline.state == PSInvocationState.RUNNING:
                pipeline.poll_invoke()
                # Discard these streams, so that a script that writes a lot to them cannot fill
                # memory.
                for stream in ("information", "warning", "verbose", "debug", "progress"):
                    getattr(pipeline.streams, stream).clear()
        except Exception as error:
            pipeline.runspace_pool.pipelines.clear()  # Breaks a reference cycle with the pool.
            if pipeline.state == PSInvocationState.NOT_STARTED and was_rejected(error):
                self.busy = False
            raise diagnose(error, self.node, sent=self.busy) from None
        ended = time.time()
        self.busy = False
        answer = self._finish(pipeline)
        self._dirty = bool(answer["soiled"])
        self.skew = answer["now"] - ended
        if hop and "error" in answer and hop.refused_in(answer["error"]):
            raise Failed(f"{answer['error']} {self._accounts.second_hop(hop).refuse(hop.node)}")
        if "error" in answer:
            raise Failed(clip(answer["error"], OUTPUT_LIMIT))
        return Output(answer["value"], answer["now"] - ended, ended - began)

    def _credential(self, job: ScriptJob) -> dict[str, Any]:
        assert self._pool
        if not (hop := job.second_hop):
            return {}
        self._pool.exchange_keys()
        password = self._pool.serialize(hop.password, ObjectMeta("SS"))
        return {"Username": hop.username, "Password": password}

    def _finish(self, pipeline: PowerShell) -> dict[str, Any]:
        packed = pipeline.output[-1] if pipeline.output else None
        if not isinstance(packed, bytes):
            cause = "; ".join(map(str, pipeline.streams.error)) or "it was stopped"
            raise Unknown(f"PowerShell on {self.node.name} ended without an answer: {cause}")
        # If closing fails, the answer is still valid, but the session is not used again.
        with suppress(Exception):
            pipeline.close()
            self._connected = True
            self._used = time.monotonic()
        answer: dict[str, Any] = json.loads(packed, strict=False)
        return answer

    def disconnect(self, orphans: Orphans) -> None:
        """Leave the shell to be closed over another connection."""
        self._connected = False
        if self._pool:
            # Old WinRM versions choose the shell's id themselves, and pypsrp then replaces ours.
            orphans.add(str(self._pool.shell.id), self.idle_timeout)
            self._pool.connection.close()

    def close(self, orphans: Orphans) -> None:
        """End the shell and whatever runs in it. Another thread in `run` then fails."""
        if self._pool and self._warm:
            with suppress(Exception):
                self._pool.shell.close()
                self._pool.connection.close()
                self._pool = None
        self.disconnect(orphans)
