import re

import pytest

from edgewatch.storage.database.tables.access import Role
from edgewatch.web.middleware import DEEPEST_NESTING, LARGEST_BODY
from tests.support import needs
from tests.support.browser import PASSWORD, add_login
from tests.support.review import anonymous_client, client_of

OPEN = {("post", "/api/session"), ("post", "/api/link"), ("post", "/api/welcome")}
STATIC = needs.ROOT / "edgewatch" / "web" / "static"


def operations(client):
    paths = client.app.openapi()["paths"]
    return {
        (method, re.sub(r"{.*?}", "1", path)): operation for path in paths for method, operation in paths[path].items()
    }


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer wrong", "Cookie": "edgewatch_8600=wrong"}])
def test_every_route_but_logging_in_needs_a_login(store, headers):
    client = anonymous_client(store)
    statuses = {call: client.request(*call, json={}, headers=headers).status_code for call in operations(client)}
    assert len(statuses) > 30
    assert {call for call, status in statuses.items() if status != 401} == OPEN


def test_no_route_hides_from_that_check():
    sources = (STATIC.parent / "api").glob("*.py")
    assert [path.name for path in sources if re.search("include_in_schema|websocket", path.read_text())] == []


def test_every_change_by_cookie_needs_the_csrf_token(store):
    add_login(store)
    client = anonymous_client(store)
    token = client.post("/api/session", json={"name": "ada", "password": PASSWORD}).json()["csrf_token"]
    for call in operations(client).keys() - OPEN:
        if call[0] != "get":
            answer = client.request(*call, json={}, headers={"X-CSRF-Token": "wrong"})
            assert (answer.status_code, "X-CSRF-Token" in answer.text) == (403, True), call
    assert client.post("/api/tokens", json={"name": "x"}).status_code == 403
    assert client.post("/api/tokens", json={"name": "x"}, headers={"X-CSRF-Token": token}).status_code == 201


def test_reviewers_are_refused_just_what_the_api_reference_says(store):
    client = client_of(store, "bo", Role.REVIEWER)
    for call, operation in operations(client).items():
        refused = "Only an admin" in client.request(*call, json={}).text
        assert refused == operation["description"].startswith("Admins only"), call


def test_the_pages_load_nothing_from_elsewhere_and_write_no_markup(store):
    page = anonymous_client(store).get("/")
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    for path in STATIC.rglob("*.*"):
        text = path.read_text().replace("http://www.w3.org/2000/svg", "")
        assert not re.search(r"https?://\w|innerHTML|insertAdjacentHTML|stuns?:", text), path


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        (b"", 422, "required"),
        (b"{", 422, "JSON"),
        (b"\xff\xfe{", 400, "body"),
        (b'{"name": NaN}', 422, "name"),
        (b'{"name": "\\ud800"}', 422, "name"),
        (b'{"name": "a\\u0000"}', 400, "NUL"),
        (b"[" * (DEEPEST_NESTING + 1), 400, "16 levels"),
        (b'"' + b'\\"' * 400_000, 422, "JSON"),
        (b" " * (LARGEST_BODY + 1), 413, "1,000,000 bytes"),
        (b'{"name": "%s\\\\u0000"}' % (b"[" * 50), 201, "ew_"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_body_is_refused_in_plain_words(client, body, status, message):
    answer = client.post("/api/tokens", content=body, headers={"Content-Type": "application/json"})
    assert (answer.status_code, message in answer.text) == (status, True), answer.text


def test_a_sub_path_may_be_passed_on_or_stripped(store):
    client = client_of(store, web={"public_url": "https://example.org/site/cams/"})
    for prefix in ("", "/site/cams"):
        assert [client.get(prefix + path).status_code for path in ("/", "/static/main.js", "/api/items")] == [200] * 3
    assert client.get("/site/cams", follow_redirects=False).headers["Location"] == "/site/cams/"
