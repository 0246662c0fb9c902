"""Mistakes in blocks, loops, waits and failure paths."""

import pytest

from tests.harness import TestSite

START = "action: service.start, with: {name: a}"
SCRIPT = "action: powershell, with: {script: a}"
ONE = f"steps: [{{{START}}}]\n"

MISTAKES = [
    ("steps: [{when: x}]", 2, "needs exactly one of `action`, `steps`, `wait`, `wait_until`"),
    (f"steps: [{{{START}, wait: 1s}}]", 2, "needs exactly one of"),
    (f"steps: [{{for_each: [a], steps: [{{{START}}}]}}]", 2, "`for_each` does not go with `steps`"),
    ("steps:\n- steps:\n  - wait: 1s\n  - action: nope", 5, "unknown action `nope`"),
    ("steps: [{wait: 5}]", 2, "is not a duration"),
    ("steps: [{wait_until: {probe: nope, above: 0}}]", 2, "unknown probe `nope`"),
    (f"steps: [{{{START}, for_each: WAS}}]", 2, "give a list, such as [WAS, W3SVC]"),
    ('steps: [{action: service.start, with: {name: "{{ item }}"}}]', 2, "unknown variable `item`"),
    (f"steps: [{{{START}, read_only: true}}]", 2, "service.start is not declared `read_only`"),
    (f"steps: [{{{SCRIPT}, collect: 'D:\\{{{{ x }}}}\\a'}}]", 2, "cannot be a template"),
    (f"steps: [{{{SCRIPT}, collect: 'D:\\*\\a.log'}}]", 2, "name one folder"),
    (f"steps: [{{{SCRIPT}, collect: 'D:\\a\\..\\*'}}]", 2, "a full path with no `..`"),
    (f"steps: [{{{SCRIPT}, collect: 'logs\\*'}}]", 2, "a full path"),
    (f"steps: [{{{SCRIPT}, read_only: true, rollback: {{{START}}}}}]", 2, "changes nothing"),
    (f"steps: [{{{SCRIPT}, rollback: {{{START}, node: B}}}}]", 2, "runs where its step did"),
    (f"steps:\n- {{{SCRIPT},\n   rollback: {{action: nope}}}}", 4, "unknown action `nope`"),
    (
        f"steps: [{{id: a, {SCRIPT}, rollback:"
        ' {action: service.start, with: {name: "{{ steps.a.output }}"}}}]',
        2,
        "a rollback is approved before its step runs",
    ),
    (f"{ONE}on_failure: rolback", 3, "write `rollback`, or a list of steps"),
    (f"{ONE}on_failure:\n- wait: 1s\n- {{{START}, risk: huge}}", 5, "`risk` should be"),
    (f"{ONE}finally: [{{{SCRIPT}, rollback: {{{START}}}}}]", 3, "is never put back"),
    (f"{ONE}finally: [{{{START}, when: steps.b.changed}}]", 3, "no earlier step has the id `b`"),
    (f"steps: [{{id: a, {START}}}]\nfinally: [{{id: a, {START}}}]", 3, "has the id `a` too"),
]


@pytest.mark.parametrize(("text", "line", "cause"), MISTAKES)
def test_a_mistake_is_reported_once_at_its_line(tmp_path, text, line, cause):
    ran = TestSite(tmp_path, {"nodes": {"A": {}}}, f"name: p\n{text}\n").run("check")
    [reported] = [each for each in ran.err.splitlines() if "p.yaml" in each]
    assert (ran.code, f"p.yaml:{line}:" in reported, cause in reported) == (2, True, True), reported
