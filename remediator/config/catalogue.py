"""Actions and probes, read from their folders."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from remediator import actions
from remediator.actions.declaration import (
    Action,
    ActionDeclaration,
    Catalogue,
    Declaration,
    ProbeDeclaration,
    ProbeDefinition,
)
from remediator.config.document import Document
from remediator.config.parameters import resolve_boolean, type_mismatch
from remediator.config.problems import Problem, SiteError
from remediator.config.yaml_reader import read_site_file
from remediator.model.plans import HTTP_REQUEST
from remediator.model.scripts import OWN_SCRIPT
from remediator.model.text import hint
from remediator.model.times import parse_duration

SHIPPED = Path(actions.__file__).parent
D = TypeVar("D", bound=Declaration)
_NEEDS_SINCE_0_2 = {
    "cluster.ps1": ["wmi.ps1", "cluster-names.ps1"],
    "dag.ps1": ["moves.ps1", "dag-copies.ps1"],
    "queues.ps1": ["wmi.ps1"],
    "recovery.ps1": ["wmi.ps1", "components.ps1", "recovery-log.ps1"],
}
"""What a site's `uses` could leave out in version 0.2, or could replace with a copy of its own.

Shipped actions and probes list all that they use, and get no more: PowerShell logs a warning for
some of these files.
"""


def read_catalogue(own: Path | None, problems: list[Problem]) -> tuple[Catalogue, set[str]]:
    """Returns the catalogue, and the names of the actions and probes that could not be read.

    An action or probe in the folder `own` replaces a shipped one with the same name.
    """
    shipped = _read_shipped()
    catalogue = Catalogue(dict(shipped.actions), dict(shipped.probes))
    broken = _read_into(catalogue, own, problems) if own else set()
    for script in own.glob("*/*.ps1") if own else []:
        declaration = {"plan": "action", "apply": "action", "read": "probe"}.get(script.stem)
        if declaration and not script.with_name(f"{declaration}.yaml").exists():
            problems.append(Problem(script, 1, f"there is no {declaration}.yaml beside it"))
            broken.add(script.parent.name)
    return catalogue, broken


@cache
def _read_shipped() -> Catalogue:
    catalogue = Catalogue({}, {})
    problems: list[Problem] = []
    _read_into(catalogue, SHIPPED, problems)
    if problems:
        raise SiteError(problems)
    return catalogue


def _read_into(catalogue: Catalogue, folder: Path, problems: list[Problem]) -> set[str]:
    """Returns the names of those that could not be read."""
    broken = set()
    libraries = {path.name: path for each in (SHIPPED, folder) for path in each.glob("lib/*")}
    read = cache(read_site_file)  # Many actions use the same libraries.
    for path in sorted([*folder.glob("*/action.yaml"), *folder.glob("*/probe.yaml")]):
        name, document = path.parent.name, Document(path, problems)
        if path.stem == "action":
            if action := document.load(ActionDeclaration):
                _check_duration(document, "timeout", action.timeout)
                # `powershell` is given its script, and `http.request` runs on the controller.
                bare = name in (OWN_SCRIPT, HTTP_REQUEST) and folder == SHIPPED
                sources = _sources(
                    document, action, [] if bare else ["plan", "apply"], libraries, read
                )
                catalogue.actions[name] = Action(name, _typed(document, action), *sources)
                continue
        elif probe := document.load(ProbeDeclaration):
            _check_duration(document, "every", probe.every)
            sources = _sources(document, probe, ["read"], libraries, read)
            catalogue.probes[name] = ProbeDefinition(name, _typed(document, probe), *sources)
            continue
        broken.add(name)
    return broken


def _check_duration(document: Document, key: str, text: str) -> None:
    try:
        if not parse_duration(text):
            document.report([key], f"`{key}` must be more than 0")
    except ValueError as error:
        document.report([key], f"`{key}`: {error}")


def _typed(document: Document, declaration: D) -> D:
    parameters = dict(declaration.parameters)
    for name, parameter in parameters.items():
        if parameter.default is not None:
            place = ("parameters", name, "default")
            default = resolve_boolean(document, place, parameter, parameter.default)
            parameters[name] = parameter.model_copy(update={"default": default})
            if cause := type_mismatch(parameter, default):
                document.report(place, f"the default of `{name}` {cause}")
    document.report_ambiguous()
    return declaration.model_copy(update={"parameters": parameters})


def _sources(
    document: Document,
    declaration: Declaration,
    stems: list[str],
    known: dict[str, Path],
    read: Callable[[Path], str],
) -> tuple[dict[str, str], dict[str, str]]:
    scripts, paths, libraries = {}, {}, {}
    try:
        for stem in stems:
            if (path := document.path.with_name(f"{stem}.ps1")).exists():
                scripts[stem] = read_site_file(path)
            else:
                document.report(["summary"], f"there is no {path.name} beside it")
        for at, name in enumerate(declaration.uses):
            file = name if name.endswith((".cs", ".ps1")) else f"{name}.ps1"
            if file in known:
                paths[file] = known[file]
            else:
                document.report(["uses", at], f"lib/ has no {file}{hint(file, known)}")
        if document.path.parent.parent != SHIPPED:
            paths = _as_released(paths)
        libraries = {name: read(path) for name, path in paths.items()}
    except SiteError as error:
        document.problems += error.problems
    return scripts, libraries


def _as_released(used: dict[str, Path]) -> dict[str, Path]:
    """Adds the files with which the shipped libraries among `used` do all that they did in 0.2.

    What they need comes first, so that the site's own functions still replace shipped ones.
    """
    lib = SHIPPED / "lib"
    needed: dict[str, Path] = {}
    listed: dict[str, Path] = {}
    for name, path in used.items():
        listed[name] = path
        if path.parent == lib:
            needs = [lib / each for each in _NEEDS_SINCE_0_2.get(name, [])]
            needed |= {f"shipped/{x.name}": x for x in needs if x not in used.values()}
            if (kept := path.with_stem(f"{path.stem}-0.2")).exists():
                listed[f"shipped/{kept.name}"] = kept
    return needed | listed
