"""Event logs that wrap and can be cleared, their replication in a cluster, and the node's clock."""

import itertools
import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta, timezone
from html import escape

from remediator.lab.base import Part, Refusal, Row, ServerBase, answers, wmi_class

# An EventRecord's Level, the classic EntryType, WMI's EventType, and an InstanceId's top two bits.
_LEVELS = {
    "critical": (1, 1, 1, 3),
    "error": (2, 1, 1, 3),
    "warning": (3, 2, 2, 2),
    "information": (4, 4, 3, 1),
}
_XPATH = re.compile(r"\*\[System\[(.+)\]\]")
_RECORD_TEST = re.compile(r"EventRecordID(>=|<=|=)(\d+)")
_CHOICES = re.compile(r"\(Event(Record)?ID=\d+( or Event(Record)?ID=\d+)*\)")
_STALE = (
    "The query result is stale or invalid. This may be due to the log being cleared or rolling"
    " over after the query result was created."
)
_ZONE = timezone(timedelta(hours=-5))
_EPOCH = datetime.fromtimestamp(0, UTC)


@dataclass(frozen=True)
class Entry:
    source: str
    id: int
    level: str
    params: tuple[str, ...]
    message: str | None
    """None if the message cannot be rendered, as when the source's message file is missing."""
    computer: str
    time: float
    names: tuple[str, ...] = ()
    """The names of `params`, which only the event's XML shows."""
    user_data: bool = False


@dataclass
class Log:
    name: str
    capacity: int = 2_000_000
    denied: bool = False
    oldest: int = 1
    """The number of the first entry."""
    entries: list[Entry] = field(default_factory=list)
    clearings: int = 0

    def append(self, entry: Entry, count: int = 1) -> None:
        self.entries += [entry] * count
        overwritten = max(len(self.entries) - self.capacity, 0)
        del self.entries[:overwritten]
        self.oldest += overwritten

    def clear(self) -> None:
        self.entries.clear()
        self.oldest = 1
        self.clearings += 1


class Query:
    """A place in a log. Once that place is cleared or overwritten, every read of it fails."""

    def __init__(
        self, log: Log, xpath: str, records: range, choices: set[tuple[str, int]] | None
    ) -> None:
        self.log, self.xpath = log, xpath
        self._left, self._choices, self._clearings = records, choices, log.clearings

    @property
    def is_stale(self) -> bool:
        overwritten = bool(self._left) and self._left[0] < self.log.oldest
        return overwritten or self._clearings != self.log.clearings

    def take(self, count: int | None) -> list[int]:
        records = list(itertools.islice(filter(self._matches, self._left), count))
        passed = self._left.index(records[-1]) + 1 if len(records) == count else len(self._left)
        self._left = self._left[passed:]
        return records

    def _matches(self, record: int) -> bool:
        if record < self.log.oldest or self._choices is None:
            return record >= self.log.oldest
        id = self.log.entries[record - self.log.oldest].id
        return ("EventID", id) in self._choices or ("EventRecordID", record) in self._choices


class EventLogs(Part):
    def __init__(self, server: ServerBase) -> None:
        super().__init__(server)
        self.logs = {name.lower(): Log(name) for name in ("Application", "Security", "System")}
        self.skew = 0.0
        """This server's clock minus the real one. `Get-Date` obeys it."""
        self.classic = server.profile.windows.version < (6, 0)
        self.replicates = self.classic and bool(server.profile.cluster)
        self.queries: dict[int, Query] = {}
        """The queries that scripts have opened and not disposed of."""
        self.meanwhile: Callable[[str, str], object] = lambda step, xpath: None
        """Called just before a `query` is made, and before each `next` batch of its results."""
        self._handles = itertools.count(1)

    def __getitem__(self, name: str) -> Log:
        return self.logs.setdefault(name.lower(), Log(name))

    def write(
        self,
        log: str,
        source: str,
        id: int,
        level: str = "error",
        params: Sequence[str] = (),
        message: str | None = "",
        *,
        ago: float = 0,
        count: int = 1,
        data: Mapping[str, str] | None = None,
        user_data: bool = False,
    ) -> None:
        """`data` gives named values in place of `params`, as EventData or else as UserData."""
        values, names = tuple(data.values() if data else params), tuple(data or ())
        written = self.now() - ago
        written = int(written) if self.classic else written
        entry = Entry(
            source, id, level, values, message, self.server.name, written, names, user_data
        )
        with self.lab.lock:
            for server in self.lab.servers.values() if self.replicates else [self.server]:
                server.part(EventLogs)[log].append(entry, count)

    @answers("clock.now")
    def now(self) -> float:
        return time.time() + self.skew

    @answers("events.logs")
    def listing(self) -> list[str]:
        return [log.name for log in self.logs.values()]

    @answers("events.extent")
    def extent(self, name: str) -> Row:
        log = self._open(name)
        return {"name": log.name, "oldest": log.oldest, "count": len(log.entries)}

    @answers("events.slice")
    def slice(self, name: str, position: int, count: int) -> list[Row]:
        log = self._open(name)
        positions = range(len(log.entries))[position : position + count] if position >= 0 else ()
        return [_row(log, at) for at in positions]

    @answers("events.query")
    def query(self, name: str, xpath: str, oldest: bool, count: int | None) -> list[Row]:
        query = self._query(name, xpath, oldest)
        return [_row(query.log, record - query.log.oldest) for record in query.take(count)]

    @answers("events.open")
    def open_query(self, name: str, xpath: str, oldest: bool) -> int:
        self.queries[handle := next(self._handles)] = self._query(name, xpath, oldest)
        return handle

    @answers("events.next")
    def next_events(self, handle: int, count: int) -> list[Row]:
        query = self.queries[handle]
        self.meanwhile("next", query.xpath)
        if query.is_stale:
            raise Refusal(_STALE, "EventLogReadingException")
        return [_event_record(query.log, record) for record in query.take(count)]

    @answers("events.close")
    def close_query(self, handle: int) -> None:
        self.queries.pop(handle, None)

    @answers("events.check_platform")
    def check_platform(self) -> None:
        if self.classic:
            text = "Operation is not supported on this platform."
            raise Refusal(text, "PlatformNotSupportedException")

    def _query(self, name: str, xpath: str, oldest: bool) -> Query:
        """The only XPath supported is ranges of EventRecordID, and a list of ids and records."""
        self.meanwhile("query", xpath)
        log = self._open(name)
        first, last, choices = log.oldest, log.oldest + len(log.entries) - 1, None
        invalid = Refusal("The specified query is invalid", "EventLogException")
        system = _XPATH.fullmatch(xpath)
        if xpath != "*" and (not system or xpath.count("Event") > 20):
            raise invalid
        for test in system[1].split(" and ") if system else ():
            if bound := _RECORD_TEST.fullmatch(test):
                first = first if bound[1] == "<=" else max(first, int(bound[2]))
                last = last if bound[1] == ">=" else min(last, int(bound[2]))
            elif _CHOICES.fullmatch(test):
                choices = {(field, int(n)) for field, n in re.findall(r"(\w+)=(\d+)", test)}
            else:
                raise invalid
        return Query(log, xpath, range(first, last + 1)[:: 1 if oldest else -1], choices)

    @wmi_class("Win32_NTEventlogFile")
    def files(self) -> list[Row]:
        return [
            {"LogfileName": log.name, "NumberOfRecords": len(log.entries)}
            for log in self.logs.values()
        ]

    @wmi_class("Win32_NTLogEvent")
    def wmi_events(self) -> list[Row]:
        return [
            {
                "Logfile": log.name,
                "RecordNumber": record,
                "SourceName": entry.source,
                "EventCode": entry.id,
                "EventType": _LEVELS[entry.level][2],
                "ComputerName": entry.computer,
                "TimeGenerated": wmi_time(entry.time),
                "InsertionStrings": entry.params or None,
                "Message": entry.message,
            }
            for log in self.logs.values()
            for record, entry in reversed(list(enumerate(log.entries, log.oldest)))
        ]

    def _open(self, name: str) -> Log:
        if name.lower() not in self.logs:
            text = f'There is not an event log on the localhost computer that matches "{name}".'
            raise Refusal(text, "NoMatchingLogsFound")
        if self[name].denied:
            raise Refusal("Attempted to perform an unauthorized operation.", "LogInfoUnavailable")
        return self[name]


def wmi_time(at: float) -> str:
    return f"{datetime.fromtimestamp(at, _ZONE):%Y%m%d%H%M%S.%f}-300"


def _row(log: Log, position: int) -> Row:
    entry = log.entries[position]
    level, entry_type, _, severity = _LEVELS[entry.level]
    return vars(entry) | {
        "record": log.oldest + position,
        "time": int(entry.time * 1000),
        "level": level,
        "entry_type": entry_type,
        "instance": severity << 30 | entry.id,
    }


def _event_record(log: Log, record: int) -> Row:
    entry = log.entries[record - log.oldest]
    written = _EPOCH + timedelta(milliseconds=int(entry.time * 1000))
    return {
        "RecordId": record,
        "Id": entry.id,
        "Level": _LEVELS[entry.level][0],
        "ProviderName": entry.source,
        "MachineName": f"{entry.computer.lower()}.lab.example",
        # .NET turns a time that has an offset into local time.
        "TimeCreated": written.isoformat(),
        "Properties": [{"Value": value} for value in entry.params],
        "LabMessage": entry.message,
        "LabXml": _xml(entry),
    }


def _xml(entry: Entry) -> str:
    """EventData names a value with an attribute, and UserData with an element of its own."""
    texts = map(escape, entry.params)
    if not entry.names:
        fields = "".join(f"<Data>{text}</Data>" for text in texts)
    else:
        form = "<{0}>{1}</{0}>" if entry.user_data else "<Data Name='{0}'>{1}</Data>"
        fields = "".join(map(form.format, entry.names, texts))
    # Exchange's own channels put their fields under UserData.
    if entry.user_data or entry.source.startswith("Microsoft-Exchange-"):
        data = f"<UserData><EventXML xmlns='myNs'>{fields}</EventXML></UserData>"
    else:
        data = f"<EventData>{fields}</EventData>"
    return (
        "<Event xmlns='http://schemas.microsoft.com/win/2004/08/events/event'><System>"
        f"<Provider Name='{entry.source}'/><EventID>{entry.id}</EventID></System>{data}</Event>"
    )
