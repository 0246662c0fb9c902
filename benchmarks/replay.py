"""Replay from the file to the incidents, parsing included, and how it grows with the file."""

import os
import sys
import time
import tracemalloc
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.detector import events, site
from remediator.config.site import Site
from remediator.model.facts import Event
from remediator.model.times import iso
from remediator.replay.backtest import Selection, backtest
from remediator.replay.exports import Options, read_exports
from remediator.replay.recording import Wanted

SHARED = Path(os.environ.get("REMEDIATOR_SHARED", Path(__file__).resolve().parents[2] / "shared"))
EVENTS, REPEATS = 10_000, 5
_XML = (
    "<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System>"
    "<Provider Name='{0.source}'/><EventID Qualifiers='49152'>{0.id}</EventID><Level>2</Level>"
    "<Task>1</Task><Keywords>0x80000000000000</Keywords><TimeCreated SystemTime='{1}'/>"
    "<EventRecordID>{2}</EventRecordID><Channel>{0.log}</Channel><Computer>{0.node}</Computer>"
    "<Security/></System><EventData><Data>{0.params[0]}</Data></EventData></Event>\n"
)


def write_xml(path: Path, stream: Iterable[Event]) -> Path:
    with path.open("w", encoding="utf-8") as file:
        for record, event in enumerate(stream, 1):
            file.write(_XML.format(event, iso(event.time, "microseconds"), record))
    return path


def replay(path: Path, watched: Site) -> int:
    """The number of records read."""
    playbooks = list(watched.playbooks.values())
    recordings = read_exports([path], Wanted(playbooks), Options(), lambda *_: None)
    result = backtest(watched, Selection(playbooks, everywhere=True), recordings)
    assert result.incidents, f"{path.name} matched nothing, so the detector was not exercised"
    return result.records


def _rate(path: Path, sites: list[Site]) -> float:
    began = time.process_time()
    return sum(replay(path, watched) for watched in sites) / (time.process_time() - began)


def _peak(path: Path, watched: Site) -> float:
    tracemalloc.start()
    try:
        replay(path, watched)
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def _xml_rows(folder: Path) -> dict[str, tuple[list[float], str]]:
    watched = site()
    small = write_xml(folder / "small.xml", events(EVENTS))
    large = write_xml(folder / "large.xml", events(10 * EVENTS))
    noise = (each for at, each in enumerate(events(10 * EVENTS)) if at < EVENTS or at % 10)
    noisy = write_xml(folder / "noisy.xml", noise)
    replay(small, watched)  # Imports and caches are not part of the rate.
    pairs = [(_rate(small, [watched] * 5), _rate(large, [watched])) for _ in range(REPEATS)]
    memory = "Replay of XML, peak Python heap"
    return {
        "Replay of XML, parsing included, 10% of events hitting a windowed rule": (
            [rate for _, rate in pairs],
            "events/s",
        ),
        f"Replay of XML, time for {10 * EVENTS:,} events over that for {EVENTS:,}": (
            [10 * few / many for few, many in pairs],
            "times",
        ),
        f"{memory}, {EVENTS:,} events": ([_peak(small, watched)], "MiB"),
        f"{memory}, a file nine times as large with no more hits": ([_peak(noisy, watched)], "MiB"),
        f"{memory}, ten times the events and hits": ([_peak(large, watched)], "MiB"),
    }


def _evtx_rows() -> dict[str, tuple[list[float], str]]:
    real = SHARED / "event-logs" / "System.evtx"
    if not real.is_file():
        print(f"Replay of .evtx is skipped: {real} does not exist.", file=sys.stderr)
        return {}
    # These two ids are 20% and 0.5% of the log, and it is replayed for each in turn.
    sites = [site(1, "System", "Service Control Manager", id, "start") for id in (7040, 7045)]
    label = "Replay of a real .evtx, parsing included, 10% of events hitting a windowed rule"
    return {label: ([_rate(real, sites * 3) for _ in range(REPEATS)], "events/s")}


def measure() -> dict[str, tuple[list[float], str]]:
    with TemporaryDirectory() as folder:
        return _evtx_rows() | _xml_rows(Path(folder))
