"""`playbooks` and `new playbook`."""

import pytest

from remediator.config.load import shipped_playbooks
from tests.harness import TestSite

FIX = """
name: fix
summary: "[bold]The import is stuck."
groups: [jobs]
vars: {job: Import, patience: 2m, token: none}
trigger:
  all:
    - {event: {source: Jobs, id: [7, 8]}, count: 2, within: 1h}
    - any:
        - {probe: service.running, with: {name: "{{ job }}"}, below: 1, for: "{{ patience }}"}
        - {schedule: "0 3 * * *"}
steps:
  - {id: look, action: powershell, read_only: true, with: {script: Get-Job}}
  - when: steps.look.value
    steps:
      - action: service.start
        with: {name: "{{ job }}"}
        rollback: {action: service.stop, with: {name: "{{ job }}"}}
      - {wait: 1m}
finally:
  - {action: powershell, risk: medium, with: {script: x, parameters: {T: "a {{ token }}"}}}
verify: {probe: service.running, with: {name: "{{ job }}"}, above: 0}
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("JOB_TOKEN", "hunter2")
    nodes = {name: {"groups": ["jobs"]} for name in ("A", "B", "C")} | {"D": {}}
    nodes["B"]["vars"] = {"job": "Export", "token": "${JOB_TOKEN}"}
    overrides = [{"nodes": ["B"], "unattended": "high"}, {"nodes": ["C"], "mode": "observe"}]
    return TestSite(tmp_path, {"nodes": nodes}, FIX, policy={"mode": "act", "overrides": overrides})


def words(ran):
    assert ran.code == 0, ran.err
    return " ".join(ran.out.split())


def test_the_list_has_every_playbook_and_says_where_it_watches(site):
    site.add({"name": "filling-disk", "steps": [{"wait": "1s"}]})
    rows = {row["name"]: row for row in site.run("playbooks", "--json").json["playbooks"]}
    assert rows.keys() == {"fix", *shipped_playbooks()}
    assert rows["fix"]["nodes"] == {"act": ["A", "B"], "observe": ["C"]}
    origins = [rows[name]["origin"] for name in ("fix", "filling-disk", "crashed-service")]
    assert origins == ["site", "replacement", "shipped"]
    assert [rows[name]["risk"] for name in ("fix", "exchange-left-offline")] == ["high", None]
    shown = words(site.run("playbooks"))
    assert "fix high [bold]The import is stuck. (act on A, B; observe C; your own)" in shown


def test_a_playbook_is_explained(site):
    shown = words(site.run("playbooks", "fix"))
    for sentence in (
        "When the node logs event 7 or 8 from Jobs in the Application log 2 times within 1h, and"
        " (the probe service.running (name: Import) is below 1 for 2m, or the cron schedule"
        " `0 3 * * *` comes due, in UTC).",
        "- powershell (script: Get-Job) [changes nothing]",
        "- if steps.look.value: - service.start (name: Import) [a change, low risk]",
        "- to put it back: service.stop (name: Import) [a change, high risk]",
        "- wait 1m",
        # A change of low risk is approved together with its rollback, whose risk is high.
        "It acts on A. It asks before service.start.",
        "It acts on B. It does not ask before service.start.",
        "It only observes C",
        "Some differ on B.",
    ):
        assert sentence in shown


START = {"action": "service.start", "with": {"name": "Import"}}
STOP = {"action": "service.stop", "with": {"name": "Import"}}


@pytest.mark.parametrize(
    ("keys", "unattended", "answer"),
    [
        ({"steps": [START]}, "low", "does not ask before service.start."),
        ({"steps": [START], "finally": [STOP]}, "low", "may ask before service.start."),
        ({"steps": [STOP], "on_failure": [START]}, "none", "asks before service.stop."),
        ({"steps": [START, START | {"risk": "high"}]}, "low", "may ask before service.start."),
        # It is declared high, but its plan finds a small step of the clock to be low.
        ({"steps": [{"action": "time.resync"}]}, "low", "may ask before time.resync."),
        ({"steps": [{"action": "time.resync", "risk": "medium"}]}, "low", "asks before time."),
        ({"steps": [{"action": "time.resync"}]}, "none", "asks before time.resync."),
        ({"steps": [{"action": "time.resync"}]}, "high", "does not ask before time.resync."),
    ],
)
def test_it_says_that_it_asks_or_does_not_only_where_that_is_sure(
    tmp_path, keys, unattended, answer
):
    policy = {"unattended": unattended}
    site = TestSite(tmp_path, {"nodes": {"A": {}}}, {"name": "fix"} | keys, policy=policy)
    assert f"A person can run it on A. It {answer}" in words(site.run("playbooks", "fix"))


def test_an_empty_parameter_of_a_probe_is_left_out(site):
    assert "the probe time.offset is above 60" in words(site.run("playbooks", "clock-out-of-step"))


def test_it_is_explained_with_a_nodes_vars_but_not_its_secrets(site):
    shown = words(site.run("playbooks", "fix", "--node", "b"))
    assert "service.start (name: Export)" in shown and "a ${JOB_TOKEN}" in shown
    assert "hunter2" not in shown + site.run("playbooks", "fix", "--node", "B", "--json").out
    assert "It does not watch D." in words(site.run("playbooks", "fix", "--node", "D"))


def test_a_cluster_with_an_observed_member_is_not_said_to_act(tmp_path):
    nodes = {name: {"groups": ["exchange"], "cluster": "mail"} for name in "AB"}
    policy = {"mode": "act", "overrides": [{"nodes": ["B"], "mode": "observe"}]}
    site = TestSite(tmp_path, {"nodes": nodes, "clusters": {"mail": {"group": "G"}}}, policy=policy)
    assert "It only observes A, B" in words(site.run("playbooks", "tracking-stall"))
    assert "act on" not in site.run("check").out


def test_a_rung_that_the_policy_turns_off_is_said_to_be_passed_over(tmp_path):
    policy = {"mode": "act", "overrides": [{"playbooks": ["cluster-failover"], "mode": "off"}]}
    site = TestSite(tmp_path, {"nodes": {"A": {"groups": ["exchange"]}}}, policy=policy)
    [where] = site.run("playbooks", "tracking-stall", "--json").json["where"]
    assert where["passed_over"] == ["cluster.move"] and "cluster.move" not in where["asks"]


@pytest.mark.slow
def test_every_shipped_playbook_can_be_explained_and_copied(site):
    for name in shipped_playbooks():
        assert "{{" not in words(site.run("playbooks", name))
        assert site.run("new", "playbook", f"my-{name}", "--from", name).code == 0
    rows = {row["name"]: row for row in site.run("playbooks", "--json").json["playbooks"]}
    for name in shipped_playbooks():
        mine = rows[f"my-{name}"]
        assert (mine["groups"], mine["suits"]) == ([f"remediator_my_{name.replace('-', '_')}"], [])
    assert site.run("check").code == 0


@pytest.mark.parametrize("origin", [[], ["--from", "tracking-stall"]])
def test_a_new_playbook_passes_its_own_tests(site, origin):
    assert "remediator_mine" in words(site.run("new", "playbook", "mine", *origin))
    ran = site.run("test", "--json")
    assert ran.code == 0 and {test["playbook"] for test in ran.json["tests"]} == {"mine"}


def test_a_copy_with_the_same_name_replaces_the_shipped_playbook_on_the_same_nodes(site):
    assert "replaces" in words(
        site.run("new", "playbook", "filling-disk", "--from", "filling-disk")
    )
    mine = site.run("playbooks", "filling-disk", "--json").json
    assert (mine["origin"], mine["groups"]) == (
        "replacement",
        shipped_playbooks()[mine["name"]].groups,
    )


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        (["../x"], "a name such as"),
        (["a.b"], "a name such as"),
        (["FIX"], "already has a playbook named fix"),
        (["filling-disk"], "would replace the shipped one"),
        (["x", "--from", "filing-disk"], "did you mean `filling-disk`?"),
        (["tested"], "tested.yaml already exists"),
        (["taken"], "already has nodes in the group remediator_taken"),
    ],
)
def test_a_new_playbook_is_refused_and_nothing_is_written(site, typed, error):
    site.write("playbooks/tests/tested.yaml", "tests: []")
    site.write("inventory/more.yaml", {"nodes": {"E": {"groups": ["remediator_taken"]}}})
    before = sorted(site.folder.rglob("*.yaml"))
    ran = site.run("new", "playbook", *typed)
    assert ran.code == 2 and error in ran.err
    assert sorted(site.folder.rglob("*.yaml")) == before
