"""`pause`, `cancel` and `settle`, and the undos that they bear on."""

import pytest

from remediator.store import undos
from tests.runs.playbooks import add_flag_action, by_hand, flag, manual, step, touch


@pytest.mark.parametrize("option", [("--node", ""), ("--playbook", ""), ("--for", "9999999d")])
def test_a_pause_that_could_not_hold_is_refused(site, option):
    assert (site.run("pause", *option).code, site.rows("pauses")) == (2, [])


def test_a_pause_works_while_a_playbook_is_broken(site):
    """A daemon is then still acting, on the last good version."""
    assert site.rows("pauses") == []
    site.write("playbooks/fix.yaml", "name: fix\nstepz: []\n")
    assert site.run("pause").code == 0
    assert site.run("pause", "--node", "print01").code == 0
    assert site.run("pause", "--playbook", "fix").code == 0
    reaches = [(row.node, row.playbook) for row in site.rows("pauses")]
    assert reaches == [(None, None), ("PRINT01", None), (None, "fix")]
    assert "No incident, run or approval" in site.run("cancel", "r-1").err


def test_a_pause_can_be_lifted_after_its_node_and_playbook_have_gone(site):
    site.add(manual())
    assert site.run("pause", "--node", "print01", "--playbook", "fix").code == 0
    site.write("inventory/nodes.yaml", {"nodes": {}})
    (site.folder / "playbooks" / "fix.yaml").unlink()
    assert "has no node PRINT02" in site.run("resume", "--node", "PRINT02").err
    assert "are resumed" in site.run("resume", "--node", "PRINT01", "--playbook", "fix").out
    assert site.run("status", "--json").json["pauses"] == []


def test_a_pause_never_guesses_where_the_state_is(site):
    assert site.rows("pauses") == []
    site.set(databse="postgresql://db/remediator")
    ran = site.run("pause")
    assert (ran.code, "databse" in ran.err, site.rows("pauses")) == (2, True, [])


def test_timed_undos_go_latest_first_and_cancel_stops_one_that_has_begun(site, driven):
    add_flag_action(site)
    (site.folder / "spool" / "inner").mkdir()
    site.add(manual(flag(undo_after="1h"), flag("{{ folder }}/inner", undo_after="1h")))
    run = by_hand(site).json["id"]
    with site.db.read() as tx:
        second, first = undos.of_run(tx, run)
    assert first.due_at < second.due_at
    driven.reload()
    begun = []
    for undo in (first, second):
        site.db.sources.clock = lambda undo=undo: undo.due_at
        driven.engine.take_over()
        driven.engine.tick()
        begun.append([row.operation for row in site.rows("undos") if row.undo_run])
    assert "Called off" in site.run("cancel", run).out
    assert [row.outcome for row in site.rows("runs", kind="timed_undo")] == ["cancelled"]
    assert [(row.due_at, row.undo_run) for row in site.rows("undos")] == [(None, None)] * 2
    assert begun == [[], [second.operation]]


def test_an_unknown_attempt_that_no_retry_repeats_stays_to_be_settled_and_put_back(site):
    add_flag_action(site)
    retried = flag(undo_after="1h", idempotent=True, retry={"attempts": 2, "wait": "1ms"})
    site.add(manual(retried, step(risk="low")))
    touch(site, "die")
    run = by_hand(site).json["id"]
    assert [each["action"] for each in site.run("status", "--json").json["unknown"]] == ["flag"]
    assert site.run("settle", run, "--applied", "--reason", "the flag is up").code == 0
    assert (len(site.run("status", "--json").json["undos"]), site.rows("locks")) == (1, [])
