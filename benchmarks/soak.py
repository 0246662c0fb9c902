"""One daemon's memory over an hour of 1,000 light nodes, with faults to fix and nodes that fail."""

from statistics import linear_regression

from benchmarks import Figures
from benchmarks.fleet import watched

NODES, MINUTES, SETTLE = 1000, 60, 10
UNRELIABLE, AT_ONCE = 300, 20
"""Each minute so many of the unreliable nodes restart, and as many hang, for two minutes."""


def measure() -> Figures:
    with watched(NODES) as fleet:
        fleet.start()
        hanging: list[list[int]] = []
        memory, stall = [], 0.0
        for _ in range(MINUTES):
            for number in hanging.pop(0) if len(hanging) == 2 else ():
                fleet.nodes.order("wake", number)
            chosen = fleet.chance.sample(range(UNRELIABLE), 2 * AT_ONCE)
            hanging.append(chosen[:AT_ONCE])
            for number in chosen:
                fleet.nodes.order("hang" if number in hanging[-1] else "restart", number)
            figures = fleet.busy("", 60, range(UNRELIABLE, NODES))
            memory += figures[": most memory"][0]
            stall = max(stall, *figures[": longest stall"][0])
    settled = memory[SETTLE:]
    slope = linear_regression(range(len(settled)), settled).slope
    return {
        **{f"Memory in minute {x}": ([memory[x - 1]], "MiB") for x in (1, *range(10, 61, 10))},
        f"Trend after minute {SETTLE}": ([60 * slope], "MiB an hour"),
        "Longest stall": ([stall], "ms"),
    }
