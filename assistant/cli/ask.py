import logging
import uuid
from dataclasses import replace
from datetime import datetime

import click

from assistant.api import Message, State, open_runtime
from assistant.cli import context
from assistant.cli.output import plain
from assistant.core import inbox
from assistant.core.effects import Done
from assistant.core.text import digest
from assistant.core.transcript import items_of
from assistant.errors import Problem
from assistant.service.desk import open_colleague
from assistant.settings import environment
from assistant.settings.desk import DeskSettings
from assistant.settings.model import AgentSettings
from assistant.settings.sources import McpSettings, SourcesSettings
from assistant.slack.notices import language_of, say


@click.command()
@click.argument("question", nargs=-1, required=True)
@click.option("--conversation", "-c", metavar="NAME", help="Start or go on with a conversation.")
@context.in_event_loop
async def ask(question: tuple[str, ...], conversation: str | None) -> None:
    """Ask the assistant from the terminal, whether or not the service runs."""
    logging.basicConfig(handlers=[logging.NullHandler()])
    env, text, asker = environment(), " ".join(question), context.operator()
    groups = DeskSettings.load(env), AgentSettings.load(env)
    outside = SourcesSettings.load(env), McpSettings.load(env)
    async with (
        open_runtime(env) as runtime,
        open_colleague(runtime.store, *groups, *outside) as colleague,
    ):
        if not isinstance(desk := await colleague.access(), Done):
            raise Problem(f"The desk gives no access ({desk.reason}). Try `assistant doctor`.")
        # Under a name of its own, so that the service and the terminal never take each other's
        # work; with one attempt, so that nobody pays for the question of a closed terminal.
        agent = replace(colleague.agent, name="terminal", attempts=1, on_start=_with_author)
        thread = digest(desk.value, conversation or uuid.uuid4().hex)
        async with runtime.running(agent):
            key = (await runtime.dispatch(agent, thread, text, author=asker)).key
            try:
                receipt = await runtime.result(key)
            finally:
                await runtime.stop(key)  # after Ctrl-C
        items = await runtime.store.read(
            lambda tx: (j := inbox.find(tx, key)) and items_of(tx, j.id)
        )
    click.echo(plain(receipt.reply))
    language = language_of(text)
    for draft in colleague.work(items or ()).saved:
        heading = say("draft", language, id=draft.request_id, version=draft.version)
        click.echo(f"\n{click.style(plain(heading), bold=True)}\n{plain(draft.text)}")
    if receipt.state is not State.COMPLETED:
        raise Problem(f"{say(receipt.reason, language)} ({receipt.reason})")


def _with_author(message: Message) -> Message:
    now = datetime.now().astimezone()
    return replace(message, text=f"[{message.author}, {now:%A %Y-%m-%d %H:%M %Z}]\n{message.text}")
