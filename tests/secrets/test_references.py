"""What is a reference to a store, what is a mistake, and what is only text."""

import copy
import sys

import pytest

from remediator.config.load import load_site
from remediator.config.outline import outline
from remediator.model import templates
from remediator.model.errors import UserError
from remediator.model.plans import Call
from remediator.model.secrets import Secret, conceal, name_to_send, reference, secrets_of
from tests.harness import TestSite
from tests.secrets.support import TOOL, Shop, python


def test_loading_asks_no_store_and_each_use_does(tmp_path, monkeypatch):
    monkeypatch.setenv("DOMAIN", "CORP")
    logon = {"username": "${DOMAIN}\\${corp:user}", "password": "${corp:pass}"}
    node = logon | {"second_hop": dict(logon), "vars": {"headers": ["Bearer ${corp:api}"]}}
    shop = Shop(
        tmp_path,
        {"A": node},
        notify=["json://${corp:api}@127.0.0.1"],
        database="postgresql://me:${corp:pass}@127.0.0.1/db",
        heartbeat={"url": "${corp:api}"},
        slack={"bot_token": "${corp:api}", "app_token": "${corp:api}"},
    )
    shop.keep(user="svc", api="t0ken", **{"pass": "pä${corp:api}${DOMAIN}"})
    site = shop.load()
    assert "${corp:api}" in outline(site).values()
    assert shop.asked == []
    node, settings = site.inventory.node("A"), site.settings
    for account in node, node.second_hop:
        assert name_to_send(account.username) == "CORP\\svc"
        assert account.password.reveal() == "pä${corp:api}${DOMAIN}"
    assert settings.database.reveal() == "postgresql://me:pä${corp:api}${DOMAIN}@127.0.0.1/db"
    assert settings.routes[0].url.reveal() == "json://t0ken@127.0.0.1"
    assert settings.heartbeat.url.reveal() == settings.slack.bot_token.reveal() == "t0ken"
    assert secrets_of(copy.deepcopy(node.vars), node.vars) == {"corp:api": "t0ken"}
    assert sorted(shop.asked) == ["api", "pass", "user"]


@pytest.mark.parametrize("has_stores", [False, True])
@pytest.mark.parametrize("text", ["${env:PATH};C:\\x", "a${Script:b}", "x${n:-1}", "p${:}${q"])
def test_text_that_only_looks_like_a_reference_stays_text(tmp_path, text, has_stores):
    nodes = {"A": {"password": text, "vars": {"log_path": text}}}
    site = Shop(tmp_path, nodes) if has_stores else TestSite(tmp_path, {"nodes": nodes})
    node = load_site(site.config).inventory.node("A")
    assert node.password.reveal() == node.vars["log_path"] == text
    ran = site.run("check")
    assert ran.code == 0 and "STORE" not in ran.out + ran.err


def test_an_unknown_store_within_a_text_is_a_warning_only_where_there_are_stores(tmp_path):
    nodes = {"A": {"password": "hunter${two:three}"}}
    site = TestSite(tmp_path, {"nodes": nodes})
    assert load_site(site.config).inventory.node("A").password.reveal() == "hunter${two:three}"
    assert "STORE" not in "".join(map(str, vars(site.run("check")).values()))
    code, said = Shop(tmp_path, nodes).check()
    assert code == 0 and "nodes.yaml:3" in said and "names no store, so it is used as" in said
    assert "hunter" not in said and "three" not in said


@pytest.mark.parametrize(
    ("node", "cause"),
    [
        ({"password": "${crop:win}"}, "has no store named `crop`; did you mean `corp`?"),
        ({"password": "${other:win}"}, "has no store named `other`; there are: corp"),
        ({"vars": {"log_path": "a ${Corp:win} b"}}, "names no store; did you mean `corp`?"),
        ({"password": "${corp:}"}, "write ${corp:PATH}"),
        ({"password": "${corp:win"}, "write ${corp:PATH}"),
        ({"password": "${corp:${HOME}/win}"}, "holds no brace and no other reference"),
        ({"password": "${corp:{{ node.name }}}"}, "holds no brace and no other reference"),
        ({"password": "${corp: win}"}, "no space at either end"),
        ({"password": "${corp:--help}"}, "cannot begin with `-`"),
        ({"address": "${corp:win}"}, "never waits for a store"),
    ],
)
def test_a_mistake_in_a_reference_is_named_with_its_line(tmp_path, node, cause):
    shop = Shop(tmp_path, {"A": node})
    code, said = shop.check()
    assert code == 2 and cause in said and "nodes.yaml:" in said
    with pytest.raises(UserError):
        shop.load()
    assert shop.asked == []


URL = "http://127.0.0.1:1"


@pytest.mark.parametrize(
    ("secrets", "cause"),
    [
        ({"file": {"command": ["x"]}}, "cannot be named `file`"),
        ({"a b": {"command": ["x"]}}, "a store's name is a letter"),
        ({"s": {}}, "give either `command` or `vault`"),
        ({"s": {"command": []}}, "`command` is empty"),
        ({"s": {"command": ["x"], "timeout": "2m"}}, "from 1s to 1m"),
        ({"s": {"comand": ["x"]}}, "did you mean `command`?"),
        ({"s": {"command": ["x", "${s:key}"]}}, "own settings cannot come from a store"),
        ({"s": {"vault": {"url": URL}}}, "give either `token` or `approle`"),
        ({"s": {"vault": {"url": URL + "/ui/vault", "token": "t"}}}, "Vault's address alone"),
        ({"s": {"vault": {"url": "127.0.0.1:1", "token": "t"}}}, "Vault's address alone"),
        ({"s": {"vault": {"url": URL, "token": "t", "ca": "system"}}}, "needs an https:// `url`"),
        ({"s": {"vault": {"url": URL, "approle": {"role_id": "r"}}}}, "`secret_id` is missing"),
        (["s"], "needs keys and values"),
    ],
)
def test_a_mistake_in_a_store_is_named_once(tmp_path, secrets, cause):
    ran = TestSite(tmp_path, {"nodes": {"A": {"password": "${s:x}"}}}, secrets=secrets).run("check")
    assert "could not be read" not in ran.err
    assert ran.code == 2 and " ".join((ran.out + ran.err).split()).count(cause) == 1


def test_check_names_each_secret_that_fails_and_asks_once_for_each(tmp_path):
    nodes = {
        f"N{x}": {"password": "${corp:good}", "vars": {"log_path": "${corp:bad}"}} for x in "12"
    }
    shop = Shop(tmp_path, nodes)
    shop.keep(good="hunter2")
    code, said = shop.check()
    assert code == 2 and said.count("${corp:bad} could not be read: python") == 2
    assert "good" not in said and "hunter2" not in said
    assert sorted(shop.asked) == ["bad", "good"]


def test_a_token_among_a_stores_settings_is_not_recorded(tmp_path, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    store = {"command": [sys.executable, "-c", "import sys; print(sys.argv[1])", "${KEY}", "t0ken"]}
    site = Shop(tmp_path, {}, store=store | {"timeout": "1m"}).load()
    assert site.stores.look_up("corp:x") == "hunter2"
    assert "hunter2" not in str(outline(site)) and "t0ken" not in str(outline(site))


def test_only_the_sites_own_files_can_name_a_secret(tmp_path):
    shop = Shop(tmp_path, {"A": {"vars": {"token": "${corp:api}"}}})
    shop.keep(api="t0ken", other="hunter2")
    site = shop.load()
    own = site.inventory.node("A").vars
    given = templates.render({"a": "{{ said }}"}, own | {"said": "${corp:other}"})
    assert given == {"a": "${corp:other}"} and secrets_of(own, given) == {}
    assert Secret("${corp:other}").reveal() == "${corp:other}"
    with pytest.raises(UserError, match="not among this node's vars"):
        secrets_of(own, reference("${corp:other}", site.stores))
    assert shop.asked == []
    # A call that comes back from the database finds its store through the node's vars.
    call = Call(action="x", parameters=templates.render({"a": "Bearer {{ token }}"}, own))
    stored = Call.model_validate(call.as_stored()).parameters
    assert conceal(stored) == {"a": "Bearer ${corp:api}"}
    assert secrets_of(own, stored) == {"corp:api": "t0ken"}


def test_an_imported_node_takes_its_logon_from_a_store_but_its_file_names_none(tmp_path):
    shop = Shop(tmp_path, {})
    shop.keep(user="svc", win="hunter2")
    shop.write("inventory/servers.csv", "Name,Role\nWEB01,${corp:other}\n")
    source = {"csv": "servers.csv", "groups": ["web"], "columns": {"groups": "Role"}}
    logon = {"username": "${corp:user}", "password": "${corp:win}"}
    shop.write("inventory/nodes.yaml", {"import": [source], "groups": {"web": logon}})
    node = shop.load().inventory.node("WEB01")
    assert (name_to_send(node.username), node.password.reveal()) == ("svc", "hunter2")
    assert "${corp:other}" in node.groups and shop.asked == ["user", "win"]


def test_two_sites_with_the_same_settings_have_their_own_stores(tmp_path):
    passwords = []
    for name in "one", "two":
        shop = Shop(tmp_path / name, {"A": {"password": "${corp:win}"}})
        shop.keep(win=name)
        passwords.append(shop.load().inventory.node("A").password)
    assert [each.reveal() for each in passwords * 2] == ["one", "two"] * 2


def playbook(**step):
    steps = [{"action": "powershell", "with": {"script": "1"}} | step]
    return {"name": "job", "vars": {"token": "", "api": {"on_call": False}}, "steps": steps}


@pytest.mark.parametrize(
    "step",
    [
        {"when": "token == 'a'"},
        {"when": "'a' != api.key"},
        {"when": "token.startswith('a')"},
        {"when": "token | int > 1"},
        {"when": "'a' in token"},
        {"when": "token in ['a']"},
        {"when": "token | lower is string"},
        {"timeout": "{{ token }}"},
    ],
)
def test_no_condition_or_duration_waits_for_a_store(tmp_path, step):
    own = {"token": "${corp:api}", "api": {"key": "${corp:api}"}}
    shop = Shop(tmp_path, {"A": {"vars": own}}, playbook(**step))
    with pytest.raises(UserError, match=r"(?s)nodes.yaml:.*needs the value of \$\{corp:api\}"):
        shop.load()
    assert shop.asked == []


@pytest.mark.parametrize("when", ["token", "token is defined", "api.on_call", "api.key and token"])
def test_a_condition_may_ask_whether_there_is_a_secret(tmp_path, when):
    own = {"token": "${corp:api}", "api": {"key": "${corp:api}", "on_call": True}}
    shop = Shop(tmp_path, {"A": {"vars": own}}, playbook(when=when))
    assert templates.holds(when, shop.load().inventory.node("A").vars)
    assert shop.asked == []


def test_a_reference_typed_into_a_request_is_refused(tmp_path):
    request = {"url": URL, "method": "POST", "body": "key=${corp:api}"}
    shop = Shop(tmp_path, {}, playbook(action="http.request", **{"with": request}))
    code, said = shop.check()
    assert code == 2 and "would send the text ${corp:api} itself" in said


def test_a_database_whose_store_is_down_can_still_be_paused(tmp_path):
    shop = Shop(tmp_path, {}, store=python(TOOL), database="${corp:db}")
    (tmp_path / "state").mkdir()
    ran = shop.run("pause", "--reason", "patching")
    assert "Cannot open the database: ${corp:db} could not be read" in ran.err
    assert any(
        b"patching" in x.read_bytes() for x in (tmp_path / "state").rglob("*") if x.is_file()
    )
