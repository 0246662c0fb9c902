import os
import re
import subprocess
import sys

import pytest
import typer.main
from typer.testing import CliRunner

from remediator.cli.app import app


def test_listing_the_commands_loads_no_heavy_library():
    code = "import sys, remediator.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pydantic", "sqlalchemy", "psycopg", "pypsrp", "jinja2", "fastapi"} & set(loaded)


def command_lines(command, words=()):
    yield words
    for name, each in getattr(command, "commands", {}).items():
        yield from command_lines(each, (*words, name))


@pytest.mark.parametrize("words", list(command_lines(typer.main.get_command(app))), ids=" ".join)
def test_help_shows_no_python_types(words):
    shown = CliRunner().invoke(app, [*words, "--help"]).output
    assert "Usage" in shown
    assert not re.findall(r"<\w.*|\[\[.*", shown)


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("dae", ["daemon"]), ("daemon --js", ["--json-logs"]), ("audit ver", ["verify"])],
)
def test_a_shell_completes_commands_and_flags(typed, offered):
    asked = {
        "_REMEDIATE_COMPLETE": "complete_bash",
        "COMP_WORDS": f"remediate {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    command = [sys.executable, "-m", "remediator"]
    assert subprocess.check_output(command, env=os.environ | asked, text=True).split() == offered
