"""What `check` makes of an `http.request`."""

import pytest
import yaml

VARS = {"base": "https://lb.example", "urls": {"a": "https://a.example"}, "typed": "${TOKEN}"}
LOOK = {"id": "a", "action": "powershell", "with": {"script": "1"}}


def errors(files, given, **keys):
    step = {"action": "http.request", "with": {"url": "https://lb.example/"} | given} | keys
    return files.errors({"playbooks/p.yaml": yaml.safe_dump({"vars": VARS, "steps": [LOOK, step]})})


@pytest.mark.parametrize(
    "url",
    [
        "{{ steps.a.output }}",
        "https://{{ incident.key }}/x",
        "https://lb.example{{ incident.key }}",
        "https://lb.example:{{ steps.a.value.Port }}/",
        "https:/{{ incident.key }}",
        "{{ base }}{{ incident.key }}",
        "{{ base ~ incident['key'] }}",
        "{% set host = incident.key %}https://{{ host }}/",
    ],
)
def test_a_node_cannot_choose_the_host(files, url):
    [error] = errors(files, {"url": url})
    assert "choose the host" in error


@pytest.mark.parametrize(
    "url",
    [
        "https://lb.example/{{ incident.key | urlencode }}",
        "{{ base }}/pools/{{ steps.a.output }}",
        "https://{{ node.address }}:8443?x={{ incident.key }}",
        "{{ urls[incident.key] }}",
    ],
)
def test_a_node_can_give_the_rest_of_the_url(files, url):
    assert not errors(files, {"url": url, "headers": {"X-Key": "{{ incident.key }}"}})


def test_an_item_can_be_the_host_only_if_the_author_listed_it(files):
    given = {"url": "https://{{ item }}/drain"}
    assert not errors(files, given, for_each=["lb1", "lb2"])
    [error] = errors(files, given, for_each="{{ steps.a.value }}")
    assert "choose the host" in error


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"headers": {"HOST": "{{ incident.key }}"}}, "the header Host"),
        ({"headers": "{{ steps.a.value }}"}, "the header Host"),
        ({"ca": "{{ incident.key }}"}, "whom to trust"),
        ({"headers": {"Authorization": "Bearer ${TOKEN}"}}, "put `token: ${TOKEN}` among the vars"),
        ({"json": {"a": ["${file:key.txt}"]}}, "vars of the inventory"),
        ({"password": "{{ typed }}"}, "would send the text ${TOKEN}"),
        ({"url": "{{ base "}, "not a valid template"),
    ],
)
def test_other_mistakes(files, given, cause):
    [error] = errors(files, given)
    assert cause in error


def test_a_rollback_is_checked_too(files):
    rollback = {"action": "http.request", "with": {"url": "{{ incident.key }}"}}
    [error] = errors(files, {}, rollback=rollback)
    assert "choose the host" in error
