"""`event.data` in exports and in the stored history."""

from dataclasses import replace

import pytest

from remediator.config.load import load_site
from remediator.model.event_data import named_values
from remediator.model.facts import Event
from remediator.store import facts
from remediator.store.connect import connect
from tests.replay.exports import START, Logged, export
from tests.replay.test_replay import write_site

LOCKOUTS = [Logged(n, "Auditing", 4740, (name,), "Locked out.") for n, name in enumerate("AB")]
TRIGGER = "{event: {id: 4740, where: \"event.data.TargetUserName != 'A'\"}}"
PER = "per: '{{ event.data.TargetUserName }}'"


def named(format):
    return export(format, LOCKOUTS).replace("<Data>", "<Data Name='TargetUserName'>")


def keys(result):
    return [incident["key"] for incident in result["incidents"]]


@pytest.mark.parametrize(
    ("body", "values"),
    [
        ('<EventData Name="X"></EventData>', {}),
        ("<EventData><Data>Name='a'</Data><Binary>00</Binary></EventData>", {}),
        ('<EventData><Data Name="A"/><Data Name="B">\n  </Data></EventData>', {"A": "", "B": ""}),
        ("<EventData><Data Name='OS Name'>&lt;a&amp;lt;</Data></EventData>", {"OS Name": "<a&lt;"}),
        ("<EventData><Data Name='A'>\x1b[2J</Data></EventData>", {"A": "\ufffd[2J"}),
        ("<UserData/>", {}),
        (
            "<UserData><e:R xmlns:e='x'>\n <e:N>2</e:N><L><App>a</App><App>b</App></L><Z /></e:R>"
            "</UserData>",
            {"N": "2", "App": "a\nb", "Z": ""},
        ),
        ("<UserData><R><Data Name='A'>1</Data></R></UserData>", {"A": "1"}),
    ],
)
def test_the_names_in_an_events_xml(body, values):
    assert named_values(body) == values


@pytest.mark.parametrize(
    "format", ["wevtutil xml", "wevtutil rendered xml", "viewer xml", "paste with xml"]
)
def test_every_format_with_xml_gives_names(replay, playbook, format):
    assert keys(replay(named(format), flags=playbook(TRIGGER, PER))) == ["B"]


def test_a_format_without_names_says_so_and_takes_them_from_a_file_that_has_them(replay, playbook):
    flags, table = playbook(TRIGGER, PER), export("viewer csv", LOCKOUTS)
    alone = replay(table, flags=flags)
    assert not alone["incidents"]
    assert any("Only .evtx and XML hold the names" in note for note in alone["notes"])
    assert keys(replay(table, named("viewer xml"), flags=flags)) == ["B"]


def test_the_history_keeps_names_and_an_event_stored_without_them_is_not_counted_again(
    replay, playbook, tmp_path
):
    write_site(tmp_path, "nodes: {EXCH01: }")
    database = connect(load_site(tmp_path / "remediator.yaml").settings)
    old = Event("EXCH01", "Application", "Auditing", 4740, START.timestamp(), record=1)
    read_again = replace(old, data={"TargetUserName": "old"})
    new = replace(old, time=old.time + 1, record=2, data={"TargetUserName": "new"})
    place = {"held_by": "EXCH01", "unit": "EXCH01", "late_before": 0}
    with database.write() as tx:
        facts.add_events(tx, [old], **place)
        assert facts.add_events(tx, [read_again, new], **place) == ([new], [])
    database.close()
    playbook(TRIGGER, PER)
    assert keys(replay(flags=("--json", "--history", "--playbook", "own.yaml"))) == ["new"]
