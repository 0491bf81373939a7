from pathlib import Path

import click

from assistant.cli import context
from assistant.errors import Problem
from assistant.operate.backup import back_up
from assistant.settings import environment
from assistant.settings.store import StoreSettings
from assistant.store.sqlite import FILE_NAME


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Write over FILE if it exists.")
def backup(file: Path, replace: bool) -> None:
    """Copy the database to FILE, consistently, while the service runs."""
    settings = StoreSettings.load(environment())
    context.read(lambda tx: None)  # a wrong folder or URL is named as every command names it
    if file.exists() and file.stat().st_size and not replace:
        raise Problem(f"{file} exists. Choose another name, or add --replace.")
    back_up(settings.url or settings.data_dir / FILE_NAME, file)
    click.echo(f"Backed up to {file} ({file.stat().st_size / 1e6:,.1f} MB).")
