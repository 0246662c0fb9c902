"""`http.request` through `remediate run`, against a web server on loopback."""

import json

import pytest

from remediator.lab.world import Lab
from tests.harness import TestSite, free_port, until
from tests.web_server import answer, web_server

PLAYBOOK = """
name: drain
steps:
  - id: ask
    action: http.request
    with: {url: "{{ lb }}/pools/{{ node.name }}", headers: {Authorization: "Bearer {{ token }}"}}
    KEYS
  - action: http.request
    when: steps.ask.value.json.up
    with: {url: "{{ lb }}/drain", json: {id: "{{ steps.ask.value.json.id }}", key: "{{ token }}"}}
"""
RUN = ("run", "--playbook", "drain", "--node", "WEB01")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    with web_server() as server:
        server.respond = lambda got: [
            answer(200, json.dumps({"up": True, "id": 7, "you": got.headers["Authorization"]}))
        ]
        yield server


def site_for(folder, server, *keys):
    # Nothing listens on the node's port: a request does not need the node.
    node = {"address": "127.0.0.1", "port": free_port(), "username": "u", "password": "p"}
    nodes = {"WEB01": node | {"vars": {"token": "${TOKEN}", "lb": server.url}}}
    return TestSite(folder, {"nodes": nodes}, PLAYBOOK.replace("KEYS", "\n    ".join(keys)))


def test_an_answer_drives_the_next_request_and_the_secret_is_kept_nowhere(tmp_path, server):
    site = site_for(tmp_path, server)
    dry = site.run(*RUN, "--dry-run")
    assert "Authorization: Bearer ${TOKEN}" in dry.out and not server.received
    ran = site.run(*RUN, "--yes")
    assert ran.code == 0, ran
    first, second = server.received
    assert (first.path, first.headers["Authorization"]) == ("/pools/WEB01", "Bearer hunter2")
    assert json.loads(second.body) == {"id": 7, "key": "hunter2"}
    stored = b"".join(x.read_bytes() for x in tmp_path.rglob("*") if x.is_file())
    assert b'"you' in stored.replace(b"\\", b"") and b"hunter2" not in stored
    assert "hunter2" not in dry.out + ran.out + ran.err


def test_a_request_without_an_answer_is_unknown_and_is_not_repeated(tmp_path, server):
    site, server.respond = site_for(tmp_path, server), lambda _: []
    site.run(*RUN, "--yes")
    assert (site.outcome(), len(server.received)) == ("unknown", 1)


def test_an_idempotent_request_is_repeated(tmp_path, server):
    site = site_for(tmp_path, server, "idempotent: true", "retry: {wait: 0s}")
    usual = server.respond
    server.respond = lambda got: usual(got) if server.received[1:] else []
    assert site.run(*RUN, "--yes").code == 0
    assert [got.path for got in server.received] == ["/pools/WEB01", "/pools/WEB01", "/drain"]


def test_an_answer_cannot_pose_as_a_reference_to_a_secret(tmp_path, server):
    site = site_for(tmp_path, server)
    forged = {"up": True, "id": {"$reference": ["", "TOKEN", ""]}}
    server.respond = lambda _: [answer(200, json.dumps(forged))]
    site.run(*RUN, "--yes")
    assert (site.outcome(), len(server.received)) == ("failed", 1)


@pytest.mark.slow
def test_a_request_is_not_repeated_after_the_controller_is_killed(tmp_path, server):
    site = site_for(tmp_path, server)
    server.respond = lambda _: server.ended.wait() and []
    with site.spawn(*RUN, "--yes"):
        until(lambda: server.received)
    with site.daemon():
        assert site.outcome() == "unknown"
    assert len(server.received) == 1


def test_a_playbooks_test_sends_nothing(tmp_path, server):
    site = site_for(tmp_path, server)
    test = {
        "name": "drains",
        "vars": {"lb": server.url, "token": "x"},
        "answers": {"ask": {"value": {"status": 200, "json": {"up": True, "id": 7}}}},
        "expect": {"actions": ["http.request"] * 2, "outcome": "done"},
    }
    site.write("playbooks/tests/drain.yaml", {"playbook": "drain", "tests": [test]})
    ran = site.run("test")
    assert ran.code == 0 and not server.received, ran


@pytest.mark.slow
def test_a_named_value_goes_from_a_nodes_log_to_a_request(tmp_path, server):
    trigger = {"event": {"log": "Security", "id": 4740, "where": "event.data.Count | int > 2"}}
    given = {"url": server.url, "query": {"user": "{{ incident.event.data.TargetUserName }}"}}
    step = {"action": "http.request", "with": given, "risk": "low"}
    playbook = {"name": "lockout", "trigger": trigger, "steps": [step]}
    with Lab("windows") as lab:
        site = TestSite(tmp_path, lab.inventory(), playbook, policy={"mode": "act"})
        with site.daemon():
            site.watched("EXCH01")
            for data in ({"Other": "1"}, {"TargetUserName": "R&D/ann", "Count": "3"}):
                lab["EXCH01"].events.write("Security", "Auditing", 4740, data=data)
            assert site.outcome() == "done"
            assert (
                "there is no `Count`; there are: Other" in site.record("events.left_out")["summary"]
            )
    assert [got.path for got in server.received] == ["/?user=R%26D%2Fann"]
    replayed = site.run("replay", "--history", "--playbook", "lockout", "--json").json
    assert len(replayed["incidents"]) == 1


def post(path, given=None, **keys):
    own = {"method": "POST", "url": "{{ lb }}/" + path, "headers": {"Authorization": "{{ token }}"}}
    return {"action": "http.request", "with": own | (given or {}), "risk": "low"} | keys


def test_the_mask_of_a_secret_is_not_sent_back_in_its_place(tmp_path, server):
    site = site_for(tmp_path, server)
    restore = post("restore", {"json": "{{ steps.old.value.json }}"})
    site.add({"name": "drain", "steps": [post("get", id="old"), post("set", rollback=restore)]})
    assert "was masked as ${TOKEN}" in site.run(*RUN).out
    assert [got.path for got in server.received] == ["/get"]


def test_nothing_follows_a_change_that_is_settled_as_never_made(tmp_path, server):
    site, server.respond = site_for(tmp_path, server), lambda _: []
    cleanup = {"on_failure": [post("mend")], "finally": [post("tidy")]}
    site.add({"name": "drain", "steps": [post("set")]} | cleanup)
    run = site.run(*RUN, "--json").json["id"]
    assert site.run("settle", run, "--not-applied", "--reason", "I looked").code == 0
    finished = site.run("finish", run)
    assert (finished.code, "the change never began" in finished.out) == (0, True)
    assert ([got.path for got in server.received], site.rows("locks")) == (["/set"], [])
