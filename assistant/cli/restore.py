from pathlib import Path

import click

from assistant.cli import context
from assistant.core.text import counted
from assistant.operate.restore import restore_postgres, restore_sqlite
from assistant.settings import environment
from assistant.settings.store import StoreSettings


@click.command()
@click.argument(
    "file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--in-place", is_flag=True, help="The database was brought back by other means.")
@context.in_event_loop
async def restore(file: Path | None, in_place: bool) -> None:
    """Bring the backup FILE back, with the service stopped.

    What was unfinished in it may have been finished since, so none of that is run or sent again:
    it is looked for in its thread, or left for a person. After pg_restore or a disk snapshot, run
    this with --in-place and no FILE before the service starts.
    """
    if in_place == bool(file):
        raise click.UsageError("Give either FILE or --in-place.")
    settings, kept = StoreSettings.load(environment()), None
    if in_place:
        async with context.configured_store():
            pass  # refuses a wrong folder
    if settings.url:
        settled = await restore_postgres(settings.url, file, context.operator())
    else:
        settled, kept = await restore_sqlite(settings.data_dir, file, context.operator())
    where = "PostgreSQL" if settings.url else settings.data_dir.resolve()
    click.echo(f"Restored {file} into {where}." if file else "The database is marked as restored.")
    if kept:
        click.echo(f"The database that it replaced is kept in {kept}.")
    if settled.jobs or settled.deliveries:
        click.echo(
            f"{counted(settled.jobs, 'question')} and"
            f" {counted(settled.deliveries, 'reply', 'replies')} were unfinished. The service will"
            " look for each in its thread; `assistant status` then shows what is left for you."
        )
    click.echo("Now start the service.")
