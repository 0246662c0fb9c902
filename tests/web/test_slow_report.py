"""A report that takes long: its page comes first, and is filled in afterwards."""

import queue
import threading

import pytest

from remediator.config.load import load_site
from remediator.web import slow_parts
from tests.harness import PATIENCE, until
from tests.web.console import Console, Html

WORKING = "The report is being worked out."


@pytest.fixture
def site(tmp_path):
    people = {"deputy": {}, "team": {"may": ["view"], "groups": ["other"]}}
    nodes = {"MAIL1": "queues", "MAIL2": "other"}
    site = Console(tmp_path, {x: {"address": "127.0.0.1", "groups": [y]} for x, y in nodes.items()})
    site.set(approvers=people)
    site.site = load_site(site.config)
    with site.served():
        site.ask()
        yield site


def browser(site, name="deputy"):
    client = site.signed_in(name)
    client.cookies["zone"] = "UTC"
    return client


def shown(client, path="/report"):
    return Html(client.get(path).text).text


def filled_in(client, path="/report"):
    return until(lambda: WORKING not in (text := shown(client, path)) and text)


def test_it_is_built_once_and_a_reload_builds_it_afresh(site, slow_report):
    client = browser(site)
    assert WORKING in shown(client)
    slow_report.release()
    assert "1 incident " in filled_in(client) and len(slow_report.begun) == 1
    site.ask()
    assert "2 incidents" in filled_in(client)


def test_nobody_is_given_the_report_that_was_built_for_another_request(site, slow_report):
    client, team = browser(site), browser(site, "team")
    assert WORKING in shown(client)
    slow_report.release()
    assert "0 incidents" in filled_in(team)
    assert "0 incidents" in filled_in(client, "/report?group=other")
    assert "0 incidents" in filled_in(client, "/report?since=0s")
    client.cookies["zone"] = "Asia/Tokyo"
    assert "1 incident " in filled_in(client) and len(slow_report.begun) == 5


def test_a_part_that_nobody_fetched_is_not_shown_later(monkeypatch):
    parts, released, threads = slow_parts.SlowParts(), threading.Event(), queue.SimpleQueue()

    def slow():
        threads.put(threading.current_thread())
        released.wait(PATIENCE)
        return "old"

    assert parts.get("report", slow) is None
    released.set()
    threads.get().join()
    monkeypatch.setattr(slow_parts, "KEPT_FOR", 0)
    monkeypatch.setattr(slow_parts, "FIRST_WAIT", PATIENCE)
    assert parts.get("report", lambda: "new") == "new"


def test_a_mistake_is_told_even_if_it_is_found_late(site, slow_report):
    client = browser(site)
    assert WORKING in shown(client, "/report?group=none")
    slow_report.release()
    assert "No node is in the group none" in filled_in(client, "/report?group=none")


def test_a_client_without_scripts_waits_for_the_whole_page(site, monkeypatch):
    monkeypatch.setattr(slow_parts, "FIRST_WAIT", 0)
    assert "1 incident " in shown(site.signed_in("deputy"))


def test_so_does_a_browser_while_too_many_reports_are_under_way(site, monkeypatch):
    monkeypatch.setattr(slow_parts, "FIRST_WAIT", 0)
    monkeypatch.setattr(slow_parts, "MOST_PARTS", 0)
    assert "1 incident " in shown(browser(site))
