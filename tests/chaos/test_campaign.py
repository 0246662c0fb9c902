"""A seeded slice of `make chaos`, and the proof that it can fail."""

import pytest

from tests.chaos import campaign
from tests.postgres import postgres_pair

pytestmark = [pytest.mark.system, pytest.mark.timeout(1200)]


def test_the_ladder_on_sqlite(pwsh, tmp_path):
    figures, violations = campaign.run(tmp_path, "ladder", at_least=5, seed=1, rate=0.06)
    assert (violations, figures["operations"]["applied"] > 0) == ([], True)


def test_the_counter_on_three_controllers(pwsh, tmp_path, postgres):
    database = postgres.new_database()
    figures, violations = campaign.run(tmp_path, "counter", at_least=12, seed=1, database=database)
    assert (violations, figures["operations"]["applied"] > 0) == ([], True)


def test_the_counter_while_the_primary_is_lost_twice(pwsh, tmp_path):
    """As an operation is being committed, and as one that was committed is being sent."""
    points = [("before", "commit-operation"), ("before", "send")]
    once = dict.fromkeys(points, "failover")
    with postgres_pair() as pair:
        options = {"database": pair.new_database(), "pair": pair}
        options["choose"] = lambda *point: once.pop(point[:2], None)
        figures, violations = campaign.run(tmp_path, "counter", at_least=2, seed=1, **options)
    assert (violations, figures["by kind"]) == ([], {"failover": 2})
    assert (figures["operations"]["applied"], figures["outcomes"]) == (2, {"resolved": 1})


@pytest.mark.parametrize(
    ("receipts", "violations"), [(True, []), (False, ["key0 was applied 2 times"])]
)
def test_only_the_receipt_stops_a_second_apply(pwsh, tmp_path, receipts, violations):
    once = {("after", "send"): "kill"}
    options = {"choose": lambda *point: once.pop(point[:2], None), "receipts": receipts}
    assert campaign.run(tmp_path, "counter", at_least=1, seed=1, **options)[1] == violations
