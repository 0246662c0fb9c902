"""The demo's rollout, with the daemon killed in each of its phases. The servers are the judges."""

import json
import subprocess
from fnmatch import fnmatchcase

import pytest

from remediator.cli.rollout_demo import COMMAND
from remediator.lab import shop
from remediator.lab.world import Lab
from tests.chaos.faults import Faults
from tests.harness import PATIENCE, TestSite, until

pytestmark = [pytest.mark.slow, pytest.mark.timeout(1500)]

DRAIN, CONFIG, REBOOT, WAIT, TEST, SERVE = (f"steps:{number}" for number in range(6))
# A kill on one node's account can take away the moment after the other's call. So those moments
# are looked for on several nodes, and none but WEB04's own is looked for in WEB04's batch.
ANY = "WEB0[1256]"
WHILE_DOWN = ("before", "inquire", f"WEB02:{REBOOT}")
KILLS = [
    ("before", "rollout-plan", "web:*"),
    ("after", "ask-plan", "*:dry-run:*"),
    ("after", "commit-request", "*"),
    ("after", "rollout-approve", "web:*"),
    ("before", "batch", "web:rollout:0"),
    ("before", "batch", "web:rollout:1"),
    ("after", "commit-batch", "*"),
    ("before", "plan", f"WEB01:{CONFIG}"),
    ("after", "guard", f"WEB01:{CONFIG}"),
    ("after", "approve", f"WEB01:{REBOOT}"),
    ("before", "apply", f"WEB01:{SERVE}"),
    ("before", "send", f"{ANY}:{DRAIN}"),
    ("after", "send", f"{ANY}:{DRAIN}"),
    ("after", "send", f"{ANY}:{CONFIG}"),
    ("before", "send", f"{ANY}:{REBOOT}"),
    ("after", "send", f"{ANY}:{REBOOT}"),
    WHILE_DOWN,
    ("after", "wait", f"WEB01:{WAIT}"),
    ("after", "diagnose", f"WEB01:{TEST}"),
    ("after", "verify", "WEB01:*"),
    ("after", "send", f"{ANY}:finally:0"),
    ("before", "end", "WEB02:finally:*"),
    ("after", "ask-diagnosis", f"WEB04:{TEST}"),
    ("after", "clean_up", f"WEB04:{TEST}"),
    ("after", "send", "WEB04:rollback:0"),
    ("before", "send", "WEB04:rollback:1"),
    ("after", "send", "WEB04:rollback:2"),
    ("before", "send", "WEB04:finally:0"),
    ("after", "end", "web:*"),
]


class Killer:
    """Kills once at each point. WEB02 stays off until a second daemon has found it so."""

    def __init__(self, lab):
        self.left, self._slow = list(KILLS), lab["WEB02"]
        # Not for ever, or a run that never asks after it would hang the test instead of failing it.
        self._slow.power.off_for = PATIENCE

    def choose(self, moment, phase, place):
        if WHILE_DOWN not in self.left and (moment, phase, place) == ("after", *WHILE_DOWN[1:]):
            self._slow.power.off_for = 0
        for point in self.left:
            here = (moment, phase) == point[:2] and fnmatchcase(place, point[2])
            if here and not (point == WHILE_DOWN and self._slow.is_on):
                self.left.remove(point)
                return "kill"
        return None


def test_killing_the_daemon_in_each_phase_repeats_nothing(pwsh, tmp_path):
    with Lab("web") as lab:
        site, shops = TestSite(tmp_path, lab.inventory()), shop.install(lab, tmp_path)
        for server in lab.servers.values():
            server.endpoint.limits.shells = len(KILLS)  # Each kill can leave one open.
        killer = Killer(lab)
        # Kills come so fast that they can void more attempts of one step than it is allowed.
        faults = Faults(site, lab, 1, seed=0, rate=0, choose=killer.choose, most_plans=len(KILLS))
        with faults, (tmp_path / "ran.json").open("w") as printed:
            site.record("daemon.started")
            arguments = [*COMMAND.split()[1:], "--wait", "--json"]
            with site.spawn(*arguments, stdout=printed, stderr=subprocess.DEVNULL) as command:

                def has_ended():
                    faults.tend()
                    for approval in site.rows("approvals", state="pending"):
                        site.vote(approval.id, "postmaster")
                    return command.poll() is not None

                until(has_ended, 1400)
            faults.stop_cleanly()
        ran = json.loads((tmp_path / "ran.json").read_text())
        print(*(f"{x['at']} {x['node']} {x['summary']}" for x in site.records()), sep="\n")

        for name, each in shops.items():
            undone = ["use old"] if name == shop.ODD_ONE else []
            changes = (each.folder / "changes.txt").read_text().splitlines()
            assert changes == ["use new", *undone, "remove staging"], name
            assert each.states_on_balancer == ["serving", "drained", "serving"], name
            assert (each.config, lab[name].power.boots) == ("old" if undone else "new", 1), name
        assert sorted((x.verb, x.node) for x in lab.journal) == [
            *(("restart", name) for name in shops),
            ("start", shop.ODD_ONE),
        ]

    assert (killer.left, faults.made.total()) == ([], len(KILLS))
    assert (command.returncode, ran["rollout"]["outcome"]) == (1, "failed")
    assert [(x["outcome"], x["rolled_back"]) for x in ran["rollout"]["nodes"]] == [
        ("failed", True) if name == shop.ODD_ONE else ("resolved", False) for name in shops
    ]
    batches = [x["detail"]["targets"] for x in site.records("rollout.batch")]
    assert batches == [["WEB01", "WEB02"], ["WEB03", "WEB04"], ["WEB05", "WEB06"]]
    assert [x.state for x in site.rows("approvals")] == ["approved"]
    assert site.rows("locks") == site.rows("operations", settled_at=None) == []
    assert site.run("audit", "verify").code == 0
