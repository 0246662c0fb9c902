"""Follows a manual run at the terminal: prints its audit records, and asks for approvals."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console

from remediator.approvals import actors, requests, votes
from remediator.cli.prompt import Prompt
from remediator.cli.story import tell
from remediator.config.site import Site
from remediator.engine import takeover
from remediator.engine.controller import POLL
from remediator.ladder.spec import Spec
from remediator.model.outcomes import Outcome
from remediator.operator_commands import cancel, local_runner
from remediator.operator_commands.answer import answer
from remediator.store import audit, controllers, liveness, runs
from remediator.store.database import Database


@contextmanager
def follower(
    site: Site, db: Database, console: Console, *, dry_run: bool
) -> Iterator[Callable[[Spec], Outcome]]:
    """The terminal's `operator_commands.run.Runner`."""
    prompt = Prompt(console)

    def run_to_end(start: Callable[[Spec], None] | None, spec: Spec) -> Outcome:
        following = _Follower(site, db, spec, console, prompt, by_daemon=start is None)
        try:
            if start:
                start(spec)
            return following.follow()
        except KeyboardInterrupt:
            prompt.drop()
            cancel.cancel_live(db, spec.id, spec.actor)
            return following.follow()

    with local_runner.executor_for_command(site, db, console.print, dry_run=dry_run) as start:
        yield partial(run_to_end, start)


class _Follower:
    def __init__(
        self,
        site: Site,
        db: Database,
        spec: Spec,
        console: Console,
        prompt: Prompt,
        by_daemon: bool,
    ) -> None:
        self._site, self._db, self._spec = site, db, spec
        self._console, self._prompt = console, prompt
        self._daemon_is_up = by_daemon
        self._seen = 0
        self._offered: str | None = None

    def follow(self) -> Outcome:
        while True:
            with self._db.read() as tx:
                run = runs.get(tx, self._spec.id)
                pending = requests.find(tx, run=self._spec.id, state="pending")
                records = list(audit.search(tx, run=self._spec.id, after=self._seen))
                daemon_died = self._daemon_is_up and not controllers.daemons(tx)
            if records:
                self._prompt.drop()
                self._offered = None
            for record in records:
                tell(self._console, record)
                self._seen = record["seq"]
            if run.outcome:
                return Outcome(run.outcome)
            if takeover.has_timed_out(run, self._db.now()):
                with self._db.write() as tx:
                    takeover.end_abandoned(tx)
            if daemon_died and not liveness.daemon_holds_lock(self._db.folder):
                self._daemon_is_up = False
                self._console.print("The daemon has gone. The run goes on when it is back.")
            # Only once the story has caught up, so that the plan stands above its question.
            if pending and not records and pending.id != self._offered:
                self._offer(pending.id)
            if typed := self._prompt.answer():
                answer(self._db, self._site, actors.at_terminal(self._site.settings), *typed)
            elif not (pending and records):
                self._db.wait(POLL)

    def _offer(self, approval: str) -> None:
        self._offered = approval
        operator = self._spec.operator
        assert operator
        with self._db.read() as tx:
            has_voted = operator.name in requests.voters(tx, approval, "approve")
            row = requests.find(tx, id=approval)
            assert row
            refused = votes.objection(tx, self._site, row, actors.at_terminal(self._site.settings))
        if operator.asks and not has_voted and not refused:
            self._prompt.ask(approval)
        else:
            self._console.print(f"Waiting for an approver: remediate approve {approval}")
