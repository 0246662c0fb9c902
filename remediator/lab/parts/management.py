"""The management commands of Exchange 2007 and later, and the databases of a DAG."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from remediator.lab.base import Part, Refusal, Row, ServerBase, answers
from remediator.lab.parts.cluster import ClusterNode
from remediator.lab.parts.installation import TRANSPORT
from remediator.lab.parts.mail import Mail
from remediator.lab.parts.services import Services
from remediator.lab.parts.tracking import Tracking
from remediator.lab.parts.transport import Transport

_SNAP_INS = {2007: "Admin", 2010: "E2010", 2019: "SnapIn"}
_DATABASE_COMMANDS = [
    "Get-MailboxDatabase",
    "Get-MailboxDatabaseCopyStatus",
    "Move-ActiveMailboxDatabase",
]
_BOTH = ["Get-MailboxServer", "Set-MailboxServer", "Get-TransportServer", "Set-TransportServer"]
_COMMANDS = {
    2007: [*_BOTH, "Move-ClusteredMailboxServer"],
    2010: [*_BOTH, *_DATABASE_COMMANDS],
    2019: [
        "Get-MailboxServer",
        "Get-TransportService",
        "Set-TransportService",
        *_DATABASE_COMMANDS,
    ],
}


@dataclass
class Copy:
    status: str = "Healthy"
    copy_queue: int = 0
    replay_queue: int = 0
    index: str = "Healthy"
    mounts: bool = True


@dataclass
class MailboxDatabase:
    active: str = "EXCH01"
    copies: dict[str, Copy] = field(
        default_factory=lambda: {"EXCH01": Copy("Mounted"), "EXCH02": Copy()}
    )
    backing_up: bool = False


class Management(Part):
    """Exchange's management commands. Handlers' parameters are spelt as in PowerShell."""

    def __init__(
        self,
        server: ServerBase,
        mail_servers: dict[str, Mail],
        databases: dict[str, MailboxDatabase],
    ) -> None:
        super().__init__(server)
        self._mail_servers, self._databases = mail_servers, databases
        self.generation = server.profile.exchange
        self.mailbox_tracking = True
        """The Mailbox role's separate tracking setting, if the server has a transport role too."""
        self.activation_policy = "Unrestricted"
        self.replication_healthy = True
        self.sessions = 0
        """How many sessions are open on Exchange's PowerShell endpoint."""

    @answers("exchange.snap_in")
    def snap_in(self, name: str) -> list[str]:
        if name != f"Microsoft.Exchange.Management.PowerShell.{_SNAP_INS.get(self.generation)}":
            raise Refusal(f"The Windows PowerShell snap-in '{name}' is not installed.")
        return [*_COMMANDS[self.generation], *self.server.part(Transport).commands]

    @answers("exchange.open")
    def open(self, uri: str, configuration: str, credential: list[str] | None) -> list[str]:
        own = f"http://{self.server.name}.{self.lab.domain}/PowerShell/"
        if self.generation < 2010 or (uri.lower(), configuration) != (
            own.lower(),
            "Microsoft.Exchange",
        ):
            raise Refusal("Connecting to remote server failed: the endpoint was not found.")
        self.lab.authenticate(credential)
        self.sessions += 1
        return [*_COMMANDS[self.generation], *self.server.part(Transport).commands]

    @answers("exchange.close")
    def close_session(self) -> None:
        self.sessions -= 1

    @answers("exchange.run")
    def run(self, command: str, parameters: Row, snap_in: bool) -> Any:
        if snap_in and not self.lab.delegates:
            raise Refusal("Active Directory operation failed: the supplied credential is invalid.")
        handlers: dict[str, Callable[..., Any]] = {
            "Get-TransportServer": self._get_transport,
            "Get-TransportService": self._get_transport,
            "Set-TransportServer": self._set_transport,
            "Set-TransportService": self._set_transport,
            "Get-MailboxServer": self._get_mailbox_server,
            "Set-MailboxServer": self._set_mailbox_server,
            "Get-MailboxDatabase": self._get_databases,
            "Get-MailboxDatabaseCopyStatus": self._get_copies,
            "Move-ActiveMailboxDatabase": self._move_database,
            "Move-ClusteredMailboxServer": self._move_server,
        }
        return (handlers | self.server.part(Transport).commands)[command](**parameters)

    def _find(self, name: str, *, transport: bool = False) -> Mail:
        mail = self._mail_servers.get(name.upper())
        if not mail or (transport and TRANSPORT not in mail.server.part(Services)):
            raise Refusal(f"The operation couldn't be performed: '{name}' couldn't be found.")
        return mail

    def _tracking(self, mail: Mail, enabled: bool) -> Row:
        path = str(mail.server.part(Tracking).folder)
        return {"MessageTrackingLogEnabled": enabled, "MessageTrackingLogPath": path}

    def _get_transport(self, Identity: str) -> Row:
        mail = self._find(Identity, transport=True)
        return self._tracking(mail, mail.tracking)

    def _set_transport(self, Identity: str, MessageTrackingLogEnabled: bool) -> None:
        self._find(Identity, transport=True).tracking = MessageTrackingLogEnabled
        self._record_tracking(Identity, MessageTrackingLogEnabled)

    def _get_mailbox_server(self, Identity: str) -> Row:
        mail = self._find(Identity)
        management = mail.server.part(Management)
        enabled = (
            management.mailbox_tracking
            if TRANSPORT in mail.server.part(Services)
            else mail.tracking
        )
        policy = {"DatabaseCopyAutoActivationPolicy": management.activation_policy}
        return policy | self._tracking(mail, enabled)

    def _set_mailbox_server(self, Identity: str, MessageTrackingLogEnabled: bool) -> None:
        mail = self._find(Identity)
        if TRANSPORT in mail.server.part(Services):
            mail.server.part(Management).mailbox_tracking = MessageTrackingLogEnabled
        else:
            mail.tracking = MessageTrackingLogEnabled
        self._record_tracking(Identity, MessageTrackingLogEnabled)

    def _record_tracking(self, name: str, enabled: bool) -> None:
        verb = "tracking on" if enabled else "tracking off"
        self.lab.record(self.server, "exchange", verb, name)

    def _get_databases(self, Server: str, Status: bool = False) -> list[Row]:
        return [
            {"Name": name, "BackupInProgress": database.backing_up if Status else None}
            for name, database in self._databases.items()
            if self._find(Server).name in database.copies
        ]

    def _get_copies(self, Server: str) -> list[Row]:
        server = self._find(Server).name
        down = self.server.part(ClusterNode).cluster.nodes.get(server) == "down"
        return [
            {
                "Name": f"{name}\\{server}",
                "DatabaseName": name,
                "MailboxServer": server,
                "ActiveCopy": database.active == server,
                "Status": "ServiceDown" if down else copy.status,
                "CopyQueueLength": copy.copy_queue,
                "ReplayQueueLength": copy.replay_queue,
                "ContentIndexState": "NotApplicable" if self.generation >= 2019 else copy.index,
                "ActivationSuspended": False,
            }
            for name, database in self._databases.items()
            if (copy := database.copies.get(server))
        ]

    def _move_database(self, Identity: str, ActivateOnServer: str, MountDialOverride: str) -> None:
        database, server = self._databases[Identity], self._find(ActivateOnServer).name
        copy = database.copies.get(server)
        if not copy or copy.status != "Healthy":
            raise Refusal(f"An Active Manager operation failed: {Identity} is not healthy there.")
        database.copies[database.active].status = "Healthy"
        database.active = server
        copy.status = "Mounted" if copy.mounts else "Dismounted"
        self.lab.record(self.server, "exchange", "move", Identity)

    def _move_server(
        self, Identity: str, TargetMachine: str, MoveComment: str, ValidateOnly: bool = False
    ) -> None:
        if not self._find(Identity).server.part(Management).replication_healthy:
            raise Refusal("Continuous replication is in a failed, seeding, or suspended state.")
        if not ValidateOnly:
            self.server.part(ClusterNode).move(Identity, TargetMachine, by="exchange")
