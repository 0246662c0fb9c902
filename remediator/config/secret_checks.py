"""What `remediate check` finds out about secrets. It reads each of them, and shows none."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from remediator.config.document import Document, Place
from remediator.config.problems import Problem
from remediator.config.request_checks import check_requests
from remediator.config.secret_syntax import unknown_stores
from remediator.config.site_checks import SiteAsRead
from remediator.config.yaml_reader import Item
from remediator.model.errors import UserError
from remediator.model.secret_stores import AT_ONCE
from remediator.model.secrets import is_in_store, look_up, pattern_for


def check_secrets(as_read: SiteAsRead) -> None:
    stores = as_read.site.stores
    for name, playbook in as_read.site.playbooks.items() if stores.names else ():
        check_requests(as_read.playbooks[name], playbook, as_read.site.catalogue, stores)
    uses = [
        (document.path, line, name)
        for document in _documents(as_read)
        for line, text in document.references
        for name in pattern_for(stores).findall(text)
        if not (is_in_store(name) and stores.is_invalid(name.partition(":")[0]))
    ]

    def failure(name: str) -> str | None:
        try:
            look_up(name, stores)
        except UserError as error:
            return str(error)
        return None

    names = list(dict.fromkeys(name for _, _, name in uses))
    with ThreadPoolExecutor(AT_ONCE) as pool:
        failures = dict(zip(names, pool.map(failure, names), strict=True))
    as_read.problems.extend(
        Problem(path, line, cause) for path, line, name in uses if (cause := failures[name])
    )


def secret_warnings(as_read: SiteAsRead) -> Iterator[tuple[Document, Place, str]]:
    """Text that looks like a reference to a store, in a site that has stores."""
    stores = as_read.site.stores
    for document in _documents(as_read) if stores.names else ():
        for place, text in _texts(document.tree, ()):
            if "${" in text and unknown_stores(text, stores):
                cause = "a ${STORE:PATH} in this value names no store, so it is used as plain text"
                yield document, place, f"{cause}; the stores are: {', '.join(sorted(stores.names))}"


def _documents(as_read: SiteAsRead) -> list[Document]:
    return [as_read.settings, *as_read.inventory.documents]


def _texts(item: Item, place: Place) -> Iterator[tuple[Place, str]]:
    if isinstance(item.value, str):
        yield place, item.value
    else:
        inside = item.value.items() if isinstance(item.value, dict) else enumerate(item.value)
        for key, each in inside:
            yield from _texts(each, (*place, key))
