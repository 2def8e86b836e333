import pytest
from typer.testing import CliRunner

from edgewatch.cli import app
from edgewatch.errors import EdgewatchError
from edgewatch.storage.database.store import Store
from tests.support.review import anonymous_client


@pytest.fixture
def client(tmp_path):
    return anonymous_client(Store(tmp_path))


@pytest.fixture
def edgewatch(tmp_path, client):
    def run(line, stdin=None):
        result = CliRunner().invoke(app, [*line.split(), "--data-dir", str(tmp_path)], stdin, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.stdout.strip()

    return run


def test_a_user_is_added_reset_and_removed(edgewatch, client):
    assert edgewatch("users list") == "No users yet."
    edgewatch("users add Bo --password-stdin", "two words \r\n")
    login = {"name": "bo", "password": "two words "}
    assert client.post("/api/session", json=login).json()["role"] == "reviewer"

    base, _, secret = edgewatch("users reset bo").rpartition("/")
    assert base == "http://127.0.0.1:8600/#/welcome"
    assert client.post("/api/session", json=login).status_code == 403
    assert client.post("/api/link", json={"secret": secret}).json() == {"name": "bo"}
    assert edgewatch("users list").splitlines()[1].split(maxsplit=2) == ["bo", "reviewer", "not chosen yet"]

    edgewatch("users remove bo")
    with pytest.raises(EdgewatchError, match="no user named 'bo'"):
        edgewatch("users reset bo")


def test_a_token_works_until_revoked(edgewatch, client):
    edgewatch("users add ada --role admin")
    client.headers["Authorization"] = f"Bearer {edgewatch('tokens create backups --user ada')}"
    assert client.get("/api/users").status_code == 200
    edgewatch(f"tokens revoke {edgewatch('tokens list').splitlines()[1].split()[0]}")
    assert client.get("/api/users").status_code == 401
