"""Runs a playbook test, compares what happened with what was expected, and writes JSON or JUnit."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import groupby
from typing import Any
from xml.etree import ElementTree

from remediator.config.playbook_test_files import Test
from remediator.config.playbook_tests import Expectation, ExpectedAction
from remediator.config.problems import Problem, SiteError, short
from remediator.config.site import Site
from remediator.model.errors import UserError
from remediator.model.plans import Call
from remediator.model.text import one_line
from remediator.model.times import format_duration
from remediator.simulation.playbooks.nodes import includes
from remediator.simulation.playbooks.player import Player
from remediator.simulation.playbooks.story import Happened


@dataclass(frozen=True)
class Difference:
    key: str
    expected: str
    actual: str


@dataclass(frozen=True)
class Result:
    playbook: str
    name: str
    file: str
    line: int
    differences: list[Difference]
    story: list[str]


def run_test(site: Site, test: Test) -> Result:
    try:
        happened = Player(site, test).play()
    except UserError as error:
        raise SiteError([Problem(test.file, test.line, str(error))]) from None
    return Result(
        test.playbook.name,
        one_line(test.scenario.name),
        one_line(str(short(test.file)), 1000),
        test.line,
        list(_differences(test.scenario.expect, happened)),
        [f"{format_duration(at):>7}  {line}" for at, line in happened.story],
    )


def _differences(expect: Expectation, happened: Happened) -> Iterator[Difference]:
    # Each call is cut down to the parameters that the test names, so that the two compare.
    wanted = [*expect.actions, *[None] * len(happened.actions)]
    story = "\n".join(line for _, line in happened.story).casefold()
    pairs: dict[str, tuple[list[Any], list[Any]]] = {
        "incidents": ([expect.incidents], [happened.incidents]),
        "asked": (expect.asked, happened.asked),
        "actions": (
            [_action(each.action, each.with_) for each in expect.actions],
            list(map(_as_asked, happened.actions, wanted)),
        ),
        "outcome": (expect.outcome, list(happened.outcomes.values())),
        "undone": (expect.undone, happened.undone),
        "says": (expect.says, [text for text in expect.says if text.casefold() in story]),
    }
    for key, (expected, actual) in pairs.items():
        if key in expect.model_fields_set and expected != actual:
            texts = (one_line(", ".join(map(str, x)), 2000) or "none" for x in (expected, actual))
            yield Difference(key, *texts)


def _as_asked(call: Call, wanted: ExpectedAction | None) -> str:
    if wanted is None or wanted.action != call.action:
        return call.action
    if includes(call.parameters, wanted.with_):
        return _action(call.action, wanted.with_)
    named = {key: value for key, value in call.parameters.items() if key in wanted.with_}
    return _action(call.action, named)


def _action(name: str, parameters: dict[str, Any]) -> str:
    return f"{name} {json.dumps(parameters, ensure_ascii=False)}" if parameters else name


def as_json(results: list[Result]) -> dict[str, Any]:
    tests = [{"ok": not result.differences} | asdict(result) for result in results]
    return {"ok": all(test["ok"] for test in tests), "tests": tests}


def as_junit(results: list[Result]) -> bytes:
    root = ElementTree.Element("testsuites", _counts(results))
    for playbook, group in groupby(results, key=lambda result: result.playbook):
        own = list(group)
        suite = ElementTree.SubElement(root, "testsuite", _counts(own), name=_xml(playbook))
        for result in own:
            names = {"classname": playbook, "name": result.name, "file": result.file}
            attributes = {key: _xml(text) for key, text in names.items()}
            case = ElementTree.SubElement(suite, "testcase", attributes, line=str(result.line))
            if lines := [
                f"{each.key}: expected {each.expected}; actual {each.actual}"
                for each in result.differences
            ]:
                failure = ElementTree.SubElement(case, "failure", message=_xml(lines[0]))
                failure.text = "\n".join(map(_xml, [*lines, "", *result.story]))
    ElementTree.indent(root)
    document: bytes = ElementTree.tostring(root, encoding="utf-8", xml_declaration=True)
    return document


def _counts(results: list[Result]) -> dict[str, str]:
    failures = sum(bool(result.differences) for result in results)
    return {"tests": str(len(results)), "failures": str(failures), "errors": "0"}


def _xml(text: str) -> str:
    """Replaces unprintable characters, because XML cannot represent most control characters."""
    return "".join(char if char.isprintable() else "\ufffd" for char in text)
