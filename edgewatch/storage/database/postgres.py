"""Connections to PostgreSQL that give up on a silent server. Importing this needs the `postgres` extra."""

import math
from time import monotonic
from typing import Any, TypeVar

import psycopg
from psycopg.abc import PQGen
from sqlalchemy import URL, Connection, Engine, create_engine, event, text

T = TypeVar("T")

_CONNECT_SECONDS = 5
_MIGRATION_LOCK = 0x65646765


class TimedConnection(psycopg.Connection[Any]):
    """A connection that gives up on a silent server.

    The server's own time-outs are never heard over a dead link, and TCP's do not see past a proxy.
    """

    longest_silence = 15.0

    def wait(self, gen: PQGen[T], *args: Any, **options: Any) -> T:
        return super().wait(self._until_silent(gen), *args, **options)

    def _until_silent(self, steps: PQGen[T]) -> PQGen[T]:
        try:
            wanted, heard = next(steps), monotonic()
            while True:
                if ready := (yield wanted):
                    heard = monotonic()
                elif monotonic() - heard > self.longest_silence:
                    self.pgconn.finish()
                    raise psycopg.OperationalError(f"no answer within {self.longest_silence:g} seconds")
                wanted = steps.send(ready)
        except StopIteration as end:
            return end.value


def postgres_engine(url: URL) -> Engine:
    engine = create_engine(url.set(drivername="postgresql+psycopg"), pool_pre_ping=True)

    @event.listens_for(engine, "do_connect")
    def connect(_dialect: Any, _record: Any, args: list[Any], options: dict[str, Any]) -> TimedConnection:
        options.setdefault("connect_timeout", _CONNECT_SECONDS)
        return TimedConnection.connect(*args, **options)

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        # A machine that is cut off in the middle of a write would keep its rows locked for hours.
        if connection.get_execution_options().get("writing"):
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '60s'")

    return engine


def prepare_to_migrate(connection: Connection) -> None:
    """Lets one machine at a time migrate, for as long as that takes."""
    driver = connection.connection.driver_connection
    assert isinstance(driver, TimedConnection)
    driver.longest_silence = math.inf
    connection.detach()
    connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _MIGRATION_LOCK})
