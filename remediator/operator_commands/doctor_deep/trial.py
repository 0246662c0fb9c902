"""What the checks work with: a fleet whose receipts go to the temporary folder."""

import time
import uuid
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from remediator.actions.declaration import Catalogue
from remediator.common.threads import in_background
from remediator.config.site import Site
from remediator.model.plans import Call, Operation, Plan, Result, Status
from remediator.operator_commands.doctor_deep.report import DidNotHold, Report
from remediator.remote.errors import RemoteError
from remediator.remote.fleet import Fleet

PATIENCE = 120.0
"""Seconds that a check waits for anything."""
_LONGEST_HOLD = 300.0
"""Seconds after which a held change ends by itself, in case this process has died."""
_SETTLE = 20.0


def script(name: str) -> str:
    return (Path(__file__).with_name("scripts") / f"{name}.ps1").read_text("utf-8")


def expect(result: Result, status: Status, what: str) -> Result:
    if result.status != status:
        detail = f"{what} had the status `{result.status}`, and not `{status}`."
        raise DidNotHold(detail, result.summary)
    return result


@dataclass(frozen=True)
class Held:
    """A change that is running on the node, and goes on until it is released."""

    operation: Operation
    result: Future[Result]


class Trial:
    def __init__(self, site: Site, catalogue: Catalogue, report: Report, folder: str) -> None:
        """`folder` is empty if there is none. No check that writes may then be run."""
        self.report, self.folder = report, folder
        self.node, self.host = report.node.name, report.host.name
        inventory = site.inventory
        if folder:
            host = report.host.model_copy(update={"receipt_dir": folder})
            inventory = replace(inventory, nodes=inventory.nodes | {self.host: host})
        self.fleet = Fleet(replace(site, inventory=inventory, catalogue=catalogue))
        self._results: list[Future[Result]] = []

    def close(self) -> None:
        try:
            # A change that reached the node late would make the folder again, for its receipt.
            wait(self._results, _SETTLE)
        finally:
            self.fleet.close()

    def path(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def run(self, name: str, /, **parameters: Any) -> Any:
        return self.fleet.run(self.host, script(name), parameters)

    def compile_in_folder(self) -> None:
        """Call this just before a call that may compile C#, which then gets the same shell."""
        if self.folder:
            self.run("set-temp", Path=self.folder)

    def operation(self, plan: Plan, expires_in: float = PATIENCE) -> Operation:
        id = f"doctor-{uuid.uuid4().hex[:8]}"
        return Operation(id=id, plan=plan, expires_at=time.time() + expires_in)

    def step(self, name: str, /, **parameters: Any) -> Plan:
        """The plan of a playbook's `script` step."""
        given = {"script": script(name), "parameters": parameters}
        return self.fleet.plan(self.host, Call(action="powershell", parameters=given))

    def start(self, operation: Operation, timeout: float) -> Future[Result]:
        self._results.append(in_background(lambda: self.fleet.apply(operation, timeout=timeout)))
        return self._results[-1]

    def apply(self, operation: Operation) -> Result:
        return self.start(operation, PATIENCE).result()

    def counted_step(self, name: str, lock: str = "") -> Plan:
        """A step that counts its runs under `name`, and locks the file `lock` while it runs."""
        return self.step("hold", Path=self.path(name), Lock=lock, Seconds=_LONGEST_HOLD)

    def runs(self, name: str) -> int:
        return int(self.run("count-runs", Path=self.path(name)))

    @contextmanager
    def holding(self, name: str, lock: str = "") -> Iterator[Held]:
        """Keeps a `counted_step` running, in a shell of its own, until the block ends."""
        operation = self.operation(self.counted_step(name, lock))
        self.run("set-hold", Path=self.path(name), Held=True)
        try:
            result = self.start(operation, _LONGEST_HOLD)
            deadline = time.monotonic() + PATIENCE
            while not self.runs(name):
                if result.done():
                    ended = result.result()
                    detail = f"The check's change did not begin. Its status was `{ended.status}`."
                    raise DidNotHold(detail, ended.summary)
                if time.monotonic() > deadline:
                    raise DidNotHold("The check's change did not begin in time.")
                wait([result], 0.2)
            yield Held(operation, result)
        except BaseException:
            # Removing the folder releases it too, and the first error is the one to report.
            with suppress(RemoteError):
                self.run("set-hold", Path=self.path(name), Held=False)
            raise
        self.run("set-hold", Path=self.path(name), Held=False)
