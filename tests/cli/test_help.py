import os
import subprocess
import sys

import pytest


def test_listing_the_commands_loads_no_heavy_library():
    code = "import sys, remediator.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pydantic", "sqlalchemy", "psycopg", "pypsrp", "jinja2", "fastapi"} & set(loaded)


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
