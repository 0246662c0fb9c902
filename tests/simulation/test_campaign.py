"""The simulator itself: that a seed replays, and that it fails when a defence is taken out.

`make test-all` then runs the campaign over the same seeds with nothing taken out.
"""

import os
import subprocess
import sys

import pytest

from tests.simulation import campaign
from tests.simulation.faults import KINDS, PHASES
from tests.simulation.removals import REMOVALS, without


def test_the_first_schedules_keep_every_promise_and_are_too_few_to_pass():
    tally = campaign.Tally()
    for seed in range(40):
        tally.add(campaign.play(seed))
    assert (tally.violations, tally.totals["changes on nodes"] > 40) == ({}, True)
    assert 0 < len(tally.never_reached) < len(KINDS) * len(PHASES)
    assert campaign.report(tally)


def test_a_seed_gives_the_same_timeline_in_any_process():
    def timeline(seed, hashing):
        command = [sys.executable, "-m", "tests.simulation.campaign", "--seed", str(seed)]
        environment = os.environ | {"PYTHONHASHSEED": hashing}
        return subprocess.run(command, env=environment, capture_output=True, check=True).stdout

    first = timeline(5, "1")
    assert b"FAULT" in first and b"operation.sent" in first
    assert first == timeline(5, "2")


@pytest.mark.slow
@pytest.mark.parametrize("defence", REMOVALS)
def test_it_finds_a_violation_when_a_defence_is_taken_out(defence):
    def broken(seed):
        return {promise for promise, _ in campaign.play(seed).violations.get(seed, [])}

    with without(defence):
        seeds = (seed for seed in range(campaign.CI_SEEDS) if broken(seed) & REMOVALS[defence][1])
        seed = next(seeds, None)
    assert seed is not None
    assert broken(seed) == set()
