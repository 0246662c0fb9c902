"""Shares the test files among the workers, so that all of them finish at about the same time."""

from xdist.scheduler import LoadFileScheduling

LONGEST = (
    *("wine/", "chaos/", "packaging/", "simulation/", "examples/", "incidents/", "playbooks/"),
    # xdist leaves the files with the fewest tests until last, and these would then run alone.
    *("web/browser/", "outside/", "cli/test_demo", "cli/test_story", "report/test_real_run"),
    *("releases/test_phases", "estate/test_example", "replay/test_against_daemon"),
    *("watch/test_idle", "watch/test_measuring", "watch/test_script_warnings"),
    *("actions/test_powershell2", "remote/test_garbage", "runs/test_manuals_example"),
)


class Scheduler(LoadFileScheduling):
    """Hands out whole files, so that each lab is made once, and begins with the longest."""

    def _split_scope(self, nodeid):
        # Each worker that ran one of these would first have to set up a Wine prefix of its own.
        return "tests/wine/" if nodeid.startswith("tests/wine/") else super()._split_scope(nodeid)

    def _assign_work_unit(self, node):
        for scope in reversed(list(self.workqueue)):
            if scope.removeprefix("tests/").startswith(LONGEST):
                self.workqueue.move_to_end(scope, last=False)
        super()._assign_work_unit(node)
