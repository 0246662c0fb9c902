"""A cleanup that was put off, beside the other things that happen meanwhile."""

from remediator.engine import advance, cleaning, ending
from remediator.ladder.spec import Operator
from remediator.ladder.specs import spec_for
from remediator.operator_commands.where import Where
from remediator.store import runs
from tests.runs.driven import Driven
from tests.runs.playbooks import add_flag_action, by_hand, flag, manual, touch
from tests.runs.runbooks import FAIL, HOLD, estate, said, say

ME = "{{ node.name }}"


def tidied(*steps, tidy=None, **keys):
    return manual(*steps, **{"finally": [tidy or say("tidy")]} | keys)


def pause_once_it_has_said(site, driven, text, node):
    driven.until(lambda: text in said(site))
    site.run("pause", "--node", node)


def test_a_rollout_waits_for_a_cleanup_that_was_put_off_and_counts_its_failure(endpoint, tmp_path):
    site = estate(endpoint, tmp_path, W1={}, W2={}, W3={})
    on_w2 = say("later", risk="high", when="node.name == 'W2'")
    site.add(tidied(say(ME), on_w2, tidy=say(f"tidy {ME}", FAIL, when="node.name == 'W1'")))
    with Driven(site) as driven:
        loaded, operator = driven.controller.site, Operator(name="postmaster", waits=True)
        about = {"id": "r-all", "kind": "manual", "operator": operator}
        nodes = loaded.inventory.nodes.values()
        specs = [spec_for(loaded, loaded.playbook("fix"), node, **about) for node in nodes]
        with site.db.write() as tx:
            runs.create(tx, Where(["W1", "W2", "W3"], batch="2").rollout_of(specs, site.db.now()))
        driven.pending()
        site.answer("approve")
        pause_once_it_has_said(site, driven, "W1", "W1")
        driven.until(lambda: any(x.owed for x in site.rows("runs")))
        site.run("resume", "--node", "W1")
        assert driven.ended("r-all").outcome == "failed"
    assert ("tidy W1" in said(site), "W3" in said(site)) == (True, False)
    assert site.run("show", "r-all", "--json").json["nodes"][0]["outcome"] == "failed"


def test_finish_keeps_to_at_once(endpoint, tmp_path):
    site = estate(endpoint, tmp_path, PRINT01={}, LB01={})
    site.set(guards={"at_once": 1})
    site.add(tidied(say("a")))
    site.add(manual(say("other"), {"wait": "1h"}, name="other"))
    with Driven(site) as driven:
        run = driven.by_hand()
        pause_once_it_has_said(site, driven, "a", "PRINT01")
        assert driven.ended(run).owed
        driven.by_hand("other", "LB01")
        driven.until(lambda: "other" in said(site))
        site.run("resume", "--node", "PRINT01")
        with site.db.write() as tx:
            id = cleaning.start_by_hand(tx, run, Operator(name="postmaster")).id
        [cleanup] = driven.until(
            lambda: [x for x in site.rows("runs", id=id) if x.queued_at or x.ended_at]
        )
    assert (said(site), "at-once" in cleanup.waiting_for) == (["a", "other"], True)


def test_a_timed_undo_waits_for_the_rollback_of_a_later_change(site, driven):
    add_flag_action(site)
    steps = [flag(undo_after="1s"), say("b", rollback=say("unb")), say("c")]
    site.add(manual(*steps, on_failure="rollback"))
    run = driven.by_hand(yes=True)
    pause_once_it_has_said(site, driven, "b", "PRINT01")
    assert driven.ended(run).owed
    driven.until(lambda: all((x.due_at or 0) < site.db.now() for x in site.rows("undos")))
    site.run("resume", "--node", "PRINT01")
    driven.until(lambda: all(x.done_at for x in site.rows("undos")))
    assert [x.kind for x in site.rows("runs") if x.id != run] == ["cleanup"]


def test_a_run_that_is_set_aside_in_its_cleanup_repeats_nothing(site, driven, monkeypatch):
    def broken(run):
        raise ZeroDivisionError("a fault of ours")

    site.add(tidied(say("a")))
    monkeypatch.setattr(ending, "LONGEST_RETRY", 0.01)
    run = driven.by_hand()
    driven.until(lambda: len(site.rows("operations")) == 2)
    with monkeypatch.context() as patch:
        patch.setattr(advance, "_run_phase", broken)
        driven.ended(run)
    driven.until(lambda: not any(x.wake_at for x in site.rows("runs")))
    assert (said(site), len(site.rows("runs"))) == (["a", "tidy"], 1)
    assert any("`finally`, that will not run" in notice for notice in site.notices())


def test_an_undo_is_refused_while_an_earlier_one_has_an_unknown_result(site):
    site.add(manual(say("a", rollback=say("una", HOLD, timeout="2s"))))
    run = by_hand(site).json["id"]
    assert site.run("undo", run).code == 4
    again = site.run("undo", run)
    touch(site, "go")
    assert (again.code, "remediate settle" in again.err) == (2, True)
    assert len(site.rows("runs", kind="manual_undo")) == 1


def test_a_finally_that_is_denied_is_named_in_the_reason(site, driven):
    site.add(tidied(say("a", id="a"), tidy=say("{{ steps.a.output }}", risk="high")))
    run = driven.by_hand(waits=True)
    driven.pending()
    site.answer("deny")
    assert "fix (finally): Denied by" in driven.ended(run).reason
