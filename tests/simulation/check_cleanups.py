"""The promises of a rollback, `on_failure` and `finally`."""

from remediator.model.plans import Status

_FAMILY = "(SELECT id FROM runs WHERE id = ?1 OR parent = ?1)"
_CANCELS = f"""
SELECT seq, kind, run FROM audit WHERE kind IN ('run.cancelled', 'cleanup.cancelled')
  AND run IN {_FAMILY} AND seq <= ?2
"""
_DOUBTED = """
SELECT 1 FROM audit WHERE run = ?
  AND kind IN ('operation.unknown', 'operation.running', 'operation.lost')
"""
_TOLD = f"""
SELECT summary || coalesce(detail ->> 'next', '') FROM audit WHERE run IN {_FAMILY}
  AND (kind = 'cleanup.cancelled' OR kind = 'run.ended' AND detail ->> 'outcome' != 'done')
"""
# Words with which a run's end says that a part of its cleanup did not get to its own end.
_GAVE_UP = ("`finally` did not run", "will not run")


class CleanupChecks:
    def __init__(self, checks):
        self.checks, self.sql, self.fail = checks, checks.sql, checks.fail
        self.works = checks.world.estate.works

    def _of(self, origin):
        return [x for x in self.works if x.record.origin == origin]

    def is_cancelled(self, record):
        """One cancel before `finally` leaves that to run. Any other cancel leaves nothing."""
        if record.is_undo or not record.is_cleanup:
            cancels = self.sql(_CANCELS, record.run, record.then.audited)
            return any(run == record.run for *_, run in cancels)
        cancels = self.sql(_CANCELS, record.origin, record.then.audited)
        if len(cancels) != 1 or record.step not in record.meant.final:
            return bool(cancels)
        [(seq, kind, _)] = cancels
        own = (x for x in self.checks.records.values() if x.origin == record.origin)
        had_begun = any(x.step in record.meant.final and x.then.audited < seq for x in own)
        return had_begun or kind != "run.cancelled"

    def change_begins(self, work):
        record = work.record
        earlier, meant = self._of(record.origin), record.meant
        if not meant or record.kind == "timed_undo":
            return
        if record.step in meant.steps:
            if any(x.record.step not in meant.steps for x in earlier):
                self.fail("out of order", f"{record.id} began after its own cleanup")
            return
        if any(x.status is Status.RUNNING for x in earlier):
            self.fail("out of order", f"{record.id} began while its run's change was at work")
        if meant.put_back_by(record.step):
            self._check_rollback(record, earlier)
        if record.is_cleanup:
            self._check_cleanup(record, earlier)

    def _check_rollback(self, record, earlier):
        meant, applied = record.meant, [x.record.step for x in earlier if self._was_applied(x)]
        step = meant.put_back_by(record.step)
        # A person's undo also puts back a step that failed part way.
        if step not in ([x.record.step for x in earlier] if record.is_undo else applied):
            self.fail("needless cleanup", f"{record.id} puts back {step}, which was not applied")
        due = [call for x in reversed(meant.steps) if x in applied for call in meant.steps[x]]
        for call in due[: due.index(record.step)] if record.step in due else ():
            if not self._is_put_back(call, record, applied):
                self.fail("out of order", f"{record.id} began before {call} was applied")

    def _is_put_back(self, call, record, applied):
        """Another run may have switched the unit on again, and a `stage` that a person called
        applied may have staged nothing."""
        estate = self.checks.world.estate
        jobs = {x.record.plan.call.parameters.get("job") for x in self._of(record.origin)}
        needless = {"un-switch": estate.is_on[record.unit], "unstage": not jobs & estate.staged}
        return call in applied or needless.get(call, False)

    def _was_applied(self, work):
        return work.status is Status.APPLIED or self.checks.was_called_applied(work.record.id)

    def _check_cleanup(self, record, earlier):
        id, meant = record.id, record.meant
        if not earlier:
            self.fail("needless cleanup", f"{id} follows no change")
        if meant.follows_failure(record.step):
            if not self._has_failed(record, earlier):
                self.fail("needless cleanup", f"{id} follows no failure")
            if any(x.record.step in meant.final for x in earlier):
                self.fail("out of order", f"{id} began after `finally`")
        since = self.works[self.works.index(earlier[0]) :] if earlier else []
        for other in since:
            if other.unit == record.unit and other.record.origin != record.origin:
                self.fail("two at once", f"{other.record.id} came before the cleanup {id}")

    def _has_failed(self, record, earlier):
        if record.playbook == "stall":
            held = "SELECT 1 FROM audit WHERE kind = 'verify.held' AND run = ?"
            return not self.sql(held, record.origin)
        last = list(record.meant.steps)[-1]
        finished = any(x.record.step == last and x.status is Status.APPLIED for x in earlier)
        return not finished or self.sql(_DOUBTED, record.origin)

    def at_the_end(self):
        began = {x.record.origin: x.record for x in self.works if not x.record.is_undo}
        for origin, record in began.items():
            if record.meant:
                self._check_end(origin, record.meant, self._of(origin))

    def _check_end(self, origin, meant, works):
        """Whatever was due has been applied, or people were told that it was not."""
        [(outcome, reason)] = self.sql("SELECT outcome, reason FROM runs WHERE id = ?", origin)
        own = [x for x in works if x.record.kind != "manual_undo"]
        applied = [x.record.step for x in own if self._was_applied(x)]
        after_failure = [call for x in applied for call in meant.steps.get(x, ())]
        after_failure += meant.on_failure
        if (reason or "").startswith("Withdrawn") and any(
            x.record.is_cleanup and meant.follows_failure(x.record.step) for x in own
        ):
            self.fail("needless cleanup", f"{origin} was withdrawn, and then put back")
        failed = outcome == "escalated" or any(
            x.record.step in meant.steps and x.record.step != "flush" and x.status is Status.FAILED
            for x in own
        )
        cancelled = self.sql(_CANCELS, origin, self.checks.audited())
        withdrawn = (reason or "").startswith("Withdrawn")
        told = "\n".join(summary for (summary,) in self.sql(_TOLD, origin))
        due = {
            ("(finally)",): meant.final,
            ("(rollback)", "(on_failure)"): (
                after_failure if failed and not (cancelled or withdrawn) else ()
            ),
        }
        for parts, calls in due.items():
            lacking = [x for x in calls if not self._is_put_back(x, works[0].record, applied)]
            if lacking and not any(words in told for words in (*parts, *_GAVE_UP)):
                self.fail("cleanup lost", f"{origin} never ran {lacking[0]}, and did not say so")
