from datetime import timedelta

import pytest
from sqlalchemy import update

from edgewatch.core.wall_clock import utc_now
from edgewatch.storage.database.tables.access import Role, SecretRow
from edgewatch.web.app import first_login
from tests.support.browser import PASSWORD, add_login
from tests.support.review import anonymous_client, api_token, client_of


def log_in(client, name="ada", password=PASSWORD, **options):
    answer = client.post("/api/session", json={"name": name, "password": password}, **options)
    client.headers["X-CSRF-Token"] = answer.json().get("csrf_token", "")
    return answer


def follow(client, link, **login):
    return client.post("/api/welcome", json={"secret": link.rpartition("/")[2], "password": PASSWORD} | login)


def test_the_first_link_makes_one_admin_and_no_secret_is_stored(store):
    client = anonymous_client(store)
    assert log_in(client, "admin", "admin").status_code == 403
    earlier, link = first_login(store, "http://box:8600"), first_login(store, "http://box:8600/")
    assert link.startswith("http://box:8600/#/welcome/")
    assert "at least 8" in follow(client, link, name="Ada", password="short").text
    assert follow(client, link, name="Ada").json()["role"] == "admin"
    assert client.get("/api/session").json()["name"] == "ada"
    assert follow(client, link, name="eve").status_code == follow(client, earlier, name="eve").status_code == 404
    assert first_login(store, "http://box") is None

    secrets = [PASSWORD, earlier.rpartition("/")[2], client.cookies["edgewatch_8600"], api_token(store, "ada")]
    stored = b"".join(path.read_bytes() for path in store.data_dir.glob("edgewatch.db*"))
    assert b"$argon2id$" in stored and not any(secret.encode() in stored for secret in secrets)


def test_a_session_is_a_guarded_cookie_that_ends(store):
    add_login(store)
    client = anonymous_client(store)
    cookie = log_in(client, " Ada ").headers["Set-Cookie"].lower()
    assert "httponly" in cookie and "samesite=strict" in cookie and "secure" not in cookie
    copied = {"Cookie": f"edgewatch_8600={client.cookies['edgewatch_8600']}"}
    assert client.delete("/api/session").status_code == 204
    assert client.get("/api/items", headers=copied).status_code == 401

    log_in(client)
    with store.writing() as session:
        session.execute(update(SecretRow).values(expires_at=utc_now() - timedelta(seconds=1)))
    assert client.get("/api/items").status_code == 401
    assert "Secure" in log_in(client, headers={"X-Forwarded-Proto": "https"}).headers["Set-Cookie"]


def test_guessing_is_throttled_even_for_the_right_password(store):
    add_login(store)
    client = anonymous_client(store)
    assert [log_in(client, password="wrong").status_code for _ in range(5)] == [403] * 5
    answer = log_in(client)
    assert answer.status_code == 429 and 0 < int(answer.headers["Retry-After"]) <= 300


@pytest.mark.parametrize("content_type", ["text/plain", "application/x-www-form-urlencoded"])
def test_another_sites_form_cannot_log_in(store, content_type):
    assert log_in(anonymous_client(store), headers={"Content-Type": content_type}).status_code == 415


def test_a_refusal_never_repeats_the_password(store):
    assert "hunter2" not in anonymous_client(store).post("/api/session", json={"password": "hunter2"}).text


def test_changing_a_password_ends_the_other_sessions(store):
    add_login(store)
    phone, desk = anonymous_client(store), anonymous_client(store)
    log_in(phone), log_in(desk)
    assert desk.put("/api/password", json={"current": "wrong", "new": "a new one"}).status_code == 403
    assert desk.put("/api/password", json={"current": PASSWORD, "new": "a new one"}).status_code == 200
    assert (desk.get("/api/items").status_code, phone.get("/api/items").status_code) == (200, 401)
    assert log_in(phone, password="a new one").status_code == 200


def test_a_reset_shuts_out_password_session_and_token(store, client):
    browser = anonymous_client(store)
    invitation = client.post("/api/users", json={"name": "bo"}).json()
    login = follow(browser, invitation["link"], name="somebody else").json()
    assert (login["name"], login["role"]) == ("bo", "reviewer")
    script = client_of(store, "bo")
    link = client.post("/api/users/bo/reset").json()["link"]
    assert browser.get("/api/items").status_code == script.get("/api/items").status_code == 401
    assert log_in(browser, "bo").status_code == 403
    assert follow(browser, link).status_code == 200


def test_a_reviewer_sees_and_revokes_only_their_own_tokens(store, client):
    reviewer = client_of(store, "bo", Role.REVIEWER)
    admins, own = (token["id"] for token in client.get("/api/tokens").json())
    assert [token["id"] for token in reviewer.get("/api/tokens").json()] == [own]
    assert reviewer.delete(f"/api/tokens/{admins}").status_code == 404
    assert reviewer.delete(f"/api/tokens/{own}").status_code == 204
    assert reviewer.get("/api/items").status_code == 401
