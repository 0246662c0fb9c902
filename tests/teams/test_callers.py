"""What a caller's request may not turn into."""

import json

import pytest

from remediator.config.check import check_site
from tests.teams.shop import RESTART, Shop

TYPED = {
    "name": "typed",
    "vars": {"names": ["a"], "table": {}},
    "inputs": ["names", "table"],
    "steps": [RESTART],
}


@pytest.fixture(scope="module")
def one_shop(tmp_path_factory):
    shop = Shop(tmp_path_factory.mktemp("shop"))
    shop.add(TYPED)
    shop.reload()
    with shop.served():
        yield shop


def test_a_field_in_the_address_is_refused_and_not_ignored(one_shop):
    tool = one_shop.token(operator="chief")
    assert tool.post("/api/v1/pause").ok
    before = one_shop.records()
    for got in (
        tool.post("/api/v1/runs?dry_run=true", json={"playbook": "bounce", "node": "SQL1"}),
        tool.post("/api/v1/resume?node=SQL1"),
        tool.post("/api/v1/pause?node=SQL1"),
    ):
        assert got.status_code == 422 and "in the body" in got.json()["detail"]
    assert one_shop.records() == before


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ({"names": "[NaN]"}, "NaN"),
        ({"table": '{"a": 1e999}'}, "too large"),
        ({"names": r'["\u0000"]'}, "null character"),
        ({"names": r'["\ud800"]'}, "not valid"),
        ({"names": json.loads("[" * 400 + "]" * 400)}, "nested more than 32"),
        ({"names": "[" * 400 + "]" * 400}, "nested more than 32"),
    ],
)
def test_a_value_that_cannot_be_stored_is_refused_in_any_form(one_shop, given, complaint):
    body = {"playbook": "typed", "node": "SQL1", "vars": given}
    got = one_shop.token(operator="chief").post("/api/v1/runs", json=body)
    assert got.status_code == 400 and complaint in got.json()["detail"]
    assert not one_shop.rows("runs", playbook="typed")


def errors_of(folder, request, *, inputs=(), of_ladder=(), **step):
    shop = Shop(folder)
    own = {"host": "lb", "hosts": {"lb": "lb"}}
    steps = [{"action": "http.request", "with": {"url": "https://lb/x"} | request, **step}]
    shop.add({"name": "drain", "vars": own, "inputs": list(inputs), "steps": steps})
    verify = {"probe": "queue.local", "below": 1}
    shop.add({"name": "top", "ladder": ["drain"], "inputs": list(of_ladder), "verify": verify})
    return [each.cause for each in check_site(shop.config).errors]


@pytest.mark.parametrize(
    ("request_", "keys"),
    [
        ({"url": "https://{{ host }}/x"}, {"inputs": ["host"]}),
        ({"url": "https://{{ host }}/x"}, {"of_ladder": ["host"]}),
        ({"url": "https://{{ host }}/x"}, {"of_ladder": ["drain.host"]}),
        ({"url": "https://{{ item }}/x"}, {"inputs": ["host"], "for_each": "{{ [host] }}"}),
        ({"headers": {"Host": "{{ host }}"}}, {"inputs": ["host"]}),
        ({"ca": "{{ host }}"}, {"inputs": ["host"]}),
    ],
)
def test_an_input_cannot_choose_where_a_request_and_its_secrets_go(tmp_path, request_, keys):
    [error] = errors_of(tmp_path, request_, **keys)
    assert "lets one of the `inputs` choose" in error


@pytest.mark.parametrize("url", ["https://lb/{{ host | urlencode }}", "https://{{ hosts[host] }}/"])
def test_an_input_may_choose_a_path_or_one_of_the_authors_hosts(tmp_path, url):
    assert errors_of(tmp_path, {"url": url}, inputs=["host"], of_ladder=["host"]) == []
