"""A database on a PostgreSQL server, for processes on any number of machines."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from importlib.util import find_spec

from sqlalchemy import URL, Connection, bindparam, create_engine, event, func, make_url, select
from sqlalchemy.engine.interfaces import DBAPIConnection
from sqlalchemy.exc import ArgumentError, OperationalError
from sqlalchemy.orm import Session

from db.engine import BUSY_SECONDS, Database, LockHeldError, UnusableDatabaseError

READERS = 8  # threads of one process that read at once
_POLL_SECONDS = 0.05

# Either end gives up on a silent machine after a minute, and not two hours. Its locks go with it.
_CONNECTION_OPTIONS = {
    "connect_timeout": "10",
    "keepalives_idle": "30",
    "keepalives_interval": "10",
    "keepalives_count": "3",
    "tcp_user_timeout": "60000",
    "application_name": "fivefold",
}
_SESSION_SETTINGS = {
    "tcp_keepalives_idle": "30s",
    "tcp_keepalives_interval": "10s",
    "tcp_keepalives_count": "3",
    "tcp_user_timeout": "60s",
    "lock_timeout": f"{BUSY_SECONDS}s",
    "jit": "off",  # compiling a statement takes longer than running it
}

# Advisory locks span a database, and each of its schemas may hold a project.
_LOCK_KEY = func.hashtext(func.current_schema()), func.hashtext(bindparam("name"))
_LOCK_FOR_TRANSACTION = select(func.pg_advisory_xact_lock(*_LOCK_KEY))
_TRY_LOCK = select(func.pg_try_advisory_lock(*_LOCK_KEY))
_UNLOCK = select(func.pg_advisory_unlock(*_LOCK_KEY))


class _ThreadConnections(threading.local):
    """The sessions and the lock connections that the current thread has open."""

    def __init__(self) -> None:
        self.sessions: list[Session] = []
        self.locks: list[Connection] = []


class PostgreSQL(Database):
    """A `Database` in one PostgreSQL schema. Writers take turns through an advisory lock."""

    def __init__(self, url: str) -> None:
        parsed = _parse(url)
        if find_spec("psycopg") is None:
            raise UnusableDatabaseError(
                "PostgreSQL needs a driver that is not installed. "
                "In Fivefold's folder, run: pip install -e '.[postgres]'"
            )
        engine = create_engine(
            parsed.set(
                drivername="postgresql+psycopg", query=_CONNECTION_OPTIONS | dict(parsed.query)
            ),
            client_encoding="utf8",
            isolation_level="REPEATABLE READ",
            pool_pre_ping=True,  # the server may have restarted
            pool_size=READERS + 2,
            max_overflow=-1,
            hide_parameters=True,
        )
        shown = URL.create("postgresql", parsed.username, None, parsed.host, parsed.port)
        super().__init__(engine, str(shown.set(database=parsed.database)))
        event.listen(engine, "connect", _configure)
        # A snapshot from before its turn would hide the last writer's rows from a writer.
        self._writing_engine = engine.execution_options(isolation_level="READ COMMITTED")
        self._locking_engine = engine.execution_options(isolation_level="AUTOCOMMIT")
        self._readers, self._thread = threading.BoundedSemaphore(READERS), _ThreadConnections()

    @contextmanager
    def read(self) -> Iterator[Session]:
        # A thread that has a connection never waits for another, or they could all be waiting.
        place = nullcontext() if self._thread.sessions else self._readers
        with place, self._in_use(Session(self.engine)) as session:
            self._check_locks()
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        new = Session(self._writing_engine, expire_on_commit=False)
        with self._writer_lock, self._in_use(new) as session:
            session.connection().execute(_LOCK_FOR_TRANSACTION, {"name": "writer"})
            self._check_locks()
            yield session
            session.commit()

    @contextmanager
    def lock(self, name: str, wait: float | None = None) -> Iterator[None]:
        started, locks = time.monotonic(), self._thread.locks
        with self._locking_engine.connect() as connection:
            while not connection.scalar(_TRY_LOCK, {"name": name}):
                if wait is not None and time.monotonic() - started >= wait:
                    raise LockHeldError(name)
                time.sleep(_POLL_SECONDS)
            locks.append(connection)
            try:
                yield
            finally:
                locks.remove(connection)
                if not connection.invalidated:
                    with suppress(OperationalError):  # it went with the connection
                        connection.execute(_UNLOCK, {"name": name})

    @contextmanager
    def _in_use(self, session: Session) -> Iterator[Session]:
        sessions = self._thread.sessions
        sessions.append(session)
        try:
            with session:
                yield session
        finally:
            sessions.remove(session)

    def _check_locks(self) -> None:
        """Raise if this thread has lost a lock with its connection, as another may hold it now."""
        for connection in self._thread.locks:
            if connection.invalidated:
                raise OperationalError(None, None, ConnectionError("the connection was lost"))
            connection.exec_driver_sql("SELECT 1")


def _parse(url: str) -> URL:
    """Parse a PostgreSQL URL. The error quotes none of it, since any part may be the password."""
    with suppress(ArgumentError, ValueError):
        parsed = make_url(url.strip())
        if parsed.get_backend_name() in ("postgresql", "postgres") and url.count("@") < 2:
            return parsed
    raise UnusableDatabaseError(
        "A database URL looks like postgresql://USER:PASSWORD@HOST:PORT/DATABASE. "
        "In a password, write @ as %40 and % as %25."
    )


def _configure(connection: DBAPIConnection, _record: object) -> None:
    with closing(connection.cursor()) as cursor:
        cursor.execute(
            "; ".join(f"SET {name} = '{value}'" for name, value in _SESSION_SETTINGS.items())
        )
    connection.commit()
