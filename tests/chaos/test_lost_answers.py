"""A commit that succeeds while its answer is lost, as when the primary dies at that moment."""

from contextlib import contextmanager

from sqlalchemy.exc import OperationalError

from remediator.lab.endpoint import Endpoint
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


def test_one_steps_result_is_never_taken_for_the_next_steps(pwsh, tmp_path):
    (tmp_path / "spool").mkdir()
    with Endpoint(pwsh) as endpoint:
        node = node_entry(endpoint, tmp_path / "receipts", vars={"folder": str(tmp_path / "spool")})
        playbook = manual(step(risk="low"), step(risk="low"))
        site = TestSite(tmp_path, {"nodes": {"PRINT01": node}}, playbook)
        with stepped(site, "a") as a:

            def until_it_calls():
                until(lambda: a.engine.tick() and (a.calls or site.records("run.ended")))

            a.start("r-1", "fix", "PRINT01")
            a.carry_out("plan")
            # First of the commit that stores step 1's result, then of the one that records step 2.
            for kind in ("apply", "plan"):
                lose_next_answer(a.db)
                a.carry_out(kind)
                until_it_calls()
            while a.calls:
                a.carry_out(a.calls[0].kind)
    assert (site.outcome(), marks(site)) == ("done", 2)
    results = {x.id: x.result["status"] for x in site.rows("operations")}
    assert [results[id] for id in sorted(results)] == ["applied", "not_sent", "applied"]
