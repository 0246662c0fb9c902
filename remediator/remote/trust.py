"""One TLS context for each CA file, shared by the connections that trust that file.

Otherwise each connection loads the file itself, which takes most of a megabyte for the public CAs.
"""

from functools import lru_cache
from pathlib import Path
from ssl import SSLContext
from typing import Any

from requests import Session
from requests.utils import DEFAULT_CA_BUNDLE_PATH
from urllib3.util import create_urllib3_context


def share_context(session: Session) -> None:
    """Not for a session with a client certificate, which would be loaded into the context."""
    file = Path(session.verify if isinstance(session.verify, str) else DEFAULT_CA_BUNDLE_PATH)
    if file.is_file():
        adapter: Any = session.adapters["https://"]
        context = _context(file, file.stat().st_mtime_ns)
        adapter.poolmanager.connection_pool_kw["ssl_context"] = context


@lru_cache
def _context(file: Path, _version: int) -> SSLContext:
    context = create_urllib3_context()
    context.load_verify_locations(file)
    context.set_alpn_protocols(["http/1.1"])
    # urllib3 would do both again for each connection, while other threads are using the context.
    for setter in ("load_verify_locations", "set_alpn_protocols"):
        setattr(context, setter, lambda *_: None)
    return context
