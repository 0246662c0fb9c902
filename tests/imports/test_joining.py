"""How imports, groups, defaults and entries make a node, and what `check` says of them."""

import getpass

import pytest

from remediator.config.load import load_site
from tests.imports.sites import listed

CSV = {"csv": "servers.csv"}


def modes(site):
    loaded = load_site(site.config)
    terms = loaded.settings.policy.terms
    return {name: terms("any", node).mode for name, node in loaded.inventory.nodes.items()}


def test_a_group_holds_the_nodes_of_its_children_and_gives_them_settings(site):
    groups = {
        "all": {"children": "Windows", "username": "top", "ssl": False, "vars": {"a": 1, "b": 1}},
        "windows": {"children": ["web", "sql"], "username": "middle", "vars": {"a": 2}},
        "web": {"username": "web", "password": "${WEB_PASSWORD}"},
    }
    nodes = {"W": {"groups": ["web", "all"]}, "S": {"groups": "sql", "ssl": True}, "X": {}}
    site.imports(defaults={"username": "default"}, groups=groups, nodes=nodes)
    inventory = load_site(site.config).inventory
    assert [(x.groups, x.username, x.ssl) for x in inventory.nodes.values()] == [
        (["all", "windows", "sql"], "middle", True),
        (["all", "windows", "web"], "web", False),
        ([], "default", True),
    ]
    assert inventory.all_vars(inventory.node("W")) == {"a": 2, "b": 1}
    assert site.errors() == ["the environment variable WEB_PASSWORD is not set"]


@pytest.mark.parametrize(
    ("inventory", "error"),
    [
        (
            "groups:\n  a: {children: b}\n  b: {children: A}",
            "a group cannot hold itself (b > a > b)",
        ),
        ("groups:\n  a: {port: x}\nnodes:\n  N: {groups: a}", ":2: `port` needs a whole number"),
        ("groups:\n  a: {via: JUMP}\nnodes:\n  N: {groups: a}", ":2: `via`: JUMP is not under"),
        ("groups:\n  a: {ca: no.pem}\nnodes:\n  N: {groups: a}", ":2: `ca`: there is no file"),
        ("nodes:\n  N: {ca: [a, b]}", ":2: `ca`: give the path of one PEM file"),
        ("nodes:\n  WEB[01:03]: {}", "a range is not expanded here"),
        ("import: {csv: servers.csv}\ndefaults: {port: x}", ":2: `port` needs a whole number"),
        ("import: {csv: servers.csv}\nnodes:\n  A: {prot: 1}", ":3: unknown key `prot`"),
        ("import:\n- {csv: none.csv}", ":2: inventory/none.csv: there is no such file"),
        ("import:\n- {ansible: none.ini}", ":2: inventory/none.ini: there is no such file"),
        ("import:\n- {ansible: .}", ":2: inventory holds this file too"),
        ("import:\n- {act: true}", "each entry needs one source"),
        ("import:\n- servers.csv", ":2: `import` needs keys and values"),
        ("import:\n- {csv: servers.csv, refresh: 0}", ":2: `refresh`: "),
        (
            "import:\n- {csv: servers.csv}\n- {csv: ./servers.csv}",
            ":3: inventory/servers.csv is al",
        ),
    ],
)
def test_a_mistake_is_reported_once_at_its_line(site, inventory, error):
    site.csv("A", "B")
    site.write("inventory/nodes.yaml", inventory)
    said = site.run("check").err
    assert error in said and said.endswith("1 error.\n")


def test_an_entry_in_any_file_adds_to_an_imported_node(site):
    site.saved_list(
        {"web01": {"host": "a", "port": 5985, "user": "ansible", "psrp_auth": "ntlm"}},
        defaults={"auth": "kerberos", "receipt_dir": "D:/r", "vars": {"a": 1}},
        groups={"windows": {"ssl": True}},
    )
    site.write("inventory/more.yaml", {"nodes": {"WEB01": {"groups": ["iis"], "vars": {"b": 2}}}})
    [node] = site.nodes().values()
    assert (node.name, node.address, node.auth, node.receipt_dir) == ("WEB01", "a", "ntlm", "D:/r")
    assert (node.port_used, node.groups, node.vars) == (5986, ["windows", "iis"], {"a": 1, "b": 2})
    [shown] = site.run("inventory", "--json").json["nodes"]
    assert (shown["source"], shown["also_in"]) == ("inventory/list.json", ["inventory/more.yaml"])


def test_imported_nodes_are_only_observed_until_their_import_says_act(site):
    site.csv("A", "B")
    overrides = [{"nodes": "A", "mode": "act"}, {"nodes": "B", "mode": "off"}]
    site.set(policy={"mode": "act", "overrides": overrides})
    rest = {"nodes": {x: {"cluster": "c"} for x in ("A", "OWN")}, "clusters": {"c": {}}}
    for act, mode in ((False, "observe"), (True, "act")):
        site.imports(CSV | {"act": act}, **rest)
        assert modes(site) == {"A": mode, "B": "off", "OWN": mode}
        loaded = load_site(site.config)
        assert loaded.settings.policy.acts("any", loaded.inventory.members("c")) is act
        assert ("only observes" in site.run("inventory").out) is not act
        assert ("Only observed: 3 nodes" in site.run("status").out) is not act
    site.set(policy={})
    assert set(modes(site).values()) == {"observe"}


def test_a_node_behind_an_observed_gateway_is_only_observed(site):
    """Its scripts would run on the gateway, and leave their receipts there."""
    site.set(policy={"mode": "act"})
    site.csv("JUMP")
    old = {"via": "JUMP", "username": "svc", "password": "x", "cluster": "c"}
    rest = {"nodes": {"OLD": old, "TWIN": {"cluster": "c"}, "OWN": {}}, "clusters": {"c": {}}}
    site.imports(CSV, **rest)
    assert modes(site) == dict.fromkeys(["JUMP", "OLD", "TWIN"], "observe") | {"OWN": "act"}
    assert sorted(x.partition(": ")[2].partition(",")[0] for x in site.warnings()) == [
        "OLD is only observed",
        "TWIN is only observed",
    ]
    site.imports(CSV | {"act": True}, **rest)
    assert (set(modes(site).values()), site.warnings()) == ({"act"}, [])


@pytest.mark.parametrize("name", ["A.corp", "b.corp", "C"])
def test_an_entry_under_another_name_of_an_imported_node_is_refused(site, name):
    """It would be a second node for that machine, and one that `act` does not hold back."""
    site.write("inventory/servers.csv", "Name,DNSHostName\nA,a.corp\nB,b.corp\nc.corp,")
    site.write("inventory/list.json", listed({"b.corp": {}, "C": {"host": "c.corp"}}))
    site.imports(CSV, {"ansible": "list.json"}, nodes={name: {"groups": ["iis"]}})
    [error] = site.errors()
    assert f"`{name}` is imported as " in error


def test_an_ansible_file_that_is_not_imported_and_a_wrong_path_say_what_to_write(site):
    site.write("inventory/hosts.yml", {"all": {"hosts": {"A": None}}})
    [error] = site.errors()
    assert "`import: [{ansible: hosts.yml}]`" in error
    (site.folder / "inventory/hosts.yml").unlink()
    site.imports({"csv": "inventory/servers.csv"})
    [error] = site.errors()
    assert error.startswith("inventory/inventory/servers.csv: ") and "is relative to" in error


def test_an_entry_does_not_begin_to_act_when_its_source_drops_the_host(site):
    site.set(policy={"mode": "act"})
    site.csv("A", "B")
    site.imports(CSV, nodes={"A": {"groups": ["iis"]}})
    site.nodes()
    site.csv("B")
    assert modes(site) == modes(site) == {"A": "observe", "B": "observe"}
    assert "does not give A" in site.warnings()[0]
    site.imports(CSV, nodes={"A": {"address": "a"}})
    assert (modes(site)["A"], site.warnings()) == ("act", [])


def test_a_machine_in_two_sources_is_one_node(site):
    site.set(policy={"mode": "act"})
    site.write("inventory/servers.csv", "Name,DNSHostName\nA,a.corp\nB,b.corp\nC,c.corp\nD,d.corp")
    hosts = {
        "a": {"user": "svc"},
        "B.corp": {},
        "C": {"host": "192.0.2.3"},
        "E": {"host": "d.corp"},
    }
    site.write("inventory/list.json", listed(hosts))
    site.imports(CSV | {"groups": "ad", "act": True}, {"ansible": "list.json", "groups": "managed"})
    nodes = site.nodes()
    assert (nodes["A"].address, nodes["A"].username) == ("a.corp", "svc")
    assert nodes["B"].groups == ["ad", "managed", "windows"]
    assert modes(site) == dict.fromkeys("ABCE", "observe") | {"D": "act"}
    addresses, twice = sorted(site.warnings())
    assert "c.corp is used, and not 192.0.2.3" in addresses
    assert "E has the same address and port as D" in twice


def test_check_warns_of_files_that_nothing_reads_and_of_a_range(site):
    for name in ("hosts", "old.csv", "ca.pem", "password", "README.md", ".keep"):
        site.write(f"inventory/{name}", "x")
    site.csv("A")
    node = {"address": "web", "ca": "inventory/ca.pem", "password": "${file:inventory/password}"}
    site.imports(CSV, nodes={"WEB[01:03]": node})
    hosts, name, old = site.warnings()
    assert "hosts:1: nothing reads this file" in hosts and "{ansible: hosts}" in hosts
    assert "{csv: old.csv}" in old
    assert "`WEB[01:03]` is the name of one node" in name
    assert not (site.folder / "state").exists()


def test_a_person_limited_to_some_groups_sees_only_those_nodes(site):
    site.write("inventory/servers.csv", "Name,Role\nWEB01,web\nSQL01,sql\nSQL02,sql")
    site.imports(CSV | {"columns": {"groups": "Role"}})
    person = {"os_user": getpass.getuser(), "may": ["view", "pause"], "groups": ["web"]}
    site.set(approvers={"web-team": person})
    shown = site.run("inventory", "--json").out
    assert "WEB01" in shown and "SQL" not in shown
    assert "limited to some groups" in site.run("inventory", "--accept").err
