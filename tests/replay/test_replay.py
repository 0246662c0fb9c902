"""What the command makes of the events, and what it says."""

import sys
import time
from datetime import timedelta

import pytest

from remediator.config.load import load_site
from remediator.model.facts import Event, Sample
from remediator.store import facts
from remediator.store.connect import connect
from tests.replay.exports import LOCKED, STALL, START, Logged, blocked, export, locked, queue

MAIL = [locked(1), locked(3), blocked(30), blocked(35)]
XML = export("wevtutil xml", MAIL)
UTC = ("--json", "--zone", "UTC")


def times(result):
    return [incident["at"][11:16] for incident in result["incidents"]]


def write_site(folder, inventory):
    (folder / "remediator.yaml").write_text("inventory: nodes.yaml")
    (folder / "nodes.yaml").write_text(f"defaults: {{username: u, password: p}}\n{inventory}")


def test_an_incident_shows_its_evidence_and_the_first_thing_to_try(replay):
    text = replay(XML, queue(), flags=())
    stall = text.partition("2024-03-14 14:35:00  incident  tracking-stall on EXCH01\n")[2]
    assert [line.strip() for line in stall.splitlines()[:3]] == [
        "event     14:30:00 MSExchangeSA 1031 ScSaveGatewayTrackingDataEx",
        "event     14:35:00 MSExchangeSA 1031 ScSaveGatewayTrackingDataEx",
        "reading   queue.local 500 to 500 over 2m",
    ]
    assert "  first try release-tracking-log-lock: file.release" in stall
    assert "  if needed restart-system-attendant, then cluster-failover, then disable-" in stall
    assert "unless the fault clears within 10m" in text
    assert text.endswith("2 incidents, 0 near misses in 4 events.\n")


def test_the_first_try_has_the_events_values_and_obeys_when(replay, tmp_path):
    (tmp_path / "own.yaml").write_text(
        """
        trigger: {event: {id: 5007}}
        steps:
          - {action: cluster.move, when: "incident.event.id == 1"}
          - {id: one, action: service.start, with: {name: "{{ incident.event.params[0] }}"}}
          - {action: service.restart, with: {name: "{{ steps.one.output }}"}}
        """
    )
    assert (
        "first try service.start name=0xc0020021, then service.restart (its details need"
        in replay(XML, flags=("--playbook", "own.yaml"))
    )


def test_the_first_try_goes_through_blocks_loops_and_waits(replay, tmp_path):
    (tmp_path / "own.yaml").write_text(
        """
        trigger: {event: {id: 5007}}
        steps:
          - {id: look, action: powershell, with: {script: x}, read_only: true}
          - {when: incident.event.id == 1, steps: [{action: cluster.move}]}
          - when: steps.look.value.MB > 1
            steps:
              - action: service.start
                for_each: [A, B, C]
                when: item != 'B'
                node: LB01
                with: {name: "{{ item }}"}
              - wait: 90s
          - wait_until: {probe: queue.local, below: 1}
          - {action: service.start, for_each: "{{ steps.look.value }}", with: {name: "{{ item }}"}}
        """
    )
    assert (
        "first try powershell (look), then (if steps.look.value.MB > 1: service.start name=A on"
        " LB01, then service.start name=C on LB01, then wait 1m30s), then wait_until queue.local,"
        " then service.start (its details need data"
    ) in " ".join(replay(XML, flags=("--playbook", "own.yaml")).split())


def test_a_trigger_that_lacks_only_a_probes_data_says_so(replay):
    text = replay(XML, flags=())
    assert "14:30:00  possible  tracking-stall on EXCH01" in text
    assert "tracking-stall lacks data for the probe queue.local" in text
    result = replay(XML)
    assert (result["incidents"], result["near_misses"][0]["lacks"]) == ([LOCKED], ["queue.local"])


def test_a_blank_counter_is_no_data(replay):
    assert replay(XML, queue(" "))["near_misses"][0]["lacks"] == ["queue.local"]


def test_a_near_miss_names_the_condition_that_failed(replay):
    (miss,) = replay(XML, queue(3))["near_misses"]
    assert (miss["failed"], miss["lacks"]) == (["queue.local above 100 for 2m: last read 3"], [])
    other_task = [blocked(minute, "COffLineABScanTask::Work") for minute in (30, 35)]
    (miss,) = replay(export("paste", other_task), queue())["near_misses"]
    assert miss["failed"] == [
        "2 of MSExchangeSA 1031 containing ScSaveGatewayTrackingDataEx within 15m: saw 0"
    ]


def test_files_merge_by_time_and_twins_in_one_file_are_two_events(replay):
    late, early = export("paste", [blocked(35)]), export("viewer csv", [blocked(30)])
    assert replay(late, queue(), early)["incidents"] == [STALL]
    twins = export("paste", [blocked(35)] * 2)
    assert replay(twins, twins, queue())["incidents"] == [STALL]


def test_the_cooldown_runs_from_each_opening(replay):
    result = replay(export("paste", [locked(minute) for minute in range(0, 40, 4)]))
    assert times(result) == ["14:00", "14:16", "14:32"]
    assert any("opens again after each cooldown" in note for note in result["notes"])


def test_an_export_that_names_no_computer(replay):
    result = replay(export("viewer csv", MAIL))
    assert result["incidents"] == [LOCKED | {"node": "(unnamed)"}]
    assert replay(export("viewer csv", MAIL), flags=(*UTC, "--node", "EXCH01"))["incidents"] == [
        LOCKED
    ]
    notes = replay(export("viewer csv", MAIL), queue())["notes"]
    assert any("No computer is named in 0.txt; it was taken to be EXCH01" in x for x in notes)


@pytest.mark.parametrize("name", ["<my server>", "10.0.0.5", "x:/y"])
def test_a_computer_may_be_called_anything(replay, name):
    text = export("2003 paste", [locked(1)._replace(computer=name)])
    assert replay(text)["incidents"] == [LOCKED | {"node": name}]


def test_an_exported_list_says_that_it_has_no_descriptions(replay):
    listed = (
        "Type\tDate\tTime\tSource\tCategory\tEvent\tUser\tComputer\n"
        "Error\t3/14/2024\t2:01:00 PM\tMSExchangeSA\tGeneral\t5007\tN/A\tEXCH01\n"
    )
    result = replay(listed)
    assert (result["incidents"], "no descriptions" in result["notes"][0]) == ([LOCKED], True)


def test_counters_of_another_name_or_computer(replay):
    german = queue(counter=r"\\EVS1\SMTP-Server(_Total)\Länge der lokalen Warteschlange")
    flags = (*UTC, "--counter", "queue.local=lokalen Warteschlange")
    result = replay(XML, german, flags=flags)
    assert result["incidents"] == [LOCKED]
    assert any("another time or computer; see --zone and --node" in x for x in result["notes"])
    assert replay(XML, german, flags=(*flags, "--node", "EXCH01"))["incidents"] == [LOCKED, STALL]


def test_a_counter_stands_in_for_a_probe_with_parameters(replay):
    disk = queue(1, counter=r"\\EXCH01\LogicalDisk(C:)\% Free Space")
    flags = (*UTC, "--counter", r"disk.free_percent=(C:)\% Free Space")
    assert [each["playbook"] for each in replay(disk, flags=flags)["incidents"]] == ["filling-disk"]


def test_a_site_gives_its_groups_clusters_and_vars(replay, tmp_path):
    pair = "nodes: {EXCH01: &a {groups: [%s], cluster: mail}, EXCH02: *a}\n"
    pair += "clusters: {mail: {group: EVS1}}\n"
    split = export("paste", [blocked(30)._replace(computer="EXCH02"), blocked(35)])
    passive = queue(0).replace("EXCH01", "EXCH02")
    assert replay(split, queue(), passive)["incidents"] == []
    write_site(tmp_path, pair % "exchange")
    assert replay(split, split, queue(), passive)["incidents"] == [STALL]
    write_site(tmp_path, pair % "exchange" + "groups: {exchange: {vars: {backlog: 900}}}")
    assert replay(split, queue())["incidents"] == []
    write_site(tmp_path, pair % "other")
    assert replay(split, queue())["incidents"] == []
    named = (*UTC, "--playbook", "tracking-stall")
    assert replay(split, queue(), flags=named)["incidents"] == [STALL]


def test_silence_counts_only_up_to_the_last_record(replay, playbook):
    flags = playbook("{event: {id: 1}, not_followed_by: {id: 2}, within: 5m}")
    ids = {0: 1, 2: 2, 10: 1, 40: 1, 42: 9}
    text = export("paste", [Logged(minute, "Any", id) for minute, id in ids.items()])
    assert times(replay(text, flags=flags)) == ["14:15"]


def test_a_schedule_comes_between_records(replay, playbook):
    assert times(replay(XML, flags=playbook("{schedule: '20 * * * *'}"))) == ["14:20"]


def test_a_counter_log_keeps_its_own_zone_and_pace_and_lends_the_zone(replay):
    assert replay(XML, queue(step=5, bias=300))["incidents"] == [LOCKED, STALL]
    for format in ("paste", "wevtutil text"):
        local = export(format, MAIL, START - timedelta(hours=5))
        result = replay(local, queue(bias=300), flags=["--json"])
        assert result["incidents"] == [LOCKED, STALL]
    assert result["notes"][:2] == [
        "Local times in 0.txt were read as UTC-05:00, the counter log's zone. "
        "Change it with --zone.",
        "Local times in 1.txt were read as UTC-05:00, as the header says.",
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="TZ does not set the zone")
def test_otherwise_this_computers_zone_is_assumed_and_stated(replay):
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TZ", "JST-9")
            time.tzset()
            result = replay(export("paste", MAIL), flags=["--json"])
    finally:
        time.tzset()
    assert times(result) == ["05:01"]
    assert "read as JST, this computer's zone. Change it with --zone." in result["notes"][0]


def test_doubtful_dates_are_refused_until_settled(replay):
    doubtful = export("paste", MAIL).replace("3/14", "3/4")
    assert "3/4/2024, could be day-first or month-first" in replay(doubtful, code=2)
    flags = ("--json", "--day-first", "--zone", "Europe/Berlin")
    assert replay(doubtful, flags=flags)["incidents"][0]["at"] == "2024-04-03T12:01:00Z"
    flags = (*UTC, "--month-first")
    assert replay(doubtful, flags=flags)["incidents"][0]["at"] == "2024-03-04T14:01:00Z"
    settled = doubtful + export("paste", MAIL[:1]).replace("3/14", "30/4")
    assert replay(settled)["incidents"][0]["at"] == "2024-04-03T14:01:00Z"


def test_an_unreadable_record_is_reported(replay):
    result = replay(export("wevtutil xml", [*MAIL, Logged(40, "Other", "x")]))
    assert (result["events"], result["unreadable"]) == (4, 1)
    assert result["notes"][0] == "0.txt has 1 unreadable record. Line 5: 'x' is not an event id."


def test_the_page_stands_alone_and_text_from_a_log_stays_text(replay, tmp_path):
    hostile = [locked(1)._replace(text="<script>\x1b[2J[red]"), *MAIL[2:]]
    flags = ("--zone", "UTC", "--html", "page.html")
    text = replay(export("paste", hostile), queue(), flags=flags)
    assert "[red]" in text and "\x1b" not in text
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and "<polyline" in page and "tracking-stall" in page
    assert not any(outside in page for outside in ("<script", "src=", "<link", "url(", "http:"))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["missing.evtx"], "missing.evtx does not exist"),
        (["."], "is not a file"),
        (["--history"], "either exported files"),
        (["--since", "7d"], "go with --history"),
        (["--zone", "Mars"], "--zone"),
        (["--encoding", "hex"], "not a code page"),
        (["--counter", "queue.locl=x"], "did you mean `queue.local`"),
        (["--playbook", "cluster-failover"], "has no `trigger`"),
        (["--var", "backlog=1"], "exactly one --playbook"),
        (["--html", "0.txt"], "would overwrite"),
        (["--html", "no/page.html"], "Cannot write"),
    ],
)
def test_bad_usage(replay, flags, cause):
    assert cause in replay(XML, flags=flags, code=2)


def test_an_evt_without_its_extra_names_the_install_command(replay, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyevt", None)
    assert "pip install 'remediator[evt]'" in replay(b"0\0\0\0LfLe", code=2)


def test_an_edited_playbook_on_the_stored_history(replay, tmp_path):
    write_site(tmp_path, "nodes: {EXCH01: }")
    flags = ("--json", "--history", "--playbook", "tracking-stall")
    assert "the daemon has not run here" in replay(flags=flags, code=2)
    database, at = connect(load_site(tmp_path / "remediator.yaml").settings), START.timestamp()
    events = [
        Event("EXCH01", x.log, x.source, x.id, at + 60 * x.minute, params=x.params, record=x.minute)
        for x in MAIL
    ]
    samples = [Sample("EXCH01", "EXCH01", "queue.local", at + 30 * n, 60) for n in range(90)]
    with database.write() as tx:
        facts.add_events(tx, events, held_by="EXCH01", unit="EXCH01", late_before=0)
        facts.add_samples(tx, samples)
    database.close()
    assert replay(flags=flags)["incidents"] == []
    edited = (*flags, "--var", "backlog=50")
    assert replay(flags=edited)["incidents"] == [STALL]
    assert replay(flags=(*edited, "--since", "2024-03-14T14:31"))["incidents"] == []
    assert replay(flags=(*edited, "--until", "2024-03-14T14:34"))["incidents"] == []
