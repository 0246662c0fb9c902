"""What a user installs, in a clean environment outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from zipfile import ZipFile

import pytest

from remediator.lab.world import Lab
from tests.harness import TestSite

pytestmark = [pytest.mark.system, pytest.mark.timeout(1200)]
REPOSITORY = Path(__file__).resolve().parents[2]


def wheel(folder, source=REPOSITORY):
    pip = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps"]
    subprocess.run([*pip, "--wheel-dir", folder, source], check=True)
    return next(folder.glob("*.whl"))


def test_an_install_from_git_has_the_same_files(tmp_path):
    def files(name, source):
        with ZipFile(wheel(tmp_path / name, source)) as built:
            return set(built.namelist())

    committed = files("committed", f"git+{REPOSITORY.as_uri()}")
    assert committed == files("here", REPOSITORY), "Commit these, and see that Git ignores none."


def test_an_installed_copy_is_whole(pwsh, tmp_path):
    programs, site = tmp_path / "venv" / "bin", tmp_path / "site"
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env["WINRM_PASSWORD"] = "unused"

    def run(program, *arguments, code=0):
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True}
        ran = subprocess.run([programs / program, *arguments], cwd=site, env=env, **options)
        assert ran.returncode == code, ran.stdout + ran.stderr
        return ran

    site.mkdir()
    venv.create(programs.parent, with_pip=True)
    run("pip", "install", "--quiet", "--no-compile", wheel(tmp_path))
    run("remediate", "init")
    assert "tracking-stall" in run("remediate", "playbooks").stdout
    run("remediate", "check")
    run("remediate", "test")
    assert json.loads(run("remediate", "demo", "--yes", "--json").stdout)["outcome"] == "resolved"
    with Lab("2003") as lab:
        config = TestSite(tmp_path / "lab", lab.inventory()).config
        by_hand = ["--playbook", "restart-system-attendant", "--node", "EXCH01", "--yes"]
        run("remediate", *by_hand, "--config", config)
        assert "MSExchangeSA" in [change.name for change in lab.changes("start")]
    TestSite(tmp_path / "served", {"nodes": {}}, web={})
    run("remediate", "zabbix-media-type", "--config", tmp_path / "served/remediator.yaml")
    assert "http://127.0.0.1:8470" in (site / "zabbix-media-type.yaml").read_text("utf-8")
    (site / "old.evt").write_bytes(b"\x30\0\0\0LfLe" + bytes(40))
    assert "remediator[evt]" in run("remediate", "replay", "old.evt", code=2).stderr


def test_systemd_takes_the_unit_and_rates_it_safe(tmp_path):
    if not shutil.which("systemd-analyze"):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("systemd is not installed")
    unit = tmp_path / "remediator.service"
    shipped = (REPOSITORY / "packaging" / unit.name).read_text()
    unit.write_text(shipped.replace("/opt/remediator/bin/remediate", sys.executable))
    verified = subprocess.run(["systemd-analyze", "verify", unit], capture_output=True, text=True)
    assert (verified.returncode, unit.name in verified.stderr) == (0, False), verified.stderr
    # Its exposure, from 0 to 10, is at most 2.
    rate = ["systemd-analyze", "security", "--offline=true", "--threshold=20", unit]
    assert subprocess.run(rate, capture_output=True).returncode == 0
