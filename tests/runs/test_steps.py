"""Blocks, loops, waits, diagnosis, and steps on other nodes."""

import pytest
import yaml

from tests.runs.driven import Driven
from tests.runs.playbooks import FAULT, add_flag_action, by_hand, flag, manual, touch, watched
from tests.runs.runbooks import FAIL, SAY, estate, look, said, say

MEMORY = "New-Object PSObject -Property @{ MemoryMB = 4200; Stuck = @('/cart', '/pay') }"


def kinds(site, prefix):
    return [x["summary"] for x in site.records() if x["kind"].startswith(prefix)]


def test_a_result_drives_a_block_and_a_loop(site):
    stuck = say("{{ item }}", id="each", for_each="{{ steps.look.value.Stuck }}")
    site.add(
        manual(
            look(MEMORY),
            {"when": "steps.look.value.MemoryMB > 4000", "steps": [say("big"), stuck]},
            {"when": "steps.look.value.MemoryMB > 9000", "steps": [say("huge", id="huge")]},
            say("{{ steps.huge.status }} {{ steps.each.value | join('+') }}"),
        )
    )
    ran = by_hand(site)
    assert (ran.code, said(site)) == (0, ["big", "/cart", "/pay", "skipped said /cart+said /pay"])
    assert ran.json["diagnosis"][0]["result"]["value"]["MemoryMB"] == 4200
    assert len(list((site.folder / "receipts").iterdir())) == len(ran.json["operations"]) == 4


def test_a_loop_asks_when_of_each_item_and_stops_at_the_first_failure(site):
    script = SAY + "; if ($Text -eq 'c') { throw 'no' }"
    site.add(manual(say("{{ item }}", script, for_each=list("abcd"), when="item != 'b'")))
    assert (by_hand(site).json["outcome"], said(site)) == ("failed", ["a", "c"])


@pytest.mark.parametrize(
    ("items", "expected"), [([], []), (None, []), ("one", ["one"]), ("{{ 6 }}", ["{{ 6 }}"])]
)
def test_one_value_is_a_list_of_one_and_an_item_is_no_template(site, items, expected):
    loop = say("{{ item }}", for_each="{{ items }}")
    site.add(manual(loop, vars={"folder": "", "items": items}))
    assert (by_hand(site).code, said(site)) == (0, expected)


def test_too_many_items_are_refused_before_the_first(site):
    site.add(manual(say("{{ item }}", for_each="{{ range(101) | list }}")))
    assert ("the limit is 100" in by_hand(site).json["reason"], said(site)) == (True, [])


def test_each_item_spends_the_budget_and_a_loop_that_cannot_finish_does_not_begin(site):
    site.set(guards={"budgets": {"powershell": {"max": 3, "per": "1h"}}})
    site.add(manual(say("{{ item }}", for_each=list("abc"), when="item != 'b'")))
    assert (by_hand(site).code, said(site)) == (0, ["a", "c"])
    assert "has no room for 2 more items" in by_hand(site).json["reason"]
    assert said(site) == ["a", "c"]


def test_a_var_named_item_keeps_its_meaning_outside_a_loop(site):
    steps = say("{{ item }}", for_each=["inner"]), say("{{ item }}")
    site.add(manual(*steps, vars={"folder": "", "item": "outer"}))
    assert (by_hand(site, "--var", "item=given").code, said(site)) == (0, ["inner", "given"])


def test_a_read_only_step_needs_no_approval_no_lock_and_is_no_change(site):
    site.add(manual(look("'all is well'")))
    site.set(policy={"unattended": "none"})
    site.run("pause")
    ran = by_hand(site)
    assert (ran.code, ran.json["outcome"], ran.json["operations"]) == (0, "nothing_to_do", [])
    assert site.record("step.read")["detail"]["result"]["output"] == "all is well"
    assert "'all is well'" in site.record("step.reading")["detail"]["plan"]["changes"][0]


def test_the_approver_sees_the_diagnosis(site, driven):
    site.add(manual(look(MEMORY), say("fix", risk="high")))
    driven.by_hand(waits=True)
    driven.pending()
    assert '"MemoryMB": 4200' in site.run("approvals").out
    assert "4200" in site.run("approvals", "--json").json[0]["plan"]["notes"][0]


@pytest.mark.parametrize("allowed", [True, False])
def test_observe_mode_diagnoses_unless_the_policy_forbids_it(site, driven, allowed):
    site.add(watched(say("read", read_only=True, id="look"), say("fix", when="steps.look.output")))
    site.set(policy={"dry_run_reads": allowed})
    touch(site, "fault")
    assert driven.ended(driven.incident()[1]).outcome == "planned"
    assert said(site) == (["read"] if allowed else [])
    assert ("Diagnosis (look on PRINT01): said read" in site.notices()[-1]) == allowed
    assert ("depends on `look`" in site.notices()[-1]) != allowed


def test_a_dry_run_says_depends_on_and_still_plans_what_it_can(site):
    inner = [say("known"), say("{{ steps.first.output }}"), say("read", read_only=True)]
    site.add(manual(say("first", id="first"), {"when": "steps.first.changed", "steps": inner}))
    ran = by_hand(site, "--dry-run")
    assert (ran.json["outcome"], len(ran.json["plans"]), said(site)) == ("planned", 2, [])
    assert len(kinds(site, "step.depends")) == ran.err.count("depends on `first`") == 3
    assert "skipped" not in ran.err


def test_only_an_action_that_is_declared_so_takes_read_only(site):
    add_flag_action(site)
    site.add(manual(flag(read_only=True)))
    assert "flag is not declared `read_only`" in site.run("check").err


def test_a_huge_error_is_cut_at_the_terminal(site):
    site.add(manual(say("x", "param($Folder, $Text) throw ('e' * 50000)")))
    ran = site.run("--playbook", "fix", "--node", "PRINT01")
    assert (ran.code, "[cut]" in ran.out, len(ran.out) < 9000) == (1, True, True)


def waiting_for_fault(timeout):
    until = {"probe": "fault", "above": 0, "every": "100ms", "timeout": timeout}
    probes = {"fault": {"script": FAULT, "parameters": {"Folder": "{{ folder }}"}}}
    return manual(
        say("before"), {"wait": "50ms"}, {"wait_until": until}, say("after"), probes=probes
    )


def test_wait_until_goes_on_when_its_condition_holds(site, driven):
    site.add(waiting_for_fault("2m"))
    run = driven.by_hand()
    driven.until(lambda: len(site.rows("samples")) > 1)
    assert said(site) == ["before"]
    touch(site, "fault")
    assert (driven.ended(run).outcome, said(site)) == ("done", ["before", "after"])


def test_wait_until_fails_at_its_timeout(site):
    site.add(waiting_for_fault("300ms"))
    ran = by_hand(site)
    assert (ran.code, said(site)) == (1, ["before"])
    assert "`wait_until` did not hold within 300ms" in ran.json["reason"]


@pytest.fixture
def two(endpoint, tmp_path):
    return estate(endpoint, tmp_path, PRINT01={}, LB01={"groups": ["balancers"]})


def test_a_step_on_another_node_holds_that_lock_for_the_step_alone(two):
    two.add(manual(say("drain {{ node.name }}", node="lb01"), say("fix", risk="high")))
    with Driven(two) as driven:
        driven.by_hand(waits=True)
        driven.pending()
        assert [(x.host, x.unit) for x in two.rows("operations")] == [("LB01", "LB01")]
        assert ([x.unit for x in two.rows("locks")], said(two)) == (["PRINT01"], ["drain PRINT01"])


def test_a_step_on_another_node_is_under_that_nodes_policy_and_guards(two):
    two.add(manual(say("drain", node="LB01")))
    two.set(policy={"overrides": [{"groups": "balancers", "unattended": "none"}]})
    assert "It needs an approval" in by_hand(two).json["reason"]
    two.run("pause", "--node", "LB01")
    assert "the pause guard" in by_hand(two, "--yes").json["reason"]
    assert said(two) == []


def test_an_incident_changes_no_node_that_is_only_observed(two):
    two.add(watched(say("drain", node="LB01")))
    two.set(policy={"overrides": [{"nodes": "PRINT01", "mode": "act"}]})
    touch(two, "fault")
    with Driven(two) as driven:
        assert (driven.ended(driven.incident()[1]).blocked_by, said(two)) == ("mode", [])


def test_a_node_that_is_not_there_stops_the_run_before_its_first_change(two):
    steps = say("first"), say("second", node="{{ balancer }}")
    two.add(manual(*steps, vars={"folder": "", "balancer": "LB9"}))
    assert ("LB9, but the inventory has no" in by_hand(two).json["reason"], said(two)) == (True, [])
    two.add(manual(say("first", node="LB1")))
    assert "no node `LB1`; did you mean `LB01`?" in two.run("check").err


def test_two_runs_that_need_each_others_nodes_both_finish(two):
    two.add(manual(say("a1"), say("a2", node="LB01"), name="a"))
    two.add(manual(say("b1"), say("b2", node="PRINT01"), name="b"))
    with Driven(two) as driven:
        both = driven.by_hand("a"), driven.by_hand("b", node="LB01")
        assert [driven.ended(run).outcome for run in both] == ["done", "done"]
    assert said(two) == ["a1", "a2", "b1", "b2"]


@pytest.mark.parametrize(
    "reader",
    [{"when": "not steps.look.value | default(none)"}, {"for_each": "{{ steps.look.value }}"}],
)
def test_an_output_too_large_for_value_does_not_pass_for_none(site, reader):
    site.add(manual(look("1..6000"), say("{{ steps.look.output[:1] }}"), say("wrong", **reader)))
    assert ("was too large" in by_hand(site).json["reason"], said(site)) == (True, ["1"])


def test_a_null_adds_nothing_to_a_text(site):
    site.add(manual(look("$null"), say("x{{ steps.look.value }}")))
    assert (by_hand(site).code, said(site)) == (0, ["x"])


@pytest.fixture
def secret(endpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    site = estate(endpoint, tmp_path, PRINT01={}, LB01={})
    inventory = yaml.safe_load((tmp_path / "inventory/nodes.yaml").read_text())
    inventory["nodes"]["PRINT01"]["vars"]["token"] = "${TOKEN}"
    site.write("inventory/nodes.yaml", inventory)
    return site


def test_a_step_on_another_node_and_its_rollback_get_the_runs_secrets(secret):
    there = say("{{ token }}", node="LB01", rollback=say("un{{ token }}", risk="high"))
    secret.add(manual(there, say("", FAIL), on_failure="rollback"))
    ran = by_hand(secret, "--yes")
    assert (said(secret), len(secret.rows("approvals"))) == (["hunter2", "", "unhunter2"], 1)
    assert "hunter2" not in ran.out + ran.err + secret.run("audit", "export").out


@pytest.mark.parametrize(
    "later", [say("{{ steps.old.value }}"), say("new", rollback=say("{{ steps.old.output }}"))]
)
def test_the_mask_of_a_secret_is_not_sent_back_in_its_place(secret, later):
    old = say("{{ token }}", id="old", read_only=True)
    secret.add(manual(old, say("{{ steps.old.output }}"), later))
    assert "was masked as ${TOKEN}" in by_hand(secret).json["reason"]
    assert said(secret) == ["hunter2", "said ${TOKEN}"]


def test_doctor_plans_only_the_actions_that_run_on_the_node(two):
    elsewhere = say("", "#Requires -Modules NoSuchModule", node="LB01")
    two.add(manual({"wait": "1s"}, {"steps": [say("a")]}, elsewhere))
    [node] = two.run("doctor", "--node", "PRINT01", "--json").json["nodes"]
    assert [x["status"] for x in node["findings"] if x.get("name") == "fix"] == ["ok"]


def test_each_item_spends_the_budget_of_its_own_node(two):
    two.set(guards={"budgets": {"powershell": {"max": 1, "per": "1h"}}})
    two.add(manual(say("{{ item }}", for_each=["PRINT01", "LB01"], node="{{ item }}")))
    assert (by_hand(two).code, said(two)) == (0, ["PRINT01", "LB01"])
