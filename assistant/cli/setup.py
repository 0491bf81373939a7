"""`assistant manifest`, `init` and `doctor`."""

import logging
from dataclasses import asdict, replace

import click

from assistant.cli import context
from assistant.cli.output import json_option, plain, print_json
from assistant.core.text import counted
from assistant.errors import Problem
from assistant.settings import environment
from assistant.slack.manifest import MAX_NAME, App, creation_link, over_http
lazy from assistant.cli.setup_interview import interview
lazy from assistant.core.checks import Check
lazy from assistant.service.doctor import checks


@click.command()
@click.option("--url", metavar="URL", help="The service's public address, for events over HTTP.")
@click.option("--socket-mode", is_flag=True, help="Events by Socket Mode, even if HTTP is set up.")
@click.option("--name", default="Assistant", show_default=True, help="The app's name in Slack.")
@click.option("--direct-messages", is_flag=True, help="As if ASSISTANT_DIRECT_MESSAGES were on.")
@click.option("--public-channels", is_flag=True, help="As if ASSISTANT_PUBLIC_CHANNELS were on.")
def manifest(url: str | None, socket_mode: bool, name: str, **features: bool) -> None:
    """Print the Slack app's manifest, and a link that creates the app from it."""
    if url and socket_mode:
        raise click.UsageError("Give either --url or --socket-mode.")
    env = environment()
    if over_http(env) and not (url or socket_mode):  # pasting it would cut the service off
        raise click.UsageError(
            "Your settings take events over HTTP. Give --url https://HOST, or --socket-mode."
        )
    if url and not url.startswith("https://"):
        raise click.BadParameter("Slack needs an https:// address.", param_hint="--url")
    if not 0 < len(name.strip()) <= MAX_NAME:
        raise click.BadParameter(f"Slack allows 1 to {MAX_NAME} characters.", param_hint="--name")
    app = replace(App.configured(env), **{k: on for k, on in features.items() if on})
    print_json(described := app.manifest(name.strip(), url))
    click.echo(f"\nCreate the app from it:\n{creation_link(described)}", err=True)


@click.command()
def init() -> None:
    """Ask for the tokens, people, channels and request source, and write .env."""
    logging.basicConfig(handlers=[logging.NullHandler()])
    interview()


@click.command()
@json_option
@context.in_event_loop
async def doctor(as_json: bool) -> None:
    """Check the set-up and say how to fix each fault. It posts nothing and pays nothing."""
    logging.basicConfig(handlers=[logging.NullHandler()])
    found = []
    async for check in checks(environment()):
        found.append(check)
        if not as_json:
            show(check)
    if as_json:
        print_json([asdict(check) | {"state": _state(check)} for check in found])
    if faults := sum(_state(check) == "fault" for check in found):
        raise Problem(f"{counted(faults, 'fault')} to fix.")
    click.echo("\nNo faults.", err=as_json)


def show(check: Check) -> None:
    state = _state(check)
    mark = click.style(f"{state:6}", fg={"ok": "green", "note": "yellow", "fault": "red"}[state])
    click.echo(f"{mark}{check.subject:11}{plain(check.detail)}")
    if check.fix:
        click.echo(f"{'':17}{plain(check.fix)}")


def _state(check: Check) -> str:
    return "ok" if not check.fix else "fault" if check.serious else "note"
