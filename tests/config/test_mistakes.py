"""Each mistake gives one error, with its file, line and cause."""

import pytest

STEP = "steps: [{action: lamp.set, with: {name: a}}]\n"
PROBE = "probe: lamp.heat"
SETTINGS = [
    ("state: s\npolcy: {}", 2, "unknown key `polcy`; did you mean `policy`?"),
    ("policy:\n  mode: act\n  mode: off", 3, "`mode` is repeated; it is first on line 2"),
    ("policy:\n  mode: auto", 2, "should be 'observe', 'act' or 'off'"),
    ("policy:\n  approval_timeout: 30", 2, "give a unit"),
    ("policy:\n  quorum: {severe: 2}", 2, "`severe` should be 'none', 'low'"),
    ("policy:\n  overrides:\n  - {playbooks: [nope], mode: act}", 3, "no playbook is named `nope`"),
    ("policy:\n  overrides:\n  - {nodes: N9, mode: act}", 3, "no node `N9`"),
    ("policy:\n  overrides:\n  - groups:\n    mode: act", 3, "`groups` is empty"),
    ("guards:\n  budgets: {lamp.sit: {max: 1, per: 1h}}", 2, "did you mean `lamp.set`?"),
    ("guards:\n  recurrence: {max: 1}", 2, "`per` is missing"),
    ("guards:\n  maintenance:\n  - {start: 22:00, lasts: 1h}", 3, "'22:00' is not a cron"),
    (
        "guards:\n  maintenance:\n  - {start: 0 0 31 2 *, lasts: 1h}",
        3,
        "names a date that never comes",
    ),
    (
        "guards:\n  maintenance:\n  - {start: 0 0 * * *, lasts: 1h, zone: Europe/Londn}",
        3,
        "did you mean Europe/London?",
    ),
    ("inventory: servers/", 1, "there is no servers"),
    ("state: [a, b]", 1, "needs the path"),
    ("state: ${NO_SUCH_VARIABLE}", 1, "NO_SUCH_VARIABLE is not set"),
    ("notify:\n- json://127.0.0.1\n- nosuch://x", 3, "apprise does not accept"),
    ("notify: ${file:missing.txt}", 1, "missing.txt: cannot be read"),
    ("notify: ${OPS-URL}", 1, "a reference is ${NAME}"),
    ("web: {listen: 8470}", 1, "an address and a port"),
    ("- policy", 1, "the file needs keys and values"),
    ("policy:\n\tmode: act", 2, "a tab is used to indent"),
    ("policy:\n  mode: act\n unattended: low", 3, "does not line up"),
    ("policy:\n\u00a0\u00a0mode: act", 2, "no-break space"),
    ("state:\u00a0a\nweb: {}", 1, "no-break space"),
    ("```yaml\nstate: a\n```", 1, "Markdown fence"),
    ("state: a\npolicy: {mode: act\n\n", 2, "a bracket is not closed"),
    ("state: 'a\npolicy: {}\n", 1, "never closed"),
    ("state: a\n---\nstate: b", 3, "a second document"),
    ("state: a\nweb: \x07", 2, "a control character"),
    ("state: a\n# caf\xe9".encode("cp1252"), 2, "save it as UTF-8"),
    ("state: !!python/object/apply:os.getcwd []", 1, "tags are not read"),
    ('state: "C:\\temp"', 1, "single quotes"),
    ('state: "C:\\Users\\me"', 1, "single quotes"),
    ('state: "data\\new"', 1, "single quotes"),
]
INVENTORY = [
    ("nodes:\n  A: {adress: a}", 2, "did you mean `address`?"),
    ("nodes:\n  A: {address: 'http://a:5985/wsman'}", 2, "address alone"),
    ("nodes:\n  A: {port: 70000}", 2, "`port` should be less than or equal to 65535"),
    ("defaults:\n  ssl: maybe\nnodes: {A: , B: }", 2, "`ssl` needs true or false"),
    ('nodes:\n  A: {username: "CORP\\nick"}', 2, "single quotes"),
    ("nodes:\n  A: {password: ${SECRET}}", 2, "needs quotes around it"),
    ("nodes:\n  A:\n    password: ${NO_SUCH_VARIABLE}", 3, "NO_SUCH_VARIABLE is not set"),
    ("nodes:\n  A:\n    groups: mail, web", 3, "several names need brackets"),
    ("defaults:\n  ca: corp.pem\nnodes: {A: , B: }", 2, "there is no file corp.pem"),
    ("nodes:\n  A: {auth: basic, ssl: no}", 2, "needs `ssl: true`"),
    ("nodes:\n- A", 1, "`nodes` needs keys and values"),
    ("nodes:\n  JUMP1:\n  A: {via: JUMP}", 3, "did you mean `JUMP1`?"),
    ("nodes:\n  A: {via: a}", 2, "its own gateway"),
    ("nodes:\n  A:\n  B: {via: A}\n  C: {via: B}", 4, "has a `via` itself"),
    ("nodes:\n  A: {cluster: mail}", 2, "mail is not under `clusters`"),
    ("nodes:\n  exch:\n  EXCH:", 3, "as `exch` (names ignore case), at inventory/a.yaml:2"),
    ("nodes: {MAIL: }\nclusters:\n  mail: {group: G}", 3, "a node is also named mail"),
    ("groups:\n  g: {vars: {nope.x: 1}}", 2, "no playbook is named `nope`"),
    ("groups:\n  g: {vars: {x: {$reference: 5}}}", 2, "`$reference` is reserved"),
    ('groups:\n  g: {vars: {x: "${file:\\0}"}}', 2, "a reference is ${NAME}"),
    ("groups:\n  g: {vars: {node: 1}}", 2, "`node` is a reserved name"),
    ("groups:\n  g: {vars: {kill: no}}", 2, "write false, or 'no' in quotes"),
    ('groups:\n  g: {vars: {share: "\\\\files\\tools"}}', 2, "single quotes"),
]
PLAYBOOKS = [
    ("summary: x", 1, "either `steps` or a `ladder`"),
    ("stepz: []", 1, "did you mean `steps`?"),
    ("steps:\n- acton: lamp.set", 2, "did you mean `action`?"),
    ("steps:\n- action: lamp.sat", 2, "did you mean `lamp.set`?"),
    ("steps:\n- action: lamp.set", 2, "lamp.set needs `name`"),
    ("steps:\n- action: lamp.set\n  with: {name: a, wats: 1}", 3, "did you mean `watts`?"),
    ("steps:\n- action: lamp.set\n  with: {name: a, watts: many}", 3, "needs a number"),
    ("steps:\n- action: lamp.set\n  with: {name: a, lit: 'no'}", 3, "needs true or false"),
    ("steps:\n- action: lamp.set\n  with: {name: a, fade: 3}", 3, "needs a duration"),
    ("steps:\n- action: lamp.set\n  with: {name: a}\n  retry: {attempts: 2}", 4, "idempotent"),
    ("steps:\n- action: powershell\n  with: {script: a}\n  undo_after: 1h", 4, "has no undo"),
    ("steps:\n- action: lamp.set\n  with:\n    name: {{ x }}", 4, "needs quotes around it"),
    ("steps:\n- action: lamp.set\n  with:\n    name: {{ x }}.log", 4, "needs quotes around it"),
    ("steps:\n- action: lamp.set\n  with: {name: '{{ x '}", 3, "not a valid template"),
    ("steps:\n- action: lamp.set\n  with: {name: '{{ 1 | nope }}'}", 3, "no filter `nope`"),
    ("vars: {lamp: a}\nsteps:\n- {action: lamp.set, with: {name: '{{ lamb }}'}}", 3, "`lamp`?"),
    ("steps:\n- action: lamp.set\n  with: {name: '{{ node.nam }}'}", 3, "did you mean `name`?"),
    ("steps:\n- action: lamp.set\n  with: {name: '{{ event.id }}'}", 3, "`incident.event`"),
    ("steps:\n- action: lamp.set\n  with: {name: a}\n  when: dark", 4, "unknown variable `dark`"),
    ("steps:\n- action: lamp.set\n  with: {name: a}\n  when: steps.b.x", 4, "no earlier step"),
    (
        "steps:\n- &same {id: a, action: lamp.set, with: {name: a}}\n- *same",
        2,
        "the id `a`",
    ),
    ('steps:\n- action: powershell\n  with: {script: "dir D:\\new"}', 3, "single quotes"),
    (
        "steps:\n- &a {id: a, action: powershell, with: {script: x}}\n"
        "- {<<: *a, id: b, when: steps.a.change}",
        3,
        "`changed`?",
    ),
    (STEP + "vars: {log-path: a}", 2, "letters, digits and _"),
    (STEP + "trigger: {probe: lamp.hat, above: 1}", 2, "did you mean `lamp.heat`?"),
    (STEP + f"trigger: {{{PROBE}, above: 1, with: {{nme: a}}}}", 2, "did you mean `name`?"),
    (STEP + f"trigger: {{{PROBE}}}", 2, "needs above, below"),
    (STEP + f"trigger:\n  {PROBE}\n  above:", 2, "needs above, below"),
    (STEP + f"trigger:\n  {PROBE}\n  above: 1,000", 4, "write digits alone"),
    (STEP + f"trigger: {{{PROBE}, above: 1, count: 2}}", 2, "`count` does not go with `probe`"),
    (STEP + f"vars: {{x: a}}\ntrigger: {{{PROBE}, above: '{{{{ x }}}}'}}", 3, "not a number"),
    (STEP + "vars: {x: 5}\ncooldown: '{{ x }}'", 3, "give a unit"),
    (STEP + "trigger: {event: {id: 1}, count: 0}", 2, "whole number above 0"),
    (STEP + "trigger: {event: {id: 3221232503}}", 2, "did you mean 7031?"),
    (
        STEP + "trigger:\n  any:\n  - event: {id: 1}\n  - event: {where: event.parms}",
        5,
        "`params`?",
    ),
    (STEP + "trigger: {event: {where: 'event.id = 1'}}", 2, "not a valid template"),
    (STEP + "trigger: {event: {id: 1}}\nper: '{{ incident.key }}'", 3, "not known here"),
    (STEP + "trigger: {event: {id: 1}}\nper: '{{ evnt.id }}'", 3, "unknown variable `evnt`"),
    (STEP + "trigger: {schedule: every day}", 2, "not a cron"),
    (STEP + "trigger: {schedule: 0 3 * * *, zone: GMT Standard Time}", 2, "IANA"),
    (f"ladder: [nope]\nverify: {{{PROBE}, below: 1}}", 1, "no playbook is named `nope`"),
    (f"ladder: [p]\nverify: {{{PROBE}, below: 1}}", 1, "the ladder loops: p -> p"),
]
ACTIONS = [
    ("summary: x\nrisk: grave", 2, "`risk` should be"),
    ("summary: x\nuses: [nope]", 2, "lib/ has no nope.ps1"),
    ("summary: x\ntimeout: 5", 2, "give a unit"),
    ("summary: x\nparameters:\n  a: {type: number, default: many}", 3, "needs a number"),
]
CASES = [
    (name, *case)
    for name, cases in [
        ("remediator.yaml", SETTINGS),
        ("inventory/a.yaml", INVENTORY),
        ("playbooks/p.yaml", PLAYBOOKS),
        ("actions/lamp.set/action.yaml", ACTIONS),
    ]
    for case in cases
]


@pytest.fixture(autouse=True)
def no_shipped_playbooks(monkeypatch, tmp_path):
    """Checking them again for each case would double the time."""
    monkeypatch.setattr("remediator.config.load.SHIPPED", tmp_path / "none")


@pytest.mark.parametrize(("name", "text", "line", "cause"), CASES)
def test_a_mistake(files, name, text, line, cause):
    [error] = files.errors({name: text})
    assert error.startswith(f"{name}:{line}: ")
    assert cause in error


def test_every_error_is_given_at_once_and_none_brings_others(files):
    errors = files.errors(
        {
            "remediator.yaml": "polcy: {}\ninventory: servers\nweb: {lisen: x}",
            "servers/a.yaml": "nodes:\n  A: {port: x, ssl: x}\n  B: {via: A}",
            "playbooks/broken.yaml": "steps: [",
            "playbooks/climb.yaml": f"ladder: [broken]\nverify: {{{PROBE}, below: 1}}",
            "playbooks/p.yaml": "steps:\n- action: nope\n- action: lamp.set",
        }
    )
    assert [error.split(": ")[0] for error in errors] == [
        "playbooks/broken.yaml:1",
        "playbooks/p.yaml:2",
        "playbooks/p.yaml:3",
        "remediator.yaml:1",
        "remediator.yaml:3",
        "servers/a.yaml:2",
        "servers/a.yaml:2",
    ]


def test_a_loop_through_two_ladders(files):
    verify = f"\nverify: {{{PROBE}, below: 1}}"
    [error] = files.errors(
        {"playbooks/a.yaml": "ladder: [b]" + verify, "playbooks/b.yaml": "ladder: [a]" + verify}
    )
    assert error == "playbooks/b.yaml:1: the ladder loops: a -> b -> a"


def test_two_playbooks_of_one_name(files):
    [error] = files.errors({f"playbooks/{x}.yaml": "name: same\n" + STEP for x in "ab"})
    assert error == "playbooks/b.yaml:1: another playbook is named same, at playbooks/a.yaml:1"


HOT = STEP + f"groups: g\ntrigger: {{{PROBE}, above: '{{{{ limit }}}}'}}\n"


@pytest.mark.parametrize(
    ("inventory", "expected"),
    [
        ("nodes:\n  A: {groups: g}\n  B: {groups: g, vars: {limit: high}}", "inventory/a.yaml:3"),
        ("nodes: {A: {groups: G}}\ngroups:\n  g: {vars: {p.limit: high}}", "inventory/a.yaml:3"),
        (
            "defaults: {vars: {limit: high}}\nnodes: {A: {groups: g, vars: {x: 1}}}",
            "inventory/a.yaml:1",
        ),
    ],
)
def test_a_bad_threshold_is_blamed_on_the_line_that_set_it(files, inventory, expected):
    [error] = files.errors(
        {"playbooks/p.yaml": HOT + "vars: {limit: 1}", "inventory/a.yaml": inventory}
    )
    assert error.startswith(f"{expected}: `above`: {{{{ limit }}}} is not a number")
    assert error.endswith("playbooks/p.yaml:3")


def test_a_var_that_one_watched_node_lacks(files):
    nodes = "nodes: {A: {groups: g, vars: {limit: 1}}, B: {groups: g}, C: }"
    [error] = files.errors({"playbooks/p.yaml": HOT, "inventory/a.yaml": nodes})
    assert error.startswith("playbooks/p.yaml:3: `limit` has no value for B")


def test_a_prefixed_var_that_its_playbook_lacks(files):
    groups = "groups: {g: {vars: {p.limt: 1}}}"
    [error] = files.errors(
        {"playbooks/p.yaml": HOT + "vars: {limit: 1}", "inventory/a.yaml": groups}
    )
    assert error == "inventory/a.yaml:1: p has no var `limt`; did you mean `limit`?"


def test_an_action_without_its_script_or_its_declaration(files):
    errors = files.errors({"actions/a/action.yaml": "summary: x", "actions/b/read.ps1": "1"})
    assert errors == [
        "actions/a/action.yaml:1: there is no apply.ps1 beside it",
        "actions/a/action.yaml:1: there is no plan.ps1 beside it",
        "actions/b/read.ps1:1: there is no probe.yaml beside it",
    ]


@pytest.mark.parametrize(
    "line",
    [
        "password: *hunter2",
        "password: &hunter2",
        "password: !hunter2",
        "password: @hunter2",
        "password: [hunter2]",
        "password: {hunter2}",
        "password: hunter2: x",
        'password: "hunter2\\q"',
        "password: 'it's hunter2'",
        "password:hunter2",
        "pasword: hunter2",
        "{password: x,hunter2}",
        "{password:hunter2}",
        "port: hunter2",
        "port: ${SECRET}",
        "address: 'https://me:hunter2@host'",
    ],
)
def test_no_error_shows_a_secret(files, monkeypatch, line):
    monkeypatch.setenv("SECRET", "hunter2")
    [error] = files.errors({"inventory/a.yaml": f"nodes:\n  A:\n    {line}\n"})
    assert error.startswith("inventory/a.yaml:")
    assert "hunter2" not in error


@pytest.mark.parametrize(
    "text",
    [
        "notify: nosuch://hunter2",
        "notify: ['slack://hunter2']",
        "notify:\n- mailto://me:hunter2@host: x",
        "policy:\n  approval_timeout: ${SECRET}",
        "mailto://me:hunter2@host: x",
    ],
)
def test_no_error_or_log_shows_a_secret_in_the_settings(files, monkeypatch, caplog, text):
    monkeypatch.setenv("SECRET", "hunter2")
    [error] = files.errors({"remediator.yaml": text})
    assert "hunter2" not in error + caplog.text


def bomb(first):
    lines = (f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(12))
    return "\n".join([f"a0: &a0 {first}", *lines])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("#" * (4 * 2**20 + 1), "over 4 MB"),
        ("[" * 1_000_000, "nested more than 32 deep"),
        ("a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(99)), "32 deep"),
        (bomb("x"), "more than 200,000 values"),
        (bomb("x" * 100_000), "more than 4 MB of text"),
        ("a: &a [*a]", "no anchor has its name"),
    ],
    ids=["size", "depth", "depth by aliases", "aliases", "long aliases", "an alias in itself"],
)
def test_limits(files, text, cause):
    [error] = files.errors({"remediator.yaml": text})
    assert cause in error
