"""IIS application pools, and the rapid-fail protection that stops one."""

from dataclasses import dataclass

from remediator.lab.base import Part, Refusal, ServerBase, answers
from remediator.lab.parts.event_logs import EventLogs
from remediator.lab.parts.services import Service, Services


@dataclass
class Pool:
    name: str
    state: str = "Started"
    """Starting, Started, Stopping or Stopped."""
    keeps_failing: bool = False


class Iis(Part):
    def __init__(self, server: ServerBase) -> None:
        super().__init__(server)
        self.pools: dict[str, Pool] = {}

    def add(self, name: str) -> Pool:
        """The first pool installs IIS."""
        if "WAS" not in self.server.part(Services):
            self.server.part(Services).add(Service("WAS", "Windows Process Activation Service"))
        return self.pools.setdefault(name.lower(), Pool(name))

    def fail(self, pool: Pool) -> None:
        pool.state = "Stopped"
        message = f"Application pool '{pool.name}' is being disabled after a series of failures."
        self.server.part(EventLogs).write(
            "System", "Microsoft-Windows-WAS", 5002, "error", [pool.name], message
        )

    def tick(self, now: float) -> None:
        for pool in self.pools.values():
            if pool.state == "Starting" and pool.keeps_failing:
                self.fail(pool)
            elif pool.state == "Starting":
                pool.state = "Started"

    @answers("iis.state")
    def state(self, name: str) -> str:
        if name.lower() not in self.pools:
            raise Refusal(rf"Cannot find path 'IIS:\AppPools\{name}' because it does not exist.")
        return self.pools[name.lower()].state

    @answers("iis.start")
    def start(self, name: str) -> None:
        if self.state(name) == "Stopping":
            raise Refusal("The service cannot accept control messages at this time. (0x80070425)")
        if self.state(name) == "Stopped":
            self.pools[name.lower()].state = "Starting"
            self.lab.record(self.server, "iis", "start", name)
