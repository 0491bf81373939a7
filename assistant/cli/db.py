import click

from assistant.cli.context import in_event_loop
from assistant.cli.output import print_table
from assistant.desk.builtin import mirror
from assistant.errors import Problem
from assistant.settings import environment
from assistant.settings.store import StoreSettings
from assistant.store import Transaction
from assistant.store.copy import copy_to_postgres


@click.group()
def db() -> None:
    """Move from SQLite to PostgreSQL."""


@db.command()
@in_event_loop
async def copy() -> None:
    """Copy the data folder's database into an empty PostgreSQL, and verify it.

    Stop the service first. ASSISTANT_DATABASE_URL names the PostgreSQL database. Afterwards the
    SQLite database is kept but no longer opened, so that nothing in it is done a second time.
    """
    settings = StoreSettings.load(environment())
    if not settings.url:
        raise Problem("Set ASSISTANT_DATABASE_URL to the empty PostgreSQL database to copy into.")
    counts = await copy_to_postgres(settings.data_dir, settings.url, _reindex)
    print_table(["table", "rows"], [(name, f"{n:,}") for name, n in sorted(counts.items()) if n])
    click.echo(
        f"Copied and verified {sum(counts.values()):,} rows. Start every node with this"
        " ASSISTANT_DATABASE_URL."
    )


def _reindex(tx: Transaction) -> None:
    after: int | None = 0
    while after is not None:
        after = mirror.reindex(tx, after)
