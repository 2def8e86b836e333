"""Users and API tokens."""

from datetime import datetime

from fastapi import APIRouter, HTTPException

from edgewatch.config.base import Name
from edgewatch.integrations.metrics import METRICS_SCOPE
from edgewatch.storage.database import access
from edgewatch.storage.database.tables.access import Role, UserRow
from edgewatch.web.api.shapes import Shape
from edgewatch.web.context import Admin, Site, User

router = APIRouter(tags=["Users and tokens"])


class RoleChoice(Shape):
    role: Role = Role.REVIEWER


class NewUser(RoleChoice):
    name: Name


class Account(Shape):
    name: str
    role: Role
    has_password: bool
    created_at: datetime


class Invitation(Shape):
    name: str
    link: str
    """Relative to the pages' address. It works once, within two days, to choose a password."""


class NewToken(Shape):
    name: Name
    """What the token is for."""
    metrics_only: bool = False
    """It reads /metrics and nothing else, and belongs to no user. Admins only."""


class Token(Shape):
    id: str
    name: str
    user_name: str | None
    scope: str | None
    """`metrics` for a token that reads only those."""
    created_at: datetime


class TokenSecret(Shape):
    token: str
    """Shown only this once."""


@router.get("/users")
def list_users(site: Site, _: Admin) -> list[Account]:
    """Admins only."""
    with site.store.reading() as session:
        return [_account(user) for user in access.list_users(session)]


@router.post("/users", status_code=201)
def add_user(new: NewUser, site: Site, _: Admin) -> Invitation:
    """Admins only."""
    with site.store.writing() as session:
        user = access.add_user(session, new.name, new.role)
        return Invitation(name=user.name, link=access.link_url(".", access.reset_login(session, user)))


@router.put("/users/{name:path}/role")
def set_role(name: str, choice: RoleChoice, site: Site, _: Admin) -> Account:
    """Admins only. The last admin stays one."""
    with site.store.writing() as session:
        user = access.get_user(session, name)
        access.set_role(session, user, choice.role)
        return _account(user)


@router.post("/users/{name:path}/reset")
def reset_login(name: str, site: Site, _: Admin) -> Invitation:
    """Admins only. Voids the user's password, sessions and tokens."""
    with site.store.writing() as session:
        user = access.get_user(session, name)
        return Invitation(name=user.name, link=access.link_url(".", access.reset_login(session, user)))


@router.delete("/users/{name:path}", status_code=204)
def remove_user(name: str, site: Site, _: Admin) -> None:
    """Admins only. The user's verdicts stay."""
    with site.store.writing() as session:
        access.remove_user(session, access.get_user(session, name))


@router.get("/tokens")
def list_tokens(site: Site, user: User) -> list[Token]:
    """The caller's tokens; for an admin, everybody's."""
    with site.store.reading() as session:
        return [Token.model_validate(token) for token in access.list_tokens(session, _limited_to(user))]


@router.post("/tokens", status_code=201)
def create_token(new: NewToken, site: Site, user: User) -> TokenSecret:
    """A token that acts as the caller, or one that reads only metrics."""
    if new.metrics_only and user.role != Role.ADMIN:
        raise HTTPException(403, "Only an admin can make a token that belongs to no user.")
    with site.store.writing() as session:
        if new.metrics_only:
            return TokenSecret(token=access.create_token(session, None, new.name, METRICS_SCOPE))
        return TokenSecret(token=access.create_token(session, access.get_user(session, user.name), new.name))


@router.delete("/tokens/{token_id}", status_code=204)
def revoke_token(token_id: str, site: Site, user: User) -> None:
    """One of the caller's tokens; for an admin, anybody's."""
    with site.store.writing() as session:
        access.revoke_token(session, token_id, _limited_to(user))


def _limited_to(user: UserRow) -> UserRow | None:
    return None if user.role == Role.ADMIN else user


def _account(user: UserRow) -> Account:
    has_password = user.password_hash is not None
    return Account(name=user.name, role=Role(user.role), has_password=has_password, created_at=user.created_at)
