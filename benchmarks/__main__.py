"""`python -m benchmarks [NAME...]` prints a table for docs/explanation/performance.md."""

import argparse
import os
import platform
import subprocess
import sys
import time
from importlib import import_module
from statistics import median

NAMES = (
    "reaction",
    "detector",
    "replay",
    "matching",
    "memory",
    "watch",
    "fleet",
    "five_thousand",
    "commands",
    "imports",
    "discover",
    "console",
    "takeover",
    "backlog",
    "playbooks",
)
LONG = ("controllers", "soak")
"""Run only when they are named."""


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def row(label: str, values: list[float], unit: str) -> str:
    spread = f"{number(min(values))} to {number(max(values))}" if len(values) > 1 else ""
    return f"| {label} | {number(median(values))} {unit} | {spread} | {len(values)} |"


def report(name: str) -> None:
    for label, (values, unit) in import_module(f"benchmarks.{name}").measure().items():
        print(row(label, values, unit), flush=True)


def main() -> int:
    known = ", ".join(NAMES + LONG)
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {known}")
    names = parser.parse_args().names or NAMES
    if unknown := set(names) - {*NAMES, *LONG}:
        parser.error(f"there is no {', '.join(sorted(unknown))}; choose from {known}")
    # An installed package has its bytecode, and compiling would count as time and memory.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    subprocess.run([sys.executable, "-m", "compileall", "-q", "remediator"], check=True)
    print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Measure | Median | Least to most | Samples |\n|---|---|---|---|", flush=True)
    failed = False
    for name in names:
        began = time.monotonic()
        # In a process of its own, so that none inherits another's heap or is lost to its failure.
        code = f"from benchmarks.__main__ import report; report({name!r})"
        if subprocess.run([sys.executable, "-c", code]).returncode:
            print(f"| `{name}` failed | | | 0 |", flush=True)
            failed = True
        print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
