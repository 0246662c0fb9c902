"""The simulated receipt and the real script give the same answers to the same sequences."""

import random
import time

import pytest

from remediator.lab.winrm.endpoint import Endpoint
from remediator.model.plans import Result, Status
from remediator.remote import actions
from remediator.remote.fleet import Fleet
from remediator.remote.operation import ask
from tests.remote.support import count, counting, node_at, site_of, until
from tests.simulation.receipts import Receipts

pytestmark = pytest.mark.slow

STEPS = ("apply", "apply expired", "void", "look", "finish", "reboot", "break", "mend")
# Each state of a receipt meets each kind of request in one of these.
CHOSEN = [
    "look, apply, look, void, apply, apply expired, finish, look, void, apply, apply expired",
    "void, look, apply, void",
    "apply expired, look, apply",
    "apply, reboot, look, void, apply, apply expired, finish, look",
    "break, look, void, apply, mend, look, apply, finish, look",
]
SEQUENCES = [each.split(", ") for each in CHOSEN]
SEQUENCES += [
    random.Random(seed).choices(STEPS, [4, 1, 1, 2, 2, 1, 1, 1], k=7) for seed in range(5)
]


class Simulated:
    def __init__(self):
        self.receipts, self.began = Receipts(), 0

    def do(self, step):
        receipts = self.receipts
        if step == "finish":
            return receipts.finish("op", Result(status=Status.APPLIED))
        if step == "reboot":
            return receipts.reboot()
        if step in ("break", "mend"):
            receipts.writable = step == "mend"
            return None
        answer = receipts.request(step.split()[0], "op", expired="expired" in step)
        self.began += answer == "begin"
        return Status.RUNNING if answer == "begin" else answer and answer.status


class Real:
    def __init__(self, endpoint, fleet, folder):
        self.endpoint, self.fleet, self.folder = endpoint, fleet, folder
        self.operation = counting(fleet, folder, wait=True)
        self.receipts, self.is_at_work = folder / "receipts", False

    @property
    def began(self):
        return count(self.folder)

    def ask(self, mode):
        """One request to the script, with none of the client's own patience."""
        node, answers = self.fleet.site.inventory.node("N1"), []

        def read(answer):
            answers.append(
                actions.read_result(self.fleet.site, node, self.operation.plan.call, answer)
            )
            return answers[-1]

        ask(self.fleet._links.pool(node), self.operation, read, lambda: False, void=mode == "void")
        return answers[0].status if answers else None

    def do(self, step):
        if step in ("look", "void"):
            return self.ask(step)
        if step.startswith("apply"):
            return self.apply(expired="expired" in step)
        if step == "finish" and self.is_at_work:
            (self.folder / "go").touch()
            until(lambda: self.ask("look") is not Status.RUNNING)
        elif step == "reboot":
            self.endpoint.reboot()
            until(lambda: self.ask("look") is not Status.RUNNING)
        elif step == "break" and not any(x.stat().st_size for x in self.receipts.glob("*")):
            # A file in the folder's place. Root could write to a folder that is only read-only.
            for unclaimed in self.receipts.glob("*"):
                unclaimed.unlink()
            if self.receipts.is_dir():
                self.receipts.rmdir()
            self.receipts.touch()
        elif step == "mend" and self.receipts.is_file():
            self.receipts.unlink()
        self.is_at_work &= step not in ("finish", "reboot")
        return None

    def apply(self, expired):
        """As from a controller of its own, which waits until the node has answered or has begun."""
        before, heard = self.began, []
        operation = self.operation.model_copy(
            update={"expires_at": time.time() + (-60 if expired else 300)}
        )
        with Fleet(self.fleet.site) as fleet:
            sending = fleet._sender(operation)
            read = sending._read
            sending._read = lambda answer: heard.append(read(answer)) or heard[-1]
            sending.wait(120, lambda: heard or self.began > before)
        self.is_at_work |= self.began > before
        return heard[0].status if heard else Status.RUNNING


@pytest.fixture(scope="module")
def endpoint(pwsh):
    with Endpoint(pwsh) as endpoint:
        endpoint.limits.shells = 30
        yield endpoint


@pytest.mark.parametrize("steps", SEQUENCES, ids=range(len(SEQUENCES)))
def test_the_simulated_receipt_agrees_with_the_script(endpoint, tmp_path, steps):
    with Fleet(site_of(node_at(endpoint, receipt_dir=str(tmp_path / "receipts")))) as fleet:
        real, simulated = Real(endpoint, fleet, tmp_path), Simulated()
        try:
            for number, step in enumerate(steps):
                answers = [(each.do(step), each.began) for each in (real, simulated)]
                assert answers[0] == answers[1], steps[: number + 1]
        finally:
            (tmp_path / "go").touch()
