"""`remediate check`: all that loading checks, and what other commands leave until they need it."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from remediator.config.load import read_site
from remediator.config.playbook_test_files import files_under, read_tests
from remediator.config.site import Site
from remediator.config.site_checks import Reading, check_vars, inventory_vars
from remediator.config.uses import DISCOVERED, vars_of
from remediator.model.errors import UserError
from remediator.syntax.document import Document, Place
from remediator.syntax.problems import Problem, nearest, short
from remediator.syntax.secrets import REFERENCE, Secret, look_up

Doubt = tuple[Document, Place, str]


@dataclass(frozen=True)
class Findings:
    site: Site
    errors: list[Problem]
    warnings: list[Problem]
    """Allowed, but probably not what was meant."""


def check_site(path: Path) -> Findings:
    reading = read_site(path)
    check_vars(reading, manual=True)
    _check_secrets(reading)
    _check_certificates(reading)
    _check_notify(reading)
    if not reading.problems:  # A playbook with an error would look unknown to its tests.
        read_tests(files_under(reading.site.settings.playbooks), reading.site, reading.problems)
    # With a part of the site unread, much else would look unused.
    found = [] if reading.problems else [*_groups(reading), *_vars(reading), *_votes(reading)]
    warnings = {Problem(doc.path, doc.find(place)[0].line, cause) for doc, place, cause in found}
    return Findings(reading.site, sorted(set(reading.problems)), sorted(warnings))


def _check_secrets(reading: Reading) -> None:
    for document in [reading.settings, *reading.inventory.documents]:
        for line, text in document.references:
            for name in REFERENCE.findall(text):
                try:
                    look_up(name)
                except UserError as error:
                    reading.problems.append(Problem(document.path, line, str(error)))


def _check_certificates(reading: Reading) -> None:
    for node in reading.site.inventory.nodes.values():
        for key, path in (("ca", node.ca), ("certificate", node.certificate)):
            if path and not path.is_file():
                reading.inventory.report(node.name, key, f"`{key}`: there is no file {short(path)}")


def _check_notify(reading: Reading) -> None:
    settings = reading.site.settings
    urls: list[tuple[Place, Secret]] = [
        (("notify", at), route.url) for at, route in enumerate(settings.routes) if route.url
    ]
    for at, route in enumerate(settings.routes):
        if route.chat and getattr(settings, route.chat) is None:
            cause = f"this route needs `{route.chat}` at the top of the settings, with its tokens"
            reading.settings.report(("notify", at), cause)
    for name, approver in settings.approvers.items():
        if approver.notify:
            urls.append((("approvers", name, "notify"), approver.notify))
    for place, url in urls:
        try:
            text = url.reveal()
        except UserError:
            continue  # Reported with the other secrets.
        if not _apprise_takes(text):
            cause = (
                "`notify`: apprise does not accept this URL; "
                "compare it with the service's page in apprise's documentation"
            )
            reading.settings.report(place, cause)


def _apprise_takes(url: str) -> bool:
    import apprise  # Slow to import, and many sites being checked have no URL yet.

    # Its complaints quote the URL, which is a secret.
    logging.getLogger("apprise").setLevel(logging.CRITICAL + 1)
    return bool(apprise.Apprise().add(url))


def _groups(reading: Reading) -> Iterator[Doubt]:
    site = reading.site
    real = {group.casefold(): group for n in site.inventory.nodes.values() for group in n.groups}
    named: list[tuple[Document, Place, list[str] | None]] = [
        *(
            (reading.settings, ("policy", "overrides", at, "groups"), override.groups)
            for at, override in enumerate(site.settings.policy.overrides)
        ),
        *(
            (reading.settings, ("guards", "maintenance", at, "groups"), window.groups)
            for at, window in enumerate(site.settings.guards.maintenance)
        ),
        *(
            (reading.settings, ("notify", at, "groups"), route.groups)
            for at, route in enumerate(site.settings.routes)
        ),
        *(
            (reading.settings, ("approvers", name, "groups"), approver.groups)
            for name, approver in site.settings.approvers.items()
        ),
        *(
            (document, ("groups", name), [name])
            for document, name in reading.inventory.homes["groups"].values()
        ),
    ]
    for document, place, groups in named if site.inventory.nodes else []:
        for group in groups or []:
            if group.casefold() not in real:
                yield (
                    document,
                    place,
                    f"no node is in the group `{group}`{_guess(group, real.values())}",
                )


def _guess(word: str, choices: Iterable[str]) -> str:
    near = nearest(word, choices)
    return f"; did you mean `{near}`?" if near else ""


def _vars(reading: Reading) -> Iterator[Doubt]:
    known = set(DISCOVERED).union(*map(vars_of, reading.site.playbooks.values()))
    for document, place, key in inventory_vars(reading):
        if "." not in key and key not in known:
            yield document, place, f"no playbook uses the var `{key}`{_guess(key, known)}"


def _votes(reading: Reading) -> Iterator[Doubt]:
    policy, approvers = reading.site.settings.policy, reading.site.settings.approvers
    places = [("policy",), *(("policy", "overrides", at) for at in range(len(policy.overrides)))]
    for place, terms in zip(places, [policy, *policy.overrides], strict=True):
        for risk, needed in terms.quorum.items():
            able = sum(each.max_risk.rank >= risk.rank for each in approvers.values())
            if approvers and able < needed:
                cause = f"{risk} risk needs {needed} approvers, but `approvers` has {able}"
                cause += " who may answer it" if able < len(approvers) else ""
                yield reading.settings, (*place, "quorum", risk.value), cause
