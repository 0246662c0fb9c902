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

# Seeds that are tried first, to save a long search. One that no longer fits costs only time.
LIKELY_SEEDS = {
    "lease-fence": 96,
    "run-fence": 111,
    "after-the-change": 31,
    "urgent": 29,
    "expiry": 38,
    "cleanup-approval": 146,
    "reboot-proof": 35,
    "lost-receipt": 125,
    "item-budget": 52,
    "no-deadlock": 358,
    "cluster-batch": 59,
    "unsent-try": 23,
    "rollout-stop": 145,
    "rollout-approval": 146,
}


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
        seeds = [LIKELY_SEEDS.get(defence, 0), *range(campaign.CI_SEEDS)]
        seed = next((seed for seed in seeds if broken(seed) & REMOVALS[defence][1]), None)
    assert seed is not None
    assert broken(seed) == set()
