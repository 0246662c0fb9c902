"""Active Directory's Exchange objects. Every bind is a second hop."""

import re

from remediator.lab.base import Part, Refusal, Row, ServerBase, answers
from remediator.lab.parts.mail import Mail

_CONFIGURATION = "CN=Configuration,DC=lab,DC=example"
_EXCHANGE = f"CN=Microsoft Exchange,CN=Services,{_CONFIGURATION}"


class Directory(Part):
    def __init__(self, server: ServerBase, mail_servers: dict[str, Mail]) -> None:
        super().__init__(server)
        self._mail_servers = mail_servers

    @answers("directory.read")
    def read(self, path: str, credential: list[str] | None) -> Row:
        if self._bind(path, credential) != "RootDSE":
            raise Refusal("The directory property cannot be found in the cache.")
        host = f"dc1.{self.lab.domain}"
        return {"dnsHostName": host, "configurationNamingContext": _CONFIGURATION}

    @answers("directory.search")
    def search(self, path: str, credential: list[str] | None, query: str) -> list[Row]:
        """The only LDAP filters supported are equalities joined by `&`."""
        if self._bind(path, credential) != _EXCHANGE:
            raise Refusal("There is no such object on the server.")
        tests = re.findall(r"\((\w+)=([^()]*)\)", query.lower())
        return [
            {"Path": f"LDAP://dc1.{self.lab.domain}/{name}", "Properties": attributes}
            for name, attributes in self._objects().items()
            if all(str(attributes.get(key)).lower() == value for key, value in tests)
        ]

    @answers("directory.write")
    def write(self, path: str, credential: list[str] | None, attributes: Row) -> None:
        found = self._objects().get(self._bind(path, credential), {})
        enabled = attributes.get("messageTrackingEnabled")
        if found.get("cn") not in self._mail_servers or not isinstance(enabled, bool):
            raise Refusal("The attribute syntax specified to the directory service is invalid.")
        self._mail_servers[found["cn"]].tracking = enabled
        verb = "tracking on" if enabled else "tracking off"
        self.lab.record(self.server, "directory", verb, found["cn"])

    def _bind(self, path: str, credential: list[str] | None) -> str:
        self.lab.authenticate(credential)
        host, _, name = path.removeprefix("LDAP://").partition("/")
        if host.removeprefix("dc1.") != self.lab.domain:
            raise Refusal("The server is not operational.")
        return name

    def _objects(self) -> dict[str, Row]:
        organization = f"CN=Lab,{_EXCHANGE}"
        objects: dict[str, Row] = {
            organization: {
                "objectclass": "msExchOrganizationContainer",
                "msexchmixedmode": self.lab.mixed_mode,
            }
        }
        for name, mail in self._mail_servers.items():
            objects[f"CN={name},CN=Servers,{organization}"] = {
                "objectclass": "msExchExchangeServer",
                "cn": name,
                "messagetrackingenabled": mail.tracking,
            }
        return objects
