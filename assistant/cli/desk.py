import click

from assistant.cli import desk_drafts, desk_requests, desk_server, desk_sources
from assistant.settings import environment


@click.group(
    commands=[
        *desk_sources.COMMANDS,
        *desk_requests.COMMANDS,
        *desk_drafts.COMMANDS,
        *desk_server.COMMANDS,
    ]
)
def desk() -> None:
    """Fill the built-in desk, read it, and take its drafts out."""
    if "ASSISTANT_BACKEND_URL" in environment():
        click.echo(
            "ASSISTANT_BACKEND_URL is set: the assistant uses that desk, not this one.", err=True
        )
