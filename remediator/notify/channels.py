"""Finds the service for a route. A service is imported only if the site uses it."""

from importlib import import_module

from remediator.chats.base import Channel, Chat, DeliveryError
from remediator.config.notify import Route
from remediator.config.settings import Settings


def chat(settings: Settings, name: str) -> Chat:
    if (login := getattr(settings, name)) is None:
        raise DeliveryError(f"the settings have no `{name}`, which holds its tokens")
    members = {who: id for who, each in settings.approvers.items() if (id := getattr(each, name))}
    made: Chat = import_module(f"remediator.chats.{name}.service").Service(login, members)
    return made


def channel(settings: Settings, route: Route) -> Channel:
    """This looks up secrets, which can be slow, so do not call it in a transaction."""
    if route.chat:
        return chat(settings, route.chat).channel(getattr(route, route.chat))
    if route.servicenow:
        from remediator.notify.servicenow import Tickets

        return Tickets(route.servicenow)
    if route.webhook:
        from remediator.notify.webhook import SignedWebhook

        return SignedWebhook(route.webhook)
    from remediator.notify.apprise_urls import Url
    from remediator.notify.pagerduty import Pager, is_pager

    assert route.url
    url = Url(route.url)
    return Pager(url) if is_pager(url) else url
