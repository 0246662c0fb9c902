"""Reads a mail URL with apprise, so that the URL of a route serves for a report too."""

import logging
from typing import Any

from remediator.model.errors import UserError


def mail_service(url: str, password: str | None = None) -> Any:
    """apprise's `NotifyEmail` for the URL. No error quotes the URL, which is a secret."""
    import apprise  # Slow to import, and most commands send no mail.
    from apprise.plugins import url_to_dict

    # apprise's log messages quote the URL.
    logging.getLogger("apprise").propagate = False
    logging.getLogger("apprise").addHandler(_SILENT)
    parts = url_to_dict(url) if url.lower().startswith(("mailto://", "mailtos://")) else None
    service: Any = apprise.Apprise.instantiate(parts) if parts else None
    if service is None:
        raise UserError("give a URL such as mailtos://USER@HOST?from=SENDER&to=ONE,TWO")
    if service.invalid_targets or not service.targets:
        raise UserError("one of the URL's recipients is not a mail address")
    if service.pgp_mode != "no":
        raise UserError("a report cannot be signed or encrypted, so take `pgp` out of the URL")
    if password is not None:
        if not service.user:
            raise UserError("`password` needs a user in the URL, as in mailtos://USER@HOST")
        service.password = password
    return service


_SILENT = logging.NullHandler()
