"""Validates the options of `replay`: which playbooks to use, and how to read the files."""

import io
from zoneinfo import ZoneInfo

from remediator.config.load import playbook_or_file
from remediator.config.site import Site, parse_vars
from remediator.model import calendar
from remediator.model.errors import UserError
from remediator.model.text import hint
from remediator.replay.backtest import Selection
from remediator.replay.exports import Options


def select(site: Site, names: list[str], pairs: list[str], node: str | None) -> Selection:
    chosen = {}
    for name in names:
        playbook = playbook_or_file(name, site)
        if not playbook.trigger:
            raise UserError(f"{playbook.name} has no `trigger`, so there is nothing to replay.")
        chosen[playbook.name] = playbook
    if pairs and len(chosen) != 1:
        raise UserError("--var needs exactly one --playbook, whose vars it sets.")
    playbooks = list(chosen.values()) or [each for each in site.playbooks.values() if each.trigger]
    variables = parse_vars(pairs, playbooks[0], site) if pairs else None
    return Selection(playbooks, bool(chosen), node, variables)


def file_options(
    zone: str | None, day_first: bool | None, encoding: str | None, counters: dict[str, str]
) -> Options:
    try:
        known_zone = ZoneInfo(calendar.zone(zone)) if zone else None
        io.TextIOWrapper(io.BytesIO(), encoding or "utf-8")
    except ValueError as error:
        raise UserError(f"--zone: {error}") from None
    except LookupError:
        raise UserError(f"--encoding: {encoding} is not a code page, such as cp1252.") from None
    return Options(known_zone, day_first, encoding, counters)


def counters_for(pairs: list[str], site: Site, selection: Selection) -> dict[str, str]:
    probes = [
        *site.catalogue.probes,
        *(name for each in selection.playbooks for name in each.probes),
    ]
    chosen = dict(pair.partition("=")[::2] for pair in pairs)
    for probe, counter in chosen.items():
        if not counter:
            raise UserError("Write --counter as PROBE=COUNTER, as in 'queue.local=Local Queue'.")
        if probe not in probes:
            raise UserError(f"--counter: no probe is named {probe}{hint(probe, probes)}")
    return chosen
