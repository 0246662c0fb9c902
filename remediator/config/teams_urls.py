"""Warns of Teams URLs that apprise accepts and Microsoft does not."""

import re
from collections.abc import Iterator

from remediator.config.document import Document, Place
from remediator.config.site_checks import SiteAsRead

# These hosts serve workflows only under /powerautomate/, which the short form leaves out.
_SHORT_FORM = re.compile(r"\s*workflows?://[^/]+\.(power|apps)platform\.", re.IGNORECASE)


def teams_warnings(as_read: SiteAsRead) -> Iterator[tuple[Document, Place, str]]:
    settings = as_read.site.settings
    places: list[Place] = [("notify", at) for at in range(len(settings.routes))]
    places += [("approvers", name, "notify") for name in settings.approvers]
    urls = [x.url for x in settings.routes] + [x.notify for x in settings.approvers.values()]
    for place, url in zip(places, urls, strict=True):
        if url and _has_wrong_path(url.reveal()):
            cause = (
                "Microsoft answers 404 to this short form of a Teams URL; "
                "use the whole URL as Teams gives it, which begins with https://"
            )
            yield as_read.settings, place, cause


def _has_wrong_path(url: str) -> bool:
    if not _SHORT_FORM.match(url):
        return False
    from apprise.plugins import url_to_dict  # Slow to import.

    return not (url_to_dict(url) or {}).get("power_automate")
