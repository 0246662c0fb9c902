"""What a ten-step playbook and a rollout cost, for us and for `ansible-playbook`, on one endpoint.

Each is timed as a person runs it, from the start of the command to its end. Every node is the same
endpoint under another name, and each shell on it is a real PowerShell. Ansible's steps are `raw`,
which is its quickest way to a PowerShell node, because no module is sent.

Our command keeps a shell open on each node that it has changed, so the rollout needs memory for
100 PowerShells. `python -m benchmarks.playbooks --nodes 20` measures a smaller one.
"""

import argparse
import os
import resource
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import yaml

from benchmarks import Figures, peer
from benchmarks.__main__ import row
from benchmarks.rig import inventory_of, rig, started
from remediator.lab.powershell import find_pwsh
from remediator.lab.winrm.endpoint import Endpoint, Request

NODES = 100
BATCH = 5
"""How many nodes go at a time. It is Ansible's default number of forks."""
OURS, PEER = "remediate run", "ansible-playbook"


@dataclass(frozen=True)
class Case:
    label: str
    nodes: int
    steps: int
    trials: int

    @property
    def names(self) -> list[str]:
        return [f"N{n:04}" for n in range(self.nodes)]


class Cost(NamedTuple):
    seconds: float
    cpu: float
    """Of the command and its children."""
    node_cpu: float
    shells: int


def script(file: str, step: object) -> str:
    return f'[IO.File]::AppendAllText("{file}", "{step} ")'


def cpu_of_ended_children() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def timed(endpoint: Endpoint, command: Sequence[Any], **options: Any) -> Cost:
    created = []

    def count(request: Request) -> bool:
        if request.action == "Create" and request.done:
            created.append(request)
        return False

    endpoint.hooks[:] = [count]
    with tempfile.TemporaryFile("w+") as output:
        before, began = cpu_of_ended_children(), time.monotonic()
        with started(command, stdout=output, stderr=output, **options) as process:
            _, status, usage = os.wait4(process.pid, 0)
            took = time.monotonic() - began
        output.seek(0)
        assert not status, output.read()[-3000:]
    endpoint.reboot()
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(took, cpu, cpu_of_ended_children() - before - cpu, len(created))


def ours(endpoint: Endpoint, case: Case, folder: Path) -> Cost:
    """Each step is planned, recorded, applied with a receipt, and audited."""
    node = inventory_of(endpoint)["nodes"]["NODE"]
    inventory = {"nodes": {name: node | {"groups": ["bench"]} for name in case.names}}
    parameters = {"File": f"{folder}/{{{{ node.name }}}}"}
    steps = [
        {
            "action": "powershell",
            "with": {"script": f"param($File) {script('$File', n)}", "parameters": parameters},
            "risk": "low",
        }
        for n in range(case.steps)
    ]
    with rig(inventory, {"name": "steps", "steps": steps}, guards={"at_once": BATCH}) as site:
        where = ["--group", "bench", "--batch", str(BATCH)]
        where = where if case.nodes > 1 else ["--node", *case.names]
        return timed(endpoint, site.command("run", "--playbook", "steps", *where, "--yes"))


def theirs(endpoint: Endpoint, case: Case, folder: Path, *, loop: bool = False) -> Cost:
    """It opens a shell for each task, but only one for all the turns of a loop."""
    file = f"{folder}/{{{{ inventory_hostname }}}}"
    tasks: list[dict[str, Any]] = [{"raw": script(file, n)} for n in range(case.steps)]
    if loop:
        tasks = [{"raw": script(file, "{{ item }}"), "loop": [*range(case.steps)]}]
    play = {"hosts": "all", "gather_facts": False, "serial": BATCH, "tasks": tasks}
    with peer.workplace("\n".join(peer.host_line(x, endpoint) for x in case.names)) as place:
        (place["cwd"] / "steps.yml").write_text(yaml.safe_dump([play]))
        return timed(endpoint, [PEER, "-i", "hosts.ini", "steps.yml"], **place)


def trial(run: Callable[[Endpoint, Case, Path], Cost], endpoint: Endpoint, case: Case) -> Cost:
    """Every step must have been done once on every node, in order."""
    with tempfile.TemporaryDirectory() as name:
        cost = run(endpoint, case, Path(name))
        done = {file.name: file.read_text().split() for file in Path(name).iterdir()}
    assert done == {node: [*map(str, range(case.steps))] for node in case.names}, done
    return cost


def compare(endpoint: Endpoint, case: Case) -> Figures:
    runs: dict[str, Callable[[Endpoint, Case, Path], Cost]] = {OURS: ours, PEER: theirs}
    if case.steps > 1:
        runs[f"{PEER}, as one task with a loop"] = partial(theirs, loop=True)
    costs: dict[str, list[Cost]] = {who: [] for who in runs}
    for _ in range(case.trials):
        for who, run in runs.items():
            costs[who].append(trial(run, endpoint, case))
    figures: Figures = {}
    for who, each in costs.items():
        label = f"{case.label}: {who}"
        figures[label] = ([x.seconds for x in each], "s")
        figures[f"{label}, its CPU"] = ([x.cpu for x in each], "s")
        figures[f"{label}, PowerShell's CPU"] = ([x.node_cpu for x in each], "s")
        figures[f"{label}, shells opened"] = ([x.shells for x in each], "shells")
    our, their = (median(x.seconds for x in costs[who]) for who in (OURS, PEER))
    return figures | {f"{case.label}: the peer's median over ours": ([their / our], "times")}


def measure(nodes: int = NODES) -> Figures:
    cases = [
        Case("Ten steps on one node", nodes=1, steps=10, trials=5),
        Case(f"One step on {nodes} nodes, {BATCH} at a time", nodes, steps=1, trials=3),
    ]
    with Endpoint(find_pwsh()) as endpoint:
        # The endpoint stands for all the nodes, each of which would have a quota of its own.
        endpoint.limits.shells *= nodes
        # The first run also loads what later ones find cached.
        compare(endpoint, Case("", nodes=1, steps=1, trials=1))
        return {label: x for case in cases for label, x in compare(endpoint, case).items()}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.playbooks")
    parser.add_argument("--nodes", type=int, default=NODES, help="the size of the rollout")
    for label, figure in measure(parser.parse_args().nodes).items():
        print(row(label, *figure))


if __name__ == "__main__":
    main()
