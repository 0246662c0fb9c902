"""A node's receipts. test_receipts.py holds this to what the real script does."""

from remediator.model.plans import Result, Status

HELD, ABANDONED = "held", "abandoned"


class Receipts:
    def __init__(self):
        self.writable = True
        self._files = {}

    def request(self, mode, name, *, expired=False):
        """The answer; or "begin" if the work is now to be done; or None for an unclaimed `look`."""
        if mode != "bare":
            if name in self._files:
                return self._read(name)
            if not self.writable:
                return Result(status=Status.NO_RECEIPT)
            if mode == "look":
                return None
            self._files[name] = HELD
        if mode == "void" or expired:
            self.finish(name, Result(status=Status.NOT_SENT))
            return Result(status=Status.NOT_SENT)
        return "begin"

    def _read(self, name):
        found = self._files[name]
        if isinstance(found, Result):
            return found
        return Result(status=Status.RUNNING if found == HELD else Status.LOST)

    def finish(self, name, result):
        if self._files.get(name) == HELD:
            self._files[name] = result

    def lose(self, name):
        self._files.pop(name, None)

    def reboot(self):
        self._files = {name: ABANDONED if x == HELD else x for name, x in self._files.items()}
