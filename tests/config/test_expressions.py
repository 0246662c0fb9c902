"""`check` refuses expressions that can never work, and only those."""

import pytest
import yaml

from remediator.config.check import check_site
from remediator.model.facts import Event
from remediator.model.templates import TemplateError, holds

LOOK = {"id": "a", "action": "powershell", "with": {"script": "1"}}
EVENT = Event("N", "System", "S", 1, 0.0, params=("3", "b"), data={"Name": "x", "OS Name": "y"})


def checked(files, **keys):
    files.write({"playbooks/p.yaml": yaml.safe_dump({"steps": [LOOK]} | keys)})
    found = check_site(files.settings)
    return [x.cause for x in found.errors], [x.cause for x in found.warnings]


def where(expression):
    return {"trigger": {"event": {"where": expression}}}


def when(expression):
    return {"steps": [LOOK, LOOK | {"id": "b", "when": expression}]}


def verify(expression):
    return {"verify": {"event": {"where": expression}}}


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("event.params.Name", "write `event.data.Name`"),
        ("event.params['OS Name']", "write `event.data['OS Name']`"),
        ("event.params is defined and event.params.Name", "write `event.data.Name`"),
        ("event.data[0]", "write `event.params[0]`"),
        ("event['parms']", "did you mean `params`?"),
        ("event.get('id')", "`event` has no `get`"),
        ("event.id.x", "`event.id` is a number, so it has no field `x`"),
        ("event.id[0]", "no item [0]"),
        ("event.id()", "takes no ()"),
        ("event.data.Name.First", "`event.data.Name` is text"),
        ("(event.params | first).Name", "the value is text"),
        ("event.params.Count", "write `| length`"),
        ("event.message.StartsWith('a')", "did you mean `startswith`?"),
        ("event.message.Contains('a')", "'word' in text"),
        ("event.params[0] > 2", "cannot compare text with a number; `| int`"),
        ("event.params[0] + 1", "cannot combine text with a number"),
        ("5 in event.message", "put the number in quotes"),
        ("'a' in event.id", "cannot look inside a number"),
        ("event.params | select | length", "`| list`"),
        ("event.message | lowr", "no filter `lowr`; did you mean `lower`?"),
        ("1 if event.message | nope else 0", "no filter `nope`"),
        ("event.params | map('nope') | list", "no filter `nope`"),
        ("event.params | select('nope') | list", "no test `nope`"),
        ("event.message is match('a')", "no test `match`; write `| regex_search"),
        ("event.message | replace('a')", "`replace` cannot take these arguments"),
        ("event.message | regex_search('(')", "not a regular expression"),
        ("event.id -eq 5", "compare with =="),
        ("event.id > 1 && event.id < 5", "write `and`"),
        ("event.id = 1", "compare with `==`"),
        (r"event.message == 'C:\Users'", "write it twice"),
        ("(" * 500 + "1" + ")" * 500, "nested too deeply"),
    ],
    ids=lambda text: text[:40],
)
def test_what_check_refuses_does_fail_on_an_event(files, expression, cause):
    [error], _ = checked(files, **where(expression))
    assert cause in error
    with pytest.raises(TemplateError):
        holds(expression, {"event": EVENT})


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (when("steps.a.output.Name"), "write `steps.a.value.Name`"),
        (when("steps['a'].output > 1"), "cannot compare text with a number"),
        (when("steps['nope'].changed"), "no earlier step has the id `nope`"),
        (when("incident.events[0].params.X"), "write `incident.events[0].data.X`"),
        (when("incident.events.id"), "choose one of its items first"),
        (when("node.groups.web"), "is a list"),
        (verify("steps.a.changed"), "never set in `verify`"),
        (verify("steps.a.output | default('')"), "never set in `verify`"),
    ],
)
def test_what_check_refuses_in_a_run(files, keys, cause):
    [error], _ = checked(files, **keys)
    assert cause in error


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (where("event.params.Name | default('')"), "write `event.data.Name`"),
        (where("event.data.LogonType == 3"), "never equals 3; write '3' in quotes"),
        (where("event.id in ['1', 2]"), "never equals '1'"),
        (where("event.level == 'Error'"), "did you mean `error`?"),
        (where("event.message.lower == 'a'"), "call it with ()"),
        (verify("steps is defined and steps.a.changed"), "never set in `verify`"),
    ],
)
def test_what_runs_but_cannot_be_meant_is_only_a_warning(files, keys, cause):
    errors, [warning] = checked(files, **keys)
    assert not errors and cause in warning


def test_what_works_is_accepted(files):
    working = [
        "event.data.Name == 'x' and event.data['OS Name'] and 'Name' in event.data",
        "event.data.get('No', 1) and event.data.keys() | list",
        "event.params.0 | int > 2 and event.params[-1][0] == 'b' and event.params[1:][0]",
        "event.params.count('b') and event.params['index']('b') and event['record'] is none",
        "event.source.lower().startswith('s') and event.id.real and event.time < 5",
        "event.params[0] is not number or event.params[0] > 2",
        "event.params | select('eq', 'b') | map('upper') | list | length == 1",
        "event.source | replace('S', 'T', count=1) | truncate(9) | default('a', true) > 'A'",
        "event.params | join(',') | regex_search('b', ignorecase=true)",
        "'%s' % event.id and event.source * 2 and event.source + 'x' and event.id is in [1]",
        "event.params | sort(reverse=true) | last is string and event.id is divisibleby 1",
    ]
    assert all(holds(each, {"event": EVENT}) for each in working)
    trigger = {"any": [{"event": {"where": each}} for each in working]}
    per = "{% for event in [{'x': 1}] %}{{ event.x }}{% endfor %}"
    steps = when("steps.a.value.Any[0].Thing > 1 and steps.get('a') and steps.a.changed > 0")
    assert checked(files, trigger=trigger, per=per, **steps) == ([], [])
