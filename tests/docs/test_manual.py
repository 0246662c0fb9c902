"""The manual says what the code does."""

import ast
import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import get_args

import pytest
import yaml

from docs.generate import regenerated
from remediator.ladder.guards import GUARDS
from remediator.ladder.state import Phase
from remediator.model.outcomes import Outcome
from remediator.model.secret_stores import Stores
from tests.harness import TestSite

REPOSITORY = Path(__file__).resolve().parents[2]
PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda x: str(x.relative_to(REPOSITORY)))


def read(page):
    return page.read_text("utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", read(page), re.DOTALL)


def path_of(example):
    """Where it is saved: a first line such as `# remediator.yaml` says, or a playbook's name."""
    if named := re.match(r"# (\S+\.(yaml|ps1|ini|csv))\n", example):
        return named[1]
    return f"playbooks/{example.split()[1]}.yaml" if example.startswith("name:") else None


@each_page
def test_its_reference_tables_are_as_make_docs_writes_them(page):
    assert regenerated(read(page)) == read(page)


@each_page
def test_its_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", read(page), flags=re.DOTALL)
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", x).lower().replace(" ", "-") for x in headings]


@each_page
def test_its_examples_pass_check_in_the_order_that_a_reader_saves_them(page, tmp_path, monkeypatch):
    # The stores in the examples do not exist. tests/secrets follows a how-to with a real one.
    monkeypatch.setattr(Stores, "look_up", lambda *_: "json://127.0.0.1")
    site = TestSite(tmp_path, {"nodes": {}})
    scripts = {path_of(script): script for script in blocks(page, "powershell")}
    for source in blocks(page, "(?:ini|csv)"):
        if path := path_of(source):
            site.write(path, source)
    for example in blocks(page, "yaml"):
        path = path_of(example)
        assert path, f"its first line must name its file:\n{example}"
        assert yaml.safe_load(example)
        site.write(path, example)
        for beside in filter(None, scripts):
            if Path(beside).parent == Path(path).parent or beside in example:
                site.write(beside, scripts[beside])
        for name in re.findall(r"\$\{(\w+)\}", example):
            monkeypatch.setenv(name, "A" * 43 if name == "WEBHOOK_SECRET" else "json://127.0.0.1")
        for name in re.findall(r"\$\{file:([^}]+)\}|([\w-]+\.pem)", example):
            site.write("".join(name), "json://127.0.0.1")
        # The tutorial's test fails at first, on purpose.
        is_test = "/tests/" in path and page.parent.name != "tutorial"
        ran = site.run("test" if is_test else "check")
        assert ran.code == 0, f"{example}\n{ran.out}{ran.err}"


def first_column(page, heading):
    """The names in backticks that begin each row of the first table under a heading."""
    section = read(REPOSITORY / page).partition(f"\n## {heading}\n")[2].partition("\n#")[0]
    cells = re.findall(r"^\| (?:\d \| )?(`.*?) \|", section, re.MULTILINE)
    return [re.findall("`(.*?)`", cell) for cell in cells]


def test_it_builds_with_a_search_index(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path]
    built = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert built.returncode == 0, built.stderr
    index = json.loads(read(tmp_path / "search/search_index.json"))
    assert "The states of a run" in [entry["title"] for entry in index["docs"]]


def test_the_contents_link_to_every_page():
    pages = {x.relative_to(REPOSITORY / "docs").as_posix() for x in REPOSITORY.glob("docs/*/*.md")}
    assert pages == set(re.findall(r"\((\S+\.md)\)", read(REPOSITORY / "docs/index.md")))


def test_it_explains_every_state_outcome_and_guard():
    def listed(page, heading):
        return {name for [name] in first_column(f"docs/explanation/{page}.md", heading)}

    assert listed("runs", "The states of a run") == set(get_args(Phase))
    assert listed("runs", "Outcomes") == set(Outcome)
    assert listed("safety", "Guards") == set(GUARDS)
    drawn = re.findall(r">(\w+)</text>", read(REPOSITORY / "docs/explanation/run-states.svg"))
    assert set(get_args(Phase)) <= set(drawn)


def test_its_table_of_packages_is_the_import_contract():
    contracts = tomllib.loads(read(REPOSITORY / "pyproject.toml"))["tool"]["importlinter"]
    layers = [layer.split(" | ") for layer in contracts["contracts"][0]["layers"]]
    assert first_column("docs/explanation/architecture.md", "The packages") == layers


@each_page
def test_the_python_files_that_it_names_exist(page):
    for name in re.findall(r"`([\w/]+/\w+\.py)`", read(page)):
        assert (REPOSITORY / name).exists() or (REPOSITORY / "remediator" / name).exists(), name


def test_troubleshooting_quotes_messages_that_the_code_has():
    """In a quoted message, three dots stand for a part that varies."""
    trees = (ast.parse(read(file)) for file in REPOSITORY.glob("remediator/**/*.py"))
    nodes = (node for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Constant))
    texts = "\0".join(node.value for node in nodes if isinstance(node.value, str))
    page = read(REPOSITORY / "docs/how-to/troubleshooting.md")
    quoted = re.findall(r"^\| \*\*(.*?)\*\* \|", page, re.MULTILINE)
    assert quoted
    parts = [part.strip() for message in quoted for part in message.split("...")]
    assert [part for part in parts if part not in texts] == []
