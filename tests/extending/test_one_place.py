"""A condition is one new module and a chat one new folder, with no other file changed."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from remediator.lab.winrm.endpoint import Endpoint
from tests.harness import TestSite, node_entry, until
from tests.runs.playbooks import manual, marks

PLAYBOOK = {
    "name": "frozen",
    "trigger": {"all": [{"stuck": "queue.local", "for": "10m"}, {"event": {"id": 7}}]},
    "steps": [{"action": "powershell", "with": {"script": "1"}, "risk": "low"}],
}


def start(site, *arguments):
    command = [sys.executable, Path(__file__).with_name("remediate.py"), *arguments]
    return subprocess.Popen(
        command, cwd=site.folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )


def said(site, *arguments):
    return start(site, *arguments).communicate(timeout=120)[0]


def test_a_new_condition_is_sampled_and_judged(tmp_path):
    site = TestSite(tmp_path, {"nodes": {}}, PLAYBOOK)
    level = [{"probe": "queue.local", "reads": 5}, {"at": "12m", "event": {"source": "A", "id": 7}}]
    moves = [{"at": f"{at}m", "probe": "queue.local", "reads": at} for at in range(6, 31, 6)]
    tests = [
        {"name": "level", "timeline": level, "expect": {"incidents": 1}},
        {"name": "moving", "timeline": level + moves, "expect": {"incidents": 0}},
    ]
    (tmp_path / "playbooks/frozen.test.yaml").write_text(yaml.safe_dump({"tests": tests}))
    assert "2 passed" in said(site, "test")


@pytest.mark.parametrize(
    ("trigger", "cause"),
    [
        ({"stuck": "queue.local"}, "`stuck` needs `for`"),
        ({"stuck": "queue.local", "for": "1m", "above": 1}, "`above` does not go with `stuck`"),
        ({"stuck": "queue.lcoal", "for": "1m"}, "unknown probe `queue.lcoal`; did you mean"),
        ({"stuck": "queue.local", "for": "{{ 0 }}"}, "`for`: {{ 0 }} must be more than 0"),
    ],
)
def test_a_new_condition_is_checked(tmp_path, trigger, cause):
    site = TestSite(tmp_path, {"nodes": {}}, PLAYBOOK | {"trigger": trigger})
    assert cause in said(site, "check")


def test_a_new_condition_is_in_the_schema(tmp_path):
    schema = json.loads(said(TestSite(tmp_path, {"nodes": {}}), "schema", "playbook"))
    assert "queue.local" in schema["$defs"]["Verify"]["properties"]["stuck"]["examples"]


def test_a_new_chats_keys_are_checked(tmp_path):
    site = TestSite(tmp_path, {"nodes": {}}, approvers={"oncall": {"pager": "one"}})
    assert "`pager`: give the pager's number" in said(site, "check")


def test_a_run_is_approved_in_a_new_chat(pwsh, tmp_path):
    pages, spool = tmp_path / "pages", tmp_path / "spool"
    pages.mkdir()
    spool.mkdir()

    def shown():
        return "\n".join(file.read_text("utf-8") for file in pages.glob("ops.*.txt"))

    with Endpoint(pwsh) as endpoint:
        node = node_entry(endpoint, tmp_path / "receipts", vars={"folder": str(spool)})
        site = TestSite(tmp_path, {"nodes": {"PRINT01": node}}, manual())
        people = {"oncall": {"pager": "42"}}
        site.set(pager={"folder": "pages"}, notify={"pager": "ops"}, approvers=people)
        with start(site, "--playbook", "fix", "--node", "print01", "--wait", "--json") as command:
            try:
                asked = until(lambda: re.search(r"(?s)Paging 42.*remediate approve (\S+)", shown()))
                (pages / f"42.{asked[1]}.approve.answer").touch()
                assert command.wait(120) == 0
            finally:
                command.kill()
    assert marks(site) == 1
    assert "approved by oncall" in shown().lower()
