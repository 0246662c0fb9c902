"""An Exchange server's queues, and the faults that block them.

Mail arrives at a steady rate. A queue drains only while nothing blocks it and the services that
deliver it are running.
"""

import math
import time
from dataclasses import dataclass
from typing import Literal

from remediator.lab.base import LabBase, Part, Refusal, Row, ServerBase, answers, wmi_class
from remediator.lab.parts.cluster import Cluster
from remediator.lab.parts.event_logs import EventLogs
from remediator.lab.parts.installation import MTA, SA, STORE, TRANSPORT
from remediator.lab.parts.services import Services

Queue = Literal["local", "remote"]
Cure = Literal["restart", "failover", "nothing"]
TRACKING_TASK = "ScSaveGatewayTrackingDataEx"
ADDRESS_BOOK_TASK = "COffLineABScanTask::Work"


@dataclass
class Fault:
    queue: Queue
    node: str
    """The node on which the fault began."""
    cured_by: Cure = "nothing"
    tracking_off_relieves: bool = False
    every: float = math.inf
    """Seconds between repeats of the fault's events."""
    logged: float = 0.0


class Mail:
    """One Exchange server: a lone node, a DAG member, or a cluster's virtual server."""

    def __init__(self, lab: LabBase, cluster: Cluster, name: str) -> None:
        self.lab, self._cluster = lab, cluster
        self.name = name
        self.queues: dict[Queue, float] = {"local": 0, "remote": 0}
        self.arrival_rate = 20.0
        """Messages a second, for each queue."""
        self.drain_rate = 500.0
        """Messages a second by which a queue shrinks when nothing blocks it."""
        self.tracking = True
        self.fault: Fault | None = None
        self.readable = True
        """False simulates missing queue counters."""
        self.restart_hides_counters = False
        self.restart_zeroes_counters_for = 0.0
        self.restart_sheds = 0.0
        """The share of each queue that a restart of the System Attendant delivers."""
        self._zero_until = 0.0
        self._time = time.time()

    @property
    def server(self) -> ServerBase:
        return self.lab[self._cluster.owner if self.name == self.lab.group else self.name]

    @property
    def local(self) -> int:
        return int(self.queues["local"])

    @property
    def remote(self) -> int:
        return int(self.queues["remote"])

    def stall(
        self,
        cured_by: Cure = "restart",
        *,
        backlog: int = 0,
        tracking_off_relieves: bool = True,
        every: float = 2.0,
    ) -> None:
        """The System Attendant blocks on tracking (1031, 1032), and local mail queues.

        With `cured_by="failover"`, the fault stays with the current node, and comes back if the
        group moves back there.
        """
        self._begin(
            Fault("local", self.server.name, cured_by, tracking_off_relieves, every), backlog
        )
        self.log_blocked()

    def slow_lookups(self, *, backlog: int = 0, every: float = 2.0) -> None:
        """In mixed mode, SID lookups stall tracking (9153, 8213), and remote mail queues."""
        self.lab.mixed_mode = True
        self._begin(Fault("remote", self.server.name, "nothing", True, every), backlog)
        self.log_lookup_failures()

    def hold(self, queue: Queue, *, backlog: int = 0) -> None:
        """A queue grows for some other reason, such as a partner's dead server. No events."""
        self._begin(Fault(queue, self.server.name), backlog)

    def cure(self) -> None:
        """Ends the fault, as if it had cleared by itself."""
        self.fault = None

    def log_blocked(self, task: str = TRACKING_TASK, *, times: int = 2, ago: float = 0) -> None:
        """Logs event 1031 `times` times, and then event 1032. This alone blocks no mail."""
        blocked = f"One of the System Attendant's task is blocked. Function: {task}"
        recovered = f"The System Attendant's blocked task has recovered. Function: {task}"
        # One second apart, or in a classic log they would look like replicated copies of one event.
        for earlier in reversed(range(times)):
            log = self.server.part(EventLogs).write
            log("Application", SA, 1031, "error", [task], blocked, ago=ago + earlier)
        self.server.part(EventLogs).write(
            "Application", SA, 1032, "information", [task], recovered, ago=ago
        )

    def log_lookup_failures(self, *, times: int = 2) -> None:
        """Logs events 9153 and 8213 `times` times each. This alone blocks no mail."""
        notify = "The System Attendant reported an error '0xc007056b' when setting DS notification."
        logon = f"Could not create a MAPI session for {self.name}. The error number is 0xc007054b."
        log, publisher = self.server.part(EventLogs).write, "MSExchangeFBPublish"
        for ago in reversed(range(times)):
            log("Application", SA, 9153, "error", ["0xc007056b"], notify, ago=ago)
            log("Application", publisher, 8213, "error", [self.name, "0xc007054b"], logon, ago=ago)

    def attendant_started(self) -> None:
        if self.fault and self.fault.cured_by == "restart":
            self.fault = None
        self.readable = self.readable and not self.restart_hides_counters
        self._zero_until = time.time() + self.restart_zeroes_counters_for
        for queue in self.queues:
            self.queues[queue] *= 1 - self.restart_sheds

    def counter(self, queue: Queue) -> int:
        return 0 if time.time() < self._zero_until else int(self.queues[queue])

    def tick(self, now: float) -> None:
        elapsed, self._time = max(now - self._time, 0), now
        fault = self.fault if self._is_blocking() else None
        services = self.server.part(Services)
        delivering = [name for name in (STORE, "SMTPSVC", TRANSPORT) if name in services]
        up = services.running().issuperset(delivering)
        for queue, length in self.queues.items():
            flows = up and not (fault and fault.queue == queue)
            rate = -self.drain_rate if flows else self.arrival_rate
            self.queues[queue] = max(length + rate * elapsed, 0)
        if fault and up and now >= fault.logged + fault.every:
            fault.logged = now
            (self.log_blocked if fault.queue == "local" else self.log_lookup_failures)()

    def _begin(self, fault: Fault, backlog: int) -> None:
        with self.lab.lock:
            fault.logged = time.time()
            self.fault = fault
            self.queues[fault.queue] += backlog

    def _is_blocking(self) -> bool:
        fault = self.fault
        if not fault or (fault.tracking_off_relieves and not self.tracking):
            return False
        return fault.cured_by != "failover" or fault.node == self.server.name


class Counters(Part):
    """A node's performance counters. Those of a stopped service have no instances."""

    def __init__(self, server: ServerBase, mail: Mail) -> None:
        super().__init__(server)
        self.mail = mail
        self.generation = server.profile.exchange
        if SA in server.part(Services):
            server.part(Services)[SA].on_start = self.mail.attendant_started

    def tick(self, now: float) -> None:
        if self.mail.server is self.server:
            self.mail.tick(now)

    @wmi_class("Win32_PerfRawData_SMTPSVC_SMTPServer")
    def smtp(self) -> list[Row] | None:
        if self.generation not in (2000, 2003) or not self.mail.readable:
            return None
        # A passive node has the counters too, and they read zero.
        active = self.mail.server is self.server
        row = {f"{q.title()}QueueLength": self.mail.counter(q) * active for q in self.mail.queues}
        rows = [{"Name": name, **row} for name in ("SMTP 1", "_Total")]
        return self._while_running("SMTPSVC", rows) if active else rows

    @wmi_class("Win32_PerfRawData_MSExchangeTransportQueues_MSExchangeTransportQueues")
    def transport(self) -> list[Row] | None:
        if TRANSPORT not in self.server.part(Services) or not self.mail.readable:
            return None
        local, remote = self.mail.counter("local"), self.mail.counter("remote")
        outward = "External" if self.generation > 2010 else ""
        lengths = {
            "Submission": local // 2,
            "ActiveMailboxDelivery": 0,
            "RetryMailboxDelivery": local - local // 2,
            f"{outward}ActiveRemoteDelivery": remote // 2,
            f"{outward}RetryRemoteDelivery": remote - remote // 2,
            "Unreachable": 0,
            "Poison": 0,
            "AggregateShadow": 750,
        }
        if outward:
            lengths |= {"InternalActiveRemoteDelivery": 0, "InternalRetryRemoteDelivery": 0}
        row = {f"{name}QueueLength": length for name, length in lengths.items()}
        names = ("_total", "normal priority")
        return self._while_running(TRANSPORT, [{"Name": name, **row} for name in names])

    @wmi_class("Win32_PerfRawData_MSExchangeMTA_MSExchangeMTA")
    def mta(self) -> list[Row] | None:
        return self._exchange_55_counters(MTA, {"WorkQueueLength": self.mail.counter("local")})

    @wmi_class("Win32_PerfRawData_MSExchangeIMC_MSExchangeIMC")
    def internet_mail(self) -> list[Row] | None:
        return self._exchange_55_counters(
            "MSExchangeIMC", {"QueuedOutbound": self.mail.counter("remote")}
        )

    @answers("counters.read")
    def by_english_name(self, category: str, counter: str) -> int:
        queues: dict[tuple[str, str], Queue] = {
            (MTA, "Work Queue Length"): "local",
            ("MSExchangeIMC", "Queued Outbound"): "remote",
        }
        there = self.mail.readable and category in self.server.part(Services).running()
        if not there or (category, counter) not in queues:
            raise Refusal("Category does not exist.")
        return self.mail.counter(queues[category, counter])

    def _exchange_55_counters(self, service: str, row: Row) -> list[Row] | None:
        # Counters came to WMI with Windows 2000.
        if self.generation != 55 or self.server.profile.windows.version < (5, 0):
            return None
        return self._while_running(service, [row]) if self.mail.readable else None

    def _while_running(self, service: str, rows: list[Row]) -> list[Row]:
        return rows if service in self.server.part(Services).running() else []
