"""Files as people save and type them give the values that were meant."""

import json

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from remediator.config.check import check_site
from remediator.config.load import load_playbook, load_site
from remediator.config.rules import rules_for
from remediator.config.site import parse_vars
from remediator.model.errors import UserError
from remediator.model.secrets import reference

STEP = "steps: [{action: lamp.set, with: {name: a}}]\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("bom", "encoding"),
    [("", "utf-8"), ("\ufeff", "utf-8"), ("\ufeff", "utf-16-le"), ("\ufeff", "utf-16-be")],
)
def test_encodings_and_line_ends(files, bom, encoding, newline):
    def saved(text):
        return (bom + text.replace("\n", newline)).encode(encoding)

    script = "    script: |\n      a\n      b\n"
    playbook = f"summary: Päivä 日本\nsteps:\n- action: powershell\n  with:\n{script}"
    site = files.load(
        {"playbooks/p.yaml": saved(playbook), "actions/lamp.heat/read.ps1": saved("'ä'\n")}
    )
    assert site.playbooks["p"].summary == "Päivä 日本"
    assert site.playbooks["p"].steps[0].with_ == {"script": "a\nb\n"}
    assert site.catalogue.probes["lamp.heat"].scripts == {"read": "'ä'\n"}
    [error] = files.errors({"playbooks/p.yaml": saved(playbook + '# 😀\nadvice: "C:\\temp"')})
    assert error.startswith("playbooks/p.yaml:9: a backslash")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[(text, text) for text in ["22:00", "0123", "1.10", "2024-01-02", "0x1F", "1e3", "1_000"]],
        *[(text, text) for text in [".inf", "=", r"C:\temp", "${X}"]],
        ("'no'", "no"),
        ("!!str 12", "12"),
        (r'"C:\\temp"', r"C:\temp"),
        (r'"one\ntwo"', "one\ntwo"),
        ("123", 123),
        ("-2.5", -2.5),
        ("False", False),
        ("", None),
        ("\tx", "x"),
    ],
)
def test_a_var(files, typed, meant):
    site = files.load({"playbooks/p.yaml": f"{STEP}vars:\n  x: {typed}"})
    value = site.playbooks["p"].vars["x"]
    assert (value, type(value)) == (meant, type(meant))


def test_a_keys_type_says_what_a_bare_word_means(files):
    site = files.load(
        {
            "remediator.yaml": "policy: {mode: off}\nnotify:\nguards:\n  # none yet",
            "inventory/a.yaml": "nodes: {101: {password: 0123, ssl: no, port: 05985, groups: on}}",
            "playbooks/p.yaml": """
                trigger: {probe: lamp.heat, above: 1.50}
                steps: [{action: lamp.set, with: {name: no, lit: no}, idempotent: yes}]
            """,
        }
    )
    node, playbook = site.inventory.node("101"), site.playbooks["p"]
    assert site.settings.policy.mode == "off"
    assert (node.password.reveal(), node.ssl, node.port, node.groups) == (
        "0123",
        False,
        5985,
        ["on"],
    )
    assert playbook.trigger.above == 1.5
    assert playbook.steps[0].with_ == {"name": "no", "lit": False}
    assert site.catalogue.actions["lamp.set"].declaration.parameters["lit"].default is True


def test_defaults_anchors_and_spellings(files):
    inventory = files.load(
        {
            "inventory/a.yaml": """
                defaults: {username: me, vars: {x: 1, y: 1}}
                nodes:
                  Jump: &plain {ssl: false, port: 1}
                  Old: {<<: *plain, port: 2, via: JUMP, cluster: MAIL, vars: {y: 2}}
            """,
            "inventory/more/b.YML": "nodes: {Other: }\nclusters: {mail: {group: EVS1}}",
            "inventory/.a.yaml": "an editor's leftovers",
        }
    ).inventory
    old = inventory.node("OLD")
    assert (old.address, old.via, old.cluster, old.ssl, old.port) == (
        "Old",
        "Jump",
        "mail",
        False,
        2,
    )
    assert (old.username, old.vars) == ("me", {"x": 1, "y": 2})
    assert inventory.node("other").username is None


def test_paths_and_secret_files_are_relative_to_the_settings(files, monkeypatch):
    monkeypatch.chdir(files.root.parent)
    monkeypatch.setenv("PORT", "15985")
    site = files.load(
        {
            "remediator.yaml": "inventory: a/b.yaml\nstate: kept",
            "a/b.yaml": "nodes: {A: {password: '${file:pw.txt}', port: '${PORT}'}}",
            "pw.txt": "sécret\r\n".encode("utf-16"),
        }
    )
    assert site.settings.state == files.root / "kept"
    assert site.inventory.node("A").password.reveal() == "sécret"
    assert site.inventory.node("A").port == 15985


def test_an_unset_secret_stops_only_what_needs_it(files):
    nodes = "nodes: {A: {username: '${UNSET}', password: '${UNSET}', vars: {key: 'a${UNSET}'}}}"
    site = files.load({"remediator.yaml": "notify: ${UNSET}", "inventory/a.yaml": nodes})
    assert site.inventory.node("A").vars == {"key": reference("a${UNSET}")}
    with pytest.raises(UserError, match="UNSET is not set"):
        site.inventory.node("A").password.reveal()
    assert len(files.errors({})) == 2


def test_no_logon_is_tried_with_an_unset_username(files):
    site = files.load({"inventory/a.yaml": "nodes: {A: {username: '${UNSET}', password: right}}"})
    with pytest.raises(UserError, match="UNSET is not set"):
        site.inventory.node("A").password.reveal()


def test_a_var_need_not_suit_a_playbook_of_other_groups(files):
    assert not files.errors({"inventory/a.yaml": "nodes: {A: {vars: {backlog: large}}}"})


def test_playbook_tests_are_not_playbooks(files):
    tests = {"playbooks/p.test.yaml": "cases: []", "playbooks/tests/p.yaml": "cases: []"}
    assert "p" not in files.load(tests).playbooks


def test_a_sites_playbook_replaces_the_shipped_one(files):
    assert files.load({}).playbooks["cluster-failover"].steps[0].action == "cluster.move"
    site = files.load({"playbooks/mine.yaml": "name: cluster-failover\n" + STEP})
    assert site.playbooks["cluster-failover"].steps[0].action == "lamp.set"


def test_missing_settings(tmp_path):
    with pytest.raises(UserError, match="remediate init"):
        load_site(tmp_path / "remediator.yaml")


def test_a_playbook_file_is_checked_against_the_site(files):
    site = files.load({"good.yaml": STEP, "bad.yaml": STEP + "cooldown: '{{ 5 }}'"})
    assert load_playbook(files.root / "good.yaml", site).name == "good"
    with pytest.raises(UserError, match=r"bad.yaml:2: `cooldown`"):
        load_playbook(files.root / "bad.yaml", site)
    with pytest.raises(UserError, match=r"none.yaml:1: cannot be read"):
        load_playbook(files.root / "none.yaml", site)


def test_warnings(files):
    files.write(
        {
            "remediator.yaml": """\
                guards: {maintenance: [{groups: exchnge, start: 0 0 * * *, lasts: 1h}]}
                policy: {quorum: {high: 2}}
                approvers: {me: {os_user: me}}
            """,
            "inventory/a.yaml": "nodes: {A: {groups: exchange, vars: {logpath: x}}}",
            "playbooks/crash.yaml": """\
                trigger: {event: {source: Service Control Manager, id: 7034}}
                steps: [{action: queue.retry}]
            """,
        }
    )
    found = check_site(files.settings)
    assert not found.errors
    assert [str(warning) for warning in found.warnings] == [
        "inventory/a.yaml:1: no playbook uses the var `logpath`; did you mean `log_path`?",
        "playbooks/crash.yaml:1: Service Control Manager uses the System log; add `log: System`",
        "remediator.yaml:1: no node is in the group `exchnge`; did you mean `exchange`?",
        "remediator.yaml:2: high risk needs 2 approvers, but `approvers` has 1",
    ]


@pytest.fixture
def given_vars(files):
    site = files.load(
        {
            "playbooks/rung.yaml": """
                vars: {lit: true, watts: 40, fade: 2s, rooms: [], code: x, map: {}}
                steps: [{action: lamp.set, with: {name: "{{ which }}", fade: "{{ fade }}"}}]
            """,
            "playbooks/top.yaml": "ladder: [rung]\nverify: {probe: lamp.heat, below: 1}",
        }
    )
    return lambda *pairs: parse_vars(pairs, site.playbooks["top"], site)


@pytest.mark.parametrize(
    ("pair", "value"),
    [
        ("lit=no", False),
        ("watts=060", 60),
        ("rung.watts=2.5", 2.5),
        ("code=0123", "0123"),
        ("code=a=b {{ c }} ${D}", "a=b {{ c }} ${D}"),
        (r"rooms=C:\a, D:\b", [r"C:\a", r"D:\b"]),
        ('rooms=["a,b"]', ["a,b"]),
        ('map={"a": 1}', {"a": 1}),
        ("log_path=12", "12"),
    ],
)
def test_a_given_var_has_the_type_of_its_default(given_vars, pair, value):
    assert given_vars("which=1", pair) == {"which": "1", pair.partition("=")[0]: value}


@pytest.mark.parametrize(
    ("pairs", "cause"),
    [
        (["wats=1"], "did you mean `watts`"),
        (["watts"], "NAME=VALUE"),
        (["watts=nan"], "must be a number"),
        (["lit=2"], "true or false"),
        (["map=[1]"], "must be JSON"),
        (["which=a", "fade=5"], "needs a duration"),
        ([], "rung needs a value for `which`"),
    ],
)
def test_a_bad_given_var(given_vars, pairs, cause):
    with pytest.raises(UserError, match=cause):
        given_vars(*pairs)


KEYS = "name steps action with vars trigger all probe event id above for ladder verify per when \
    nodes defaults groups via clusters cluster policy overrides notify state retry probes script"
WORDS = ["lamp.set", "lamp.heat", "p", "no", "1m", "{{ a }}", "{{", "${A}", "", "\0", "$reference"]
DOCUMENTS = st.recursive(
    st.sampled_from([*WORDS, None, True, 0, -1.5]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from([*KEYS.split(), "$reference"]), inner, max_size=4)
    ),
    max_leaves=12,
)


@settings(max_examples=20, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(DOCUMENTS, st.sampled_from([json.dumps, yaml.safe_dump]))
def test_any_document_is_read_or_refused_with_a_message(files, document, dump):
    names = ["remediator.yaml", "inventory/a.yaml", "playbooks/p.yaml"]
    for error in files.errors(dict.fromkeys(names, dump(document))):
        assert error.split(":")[0] in names


@pytest.mark.parametrize(("word", "meant"), [("yes", True), ("no", False)])
def test_a_word_for_a_probes_boolean_reaches_the_probe_as_a_boolean(files, word, meant):
    trigger = f"trigger: {{probe: certificate.days_left, with: {{skip_expired: {word}}}, below: 9}}"
    site = files.load({"inventory/a.yaml": "nodes: {A: {}}", "playbooks/p.yaml": STEP + trigger})
    [rule] = rules_for(site)
    assert rule.probes[0].parameters == {"skip_expired": meant}
    assert site.playbooks["p"].as_stored()["trigger"]["with"] == {"skip_expired": meant}
