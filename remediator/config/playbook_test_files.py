"""Finds and reads playbook tests, and checks that the names in them exist."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from remediator.config.alert_checks import is_ladders_alert
from remediator.config.document import Document, Place
from remediator.config.load import is_test, yaml_files
from remediator.config.playbook import Playbook
from remediator.config.playbook_tests import PlaybookTests, Scenario
from remediator.config.problems import Problem
from remediator.config.site import Site
from remediator.config.template_uses import conditions, vars_of
from remediator.config.var_checks import ANY_NODE, TemplateChecker
from remediator.detect.alerts import alert_conditions
from remediator.detect.conditions.keys import ProbeKeys
from remediator.model.text import hint


@dataclass(frozen=True)
class Test:
    file: Path
    line: int
    playbook: Playbook
    scenario: Scenario
    """The scenario, with the file's top-level `answers` merged in."""


def files_under(playbooks: Path) -> list[Path]:
    return [file for file in yaml_files(playbooks) if is_test(file, playbooks)]


def read_tests(paths: Iterable[Path], site: Site, problems: list[Problem]) -> list[Test]:
    return [test for path in paths for test in _read(Document(path, problems), site)]


def _read(document: Document, site: Site) -> list[Test]:
    data = document.data(PlaybookTests)
    if isinstance(data, dict):
        data.setdefault("playbook", document.path.stem.removesuffix(".test"))
    written = document.validate(PlaybookTests, data)
    document.report_ambiguous()
    if written is None:
        return []
    playbook = site.playbooks.get(written.playbook)
    if playbook is None:
        cause = f"no playbook is named `{written.playbook}`{hint(written.playbook, site.playbooks)}"
        document.report(["playbook"], cause)
        return []
    checker = _Checker(document, site, playbook)
    for name in written.answers:
        checker.step(("answers", name), name)
    tests = []
    for at, scenario in enumerate(written.tests):
        if scenario.name in (earlier.name for earlier in written.tests[:at]):
            document.report(("tests", at, "name"), "an earlier test has this name too")
        checker.scenario(("tests", at), scenario)
        whole = scenario.model_copy(update={"answers": written.answers | scenario.answers})
        tests.append(Test(document.path, document.find(("tests", at))[0].line, playbook, whole))
    return tests


class _Checker:
    """Checks the names in a test. A misspelt name would be ignored, and the test prove nothing."""

    def __init__(self, document: Document, site: Site, playbook: Playbook) -> None:
        self._document, self._site, self._playbook = document, site, playbook
        self._takes_alerts = bool(alert_conditions(playbook.trigger))
        self._ways = site.playbook_paths(playbook)
        books = [way[-1] for way in self._ways]
        self._actions = {keys.action for book in books for _, keys in book.every_action()}
        ids = {each.step.id for book in books for each in book.every_step() if each.step.id}
        self._steps = self._actions | ids
        self._probes: dict[str, set[str]] = {}
        for book, (place, leaf) in ((x, found) for x in books for found in conditions(x)):
            if isinstance(leaf, ProbeKeys) and (book is playbook or "wait_until" in place):
                own = book.probes.get(leaf.probe_name)
                given = [*leaf.with_, *(own.parameters if own else ())]
                self._probes.setdefault(leaf.probe_name, set()).update(given)

    def _among(self, place: Place, name: str, known: Collection[str], what: str) -> bool:
        if name not in known:
            cause = f"{self._playbook.name} {what} `{name}`{hint(name, known)}"
            self._document.report(place, cause)
        return name in known

    def step(self, place: Place, name: str) -> None:
        self._among(place, name, self._steps, "has no action or step")

    def scenario(self, place: Place, scenario: Scenario) -> None:
        for name in scenario.answers:
            self.step((*place, "answers", name), name)
        for at, entry in enumerate(scenario.timeline):
            here = (*place, "timeline", at)
            if entry.after is not None:
                self.step((*here, "after"), entry.after)
            if entry.node is not None:
                names = scenario.node_names(self._playbook.scope)
                self._among((*here, "node"), entry.node, names, "has no test node named")
            if entry.alert and not self._takes_alerts:
                cause = f"{self._playbook.name} has no `alert` condition in its trigger"
                self._document.report((*here, "alert"), cause)
            if entry.resolves is not None:
                sent = {x.alert.name for x in scenario.timeline if x.alert}
                self._among((*here, "resolves"), entry.resolves, sent, "is sent no alert named")
            probe = entry.probe
            if probe is not None and self._among(here, probe, self._probes, "reads no probe"):
                for name in entry.with_:
                    self._among(here, name, self._probes[probe], f"gives {probe} no parameter")
        expect = scenario.expect
        for key, names in (
            ("asked", expect.asked),
            ("undone", expect.undone),
            ("actions", [x.action for x in expect.actions]),
        ):
            for name in names:
                self._among((*place, "expect", key), name, self._actions, "has no action")
        for name in scenario.guards.budgets:
            self._among((*place, "guards", "budgets", name), name, self._actions, "has no action")
        self._vars(place, scenario)

    def _vars(self, place: Place, scenario: Scenario) -> None:
        known = {
            key
            for way in self._ways
            for name in vars_of(way[-1])
            for key in (name, *(f"{each.name}.{name}" for each in way))
        }
        for name in scenario.vars:
            self._among((*place, "vars", name), name, known, "has no var")
        for way in self._ways:
            context = self._site.context(way, ANY_NODE, scenario.vars)
            for fault in TemplateChecker(way[-1], self._site.catalogue).faults(context):
                if is_ladders_alert(self._playbook, fault):
                    continue
                lacks = f"needs a value for `{fault.missing}`; give it under the test's `vars`"
                cause = f" {lacks}" if fault.missing else f": {fault.cause}"
                self._document.report((*place, "vars"), way[-1].name + cause)
