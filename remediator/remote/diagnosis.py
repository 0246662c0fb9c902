"""Turns a library's exception into a cause and a remedy that a person can act on."""

import socket
import ssl
from collections.abc import Iterator
from http import HTTPStatus

import requests
from pypsrp.exceptions import AuthenticationError, WinRMTransportError, WSManFaultError
from requests import TooManyRedirects
from spnego.exceptions import SpnegoError
from urllib3.exceptions import NewConnectionError

from remediator.config.inventory import Node
from remediator.model.text import one_line
from remediator.remote.errors import NotSent, RemoteError, Unknown
from remediator.remote.quotas import QUOTAS, explain_quota

SHELL_NOT_FOUND = 2150858843
"""Windows gives it for a missing command too."""
_ACCESS_DENIED = 5
_WRONG_NAME = (62, 64)
"""OpenSSL's X509_V_ERR_HOSTNAME_MISMATCH and X509_V_ERR_IP_ADDRESS_MISMATCH."""
_REFUSALS = {
    -1765328378,  # KRB5KDC_ERR_C_PRINCIPAL_UNKNOWN
    -1765328366,  # KRB5KDC_ERR_CLIENT_REVOKED
    -1765328361,  # KRB5KDC_ERR_KEY_EXP
    -1765328360,  # KRB5KDC_ERR_PREAUTH_FAILED
    -1765328353,  # KRB5KRB_AP_ERR_BAD_INTEGRITY
    -2146893044,  # SEC_E_LOGON_DENIED
}
"""The codes by which a domain controller refuses an account.

Other errors, such as an outage or a stale ticket, do not count towards a lockout.
"""
_LOGON_OUTAGES = {
    0xC0000192: "its Netlogon service has not started",  # STATUS_NETLOGON_NOT_STARTED
    0xC000005E: "no logon server answered",  # STATUS_NO_LOGON_SERVERS
    0x80090311: "no logon server answered",  # SEC_E_NO_AUTHENTICATING_AUTHORITY
}
"""The statuses of a logon whose password nobody checked. Only CredSSP brings them from a node."""
_REJECTIONS = (
    AuthenticationError,
    NewConnectionError,
    NotSent,
    SpnegoError,
    requests.ConnectTimeout,
    ssl.SSLCertVerificationError,
    TooManyRedirects,
)


def diagnose(error: Exception, node: Node, *, sent: bool) -> RemoteError:
    """Convert `error` to a `RemoteError`. `sent` says whether the script may have started."""
    # urllib3's errors are in reference cycles with their frames, which hold the whole session.
    for cause in _causes(error):
        cause.__traceback__ = None
    if isinstance(error, RemoteError):
        return Unknown(str(error)) if sent else error
    text, transient = _explain(error, node)
    return (Unknown if sent else NotSent)(text, transient=transient)


def was_rejected(error: Exception) -> bool:
    """Whether the request that raised this was certainly not carried out."""
    if isinstance(error, WSManFaultError):
        return error.code in (SHELL_NOT_FOUND, _ACCESS_DENIED, *QUOTAS)
    if isinstance(error, WinRMTransportError):
        # Any other status may come from a proxy that has already passed the request on.
        return bool(error.code == HTTPStatus.NOT_FOUND)
    return any(isinstance(cause, _REJECTIONS) for cause in _causes(error))


def is_refusal(error: Exception, node: Node) -> bool:
    """Whether Windows may have counted the logon that raised this towards a lockout."""
    if _logon_outage(error):
        return False
    if node.auth == "credssp":
        # CredSSP reports a refusal as one of several exception types, from its inner TLS layer.
        return not isinstance(error, requests.RequestException)
    cause = error.base_error if isinstance(error, SpnegoError) else error
    return any(getattr(cause, key, None) in _REFUSALS for key in ("err_code", "winerror"))


def _logon_outage(error: Exception) -> str | None:
    for cause in _causes(error):
        if isinstance(cause, SpnegoError):
            # A status may come signed or unsigned.
            status = (getattr(cause.base_error, "winerror", None) or 0) % 2**32
            if status in _LOGON_OUTAGES:
                return f"{_LOGON_OUTAGES[status]} (0x{status:X})"
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _explain(error: Exception, node: Node) -> tuple[str, bool]:
    """The message, and whether the error is transient, so that an immediate retry may work."""
    port = node.port_used
    where = f"{node.name} ({node.address} port {port})"
    if isinstance(error, WSManFaultError):
        return _explain_fault(error, node)
    if isinstance(error, WinRMTransportError):
        remedy = (
            "Check that `port` is WinRM's and not a web server's, and that the WinRM service is "
            "running. `winrm enumerate winrm/config/listener` there shows where it listens."
        )
        return f"{where} answered HTTP {error.code}. {remedy}", True
    if isinstance(error, AuthenticationError):
        return f"{where} wants a new logon: {one_line(str(error))}", True
    if outage := _logon_outage(error):
        return (
            f"Cannot log on to {node.name}: it could not check the password, because {outage}. "
            "After a restart this passes by itself. If it lasts, check Netlogon there, and that "
            "a domain controller can be reached."
        ), False
    if isinstance(error, SpnegoError):
        remedy = (
            "Give `username` and `password`, or get a ticket with kinit. For Kerberos, write the "
            "user as name@REALM, make `address` the node's DNS name, and check both clocks."
        )
        return f"Cannot log on to {where} by {node.auth}: {one_line(str(error))}. {remedy}", False
    if isinstance(error, requests.Timeout):
        remedy = "Check that it is up and not overloaded, and that no firewall blocks the port."
        return f"{where} does not answer. {remedy}", False
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, ssl.SSLCertVerificationError):
            remedy = (
                "Set `address` to a name that is in the certificate."
                if cause.verify_code in _WRONG_NAME
                else "Set `ca` to the PEM file of the authority that issued it, or renew it. If "
                "this computer already trusts that authority, set `ca: system`."
            )
            why = cause.verify_message.rstrip(".")
            return f"The certificate of {where} is not trusted: {why}. {remedy}", False
        if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
            remedy = (
                "The port must speak HTTPS with TLS 1.2 or later. If it speaks HTTP, set "
                "`ssl: false`; messages are then still encrypted."
            )
            if node.auth == "certificate":
                remedy = "Check that `certificate` holds its key, and the node trusts its issuer."
            return f"TLS with {where} failed: {cause.reason or cause}. {remedy}", False
        if isinstance(cause, socket.gaierror):
            return f"The name of {where} does not resolve. Check `address` and DNS.", False
        if isinstance(cause, ConnectionRefusedError):
            remedy = "Check that it is up, and run `Enable-PSRemoting -Force` there" + (
                " and `winrm quickconfig -transport:https`, or set `ssl: false`."
                if node.ssl
                else "."
            )
            return f"{where} refused the connection. {remedy}", True
    if isinstance(error, requests.ConnectionError | requests.exceptions.ChunkedEncodingError):
        return f"The connection to {where} failed: {one_line(str(causes[-1]))}.", True
    return f"Talking to {where} failed: {type(error).__name__}: {one_line(str(error))}", False


def _explain_fault(fault: WSManFaultError, node: Node) -> tuple[str, bool]:
    if fault.code in QUOTAS:
        return explain_quota(fault.code, node.name), True
    if fault.code == _ACCESS_DENIED:
        return (
            f"{node.name} knows the account but denies it remoting. "
            "Add it to Administrators or Remote Management Users there."
        ), False
    if fault.code == SHELL_NOT_FOUND:
        return f"{node.name} no longer has our shell: it may have restarted.", True
    reason = one_line(fault.reason or fault.provider_fault or "it gave no reason.")
    return f"WinRM on {node.name} reported fault {fault.code}: {reason}", True
