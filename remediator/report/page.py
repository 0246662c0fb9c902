"""Renders the report as HTML: a fragment for the console, a self-contained page, or a mail."""

from markupsafe import Markup

from remediator.common.html_pages import templates_in
from remediator.report import wording
from remediator.report.summary import Report

_templates = templates_in("remediator.report")


def html_fragment(report: Report) -> Markup:
    """The report's markup, with no style or script. Its headings begin at `h2`."""
    return Markup(_templates.get_template("fragment.html").render(report=report, words=wording))


def html_mail(report: Report, link: str | None) -> str:
    return _templates.get_template("mail.html").render(report=report, words=wording, link=link)


def html_page(report: Report) -> str:
    return _templates.get_template("page.html").render(fragment=html_fragment(report))
