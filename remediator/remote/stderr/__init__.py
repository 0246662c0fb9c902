"""Keeps Windows PowerShell from killing a program that writes to stderr.

In a remote session, each line of stderr is an error that obeys `$ErrorActionPreference`, whether or
not the script redirects it. Scripts run with `Stop`, and a cmdlet reads the same variable in the
same scope. So a script that may run a program is given a variable that tells the two apart.

The variable is a C# class, and compiling it makes PowerShell 5.1 log a warning, once in a session.
It therefore travels beside the wrapper, which loads it only for a script that may need it.
"""

from functools import cache
from pathlib import Path

from remediator import actions
from remediator.actions.declaration import Definition


@cache
def preference() -> dict[str, str]:
    """What the wrapper takes as `$Request.Preference`."""
    folder = Path(__file__).parent
    return {
        "Script": (folder / "load.ps1").read_text("utf-8"),
        "Source": (folder / "preference.cs").read_text("utf-8"),
    }


def may_run_programs(definition: Definition) -> bool:
    """Nothing shipped runs one under `Stop`, which the wrapper cannot tell from a `& $Block`."""
    return not {*definition.scripts.values(), *definition.libraries.values()} <= _shipped()


@cache
def _shipped() -> set[str]:
    files = Path(actions.__file__).parent.glob("*/*")
    return {file.read_text("utf-8") for file in files if file.suffix in (".ps1", ".cs")}
