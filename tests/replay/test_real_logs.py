"""Two logs that Windows wrote, against the counts that other readers give."""

from collections import Counter
from xml.etree import ElementTree

import pytest
from evtx import PyEvtxParser

from remediator.model.times import iso
from remediator.replay.exports import Options, read_exports
from tests.replay.exports import START, Logged, export
from tests.replay.test_formats import EVERYTHING

MANAGER = "Service Control Manager"


@pytest.fixture
def logs(shared):
    return shared / "event-logs"


def read(path):
    return read_exports([path], EVERYTHING, Options(), lambda *_: None)[0]


def test_the_counts_of_an_evtx(logs):
    log = read(logs / "System.evtx")
    ids = Counter(event.id for event in log.events if event.source == MANAGER)
    assert (log.records, log.unreadable, len(log.computers)) == (5009, 0, 5)
    assert (ids[7036], ids[7040], ids[7045]) == (3434, 1018, 25)
    shutdown = next(event for event in log.events if event.id == 1074)
    assert shutdown.params[4:7] == ("restart", "", "NT AUTHORITY\\SYSTEM")


def test_the_named_values_of_an_evtx_are_those_that_an_xml_parser_finds(logs):
    def named(xml):
        _, body = ElementTree.fromstring(xml)
        if body.tag.endswith("UserData"):
            pairs = [(each.tag.rpartition("}")[2], each.text) for each in body[0]]
        else:
            pairs = [(each.get("Name"), each.text) for each in body]
        return {name: text or "" for name, text in pairs if name}

    records = PyEvtxParser(str(logs / "System.evtx"), number_of_threads=1, indent=False).records()
    found = [event.data for event in read(logs / "System.evtx").events]
    assert found == [named(record["data"]) for record in records]
    assert sum("DriverFileName" in data for data in found) == 67  # These are UserData.


def test_a_trigger_by_name_fires_on_an_evtx_and_says_why_not_on_an_evt(replay, playbook, logs):
    kernel = "event.data.ServiceType == 'kernel mode driver'"
    trigger = f'{{event: {{log: System, id: [7045, 7031], where: "{kernel}"}}}}'
    flags = playbook(trigger, "per: '{{ event.data.ServiceName }}'")
    first = replay(flags=(*flags, logs / "System.evtx"))["incidents"][0]
    assert first["key"] == "Intel(R) PRO/1000 NDIS 6 Adapter Driver"
    classic = replay(flags=(*flags, logs / "SysEvent.Evt"))
    assert not classic["incidents"]
    assert "Only .evtx and XML hold the names" in classic["notes"][0]


def test_the_counts_of_an_evt(logs):
    log = read(logs / "SysEvent.Evt")
    ids = Counter(event.id for event in log.events if event.source == MANAGER)
    assert (log.records, log.unreadable) == (6063, 0)
    assert (ids[7036], ids[7035], ids[7031]) == (2487, 1320, 7)


def test_an_evt_its_text_export_and_both_give_the_same_incidents(replay, playbook, logs):
    evt = logs / "SysEvent.Evt"
    flags = playbook(
        f"{{event: {{log: System, source: {MANAGER}, id: 7031}}}}", "per: '{{ event.params[0] }}'"
    )
    incidents = replay(flags=(*flags, evt))["incidents"]
    assert len(incidents) == 7
    assert incidents[0] == {
        "playbook": "own",
        "node": "WKS-WINXP32BIT",
        "at": "2011-09-02T00:59:46Z",
        "key": "McAfee McShield",
    }
    crash = "The {} service terminated unexpectedly.  It has done this {} time(s)."
    events = [
        Logged((e.time - START.timestamp()) / 60, e.source, e.id, computer=e.computer)._replace(
            text=crash.format(*e.params) if e.id == 7031 else "Something else."
        )
        for e in read(evt).events
    ]
    text = export("2003 csv", events[::-1])
    assert replay(text, flags=flags)["incidents"] == incidents
    assert replay(text, flags=(*flags, evt))["incidents"] == incidents


def test_an_evtx_and_its_xml_give_the_same_incidents(replay, playbook, logs):
    evtx = logs / "System.evtx"
    flags = playbook(f"{{event: {{log: System, source: {MANAGER}, id: 7045}}}}", "cooldown: 0s")
    result = replay(flags=(*flags, evtx))
    assert (result["events"], len(result["incidents"])) == (5009, 25)
    xml = "".join(record["data"] for record in PyEvtxParser(str(evtx)).records())
    assert replay(xml, flags=flags) == result


def test_a_damaged_evtx_gives_what_is_left_and_says_so(logs, tmp_path):
    whole, path = (logs / "System.evtx").read_bytes(), tmp_path / "damaged.evtx"
    for data in (whole[:300_000], whole[:80_000] + b"\xff" * 100_000 + whole[180_000:]):
        path.write_bytes(data)
        log = read(path)
        assert 100 < log.records < 5009 and log.unreadable
        assert iso(log.first).startswith("2010-11-21")
