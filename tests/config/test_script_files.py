"""`file` and `include` are read when the site loads."""

import hashlib

import pytest

from remediator.config.load import load_playbook
from remediator.config.outline import changes, outline
from remediator.model.scripts import describe, files_of

SIGNATURE = "# SIG # Begin signature block\n# MIIFuQ+/==\n# SIG # End signature block\n"


def playbook(given):
    return f"steps:\n  - action: powershell\n    with: {given}\n"


def loaded(files, given, others):
    site = files.load({"playbooks/p.yaml": playbook(given)} | others)
    return site.playbooks["p"].steps[0].with_


@pytest.mark.parametrize("name", ["scripts/Fix.ps1", r"'.\scripts\Fix.ps1'", "SCRIPTS/fix.PS1"])
def test_a_file_is_beside_the_playbook_or_else_in_the_site(files, name):
    given = f"{{file: {name}}}"
    assert files_of(loaded(files, given, {"scripts/Fix.ps1": "1"})) == [("Fix.ps1", b"1")]
    assert files_of(loaded(files, given, {"playbooks/scripts/Fix.ps1": "2"})) == [("Fix.ps1", b"2")]


def test_included_files_keep_their_places(files):
    there = ["scripts/a.ps1", "scripts/near.ps1", "lib/M/m.psm1", "lib/M/.git/x", "lib/other.ps1"]
    given = "{file: scripts/a.ps1, include: [near.ps1, lib/M, scripts/a.ps1]}"
    found = files_of(loaded(files, given, dict.fromkeys(there, "1")))
    assert [file.name for file in found] == there[:3]


@pytest.mark.parametrize(
    ("encoding", "shown"),
    [("utf-8", "é"), ("utf-8-sig", "é"), ("utf-16", "é"), ("cp1252", r"\xe9")],
)
def test_a_plan_shows_what_will_run(files, encoding, shown):
    content = f"'é {{{{ x }}}} ${{HOME}}'\n{SIGNATURE}".replace("\n", "\r\n").encode(encoding)
    given = "{file: a.ps1, include: b.dll, parameters: {N: 1},"
    given += " ok_exit_codes: [0, 1], ignore_errors: yes}"
    binary = b"MZ\x90\0\3"
    lines = describe(loaded(files, given, {"a.ps1": content, "b.dll": binary}), "N1")
    assert lines[0] == "Run the script a.ps1 on N1"
    assert lines[1:4] == [
        'With the parameters {"N": 1}',
        "The exit codes that mean success: 0, 1",
        "Errors that do not end the script are ignored",
    ]
    assert lines[4] == "With 1 file: b.dll"
    assert lines[5].splitlines() == [
        f"The text of a.ps1 (SHA-256 {hashlib.sha256(content).hexdigest()}):",
        f"'{shown} {{{{ x }}}} ${{HOME}}'",
        "# (Its signature is left out here.)",
        "",
        f"b.dll (SHA-256 {hashlib.sha256(binary).hexdigest()}) is not text. It has 5 bytes.",
    ]


@pytest.mark.parametrize(
    "script", [SIGNATURE.replace("# MII", "Stop-Computer\n# MII"), "#\0\nStop-Computer"]
)
def test_no_code_is_left_out_of_a_plan(files, script):
    given = loaded(files, "{file: a.ps1}", {"a.ps1": f"'start'\n{script}"})
    assert "Stop-Computer" in describe(given, "N1")[-1]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ("{}", "give either `script` or `file`"),
        ("{script: '1', file: a.ps1}", "not both"),
        ("{script: '1', include: [a.ps1]}", "`include` goes with `file`"),
        ('{script: "${file:x.ps1}"}', "write `file: x.ps1`"),
        (r'{script: "# Fix it.\n${file:x.ps1}\n"}', "write `file: x.ps1`"),
        ("{file: b.ps1}", "there is no b.ps1 in "),
        ("{file: a.ps1, include: [a.ps1, b.ps1]}", "`include`: there is no b.ps1"),
        (r"{file: 'C:\jobs\b.ps1'}", "must be on the controller"),
        (r'{file: "scripts\test.ps1"}', "single quotes"),
        ("{file: '{{ name }}.ps1'}", "cannot be a template"),
        ("{file: remediator.yaml}", "needs a .ps1 file"),
        ("{file: ''}", "needs a path"),
        (f"{{file: {'x' * 300}.ps1}}", "`file`: "),
        ("{file: empty.ps1}", "is empty"),
        ("{file: big.ps1}", "at most 1 MB"),
        ("{file: a.ps1, include: [many]}", "at most 100 files"),
        ("{file: a.ps1, contents: []}", "no parameter `contents`"),
        ("{file: a.ps1, ok_exit_codes: [zero]}", "needs whole numbers"),
        ("{file: a.ps1, ok_exit_codes: []}", "needs whole numbers"),
    ],
)
def test_a_mistake_is_reported_at_its_line(files, given, said):
    there = {"a.ps1": "1", "big.ps1": b"#" * (2**20 + 1)} | {f"many/{n}": "" for n in range(100)}
    there["empty.ps1"] = "\r\n".encode("utf-16")
    [error] = files.errors(there | {"playbooks/p.yaml": playbook(given)})
    assert error.startswith("playbooks/p.yaml:3: ")
    assert said in error


def test_a_probe_and_a_rollback_take_files_and_an_edit_is_a_change_of_the_playbook(files):
    text = """
        probes: {age: {file: a.ps1}}
        trigger: {probe: age, above: 1}
        steps:
          - action: powershell
            with: {script: '1'}
            rollback: {action: powershell, with: {file: a.ps1}}
    """
    before = files.load({"a.ps1": "1", "playbooks/p.yaml": text})
    after = files.load({"a.ps1": "2"})
    edited = after.playbooks["p"]
    assert files_of(edited.probes["age"].options) == [("a.ps1", b"2")]
    assert files_of(edited.steps[0].rollback[0].with_) == [("a.ps1", b"2")]
    assert changes(outline(before), outline(after)) == ["playbook p changed"]
    written = text.replace("{file: a.ps1}}\n", "{contents: [{name: a.ps1}]}}\n", 1)
    assert "unknown key `contents`" in files.errors({"playbooks/p.yaml": written})[0]


def test_a_playbook_from_outside_the_site_finds_its_own_files(files):
    site = files.load({"other/p.yaml": playbook("{file: a.ps1}"), "other/a.ps1": "1"})
    step = load_playbook(files.root / "other" / "p.yaml", site).steps[0]
    assert files_of(step.with_) == [("a.ps1", b"1")]
