"""Brings a backup back, and settles it before any service can see it."""

import sqlite3
import tempfile
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from assistant.errors import Problem
from assistant.operate.backup import copy_sqlite, put_in_place, run_postgres
from assistant.operate.settling import Settled, settle
from assistant.store import StoreError, Transaction
from assistant.store.connect import open_postgres, open_sqlite
from assistant.store.locks import sole_service
from assistant.store.sqlite import FILE_NAME, SQLiteStore


async def restore_sqlite(
    data_dir: Path, file: Path | None, operator: str
) -> tuple[Settled, Path | None]:
    """Also gives the folder in which the replaced database is kept. No file: settle in place."""
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)  # noqa: ASYNC240
        with sole_service(data_dir):
            if file is None:
                for path in data_dir.glob(f"{FILE_NAME}*"):  # noqa: ASYNC240
                    path.chmod(0o600)  # whatever brought it back may have let others read it
                return await _settle(data_dir, operator), None
            with tempfile.TemporaryDirectory(dir=data_dir, prefix=".restoring-") as staging:
                _unpack(file, Path(staging, FILE_NAME))
                settled = await _settle(Path(staging), operator)
                kept = await _set_aside(data_dir)
                put_in_place(Path(staging, FILE_NAME), data_dir / FILE_NAME)
                return settled, kept
    except OSError as error:
        raise Problem(f"Can't use the data folder {data_dir}: {error.strerror}.") from None


async def restore_postgres(url: str, file: Path | None, operator: str) -> Settled:
    """A file goes only into an empty database: pg_restore changes nothing in any other."""
    if file:
        options = ("--single-transaction", "--no-owner", "--no-privileges")
        try:
            run_postgres("pg_restore", url, *options, "--", str(file))
        except Problem as problem:
            raise Problem(
                f"{problem}\nNothing was changed. It takes a backup of PostgreSQL, and an empty"
                " database in ASSISTANT_DATABASE_URL."
            ) from None

    def settle_alone(tx: Transaction) -> Settled:
        if tx.value(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
            " AND application_name = 'assistant' AND pid <> pg_backend_pid()"
        ):
            raise Problem(
                "A node is using this database. Stop them all, then run"
                " `assistant restore --in-place`."
            )
        return settle(tx, operator)

    async with open_postgres(url) as store:
        return await store.write_patiently(settle_alone)


async def _settle(folder: Path, operator: str) -> Settled:
    async with open_sqlite(folder) as store:
        return await store.write(settle, operator)


def _unpack(file: Path, target: Path) -> None:
    target.touch(0o600)
    try:
        copy_sqlite(file, target)
        with closing(sqlite3.connect(target)) as database:
            database.execute("SELECT 1 FROM migrations, jobs, deliveries LIMIT 1")
            (verdict,) = database.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict != "ok":
        raise Problem(
            f"Can't restore {file}: {verdict}. It must be a whole backup of this assistant's"
            " SQLite database. Nothing was changed."
        )


async def _set_aside(data_dir: Path) -> Path | None:
    """Keeps the database, which may be damaged, and leaves no WAL that the new one could read."""
    live, wal, index = (data_dir / (FILE_NAME + end) for end in ("", "-wal", "-shm"))
    kept = None
    if live.exists():
        closed = False
        with suppress(StoreError, sqlite3.Error):
            await (await SQLiteStore.open(data_dir)).close()  # the last to close removes the WAL
            closed = True
        if closed and wal.exists():
            raise Problem(
                f"Another program has {live} open, such as `assistant desk serve`. Stop it first."
                " Nothing was changed."
            )
        prefix = f"replaced-{datetime.now(UTC):%Y%m%dT%H%M%SZ}-"
        kept = Path(tempfile.mkdtemp(dir=data_dir, prefix=prefix))
        for path in filter(Path.exists, (live, wal)):
            (kept / path.name).hardlink_to(path)  # so the folder is never without a database
    wal.unlink(missing_ok=True)
    index.unlink(missing_ok=True)
    return kept
