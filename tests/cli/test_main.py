import errno
import sqlite3

import pytest
from sqlalchemy.exc import OperationalError
from typer.testing import CliRunner

from edgewatch import cli


def test_the_version_is_shown():
    assert CliRunner().invoke(cli.app, ["--version"]).stdout.startswith("edgewatch 0.")


@pytest.mark.parametrize(
    ("error", "ending", "words"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), SystemExit, "the disk is full"),
        (OperationalError("", None, sqlite3.OperationalError("database is locked")), SystemExit, "database is locked"),
        (KeyError("a bug"), KeyError, "a bug"),
    ],
)
def test_only_a_bug_ends_in_a_traceback(error, ending, words, monkeypatch):
    def command():
        raise error

    monkeypatch.setattr(cli, "app", command)
    with pytest.raises(ending, match=words):
        cli.main()
