"""A pipeline that stays running. It takes inputs, and its outputs are awaited with no thread."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from pypsrp.complex_objects import PSInvocationState
from pypsrp.messages import EndOfPipelineInput, MessageType, PipelineInput
from pypsrp.powershell import PowerShell

from remediator.common.loop import in_thread
from remediator.remote.clixml import Input
from remediator.remote.diagnosis import diagnose
from remediator.remote.session import Session, forget_messages, poll


class OpenPipeline:
    """Only `receive` does not block. Each method raises nothing but `RemoteError`."""

    def __init__(self, session: Session, script: str, request: dict[str, Any]) -> None:
        self._session, self._pool = session, session.runspaces
        self._pipeline = pipeline = PowerShell(self._pool)
        with self._diagnosing():
            pipeline.add_script(script, use_local_scope=True)
            pipeline.add_parameter("Request", request)
            # Given this, pypsrp opens the pipeline's input and does not close it.
            pipeline.begin_invoke(nothing for nothing in [None])

    def send(self, value: Any) -> None:
        with self._diagnosing():
            self._send(PipelineInput(Input(value)))

    async def receive(self) -> bytes:
        pipeline = self._pipeline
        with self._diagnosing():
            while not pipeline.output and pipeline.state == PSInvocationState.RUNNING:
                await self._poll()
            first = pipeline.output.pop(0) if pipeline.output else None
            return self._session.packed(pipeline, first)

    def finish(self) -> None:
        """Let the script end by itself, for a shell that lives on. It never raises."""
        with suppress(Exception):
            self._send(EndOfPipelineInput())
            while self._pipeline.state == PSInvocationState.RUNNING:
                poll(self._pipeline)
            self._pipeline.close()

    def forget(self) -> None:
        """Break the reference cycle between the pipeline and its shell."""
        self._pool.pipelines.clear()

    def _send(self, message: Any) -> None:
        pool, pipeline = self._pool, self._pipeline
        for fragment in pool._fragmenter.fragment(message, pool.id, pipeline.id):
            pool.shell.send("stdin", fragment, command_id=pipeline._command_id)

    async def _poll(self) -> None:
        pool, pipeline = self._pool, self._pipeline
        connection: Any = pool.connection
        fragments = await connection.await_output(pool.shell, pipeline._command_id)
        if fragments is None:
            await in_thread(lambda: poll(pipeline))
            return
        for kind, message in pool._parse_responses(fragments, pipeline):
            if kind == MessageType.PIPELINE_OUTPUT:
                pipeline.output.append(message.data.data)
        forget_messages(pipeline)

    @contextmanager
    def _diagnosing(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise diagnose(error, self._session.node, sent=False) from None
