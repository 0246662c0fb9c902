"""The three ways to read a log, each through the real client and real PowerShell."""

import itertools
import time
from contextlib import closing

import pytest

from remediator.model.facts import EventFilter
from remediator.remote import events
from remediator.remote.errors import RemoteError
from remediator.remote.fleet import Fleet
from remediator.remote.watch import Watch

WANTED = [EventFilter("application", "msexchangesa", (1031, 7031))]
HOURS = 5 * 3600


class Reader:
    def __init__(self, lab, fleet):
        self.lab, self.fleet = lab, fleet
        self.logs = lab["EXCH01"].events
        self.log = self.logs["Application"]
        self.bookmarks = {}

    def write(self, *params, id=1031, source="MSExchangeSA", **more):
        self.logs.write("Application", source, id, params=params, **more)

    def read(self, filters=WANTED):
        batch = self.fleet.events("EXCH01", filters, self.bookmarks)
        self.bookmarks = batch.bookmarks
        return batch


def firsts(batch):
    return [event.params[0] for event in batch.events]


@pytest.fixture(params=["2003-cluster", "windows", "2000"], ids=["classic", "modern", "gateway"])
def reader(request, open_lab):
    reader = Reader(*open_lab(request.param))
    reader.write("before the first read")
    first = reader.read()
    assert (first.events, first.gaps, first.unreadable) == ([], [], {})
    return reader


def test_only_wanted_events_come_and_each_comes_once_and_whole(reader):
    params = ("", "$(boom) {{ 1 }} 'ä' \"日本\"\n\t\\", "1,5")
    before = time.time()
    reader.write("other id", id=1032)
    reader.write(*params, id=7031, level="warning", message="Zeile 1\r\nZeile 2")
    reader.write("other source", source="EXCDO")
    batch = reader.read()
    [event] = batch.events
    assert (event.node, event.source, event.id) == ("EXCH01", "MSExchangeSA", 7031)
    assert (event.level, event.params, event.message) == ("warning", params, "Zeile 1\nZeile 2")
    assert event.record == 3
    assert before - 1 <= event.raw_time <= event.time <= time.time()
    assert before <= batch.heard <= time.time()
    assert reader.read().events == []


@pytest.mark.parametrize("user_data", [False, True], ids=["EventData", "UserData"])
def test_values_have_their_names_only_where_the_log_gives_them(reader, user_data):
    data = {"TargetUserName": "R&D <ä> 'x' </System>", "Empty": "", "Lines": "a\r\nb\x1fc"}
    reader.write(data=data | {"Long": "&" * 9000}, user_data=user_data)
    reader.write("unnamed")
    named, unnamed = reader.read().events
    assert named.params[0] == data["TargetUserName"]
    whole = data | {"Lines": "a\nb c", "Long": "&" * 4000 + " [cut]"}
    assert named.data == ({} if reader.logs.classic else whole)
    assert (unnamed.params, unnamed.data) == (("unnamed",), {})


def test_filters_without_ids_and_with_more_than_a_query_holds(reader):
    start = reader.bookmarks
    reader.write("a", id=25)
    reader.write("b", id=99, source="Other")
    assert firsts(reader.read([EventFilter("Application", ids=tuple(range(40)))])) == ["a"]
    reader.bookmarks = start
    assert firsts(reader.read([*WANTED, EventFilter("APPLICATION", "other")])) == ["b"]


def test_a_watch_goes_on_from_each_batch_and_a_wait_ends_with_the_first_wanted_event(reader):
    with closing(Watch(reader.fleet, "EXCH01", WANTED, reader.bookmarks, [], wait=200)) as watch:
        assert watch.next(100).events == []
        for text in ("one", "two"):
            reader.write("noise", id=5)
            reader.write(text)
            # Behind a gateway it does not wait, but looks again.
            while not (batch := watch.next(100)).events:
                assert reader.fleet.node("EXCH01").via
            assert firsts(batch) == [text]


@pytest.mark.parametrize("refill", [0, 1, 3])
def test_a_cleared_log_is_reported_and_read_from_its_start(reader, refill):
    reader.log.clear()
    for number in range(refill):
        reader.write(str(number), id=7031)
    batch = reader.read()
    assert firsts(batch) == [str(number) for number in range(refill)]
    assert [gap.lost for gap in batch.gaps] == [None]
    reader.write("next")
    batch = reader.read()
    assert (firsts(batch), batch.gaps) == (["next"], [])


@pytest.mark.parametrize(("written", "lost"), [(3, []), (10, [7])])
def test_a_wrapped_log_reports_exactly_what_was_overwritten_unread(reader, written, lost):
    reader.log.capacity = 3
    for number in range(written):
        reader.write(str(number))
    batch = reader.read()
    assert firsts(batch) == [str(number) for number in range(written)][-3:]
    assert [gap.lost for gap in batch.gaps] == lost


def test_a_record_that_cannot_be_rendered_blocks_nothing(reader):
    reader.write("unrendered", message=None)
    reader.write("next")
    reader.write("unrendered and newest", message=None)
    assert firsts(reader.read()) == ["unrendered", "next", "unrendered and newest"]


@pytest.mark.parametrize("skew", [HOURS, -HOURS])
def test_times_are_corrected_across_a_step_of_the_clock(reader, skew):
    before = time.time()
    reader.write("before the step")
    reader.logs.skew = skew
    reader.write("after the step")
    batch = reader.read()
    assert firsts(batch) == ["before the step", "after the step"]
    assert [round((event.raw_time - before) / HOURS) for event in batch.events] == [0, skew / HOURS]
    assert all(before - 1 <= event.time <= time.time() for event in batch.events)
    assert batch.skew == pytest.approx(skew, abs=60)


def test_oversized_texts_are_cut_and_marked(reader):
    reader.write("x" * 30_000, "nul\0and\x1fseparator", *"y" * 98, message="z" * 30_000)
    [event] = reader.read().events
    assert event.message == "z" * events.TEXT_LIMIT + " [cut]"
    assert event.params[:2] == ("x" * events.TEXT_LIMIT + " [cut]", "nul and separator")
    assert event.params[events.PARAM_LIMIT :] == ("[cut]",)


def test_a_backlog_comes_in_pages_and_is_heard_only_at_its_end(reader, monkeypatch):
    monkeypatch.setattr(events, "PAGE_EVENTS", 4)
    for number in range(9):
        reader.write(str(number))
        reader.write("other source", source="EXCDO")
    pages = [reader.read()]
    while pages[-1].more:
        assert pages[-1].heard is None
        pages.append(reader.read())
    assert [first for page in pages for first in firsts(page)] == list("012345678")
    assert max(len(page.events) for page in pages) <= 4
    assert pages[-1].heard


def test_a_missing_log_spoils_no_other_but_nothing_is_vouched_for(reader):
    reader.write("wanted")
    batch = reader.read([EventFilter("No' such*"), *WANTED])
    assert firsts(batch) == ["wanted"]
    assert "There is no log named No' such*" in batch.unreadable["No' such*"]
    assert batch.heard is None


@pytest.mark.parametrize("profile", ["2003-cluster", "windows"])
def test_a_denied_log_is_not_an_empty_one_and_keeps_its_place(open_lab, profile):
    reader = Reader(*open_lab(profile))
    reader.read()
    reader.write("while denied")
    reader.log.denied = True
    assert "unauthorized" in reader.read().unreadable["application"]
    reader.log.denied = False
    batch = reader.read()
    assert (firsts(batch), batch.gaps) == (["while denied"], [])


def test_a_million_records_are_sifted_on_the_node(open_lab):
    reader = Reader(*open_lab("windows"))
    reader.read()
    reader.write("first")
    reader.write("noise", id=5, count=999_999)
    reader.write("flood", count=1_000_000)
    batch = reader.read()
    assert firsts(batch) == ["first"] + ["flood"] * (events.PAGE_EVENTS - 1)
    assert batch.more
    assert reader.read().events[0].record == batch.events[-1].record + 1


def test_a_refused_second_hop_is_tried_once(open_lab, watching, monkeypatch):
    lab, _ = open_lab("2000")
    inventory = lab.inventory()
    inventory["nodes"]["EXCH01"]["second_hop"] = {"username": "lab", "password": "has-expired"}
    tries = []
    authenticate = lab.authenticate
    monkeypatch.setattr(lab, "authenticate", lambda given: tries.append(1) or authenticate(given))
    with Fleet(watching.site(inventory)) as fleet:
        for _ in range(2):
            with pytest.raises(RemoteError, match="refused the logon"):
                Reader(lab, fleet).read([*WANTED, EventFilter("System")])
    assert len(tries) == 1


@pytest.fixture
def modern(open_lab):
    reader = Reader(*open_lab("windows"))
    reader.write("before the first read")
    reader.read()
    return reader


def during_a_page(reader, step, change, *, skip=0):
    """Changes the log once, at this step of a query for a range of records."""
    steps = itertools.count()

    def meanwhile(now, xpath):
        if now == step and ">=" in xpath and next(steps) == skip:
            change()

    reader.logs.meanwhile = meanwhile


@pytest.mark.parametrize("step", ["query", "next"])
def test_a_log_that_wraps_as_a_page_is_begun_reports_the_gap(modern, step):
    modern.log.capacity = 5
    modern.write("overwritten", count=3)
    modern.write("kept")
    during_a_page(modern, step, lambda: modern.write("noise", id=5, count=4))
    batch = modern.read()
    assert (firsts(batch), [gap.lost for gap in batch.gaps]) == (["kept"], [3])
    assert modern.logs.queries == {}


def test_a_log_that_wraps_in_the_middle_of_a_page_loses_only_what_it_reports(modern):
    modern.log.capacity = 101
    modern.write("wanted", count=100)
    during_a_page(modern, "next", lambda: modern.write("noise", id=5, count=90), skip=1)
    first, second = modern.read(), modern.read()
    assert (len(first.events), first.gaps, first.heard) == (63, [], None)
    assert (len(second.events), [gap.lost for gap in second.gaps]) == (11, [26])
    assert modern.logs.queries == {}


@pytest.mark.parametrize("step", ["query", "next"])
def test_a_log_that_is_cleared_under_a_read_is_read_again(modern, step):
    modern.write("cleared", count=2)
    during_a_page(modern, step, lambda: (modern.log.clear(), modern.write("new", id=7031, count=4)))
    batch = modern.read()
    assert (firsts(batch), [gap.lost for gap in batch.gaps]) == (["new"] * 4, [None])


def test_a_log_whose_every_read_fails_is_unreadable_and_keeps_its_place(modern):
    def go_stale(step, _):
        modern.log.clearings += step == "next"

    modern.write("waiting")
    modern.logs.meanwhile = go_stale
    assert "stale" in modern.read().unreadable["application"]
    assert modern.logs.queries == {}
    modern.logs.meanwhile = lambda *_: None
    assert firsts(modern.read()) == ["waiting"]
