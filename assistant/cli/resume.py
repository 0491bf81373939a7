import click

from assistant.cli import context
from assistant.core import budget


@click.command()
def resume() -> None:
    """Allow paid calls again, once the account's billing is in order."""
    was_halted = context.write(budget.resume, context.operator())
    click.echo("Paid calls are allowed again." if was_halted else "Paid calls were not halted.")
