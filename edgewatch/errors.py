"""The error whose message is written for the user."""


class EdgewatchError(Exception):
    """A problem that the user can fix. The message names the cause, holds no secret, and is shown with no traceback."""


def missing_extra(what: str, extra: str) -> EdgewatchError:
    return EdgewatchError(
        f"{what} needs the `{extra}` extra. In a clone, install edgewatch again the way you did before, "
        f"as in `uv tool install '.[{extra}]'` or `pip install '.[{extra}]'`, and name any other extras too."
    )
