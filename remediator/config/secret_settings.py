"""The settings under `secrets`."""

import re
from contextlib import suppress
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from remediator.config.secret_syntax import STORE_NAME
from remediator.model.authorities import Authorities
from remediator.model.base import Model
from remediator.model.secrets import Secret
from remediator.model.values import Seconds, like, listed

LONGEST_TIMEOUT = 60

_Mount = Annotated[str, like(r"/?[!-~]*\w/?", "give a path in Vault, such as `kv` or `teams/ops`")]


def _vault_address(text: str) -> str:
    with suppress(ValueError):
        url = urlsplit(text)
        is_plain = re.fullmatch(r"https?://[^@?#\s]+", text) and url.hostname and url.port != 0
        if is_plain and not re.match(r"/(v1|ui)(/|$)", url.path):
            return text.rstrip("/")
    raise ValueError("give Vault's address alone, as in https://vault.example.com:8200")


class AppRole(Model):
    role_id: Secret
    """The role ID with which Remediator logs in."""
    secret_id: Secret
    """The secret ID of that role. Remediator logs in again whenever its token has expired."""
    mount: _Mount = "approle"
    """The path at which the AppRole method is enabled."""


class Vault(Model):
    url: Annotated[str, AfterValidator(_vault_address)]
    """Vault's address, such as `https://vault.example.com:8200`."""
    token: Secret | None = None
    """A Vault token, in place of `approle`. Remediator does not renew it. A `${file:PATH}` is read
    for each lookup, so Vault Agent can keep that file fresh."""
    approle: AppRole | None = None
    mount: _Mount | None = None
    """The path of a KV engine, such as `secret`, which is put in front of every PATH. If the key is
    left out, each PATH begins with its engine's path."""
    namespace: _Mount | None = None
    """The namespace, for Vault Enterprise or HCP Vault."""
    ca: Authorities | None = None
    """A PEM file of the certificate authorities to trust for Vault, in place of the public ones.
    `system` trusts those in the controller's own certificate store."""

    @model_validator(mode="after")
    def _can_log_in(self) -> Self:
        if (self.token is None) == (self.approle is None):
            raise ValueError("give either `token` or `approle`")
        if self.ca and not self.url.startswith("https:"):
            raise ValueError("`ca` needs an https:// `url`")
        return self


_Command = Annotated[
    list[Secret],
    Field(min_length=1),
    BeforeValidator(listed, json_schema_input_type=list[str] | str),
]


class SecretStore(Model):
    command: _Command | None = None
    """[A program that prints a secret](../how-to/read-secrets-with-a-command.md), and its
    arguments, as a list. The PATH is added as one last argument."""
    vault: Vault | None = None
    """[A HashiCorp Vault](../how-to/read-secrets-from-vault.md), in place of `command`."""
    cache: Seconds = 60
    """How long a secret is kept in memory before the store is asked again."""
    timeout: Seconds = 10
    """How long the store may take to give a secret, from `1s` to `1m`."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.command is None) == (self.vault is None):
            raise ValueError("give either `command` or `vault`")
        if not 1 <= self.timeout <= LONGEST_TIMEOUT:
            raise ValueError("`timeout` must be from 1s to 1m")
        return self


def is_store_name(name: str) -> bool:
    return bool(re.fullmatch(STORE_NAME, name)) and name.lower() != "file"


def _well_named(stores: dict[str, SecretStore]) -> dict[str, SecretStore]:
    for name in stores:
        if name.lower() == "file":
            raise ValueError("a store cannot be named `file`, because ${file:PATH} reads a file")
        if not is_store_name(name):
            raise ValueError("a store's name is a letter, and then letters, digits, _ or -")
    return stores


SecretStores = Annotated[dict[str, SecretStore], AfterValidator(_well_named)]
