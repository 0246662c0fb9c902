"""The SOAP messages of WinRM, in the form that Windows gives them."""

import uuid
import xml.etree.ElementTree as ET
from collections.abc import Mapping
from xml.sax.saxutils import escape

NS = {
    "s": "http://www.w3.org/2003/05/soap-envelope",
    "a": "http://schemas.xmlsoap.org/ws/2004/08/addressing",
    "w": "http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd",
    "x": "http://schemas.xmlsoap.org/ws/2004/09/transfer",
    "rsp": "http://schemas.microsoft.com/wbem/wsman/1/windows/shell",
    "ps": "http://schemas.microsoft.com/powershell",
    "f": "http://schemas.microsoft.com/wbem/wsman/1/wsmanfault",
}
RESOURCE = f"{NS['ps']}/Microsoft.PowerShell"
_WSMAN = "http://schemas.dmtf.org/wbem/wsman/1/wsman"
_WMI_ERROR = "http://schemas.microsoft.com/wbem/wsman/1/wmi/root/cimv2/MSFT_WmiError"


class WsmanFault(Exception):
    def __init__(self, code: int, subcode: str, reason: str, detail: str | None = None) -> None:
        side = "Sender" if subcode in ("InvalidSelectors", "ActionNotSupported") else "Receiver"
        self.xml = (
            f"<s:Fault><s:Code><s:Value>s:{side}</s:Value><s:Subcode><s:Value>w:{subcode}"
            f'</s:Value></s:Subcode></s:Code><s:Reason><s:Text xml:lang="en-US">{reason}</s:Text>'
            f"</s:Reason><s:Detail>{detail or _detail(code, reason)}</s:Detail></s:Fault>"
        )


def _detail(code: int, message: str) -> str:
    message = f"<f:Message>{message}</f:Message>"
    return f'<f:WSManFault Code="{code}" Machine="lab">{message}</f:WSManFault>'


def timed_out() -> WsmanFault:
    return WsmanFault(2150858793, "TimedOut", "The operation timed out.")


def not_found(what: str, *, by_provider: bool = False) -> WsmanFault:
    """A missing shell and a missing command have the same code."""
    code, reason = 2150858843, f"The {what} was not found."
    message = reason
    if by_provider:
        provider = r'provider="Shell provider" path="%systemroot%\system32\WsmSvc.dll"'
        message = f"<f:ProviderFault {provider}>{_detail(code, reason)}</f:ProviderFault>"
    detail = f"<w:FaultDetail>{_WSMAN}/faultDetail/UnexpectedSelectors</w:FaultDetail>"
    return WsmanFault(code, "InvalidSelectors", reason, detail + _detail(code, message))


def over_quota(code: int, action: str) -> WsmanFault:
    """A refused Command is an internal error, whose code is only in a WMI error."""
    reason = "A quota has been exceeded."
    if action != "Command":
        return WsmanFault(code, "QuotaLimit", reason)
    number = f"<p:error_Code>{code}</p:error_Code>"
    detail = f'<p:MSFT_WmiError xmlns:p="{_WMI_ERROR}">{number}</p:MSFT_WmiError>'
    return WsmanFault(code, "InternalError", reason, detail)


def action_of(request: ET.Element) -> str:
    return request.findtext("s:Header/a:Action", "", NS).rsplit("/", 1)[-1]


def command_of(request: ET.Element) -> str:
    """The id of the command that the request is about. Empty if it is about the whole shell."""
    return next((each.attrib["CommandId"] for each in request.iterfind(".//*[@CommandId]")), "")


def operation_timeout(request: ET.Element) -> float:
    return seconds(request.findtext("s:Header/w:OperationTimeout", "PT20S", NS))


def seconds(duration: str) -> float:
    return float(duration.strip("PTS"))


def envelope(request: ET.Element, body: str, *, fault: bool = False) -> str:
    namespaces = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NS.items())
    asked = request.findtext("s:Header/a:Action", "", NS)
    header = {
        "Action": f"{_WSMAN}/fault" if fault else f"{asked}Response",
        "MessageID": f"uuid:{new_id()}",
        "To": f"{NS['a']}/role/anonymous",
        "RelatesTo": request.findtext("s:Header/a:MessageID", "", NS),
    }
    return (
        f'<s:Envelope xml:lang="en-US" {namespaces}><s:Header>{elements("a", header)}</s:Header>'
        f"<s:Body>{body}</s:Body></s:Envelope>"
    )


def created(request: ET.Element, shell: str) -> str:
    address = elements("a", {"Address": request.findtext("s:Header/a:To", "", NS)})
    return (
        f"<x:ResourceCreated>{address}<a:ReferenceParameters>"
        f"<w:ResourceURI>{RESOURCE}</w:ResourceURI>"
        f'<w:SelectorSet><w:Selector Name="ShellId">{shell}</w:Selector></w:SelectorSet>'
        "</a:ReferenceParameters></x:ResourceCreated>"
    )


def received(chunks: list[str], command: str | None, *, done: bool) -> str:
    named = f' CommandId="{command}"' if command else ""
    body = "".join(f'<rsp:Stream Name="stdout"{named}>{chunk}</rsp:Stream>' for chunk in chunks)
    if done:
        body += (
            f'<rsp:CommandState{named} State="{NS["rsp"]}/CommandState/Done">'
            "<rsp:ExitCode>0</rsp:ExitCode></rsp:CommandState>"
        )
    return f"<rsp:ReceiveResponse>{body}</rsp:ReceiveResponse>"


def elements(prefix: str, values: Mapping[str, object]) -> str:
    return "".join(f"<{prefix}:{k}>{escape(str(v))}</{prefix}:{k}>" for k, v in values.items())


def new_id() -> str:
    return str(uuid.uuid4()).upper()
