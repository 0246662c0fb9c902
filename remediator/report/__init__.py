"""Builds a report from the stored history: how incidents went, and which causes recur."""

from remediator.report.documents import as_csv, as_json
from remediator.report.page import html_fragment, html_page
from remediator.report.summary import Report, build, groups_in

__all__ = ["Report", "as_csv", "as_json", "build", "groups_in", "html_fragment", "html_page"]
