"""A playbook's page and the report, on a phone and at a desk."""

from datetime import datetime
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from remediator.web import slow_parts
from tests.report import month
from tests.report.nights import NODES, STALL, Nights
from tests.web.browser.page import check, sign_in, slow_link
from tests.web.console import APPROVERS

pytestmark = pytest.mark.system

LONG_GROUP = "remediator_exchange_mailbox_servers_in_the_secondary_data_centre_west"
LINE = "- {playbooks: [stall], rungs: [second], nodes: [C], unattended: high}"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """On C, the first rung never cured and the second always did. B is only observed."""
    site = Nights(tmp_path_factory.mktemp("site"))
    own = {"A": {"cluster": "pair"}, "B": {"cluster": "pair"}, "C": {"vars": {"limit": 500}}}
    nodes = {name: NODES[name] | own[name] | {"groups": ["queues", LONG_GROUP]} for name in NODES}
    clusters = month.INVENTORY["clusters"] | {"pair": {"group": "G"}}
    site.write(
        "inventory/nodes.yaml", {"nodes": nodes | month.INVENTORY["nodes"], "clusters": clusters}
    )
    trigger = {"probe": "queue.local", "above": "{{ limit }}"}
    about = {"summary": "Mail is queueing.", "groups": [LONG_GROUP], "scope": "cluster"}
    site.add(STALL | about | {"vars": {"limit": 100}, "trigger": trigger})
    overrides = [{"nodes": ["B"], "mode": "observe"}, {"nodes": ["C"], "quorum": {"high": 2}}]
    people = {
        name: x | {"may": ["view", "run", "approve", "pause"]} for name, x in APPROVERS.items()
    }
    site.set(policy={"mode": "act", "overrides": overrides}, approvers=people)
    with site.db.write() as tx:
        month.store(tx, month.planted(1))
    for _ in range(5):
        site.night("C", cure="second")
    site.run("pause", "--playbook", "third", "--reason", "Patching")
    with site.served():
        yield site


@pytest.mark.parametrize("size", ["phone", "desktop"])
def test_a_playbooks_page_shows_what_is_in_force(site, size, request):
    page = request.getfixturevalue(size)
    sign_in(page, site, "postmaster")
    page.goto(f"{site.base}/playbooks")
    row = page.locator("#playbook-stall")
    expect(row).to_contain_text("acts on C")
    check(page)
    slow_link(page)
    row.get_by_role("link").click()
    expect(page.locator("#where li").first).to_contain_text("only observes A, B")
    expect(page.locator("#vars")).to_contain_text("500 on C")
    expect(page.locator("#part-1")).to_contain_text("On C: It asks deputy, postmaster, and needs 2")
    expect(page.locator("#pauses")).to_contain_text("Patching")
    check(page)
    page.locator("#part-2").get_by_role("link", name="second").click()
    expect(page.locator("#record")).to_contain_text("Tried 5 times, cured 5")
    expect(page.locator("#as-rung li")).to_have_count(5)
    check(page)
    page.locator("#ladders").get_by_role("link", name="stall").click()
    page.get_by_role("link", name="Run…").click()
    expect(page).to_have_url(f"{site.base}/run?playbook=stall")


def test_the_report_on_a_phone_in_another_zone(site, new_page):
    with new_page(timezone_id="Asia/Tokyo") as page:
        sign_in(page, site, "postmaster")
        page.goto(f"{site.base}/report?since=31d")
        expect(page.locator("#zone")).to_contain_text("Asia/Tokyo")
        expect(page.locator("#trusted pre")).to_have_text(LINE)
        never = page.get_by_role("table", name="Fixes that never cure")
        expect(never.get_by_role("link", name="first")).to_be_visible()
        expect(page.locator(".report")).to_contain_text("could be timed")

        nightly = page.locator(".finding", has_text="beremote")
        expect(nightly).to_contain_text("are in UTC, and not in your own zone")
        nightly.locator("summary").click()
        shown = nightly.locator("time").first
        moment = datetime.fromisoformat(shown.get_attribute("datetime"))
        expect(shown).to_have_text(f"{moment.astimezone(ZoneInfo('Asia/Tokyo')):%Y-%m-%d %H:%M}")

        page.locator("#groups summary").click()
        check(page)
        cut = "(all) => all.filter((x) => x.scrollWidth > x.clientWidth + 1).length"
        assert not page.locator("#groups a, .report td").evaluate_all(cut)
        slow_link(page)
        page.get_by_role("link", name=LONG_GROUP).click()
        expect(page.locator(".report")).to_contain_text("5 incidents")
        page.locator("#trusted summary").click()
        check(page)
        page.locator("#trusted details a").first.click()
        expect(page.get_by_role("heading", level=1)).to_contain_text("stall")


def test_the_report_at_a_desk(site, desktop):
    sign_in(desktop, site, "postmaster")
    desktop.goto(f"{site.base}/report")
    times = desktop.get_by_role("table", name="Times")
    expect(times.get_by_role("columnheader", name="To resolve")).to_be_visible()
    expect(desktop.locator(".report")).not_to_contain_text("not in your own zone")
    check(desktop)


def test_a_slow_report_fills_its_page_in_and_leaves_the_rest_alone(
    site, phone, slow_report, monkeypatch
):
    monkeypatch.setattr(slow_parts, "LATER_WAIT", 0.1)
    sign_in(phone, site, "postmaster")
    slow_link(phone)
    phone.goto(f"{site.base}/report?since=365d")
    expect(phone.locator("#not-ready")).to_contain_text("is being worked out")
    check(phone)
    phone.locator("#groups summary").click()
    slow_report.release()
    expect(phone.locator("#trusted pre")).to_have_text(LINE)
    expect(phone.locator("#not-ready")).to_have_count(0)
    expect(phone.get_by_role("link", name=LONG_GROUP)).to_be_visible()
    check(phone)
    assert len(slow_report.begun) == 1
