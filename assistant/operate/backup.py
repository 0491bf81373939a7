"""A consistent copy of the database, made while the service runs."""

import os
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

lazy from psycopg.conninfo import conninfo_to_dict, make_conninfo

from assistant.errors import Problem
lazy from assistant.store.postgres.connection import address


def back_up(database: Path | str, file: Path) -> None:
    """Copies a SQLite file or a PostgreSQL URL. `file` appears whole or not at all."""
    if isinstance(database, Path) and str(file.resolve()).startswith(str(database.resolve())):
        raise Problem(f"{file} is among the database's own files. Choose another name.")
    try:
        with tempfile.TemporaryDirectory(dir=file.parent, prefix=".backup-") as folder:
            partial = Path(folder, "partial")
            partial.touch(0o600)
            if isinstance(database, Path):
                copy_sqlite(database, partial)
            else:
                run_postgres("pg_dump", database, "--format=custom", f"--file={partial}")
            put_in_place(partial, file)
    except OSError as error:
        raise Problem(f"Can't write {file}: {error.strerror}.") from None
    except sqlite3.Error as error:
        raise Problem(f"Can't copy the database to {file}: {error}.") from None


def copy_sqlite(source: Path, target: Path) -> None:
    """One snapshot, with the commits that are still in the WAL, as one self-contained file."""
    with (
        closing(sqlite3.connect(f"{source.resolve().as_uri()}?mode=ro", uri=True)) as original,
        closing(sqlite3.connect(target)) as copy,
    ):
        original.backup(copy)
        copy.execute("PRAGMA journal_mode = DELETE")


def put_in_place(finished: Path, file: Path) -> None:
    _sync(finished)
    finished.replace(file)
    _sync(file.parent)


def run_postgres(program: str, url: str, *arguments: str) -> None:
    # Arguments are visible to every user of the machine, so the password goes another way.
    parts = {name: str(value) for name, value in conninfo_to_dict(address(url)).items()}
    secret = {"PGPASSWORD": parts.pop("password")} if "password" in parts else {}
    command = [program, "--no-password", f"--dbname={make_conninfo('', **parts)}", *arguments]
    try:
        done = subprocess.run(command, env=os.environ | secret, capture_output=True, text=True)
    except FileNotFoundError:
        raise Problem(f"{program} is not on the PATH. Install PostgreSQL's client.") from None
    if done.returncode:
        raise Problem(f"{program} failed: {done.stderr.strip()}")


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
