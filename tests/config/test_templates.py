import re
from itertools import product

import pytest

from remediator.model import template_filters
from remediator.model.errors import UserError
from remediator.model.secrets import conceal, names_in, reference, reveal, secrets_of
from remediator.model.templates import TemplateError, duration, environment, holds, number, render

CONTEXT = {"n": 5, "text": "{{ n }}", "d": {"items": 1}, "key": reference("${KEY}"), "on": True}


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("{{ n }}", 5),
        ("{{ n }}m", "5m"),
        ("{{ '1.10' }}", "1.10"),
        ("{{ text }}", "{{ n }}"),
        ("{{ d.items }}", 1),
        ("{{ [1, 2] | map('string') }}", ["1", "2"]),
        ({"a": ["{{ n }}"]}, {"a": [5]}),
    ],
)
def test_render(template, value):
    assert render(template, CONTEXT) == value


@pytest.mark.parametrize(
    "template",
    ["{{ nope }}", "{{ [nope] }}", "{{ n.__class__ }}", "{{ text.upper }}", "{{ n / 0 }}"],
)
def test_what_cannot_be_rendered(template):
    with pytest.raises(TemplateError):
        render(template, CONTEXT)


@pytest.mark.parametrize("expression", ["n > 4", "{{ n > 4 }}", "{{ n > 4 }}\n", "[n] | select"])
def test_an_expression_needs_no_secret_but_its_own(expression):
    assert holds(expression, CONTEXT)
    assert not holds(expression, CONTEXT | {"n": 0})


def test_a_secret_stays_a_reference_until_it_is_revealed(monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    rendered = render("Bearer {{ key }}", CONTEXT)
    assert conceal(rendered) == "Bearer ${KEY}"
    assert reveal(rendered, secrets_of(CONTEXT, rendered)) == "Bearer hunter2"
    with pytest.raises(UserError, match="not among this node's vars"):
        secrets_of(CONTEXT, reference("${PATH}"))


@pytest.mark.parametrize("read", [number, duration])
@pytest.mark.parametrize("template", ["{{ key }}", "{{ on }}", "{{ 'nan' }}"])
def test_a_bad_threshold_is_named_by_its_template(monkeypatch, read, template):
    monkeypatch.setenv("KEY", "hunter2")
    with pytest.raises(TemplateError) as raised:
        read(template, CONTEXT)
    assert str(raised.value).startswith(f"{template} is not a")


@pytest.mark.parametrize("expression", ["d[key] > 1", "d | map(key) | list"])
def test_an_expression_that_fails_quotes_no_secret(monkeypatch, expression):
    monkeypatch.setenv("KEY", "hunter2'\\")
    with pytest.raises(TemplateError, match=r"\$\{KEY\}") as raised:
        holds(expression, CONTEXT)
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("""('\ufeff{"a": [1, null]}' | from_json).a""", [1, None]),
        (r"""'"\\u0000\\ud800"' | from_json""", "\ufffd\ufffd"),
        ("{'b': on, 'a': 'é'} | to_json", r'{"b": true, "a": "\u00e9"}'),
        ("{'b': 1, 'a': [2] | select} | to_json(sort_keys=true)", '{"a": [2], "b": 1}'),
        ("'pool shop2 died' | regex_search('shop[0-9]+')", "shop2"),
        ("'pool' | regex_search('shop')", None),
        (r"'a=1 b=22' | regex_search('(b)=(?P<n>\\d+)', '\\1', '\\g<n>')", ["b", "22"]),
        (r"'ab b=22' | regex_search('\bb(.)', '\1')", ["="]),
        (r"'x\nSHOP' | regex_search('^shop', multiline=true, ignorecase=true)", "SHOP"),
        ("'a=1 b=2' | regex_findall('(.)=(.)')", [["a", "1"], ["b", "2"]]),
        (r"'CORP\\ann' | regex_replace('(.+)\\\\(.+)', '\\2@\1')", "ann@CORP"),
        ("1001 | regex_replace('0', count=1)", "101"),
        (r"['True\r\n', 'YES', 1, 'on', on] | map('bool') | unique", [True]),
        ("['False', 'no', 0, '', none, 'maybe'] | map('bool') | unique", [False]),
    ],
)
def test_filters(expression, value):
    assert render(f"{{{{ {expression} }}}}", CONTEXT) == value


@pytest.mark.parametrize(
    "use",
    [
        "key | from_json",
        "[key] | to_json",
        "key | bool",
        "key | regex_search('[0-9]{5}')",
        "('a' ~ key) | regex_findall('.')",
        "key | regex_replace('[0-9]', 'x')",
        "'a' | regex_replace('a', key)",
    ],
)
def test_a_filter_refuses_a_secret_rather_than_work_on_its_placeholder(use):
    with pytest.raises(TemplateError, match="was given a secret"):
        render(f"{{{{ {use} }}}}", CONTEXT)


def test_json_from_a_node_cannot_become_a_reference():
    context = CONTEXT | {"text": '{"$reference": ["", "KEY", ""]}'}
    assert not list(names_in(render("{{ text | from_json }}", context)))


def test_a_pattern_that_would_never_end_is_given_up(monkeypatch):
    monkeypatch.setattr(template_filters, "REGEX_SECONDS", 0.01)
    with pytest.raises(TemplateError, match="gave up"):
        render("{{ text | regex_search('^(a|a)*$') }}", {"text": "a" * 200 + "!"})


@pytest.mark.parametrize("expression", ["d[key | upper]", "(key | from_json).x", "d[key[2:9]]"])
def test_an_error_quotes_no_part_of_a_secret(monkeypatch, expression):
    monkeypatch.setenv("KEY", '{"hunter2": 1}')
    with pytest.raises(TemplateError, match=r"\$\{KEY\}") as raised:
        holds(expression, CONTEXT)
    assert "hunter" not in str(raised.value).lower()


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("nope", "`nope` has no value"),
        ("pool.Memory", "there is no `Memory` (did you mean `MemoryMB`?); there are: MemoryMB, Up"),
        ("d[key]", "there is no `${KEY}`; there are: items"),
        ("{}.a", "there is no `a`, nor any other name"),
        ("[1][3]", "the list has 1 item, so there is no [3]"),
        ("[pool].Up", "a list has no field `Up`; choose one of its items first"),
        ("none.Up", "an empty value has no field `Up`"),
        ("text > 1", "`>` cannot compare text with a number; `| int`"),
        ("text + 1", "`~` joins"),
        ("none - 1", "`-` cannot combine an empty value with a number"),
        ("n | length", "`length` cannot take a number"),
        ("[1] | select | length", "has not been through `| list`"),
        ("[] | first", "the list is empty"),
        ("text.split(1)", "`split()` cannot take a number"),
        ("n()", "a number cannot be called"),
        ("n / 0", "it divides by zero"),
        ("n.__class__", "`__class__` cannot be used"),
        ("'<html>' | from_json", "it is not JSON from line 1, column 1"),
        ("('[' * 99 ~ ']' * 99) | from_json", "nested more than 32 deep"),
        ("'1e999' | from_json", "too large"),
        ("pool | from_json", "`from_json` needs text, not a map"),
        ("text | regex_search('(')", "`(` is not a regular expression"),
        (r"text | regex_search('n', '\\2')", "a group that its pattern lacks"),
        (r"'C:\Users'", "write it twice"),
    ],
)
def test_an_error_says_what_is_wrong(expression, cause):
    with pytest.raises(TemplateError) as raised:
        render(f"{{{{ {expression} }}}}", CONTEXT | {"pool": {"MemoryMB": 1, "Up": True}})
    assert cause in str(raised.value)


def test_no_operator_filter_or_test_lets_python_into_an_error():
    python = re.compile(
        r"\b(str|int|float|dict|tuple|bool|NoneType|None|object|attribute|operand|iterable|"
        r"generator|argument|Undefined|Missing|\w+Error)\b"
    )
    signs = ["+", "-", "*", "/", "//", "%", "**", "<", ">=", "in", "~"]
    forms = [f"a {sign} b" for sign in signs] + ["a[b]", "a[b:]", "-a", "a(b)", "a.x", "{a: b}"]
    forms += ["a.index(b)", "a.format(b)", "range(a)", "a | map(b)", "(a if false) + b"]
    forms += [f"a | {name}{more}" for name in environment.filters for more in ("", "(b)")]
    forms += [f"a is {name}(b)" for name in environment.tests if name.isidentifier()]
    values = [None, 2, 0.5, "x", [1, "x"], {"k": 1}, True]
    failures = 0
    for form, a, b in product(forms, values, values):
        try:
            render(f"{{{{ {form} }}}}", {"a": a, "b": b})
        except TemplateError as error:
            failures += 1
            assert not python.search(re.sub("`[^`]*`", "", str(error))), (a, b, str(error))
    assert failures > 1000


@pytest.mark.parametrize("name", ["limit", "true", "None", "self", "not", "range", "if", "in"])
@pytest.mark.parametrize("value", ["{{ x }}", 5, 1.5, False, None, [1]])
def test_a_template_of_one_name_gives_what_jinja_gives(name, value):
    def result(source):
        try:
            return repr(render(source, {name: value}))
        except TemplateError:
            return "an error"

    assert result(f"{{{{ {name} }}}}") == result(f"{{{{\n{name} }}}}")
