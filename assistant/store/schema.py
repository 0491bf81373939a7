"""Brings a database up to the schema in migrations/.

A version is a folder `NNNN_name` of SQL files, run in the order of their names. A file called
`….sqlite.sql` or `….postgres.sql` runs on that database only.
"""

from importlib.resources import files
from importlib.resources.abc import Traversable

from assistant.store.transaction import StoreError, Transaction


def migrate(tx: Transaction) -> None:
    tx.lock("schema")
    current, versions = version(tx), _versions()
    if current > max(versions):
        raise StoreError(
            f"The database has schema version {current}, and this program knows only up to "
            f"{max(versions)}. Upgrade the program, or restore a backup made by this release."
        )
    for number in sorted(n for n in versions if n > current):
        for file in sorted(versions[number].iterdir(), key=lambda file: file.name):
            if file.name.split(".")[1:] in (["sql"], [tx.dialect, "sql"]):
                tx.execute_script(file.read_text())
        tx.execute("INSERT INTO migrations (version, applied_at) VALUES (?, ?)", number, tx.now)


def version(tx: Transaction) -> int:
    return tx.value("SELECT max(version) FROM migrations") if tx.has_table("migrations") else 0


def _versions() -> dict[int, Traversable]:
    folders = files("assistant_migrations").iterdir()
    return {int(folder.name[:4]): folder for folder in folders if folder.name[:4].isdigit()}
