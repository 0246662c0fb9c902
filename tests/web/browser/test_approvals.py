"""Answering a request, and reading an incident, in a browser."""

import re
import time

import pytest
from playwright.sync_api import expect

from remediator.ladder.guards import Pause
from remediator.store import browsing, pauses
from tests.web.answered import Answered
from tests.web.browser.page import check, double_tap, sign_in, slow_link

pytestmark = pytest.mark.system


@pytest.fixture
def site(tmp_path):
    with Answered(tmp_path).served() as served:
        yield served


def open_request(page, site, approval, how="signed in"):
    if how == "by link":
        page.goto(site.link(approval, "postmaster"))
    else:
        sign_in(page, site, "postmaster")
        page.goto(f"{site.base}/approvals/{approval.id}")


def top(locator):
    return locator.bounding_box()["y"]


@pytest.mark.parametrize("how", ["signed in", "by link"])
@pytest.mark.parametrize(
    ("choice", "ending"), [("approve", "Approved"), ("skip", "Skipped"), ("deny", "Denied")]
)
def test_a_double_tap_on_a_slow_link_counts_once(phone, console, how, choice, ending):
    approval = console.ask()
    open_request(phone, console, approval, how)
    slow_link(phone)
    double_tap(phone.locator(f"#{choice}"))
    expect(phone.locator("#standing")).to_contain_text(f"{ending} by postmaster")
    assert not phone.locator(".note.bad").count() and "Not counted" not in phone.content()
    kinds = [x["kind"] for x in console.records(run=approval.run)]
    assert [kind for kind in kinds if kind.startswith("vote.")] == ["vote.cast"]


@pytest.mark.parametrize("how", ["signed in", "by link"])
def test_after_a_refused_answer_the_page_follows_the_run_to_its_next_request(phone, site, how):
    approval = site.incident()
    open_request(phone, site, approval, how)
    # The colleague answers between this page's last update and the tap.
    phone.route(
        "**/approvals/**", lambda x: x.abort() if x.request.method == "GET" else x.fallback()
    )
    site.client().post(site.link(approval, "deputy"), data={"choice": "approve"})
    phone.locator("#deny").click()
    expect(phone.get_by_role("alert")).to_contain_text("already approved by deputy")
    phone.unroute_all()
    slow_link(phone)
    site.asked(approval.run)
    expect(phone.locator("#asks")).to_contain_text("service.stop on MAIL1")
    expect(phone.locator("#standing .note.bad")).to_contain_text("restart did not help")
    expect(phone.get_by_role("alert")).to_be_visible()
    check(phone)


def test_a_pause_warns_before_the_buttons_and_the_blocked_run_is_not_green(phone, site):
    approval = site.incident()
    open_request(phone, site, approval)
    slow_link(phone)
    with site.db.write() as tx:
        pauses.add(tx, Pause("deputy", "Patching", "MAIL1"))
    warning = phone.locator("#obstacle")
    expect(warning).to_contain_text("it will not be applied: deputy paused changes")
    assert top(warning) < top(phone.locator("#approve"))
    check(phone)
    phone.locator("#approve").click()
    expect(phone.locator("#standing .warn")).to_contain_text("it will not be applied")
    site.ended(approval.run)
    expect(phone.locator("#standing .warn")).to_contain_text("The run ended as blocked")
    assert not phone.locator("main .good").count()
    check(phone)


def test_a_reason_is_asked_above_the_buttons_and_shown_at_the_top(phone, own_console):
    approval = own_console.ask(quorum={"high": 2})
    open_request(phone, own_console, approval)
    reason = phone.get_by_label("Reason")
    assert top(reason) < top(phone.locator("#approve")) < 740
    reason.fill("Users are waiting")
    reason.press("Enter")
    phone.locator("#approve").click()
    expect(phone.locator("#voted")).to_be_visible()
    assert not phone.locator("#approve").count() and phone.locator("#deny").count()
    own_console.client().post(own_console.link(approval, "deputy"), data={"choice": "approve"})
    expect(phone.locator("#standing")).to_contain_text("Approved by postmaster and deputy")
    assert top(phone.locator("#standing").get_by_text("Users are waiting")) < 300
    phone.goto(f"{own_console.base}/approvals")
    expect(phone.locator("#decided")).to_contain_text("postmaster answered approve: Users are")
    check(phone)


def test_an_incident_has_its_own_events_its_gaps_and_its_undo(new_page, desktop, site):
    event = site.log("", "The queue is stuck.", source="Mail", id=1031, ago=600)
    site.log("Shop", "Another fault.", ago=300)
    site.read(*((600 - n * 5, None if 30 < n < 45 else n * 5) for n in range(70)))
    approval = site.incident(events=[event])
    site.client().post(site.link(approval, "deputy"), data={"choice": "skip"})
    site.client().post(site.link(site.asked(approval.run), "deputy"), data={"choice": "approve"})
    site.ended(approval.run)
    with new_page(timezone_id="Pacific/Kiritimati") as phone:
        for page, ahead in ((desktop, 0), (phone, 14 * 3600)):
            sign_in(page, site, "deputy")
            page.goto(f"{site.base}/incidents/{approval.incident}")
            timeline, chart = page.locator("#entries"), page.locator("#curves")
            expect(timeline).to_contain_text("It is put back by itself after 4h.")
            expect(timeline).to_contain_text("The queue is stuck.")
            expect(timeline).not_to_contain_text("Another fault.")
            expect(chart).to_contain_text(re.compile("could not be read.*no reading", re.DOTALL))
            assert chart.locator("rect.gap").count() >= 2
            local = [time.gmtime(event.time + ahead + n * 60) for n in range(-2, 15)]
            expect(timeline.locator(".day").first).to_have_text(time.strftime("%F", local[2]))
            ticks = set(re.findall(r"\d\d:\d\d", chart.locator("figure > svg").text_content()))
            assert ticks and ticks <= {time.strftime("%H:%M", each) for each in local}
            check(page)


def test_a_rollout_leads_to_its_runs_and_back(phone, site):
    approval = site.by_hand("restart", group="queues")
    site.client().post(site.link(approval, "postmaster"), data={"choice": "approve"})
    site.ended(approval.run)
    sign_in(phone, site, "deputy")
    phone.goto(f"{site.base}/runs/{approval.run}")
    check(phone)
    phone.locator("#member-MAIL2").click()
    expect(phone.get_by_role("heading", level=1)).to_have_text("restart on MAIL2")
    phone.locator("#facts").get_by_role("link", name=approval.run).click()
    phone.locator("#facts").get_by_role("link", name=approval.id).click()
    expect(phone.locator("#standing .good")).to_contain_text("The run ended as done")


def test_the_nodes_of_a_large_rollout_bury_neither_its_plan_nor_its_failures(phone, tmp_path):
    names = [f"MAILSERVER{number:02}" for number in range(browsing.PAGE + 2)]
    nodes = {name: {"address": "127.0.0.1", "groups": ["queues"]} for name in names}
    with Answered(tmp_path, nodes).served() as site:
        approval = site.by_hand("restart", group="queues")
        site.run("pause", "--node", names[1], "--reason", "Patching")
        open_request(phone, site, approval)
        expect(phone.locator("#plan li", has_text="Spooler")).to_be_in_viewport()
        assert names[-1] not in phone.locator("#plan").inner_text()
        check(phone)
        phone.locator("#plan summary").first.click()
        assert ", ".join(names) in phone.locator("#plan").inner_text()
        phone.locator("#approve").click()
        site.ended(approval.run)

        phone.goto(f"{site.base}/runs/{approval.run}")
        listed = phone.locator("#member-list b")
        expect(listed).to_have_text(names[:-2])
        expect(phone.locator("#states a")).to_have_text(
            ["All 52", "Blocked 1", "Done 1", "Not run 50"]
        )
        phone.get_by_role("link", name="Next").click()
        expect(listed).to_have_text(names[-2:])
        phone.get_by_role("link", name="Blocked 1").click()
        expect(listed).to_have_text([names[1]])
        check(phone)
