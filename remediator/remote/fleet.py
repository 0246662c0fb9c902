"""`Fleet`, through which the controller makes every call to its nodes."""

import math
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Any, Self

from remediator.config.inventory import Inventory, Node
from remediator.config.site import Site
from remediator.model.calls import Diagnose
from remediator.model.facts import EventFilter, Probe, Sample
from remediator.model.plans import Call, Operation, Plan, Result, Status
from remediator.model.scripts import OWN_SCRIPT
from remediator.remote import actions, collecting, http_request, own_scripts, step_log
from remediator.remote.errors import Failed, NotSent, RemoteError, Unknown
from remediator.remote.events import (
    Batch,
    Bookmarks,
    Start,
    events_job,
    read_batch,
    read_starts,
    starts_job,
)
from remediator.remote.jobs import CLOCK, ScriptJob, script_job
from remediator.remote.links import Links, close_now
from remediator.remote.operation import Sender, ask, unknown_if_pruned
from remediator.remote.orphans import NoRecords, ShellRecords
from remediator.remote.pool import SessionPool, Stop
from remediator.remote.retries import retried
from remediator.remote.session import Output
from remediator.remote.subscription import RepeatedJob, Subscription

OWNER = Probe("cluster.owner")
PROBE_TIMEOUT = 60.0
PLAN_TIMEOUT = 180.0


def _never() -> bool:
    return False


class Fleet:
    """Safe to share between threads. Nodes are given by their names in the inventory."""

    def __init__(self, site: Site, records: ShellRecords | None = None) -> None:
        self._links = Links(site, records or NoRecords())
        self.accounts = self._links.accounts
        self.keep_log: step_log.Keep | None = None
        """Where the logs of steps go. It must not raise. Without it, they are not read."""
        self._lock = threading.Lock()
        self._senders: dict[str, Sender] = {}
        self._owners: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def site(self) -> Site:
        return self._links.site

    def node(self, name: str) -> Node:
        return self._links.node(name)

    def close(self) -> None:
        """Stop reads and close idle shells. An apply continues, and its shell closes after it."""
        self._links.close()

    def hang_up(self, node: str) -> None:
        """Close a node's idle session now, for a command that has finished with the node."""
        self._links.hang_up(node)

    def update(self, site: Site) -> None:
        """Switch to a reloaded site. Only nodes whose entries changed lose their sessions."""
        self._links.update(site)

    def subscribe(
        self, node: str, jobs: Sequence[RepeatedJob], wake: Callable[[], None], *, for_fixes: bool
    ) -> Subscription:
        """Have the node repeat these jobs. A gateway's stream also serves those behind it."""
        return self._links.subscribe(node, jobs, wake, for_fixes=for_fixes)

    def run(
        self,
        node: str,
        script: str,
        parameters: dict[str, Any] | None = None,
        *,
        timeout: float = PROBE_TIMEOUT,
        stop: Stop | None = None,
    ) -> Any:
        """Run a script, and return its output: None, one value or a list.

        The script may be stopped part way, so it must change nothing. For a `via` node it runs on
        the gateway.
        """
        entry = self.node(node)
        job = script_job(self.site.inventory, entry, ("run",), parameters or {}, Script=script)
        output = self._read(entry, job, timeout, stop or _never, repeatable=False).value
        return output if len(output) > 1 else next(iter(output), None)

    def ask_first(self, node: str, script: str) -> Any:
        """Like `run`, for the first script on each of many nodes at once. It must run no program.

        A gateway's scripts offer the node's password, so they queue as logons do: one wrong
        password must not reach every node before the first has refused it.
        """
        entry = self.node(node)
        job = script_job(self.site.inventory, entry, ("run",), {}, Script=script, Preference=None)
        hop = job.second_hop
        with self.accounts.second_hop(hop).logon(hop.node) if hop else nullcontext():
            (answer,) = self._read(entry, job, PROBE_TIMEOUT, repeatable=False).value
        return answer

    def plan(self, node: str, call: Call) -> Plan:
        site, entry = self.site, self._node_for(node, call)
        if site.catalogue.is_request(call.action):
            return site.bound(http_request.plan(site, entry.name, call))
        if plan := actions.local_plan(site, entry, call):
            job = plan.status == "change" and own_scripts.requirements_job(call.parameters)
            if job and (reason := self._read(entry, job, PLAN_TIMEOUT).value):
                plan = actions.unmet(plan, reason)
            return site.bound(plan)
        answer = self._read(entry, actions.plan_job(site, entry, call), PLAN_TIMEOUT)
        return site.bound(actions.read_plan(site, entry, call, answer.value))

    def diagnose(self, request: Diagnose, *, stop: Stop = _never) -> Result:
        """Run a `read_only` step. It is APPLIED or FAILED, and is stopped when its time is up."""
        try:
            result = self._diagnose(request, stop)
        except RemoteError as error:
            return Result(status=Status.FAILED, summary=str(error))
        if result.status == Status.APPLIED:
            return result
        return result.model_copy(update={"status": Status.FAILED})

    def _diagnose(self, request: Diagnose, stop: Stop) -> Result:
        plan, site = request.plan, self.site
        node = self._node_for(plan.host, plan.call)
        pool = self._links.pool(node)
        if not _still_holds(site, node, pool, plan):
            raise NotSent(_changed_since(plan))
        action = site.catalogue.actions[plan.call.action]
        if not (plan.call.action == OWN_SCRIPT or action.declaration.read_only):
            raise NotSent(f"{action.name} is not declared `read_only`, so it was not run.")
        job = self._apply_job(site, node, plan, request.id)
        job = replace(job, request=job.request | {"Mode": "bare", "Expires": math.inf})
        with self._following(pool, job, request.id):
            try:
                answer = self._read(node, job, request.timeout, stop, repeatable=False, long=True)
            except Unknown:
                self._read_log(pool, plan, request.id)
                raise
        return self._result(site, node, plan, request.id, answer.value)

    def list_files(self, node: str, path: str, most: int, *, stop: Stop) -> collecting.Listing:
        return collecting.list_files(self._asker_for_files(node, stop), path, most)

    def read_file(self, node: str, path: str, most: int, *, stop: Stop) -> collecting.Fetched:
        return collecting.read_file(self._asker_for_files(node, stop), path, most)

    def _asker_for_files(self, node: str, stop: Stop) -> collecting.Ask:
        entry = self.node(node)
        if entry.via:
            raise NotSent(f"{entry.name} has no remoting, so its files cannot be read.")
        return lambda job: self._read(entry, job, PROBE_TIMEOUT, stop)

    def _apply_job(self, site: Site, node: Node, plan: Plan, id: str) -> ScriptJob:
        job = actions.apply_job(site, node, plan, id)
        return job if self.keep_log else step_log.without_file(job)

    def _following(
        self, pool: SessionPool, job: ScriptJob, id: str
    ) -> AbstractContextManager[None]:
        if self.keep_log and job.begun:
            return step_log.following(pool, id, job.begun, self.keep_log, self._links.closed.is_set)
        return nullcontext()

    def _read_log(self, pool: SessionPool, plan: Plan, id: str) -> None:
        """Save what a step that has given no result has logged so far."""
        if self.keep_log and plan.call.action == OWN_SCRIPT:
            step_log.read(pool, id, self.keep_log, self._links.closed.is_set)

    def _result(
        self, site: Site, node: Node, plan: Plan, id: str, answer: dict[str, Any]
    ) -> Result:
        """The log is kept apart, because a result goes into the audit log and into notices."""
        if (lines := answer.pop("log", None)) and self.keep_log:
            self.keep_log(id, 0, lines)
        return actions.read_result(site, node, plan.call, answer)

    def events(self, node: str, filters: Iterable[EventFilter], bookmarks: Bookmarks) -> Batch:
        """One page from each log. A log with no bookmark starts at its end.

        Raises `RemoteError` if the node does not answer.
        """
        entry, filters = self.node(node), list(filters)
        job = events_job(self.site.inventory, entry, filters, bookmarks)
        output = self._read(entry, job, PROBE_TIMEOUT, repeatable=False)
        return read_batch(node, filters, bookmarks, output)

    def log_starts(self, node: str, logs: list[str], seconds: float) -> list[Start]:
        """For each log, the bookmarks from which `events` reads its last `seconds`."""
        entry = self.node(node)
        job = starts_job(self.site.inventory, entry, logs, seconds)
        return read_starts(logs, seconds, self._read(entry, job, PLAN_TIMEOUT, repeatable=False))

    def sample(self, node: str, probe: Probe, *, target: str, stop: Stop = _never) -> Sample:
        read = partial(self._probe, node, probe, stop)
        return replace(actions.sample_of(node, probe, time.time(), read), target=target)

    def owner(self, target: str) -> str:
        """The target itself if it is a node. For a cluster, the member that owns its group now."""
        inventory = self.site.inventory
        if target not in inventory.clusters:
            return self.node(target).name
        members = inventory.members(target)
        troubles = []
        for member in sorted(members, key=lambda node: node.name != self._owners.get(target)):
            try:
                owns, name = actions.read_sample(self._probe(member.name, OWNER).value)
            except RemoteError as error:
                troubles.append(f"{member.name}: {error}")
                continue
            owner = member if owns else member_called(inventory, target, name)
            self._owners[target] = owner.name
            return owner.name
        raise NotSent(f"No member of the cluster {target} names its owner. {' '.join(troubles)}")

    def skew(self, node: str) -> float:
        """The node's clock minus ours. For a `via` node it is the gateway's."""
        answer = self._read(self.node(node), CLOCK, PROBE_TIMEOUT)
        # The node reads its clock last, so add only the return trip: at most half the call's time.
        return answer.skew + min(answer.took / 2, 0.05)

    def apply(
        self, operation: Operation, *, timeout: float, stop: Stop = _never, first: bool = False
    ) -> Result:
        """Apply the plan. If this operation's id was sent before, wait for or return its result.

        `first` promises that no process has sent this id before. Only then does an unreachable node
        give NOT_SENT instead of UNKNOWN.
        """
        if not operation.receipt and self.site.catalogue.is_request(operation.plan.call.action):
            return http_request.send(self.site, operation, timeout)
        try:
            sender = self._sender(operation)
        except NotSent as error:
            return self._result_without_sending(operation, Status.NOT_SENT, str(error), first)
        if not sender:
            why = _changed_since(operation.plan)
            return self._result_without_sending(operation, Status.STALE, why, first)
        try:
            with self._following(sender.pool, sender.job, operation.id):
                result = sender.wait(timeout, stop)
        except NotSent as error:
            certain = first or not operation.receipt
            return Result(status=Status.NOT_SENT if certain else Status.UNKNOWN, summary=str(error))
        if result.status == Status.LOST:
            self._read_log(sender.pool, operation.plan, operation.id)
        return unknown_if_pruned(operation, result)

    def inquire(self, operation: Operation) -> Result:
        """Ask the node for an operation's result, and void the operation if it has not started."""
        if not operation.receipt:
            return Result(status=Status.UNKNOWN, summary="It was sent without a receipt.")
        try:
            node = self._node_for(operation.plan.host, operation.plan.call)
            usual = self._links.pool(node)
            pool = self._links.pool_as_planned(operation.plan, usual)
        except NotSent as error:
            return Result(status=Status.UNKNOWN, summary=str(error))
        read = partial(self._result, self.site, node, operation.plan, operation.id)
        result = ask(pool, operation, read, self._links.closed.is_set, void=True)
        assert result
        if result.status in (Status.RUNNING, Status.LOST):
            self._read_log(pool, operation.plan, operation.id)
        if pool is not usual:
            close_now(pool)
        return unknown_if_pruned(operation, result)

    def _sender(self, operation: Operation) -> Sender | None:
        """None if the scripts or the machine are no longer those that were approved."""
        site, plan = self.site, operation.plan
        node = self._node_for(plan.host, plan.call)
        pool = self._links.pool(node)
        if not _still_holds(site, node, pool, plan):
            return None
        job = self._apply_job(site, node, plan, operation.id)
        read = partial(self._result, site, node, plan, operation.id)
        sender = Sender(pool, operation, job, read, self._links.closed.is_set)
        with self._lock:
            self._senders = {id: sender for id, sender in self._senders.items() if not sender.over}
            return self._senders.setdefault(operation.id, sender)

    def _result_without_sending(
        self, operation: Operation, status: Status, why: str, first: bool
    ) -> Result:
        """The result of an operation that cannot be sent now, but may have been sent before."""
        if not first and operation.receipt:
            result = self.inquire(operation)
            if result.status != Status.NOT_SENT:
                return result
        return Result(status=status, summary=why)

    def _probe(self, node: str, probe: Probe, stop: Stop = _never) -> Output:
        entry = self.node(node)
        job = actions.probe_job(self.site, entry, probe)
        return self._read(entry, job, PROBE_TIMEOUT, stop)

    def _read(
        self,
        node: Node,
        job: ScriptJob,
        timeout: float,
        stop: Stop = _never,
        *,
        repeatable: bool = True,
        long: bool = False,
    ) -> Output:
        deadline = time.monotonic() + timeout

        def stopped() -> bool:
            return self._links.closed.is_set() or stop()

        pool = self._links.pool(node)
        read = pool.read_long if long else pool.read
        return retried(
            lambda: read(job, deadline, stopped),
            lambda error: repeatable or isinstance(error, NotSent),
            lambda: stopped() or time.monotonic() + 1 > deadline,
        )

    def _node_for(self, name: str, call: Call) -> Node:
        return self.site.inventory.with_secrets_of(self.node(name), call.secrets_of)


def _still_holds(site: Site, node: Node, pool: SessionPool, plan: Plan) -> bool:
    """Whether the scripts and the machine are still those that were planned.

    Raises `NotSent` if the plan is not one to run.
    """
    if actions.script_hash(site, plan.call) != plan.script_hash:
        return False
    # A reload since the caller read `site` may have pointed the pool at another machine.
    moved = pool.node != site.inventory.find(node.via or node.name)
    if moved or plan.binding not in (None, site.binding(plan)):
        return False
    if (local := actions.local_plan(site, node, plan.call)) and local.status == "cannot":
        raise NotSent(local.reason)
    if plan.status != "change":
        raise NotSent(f"The plan has no changes: {plan.reason}")
    return True


def _changed_since(plan: Plan) -> str:
    return (
        f"The scripts of {plan.call.action}, or the inventory's entry for {plan.host},"
        " have changed since the plan."
    )


def member_called(inventory: Inventory, cluster: str, name: str) -> Node:
    """The member that `cluster.owner` named. Raises `Failed` if the inventory lacks it."""
    wanted = name.partition(".")[0].casefold()
    for member in inventory.members(cluster):
        if wanted in (each.partition(".")[0].casefold() for each in (member.name, member.address)):
            return member
    raise Failed(f"{name} owns the cluster {cluster}. Add that node to the inventory.")
