"""Errors for users. They have their own module so that raising one does not load pydantic."""


class UserError(Exception):
    """Bad usage or a bad file. Its text is the whole message, and the command exits with 2."""


class Forbidden(UserError):
    """This person may not do that. The API and the console answer with 403."""


class NotFound(UserError):
    """Nothing has the given id. The API and the console answer with 404."""
