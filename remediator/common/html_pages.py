"""Templates for HTML files that need no server: the pages of `replay` and `report`."""

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from remediator.model.times import TO_THE_SECOND, format_time


def templates_in(package: str) -> Environment:
    """The package's templates, which may include `head.html`. Every value is escaped."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(package, ""), PackageLoader("remediator.common", "")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["time"] = lambda time, form=TO_THE_SECOND: format_time(time, form)
    return templates
