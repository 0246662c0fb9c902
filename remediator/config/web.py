"""The `web` key of the settings."""

import re
import socket
from contextlib import suppress
from ipaddress import ip_address, ip_network
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator

from remediator.model.base import Model
from remediator.model.values import Names


def _listen(text: str) -> str:
    host, _, port = text.rpartition(":")
    if not host or "/" in host or not re.fullmatch("[0-9]{1,5}", port) or not 0 < int(port) < 65536:
        raise ValueError("give an address and a port, as in 127.0.0.1:8470")
    return text


def _url(text: str) -> str:
    with suppress(ValueError):
        if re.fullmatch(r"https?://[\w.:\[\]-]+/?", text, re.ASCII):
            url = urlsplit(text)
            if url.hostname and url.port != 0:
                return text.removesuffix("/")
    raise ValueError(
        "give the console's address with no path, as in https://remediator.example.org"
    )


def _networks(texts: list[str]) -> list[str]:
    for text in texts:
        try:
            everyone = ip_network(text).prefixlen == 0
        except ValueError:
            raise ValueError(f"{text} is not an IP address, or a range like 10.1.2.0/28") from None
        if everyone:
            raise ValueError(f"{text} would trust everyone; give the proxy's own addresses")
    return texts


def _header(text: str) -> str:
    if not re.fullmatch("[A-Za-z0-9-]+", text):
        raise ValueError("give a header's name, as in X-Forwarded-User")
    return text


class Proxy(Model):
    addresses: Annotated[Names, AfterValidator(_networks)]
    """Its headers count only on connections from these."""
    user_header: Annotated[str, AfterValidator(_header)] | None = None
    """Where it names the person whom it has signed in."""

    def is_at(self, address: str) -> bool:
        try:
            peer = ip_address(address)
        except ValueError:
            return False
        return any(peer in ip_network(each) for each in self.addresses)


class Tls(Model):
    certificate: Path
    """A PEM file."""
    key: Path
    """A PEM file."""


class Web(Model):
    listen: Annotated[str, AfterValidator(_listen)] = "127.0.0.1:8470"
    """An address and a port."""
    url: Annotated[str, AfterValidator(_url)] | None = None
    """Where people reach it, for links. Absent: where it listens."""
    tls: Tls | None = None
    """Serves HTTPS."""
    proxy: Proxy | None = None
    """A reverse proxy in front of the console."""

    @property
    def address(self) -> tuple[str, int]:
        host, _, port = self.listen.rpartition(":")
        return host.strip("[]"), int(port)

    @property
    def base(self) -> str:
        """What every link begins with."""
        host, port = self.address
        place = f"{socket.gethostname()}:{port}" if host in ("0.0.0.0", "::") else self.listen
        return self.url or f"{'https' if self.tls else 'http'}://{place}"
