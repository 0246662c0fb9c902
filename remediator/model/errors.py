"""Errors for users. They have their own module so that raising one does not load pydantic."""


class UserError(Exception):
    """Bad usage or a bad file. Its text is the whole message, and the command exits with 2."""


class Forbidden(UserError):
    """This person may not do that. The API and the console answer with 403."""


class NotFound(UserError):
    """Nothing has the given id. The API and the console answer with 404."""


class Conflict(UserError):
    """That cannot be done as things stand. The API answers with 409."""


class KeyReused(UserError):
    """An `Idempotency-Key` came before with another request. The API answers with 422."""
