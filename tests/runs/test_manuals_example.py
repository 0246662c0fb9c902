"""`clear-spool`, as the manual writes it, against an endpoint that is not the lab's."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.harness import TestSite

pytestmark = pytest.mark.slow


@pytest.fixture
def site(shared, pwsh, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/how-to/write-a-playbook.md").read_text("utf-8")
    examples = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    playbook = next(x for x in examples if "name: clear-spool" in x).replace("for: 5m", "for: 1s")
    (tmp_path / "spool").mkdir()
    for number in range(501):
        (tmp_path / "spool" / f"{number}.tmp").touch()
    (tmp_path / "spool" / "keep.txt").touch()
    command = [sys.executable, shared / "tools" / "winrm_node.py", "--", pwsh]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as endpoint:
        node = {
            "address": "127.0.0.1",
            "port": int(endpoint.stdout.readline()),
            "ssl": False,
            "username": "lab",
            "password": "lab",
            "receipt_dir": str(tmp_path / "receipts"),
            "groups": ["print"],
            "vars": {"folder": str(tmp_path / "spool")},
        }
        try:
            yield TestSite(tmp_path, {"nodes": {"PRINT01": node}}, playbook, policy={"mode": "act"})
        finally:
            endpoint.terminate()


def left(site):
    return [path.name for path in (site.folder / "spool").iterdir()]


def test_by_hand(site):
    ran = site.run("--playbook", "clear-spool", "--node", "PRINT01", "--json")
    assert (ran.code, ran.json["outcome"], left(site)) == (0, "resolved", ["keep.txt"])


def test_under_the_daemon(site):
    with site.daemon():
        assert (site.outcome(), left(site)) == ("resolved", ["keep.txt"])
