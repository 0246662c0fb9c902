"""The rights of the account that logs on."""

from remediator.lab.base import Part, answers


class Rights(Part):
    administrator = True
    filtered = False
    """Whether User Account Control has made the Administrators group deny-only in the token."""

    @answers("account.groups")
    def groups(self) -> list[str]:
        sids = ["S-1-1-0", "S-1-5-32-544" if self.administrator else "S-1-5-32-580"]
        if self.server.profile.windows.version >= (6, 0):
            elevated = self.administrator and not self.filtered
            sids.append("S-1-16-12288" if elevated else "S-1-16-8192")
        return sids
