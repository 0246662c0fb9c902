"""Loads a site's files into a `Site`, or reports all the problems in them at once."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import remediator
from remediator.actions.declaration import Catalogue
from remediator.config.catalogue import read_catalogue
from remediator.config.document import Document
from remediator.config.imports.lists import HURRIED, USUAL, Reading, keep
from remediator.config.inventory import Inventory
from remediator.config.inventory_files import InventoryFiles
from remediator.config.playbook import Playbook
from remediator.config.playbook_checks import check_playbook, valid_ladders
from remediator.config.problems import Problem, SiteError
from remediator.config.replacements import affected, unusable
from remediator.config.script_files import ScriptFiles
from remediator.config.settings import Settings
from remediator.config.settings_file import read_settings
from remediator.config.site import Site
from remediator.config.site_checks import (
    SiteAsRead,
    check_inventory_vars,
    check_settings,
    check_vars,
)
from remediator.config.var_checks import ANY_NODE, TemplateChecker
from remediator.model.errors import UserError

_PACKAGE = Path(remediator.__file__).parent
# The shipped playbooks are inside the package in a wheel, and beside it in a checkout.
SHIPPED = next((p for p in [_PACKAGE / "playbooks"] if p.is_dir()), _PACKAGE.parent / "playbooks")


def load_site(
    path: Path,
    on_files: Callable[[frozenset[Path]], None] | None = None,
    reading: Reading = USUAL,
) -> Site:
    """`on_files` is given the site's `other_files`, even if the site then proves invalid."""
    as_read = read_site(path, reading, partial(check_vars, manual=False))
    if on_files:
        on_files(as_read.site.other_files)
    _raise_if_any(as_read.problems)
    for each in as_read.site.imports:
        if each.is_new:
            keep(each, must=reading.accept)
    return as_read.site


def preview_site(path: Path, drafts: Mapping[Path, str] | None = None) -> SiteAsRead:
    """Loads the site as it would be with these inventory files, and saves no import's list."""
    as_read = read_site(path, Reading(store=False), partial(check_vars, manual=False), drafts)
    _raise_if_any(as_read.problems)
    return as_read


def load_catalogue(own: Path | None = None) -> Catalogue:
    problems: list[Problem] = []
    catalogue, _ = read_catalogue(own, problems)
    _raise_if_any(problems)
    return catalogue


def playbook_or_file(name: str, site: Site) -> Playbook:
    """For --playbook, which takes the name of one of the site's playbooks or the path of a file."""
    path = Path(name)
    if name not in site.playbooks and (path.suffix.lower() in (".yaml", ".yml") or path.is_file()):
        return load_playbook(path, site)
    return site.playbook(name)


def load_playbook(path: Path, site: Site) -> Playbook:
    """Loads a playbook file from outside the site. It may use the site's actions and playbooks."""
    problems: list[Problem] = []
    playbooks, documents = _read_playbooks([path.absolute()], problems)
    for name, playbook in playbooks.items():
        check_playbook(documents[name], playbook, site.catalogue, ())
        ScriptFiles(site.root).read_into(playbook, documents[name])
    valid_ladders(site.playbooks | playbooks, documents, playbooks)
    _raise_if_any(problems)
    [(name, playbook)] = playbooks.items()
    for fault in TemplateChecker(playbook, site.catalogue).faults(
        site.context([playbook], ANY_NODE)
    ):
        if not fault.missing:  # `parse_vars` reports missing vars, once `--var` is known.
            documents[name].report(fault.use.place, fault.cause)
    _raise_if_any(problems)
    return playbook


def shipped_playbooks() -> dict[str, Playbook]:
    return dict(_read_shipped()[0])


@cache
def _read_shipped() -> tuple[dict[str, Playbook], dict[str, Document]]:
    problems: list[Problem] = []
    found = _read_playbooks(_playbook_files(SHIPPED), problems)
    _raise_if_any(problems)
    return found


def shipped_site() -> Site:
    """A site with only the shipped playbooks and actions, for commands that need no settings."""
    playbooks = shipped_playbooks()
    names = frozenset(playbooks)
    return Site(Settings(), Inventory(), playbooks, load_catalogue(), Path(), shipped=names)


def read_site(
    path: Path,
    reading: Reading = HURRIED,
    check: Callable[[SiteAsRead], None] = lambda _: None,
    drafts: Mapping[Path, str] | None = None,
) -> SiteAsRead:
    """Falls back on the imports' last good lists, if the site is valid only with those.

    A source changes by itself, so it must not be able to put every command out of use.
    """
    check(as_read := read_as_it_is(path, reading, drafts))
    news = [each for each in as_read.site.imports if each.is_new and each.saved.good]
    objections = [*map(str, sorted(as_read.problems)), *(y for x in news for y in x.objections)]
    if not (news and objections) or reading.accept:
        return as_read
    last_good = Reading("never_read", objection=objections[0])
    check(before := read_as_it_is(path, last_good, drafts))
    return as_read if before.problems else before


def read_as_it_is(
    path: Path, reading: Reading, drafts: Mapping[Path, str] | None = None
) -> SiteAsRead:
    if not path.exists():
        raise UserError(
            f"There is no {path}. Run `remediate init` to make a site here, "
            "or give the settings of one with --config FILE."
        )
    if path.is_dir():
        raise UserError(
            f"{path} is a folder; give its settings: --config {path / 'remediator.yaml'}"
        )
    problems: list[Problem] = []
    root = path.absolute().parent
    settings, document = read_settings(path, problems)
    stores = document.stores
    inventory = InventoryFiles(
        yaml_files(settings.inventory),
        root,
        problems,
        stores,
        settings.state,
        reading,
        drafts or {},
    )
    catalogue, broken = read_catalogue(root / "actions", problems)
    playbooks, shipped = _read_shipped()
    documents = {name: each.reporting_to(problems) for name, each in shipped.items()}
    own, own_documents = _read_playbooks(_playbook_files(settings.playbooks), problems)
    kept = {name: playbook for name, playbook in playbooks.items() if name not in own_documents}
    site = Site(
        settings,
        inventory.inventory,
        kept | own,
        catalogue,
        root,
        stores=stores,
        imports=tuple(each.imported for each in inventory.imports),
        sources=inventory.sources(),
        shipped=frozenset(documents),
        own=frozenset(own_documents),
        looked_up=frozenset(x for each in (document, *inventory.documents) for x in each.looked_up),
    )
    documents |= own_documents
    theirs = affected(site)
    site = replace(site, left_out=unusable(site, documents, theirs))
    as_shipped = site.shipped - site.own - theirs.keys()
    site = _with_valid_playbooks(site, documents, broken, as_shipped)
    as_read = SiteAsRead(site, problems, document, inventory, documents, as_shipped)
    check_settings(as_read, broken)
    check_inventory_vars(as_read)
    return as_read


def _with_valid_playbooks(
    site: Site, documents: dict[str, Document], broken: set[str], as_shipped: frozenset[str]
) -> Site:
    playbooks = {
        name: playbook
        for name, playbook in site.playbooks.items()
        if name not in site.left_out
        and (
            name in as_shipped or check_playbook(documents[name], playbook, site.catalogue, broken)
        )
    }
    scripts = ScriptFiles(site.root)
    for name, playbook in playbooks.items():
        scripts.read_into(playbook, documents[name])
    valid = valid_ladders(playbooks, documents, playbooks)
    playbooks = {name: playbook for name, playbook in playbooks.items() if name in valid}
    return replace(site, playbooks=playbooks, script_paths=frozenset(scripts.paths))


def _raise_if_any(problems: list[Problem]) -> None:
    if problems:
        raise SiteError(problems)


def yaml_files(path: Path) -> list[Path]:
    """`path` if it is a file. Otherwise the YAML files in and below it, except hidden ones."""
    if path.is_file():
        return [path]
    return sorted(
        file
        for file in path.rglob("*")
        if file.suffix.lower() in (".yaml", ".yml")
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    )


def _playbook_files(path: Path) -> list[Path]:
    return [file for file in yaml_files(path) if not is_test(file, path)]


def is_test(file: Path, playbooks: Path) -> bool:
    return file.stem.endswith(".test") or "tests" in file.relative_to(playbooks).parts


def _read_playbooks(
    paths: list[Path], problems: list[Problem]
) -> tuple[dict[str, Playbook], dict[str, Document]]:
    """Returns the valid playbooks and the documents of all playbooks, valid or not, by name."""
    playbooks: dict[str, Playbook] = {}
    documents: dict[str, Document] = {}
    for path in paths:
        document = Document(path, problems)
        data = document.data(Playbook)
        if isinstance(data, dict):
            data.setdefault("name", path.stem)
        playbook = document.validate(Playbook, data)
        name = str(data["name"]) if isinstance(data, dict) else path.stem
        if name in documents:
            cause = f"another playbook is named {name}, at {documents[name].at('name')}"
            document.report(["name"], cause)
            continue
        documents[name] = document
        if playbook:
            playbooks[name] = playbook
    return playbooks, documents
