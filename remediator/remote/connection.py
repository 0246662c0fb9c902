"""One authenticated HTTP connection to a node's WinRM, with pypsrp's unsafe defaults undone."""

import logging
import re
import sys
import xml.etree.ElementTree as ET
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pypsrp.exceptions import AuthenticationError, WinRMTransportError
from pypsrp.shell import WinRS
from pypsrp.wsman import NAMESPACES
from requests import Response
from urllib3.poolmanager import pool_classes_by_scheme

from remediator.common.loop import in_thread
from remediator.config.inventory import Node
from remediator.model.text import one_line
from remediator.remote.accounts import Accounts
from remediator.remote.credentials import after_refusal, ready_to_try
from remediator.remote.diagnosis import is_refusal
from remediator.remote.envelopes import Envelopes, prepare_once
from remediator.remote.errors import LogonRefused, NotSent
from remediator.remote.trust import set_trust
from remediator.remote.weak_methods import weakly

CONNECT_TIMEOUT = 10
POLL = 21
"""How long the node may keep one request for output waiting."""
READ_MARGIN = 9
"""How much longer than `POLL` a node may stay silent before the request times out."""

# Below WARNING these log scripts, parameters and tokens. Above it, pypsrp logs a traceback for
# each timeout that we report ourselves.
for _name in ("pypsrp", "spnego", "requests_credssp"):
    logging.getLogger(_name).setLevel(logging.WARNING)
logging.getLogger("pypsrp").propagate = False


_EXTRAS = {"credssp": "requests_credssp"} | (
    {} if sys.platform == "win32" else {"kerberos": "gssapi"}
)


class Connection(Envelopes):
    """Used by one thread at a time, and not at all after an error that breaks the HTTP exchange."""

    def __init__(self, node: Node, accounts: Accounts) -> None:
        _check_prerequisites(node)
        self._node = node
        self._credential, self._account = ready_to_try(node, accounts)
        password = self._credential.password
        certificate = str(node.certificate) if node.auth == "certificate" else None
        self._logged_on = False
        # pypsrp takes a path here too, whatever its annotation says.
        trust: Any = str(node.ca) if isinstance(node.ca, Path) else True
        super().__init__(
            node.address,
            port=node.port,
            ssl=node.ssl,
            cert_validation=trust,
            auth=node.auth,
            username=self._credential.username,
            password=password,
            certificate_pem=certificate,
            certificate_key_pem=certificate,
            # Without a password, OpenSSL would prompt for one at the terminal.
            certificate_key_password=(password or "-") if certificate else None,
            connection_timeout=CONNECT_TIMEOUT,
            operation_timeout=POLL,
            read_timeout=POLL + READ_MARGIN,
        )
        self.transport.session = session = self.transport._build_session()
        # Ignore the environment's web proxy, which must not carry an administrator's logon.
        session.trust_env = False
        session.proxies = {}
        session.max_redirects = 0
        prepare_once(session)
        # pypsrp's own classes put each socket in a reference cycle, for a feature we do not use.
        for adapter in session.adapters.values():
            adapter.poolmanager.pool_classes_by_scheme = pool_classes_by_scheme  # type: ignore[attr-defined]
        if node.ssl:
            set_trust(session, node)
        auth: Any = session.auth
        self._handshake: Callable[..., Response] | None = getattr(auth, "response_hook", None)
        if self._handshake:
            auth.response_hook = weakly(self._answer_challenge)

    def invoke(self, *arguments: Any, **options: Any) -> Any:
        try:
            return self._invoke(*arguments, **options)
        except LogonRefused as refusal:
            # The store is asked only here, so that other logons do not queue behind it.
            raise after_refusal(self._node, self._credential, refusal) from None

    def _invoke(self, *arguments: Any, **options: Any) -> Any:
        if self._handshake:
            return super().invoke(*arguments, **options)
        # With no handshake, every request is a logon. Only the first queues behind other logons.
        with nullcontext() if self._logged_on else self._account.logon(self._node.name):
            try:
                answer = super().invoke(*arguments, **options)
            except AuthenticationError:
                raise self._account.refuse(self._node.name) from None
        self._logged_on = True
        return answer

    async def await_output(self, shell: WinRS, command: str) -> bytes | None:
        try:
            return await super().await_output(shell, command)
        except AuthenticationError:
            if self._handshake:
                return None
        refusal = self._account.refuse(self._node.name)
        raise await in_thread(partial(after_refusal, self._node, self._credential, refusal))

    def create(self, *arguments: Any, **options: Any) -> ET.Element:
        """WinRM 2.0 chooses a shell's id itself, and gives it only as a selector.

        pypsrp would keep the id that we proposed, by which the shell could never be closed.
        """
        body = super().create(*arguments, **options)
        if body.find("rsp:Shell", NAMESPACES) is None:
            shell = ET.SubElement(body, f"{{{NAMESPACES['rsp']}}}Shell")
            id = ET.SubElement(shell, f"{{{NAMESPACES['rsp']}}}ShellId")
            id.text = body.findtext(".//wsman:Selector[@Name='ShellId']", "", NAMESPACES)
        return body

    def _answer_challenge(self, response: Response, **options: Any) -> Response:
        assert self._handshake
        node = self._node
        if response.status_code != 401:
            return response
        if self.transport.encryption:
            # pypsrp would log on again and resend a message that it encrypted with the old key.
            raise AuthenticationError("the connection was closed, or its ticket has expired")
        offered = response.headers.get("WWW-Authenticate", "nothing")
        wanted = "credssp" if node.auth == "credssp" else "negotiate|kerberos|ntlm"
        if not re.search(wanted, offered, re.IGNORECASE):
            raise NotSent(
                f"{node.name} offers {one_line(offered)} and not {node.auth}. Change `auth`, or "
                r"enable that method there under WSMan:\localhost\Service\Auth."
            )
        with self._account.logon(node.name):
            try:
                response = self._handshake(response, **options)
            except Exception as error:
                if is_refusal(error, node):
                    raise self._account.refuse(node.name) from None
                raise
            if response.status_code == 401:
                raise self._unauthorized()
            # Only WinRM's own answer proves the password, and not a web server's page of errors.
            kind = response.headers.get("Content-Type", "")
            if response.status_code != 200 and not re.search("soap|encrypted", kind):
                raise WinRMTransportError("http", response.status_code, "")
        return response

    def _unauthorized(self) -> NotSent:
        node = self._node
        if node.auth != "kerberos":
            return self._account.refuse(node.name)
        # The KDC has checked the password and the node never sees it, so this locks nothing.
        return NotSent(
            f"Cannot log on to {node.name}: it did not accept the Kerberos ticket. If it is "
            "starting, this passes by itself. If not, check both clocks, that `address` is its own "
            "DNS name, and the account's rights there."
        )


def _check_prerequisites(node: Node) -> None:
    if node.auth in _EXTRAS and not find_spec(_EXTRAS[node.auth]):
        raise NotSent(
            f"{node.name} has `auth: {node.auth}`, which needs an extra package. "
            f'Run: pip install "remediator[{node.auth}]"'
        )
    for key, path in (("ca", node.ca), ("certificate", node.certificate)):
        if node.ssl and isinstance(path, Path) and not path.is_file():
            raise NotSent(f"The `{key}` of {node.name} is {path}, and there is no such file.")
