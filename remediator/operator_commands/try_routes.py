"""Send a test notice to every address, and check that answers from each chat can be received."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from remediator.config.settings import Settings
from remediator.notify import channels, compose
from remediator.notify.deliver import describe_error
from remediator.notify.routing import Address, addresses


def try_routes(settings: Settings) -> list[dict[str, Any]]:
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(partial(_try, settings), addresses(settings)))


def _try(settings: Settings, address: Address) -> dict[str, Any]:
    name, trouble, stage, note, result = None, None, "", None, "failed"
    try:
        channel = channels.channel(settings, address.route)
        name = channel.name
        channel.post(compose.test_message(settings, address), None)
        if address.route.chat:
            stage = "it was sent, but answers cannot be heard: "
            channels.chat(settings, address.route.chat).try_listening()
        result, note = "ok", getattr(channel, "test_result", None)
        if address.route.url and _is_teams(name):
            result = "accepted"
            note = "Teams answers before the workflow runs, so look for the card in the channel"
    except Exception as error:  # One broken route must not hide how the others did.
        trouble = stage + describe_error(error)
    return {
        "route": address.label,
        "service": name,
        "ok": trouble is None,
        "trouble": trouble,
        "result": result,
        "note": note,
    }


def _is_teams(service: str) -> bool:
    from remediator.notify import teams  # It imports apprise, which a chat does not need.

    return service == teams.SERVICE
