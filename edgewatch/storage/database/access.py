"""Users, and the secrets that stand for them: sessions, API tokens and one-time links. Only hashes are stored."""

import hashlib
import secrets
import unicodedata
from contextlib import suppress
from datetime import timedelta

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError
from argon2.profiles import RFC_9106_LOW_MEMORY
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from edgewatch.core.wall_clock import utc_now
from edgewatch.errors import EdgewatchError
from edgewatch.storage.database.tables.access import Role, SecretKind, SecretRow, UserRow
from edgewatch.storage.errors import ConflictError, NotFoundError

SHORTEST_PASSWORD = 8
LONGEST_NAME = 100
LIFETIMES = {SecretKind.SESSION: timedelta(days=30), SecretKind.LINK: timedelta(days=2)}
_hasher = PasswordHasher.from_parameters(RFC_9106_LOW_MEMORY)


def user_name(typed: str) -> str:
    """A typed name as it is stored. Phones capitalise the first letter and add a space, so neither counts."""
    return unicodedata.normalize("NFC", typed).strip().lower()


def hash_password(password: str) -> str:
    if len(password) < SHORTEST_PASSWORD:
        raise EdgewatchError(f"A password needs at least {SHORTEST_PASSWORD} characters.")
    return _hasher.hash(unicodedata.normalize("NFC", password))


def password_matches(password_hash: str | None, password: str) -> bool:
    if password_hash is None:
        # Takes as long as a real check, so that timing does not tell which names exist.
        _hasher.hash(password)
        return False
    with suppress(VerifyMismatchError):
        return _hasher.verify(password_hash, unicodedata.normalize("NFC", password))
    return False


def list_users(session: Session) -> list[UserRow]:
    return list(session.scalars(select(UserRow).order_by(UserRow.name)))


def get_user(session: Session, name: str) -> UserRow:
    if user := session.get(UserRow, user_name(name)):
        return user
    known = ", ".join(user.name for user in list_users(session)) or "none yet"
    raise NotFoundError(f"There is no user named {name!r}. Users: {known}.")


def add_user(session: Session, name: str, role: Role, password_hash: str | None = None) -> UserRow:
    name = user_name(_checked_name(name))
    if session.get(UserRow, name):
        raise ConflictError(f"There is already a user named {name!r}.")
    session.add(user := UserRow(name=name, role=role, password_hash=password_hash))
    session.flush()
    return user


def set_role(session: Session, user: UserRow, role: Role) -> None:
    if role != Role.ADMIN:
        _refuse_last_admin(session, user)
    user.role = role


def remove_user(session: Session, user: UserRow) -> None:
    """Removes a user with their sessions and tokens. Their verdicts keep their name."""
    _refuse_last_admin(session, user)
    session.delete(user)


def set_password(session: Session, user: UserRow, password_hash: str | None) -> None:
    """Sets the password, and ends the user's sessions and links."""
    user.password_hash = password_hash
    session.execute(delete(SecretRow).where(SecretRow.user_name == user.name, SecretRow.kind != SecretKind.TOKEN))


def reset_login(session: Session, user: UserRow) -> str:
    """Shuts out whoever holds the old password, a session or a token, and returns the secret of a one-time link."""
    user.password_hash = None
    session.execute(delete(SecretRow).where(SecretRow.user_name == user.name))
    return issue_secret(session, SecretKind.LINK, user)


def has_admin(session: Session) -> bool:
    return any(user.role == Role.ADMIN and user.password_hash for user in list_users(session))


def link_url(base_url: str, secret: str) -> str:
    """A one-time link. The secret is in the fragment, which browsers send to no server and no proxy's log."""
    return f"{base_url.rstrip('/')}/#/welcome/{secret}"


def issue_secret(
    session: Session, kind: SecretKind, user: UserRow | None, name: str | None = None, scope: str | None = None
) -> str:
    now = utc_now()
    session.execute(delete(SecretRow).where(SecretRow.expires_at < now))
    secret = ("ew_" if kind == SecretKind.TOKEN else "") + secrets.token_urlsafe(32)
    expires_at = now + LIFETIMES[kind] if kind in LIFETIMES else None
    session.add(SecretRow(kind=kind, digest=_digest(secret), user=user, name=name, scope=scope, expires_at=expires_at))
    session.flush()
    return secret


def find_secret(session: Session, kind: SecretKind, secret: str, scope: str | None = None) -> SecretRow | None:
    """The row of a valid secret. A token that has a scope is found only for that scope."""
    row = session.scalar(select(SecretRow).where(SecretRow.digest == _digest(secret), SecretRow.kind == kind))
    is_valid = row and row.scope in (None, scope) and (row.expires_at is None or row.expires_at > utc_now())
    return row if is_valid else None


def find_link(session: Session, secret: str) -> SecretRow:
    link = find_secret(session, SecretKind.LINK, secret)
    if link is None or (link.user is None and has_admin(session)):
        remedy = "Ask an admin for a new one" if has_admin(session) else "Start edgewatch again for a new one"
        raise NotFoundError(f"This link has been used or has expired. {remedy}, or run `edgewatch users reset NAME`.")
    return link


def follow_link(session: Session, secret: str, name: str, password_hash: str) -> UserRow:
    """Uses up a one-time link to set a password. `name` counts only for the link that creates the first admin."""
    link = find_link(session, secret)
    if session.scalar(delete(SecretRow).where(SecretRow.id == link.id).returning(SecretRow.id)) is None:
        raise ConflictError("This link has just been used.")
    user = link.user or add_user(session, name, Role.ADMIN)
    set_password(session, user, password_hash)
    return user


def create_token(session: Session, user: UserRow | None, name: str, scope: str | None = None) -> str:
    return issue_secret(session, SecretKind.TOKEN, user, _checked_name(name), scope)


def list_tokens(session: Session, user: UserRow | None = None) -> list[SecretRow]:
    query = select(SecretRow).where(SecretRow.kind == SecretKind.TOKEN).order_by(SecretRow.created_at)
    return list(session.scalars(query.where(SecretRow.user_name == user.name) if user else query))


def revoke_token(session: Session, token_id: str, user: UserRow | None = None) -> None:
    """Deletes a token. With `user`, only one of theirs."""
    token = next((token for token in list_tokens(session, user) if token.id == token_id), None)
    if token is None:
        raise NotFoundError(f"There is no token with the id {token_id!r}.")
    session.delete(token)


def _checked_name(name: str) -> str:
    name = name.strip()
    if not (name.strip(".") and len(name) <= LONGEST_NAME and name.isprintable()):
        raise EdgewatchError(f"A name needs 1 to {LONGEST_NAME} printable characters, not only dots.")
    return name


def _refuse_last_admin(session: Session, user: UserRow) -> None:
    if list(session.scalars(select(UserRow).where(UserRow.role == Role.ADMIN).with_for_update())) == [user]:
        raise ConflictError(f"{user.name} is the only admin. Make somebody else an admin first.")


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode()).hexdigest()
