"""Ansible's vars as a node's keys. The expected values follow its psrp and winrm plugins."""

import pytest

from remediator.model.errors import UserError
from tests.imports.sites import forget_passwords

WINRM = {"connection": "winrm"}
VAULT = {"__ansible_vault": "$ANSIBLE_VAULT;1.1;AES256\n3333"}
ACCOUNT = {"user": "u", "password": "p"}


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, {"address": "A", "port_used": 5986, "ssl": True, "auth": "negotiate"}),
        ({"port": 5985}, {"port_used": 5985, "ssl": False}),
        ({"port": "8443"}, {"port_used": 8443, "ssl": True}),
        ({"psrp_protocol": "http"}, {"port_used": 5985, "ssl": False}),
        (
            {"port": 22, "psrp_port": 5985, "psrp_protocol": "https"},
            {"port_used": 5985, "ssl": True},
        ),
        (WINRM | {"winrm_scheme": "http"}, {"port_used": 5986, "ssl": False}),
        (WINRM | {"winrm_port": 5985, "psrp_port": 1}, {"port_used": 5985, "ssl": False}),
        ({"host": "a", "psrp_host": "b", "winrm_host": "c"}, {"address": "b"}),
        ({"ssh_host": "a", "ssh_user": "b"}, {"address": "a", "username": "b"}),
        ({"host": {"__ansible_unsafe": "a.example"}}, {"address": "a.example"}),
        (
            {"connection": "ansible.builtin.winrm", "user": "a", "winrm_user": "b"},
            {"username": "b"},
        ),
        ({"psrp_auth": "kerberos"}, {"auth": "kerberos"}),
        (WINRM | {"winrm_transport": "kerberos,ntlm"}, {"auth": "negotiate"}),
        (WINRM | ACCOUNT | {"winrm_transport": ["credssp", "ntlm"]}, {"auth": "credssp"}),
        (WINRM | ACCOUNT | {"winrm_transport": "ssl"}, {"auth": "basic"}),
        (WINRM | {"winrm_transport": "ssl", "winrm_cert_pem": "c.pem"}, {"auth": "certificate"}),
        ({"user": "${HOME}"}, {"username": "${HOME}", "password": None}),
    ],
)
def test_settings(site, given, expected):
    site.saved_list({"A": given})
    node = site.nodes()["A"]
    assert {key: getattr(node, key) for key in expected} == expected


def test_paths_are_relative_to_where_ansible_runs(site):
    site.write("ansible.cfg", "")
    site.saved_list(
        {"A": {"psrp_ca_cert": "ca.pem"}, "B": WINRM | {"winrm_ca_trust_path": "system"}}
    )
    assert [x.ca for x in site.nodes().values()] == [site.folder / "ca.pem", site.folder / "system"]


@pytest.mark.parametrize(
    ("given", "password"),
    [
        ({"password": "no", "winrm_password": "hunter2"}, "hunter2"),
        ({"ssh_pass": "hunter2"}, "hunter2"),
        ({"password": 271828182}, "271828182"),
        ({"password": "${HOME}"}, "${HOME}"),
        ({"password": "${file:remediator.yaml}"}, "${file:remediator.yaml}"),
    ],
)
def test_a_password_is_only_text_and_is_never_stored_or_shown(site, given, password):
    site.saved_list({"A": given})
    node = site.nodes()["A"]
    assert node.password.reveal() == password
    shown = [site.run(*x) for x in (["inventory"], ["inventory", "--json"], ["check"])]
    assert password not in repr([shown, node, node.model_dump_json(), site.stored()])


@pytest.mark.parametrize(
    "value", ["{{ vault_password }}", "{% raw %}x", VAULT, VAULT["__ansible_vault"]]
)
def test_a_password_that_is_not_filled_in_is_refused_until_the_site_gives_one(site, value):
    site.saved_list({"A": {"user": "svc", "password": value}})
    assert "the password of 1 host (A) is refused" in site.errors()[0]
    assert "is refused" in site.run("inventory").out
    with pytest.raises(UserError, match="give `password: "):
        site.nodes()["A"].password.reveal()
    site.saved_list({"A": {"user": "svc", "password": value}}, defaults={"password": "own"})
    node = site.nodes()["A"]
    assert (site.errors(), node.username, node.password.reveal()) == ([], "svc", "own")


@pytest.mark.parametrize(
    ("given", "cause", "remedy"),
    [
        (
            {"host": "{{ inventory_hostname }}.corp"},
            "`ansible_host` is a template",
            {"address": "a"},
        ),
        ({"user": VAULT}, "`ansible_user` is encrypted", {"username": "svc"}),
        ({"port": 5985, "psrp_protocol": "{{ x }}"}, "is a template", {"ssl": True}),
        ({"port": "x", "psrp_protocol": "http"}, "`ansible_port` is not a number", {"port": 5986}),
        ({"port": 70000}, "`port`: ", {"port": 5986}),
        ({"host": "a:5985"}, "`address`: give a host's name", {"address": "a"}),
        (ACCOUNT | {"port": 5985, "psrp_auth": "basic"}, "cannot encrypt", {"auth": "ntlm"}),
        (
            {
                "psrp_auth": "certificate",
                "psrp_certificate_pem": "c",
                "psrp_certificate_key_pem": "k",
            },
            "must be in one file",
            {"certificate": "remediator.yaml"},
        ),
    ],
)
def test_a_host_that_cannot_be_a_node_is_left_out_until_an_entry_corrects_it(
    site, given, cause, remedy
):
    site.saved_list({"A": given, "B": {}})
    assert list(site.nodes()) == ["B"]
    [error] = site.errors()
    assert "left out 1 host (A)" in error and cause in error
    site.saved_list({"A": given, "B": {}}, nodes={"A": remedy})
    assert (site.errors(), set(site.nodes())) == ([], {"A", "B"})


def test_settings_that_are_not_honoured_are_reported(site):
    site.saved_list(
        {
            "A": {"psrp_cert_validation": "ignore", "psrp_path": "wsman"},
            "B": WINRM | {"winrm_server_cert_validation": "ignore"},
            "C": {"psrp_configuration_name": "Limited", "psrp_read_timeout": 60},
        }
    )
    assert [x.split("`")[1] for x in site.warnings()] == [
        "ansible_psrp_cert_validation=ignore",
        "ansible_winrm_server_cert_validation=ignore",
        "ansible_psrp_configuration_name",
    ]
    assert "cert_validation=ignore` is not honoured" in site.run("inventory").out


def test_a_password_never_goes_with_another_account(site):
    hosts = {"A": {"user": "ansible"}, "B": {"user": "ansible", "password": "theirs"}}
    site.saved_list(hosts, defaults={"username": "svc", "password": "ours"})
    accounts = [(x.username, x.password.reveal()) for x in site.nodes().values()]
    assert accounts == [("svc", "ours"), ("ansible", "theirs")]
    site.saved_list(hosts, groups={"windows": {"username": "svc"}})
    assert [(x.username, x.password) for x in site.nodes().values()] == [("svc", None)] * 2

    site.saved_list(hosts)
    forget_passwords()
    site.nodes()
    forget_passwords()
    loaded = site.nodes()["B"]
    site.saved_list({"A": {}, "B": {"user": "another", "password": "new"}})
    with pytest.raises(UserError, match="no longer has it"):
        loaded.password.reveal()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"_meta": {"hostvars": {"A": {"ansible_password": "hunter2', "line 1 is not valid JSON"),
        ('["hunter2"]', "not an Ansible inventory"),
        ('{"_meta": {}, "a": {"hosts": "hunter2"}}', "not what `ansible-inventory --list` prints"),
        ('{"_meta": {}, "a": {"children": ["a"]}}', "not what `ansible-inventory --list` prints"),
    ],
)
def test_a_damaged_file(site, text, cause):
    site.write("inventory/list.json", text)
    site.imports({"ansible": "list.json"})
    [error] = site.errors()
    assert cause in error and "hunter2" not in error
