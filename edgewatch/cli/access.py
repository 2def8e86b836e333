"""`edgewatch users` and `edgewatch tokens`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edgewatch.cli.opening import open_store
from edgewatch.cli.options import ConfigFile, DataDir
from edgewatch.cli.tables import print_table
from edgewatch.errors import EdgewatchError

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

app = typer.Typer()
users = typer.Typer(help="Who may log in, and resetting a login.", no_args_is_help=True)
tokens = typer.Typer(help="Tokens for the API.", no_args_is_help=True)
app.add_typer(users, name="users")
app.add_typer(tokens, name="tokens")

UserName = Annotated[str, typer.Argument(metavar="NAME", help="The user's name.")]


@contextmanager
def _writing(config: Path | None, data_dir: Path | None) -> Iterator[tuple["Session", str]]:
    """A transaction, and the address of the pages."""
    store, settings = open_store(config, data_dir)
    with store.writing() as session:
        yield session, settings.web.base_url()


def _print_link(name: str, url: str) -> None:
    print(f"{name} chooses a password at this link. It works once, within two days.", file=sys.stderr)
    print(url)


@users.command("list")
def list_users(config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """List the users."""
    from edgewatch.storage.database import access

    with _writing(config, data_dir) as (session, _):
        rows = [
            {"name": user.name, "role": user.role, "password": "set" if user.password_hash else "not chosen yet"}
            for user in access.list_users(session)
        ]
    print_table(rows, "No users yet.")


@users.command()
def add(
    name: UserName,
    role: Annotated[Literal["reviewer", "admin"], typer.Option(help="What the user may do.")] = "reviewer",
    password_stdin: Annotated[
        bool, typer.Option("--password-stdin", help="Read the password from standard input instead.")
    ] = False,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Add a user, and print the link at which they choose a password."""
    from edgewatch.storage.database import access
    from edgewatch.storage.database.tables.access import Role

    password_hash = access.hash_password(sys.stdin.readline().rstrip("\r\n")) if password_stdin else None
    with _writing(config, data_dir) as (session, base_url):
        user = access.add_user(session, name, Role(role), password_hash)
        secret = None if password_hash else access.reset_login(session, user)
    if secret:
        _print_link(user.name, access.link_url(base_url, secret))


@users.command()
def reset(name: UserName, config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """Reset a login: void the user's password, sessions and tokens, and print a link to choose a new password."""
    from edgewatch.storage.database import access

    with _writing(config, data_dir) as (session, base_url):
        user = access.get_user(session, name)
        secret = access.reset_login(session, user)
    _print_link(user.name, access.link_url(base_url, secret))


@users.command()
def remove(name: UserName, config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """Remove a user, with their sessions and tokens. Their verdicts stay."""
    from edgewatch.storage.database import access

    with _writing(config, data_dir) as (session, _):
        access.remove_user(session, access.get_user(session, name))


@tokens.command("list")
def list_tokens(config: ConfigFile = None, data_dir: DataDir = None) -> None:
    """List the tokens. Their secrets cannot be shown again."""
    from edgewatch.storage.database import access

    with _writing(config, data_dir) as (session, _):
        rows = [
            {
                "id": token.id,
                "name": token.name,
                "user": token.user_name or "-",
                "created": f"{token.created_at:%Y-%m-%d}",
                "reads": token.scope or "all",
            }
            for token in access.list_tokens(session)
        ]
    print_table(rows, "No tokens yet.")


@tokens.command()
def create(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What the token is for.")],
    user: Annotated[str | None, typer.Option(metavar="NAME", help="The user that it acts as.")] = None,
    metrics_only: Annotated[bool, typer.Option("--metrics-only", help="It reads /metrics and nothing else.")] = False,
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Print a new token, to be sent as `Authorization: Bearer TOKEN`."""
    from edgewatch.integrations.metrics import METRICS_SCOPE
    from edgewatch.storage.database import access

    if not (user or metrics_only):
        raise EdgewatchError("Name the user that the token acts as with --user, or give --metrics-only.")
    with _writing(config, data_dir) as (session, _):
        owner = access.get_user(session, user) if user else None
        secret = access.create_token(session, owner, name, METRICS_SCOPE if metrics_only else None)
    print(secret)


@tokens.command()
def revoke(
    token_id: Annotated[str, typer.Argument(metavar="ID", help="As `tokens list` shows it.")],
    config: ConfigFile = None,
    data_dir: DataDir = None,
) -> None:
    """Make a token stop working."""
    from edgewatch.storage.database import access

    with _writing(config, data_dir) as (session, _):
        access.revoke_token(session, token_id)
