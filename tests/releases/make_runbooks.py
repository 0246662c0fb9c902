"""Keeps a state with a rollout and an owed cleanup: python -m tests.releases.make_runbooks"""

import socket
import tempfile
from pathlib import Path
from unittest.mock import patch

from remediator import __version__
from remediator.lab.world import Lab
from tests.harness import TestSite, until
from tests.releases.make import CENTURY, keep

SAY = 'param($Text)\nWrite-Host "Saying $Text."\nAdd-Content $env:LOCALAPPDATA/said $Text\n'
EACH = """
name: each
steps:
  - {action: powershell, with: {file: Say.ps1, parameters: {Text: "{{ node.name }}"}}}
"""
SWITCH = """
name: switch
steps:
  - action: powershell
    for_each: [a, b]
    with: {file: Say.ps1, parameters: {Text: "{{ item }}"}}
    rollback: {action: powershell, with: {file: Say.ps1, parameters: {Text: "un{{ item }}"}}}
  - {action: iis.pool_recycle, with: {name: shop}}
on_failure: rollback
finally:
  - {action: powershell, with: {file: Say.ps1, parameters: {Text: tidy}}}
"""
SETTINGS = {"policy": {"approval_timeout": CENTURY}, "retention": {"runs": CENTURY}}


def site_for(lab, folder, **settings):
    """Its receipts go to the usual folder, so that no path of this machine is stored."""
    nodes = lab.inventory()["nodes"]
    for node in nodes.values():
        del node["receipt_dir"]
    return TestSite(folder, {"nodes": nodes}, **settings)


def make(folder, kept):
    with patch.object(socket, "gethostname", lambda: "controller"), Lab("web") as lab:
        site = site_for(lab, folder, **SETTINGS)
        site.write("playbooks/Say.ps1", SAY)
        site.add(EACH)
        site.add(SWITCH)
        rollout = ("--playbook", "each", "--node", "WEB01", "--node", "WEB02", "--wait")
        with site.daemon():
            with site.spawn("--playbook", "switch", "--node", "WEB03", "--wait") as command:
                site.answer("approve")
                site.answer("approve")
                site.pending()
                site.run("pause", "--node", "WEB03")
                site.answer("approve", "iis.pool_recycle")
                command.wait()
            with site.spawn(*rollout, "--pause-between", "20s", "--deadline", CENTURY):
                site.answer("approve", "rollout")
                until(lambda: any("between" in (x.waiting_for or "") for x in site.rows("runs")))
    kept.mkdir(parents=True)
    keep(site, kept)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(Path(scratch), Path(__file__).with_name(f"{__version__}-runbooks") / "site")
