"""A real PostgreSQL server in a temporary folder, which listens only on a socket in that folder."""

import os
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import psycopg
import pytest

from annotator.base.progress import no_progress
from annotator.project import databases
from db.copying import copy_rows

PASSWORD = "correct-horse"
_SETTINGS = """
listen_addresses = ''
fsync = off
full_page_writes = off
autovacuum = off
"""


def find_programs():
    """The folder of the server's programs, which Debian keeps off PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=""
    )
    if not found:
        give_up = pytest.fail if os.environ.get("FIVEFOLD_REQUIRE_SERVERS") else pytest.skip
        give_up("The PostgreSQL server is not installed.")
    return Path(found).resolve().parent


class Cluster:
    """Its role is no superuser and its text sorts as English does, as on most real servers."""

    def __init__(self):
        self._programs, self._numbers = find_programs(), count(1)
        self._user = "nobody" if os.getuid() == 0 else None  # it refuses to run as root
        self.folder = Path(tempfile.mkdtemp(prefix="fivefold-postgresql-"))
        if self._user:
            shutil.chown(self.folder, self._user)

    def __enter__(self):
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en"]
        self._run("initdb", "--no-sync", "--username=postgres", "--auth=trust", *locale)
        with (self.folder / "data" / "postgresql.conf").open("a") as file:
            file.write(f"{_SETTINGS}unix_socket_directories = '{self.folder}'\n")
        self.start()
        self.execute("CREATE ROLE fivefold LOGIN")
        return self

    def __exit__(self, *_):
        self.crash()
        shutil.rmtree(self.folder)

    def start(self):
        self._run("pg_ctl", "start", "--log", self.folder / "log")

    def crash(self):
        self._run("pg_ctl", "stop", "--mode", "immediate")

    def execute(self, statement):
        """As the superuser. Returns the first row, if there is one."""
        with psycopg.connect(host=self.folder, user="postgres", autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchone() if cursor.description else None

    def url_of(self, database):
        return f"postgresql://fivefold:{PASSWORD}@/{database}?host={self.folder}"

    def new_url(self):
        """Of an empty schema, which is far quicker to make than a database."""
        schema = f"project_{next(self._numbers)}"
        self.execute(f"CREATE SCHEMA {schema} AUTHORIZATION fivefold")
        return f"{self.url_of('postgres')}&options=-csearch_path%3D{schema}"

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments, "--pgdata", self.folder / "data"]
        done = subprocess.run(command, user=self._user, cwd=self.folder, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()


def put_every_project_on(cluster, patch):
    """From now on this process creates its projects there, and copies them with their rows."""
    create_in, copytree = databases.create_in, shutil.copytree

    def copy(source, target, *arguments, **options):
        copytree(source, target, *arguments, **options)
        if (pointer := Path(target, databases.POINTER_FILE)).exists():
            pointer.unlink()
            with databases.open_in(Path(source)) as database, database.read() as rows:
                create_in(
                    Path(target), cluster.new_url(), lambda to: copy_rows(rows, to, no_progress)
                )
        return target

    def create(folder, url, fill):
        create_in(folder, url or cluster.new_url(), fill)

    patch.setattr(shutil, "copytree", copy)
    patch.setattr(databases, "create_in", create)
