"""`assistant desk serve`, `grant`, `revoke` and `openapi`."""

import click
lazy import uvloop

from assistant.cli import context
from assistant.cli.output import print_json
from assistant.desk.builtin import owner
from assistant.settings import environment
lazy from assistant.desk.openapi import document
lazy from assistant.service import desk_server


@click.command()
def serve() -> None:
    """Serve the built-in desk over HTTP, so that the bot needs no source's credentials."""
    uvloop.run(desk_server.serve(environment()))


@click.command()
@click.option("--deactivate", is_flag=True, help="Deactivate the account (401), not its right.")
def revoke(deactivate: bool) -> None:
    """Take the served desk away from its owner, at once."""
    context.write(owner.revoke, context.operator(), deactivate=deactivate)
    click.echo("The served desk now refuses every request. `assistant desk grant` undoes this.")


@click.command()
@click.option("--account", help="A new owner, who inherits no conversation and no waiting reply.")
def grant(account: str | None) -> None:
    """Give the owner the served desk again."""
    context.write(owner.grant, context.operator(), account or None)
    click.echo("The owner may use the served desk.")


@click.command()
def openapi() -> None:
    """Print the HTTP contract of a desk."""
    print_json(document())


COMMANDS = (serve, revoke, grant, openapi)
