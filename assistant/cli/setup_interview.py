"""The steps of `assistant init`. Each is asked again until its answer works."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from pathlib import Path

import click

from assistant.cli import setup_picker as picker
from assistant.cli.desk_sources import import_
from assistant.cli.output import plain
from assistant.cli.setup import show
from assistant.cli.setup_answers import ENV_FILE, Answers
from assistant.core.checks import Check
from assistant.core.effects import Failed
from assistant.errors import Problem
from assistant.service.doctor import check_desk, check_model
from assistant.settings.model import ModelSettings
from assistant.settings.service import Settings
from assistant.settings.slack import SlackSettings
from assistant.settings.store import StoreSettings
from assistant.slack import checkup
from assistant.slack.api import Api, open_api
from assistant.slack.identity import identify
from assistant.slack.manifest import App, creation_link, over_http
from assistant.store.connect import open_store

CONSOLE_PORT = "8001"
# For each kind of source: the setting, the question, and whether the answer is a secret.
SOURCES: dict[str, Sequence[tuple[str, str, bool]]] = {
    "file": (),
    "github": (
        ("ASSISTANT_ISSUE_REPOS", "Repositories, as OWNER/NAME with commas between", False),
        ("GITHUB_TOKEN", "A GitHub token that can read their issues", True),
    ),
    "zendesk": (
        ("ZENDESK_URL", "Your Zendesk's address", False),
        ("ZENDESK_CLIENT_ID", "The identifier of an OAuth client", False),
        ("ZENDESK_CLIENT_SECRET", "Its secret", True),
    ),
    "remote": (
        ("ASSISTANT_BACKEND_URL", "The remote desk's address", False),
        ("ASSISTANT_BACKEND_TOKEN", "Its bearer token", True),
    ),
    "skip": (),
}


def interview() -> None:
    answers = Answers()
    steps: dict[str, Sequence[Callable[[Answers], None]]] = {
        "The Slack app": (_app, _bot_token, _events),
        "Who may ask, and where": (_people, _channels),
        "Claude": (_claude,),
        "Requests": (_source,),
        "Alerts and the console": (_alerts, _console),
    }
    for number, (title, questions) in enumerate(steps.items(), 1):
        click.secho(f"\n{number}/{len(steps)} {title}", bold=True)
        for question in questions:
            while not _answered(question, answers):
                pass
            answers.save()  # so that Ctrl-C loses no token
    Settings.load(answers.env)
    click.echo(f"\nWrote {ENV_FILE.absolute()}, which only you can read.")
    if overridden := answers.overridden():
        click.echo(f"Unset {', '.join(overridden)} in this shell, whose values win over the file.")
    click.echo("Next: `assistant doctor`, then `assistant serve`.")


def _answered(question: Callable[[Answers], None], answers: Answers) -> bool:
    before = dict(answers.changes)
    try:
        question(answers)
    except (Problem, click.UsageError) as error:
        click.secho(plain(error), fg="red")
        answers.changes = before
        return False
    return True


def _app(answers: Answers) -> None:
    app = App(
        answers.ask_switch("ASSISTANT_DIRECT_MESSAGES", "Answer direct messages too?"),
        answers.ask_switch("ASSISTANT_PUBLIC_CHANNELS", "Answer in public channels too?"),
    )
    if "SLACK_BOT_TOKEN" not in answers.env:
        link = creation_link(app.manifest("Assistant", None))
        click.echo(f"If you have no app yet, create and install it here:\n\n{link}\n")


def _bot_token(answers: Answers) -> None:
    answers.ask_secret("SLACK_BOT_TOKEN", "Bot User OAuth Token (xoxb-…, in OAuth & Permissions)")
    bot = _in_slack(answers, identify)
    show(Check("Bot token", f"@{bot.name} in {bot.workspace}"))


def _events(answers: Answers) -> None:
    if click.confirm("Use Socket Mode, which needs no public URL?", not over_http(answers.env)):
        question = "App-level token with connections:write (xapp-…, in Basic Information)"
        token = answers.ask_secret("SLACK_APP_TOKEN", question)
        _require([asyncio.run(checkup.events(_api_url(answers), token))])
    else:
        answers.ask_secret("SLACK_SIGNING_SECRET", "Signing Secret (in Basic Information)")
        answers.changes["SLACK_APP_TOKEN"] = ""
        click.echo("Give the app the manifest from `assistant manifest --url https://YOUR-HOST`.")


def _people(answers: Answers) -> None:
    choices = _in_slack(answers, picker.people)
    picker.show(choices)
    _pick(answers, "ASSISTANT_ALLOWED_USERS", "People, with commas between", lambda: choices)


def _channels(answers: Answers) -> None:
    click.echo("A private channel is listed once you have invited the bot to it, with /invite.")
    picker.show(_channel_choices(answers))
    look_again = partial(_channel_choices, answers)
    _pick(answers, "ASSISTANT_ALLOWED_CHANNELS", "Channels, with commas between", look_again)


def _claude(answers: Answers) -> None:
    if answers.env.get("ASSISTANT_PROVIDER", "anthropic") == "anthropic":
        answers.ask_secret("ANTHROPIC_API_KEY", "Claude API key")
    try:
        settings = ModelSettings.load(answers.env)
    except Problem as problem:  # not about the key, so asking again would not help
        raise click.ClickException(str(problem)) from None
    show(check := asyncio.run(check_model(settings, settings.model)))
    if check.fix and click.confirm("Try again?", True):
        raise Problem("")


def _source(answers: Answers) -> None:
    connected = (kind for kind, asked in SOURCES.items() if asked and asked[0][0] in answers.env)
    kind = click.prompt(
        "Where are the requests?", next(connected, "file"), type=click.Choice(list(SOURCES))
    )
    if kind not in ("remote", "skip"):  # or the assistant would go on reading the remote desk
        answers.changes |= {name: "" for name, _, _ in SOURCES["remote"]}
    if kind == "file":
        typed = click.prompt("A CSV, TSV, JSON or xlsx export").strip().strip("'\"")
        import_.main(["--", str(Path(typed).expanduser())], standalone_mode=False)
    for name, question, is_secret in SOURCES[kind]:
        (answers.ask_secret if is_secret else answers.ask)(name, question)

    async def connect() -> list[Check]:
        settings = StoreSettings.load(answers.env)
        async with open_store(settings.data_dir, settings.url) as store:
            return await check_desk(answers.env, store, refresh=True)

    if kind != "skip":
        _require(asyncio.run(connect()))


def _alerts(answers: Answers) -> None:
    name = "ASSISTANT_ALERT_CHANNEL"
    if not click.confirm("Post an alert in Slack when something needs a person?", True):
        answers.changes[name] = ""
        return
    choices = [*_channel_choices(answers), *_in_slack(answers, picker.people)]
    _pick(answers, name, "To which #channel or @person", lambda: choices)
    if "," in answers.changes[name]:
        raise Problem("Alerts go to one place.")
    if App.configured(answers.env).alerts_a_person:
        click.echo("That needs more scopes: give the app the output of `assistant manifest` again.")


def _console(answers: Answers) -> None:
    port, token = "ASSISTANT_CONSOLE_PORT", "ASSISTANT_CONSOLE_TOKEN"
    if not click.confirm("Switch on the operator's console, on this machine only?", True):
        answers.changes[port] = ""
        return
    answers.changes[port] = answers.env.get(port, CONSOLE_PORT)
    answers.changes[token] = answers.env.get(token) or secrets.token_urlsafe(32)
    click.echo(f"It will be at http://localhost:{answers.changes[port]}. Sign in with {token}.")


def _pick(
    answers: Answers, name: str, question: str, choices: Callable[[], list[picker.Choice]]
) -> None:
    while True:
        typed = click.prompt(question, answers.env.get(name))
        among = choices()
        try:
            picked = picker.pick(typed, among)
            break
        except Problem as problem:
            click.secho(plain(problem), fg="red")
    picker.show(picked)
    answers.changes[name] = ",".join(one.id for one in picked)


def _channel_choices(answers: Answers) -> list[picker.Choice]:
    return _in_slack(
        answers, partial(picker.channels, public="ASSISTANT_PUBLIC_CHANNELS" in answers.env)
    )


def _require(checks: list[Check]) -> None:
    for check in checks:
        if check.fix and check.serious:
            raise Problem(f"{check.subject}: {check.detail}. {check.fix}")
        show(check)


def _api_url(answers: Answers) -> str:
    return str(answers.env.get("SLACK_API_URL", SlackSettings.model_fields["api_url"].default))


def _in_slack[T](answers: Answers, ask: Callable[[Api], Awaitable[T]]) -> T:
    async def asked() -> T:
        async with open_api(answers.env["SLACK_BOT_TOKEN"], _api_url(answers)) as api:
            return await ask(api)

    try:
        return asyncio.run(asked())
    except Failed as error:  # no answer of the operator's would help
        raise click.ClickException(
            f"Slack gave no list ({error}). Check that the app has the scopes from `assistant"
            " manifest`, then run `assistant init` again: your answers so far are saved."
        ) from None
