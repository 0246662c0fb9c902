"""Finds every script that can be sent to a node."""

from collections import defaultdict
from pathlib import Path

import yaml

ROOT = Path(__file__).parents[1]


def inline_scripts(value):
    if isinstance(value, dict):
        for key, item in value.items():
            if key == "script" and isinstance(item, str):
                yield item
            else:
                yield from inline_scripts(item)
    elif isinstance(value, list):
        for item in value:
            yield from inline_scripts(item)


def shipped():
    """The text of each script, by its name. A name that ends in .cs is C#."""
    package = ROOT / "remediator"
    scripts = defaultdict(str)
    on_test_server = (ROOT / "tests" / "windows").glob("*.ps1")
    for file in sorted([*package.rglob("*.ps1"), *package.rglob("*.cs"), *on_test_server]):
        if "shop_site" in file.parts or not file.is_relative_to(package / "lab"):
            # win32-files.cs and win32-smb.cs are parts of one class.
            whole = f"{file.stem.partition('-')[0]}.cs" if file.suffix == ".cs" else file.name
            scripts[file.with_name(whole).relative_to(ROOT).as_posix()] += file.read_text("utf-8")
    for file in sorted((ROOT / "playbooks").rglob("*.y*ml")):
        documents = list(yaml.safe_load_all(file.read_text("utf-8")))
        for number, script in enumerate(inline_scripts(documents), 1):
            scripts[f"{file.relative_to(ROOT).as_posix()} script {number}"] = script
    return dict(scripts)
