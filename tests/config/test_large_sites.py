"""The work on a site grows with its nodes and its playbooks, and not with their product."""

import sys
from pathlib import Path

import pytest

import remediator
from benchmarks.commands import large_inventory, large_playbook
from remediator.config.load import load_site
from remediator.config.rules import rule_for, rules_for
from remediator.detect.detector import Detector
from remediator.detect.rule import Rule
from remediator.model.facts import Event
from tests.harness import TestSite

PACKAGE = str(Path(remediator.__file__).parent)


def large_site(folder, playbooks):
    books = map(large_playbook, range(playbooks))
    overrides = [{"playbooks": [f"fix-{n}"], "mode": "act"} for n in range(playbooks)]
    inventory = large_inventory(5 * playbooks, playbooks)
    return TestSite(folder / str(playbooks), inventory, *books, policy={"overrides": overrides})


def calls_in(work):
    """How many times the work enters one of Remediator's own functions."""
    calls = 0

    def count(frame, event, _):
        nonlocal calls
        calls += event == "call" and frame.f_code.co_filename.startswith(PACKAGE)

    sys.setprofile(count)
    try:
        work()
    finally:
        sys.setprofile(None)
    return calls


WORK = {
    "check": lambda site: site.run("check"),
    "status": lambda site: site.run("status"),
    "playbooks": lambda site: site.run("playbooks"),
    "rules": lambda site: Detector(rules_for(load_site(site.config))),
}


@pytest.mark.parametrize("name", WORK)
def test_the_work_grows_linearly(tmp_path, name):
    warm_up, *sites = (large_site(tmp_path, playbooks) for playbooks in (6, 10, 25, 40))
    WORK[name](warm_up)
    small, middle, large = (calls_in(lambda site=site: WORK[name](site)) for site in sites)
    assert 0 < large - middle < 1.08 * (middle - small)


def test_check_asks_once_for_playbooks_that_are_on_the_same_nodes_in_the_same_way(tmp_path):
    overrides = [{"playbooks": ["fix-1"], "groups": ["office1"], "mode": "act"}]
    books = map(large_playbook, range(3))
    site = TestSite(tmp_path, large_inventory(9, 3), *books, policy={"overrides": overrides})
    modes = load_site(site.config).modes_by_playbook()
    assert modes["fix-0"] is modes["fix-2"]
    assert (list(modes["fix-0"]), modes["fix-1"]["act"]) == (["observe"], ["NODE1"])


def test_a_trigger_is_built_once_for_each_set_of_values_and_then_on_first_use(
    tmp_path, monkeypatch
):
    site = load_site(TestSite(tmp_path, large_inventory(300, 1), large_playbook(0)).config)
    built, build = [], Rule.trigger
    monkeypatch.setattr(Rule, "trigger", lambda rule: built.append(rule.target) or build(rule))
    detector = Detector(rules_for(site))
    assert (len(detector.trackers), len(built), detector.faults()) == (300, 30, {})
    detector.feed(Event("NODE299", "Application", "App0", 1000, 5.0))
    assert built[30:] == ["NODE299"]


@pytest.mark.parametrize(
    "keys",
    [
        {"trigger": {"event": {"source": "{{ node.name }}"}}},
        {"trigger": {"event": {"id": 1}, "within": "{{ window | default('1m') }}"}},
        {"trigger": {"event": {"id": 1}}, "cooldown": "{{ limit }}s"},
        {"trigger": {"probe": "queue.local", "above": 1, "every": "{{ limit }}s"}},
        {
            "trigger": {"probe": "own", "above": 1},
            "probes": {"own": {"script": "1", "parameters": {"at": ["{{ node.address }}"]}}},
        },
    ],
)
def test_rules_that_share_their_work_are_those_that_each_node_would_get_alone(tmp_path, keys):
    site = load_site(TestSite(tmp_path, large_inventory(40, 1), large_playbook(0) | keys).config)
    alone = [rule_for(site, site.playbooks["fix-0"], x) for x in site.inventory.nodes.values()]
    assert rules_for(site) == alone


def test_a_bad_value_is_found_on_one_node_among_many_alike(tmp_path):
    inventory = large_inventory(60, 1)
    inventory["nodes"]["NODE42"]["vars"]["fix-1.limit"] = "many"
    inventory["groups"]["office7"]["vars"]["window"] = "soon"
    errors = TestSite(tmp_path, inventory, *map(large_playbook, range(2))).run("check").err
    assert errors.count("is not a number") == 2
    assert errors.count("is not a duration") == 2
    assert errors.endswith("4 errors.\n")
