"""From an alert to the end of its run, told as the tests that a user would write."""

import pytest
import yaml

from tests.harness import TestSite

RESTART = {
    "name": "restart",
    "trigger": {"alert": {"name": "ServiceDown", "labels": {"severity": "critical"}}},
    "per": "{{ alert.labels.service }}",
    "steps": [{"action": "service.restart", "with": {"name": "{{ alert.labels.service }}"}}],
    "verify": {"alert_resolved": True, "timeout": "10m"},
}
RUNNING = {"probe": "service.running", "with": {"name": "W3SVC"}}
NOT_MEASURED = "not measured by Remediator"


def down(service="W3SVC", age="0s", **labels):
    labels = {"severity": "critical", "service": service} | labels
    return {"alert": {"name": "ServiceDown", "labels": labels, "age": age}}


def resolves(at, after=None):
    return {"at": at, "resolves": "ServiceDown"} | ({"after": after} if after else {})


CURED = resolves("2m", after="service.restart")


@pytest.fixture
def play(tmp_path):
    def play(timeline, expect, playbook=None, rungs=(), **keys):
        """Returns the story."""
        own = {key: x for key, x in (RESTART | (playbook or {})).items() if x is not None}
        site = TestSite(tmp_path, {}, own, *rungs)
        test = {"name": "it", "timeline": timeline, "expect": expect, **keys}
        site.write("playbooks/tests/restart.yaml", {"tests": [test]})
        ran = site.run("test", "--json")
        assert ran.code in (0, 1), ran
        [result] = ran.json["tests"]
        story = "\n".join(result["story"])
        assert result["differences"] == [], story
        return story

    return play


def test_an_alert_is_fixed_once_and_the_outcome_says_that_it_was_not_measured(play):
    restart = {"action": "service.restart", "with": {"name": "W3SVC"}}
    timeline = [down() | {"count": 5, "every": "20s"}, CURED]
    story = play(timeline, {"incidents": 1, "actions": [restart], "outcome": "resolved"})
    assert "2m1s  resolved: Reported fixed: the alert ServiceDown resolved at" in story
    assert NOT_MEASURED in story


def test_a_label_is_never_read_as_a_template_or_a_secret(play):
    hostile = "{{ 7 * 7 }} ${PATH} $(Stop-Computer)"
    restart = {"action": "service.restart", "with": {"name": hostile}}
    play([down(hostile), CURED], {"actions": [restart], "outcome": "resolved"})


def test_each_key_has_an_incident_and_a_group_with_one_key_shares_one(play):
    timeline = [down(), down(job="second"), down("Spooler"), resolves("5m")]
    story = play(timeline, {"incidents": 2, "outcome": ["resolved", "nothing_to_do"]})
    assert "2 alerts (ServiceDown) resolved" in story


@pytest.mark.parametrize("verify", [RESTART["verify"], RUNNING | {"above": 0}, None])
def test_an_alert_that_resolves_first_withdraws_the_plan(play, verify):
    timeline = [down(), resolves("1m")]
    timeline += [{"probe": "service.running", "reads": 0}] if "probe" in (verify or {}) else []
    expect = {"asked": "service.restart", "actions": [], "outcome": "nothing_to_do"}
    answers = {"service.restart": {"delay": "5m"}}
    story = play(timeline, expect, {"verify": verify}, answers=answers)
    assert "1m  nothing_to_do: Withdrawn before any change" in story


def test_an_alert_that_keeps_firing_goes_up_the_ladder_whose_rungs_can_read_it(play):
    first = {"name": "first", "steps": RESTART["steps"]}
    second = {"name": "second", "steps": [RESTART["steps"][0] | {"action": "service.start"}]}
    actions = ["service.restart", {"action": "service.start", "with": {"name": "W3SVC"}}]
    ladder = {"steps": None, "ladder": ["first", "second"]}
    expect = {"incidents": 1, "actions": actions, "outcome": "escalated"}
    story = play([down(), resolves("40m")], expect, ladder, [first, second])
    assert "10m1s  first: did not help: wanted the alert ServiceDown resolved" in story
    assert "40m  Reported healthy again" in story


def test_a_repeat_after_the_incident_has_closed_opens_no_other(play):
    timeline = [down() | {"count": 10, "every": "5m"}]
    play(timeline, {"incidents": 1, "outcome": "done"}, {"verify": None, "cooldown": "1s"})


def test_a_fault_that_fires_again_is_a_new_incident(play):
    timeline = [down(), CURED, down() | {"at": "5m"}, resolves("6m"), down() | {"at": "1h"}]
    play(timeline, {"incidents": 3, "outcome": ["resolved", "blocked", "resolved"]})


@pytest.mark.parametrize(
    ("playbook", "first"),
    [
        ({"verify": None, "steps": [*RESTART["steps"], {"wait": "5m"}]}, "done"),
        ({"finally": [{"wait": "5m"}]}, "resolved"),
    ],
)
def test_a_fault_that_comes_back_before_the_run_has_ended_is_not_lost(play, playbook, first):
    timeline = [down(), CURED, down() | {"at": "4m"}]
    expect = {"incidents": 2, "actions": "service.restart", "outcome": [first, "blocked"]}
    play(timeline, expect, playbook)


def test_an_alert_that_joins_before_the_change_is_dealt_with_by_it(play):
    timeline = [down(), down(job="second") | {"at": "1m"}]
    answers = {"service.restart": {"delay": "5m"}}
    play(timeline, {"incidents": 1, "outcome": "done"}, {"verify": None}, answers=answers)


def test_a_stale_alert_starts_nothing_unless_within_allows_it(play):
    timeline = [down(age="2h") | {"count": 3}]
    assert play(timeline, {"incidents": 0}).count("Nothing is done about 1 stale alert") == 1
    play(timeline, {"incidents": 1}, {"trigger": RESTART["trigger"] | {"within": "3h"}})


def test_a_label_is_compared_as_the_text_that_was_typed(play):
    labels = {"code": 500, "paging": True, "team": ["web", "{{ team }}"]}
    playbook = {"vars": {"team": "shop"}, "trigger": {"alert": {"labels": labels}}}
    timeline = [down(code="500", paging="true", team=x, service=x) for x in ("shop", "sql")]
    play(timeline, {"incidents": 1}, playbook)


def test_the_story_says_why_an_alert_was_not_taken(play):
    story = play([down(severity="warning"), down(instance="NODE9")], {"incidents": 0})
    assert "restart wants the label severity=critical" in story
    assert "No node has the name or address NODE9" in story


@pytest.mark.parametrize(
    ("stops", "more", "incidents"), [("10m", [], 1), ("10m", [resolves("5m")], 0), ("2h", [], 0)]
)
def test_under_all_the_alert_must_still_fire_and_be_fresh(play, stops, more, incidents):
    trigger = {"all": [RESTART["trigger"], RUNNING | {"below": 1}]}
    reads = [{"probe": "service.running", "reads": 1}]
    reads += [{"at": stops, "probe": "service.running", "reads": 0}]
    play([down(), *reads, *more], {"incidents": incidents}, {"trigger": trigger})


def test_under_all_one_alerts_resolution_withdraws_the_plan(play):
    trigger = {"all": [RESTART["trigger"], {"alert": {"name": "Slow"}}]}
    slow = {"alert": {"name": "Slow", "labels": {"service": "W3SVC"}}}
    expect = {"incidents": 1, "actions": [], "outcome": "nothing_to_do"}
    answers = {"service.restart": {"delay": "5m"}}
    timeline = [down(), slow, resolves("1m")]
    play(timeline, expect, {"trigger": trigger}, answers=answers)
    again = {"incidents": 2, "actions": "service.restart"}
    play([*timeline, down() | {"at": "9m"}], again, {"trigger": trigger}, answers=answers)


@pytest.mark.parametrize("verify", [RESTART["verify"], None])
def test_under_all_an_alert_that_comes_back_after_a_pause_finds_the_other(play, verify):
    trigger = {"all": [RESTART["trigger"], {"alert": {"name": "Slow"}}]}
    slow = {"alert": {"name": "Slow", "labels": {"service": "W3SVC"}}}
    timeline = [{"pause": "10m"}, down(), slow, resolves("3m"), down() | {"at": "15m"}]
    expect = {"incidents": 2, "actions": "service.restart"}
    play(timeline, expect, {"trigger": trigger, "verify": verify})


def test_with_a_probe_beside_it_the_fix_is_measured(play):
    verify = {"all": [{"alert_resolved": True}, RUNNING | {"above": 0}]}
    reads = [{"probe": "service.running", "reads": 0}]
    reads += [{"after": "service.restart", "probe": "service.running", "reads": 1}]
    story = play([down(), CURED, *reads], {"outcome": "resolved"}, {"verify": verify})
    assert "Verified:" in story and NOT_MEASURED not in story


def test_a_fault_that_outlasts_a_pause_is_then_fixed(play):
    timeline = [{"pause": "30m"}, down() | {"at": "1m"}, CURED]
    play(timeline, {"incidents": 1, "outcome": ["blocked", "resolved"]})


def test_without_verify_an_alert_that_outlasts_a_pause_opens_a_new_incident(play):
    timeline = [{"pause": "30m"}, down() | {"at": "1m", "count": 2, "every": "40m"}]
    story = play(timeline, {"incidents": 2, "outcome": ["blocked", "done"]}, {"verify": None})
    assert "30m  Incident 2 opens" in story


def test_an_incident_that_no_alert_opened_is_not_verified_by_one(play):
    trigger = {"any": [RESTART["trigger"], {"event": {"source": "A", "id": 1}}]}
    steps = [{"action": "service.restart", "with": {"name": "W3SVC"}}]
    playbook = {"trigger": trigger, "per": None, "steps": steps}
    story = play([{"event": {"source": "A", "id": 1}}], {"outcome": "done"}, playbook)
    assert "Not verified" in story


def test_keys_beyond_the_limit_are_folded(play):
    timeline = [down(f"service{number}") | {"count": 2} for number in range(4)]
    story = play(timeline, {"incidents": 3}, guards={"open_keys": 2})
    assert story.count("1 key more") == 2


MISTAKES = {
    "trigger: {alert: {}}": "`alert` needs `name`, `labels` or `where`",
    "trigger: {alert: {name: A, label: {a: b}}}": "did you mean `labels`",
    "trigger: {alert: {name: A, node: '{{ node.name }}'}}": "`node` is not known until",
    "trigger: {alert: {name: A, node: a}, node: b}": "`node` is given twice",
    "trigger: {alert: {name: A}, for: 5m}": "`for` does not go with `alert`",
    "trigger: {alert_resolved: true}": "`alert_resolved` is only for `verify`",
    "trigger: {event: {id: 1}}": "`alert_resolved` needs an `alert` condition",
    "trigger: {any: [{alert: {name: A}}, {event: {id: 1}}]}": "for both alerts and events",
    "verify: {alert: {name: A}}": "in `verify`, write `alert_resolved: true`",
    "verify: {alert_resolved: false}": "can only be `true`",
    "per: '{{ event.params[0] }}'": "an alert has no `event`",
    "per: '{{ alert.label.service }}'": "did you mean `labels`",
    "vars: {alert: 1}": "give the var another name",
    "steps: [{action: http.request, with: {url: 'https://{{ alert.labels.instance }}/x'}}]": (
        "lets an alert or a step's result choose the host"
    ),
}


@pytest.mark.parametrize(("edit", "said"), MISTAKES.items())
def test_check_names_the_mistake(tmp_path, edit, said):
    ran = TestSite(tmp_path, {}, RESTART | yaml.safe_load(edit)).run("check")
    assert ran.code == 2 and said in " ".join((ran.out + ran.err).split()), ran


def test_a_rung_may_not_let_its_ladders_alert_choose_a_host(tmp_path):
    call = {"action": "http.request", "with": {"url": "https://{{ alert.labels.instance }}/x"}}
    ladder = {key: x for key, x in RESTART.items() if key != "steps"} | {"ladder": ["call"]}
    ran = TestSite(tmp_path, {}, ladder, {"name": "call", "steps": [call]}).run("check")
    assert ran.code == 2 and "choose the host" in " ".join((ran.out + ran.err).split())


def test_a_playbook_without_alerts_keeps_a_var_named_alert(tmp_path):
    call = {"action": "http.request", "with": {"url": "{{ alert }}"}}
    old = {"name": "old", "vars": {"alert": "https://example.com/"}, "steps": [call]}
    assert TestSite(tmp_path, {}, old).run("check").code == 0
