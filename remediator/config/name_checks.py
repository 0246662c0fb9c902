"""Checks that what a template reads can exist where the template stands."""

from dataclasses import replace
from functools import cache, lru_cache

from jinja2 import TemplateSyntaxError, nodes

from remediator.config.document import Document
from remediator.config.expression_checks import Findings
from remediator.config.template_uses import RESERVED, Use
from remediator.model import templates
from remediator.model.templates import TemplateError


@cache
def tree_of(source: str) -> nodes.Template:
    return templates.environment.parse(source)


@lru_cache(maxsize=4096)
def _findings(use: Use) -> Findings:
    """Loading and `check` both ask, and the playbooks of a large site are much alike."""
    return Findings(tree_of(use.source), use)


def findings(use: Use) -> Findings:
    """Raises TemplateError if the template cannot be parsed."""
    source = templates.braced(use.source) if use.read is templates.holds else use.source
    source = source if templates.is_template(source) else ""
    try:
        return _findings(replace(use, place=tuple(use.place), source=source))
    except TemplateSyntaxError as error:
        raise TemplateError(f"not a valid template: {error.message}") from None
    except RecursionError:
        raise TemplateError("not a valid template: it is nested too deeply") from None


def check_names(document: Document, use: Use) -> bool:
    """Returns False if the template cannot be parsed, or trying it would only repeat an error."""
    causes: list[str] = []
    try:
        causes = list(dict.fromkeys(findings(use).errors))
        for cause in causes:
            document.report(use.place, cause)
        names = use.names
    except TemplateError as error:
        if not causes:
            document.report(use.place, str(error))
        return False
    for name in (names.read & RESERVED) - use.sees - {"node"}:
        sees = ", ".join(f"`{each}`" for each in sorted(use.sees | {"node"}))
        also = "; write `incident.event`" if name == "event" and "incident" in use.sees else ""
        document.report(use.place, f"`{name}` is not known here, only {sees} and the vars{also}")
    return not causes or bool(names.read & use.given_by_run)
