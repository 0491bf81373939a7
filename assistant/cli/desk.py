import click

from assistant.cli import desk_drafts, desk_requests, desk_server, desk_sources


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
