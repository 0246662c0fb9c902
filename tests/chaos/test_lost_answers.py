"""A commit that succeeds while its answer is lost, as when the primary dies at that moment."""

from contextlib import contextmanager

import pytest
from sqlalchemy.exc import OperationalError

from remediator.lab.winrm.endpoint import Endpoint
from tests.chaos.stepped import stepped
from tests.harness import TestSite, node_entry, until
from tests.runs.playbooks import manual, marks, step


def lose_next_answer(db):
    write = db.write

    @contextmanager
    def unanswered():
        del db.write
        with write() as tx:
            yield tx
        raise OperationalError("COMMIT", None, ConnectionResetError())

    db.write = unanswered


@pytest.fixture
def site(pwsh, tmp_path):
    (tmp_path / "spool").mkdir()
    with Endpoint(pwsh) as endpoint:
        node = node_entry(endpoint, tmp_path / "receipts", vars={"folder": str(tmp_path / "spool")})
        playbook = manual(step(risk="low"), step(risk="low"))
        yield TestSite(tmp_path, {"nodes": {"PRINT01": node}}, playbook)


def until_it_calls(site, controller):
    until(lambda: controller.engine.tick() and (controller.calls or site.records("run.ended")))


def test_one_steps_result_is_never_taken_for_the_next_steps(site):
    with stepped(site, "a") as a:
        a.start("r-1", "fix", "PRINT01")
        a.carry_out("plan")
        # First of the commit that stores step 1's result, then of the one that records step 2.
        for kind in ("apply", "plan"):
            lose_next_answer(a.db)
            a.carry_out(kind)
            until_it_calls(site, a)
        while a.calls:
            a.carry_out(a.calls[0].kind)
    assert (site.outcome(), marks(site)) == ("done", 2)
    results = {x.id: x.result["status"] for x in site.rows("operations")}
    assert [results[id] for id in sorted(results)] == ["applied", "not_sent", "applied"]


def test_a_run_is_taken_over_though_its_last_transaction_seemed_to_fail(site):
    with stepped(site, "a") as a, stepped(site, "b") as b:
        a.start("r-1", "fix", "PRINT01")
        a.carry_out("plan")
        lose_next_answer(a.db)
        a.carry_out("apply")
        # It dies while it plans the second step.
        until_it_calls(site, a)
        assert site.rows("runs")[0].failures == 1
        b.engine.take_over()
        assert [call.kind for call in b.calls] == ["plan"]
