"""The message tracking log's folder, and the share through which old Exchange publishes it."""

from datetime import UTC, datetime

from remediator.lab.base import Part, Row, ServerBase, wmi_class


class Tracking(Part):
    def __init__(self, server: ServerBase) -> None:
        super().__init__(server)
        exchange = server.profile.exchange
        clustered = server.profile.cluster == "group"
        disk = self.lab.folder / "shared-disk" if clustered else server.folder
        name = self.lab.group if clustered else server.name
        self.share = "tracking.log" if exchange == 55 else f"{name}.log"
        today = f"{datetime.now(UTC):%Y%m%d}"
        if exchange >= 2007:
            self.file = disk / "MessageTracking" / f"MSGTRK{today}-1.LOG"
        else:
            self.file = disk / "Exchsrvr" / self.share / f"{today}.log"
        self.folder = self.file.parent
        if exchange:
            self.folder.mkdir(parents=True, exist_ok=True)
            self.file.write_bytes(b"# Message Tracking Log File\r\n")

    @wmi_class("Win32_Share")
    def shares(self) -> list[Row]:
        shares = [{"Name": "ADMIN$", "Path": r"C:\WINDOWS"}]
        if 0 < self.server.profile.exchange < 2007:
            shares.append({"Name": self.share, "Path": str(self.folder)})
        return shares
