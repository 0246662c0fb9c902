"""Kept apart from the models, so that a command can refuse bad usage without loading pydantic."""


class UserError(Exception):
    """Bad usage or a bad file. Its text is the whole message, and the command exits with 2."""


class Forbidden(UserError):
    """This person may not do that. The API and the console answer with 403."""


class NotFound(UserError):
    """An id names nothing. The API and the console answer with 404."""
