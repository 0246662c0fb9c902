import pytest

from remediator.model.errors import UserError
from remediator.model.secrets import conceal, reference, reveal, secrets_of
from remediator.model.templates import TemplateError, duration, holds, number, render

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
