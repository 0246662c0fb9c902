import getpass

import pytest

from remediator.approvals import requests, votes
from remediator.approvals.actors import in_chat
from remediator.config.check import check_site
from remediator.config.policy import Terms
from remediator.model.notices import Notice
from remediator.notify import routing
from remediator.store import outbox
from tests.teams.shop import EVERYTHING, GROUPS, PEOPLE, RESTART, Shop
from tests.web.console import Html


def start(tool, playbook, **fields):
    return tool.post("/api/v1/runs", json={"playbook": playbook, **fields})


def listed(tool, kind, **query):
    page = tool.get(f"/api/v1/{kind}", params={"limit": 2, **query}).json()
    assert len(page["items"]) == 2 or not page["next"]
    rest = listed(tool, kind, before=page["next"]) if page["next"] else []
    return [each["id"] for each in page["items"]] + rest


def test_a_team_gets_all_its_own_things_in_full_pages(shop):
    asked = [shop.ask(node=node) for node in ["SQL1", "WEB1", "WEB2", "WEB1", "SQL2"] * 2]
    own, tool = [x for x in reversed(asked) if "SQL" in x.node], shop.token(operator="dba")
    assert listed(tool, "approvals") == [x.id for x in own]
    assert listed(tool, "incidents") == [x.incident for x in own]
    assert listed(tool, "runs") == [x.run for x in own]
    newest = shop.typed_by("dba", "incidents", "--limit", 2, "--json").json
    assert [x["id"] for x in newest] == [x.incident for x in own[:2]]
    records = shop.typed_by("dba", "audit", "--json").json
    assert records == [x for x in shop.records() if x["node"] in ("SQL1", "SQL2")]
    assert "remediator_approvals_pending 4.0" in tool.get("/metrics").text
    browser = shop.signed_in("dba")
    assert "4 plans wait" in Html(browser.get("/").text).text
    for path in (f"/incidents/{own[0].incident}", f"/approvals/{own[0].id}", "/playbooks/bounce"):
        assert browser.get(path).ok
    assert shop.typed_by("dba", "approve", own[0].id).code == 0
    assert shop.typed_by("dba", "cancel", own[1].run).code == 0
    assert tool.post(f"/api/v1/incidents/{own[2].incident}/close").ok
    assert tool.get(f"/api/v1/incidents/{own[2].incident}").json()["open"] is False


def test_with_none_of_the_new_keys_groups_limit_only_answers(shop):
    shop.people(dba={"groups": ["sql"]})
    theirs, tool = shop.ask(node="WEB1"), shop.token(approver="dba")
    assert tool.get(f"/api/v1/approvals/{theirs.id}").ok
    assert shop.signed_in("visitor").get(f"/incidents/{theirs.incident}").ok
    refused = shop.typed_by("dba", "approve", theirs.id)
    assert refused.code == 3 and "only for nodes in sql, and WEB1 is not one" in refused.err
    for who in ("dba", "stranger"):
        for command in (["pause"], ["resume"], ["show", theirs.run], ["token", who]):
            assert shop.typed_by(who, *command).code == 0
    assert shop.typed_by("dba", "cancel", theirs.run).code == 0


@pytest.mark.parametrize(
    ("who", "playbook", "fields", "status"),
    [
        ("dba", "bounce", {"node": "sql1"}, 202),
        ("dba", "bounce", {"node": "SQL4"}, 202),  # Its gateway need not be in the team's groups.
        ("dba", "bounce", {"node": "SQL3"}, 403),  # The other member of its cluster is not.
        ("dba", "bounce", {"group": "sql"}, 403),
        ("dba", "bounce", {"group": "queues"}, 403),
        ("dba", "bounce", {"node": "WEB9"}, 403),
        ("dba", "webfix", {"node": "SQL1"}, 403),
        ("dba", "hop", {"node": "SQL1"}, 202),
        ("dba", "hop", {"node": "SQL1", "vars": {"other": "web1"}}, 403),
        ("dba", "hop", {"node": "SQL1", "vars": {"other": "SQL3"}}, 403),
        ("dba", "peek", {"node": "SQL1"}, 403),
        ("dba", "tidy", {"node": "SQL1"}, 403),
        ("dba", "wander", {"node": "SQL1"}, 403),
        ("chief", "wander", {"node": "SQL1"}, 202),
        ("desk", "climb", {"node": "WEB1"}, 202),
        ("desk", "bounce", {"node": "WEB1"}, 403),
        ("auditor", "bounce", {"node": "SQL1"}, 403),
        ("veteran", "bounce", {"node": "SQL1"}, 403),
    ],
)
def test_a_run_needs_every_node_that_it_could_touch(one_shop, who, playbook, fields, status):
    before = len(one_shop.rows("runs"))
    got = start(one_shop.token(operator=who), playbook, **fields)
    assert (got.status_code, len(one_shop.rows("runs"))) == (status, before + (status == 202))
    assert status == 202 or "WEB1" not in got.text


@pytest.fixture(scope="module")
def one_shop(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("shop"))
    look = {"action": "powershell", "with": {"script": "1"}, "read_only": True, "id": "look"}
    shop.add({"name": "peek", "steps": [look | {"node": "WEB1"}]})
    shop.add({"name": "tidy", "steps": [RESTART], "finally": [RESTART | {"node": "WEB1"}]})
    shop.add({"name": "wander", "steps": [look, RESTART | {"node": "{{ steps.look.output }}"}]})
    shop.reload()
    with shop.served():
        yield shop


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--playbook", "own.yaml"], "They may run these installed playbooks"),
        (["--playbook", "hop", "--var", "spare=y"], "lists only other under `inputs`"),
        (["--playbook", "bounce", "--override", "pause", "--reason", "x"], "for the whole site"),
        (["--playbook", "bounce", "--node", "WEB1"], "their groups have no such node"),
    ],
)
def test_the_terminal_holds_a_limited_person_to_the_same_rules(one_shop, arguments, complaint):
    ran = one_shop.typed_by("dba", "run", "--node", "SQL1", *arguments)
    assert ran.code == 2 and complaint in ran.err


def test_a_step_on_another_teams_node_is_theirs_to_approve(shop):
    spec, plan = shop.begin("hop", "SQL1", other="WEB1"), shop.ask(node="WEB1").plan
    with shop.db.write() as tx:
        step = requests.ask(tx, spec, 1, plan, None, Terms())
    assert "could reach a node outside" in shop.typed_by("dba", "cancel", spec.id).err
    assert shop.typed_by("dba", "approve", step.id).code == 3
    assert shop.typed_by("dev", "show", step.id).code == 2
    assert shop.signed_in("dev").submit(f"/approvals/{step.id}", choice="approve").ok
    assert shop.state(step) == "approved"


def test_a_rollout_is_seen_by_whoever_has_all_its_nodes(shop):
    own, _ = shop.begin("bounce", "SQL1", "SQL2"), shop.begin("bounce", "SQL1", "WEB1")
    tool = shop.token(operator="dba")
    assert listed(tool, "runs") == [own.id] and tool.post(f"/api/v1/runs/{own.id}/cancel").ok


def test_a_node_that_has_left_the_inventory_is_in_no_team(shop):
    asked = shop.ask(node="SQL2")
    nodes = {name: x for name, x in GROUPS.items() if name in ("SQL1", "WEB1")}
    shop.write("inventory/nodes.yaml", {"nodes": nodes})
    assert shop.typed_by("dba", "show", asked.incident).code == 2
    assert shop.typed_by("chief", "close", asked.incident).code == 0


def test_a_person_pauses_and_resumes_only_what_is_theirs(shop):
    def status(who, route, **names):
        return shop.token(operator=who).post(f"/api/v1/{route}", json=names).status_code

    assert status("chief", "pause") == status("dev", "pause", node="web1", until="4h") == 200
    for route in ("pause", "resume"):
        assert status("dba", route) == status("dba", route, playbook="bounce") == 403
        assert status("desk", route) == status("desk", route, node="SQL1") == 403
        assert status("auditor", route, node="SQL1") == 403
        assert status("dba", route, node="sql1") == status("desk", route, playbook="climb") == 200
    assert status("chief", "pause", nodes="SQL1") == 422
    assert status("chief", "pause", until="soon") == 400
    said = shop.typed_by("dba", "resume", "--node", "SQL2").out
    assert "everywhere are paused" in said and "WEB1" not in said
    assert len(shop.typed_by("chief", "status", "--json").json["pauses"]) == 2
    page = Html(shop.signed_in("dba").get("/").text)
    assert "everywhere are paused" in page.text and "Resume" not in page.text


def test_only_those_with_approve_are_asked_or_counted(shop):
    shop.people(**PEOPLE | {"auditor": {"may": ["view"], "slack": "U1234567"}})
    asked = shop.ask(node="SQL1", quorum={"high": 2})
    with shop.db.write() as tx:
        assert sorted(votes.awaited(tx, shop.site, asked)) == ["chief", "dba", "veteran"]
        in_slack = in_chat(shop.site.settings, "slack", "U1234567")
        assert "not have `approve`" in votes.cast(tx, shop.site, asked.id, in_slack, "deny").text
    assert "not in their playbooks" in shop.vote(asked.id, "desk")
    link = shop.link(asked, "dba")
    assert shop.client().get(link).ok and "1 of the 2" in shop.vote(asked.id, "dba")
    shop.people(**PEOPLE | {"dba": {"may": EVERYTHING, "groups": ["shop"]}})
    assert shop.client().get(link).status_code == 404
    assert shop.client().post(link, data={"choice": "deny"}).status_code == 404
    assert "1 of the 2" in shop.vote(asked.id, "chief") and shop.state(asked) == "pending"


def test_each_right_stands_alone(shop):
    shop.people(judge={"may": ["approve"]}, robot={"may": ["run"]})
    asked, judge, robot = (
        shop.ask(node="SQL1"),
        *(shop.token(operator=x) for x in ("judge", "robot")),
    )
    assert listed(judge, "approvals") == [asked.id]
    assert judge.get("/api/v1/incidents").status_code == 403
    assert robot.get(start(robot, "bounce", node="SQL1").headers["Location"]).ok
    assert robot.get(f"/api/v1/runs/{asked.run}").status_code == 403


def test_a_token_follows_its_person_and_old_tokens_gain_nothing(shop):
    asked, tool = shop.ask(node="SQL1"), shop.token(operator="dba")
    story, old = f"/api/v1/runs/{asked.run}", [shop.token(), shop.token(approver="chief")]
    for each in [*old, shop.token(alerts=True)]:
        assert start(each, "bounce", node="SQL1").status_code == 403
        assert each.post("/api/v1/pause").status_code == 403
        assert each.post(f"{story}/cancel").status_code == 403
        assert each.get(story).ok == each.get("/metrics").ok == (each in old)
    assert tool.get(story).ok
    shop.people(dba={"may": EVERYTHING, "groups": ["shop"]})
    assert tool.get(story).status_code == 404 and old[1].get(story).status_code == 403
    shop.people()
    assert tool.get(story).status_code == tool.post("/api/v1/pause").status_code == 403


def test_who_may_make_tokens(shop, monkeypatch):
    shop.people(**PEOPLE, junior={"max_risk": "low"})
    able = [x for x in [*PEOPLE, "junior", "stranger"] if not shop.typed_by(x, "token", x).code]
    assert able == ["chief", "veteran"]
    monkeypatch.setenv("SUDO_USER", getpass.getuser())
    assert shop.run("token", "by-the-states-owner").code == 0
    assert shop.signed_in("visitor").get("/").status_code == 403


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--operator", "ghost"], "--operator ghost: the settings' `approvers` has no such key"),
        (["--alerts", "--operator", "dba"], "Give only one of"),
        (["--group", "sql"], "--group goes with --alerts"),
        (["--alerts", "--group", "sqll"], "No node is in the group sqll"),
    ],
)
def test_a_mistaken_token_is_explained(one_shop, arguments, complaint):
    ran = one_shop.run("token", "new", *arguments)
    assert ran.code == 2 and complaint in ran.err


def test_a_persons_own_address_gets_only_what_they_may_view(shop):
    def told(**about):
        with shop.db.write() as tx:
            outbox.post(tx, Notice(title="News", severity="critical", **about))
            routing.route_new(tx, shop.site)
        routes = {x.route for x in shop.rows("deliveries", notice=max(shop.rows("notices")).seq)}
        return sorted(x.approver for x in routing.addresses(shop.site.settings) if x.id in routes)

    people = {name: x | {"notify": f"json://127.0.0.1/{name}"} for name, x in PEOPLE.items()}
    shop.people(**people)
    whole = ["auditor", "chief", "veteran"]
    assert told(node="SQL1", incident=shop.ask(node="SQL1").incident) == sorted([*whole, "dba"])
    assert told(run=shop.begin("climb", "SQL1", "WEB1").id) == sorted([*whole, "desk"])
    assert told(node="GONE") == sorted([*whole, "desk"]) and told() == whole
    shop.people(dba=people["dba"])
    assert told() == ["dba"]


def test_check_warns_of_rights_and_inputs_that_are_probably_mistakes(shop):
    shop.add({"name": "typo", "vars": {"service": ""}, "inputs": ["servce"], "steps": [RESTART]})
    needs = {"action": "service.restart", "with": {"name": "{{ wanted }}"}}
    shop.add({"name": "needs", "inputs": ["wanted"], "steps": [needs]})
    shop.set(policy={"quorum": {"high": 2}})
    shop.people(desk={"may": ["run"], "playbooks": ["bounse"]}, dba={"groups": ["sql"]})
    found = check_site(shop.config)
    text = "\n".join(map(str, found.warnings))
    assert not found.errors
    for part in ("`bounse`", "dba can no longer see", "no var `servce`", "has 1 who may answer"):
        assert part in text


def test_a_rollouts_approval_is_not_among_the_records_of_its_first_node(shop):
    spec, plan = shop.begin("bounce", "SQL1", "WEB1"), shop.ask(node="SQL1").plan
    with shop.db.write() as tx:
        asked = requests.ask(tx, spec, 1, plan, None, Terms())
        requests.record(tx, asked, "vote.cast", "chief answers deny: WEB1 is busy", "chief")

    def runs_in_audit(who):
        return {x["run"] for x in shop.typed_by(who, "audit", "--json").json}

    assert spec.id in runs_in_audit("chief") - runs_in_audit("dba")


def test_an_account_that_only_has_a_persons_name_is_told_of_os_user(shop, monkeypatch):
    monkeypatch.setenv("SUDO_USER", "dba")
    assert "`os_user` names their account" in shop.run("status").err
