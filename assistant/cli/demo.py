import click

from assistant.cli.sandbox import run_until_stopped
lazy from assistant.sandbox.demo import run_demo


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="Default: any free one.")
def demo(port: int) -> None:
    """Run the real service against a local Slack, with made-up requests. It needs no account.

    With ANTHROPIC_API_KEY in the environment Claude answers; without, a script does.
    """

    def announce(url: str) -> None:
        click.echo(f"The demo is running at {url} (Ctrl-C stops it)")

    run_until_stopped(run_demo(port, announce))
