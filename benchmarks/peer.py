"""Event-Driven Ansible, in its own virtual environment, running the files in `ansible/`."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil
from platformdirs import user_cache_path

from benchmarks.rig import started
from remediator.lab.winrm.endpoint import Endpoint

VERSION = "1.3.2"
NAME = f"ansible-rulebook {VERSION}"
_PACKAGES = [f"ansible-rulebook=={VERSION}", "ansible-core", "ansible-runner", "pypsrp"]


def _programs() -> Path:
    venv = user_cache_path("remediator", ensure_exists=True) / f"peer-{VERSION}"
    # Written last, so that an interrupted installation is begun again.
    complete = venv / ".complete"
    if not complete.exists():
        print(f"Installing {NAME}, once, into {venv}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", "--clear", venv], check=True)
        install = [venv / "bin/pip", "install", "--quiet", *_PACKAGES]
        subprocess.run(install, stdout=sys.stderr, check=True)
        complete.touch()
    return venv / "bin"


def host_line(name: str, endpoint: Endpoint) -> str:
    """The line of an inventory for a node at the endpoint."""
    options = {
        "host": "127.0.0.1",
        "connection": "psrp",
        "port": endpoint.port,
        "user": endpoint.username,
        "password": endpoint.password,
        "psrp_protocol": "http",
        "psrp_auth": "ntlm",
        "psrp_ignore_proxy": "true",
    }
    return " ".join([name, *(f"ansible_{key}={value}" for key, value in options.items())])


@contextmanager
def workplace(hosts: str, **variables: str) -> Iterator[dict[str, Any]]:
    """The folder and the environment to start it with. `hosts` becomes `hosts.ini`."""
    programs = _programs()
    with tempfile.TemporaryDirectory(prefix="peer-", ignore_cleanup_errors=True) as home:
        # It copies the rulebook's whole folder for each run, so that is kept apart from its home.
        folder = shutil.copytree(Path(__file__).with_name("ansible"), Path(home, "rulebooks"))
        (folder / "hosts.ini").write_text(hosts)
        environment = {
            **os.environ,
            "PATH": f"{programs}{os.pathsep}{os.environ['PATH']}",
            "HOME": home,
            "TMPDIR": home,
            "LC_ALL": "C.UTF-8",
            "PYTHONPATH": "",
            "PYTHONUNBUFFERED": "1",
            **variables,
        }
        yield {"cwd": folder, "env": environment}


@contextmanager
def rulebook(name: str, host: str = "node", **variables: str) -> Iterator[psutil.Popen]:
    """`host` is the inventory's one line. Its stdout is a pipe, and `variables` its environment."""
    if not (java := shutil.which("java")):
        raise SystemExit(f"{NAME} needs Java 17 or later, and `java` is not on PATH.")
    java_home = os.environ.get("JAVA_HOME") or str(Path(java).resolve().parents[1])
    command = ["ansible-rulebook", "-r", name, "-i", "hosts.ini", "-S", "sources"]
    with (
        workplace(host, JAVA_HOME=java_home, **variables) as place,
        started(command, **place, stdout=subprocess.PIPE, text=True) as process,
    ):
        yield process


def read_until(process: psutil.Popen, text: str) -> str:
    """The next line of its output that holds the text."""
    skipped = []
    for line in process.stdout:
        if text in line:
            return line
        skipped.append(line)
    raise RuntimeError(f"{NAME} ended without printing {text!r}:\n{''.join(skipped[-20:])}")
