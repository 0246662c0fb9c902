"""One TLS context for each CA file, shared by the connections that trust that file.

Otherwise each connection loads the file itself, which takes most of a megabyte for the public CAs.
"""

import sys
from functools import lru_cache
from pathlib import Path
from ssl import SSLContext
from typing import Any

from requests import Session
from requests.utils import DEFAULT_CA_BUNDLE_PATH
from urllib3.util import create_urllib3_context

from remediator.config.inventory import Node
from remediator.model.authorities import SYSTEM, system_context

STORE_IS_FILES = sys.platform == "linux"
"""Whether OpenSSL can read the system's store by itself. Otherwise the system must be asked."""


def set_trust(session: Session, node: Node) -> None:
    # A client certificate is loaded into the context, which therefore cannot be shared.
    can_share = node.auth != "certificate"
    if node.ca == SYSTEM:
        context = _shared(None, 0) if can_share and STORE_IS_FILES else _sealed(system_context())
    elif can_share and (file := Path(node.ca or DEFAULT_CA_BUNDLE_PATH)).is_file():
        context = _shared(file, file.stat().st_mtime_ns)
    else:
        return
    adapter: Any = session.adapters["https://"]
    adapter.poolmanager.connection_pool_kw["ssl_context"] = context


@lru_cache
def _shared(file: Path | None, _version: int) -> SSLContext:
    context = create_urllib3_context()
    if file:
        context.load_verify_locations(file)
    else:
        context.load_default_certs()
    return _sealed(context)


def _sealed(context: SSLContext) -> SSLContext:
    context.set_alpn_protocols(["http/1.1"])
    # urllib3 would do both again for each connection, while other threads are using the context.
    # It would also add the public authorities to those of the system.
    for setter in ("load_verify_locations", "set_alpn_protocols"):
        setattr(context, setter, lambda *_: None)
    return context
