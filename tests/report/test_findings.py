"""Each planted pattern is found, and none is claimed from luck or from too few cases."""

from dataclasses import replace
from functools import partial

import pytest

from remediator.config.load import load_site
from remediator.report.findings import at_least
from tests.harness import TestSite
from tests.report.month import (
    DAY,
    FAILOVER,
    HOUR,
    INVENTORY,
    LOCK,
    MINUTE,
    RESTART,
    STALL,
    START,
    Incident,
    Month,
    failing_over,
    planted,
    report_on,
    shuffled,
)


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    made = TestSite(tmp_path_factory.mktemp("site"), INVENTORY)
    yield partial(report_on, load_site(made.config), made.db)
    made.db.close()


def facts(report):
    return [finding.facts for finding in report.findings]


def quiet(incidents=(), backlogs=(), events=()):
    return Month(list(incidents), [(START, "EXCH01")], list(backlogs), list(events))


def locks(times, holder="beremote"):
    return quiet(Incident(LOCK, START + time, "EXCH01", holder) for time in times)


@pytest.mark.parametrize("seed", range(4))
def test_each_planted_pattern_is_found_and_no_other(report, seed):
    lock, node, events, rung = report(planted(seed)).findings
    assert lock.facts["holder"] == "beremote" and "01:55" <= lock.facts["time"] <= "02:05"
    assert "Exclude the tracking log's folder from the backup job that runs beremote" in lock.fix
    assert node.title == (
        "tracking-stall strikes mail only on EXCH02, 8 to 10 hours after the group moves there"
    )
    assert (events.facts["events"], events.facts["probe"]) == ([9153, 8213], "queue.remote")
    assert (
        "14 times" in events.evidence[0] and len(events.cases) == 12 and "native mode" in events.fix
    )
    assert rung.facts == {"playbook": STALL, "rung": RESTART}
    assert rung.fix.endswith(f"or put {FAILOVER} before it.")


@pytest.mark.parametrize("seed", range(12))
def test_none_is_found_once_it_is_shuffled(report, seed):
    assert facts(report(shuffled(planted(seed), seed))) == []


def test_none_is_claimed_from_the_first_four_days(report):
    month, end = planted(0), START + 4 * DAY
    early = replace(
        month,
        incidents=[x for x in month.incidents if x.time < end],
        backlogs=[time for time in month.backlogs if time < end],
    )
    assert len(early.incidents) > 5
    assert facts(report(early)) == []


def test_five_nights_are_needed_and_they_may_span_midnight(report):
    nights = [(day + 1) * DAY + minutes * MINUTE for day, minutes in enumerate([-9, 4, -2, 8, 0])]
    assert facts(report(locks(nights[:4]))) == []
    assert facts(report(locks(nights))) == [
        {"target": "mail", "holder": "beremote", "time": "00:00"}
    ]


def test_one_bad_night_is_one_case(report):
    assert facts(report(locks(DAY + n * 5 * MINUTE for n in range(12)))) == []


def test_a_nightly_job_is_followed_across_summer_time(report):
    [finding] = report(locks(day * DAY + (2 + day // 5) * HOUR for day in range(10))).findings
    assert len(finding.cases) == 10


def test_a_nightly_lock_whose_holder_was_never_seen(report):
    [finding] = report(locks((day * DAY + 3 * HOUR for day in range(6)), None)).findings
    assert finding.facts["holder"] is None and "Find the backup or scan" in finding.fix


def test_the_node_where_the_group_always_lives_is_not_blamed(report):
    month = failing_over(1, {"EXCH02": 50}, back=0.5)
    assert len(month.incidents) > 10
    assert facts(report(month, sampled_days=30)) == []


def test_a_sick_node_with_no_steady_delay_is_given_none(report):
    [found] = facts(report(failing_over(1, {"EXCH02": 10}, back=40)))
    assert (found["node"], found["only"], found["after_move"]) == ("EXCH02", True, None)


def test_moves_that_no_sample_shows_any_more_give_no_delay(report):
    month = replace(planted(0), backlogs=[])
    assert "one-node" not in [x.kind for x in report(month, sampled_days=0).findings]


def test_backlogs_that_were_kept_only_for_their_incidents_prove_nothing(report):
    month = planted(0)
    old = [time for time in month.backlogs if time < START + 15 * DAY]
    assert facts(report(quiet(backlogs=old, events=month.events))) == []


def test_events_that_never_stop_warn_of_nothing(report):
    always = [(START + n * HOUR, id) for n in range(30 * 24) for id in (9153, 8213)]
    assert facts(report(quiet(backlogs=planted(0).backlogs, events=always))) == []


@pytest.mark.parametrize(("failed", "cured", "found"), [(9, 0, 0), (10, 0, 1), (25, 1, 0)])
def test_a_rung_must_fail_ten_times_and_never_cure(report, failed, cured, found):
    tries = enumerate([False] * failed + [True] * cured)
    month = quiet(
        Incident(STALL, START + n * DAY, "EXCH01", tried=((RESTART, x),)) for n, x in tries
    )
    assert len(report(month).findings) == found


def test_the_chance_of_so_many_hits():
    assert at_least(2, 3, 0.5) == pytest.approx(0.5)
    assert at_least(5001, 10001, 0.5) == pytest.approx(0.5)
    assert (at_least(0, 3, 0), at_least(1, 3, 0), at_least(3, 3, 1)) == (1, 0, 1)
