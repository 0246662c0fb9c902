"""Imports through the real ansible-inventory."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from remediator.config.imports import lists
from remediator.config.load import read_site
from remediator.model.errors import UserError
from tests.harness import until
from tests.imports.sites import SAMPLES, forget_passwords

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Ansible does not run on Windows")


def ansible(program, *arguments):
    command = [Path(sys.executable).with_name(program), *map(str, arguments)]
    return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout


def test_an_ini_file_with_a_range_children_and_a_linux_host(site, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)  # As in a service, whose PATH lacks the environment.
    shutil.copy(SAMPLES / "hosts.ini", site.folder / "inventory")
    site.imports({"ansible": "hosts.ini"})
    found = site.run("inventory", "--json").json
    assert [
        (x["name"], x["address"], x["port"], x["ssl"], x["groups"]) for x in found["nodes"]
    ] == [
        ("SQL01", "sql01.corp.example", 5985, False, ["windows", "sql"]),
        *((f"WEB0{n}", f"WEB0{n}", 5986, True, ["windows", "web"]) for n in (1, 2, 3)),
    ]
    assert {(x["username"], x["source"]) for x in found["nodes"]} == {
        ("svc-remediate@CORP.EXAMPLE", "inventory/hosts.ini")
    }
    [left_out] = found["imports"][0]["left_out"]
    assert (left_out["count"], left_out["hosts"]) == (1, ["proxy01"])


@pytest.mark.parametrize("options", [[], ["--export"]])
def test_saved_output_gives_the_same_nodes_without_ansible(site, monkeypatch, options):
    site.imports({"ansible": str(SAMPLES / "hosts.ini")})
    output = ansible("ansible-inventory", "-i", SAMPLES / "hosts.ini", "--list", *options)
    expected = site.nodes()
    # Windows PowerShell's `>` writes UTF-16.
    (site.folder / "inventory/list.json").write_text(output.decode(), "utf-16")
    site.imports({"ansible": "list.json"})
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    assert site.nodes() == expected
    site.imports({"ansible": str(SAMPLES / "hosts.ini")})
    assert 'pip install "remediator[ansible]"' in site.errors()[0]


def test_yaml_and_group_vars_among_the_inventory_files_are_left_to_ansible(site):
    site.write("vault-key", "open sesame")
    site.write("ansible.cfg", "[defaults]\nvault_password_file=vault-key\nlog_path=ansible.log\n")
    site.write("inventory/hosts.yml", "win: {hosts: {A: {}, B: {}, C: {}, D: {}}}")
    site.write(
        "inventory/group_vars/win.yml", "ansible_connection: winrm\nansible_password: pw-one"
    )
    site.write("inventory/host_vars/B.yml", "ansible_password: '{{ vault_password }}'")
    site.write("inventory/host_vars/C.yml", "ansible_password: !unsafe 'a{{b${HOME}'")
    key = ["--vault-password-file", "vault-key", "--encrypt-vault-id", "default"]
    blob = ansible("ansible-vault", "encrypt_string", *key, "-n", "ansible_password", "x")
    site.write("inventory/host_vars/D.yml", blob.decode())
    ansible("ansible-vault", "encrypt", *key, "inventory/group_vars/win.yml")
    site.imports({"ansible": "hosts.yml"})
    nodes = site.nodes()
    assert [nodes[name].password.reveal() for name in "AC"] == ["pw-one", "a{{b${HOME}"]
    for name, why in (("B", "is a template"), ("D", "encrypted with Ansible Vault")):
        with pytest.raises(UserError, match=why):
            nodes[name].password.reveal()
    assert b"pw-one" not in site.stored() + (site.folder / "ansible.log").read_bytes()

    site.write("inventory/group_vars/win.yml", "ansible_connection: winrm\nansible_user: other")
    assert site.nodes()["A"].username == "other"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("hosts.ini", "[web]\nOK ansible_connection=psrp\nW ansible_password=x hunter2", "To see"),
        ("microsoft.ad.ldap.yml", "plugin: no.such.ldap\npassword: hunter2", "no plugin no.such"),
    ],
)
def test_a_source_that_ansible_cannot_parse_is_an_error_that_quotes_nothing(
    site, name, text, cause
):
    site.write(f"inventory/{name}", text)
    site.imports({"ansible": name})
    ran = site.run("inventory")
    assert ran.code == 2 and cause in ran.err and "nodes.yaml:2" in ran.err
    assert b"hunter2" not in ran.err.encode() + site.stored()


def test_commands_use_the_saved_list_and_read_the_source_only_for_a_password(site):
    site.dynamic({"A": {"user": "svc", "password": "pw-one"}, "B": {"password": "pw-two"}})
    site.imports({"ansible": "directory.sh"})
    site.nodes()
    forget_passwords()
    assert site.run("pause", "--node", "A", "--reason", "x").code == site.run("status").code == 0
    nodes = site.nodes()
    assert site.runs == 1
    assert [nodes[name].password.reveal() for name in "AB"] == ["pw-one", "pw-two"]
    assert site.runs == 2

    forget_passwords()
    (site.folder / "down").touch()
    for node in site.nodes().values():
        with pytest.raises(UserError, match=r"kept only in inventory/directory\.sh, which cannot"):
            node.password.reveal()
    assert site.runs == 3


def test_a_source_that_hangs_is_ended_with_its_scripts(site, monkeypatch):
    monkeypatch.setattr(lists, "SHORT_TIMEOUT", 4)
    site.dynamic({"A": {}})
    site.imports({"ansible": "directory.sh"})
    (site.folder / "slow").touch()
    [problem] = read_site(site.config).problems
    assert "gave no answer within 4s" in problem.cause
    script = str(site.folder / "inventory/directory.sh")
    until(
        lambda: (
            not any(script in (x.info["cmdline"] or ()) for x in psutil.process_iter(["cmdline"]))
        ),
        10,
    )
