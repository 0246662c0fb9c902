"""A controller that wakes after it was replaced, in the order that could fail over twice."""

from contextlib import ExitStack

import pytest

from remediator.lab.world import Lab
from tests.chaos.stepped import stepped
from tests.harness import TestSite

pytestmark = pytest.mark.system


def test_a_late_word_on_the_clusters_owner_brings_no_second_attempt(pwsh, tmp_path, postgres):
    with Lab("2003-cluster") as lab, ExitStack() as stack:
        site = TestSite(tmp_path, lab.inventory(), database=postgres.new_database())
        a, b, c = (stack.enter_context(stepped(site, name)) for name in "abc")
        a.start("r-1", "cluster-failover", "EXCH01")
        a.carry_out("plan")
        a.vote(site.pending())
        a.engine.tick()
        owner_check = a.next_call("read")

        b.engine.take_over()
        b.carry_out("read")
        # It dies with the result in its hands.
        assert b.make(b.next_call("apply")).status == "applied"

        def stored():
            return [site.rows(table) for table in ("runs", "calls", "operations", "locks", "audit")]

        # The owner is no longer the one in its plan, which would be a reason to plan again.
        left_by_b, reading = stored(), a.make(owner_check)
        assert reading.owner == "EXCH02"
        a.engine.answer(owner_check, reading)
        a.engine.tick()
        assert (stored(), a.calls) == (left_by_b, [])

        c.engine.take_over()
        c.carry_out("inquire")
        assert (site.outcome(), c.calls) == ("done", [])
        assert (len(lab.changes("move")), lab.cluster.owner) == (1, "EXCH02")
        assert [x.result["status"] for x in site.rows("operations")] == ["applied"]
