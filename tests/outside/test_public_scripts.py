"""Scripts that other people wrote give the same output and verdict as under `pwsh -File`.

`public-scripts/cases.json` in the shared folder lists each file with its parameters, in which
`DATA` stands for a folder of a few files. A case has `console_drops`, with the reason, if `pwsh`
itself loses the end of the output.
"""

import json
import os
import re
import shutil
import subprocess

import pytest

from remediator.lab.world import Lab
from tests.harness import TestSite

pytestmark = pytest.mark.slow

PREFIXES = {"host": "", "warning": "WARNING: ", "verbose": "VERBOSE: "}


def lines(text):
    """Without what depends on the console: colours, widths and empty lines."""
    plain = re.sub(r"\x1b\[[0-9;]*m", "", text)
    return [" ".join(line.split()) for line in plain.splitlines() if line.strip()]


def at_a_console(pwsh, script, parameters):
    words = [[f"-{key}"] + ([] if x is True else [str(x)]) for key, x in parameters.items()]
    command = [pwsh, "-NoProfile", "-NonInteractive", "-File", script]
    command += [word for pair in words for word in pair]
    as_the_lab = os.environ | {"LC_ALL": "en_US.UTF-8"}
    ran = subprocess.run(command, capture_output=True, text=True, input="", env=as_the_lab)
    return ran.returncode, lines(ran.stdout.replace(str(script.parent), "HERE")), bool(ran.stderr)


def by_file(site, node, case, parameters):
    given = {"file": f"scripts/{case['file']}", "parameters": parameters, "ignore_errors": True}
    site.add({"name": "it", "steps": [{"action": "powershell", "with": given}]})
    run = site.run("--playbook", "it", "--node", node, "--yes", "--json").json
    shown = site.run("show", run["id"], "--json").json
    return shown["operations"][0]["result"], shown["log"]


def test_they_run_as_they_do_at_a_console(shared, pwsh, tmp_path):
    source = shared / "public-scripts"
    if not source.is_dir():
        pytest.skip(f"{source} does not exist")
    (data := tmp_path / "data" / "sub").mkdir(parents=True)
    for name in "a.log", "b.csv", "sub/c.txt":
        (data.parent / name).write_text(f"started\nERROR in {name}\nended\n")
    os.utime(data.parent / "b.csv", (1e9, 1e9))
    text = (source / "cases.json").read_text("utf-8").replace("DATA", data.parent.as_posix())
    cases, ours, theirs = json.loads(text), [], []
    assert len({case["file"].partition("/")[0] for case in cases}) >= 10
    with Lab("windows") as lab:
        site = TestSite(tmp_path / "site", lab.inventory())
        scripts = shutil.copytree(source, site.folder / "scripts")
        for case in cases:
            code, printed, complained = at_a_console(
                pwsh, scripts / case["file"], case["parameters"]
            )
            result, log = by_file(site, lab.first.name, case, case["parameters"])
            # A console mixes the messages into the output, so they are taken out of it, in order.
            said = [PREFIXES[x["stream"]] + x["text"] for x in log if x["stream"] in PREFIXES]
            unseen, output = lines("\n".join(said)), []
            for line in printed:
                if unseen[:1] == [line]:
                    unseen.pop(0)
                else:
                    output.append(line)
            wanted = "".join("".join(output).split())  # A console also wraps long lines.
            theirs.append((case, code == 0, wanted, [], complained))
            kept = re.sub(r"\S+/Remediator/running/\w+", "HERE", result.get("output", ""))
            kept = "".join(kept.split())[: len(wanted) if "console_drops" in case else None]
            errors = any(x["stream"] in ("error", "stderr") for x in log)
            ours.append((case, result["status"] == "applied", kept, unseen, errors))
    differing = [f"{a}\n{b}" for a, b in zip(ours, theirs, strict=True) if a != b]
    assert not differing, "\n\n".join(differing)
