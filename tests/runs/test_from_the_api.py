"""Runs that the API and the console start, carried out by a real daemon on real PowerShell."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from remediator.approvals.actors import Actor
from remediator.config.load import load_site
from remediator.operator_commands.access import sign_in_link
from remediator.store import retention
from remediator.web.server import serving
from tests.harness import free_port, until
from tests.runs.playbooks import add_flag_action, flag, manual
from tests.runs.runbooks import estate, said, say
from tests.web.console import Client, Html

VARS = {"folder": "", "text": "hello", "times": 1, "names": ["a"]}
PLAYBOOKS = [
    manual(say("{{ text }}"), name="speak", vars=VARS, inputs=["text", "times", "names"]),
    manual(say("shout", risk="high"), name="shout"),
    manual(flag(), name="raise"),
    manual(say("{{ incident.key }}"), name="keyed", per="{{ event.params[0] }}")
    | {"trigger": {"event": {"source": "App", "id": 1}}, "groups": ["none"]},
]


@pytest.fixture(scope="module")
def shop(endpoint, tmp_path_factory):
    web = {"groups": ["web"]}
    site = estate(endpoint, tmp_path_factory.mktemp("api"), W1=web, W2=web)
    add_flag_action(site)
    for playbook in PLAYBOOKS:
        site.add(playbook)
    listen = f"127.0.0.1:{free_port()}"
    site.set(
        web={"listen": listen}, approvers={"desk": {"may": ["view", "run", "pause"]}, "al": {}}
    )
    site.base = f"http://{listen}"
    with site.daemon() as daemon, serving(daemon.controller):
        yield site


def client(site, name):
    token = site.run("token", name, "--operator", "desk").out.strip()
    return Client(site.base, Authorization=f"Bearer {token}")


@pytest.fixture(scope="module")
def tool(shop):
    return client(shop, "tool")


@pytest.fixture(autouse=True)
def nothing_said_yet(shop):
    (shop.folder / "spool" / "said").unlink(missing_ok=True)


def start(tool, playbook="speak", once=None, **fields):
    body = {"playbook": playbook, **({} if "group" in fields else {"node": "w1"}), **fields}
    return tool.post("/api/v1/runs", json=body, headers={"Idempotency-Key": once})


def ended(tool, accepted):
    assert accepted.status_code == 202, accepted.text
    place = accepted.headers["Location"]
    assert place.endswith(accepted.json()["id"])
    return until(lambda: (run := tool.get(place).json())["outcome"] and run)


def test_a_value_reaches_the_node_as_it_was_sent(shop, tool, monkeypatch):
    monkeypatch.setenv("PASSWORD", "hunter2")
    text = "{{ 7 * 7 }} ${PASSWORD} $(1 + 1) '; é"
    run = ended(tool, start(tool, vars={"text": text}, reason="Ticket 7"))
    assert (run["outcome"], run["actor"], said(shop)) == ("done", "desk", [text])
    [asked] = shop.records("run.requested", run=run["id"])
    assert asked["detail"] == {"via": "token tool", "vars": {"text": text}, "reason": "Ticket 7"}


def test_a_dry_run_a_rollout_and_a_key(shop, tool):
    assert ended(tool, start(tool, dry_run=True))["plans"]
    assert ended(tool, start(tool, dry_run=True, group="web"))["outcome"] == "planned"
    assert said(shop) == []
    assert ended(tool, start(tool, group="web"))["kind"] == "rollout"
    assert ended(tool, start(tool, "keyed", key="Spooler"))["outcome"] == "done"
    assert said(shop) == ["hello", "hello", "Spooler"]


def test_starting_a_run_does_not_approve_it(shop, tool):
    accepted = start(tool, "shout")
    approval, run = shop.pending(), f"/api/v1/runs/{accepted.json()['id']}"
    answer = tool.post(f"/api/v1/approvals/{approval.id}/answer", json={"choice": "approve"})
    assert answer.status_code == tool.post(f"{run}/undo").status_code == 409
    assert any(x.notice.get("approval") == approval.id for x in shop.rows("notices"))
    assert tool.post(f"{run}/cancel").ok
    assert (ended(tool, accepted)["outcome"], said(shop)) == ("cancelled", [])
    accepted = start(tool, "shout")
    shop.vote(shop.pending().id, "al")
    assert (ended(tool, accepted)["outcome"], said(shop)) == ("done", ["shout"])


def test_a_pause_blocks_it(shop, tool):
    assert "paused until" in tool.post("/api/v1/pause").json()["message"]
    assert (ended(tool, start(tool))["outcome"], said(shop)) == ("blocked", [])
    assert "resumed" in tool.post("/api/v1/resume").json()["message"]


def test_a_change_is_undone_once(shop, tool):
    run, made = ended(tool, start(tool, "raise")), shop.folder / "spool" / "flag"
    assert made.exists()
    path, once = f"/api/v1/runs/{run['id']}/undo", {"Idempotency-Key": "undo"}
    assert ended(tool, tool.post(path, json={"dry_run": True}))["dry_run"] and made.exists()
    undo = ended(tool, tool.post(path, headers=once))
    assert undo["kind"] == "manual_undo" and not made.exists()
    assert tool.post(path, headers=once).json()["id"] == undo["id"]
    assert "nothing to put back" in tool.post(path).json()["detail"]


def test_one_key_makes_one_run_for_each_caller(shop, tool):
    def send(_):
        return start(Client(shop.base, **tool.headers), once="k1")

    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(send, range(6)))
    [id] = {ended(tool, each)["id"] for each in answers}
    assert start(tool, once='"k1"', dry_run=False).json()["id"] == id and said(shop) == ["hello"]
    assert start(tool, once="k1", vars={"text": "other"}).status_code == 422
    assert start(tool, once="k" * 256).status_code == 400
    assert ended(tool, start(client(shop, "other"), once="k1"))["id"] != id
    # A request that was refused does not use up its key.
    assert start(tool, "nonsense", once="k2").status_code == 400
    assert ended(tool, start(tool, once="k2"))["outcome"] == "done"
    with shop.db.write() as tx:
        retention.remove_runs(tx, shop.rows("runs", id=id))
    assert ended(tool, start(tool, once="k1"))["id"] != id


@pytest.mark.parametrize(
    ("fields", "status", "complaint"),
    [
        ({"playbook": "playbooks/speak.yaml"}, 400, "No playbook is named"),
        ({"vars": {"folder": "/"}}, 400, "lists only text, times, names under `inputs`"),
        ({"vars": {"speak.folder": "/"}}, 400, "cannot be set"),
        ({"vars": {"log_path": "/"}}, 400, "cannot be set"),
        ({"playbook": "shout", "vars": {"text": "x"}}, 400, "lists no `inputs`"),
        ({"vars": {"times": "many"}}, 400, "vars.times: it must be a number"),
        ({"vars": {"text": {"$reference": ["", "PASSWORD", ""]}}}, 400, "must be text"),
        ({"vars": {"names": [{"$reference": ["", "PASSWORD", ""]}]}}, 400, "is reserved"),
        ({"vars": {"text": None}}, 400, "give a value"),
        ({"vars": {"text": "a\0"}}, 400, "null character"),
        ({"vars": {"text": "\ud800"}}, 400, "not valid"),
        ({"playbook": "keyed"}, 400, "Give it as `key`"),
        ({"key": "fresh-budget"}, 400, "takes no `key`"),
        ({"node": "W9"}, 400, "no node W9"),
        ({"node": "W1", "group": "web"}, 422, "either `node` or `group`"),
        ({"dryrun": True}, 422, "dryrun"),
        ({"yes": True}, 422, "yes"),
    ],
)
def test_a_bad_request_is_explained_and_starts_nothing(shop, tool, fields, status, complaint):
    before, got = len(shop.rows("runs")), start(tool, **fields)
    assert got.status_code == status and complaint in got.json()["detail"]
    assert len(shop.rows("runs")) == before


def test_the_consoles_form_runs_once_and_only_for_those_with_run(shop, tool):
    def signed_in(name):
        browser, owner = Client(shop.base), Actor("root", "terminal", False, is_exempt=True)
        browser.post(sign_in_link(shop.db, load_site(shop.config), owner, name))
        return browser

    desk, approver = signed_in("desk"), signed_in("al")
    assert "Run…" in desk.get("/playbooks/speak").text
    assert "Run…" not in approver.get("/playbooks/speak").text
    hidden = Html(desk.get("/run?playbook=speak").text).find("input", type="hidden")
    form = {x["name"]: x["value"] for x in hidden} | {"node": "W2", "go": "run", "var.times": ""}
    assert "must be a number" in desk.post("/run", data=form | {"var.times": "x"}).text
    del form["csrf"]
    assert approver.submit("/run", **form).status_code == 403
    first, second = (desk.submit("/run", **form, **{"var.text": "hi"}).url for _ in range(2))
    until(lambda: tool.get(first.replace("/runs/", "/api/v1/runs/")).json()["outcome"])
    assert first == second and said(shop) == ["hi"]
