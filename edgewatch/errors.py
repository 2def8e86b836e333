"""The error whose message is written for the user."""


class EdgewatchError(Exception):
    """A problem that the user can fix. The message names the cause, holds no secret, and is shown with no traceback."""
