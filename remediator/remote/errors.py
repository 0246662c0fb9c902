"""The errors of a call to a node, classified by what may have happened on the node."""


class RemoteError(Exception):
    def __init__(self, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.transient = transient
        """Whether a retry in a new session, a moment later, might succeed."""


class NotSent(RemoteError):
    """The script did not start."""


class LogonRefused(NotSent):
    """The node refused the logon. Trying again could lock the account."""


class NotTried(LogonRefused):
    """No logon was tried, because other nodes refused the same password."""


class Interrupted(NotSent):
    """A watch was ended on purpose, and a new one can begin at once."""

    def __init__(self, message: str = "The watch was interrupted.") -> None:
        super().__init__(message)


class Moved(Interrupted):
    """A fix has taken the watch's shell, and a new one is open and waits for the next watch."""


class Failed(RemoteError):
    """The script ran, and reported an error."""


class Unknown(RemoteError):
    """The script may have started, but its result was not received."""
