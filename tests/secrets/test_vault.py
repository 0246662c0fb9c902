"""A real Vault, over TLS. A stand-in gives only what a development server cannot."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from remediator.config.load import load_site
from remediator.model.secret_stores import SecretUnavailable
from tests.harness import TestSite, free_port, until
from tests.secrets.support import Shop, stores_of
from tests.vault import find_vault, vault_server
from tests.web_server import answer, web_server

real = pytest.mark.system


def stores_at(folder, store):
    return stores_of(folder, {"timeout": "1m", "cache": "0s"} | store)


def failure(stores, path):
    with pytest.raises(SecretUnavailable) as raised:
        stores.look_up(f"corp:{path}")
    assert str(raised.value).startswith(f"${{corp:{path}}} could not be read: ")
    assert "hunter2" not in str(raised.value)
    return str(raised.value)


@pytest.fixture(scope="module")
def filled(vault):
    vault.put("win", username="svc", password="hunter2", pin=1234, empty="", more={"a": "hunter2"})
    vault.put("a b/ü?%41", value=" pä\nss ")
    vault.put("gone", password="hunter2")
    vault.call("DELETE", "secret/data/gone")
    vault.call("POST", "sys/mounts/teams/old", type="kv", options={"version": "1"})
    vault.call("POST", "teams/old/win", data="one", metadata="two")
    vault.call("POST", "sys/mounts/codes", type="totp")
    return vault


@real
def test_it_reads_fields_from_both_versions_with_only_the_right_to_read(filled, tmp_path):
    token = filled.new_token("secret/data/*", "teams/old/*")
    stores = stores_at(tmp_path, filled.store(token=token))
    wanted = {
        "secret/win#password": "hunter2",
        "/secret//win#username": "svc",
        "secret/win#pin": "1234",
        "secret/a b/ü?%41": " pä\nss ",
        "teams/old/win#data": "one",
    }
    assert {path: stores.look_up(f"corp:{path}") for path in wanted} == wanted
    below = stores_at(tmp_path, filled.store(token=token, mount="teams/old/"))
    assert below.look_up("corp:win#metadata") == "two"


@real
@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("secret/win", "adding #FIELD to the path; there are: empty, more, password, pin, user"),
        ("secret/win#pasword", "has no field `pasword`; did you mean `password`?"),
        ("secret/win#more", "holds a list or a map"),
        ("secret/win#empty", "gave an empty value"),
        ("secret/none", "has no secret at secret/none"),
        ("secret/gone", "or it was deleted"),
        ("secret/data/win#password", "Leave `data/` out"),
        ("secret", "that of a secret under secret/"),
        ("teams/old/win#data", "denied access to teams/old/win"),
        ("nowhere/win", "begins with its engine"),
        ("codes/code/win", "codes/ is not a KV engine"),
        ("secret/../teams/old/win", "no `.` or `..`"),
    ],
)
def test_a_secret_that_cannot_be_read_is_explained(filled, tmp_path, path, cause):
    token = filled.new_token("secret/data/*", "codes/*")
    stores = stores_at(tmp_path, filled.store(token=token))
    assert cause in failure(stores, path)
    assert stores.look_up("corp:secret/win#username") == "svc"


@real
def test_a_token_file_is_read_for_each_lookup(filled, tmp_path, clock, monkeypatch):
    monkeypatch.setenv("VAULT_TOKEN", filled.token)
    stores, file = stores_at(tmp_path, filled.store(token="${file:sink}")), tmp_path / "sink"
    assert "for Vault's `token`, the secret in" in failure(stores, "secret/win#password")
    for text, cause in ("", "is empty"), ("hunter2\nhunter2", "one line"), ("hunter2", "expired"):
        file.write_text(text)
        clock.skipped += 5
        assert cause in failure(stores, "secret/win#password")
    file.write_text(filled.new_token("secret/data/*") + " \r\n", "utf-16")
    clock.skipped += 5
    assert stores.look_up("corp:secret/win#password") == "hunter2"


@real
def test_approle_logs_in_again_only_when_its_token_has_ended(filled, tmp_path):
    keys = {"mount": "robots", "secret_id_num_uses": 2, "token_no_default_policy": True}
    role = filled.approle("secret/data/win", **keys) | {"mount": "robots"}
    stores = stores_at(tmp_path, filled.store(approle=role))
    for number in range(3):
        assert stores.look_up("corp:secret/win#password") == "hunter2"
        assert "denied access to secret/data/other" in failure(stores, f"secret/other{number}")
    filled.call("PUT", "sys/leases/revoke-prefix/auth/robots")
    assert stores.look_up("corp:secret/win#password") == "hunter2"
    filled.call("PUT", "sys/leases/revoke-prefix/auth/robots")
    assert "refused the AppRole login" in failure(stores, "secret/win#password")


@real
def test_approle_outlives_a_token_that_expires(filled, tmp_path):
    role = filled.approle("secret/data/win", mount="brief", token_max_ttl="3s", token_ttl="3s")
    stores = stores_at(tmp_path, filled.store(approle=role | {"mount": "brief"}))
    assert stores.look_up("corp:secret/win#password") == "hunter2"
    until(lambda: "brief/" not in filled.call("LIST", "sys/leases/lookup/auth")["data"]["keys"])
    assert stores.look_up("corp:secret/win#password") == "hunter2"


@real
def test_a_wrong_secret_id_never_locks_the_role(filled, tmp_path, clock):
    role = filled.approle("secret/data/win")
    (tmp_path / "id").write_text("hunter2")
    stores = stores_at(tmp_path, filled.store(approle=role | {"secret_id": "${file:id}"}))
    for _ in range(30):
        assert "refused the AppRole login" in failure(stores, "secret/win#password")
        clock.skipped += 30
    (tmp_path / "id").write_text(role["secret_id"])
    assert stores.look_up("corp:secret/win#password") == "hunter2"


@real
def test_its_certificate_is_checked_against_ca(filled, tmp_path, monkeypatch):
    def stores(**keys):
        return stores_at(tmp_path, {"vault": {"url": filled.url, "token": filled.token} | keys})

    path = "secret/win#password"
    assert "set `ca`" in failure(stores(), path)
    assert "set `ca`" in failure(stores(ca="system"), path)
    assert "not a readable file of PEM" in failure(stores(ca="remediator.yaml"), path)
    plain = filled.url.replace("https", "http")
    assert "does not answer as Vault does" in failure(stores(url=plain), path)
    if sys.platform == "linux":
        monkeypatch.setenv("SSL_CERT_FILE", filled.ca)
        assert stores(ca="system").look_up(f"corp:{path}") == "hunter2"


@real
def test_a_sealed_vault_is_called_so(tmp_path):
    with vault_server() as vault:
        shop = Shop(tmp_path, {"A": {"password": "${corp:secret/win}"}}, store=vault.store())
        vault.call("PUT", "sys/seal")
        code, said = shop.check()
    assert code == 2 and f"could not be read: Vault at {vault.url} is sealed" in said


def test_a_vault_that_is_not_there_is_named(tmp_path):
    url = f"http://127.0.0.1:{free_port()}"
    stores = stores_at(tmp_path, {"vault": {"url": url, "token": "hunter2"}})
    assert f"Vault at {url} cannot be reached" in failure(stores, "secret/win")


def test_without_the_extra_the_site_loads_and_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "hvac", None)
    stores = stores_at(tmp_path, {"vault": {"url": "http://127.0.0.1:1", "token": "hunter2"}})
    assert 'pip install "remediator[vault]"' in failure(stores, "secret/win")


def as_vault(got):
    """The shapes are those of Vault's API documentation."""
    if got.path.endswith("/login"):
        body = {"auth": {"client_token": "t"}}
    elif "/sys/internal/ui/mounts/" in got.path:
        body = {"data": {"path": "kv/", "type": "kv", "options": None}}
    else:
        body = {"data": {"password": "hunter2"}}
    return [answer(200, json.dumps(body), "Content-Type: application/json", "Connection: close")]


def test_the_namespace_goes_with_every_request_and_a_standby_is_followed(tmp_path, monkeypatch):
    with web_server() as standby, web_server() as active, web_server() as proxy:
        for name in "no_proxy", "NO_PROXY":
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        active.respond = as_vault
        standby.respond = lambda got: [
            answer(307, "", f"Location: {active.url}{got.path}", "Connection: close")
        ]
        role = {"role_id": "r", "secret_id": "s"}
        keys = {"url": standby.url, "namespace": "admin/ops", "approle": role}
        assert stores_at(tmp_path, {"vault": keys}).look_up("corp:kv/win") == "hunter2"
    assert [x.headers["X-Vault-Namespace"] for x in active.received] == ["admin/ops"] * 3
    assert proxy.received == []


@pytest.mark.parametrize("status", [200, 204, 400, 403, 404, 500, 502])
def test_another_server_is_not_taken_for_vault_or_quoted(tmp_path, status):
    with web_server() as server:
        server.respond = lambda _: [answer(status, "<h1>hunter2</h1>", "Connection: close")]
        stores = stores_at(tmp_path, {"vault": {"url": server.url, "token": "hunter2"}})
        assert "does not answer as Vault does" in failure(stores, "kv/win")


def test_a_vault_that_answers_a_byte_at_a_time_is_given_up(tmp_path):
    def slowly(_):
        yield b"HTTP/1.1 200 OK\r\nContent-Length: 99999\r\n\r\n"
        while not server.ended.wait(0.1):
            yield b" "

    with web_server() as server:
        server.respond = slowly
        store = {"vault": {"url": server.url, "token": "t"}, "timeout": "1s"}
        assert "did not answer in 1s" in failure(stores_at(tmp_path, store), "kv/win")


@real
@pytest.mark.skipif(os.name == "nt", reason="its commands are for a Unix shell")
def test_the_how_to_works_as_written(tmp_path):
    page = (Path(__file__).parents[2] / "docs/how-to/read-secrets-from-vault.md").read_text("utf-8")
    site = TestSite(tmp_path, {})
    with vault_server(tls=True) as vault:
        own = {"VAULT_ADDR": vault.url, "VAULT_TOKEN": vault.token, "VAULT_CACERT": vault.ca}
        own |= {"PATH": f"{find_vault().parent}:{os.defpath}", "HOME": str(tmp_path)}
        for command in re.findall(r"^\$ (.*)", page, re.MULTILINE):
            env = own | {"PASSWORD": "hunter2"}
            subprocess.run(["sh", "-c", command], cwd=tmp_path, env=env, check=True)
        for name, text in re.findall(r"```yaml\n# (\S+)\n(.*?)```", page, re.DOTALL):
            text = re.sub(r"url: .*", f"url: {vault.url}", text)
            site.write(name, text.replace("ca: system", f"ca: {vault.ca}"))
        assert site.run("check").code == 0
        assert load_site(site.config).inventory.node("WEB01").password.reveal() == "hunter2"
