"""A store that is a real program."""

import json
import os
import sys

import psutil
import pytest

from remediator.model.secret_stores import SecretUnavailable
from tests.harness import until
from tests.secrets.support import python, stores_of


def failure(folder, store):
    with pytest.raises(SecretUnavailable, match=r"^\$\{corp:x\} could not be read: ") as raised:
        stores_of(folder, store).look_up("corp:x")
    assert "hunter2" not in str(raised.value)
    return str(raised.value)


def test_the_path_is_one_argument_and_there_is_no_input(tmp_path):
    path = "a b; echo $(echo c) `d` & \"e\" 'f' %PATH% | * > g ü#h"
    script = "import json, os, sys\n"
    script += "print(json.dumps([sys.argv[1:], sys.stdin.read(), os.getcwd()]))"
    got = stores_of(tmp_path, python(script)).look_up(f"corp:{path}")
    assert json.loads(got) == [[path], "", str(tmp_path)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["", "\n", "\r\n"])
def test_only_the_line_ending_is_dropped(tmp_path, encoding, end):
    printed = f" pä ss\nword {end}".encode(encoding)
    store = python(f"import sys; sys.stdout.buffer.write({printed!r})")
    assert stores_of(tmp_path, store).look_up("corp:x") == " pä ss\nword "


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("print('hunter2'); print('hunter2', file=sys.stderr); sys.exit(3)", "exited with code 3"),
        ("print()", "gave an empty value"),
        ("sys.stdout.buffer.write(b'hunter2\\xe4')", "neither UTF-8 nor UTF-16"),
        ("while True: print('hunter2' * 999)", "printed more than 64 KB"),
    ],
)
def test_a_failure_is_explained_without_the_output(tmp_path, capfd, script, cause):
    assert cause in failure(tmp_path, python(f"import sys\n{script}"))
    assert "hunter2" not in "".join(capfd.readouterr())


@pytest.mark.skipif(os.name == "nt", reason="Windows ends only the program itself")
def test_a_slow_program_is_ended_with_its_children(tmp_path):
    store = {"command": ["sh", "-c", "echo hunter2; sleep 600 & echo $! > child; wait"]}
    assert "did not answer in 1s" in failure(tmp_path, store | {"timeout": "1s"})
    child = int((tmp_path / "child").read_text())

    def has_ended():
        try:
            return psutil.Process(child).status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    until(has_ended)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["no-such-tool"], "there is no program no-such-tool on PATH"),
        (["./missing"], "missing does not exist, or this user may not run it"),
        ("tool --token hunter2", "Give each argument as an item of its own"),
        (["./get.CMD"], "would run in a shell"),
        (["./get.bat. "], "would run in a shell"),
        ([sys.executable, "${NOT_SET_ANYWHERE}"], "NOT_SET_ANYWHERE is not set"),
    ],
)
def test_a_program_that_cannot_be_run_is_named(tmp_path, command, cause):
    (tmp_path / "get.CMD").write_text("#!/bin/sh\necho hunter2\n")
    (tmp_path / "get.CMD").chmod(0o755)
    assert cause in failure(tmp_path, {"command": command})
