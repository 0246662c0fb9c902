"""The limits that no test of their own part reaches. docs/reference/limits.md lists all."""

import pytest

from remediator.chats.message import CUT_PLAN, Message, fitted
from remediator.config.load import load_site
from remediator.engine.opening import open_incident
from remediator.model.facts import Event, Match, Probe
from remediator.remote.errors import Failed
from remediator.remote.fleet import Fleet
from tests.harness import node_entry
from tests.runs.playbooks import manual, step


@pytest.mark.parametrize(
    ("playbook", "cause"),
    [
        (manual(name="x" * 201), "200"),
        (manual(step(idempotent=True, retry={"attempts": 101})), "100"),
    ],
    ids=["name", "attempts"],
)
def test_a_playbook_past_a_limit_is_refused(site, playbook, cause):
    site.write("playbooks/past.yaml", playbook)
    [error] = site.run("check", "--json").json["errors"]
    assert cause in error["cause"]


@pytest.mark.parametrize(("rungs", "code"), [(25, 0), (26, 2)])
def test_a_ladder_counts_its_rungs_own_rungs(site, rungs, code):
    site.add(manual(name="step"))
    verify = {"probe": "queue.local", "below": 1}
    site.add({"name": "inner", "ladder": ["step"] * rungs, "verify": verify})
    site.add({"name": "outer", "ladder": ["inner", "inner"], "verify": verify})
    ran = site.run("check")
    assert (ran.code, "more than 50 rungs" in ran.out + ran.err) == (code, bool(code)), ran


def test_a_long_list_of_mistakes_is_cut_and_the_rest_counted(site):
    site.set(**{f"unknown{number}": 1 for number in range(130)})
    ran = site.run("status")
    assert (ran.code, ran.err.count("unknown key"), "30 more" in ran.err) == (2, 100, True)


def test_a_secrets_file_has_the_limit_of_any_other(site):
    site.write("url.txt", "x" * (4 * 2**20 + 1))
    site.set(notify="${file:url.txt}")
    ran = site.run("check")
    assert (ran.code, "over 4 MB" in ran.out + ran.err) == (2, True)


def test_an_incident_keeps_its_latest_events(site):
    site.write("inventory/nodes.yaml", {"nodes": {"N1": {}}})
    site.add(manual())
    events = tuple(Event("N1", "System", "Source", 1, time) for time in range(60))
    with site.db.write() as tx:
        open_incident(
            tx, load_site(site.config), Match("fix", "N1", "", "N1", 60, events, (), False)
        )
    [incident] = site.rows("incidents")
    assert [event["time"] for event in incident.evidence["events"]] == list(range(10, 60))


def test_what_a_script_returns_is_bounded(site, endpoint):
    site.write("inventory/nodes.yaml", {"nodes": {"N1": node_entry(endpoint, site.folder)}})
    with Fleet(load_site(site.config)) as fleet:
        wordy = Probe("wordy", script="@{ value = 1; detail = 'x' * 1001 }")
        detail = fleet.sample("N1", wordy, target="N1").detail
        assert (len(detail), detail[-7:]) == (1000, "x [cut]")
        with pytest.raises(Failed, match="nested more than 32 deep"):
            fleet.run("N1", "$loop = @{}; $loop.again = $loop; $loop")


def test_replay_passes_over_a_record_that_is_too_long(site):
    event = (
        "<Event><System><Provider Name='Source'/><EventID>1</EventID>"
        "<TimeCreated SystemTime='2024-01-01T00:00:00Z'/></System>"
        "<EventData><Data>{}</Data></EventData></Event>\n"
    )
    site.write("events.xml", "".join(map(event.format, ["a", "x" * 4_100_000, "b"])))
    found = site.run("replay", site.folder / "events.xml", "--json").json
    assert (found["events"], found["unreadable"]) == (2, 1)


def test_a_long_notice_loses_its_evidence_first_and_a_cut_plan_says_so():
    plan = ["On N1:", "x" * 400]
    request = Message("key", "Title", plan=plan, evidence=["y" * 300] * 8, approval="a")
    roomy, tight = (fitted(request, lambda x: "".join(x.plan + x.evidence), n) for n in (900, 300))
    assert (roomy.plan, len(roomy.evidence)) == (plan, 1)
    assert (tight.plan[-1], tight.evidence) == (CUT_PLAN, [])
