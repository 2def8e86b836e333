"""Logging in and out, one-time links, and changing one's own password."""

import math
import threading
from typing import Annotated

from fastapi import APIRouter, Depends, HTTPException, Request, Response
from pydantic import Field
from sqlalchemy.orm import Session

from edgewatch.storage.database import access
from edgewatch.storage.database.tables.access import Role, SecretKind, UserRow
from edgewatch.web.api.shapes import Shape
from edgewatch.web.context import Context, Site, User, csrf_token

Text = Annotated[str, Field(max_length=1000)]
# Each hash takes 64 MB.
_hashing = threading.Lock()


async def _json_only(request: Request) -> None:
    """Another site's page cannot send JSON here, so it cannot log a visitor in as somebody else."""
    if not request.headers.get("Content-Type", "").startswith("application/json"):
        raise HTTPException(415, "Send the body as application/json.")


open_router = APIRouter(tags=["Login"], dependencies=[Depends(_json_only)])
"""The only routes that need no login."""
router = APIRouter(tags=["Login"])


class Credentials(Shape):
    name: Text
    password: Text


class LoginLink(Shape):
    secret: Text
    """The last part of the link."""


class NewLogin(LoginLink):
    name: Text = ""
    """Only for the first admin."""
    password: Text


class LinkOwner(Shape):
    name: str | None
    """Null for the link that creates the first admin."""


class PasswordChange(Shape):
    current: Text
    new: Text


class Login(Shape):
    name: str
    role: Role
    csrf_token: str
    """With the session cookie, send it as `X-CSRF-Token` in every request but GET."""
    timezone: str
    """The site's, in which days and rule hours are meant."""


@open_router.post("/session")
def log_in(credentials: Credentials, site: Site, request: Request, response: Response) -> Login:
    """Sets the session cookie. Answers 429 after too many failures."""
    checked = _check_password(site, request, credentials.name, credentials.password)
    with site.store.writing() as session:
        user = access.get_user(session, checked.name)
        if user.password_hash != checked.password_hash:
            raise HTTPException(403, "This login has just been reset.")
        return _start_session(session, user, site, request, response)


@open_router.post("/link")
def read_link(link: LoginLink, site: Site) -> LinkOwner:
    """Whose one-time link this is, if it still works."""
    with site.store.reading() as session:
        return LinkOwner(name=access.find_link(session, link.secret).user_name)


@open_router.post("/welcome")
def follow_link(login: NewLogin, site: Site, request: Request, response: Response) -> Login:
    """Uses up a one-time link to choose a password, and logs in."""
    read_link(login, site)
    with _hashing:
        password_hash = access.hash_password(login.password)
    with site.store.writing() as session:
        user = access.follow_link(session, login.secret, login.name, password_hash)
        return _start_session(session, user, site, request, response)


@router.get("/session")
def who_am_i(user: User, site: Site, request: Request) -> Login:
    """The caller."""
    return _login(user, request.cookies.get(site.cookie_name, ""), site)


@router.delete("/session", status_code=204)
def log_out(site: Site, request: Request, response: Response) -> None:
    """Ends this session."""
    with site.store.writing() as session:
        if secret := access.find_secret(session, SecretKind.SESSION, request.cookies.get(site.cookie_name, "")):
            session.delete(secret)
    response.set_cookie(site.cookie_name, max_age=0, path=None)


@router.put("/password")
def change_password(change: PasswordChange, user: User, site: Site, request: Request, response: Response) -> Login:
    """Changes the caller's password, and ends their other sessions."""
    _check_password(site, request, user.name, change.current)
    with _hashing:
        password_hash = access.hash_password(change.new)
    with site.store.writing() as session:
        user = access.get_user(session, user.name)
        access.set_password(session, user, password_hash)
        return _start_session(session, user, site, request, response)


def _check_password(site: Context, request: Request, typed_name: str, password: str) -> UserRow:
    address, name = request.client.host if request.client else "", access.user_name(typed_name)
    if wait := math.ceil(site.throttle.attempt(address, name)):
        message = f"Too many wrong passwords. Try again in {math.ceil(wait / 60)} min."
        raise HTTPException(429, message, {"Retry-After": str(wait)})
    with site.store.reading() as session:
        user = session.get(UserRow, name)
    with _hashing:
        matches = access.password_matches(user.password_hash if user else None, password)
    if not (user and matches):
        raise HTTPException(403, "The name or the password is wrong.")
    site.throttle.succeeded(address, name)
    return user


def _start_session(session: Session, user: UserRow, site: Context, request: Request, response: Response) -> Login:
    secret = access.issue_secret(session, SecretKind.SESSION, user)
    response.set_cookie(
        site.cookie_name,
        secret,
        max_age=int(access.LIFETIMES[SecretKind.SESSION].total_seconds()),
        # With no path, the browser keeps the cookie to the API's folder under whatever sub-path it sees.
        path=None,
        secure="https" in (request.url.scheme, request.headers.get("X-Forwarded-Proto")),
        httponly=True,
        samesite="strict",
    )
    return _login(user, secret, site)


def _login(user: UserRow, secret: str, site: Context) -> Login:
    timezone = str(site.settings.timezone)
    return Login(name=user.name, role=Role(user.role), csrf_token=csrf_token(secret), timezone=timezone)
