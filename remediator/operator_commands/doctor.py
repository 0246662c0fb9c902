"""Checks a node as the daemon would use it, changing nothing, and suggests a fix for failures."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

from remediator.config.catalogue import SHIPPED
from remediator.config.inventory import Node
from remediator.config.playbook import Playbook
from remediator.config.rules import rule_for
from remediator.config.site import Site
from remediator.config.steps import Step, in_order
from remediator.detect.verify import Verifier
from remediator.model.base import canonical
from remediator.model.errors import UserError
from remediator.model.facts import EventFilter, Probe
from remediator.model.plans import Call
from remediator.model.templates import Context, TemplateError
from remediator.model.text import one_line
from remediator.model.times import format_duration
from remediator.remote.errors import Failed, LogonRefused, NotTried, RemoteError
from remediator.remote.fleet import Fleet
from remediator.remote.jobs import gateway_refusal
from remediator.remote.session import ConstrainedLanguage

Grade = Literal["ok", "info", "warning", "failed"]

AT_ONCE = 8
SKEW_WARNING = 60
KERBEROS_SKEW = 300
_ADMINISTRATORS = "S-1-5-32-544"
_FILTERED = "S-1-16-8192"
"""Medium integrity: User Account Control has taken the administrator's rights from this logon."""


@dataclass(frozen=True)
class Diagnosis:
    check: str
    """connection, logon, language, versions, rights, clock, cluster, log, probe or playbook."""
    status: Grade
    detail: str
    remedy: str = ""
    name: str = ""
    """Which log, probe or playbook."""


@dataclass(frozen=True)
class NodeReport:
    node: str
    findings: list[Diagnosis]
    tried: bool = True
    """False if the logon was not tried, to keep the account from being locked."""

    @property
    def ok(self) -> bool:
        return self.tried and all(finding.status != "failed" for finding in self.findings)


@dataclass
class _Needs:
    """What a playbook reads on a node."""

    filters: list[EventFilter] = field(default_factory=list)
    probes: list[Probe] = field(default_factory=list)


def chosen_nodes(site: Site, names: list[str], groups: list[str]) -> list[Node]:
    """The named nodes and groups, in inventory order. With no name and no group, all nodes."""
    inventory = site.inventory
    if not inventory.nodes:
        raise UserError(
            f"The inventory has no nodes. List your servers in {site.settings.inventory}."
        )
    chosen = {node.name for group in groups for node in inventory.in_group(group)}
    chosen |= {inventory.node(name).name for name in names}
    return [node for node in inventory.nodes.values() if node.name in chosen or not chosen]


@contextmanager
def examining(site: Site, nodes: list[Node]) -> Iterator[Iterator[NodeReport]]:
    """Gives each node's report in order, as it becomes ready."""
    # The fleet closes first, so that Ctrl-C does not wait for a silent node.
    with ThreadPoolExecutor(AT_ONCE) as pool, Fleet(site) as fleet:
        yield pool.map(partial(examine, fleet), nodes)


def examine(fleet: Fleet, node: Node) -> NodeReport:
    findings: list[Diagnosis] = []
    try:
        for finding in _Examination(fleet, node).findings():
            findings.append(finding)
    except NotTried as error:
        remedy = f"Put that right, or try this node alone: remediate doctor --node {node.name}"
        findings.append(Diagnosis("logon", "info", _cause_and_remedy(error)[0], remedy))
        return NodeReport(node.name, findings, tried=False)
    except RemoteError as error:
        findings.append(_connection_failure(error))
    return NodeReport(node.name, findings)


def _cause_and_remedy(error: RemoteError) -> tuple[str, str]:
    """A remote error gives its cause in the first sentence, and the remedy in the rest."""
    cause, _, remedy = one_line(str(error), 1000).partition(". ")
    return f"{cause.rstrip('.')}.", remedy


def _connection_failure(error: RemoteError) -> Diagnosis:
    cause, remedy = _cause_and_remedy(error)
    logon = isinstance(error, LogonRefused) or cause.startswith("Cannot log on")
    if "} could not be read" in cause:
        remedy = remedy or "Correct the reference or its store. `remediate check` gives its line."
    remedy = remedy or "Compare the node's entry in the inventory with the server."
    return Diagnosis("logon" if logon else "connection", "failed", cause, remedy)


def _script() -> str:
    paths = [SHIPPED / "lib/wmi.ps1", SHIPPED / "lib/exchange.ps1"]
    paths.append(Path(__file__).with_suffix(".ps1"))
    return "\n".join(path.read_text(encoding="utf-8") for path in paths)


class _Examination:
    def __init__(self, fleet: Fleet, node: Node) -> None:
        self.fleet, self.site, self.node = fleet, fleet.site, node
        self.owner: str | None = node.name
        """The node that owns this node's cluster group, or None if that is unknown."""
        self.unreadable: set[str] = set()
        """The logs (by case-folded name) and probes (by key) that could not be read."""
        self._untried: set[str] = set()
        self._obstacles: dict[str, str | None] = {}

    def findings(self) -> Iterator[Diagnosis]:
        node = self.node
        try:
            facts = self.fleet.run(node.name, _script())
        except ConstrainedLanguage as error:
            yield from self._connection()
            yield Diagnosis("language", "failed", *_cause_and_remedy(error))
            return
        yield from self._connection()
        if node.via and "windows_error" in facts:
            remedy = (
                f"{node.via} must reach {node.address} by RPC, and WMI must be installed there. "
                f"Give {node.name} the `username` and `password` of one of its administrators."
            )
            yield Diagnosis("logon", "failed", one_line(facts["windows_error"]), remedy)
            return
        yield from _versions(facts, node)
        if not node.via:
            yield _rights(facts)
        yield from self._cluster(facts)

        playbooks = [p for p in self.site.playbooks.values() if node.in_any(p.groups)]
        playbooks.sort(key=lambda playbook: (not playbook.trigger, playbook.name))
        needs = {playbook.name: self._needs(playbook) for playbook in playbooks}
        yield from self._logs([each for need in needs.values() for each in need.filters])
        probes = {probe.key: probe for need in needs.values() for probe in need.probes}
        yield from map(self._probe, probes.values())
        yield from (self._playbook(playbook, needs[playbook.name]) for playbook in playbooks)

    def _connection(self) -> Iterator[Diagnosis]:
        host = self.site.inventory.node(self.node.via or self.node.name)
        port = host.port_used
        way = f"{'HTTPS' if host.ssl else 'HTTP'} to {host.address} port {port}"
        yield Diagnosis("connection", "ok", f"Through {host.name}: {way}" if self.node.via else way)
        yield Diagnosis("logon", "ok", f"{host.username or 'The current user'}, by {host.auth}")

    def _cluster(self, facts: dict[str, Any]) -> Iterator[Diagnosis]:
        node = self.node
        if facts.get("clustered") and not node.cluster:
            remedy = "Give it a `cluster`, so that its members are changed one at a time."
            yield Diagnosis("cluster", "warning", "It runs the cluster service.", remedy)
        target = self.site.inventory.target(node, "cluster")
        if target == node.name:
            return
        try:
            self.owner = self.fleet.owner(target)
            yield Diagnosis("cluster", "ok", f"{self.owner} owns {target}")
        except RemoteError as error:
            self.owner = None
            remedy = f"Check that the `group` of {target} is the name that the cluster gives it."
            yield Diagnosis("cluster", "failed", one_line(str(error), 600), remedy)

    def _is_here(self, playbook: Playbook) -> bool:
        return playbook.scope == "node" or self.owner == self.node.name

    def _mode(self, playbook: Playbook) -> str:
        terms = self.site.settings.policy.terms(playbook.name, self.node)
        return terms.mode if playbook.trigger else "off"

    def _needs(self, playbook: Playbook) -> _Needs:
        needs = _Needs()
        if self._mode(playbook) == "off":
            return needs
        # What depends on an incident cannot be worked out now.
        with suppress(UserError):
            rule = rule_for(self.site, playbook, self.node)
            needs = _Needs([*rule.filters], [*rule.probes])
            verifier = Verifier(playbook, rule.context, rule.catalogue, target=rule.target, since=0)
            needs.filters += verifier.filters
            needs.probes += verifier.probes
        return needs if self._is_here(playbook) else _Needs(needs.filters)

    def _logs(self, filters: list[EventFilter]) -> Iterator[Diagnosis]:
        """Check the logs and the clock. A `via` node's clock can be read only with its logs."""
        name = self.node.name
        logs = {each.log.casefold(): each.log for each in filters}
        try:
            batch = self.fleet.events(name, filters, {}) if filters else None
            unreadable = batch.unreadable if batch else {}
        except Failed as error:
            batch, unreadable = None, dict.fromkeys(logs.values(), one_line(str(error)))
        if batch or not self.node.via:
            yield _clock(batch.skew if batch else self.fleet.skew(name))
        causes = {log.casefold(): cause for log, cause in unreadable.items()}
        self.unreadable.update(causes)
        remedy = "Check the log's name, and add the account to Event Log Readers or Administrators."
        for key, log in sorted(logs.items()):
            if key in causes:
                yield Diagnosis("log", "failed", causes[key], remedy, log)
            else:
                yield Diagnosis("log", "ok", "Readable", name=log)

    def _probe(self, probe: Probe) -> Diagnosis:
        sample = self.fleet.sample(self.node.name, probe, target=self.node.name)
        given = [value for value in probe.parameters.values() if value and isinstance(value, str)]
        name = one_line(" ".join([probe.name, *given]), 40)
        if sample.value is not None:
            detail = f"{sample.value:g}" + (f" ({sample.detail})" if sample.detail else "")
            return Diagnosis("probe", "ok", detail, name=name)
        self.unreadable.add(probe.key)
        remedy = "Fix that, or set `mode: off` on this node for the playbooks that read the probe."
        return Diagnosis("probe", "failed", sample.detail, remedy, name)

    def _playbook(self, playbook: Playbook, needs: _Needs) -> Diagnosis:
        mode, name = self._mode(playbook), playbook.name
        use = {"off": "Can run by hand", "observe": "Can run; observing", "act": "Can run; acting"}
        missing = [each.log for each in needs.filters if each.log.casefold() in self.unreadable]
        missing += [each.name for each in needs.probes if each.key in self.unreadable]
        if missing:
            detail = f"Cannot run without {', '.join(dict.fromkeys(missing))}."
            return Diagnosis("playbook", "failed", detail, "See above.", name)
        if not self._is_here(playbook):
            detail = f"Runs on the cluster's owner, {self.owner or 'which is not known'}"
            return Diagnosis("playbook", "info", detail, name=name)
        ways = self.site.rungs(playbook)
        barred = {way[-1].name: why for way in ways if (why := self._rung(way))}
        if not barred:
            untried = " (steps that need an incident were not tried)" * (name in self._untried)
            return Diagnosis("playbook", "ok", use[mode] + untried, name=name)
        if len(barred) < len(ways):
            detail = f"{use[mode]}. It would skip {', '.join(barred)}"
            return Diagnosis("playbook", "ok", detail, name=name)
        detail = f"Cannot run. {' '.join(dict.fromkeys(barred.values()))}"
        if mode == "off":
            return Diagnosis("playbook", "info", detail, name=name)
        return Diagnosis(
            "playbook", "warning", detail, "Until that is fixed, it only sends notices.", name
        )

    def _rung(self, way: list[Playbook]) -> str | None:
        """Why the rung cannot be applied to this node, or None if it can."""
        context = self.site.context(way, self.node)
        listed = in_order(way[-1].steps)
        sure = (x.step for x in listed if not any(each.when for each in (*x.blocks, x.step)))
        # A step on another node says nothing of this one.
        steps = (step for step in sure if step.action and not step.node)
        return next(filter(None, (self._step(way[0], step, context) for step in steps)), None)

    def _step(self, top: Playbook, step: Step, context: Context) -> str | None:
        try:
            parameters = step.parameters(context)
        except TemplateError:
            self._untried.add(top.name)
            declared = self.site.catalogue.actions[step.action].declaration.runs_on
            return gateway_refusal(self.node, step.action, step.with_.get("runs_on", declared))
        key = canonical([step.action, parameters])
        if key not in self._obstacles:
            try:
                plan = self.fleet.plan(
                    self.node.name, Call(action=step.action, parameters=parameters)
                )
                self._obstacles[key] = one_line(plan.reason) if plan.status == "cannot" else None
            except RemoteError as error:
                self._obstacles[key] = one_line(f"The plan of {step.action} failed: {error}")
        return self._obstacles[key]


def _versions(facts: dict[str, Any], node: Node) -> Iterator[Diagnosis]:
    known = [facts.get("windows"), None if node.via else f"PowerShell {facts['powershell']}"]
    if generation := facts.get("exchange"):
        known.append(f"Exchange {generation:g}{' or later' if generation == 2013 else ''}")
    yield Diagnosis("versions", "ok", one_line("; ".join(filter(None, known))))
    if "windows_error" in facts:
        detail = one_line(
            f"WMI does not answer, and the shipped actions need it: {facts['windows_error']}"
        )
        remedy = "Use Windows PowerShell's endpoint, as an administrator, with Winmgmt running."
        yield Diagnosis("versions", "warning", detail, remedy)
    if "exchange_error" in facts:
        remedy = "Set the var exchange_version for this node."
        yield Diagnosis("versions", "warning", one_line(facts["exchange_error"]), remedy)


def _rights(facts: dict[str, Any]) -> Diagnosis:
    sids = facts.get("sids")
    if not sids:
        detail = one_line(f"The account's groups cannot be listed. {facts.get('sids_error', '')}")
        return Diagnosis("rights", "warning", detail, "Run `whoami /groups` there, to see why.")
    if _ADMINISTRATORS not in sids:
        remedy = "To make changes it needs: net localgroup Administrators ACCOUNT /add"
        return Diagnosis("rights", "failed", "The account is not an administrator.", remedy)
    if _FILTERED in sids:
        detail = "User Account Control strips this local account's rights in a remote logon."
        remedy = "Use a domain account, or set LocalAccountTokenFilterPolicy to 1 there."
        return Diagnosis("rights", "failed", detail, remedy)
    return Diagnosis("rights", "ok", "Administrator")


def _clock(skew: float) -> Diagnosis:
    if abs(skew) < 2:
        return Diagnosis("clock", "ok", "In step with this computer")
    detail = f"{format_duration(abs(skew))} {'ahead of' if skew > 0 else 'behind'} this computer"
    if abs(skew) < SKEW_WARNING:
        return Diagnosis("clock", "ok", detail)
    limit = f"Kerberos allows {format_duration(KERBEROS_SKEW)}"
    remedy = f"Events are corrected for it, but {limit}. Run there: w32tm /resync"
    return Diagnosis("clock", "failed" if abs(skew) > KERBEROS_SKEW else "warning", detail, remedy)
