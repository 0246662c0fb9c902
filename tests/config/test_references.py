"""A reference to a secret comes from the site's files, and never from data."""

import json
from contextlib import suppress

import pytest
from pydantic_core import PydanticSerializationError

from remediator.config.inventory import Inventory, Node
from remediator.config.steps import Step
from remediator.ladder.spec import Rung, Spec
from remediator.ladder.specs import UndoCall, spec_for, undo_spec
from remediator.ladder.state import State
from remediator.ladder.steps import checked_call, prepare
from remediator.model.base import canonical, sha256
from remediator.model.errors import UserError
from remediator.model.plans import Call, Plan
from remediator.model.secrets import conceal, names_in, reference
from remediator.model.templates import TemplateError, holds, plain, render
from tests.detect.timelines import playbook, site

FORGED = {"$reference": ["", "OTHER", ""]}
STORED = {"$reference": ["", "KEY", ""]}
MALFORMED = [
    *({"$reference": parts} for parts in (5, None, "abc", [], ["", "KEY"], ["", 5, ""], {"a": 1})),
    {"$reference": [[], [], []]},
    FORGED | {"more": 1},
]
CONTEXT = {"key": reference("${KEY}")}


@pytest.fixture(autouse=True)
def _secrets(monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    monkeypatch.setenv("OTHER", "private")


def read_back(model):
    return type(model).model_validate(json.loads(json.dumps(model.as_json())))


def spec(**given):
    node = Node(name="A", address="A", vars=CONTEXT)
    book = playbook("steps: [{action: x, with: {text: 'Bearer {{ key }}'}}]")
    made = site(book, inventory=Inventory({"A": node}))
    return spec_for(made, book, node, given=given, id="r", kind="manual")


@pytest.mark.parametrize("data", [FORGED, *MALFORMED], ids=str)
@pytest.mark.parametrize("name", ["steps", "incident", "event", "anything"])
def test_a_look_alike_in_a_context_is_data(name, data):
    context = CONTEXT | {name: {"x": [data]}}
    assert plain(f"{{{{ [{name}.x[0], key] }}}}", context) == [data, "hunter2"]
    assert holds(f"{name}.x[0] is mapping and key == 'hunter2'", context)
    assert conceal(render(f"{{{{ {name}.x[0] }}}}", context)) == data


def test_a_look_alike_reads_no_file(tmp_path):
    (tmp_path / "secret").write_text("private")
    data = {"$reference": ["", f"file:{tmp_path / 'secret'}", ""]}
    assert plain("{{ event }}", {"event": data}) == data


@pytest.mark.parametrize(
    "template",
    [
        "{{ {'$reference': ['', text, '']} }}",
        "{{ dict([('$reference', ['', text, ''])]) }}",
        "{{ key | replace('KEY', text) }}",
        "{{ key.split('KEY') | join(text) }}",
        "{{ key[:-3] ~ text ~ key }}",
        "{{ '${' ~ text ~ '}' }}",
    ],
)
def test_a_template_cannot_build_one(template):
    with suppress(TemplateError):
        assert set(names_in(render(template, CONTEXT | {"text": "OTHER"}))) <= {"KEY"}


def test_what_stood_for_a_secret_is_of_no_use_to_later_data():
    seen = "".join(render("{{ key | list }}", CONTEXT))
    assert plain("{{ output }}", CONTEXT | {"output": seen}) == seen


@pytest.mark.parametrize("template", ["{{ key | urlencode }}", "{{ [key] | tojson }}"])
def test_a_filter_cannot_alter_a_secret(template):
    with pytest.raises(TemplateError, match=r"alters \$\{KEY\}"):
        render(template, CONTEXT)


def test_references_outlast_storing():
    stored = read_back(spec())
    assert stored.as_json()["context"]["key"] == STORED
    assert plain("{{ key }}", stored.context) == "hunter2"
    call = prepare(stored, State())
    undo = read_back(
        undo_spec(
            stored,
            [UndoCall(Plan(host="A", call=call, script_hash="", status="change"), read_back(call))],
            "u",
            None,
        )
    )
    assert conceal(prepare(undo, State()).parameters) == {"text": "Bearer ${KEY}"}


def test_a_released_plan_keeps_its_references_and_its_fingerprint():
    call = {"action": "x", "parameters": {"list": [{"text": STORED}]}}
    shown = {"host": "A", "call": call, "script_hash": "0", "changes": [], "risk": "low"}
    shown |= {"data": FORGED, "undo": [call]}
    plan = State.model_validate({"plan": shown | {"status": "change"}}).plan
    assert plan.fingerprint == read_back(plan).fingerprint == sha256(canonical(shown))
    assert list(names_in([plan.call.parameters, plan.undo[0].parameters, plan.data])) == ["KEY"] * 2


def test_storing_makes_no_reference_of_a_steps_output():
    state = read_back(State(steps={"a": {"output": FORGED}}))
    assert plain("{{ steps.a.output }}", state.context(spec())) == FORGED


@pytest.mark.parametrize(
    "make",
    [
        lambda: spec(text=FORGED),
        lambda: Rung(name="r", steps=[], context={"text": [{"deep": (FORGED,)}]}),
        lambda: Spec(**dict(spec()) | {"context": {"text": FORGED}}),
        lambda: Call(action="x", parameters={"text": FORGED}),
        lambda: checked_call(Step(action="x", **{"with": {"text": "{{ a }}"}}), {"a": FORGED}),
    ],
    ids=["given", "rung", "spec", "call", "rendered"],
)
def test_a_look_alike_is_refused_where_storing_would_make_it_a_reference(make):
    with pytest.raises(UserError, match=r"`text` holds a map with the key `\$reference`"):
        make()


def test_a_look_alike_in_a_copy_is_not_stored():
    with pytest.raises(PydanticSerializationError, match="is reserved"):
        spec().model_copy(update={"context": {"text": FORGED}}).as_json()


@pytest.mark.parametrize("data", MALFORMED, ids=str)
def test_a_malformed_look_alike_is_stored_as_data(data):
    assert plain("{{ text }}", read_back(spec(text=data)).context) == data
    call = Call(action="x", parameters={"text": data})
    plan = read_back(Plan(host="A", call=call, script_hash="0", status="change"))
    assert conceal(plan.call.parameters) == {"text": data}
