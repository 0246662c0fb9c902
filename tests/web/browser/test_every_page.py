"""Opens every page in both schemes: on a phone with PostgreSQL, and at a desk with SQLite."""

import re
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from remediator.web.app import CONSOLE
from tests.postgres import postgres_server
from tests.web.answered import Answered
from tests.web.browser.page import check, sign_in

pytestmark = pytest.mark.system

CHIEF = {"chief": {"may": ["view", "approve", "pause", "run"]}}
LONG = "servers_of_the_northern_branch_offices_that_are_patched_on_the_second_tuesday"
NODES = {x: {"address": "127.0.0.1", "groups": ["queues", LONG]} for x in ("MAIL1", "MAIL2")}


def approve(page, console, request):
    page.goto(f"{console.base}/approvals/{request.id}")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#standing")).to_contain_text("Approved by chief")


def addresses(page, console):
    """Deals with an incident in the browser, and returns an address for each page."""
    console.read((40, 20), (30, 150), (20, None), (10, 400))
    first = console.incident()
    approve(page, console, first)
    approve(page, console, console.asked(first.run))
    console.ended(first.run)
    waiting = console.incident("pool", "Shop", [console.log("Shop", "The pool Shop is disabled.")])
    console.run("pause", "--node", "MAIL2", "--reason", "Patching")

    page.goto(f"{console.base}/run?playbook=restart&node=MAIL1")
    page.get_by_label("Node").first.press("Enter")
    page.wait_for_url(re.compile("/runs/"))
    dry_run = console.ended(re.search(r"r-\w+", page.url)[0]).id

    lists = ["", "approvals", "incidents", "alerts", "runs", "nodes", "playbooks", "report"]
    return [
        *(f"/{x}" for x in [*lists, "audit", "pauses", "run", "run?playbook=pool"]),
        *(f"/approvals/{x.id}" for x in (first, waiting)),
        console.link(waiting, "chief").removeprefix(console.base),
        *(f"/incidents/{first.incident}{x}" for x in ("", "/log", "/undo", "/retry", "/settle")),
        *(f"/incidents/{waiting.incident}{x}" for x in ("", "/cancel", "/close")),
        *(f"/runs/{dry_run}{x}" for x in ("", "/review", "/change")),
        *("/nodes/MAIL1", "/playbooks/ladder", "/playbooks/stop", "/no-such-page"),
    ]


def open_all(page, console):
    page.goto(console.base)
    check(page)
    sign_in(page, console, "chief")
    found = addresses(page, console)
    for address in found:
        assert page.goto(console.base + address).status < 500, address
        expect(page.locator("#not-ready")).to_have_count(0)
        check(page)
    # A run's pages are the same as its incident's.
    paths = [x.partition("?")[0] for x in found]
    paths += [x.replace("/incidents/", "/runs/") for x in paths]
    routes = [x for part in CONSOLE for x in part.router.routes if "GET" in x.methods]
    assert not [x.path for x in routes if not any(map(x.path_regex.match, paths))]


def test_on_a_phone_with_postgresql(phone, tmp_path):
    with postgres_server() as server:
        console = Answered(tmp_path, NODES, server.new_database(), approvers=CHIEF)
        with console.served():
            open_all(phone, console)


def test_at_a_desk(desktop, tmp_path):
    with Answered(tmp_path, NODES, approvers=CHIEF).served() as console:
        open_all(desktop, console)


def test_the_first_page_that_a_browser_opens_is_in_its_zone(new_page, own_console):
    approval, zone = own_console.ask(), "Asia/Kathmandu"
    with new_page(timezone_id=zone) as page:
        page.goto(own_console.link(approval, "deputy"))
        expect(page.locator("footer")).to_contain_text("Times are in Asia/Kat")
        shown = page.locator(".timeline > li > time").first
        moment = datetime.fromisoformat(shown.get_attribute("datetime"))
        assert shown.text_content() == f"{moment.astimezone(ZoneInfo(zone)):%H:%M:%S}"
        assert shown.get_attribute("title") == f"{moment:%Y-%m-%d %H:%M:%S} UTC"
