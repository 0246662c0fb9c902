"""Decides when a source is read, and whether the site uses its newest list or its last good one."""

from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Literal

from remediator.config.imports import passwords, saved
from remediator.config.imports.entry import Import
from remediator.config.imports.listing import Listing, SourceFailed, some_of
from remediator.config.imports.saved import Saved
from remediator.config.imports.source import TIMEOUT, Source
from remediator.model.errors import UserError
from remediator.model.text import counted

MOST_LOST = 0.25
"""The share of its hosts that a list may lose at once. It may always lose one, unless the last."""
SHORT_TIMEOUT = 10.0
"""How long a command that stops things waits for a source that has never been read."""


@dataclass(frozen=True)
class Reading:
    """How one load of the site treats its imports."""

    when: Literal["never_read", "edited", "always"] = "edited"
    """Which sources are read. The others give their saved lists."""
    store: bool = True
    accept: bool = False
    """Whether a list that has shrunk is taken."""
    objection: str | None = None
    """What is wrong with the site under the newest lists. If it is set, the last good ones stay."""


USUAL = Reading()
HURRIED = Reading("never_read")
"""For the commands that stop things."""


@dataclass(frozen=True)
class Trouble:
    kind: Literal["failed", "shrunk", "invalid"]
    text: str


@dataclass(frozen=True)
class Imported:
    """An entry of `import`, with the list that the site uses for it."""

    entry: Import
    source: Source
    saved: Saved
    listing: Listing | None
    """None if the source has never given a list."""
    trouble: Trouble | None = None
    unusable: dict[str, list[str]] = field(default_factory=dict)
    """The names of the listed hosts that could not be made into nodes, by the reason."""

    @property
    def is_new(self) -> bool:
        """Whether the site uses a list that is not yet the last good one."""
        return self.listing is not None and self.listing is self.saved.new

    @property
    def absent(self) -> set[str]:
        """The case-folded names of hosts that the source has dropped, or that are left out."""
        former = self.saved.after_taking(self.listing).former if self.listing else []
        left_out = self.listing.left_out.values() if self.listing else ()
        return {*former, *(name.casefold() for names in left_out for name in names)}

    @property
    def left_out(self) -> dict[str, list[str]]:
        return (self.listing.left_out if self.listing else {}) | self.unusable

    @property
    def objections(self) -> list[str]:
        """Why a new list cannot be used, if too many hosts have changed into ones that cannot be
        nodes. They are still listed, but would go unwatched just as if they were lost."""
        if not (self.is_new and self.listing and (good := self.saved.good)):
            return []
        before = {host.name.casefold(): host for host in good.hosts}
        changed = {k for x in self.listing.hosts if before.get(k := x.name.casefold(), x) != x}
        lost = [x for names in self.unusable.values() for x in names if x.casefold() in changed]
        return self.warnings(self.unusable, "left out") if _are_too_many(lost, good) else []

    def warnings(self, hosts_by_text: dict[str, list[str]], verb: str) -> list[str]:
        """As in `hosts.ini: left out 1 host (OLD01): the computer is disabled`."""
        name = self.source.name
        return [f"{name}: {verb} {some_of(x)}: {text}" for text, x in hosts_by_text.items()]


def imported(entry: Import, source: Source, reading: Reading) -> Imported:
    now = _read_if_due(source, reading)
    passwords.expect(source, now.stamp)
    good, new = now.good, now.new
    if not good:
        trouble = Trouble("failed", f"{source.name}: {now.failure}") if now.failure else None
        return Imported(entry, source, now, new, trouble)
    stays = f"Its last good list, of {counted(len(good.hosts), 'host')}, stays in use"
    if now.failure:
        trouble = Trouble("failed", f"{source.name} cannot be read. {stays}. Cause: {now.failure}")
    elif new and _are_too_many(lost := _missing(good, new), good) and not reading.accept:
        remedy = "If they are meant to go, run `remediate inventory --accept`."
        text = f"{source.name} has suddenly lost {some_of(lost)}. {stays}. {remedy}"
        trouble = Trouble("shrunk", text)
    elif new and reading.objection:
        text = f"The new list in {source.name} does not fit the site. {stays}"
        trouble = Trouble("invalid", f"{text}. Correct this: {reading.objection}")
    else:
        return Imported(entry, source, now, new or good)
    return Imported(entry, source, now, good, trouble)


def keep(taken: Imported, *, must: bool) -> None:
    """Makes a new list the last good one, once the site has proved valid with it.

    Unless it `must` be done now, a later load can do it just as well.
    """

    def take(now: Saved) -> Saved:
        # Another load may have kept a later list meanwhile.
        is_next = now.good == taken.saved.good
        return now.after_taking(taken.listing) if is_next and taken.listing else now

    try:
        saved.change(taken.source, take)
    except OSError as error:
        if must:
            raise _cannot_save(taken.source, error) from None


def refresh(source: Source) -> None:
    """Reads the source, for the next load of the site."""
    try:
        with saved.locked(source, "reading", TIMEOUT):
            stamp, result = _read(source, TIMEOUT)
            saved.change(source, lambda now: now.after_reading(stamp, result))
    except OSError as error:
        raise _cannot_save(source, error) from None


def _cannot_save(source: Source, error: OSError) -> UserError:
    return UserError(
        f"The list from {source.name} cannot be saved in {source.state}: {error.strerror}."
    )


def _missing(good: Listing, new: Listing) -> list[str]:
    left = {host.name.casefold() for host in new.hosts}
    return [host.name for host in good.hosts if host.name.casefold() not in left]


def _are_too_many(lost: list[str], good: Listing) -> bool:
    return len(lost) > max(1, MOST_LOST * len(good.hosts)) or 0 < len(lost) == len(good.hosts)


def _is_due(source: Source, now: Saved, reading: Reading) -> bool:
    if reading.when == "always" or not (now.good or now.new):
        return True
    return reading.when == "edited" and now.stamp != source.stamp()


def _read_if_due(source: Source, reading: Reading) -> Saved:
    before = saved.load(source)
    if not _is_due(source, before, reading):
        return before
    timeout = SHORT_TIMEOUT if reading.when == "never_read" else TIMEOUT
    # Nobody waits for another process's reading while there is a list to go on with.
    can_go_on = before.good and reading.when != "always"
    with ExitStack() as stack:
        if reading.store:
            with suppress(OSError):
                lock = saved.locked(source, "reading", 0 if can_go_on else timeout)
                is_mine, before = stack.enter_context(lock), saved.load(source)
                if (can_go_on and not is_mine) or not _is_due(source, before, reading):
                    return before
        stamp, result = _read(source, timeout)
        if reading.store:
            with suppress(OSError):
                return saved.change(source, lambda now: now.after_reading(stamp, result))
    return before.after_reading(stamp, result)


def _read(source: Source, timeout: float) -> tuple[str, Listing | str]:
    """The source's stamp, and its list or why it failed."""
    result: Listing | str
    # A file may be saved during the first reading, which others are relying on.
    for _ in range(2):
        stamp = source.stamp()
        try:
            contents = source.read(timeout)
            passwords.remember(source, contents, stamp)
            result = contents.listing
        except SourceFailed as error:
            result = str(error)
        if stamp == source.stamp():
            break
    return stamp, result
