"""Kept apart from the models, so that a command can refuse bad usage without loading pydantic."""


class UserError(Exception):
    """Bad usage or a bad file. Its text is the whole message, and the command exits with 2."""
