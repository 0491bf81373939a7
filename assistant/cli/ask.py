import asyncio
import logging
import time
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from typing import cast

import click

from assistant.api import Message, Receipt, Runtime, State, open_runtime
from assistant.cli import context
from assistant.cli.output import plain
from assistant.core import inbox, worker
from assistant.core.attempt import Why
from assistant.core.effects import Done
from assistant.core.pump import LEASE_SECONDS
from assistant.core.runtime import kind_of
from assistant.core.text import digest
from assistant.core.transcript import Item, Turn, items_of
from assistant.errors import Problem
from assistant.service.desk import open_colleague
from assistant.settings import environment
from assistant.settings.desk import DeskSettings
from assistant.settings.mcp import McpSettings
from assistant.settings.model import AgentSettings
from assistant.settings.sources import SourcesSettings
from assistant.slack import replies
from assistant.slack.notices import language_of, say
from assistant.slack.reading.prompt import heading
from assistant.slack.rendering.layout import Piece, Style
from assistant.store import Transaction

LONG_SECONDS = 30
# Whoever has the terminal can do what a notice leaves to the operator.
NEXT_STEPS: dict[str, str] = {
    Why.MODEL_REJECTED: "Run `assistant doctor` to check the key and the model.",
    Why.BILLING_HALT: "Once the account can pay, run `assistant resume`.",
    Why.DAILY_BUDGET: "Raise ASSISTANT_MAX_USD_PER_DAY, or wait for the new day at 00:00 UTC.",
}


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
        await runtime.store.write(_end_abandoned, kind_of(agent))
        thread = digest(desk.value, conversation or uuid.uuid4().hex)
        key, language = uuid.uuid4().hex, language_of(text)
        async with runtime.running(agent, conversation=thread):
            try:
                await runtime.dispatch(agent, thread, text, key=key, author=asker)
                receipt = await _result(runtime, key, language)
            finally:
                await runtime.stop(key)  # after Ctrl-C
        items = await runtime.store.read(_items, key)
    work = colleague.work(items)
    if receipt.state is State.COMPLETED:
        _print(replies.answer(cast(Turn, items[-1]), work, language, remarks=()))
    else:
        _print(replies.drafts(work, language))
        notice = f"{say(receipt.reason, language)} ({receipt.reason})"
        raise Problem(f"{notice}\n{NEXT_STEPS.get(receipt.reason, '')}".strip())


async def _result(runtime: Runtime, key: str, language: int) -> Receipt:
    with suppress(TimeoutError):
        return await asyncio.wait_for(runtime.result(key), LONG_SECONDS)
    click.echo(say("waiting", language), err=True)
    return await runtime.result(key)


def _end_abandoned(tx: Transaction, kind: str) -> None:
    """A terminal works on its own conversation only, so a closed one's question would stay."""
    for job in inbox.unattended(tx, kind, since=tx.now - LEASE_SECONDS):
        worker.stop(tx, job, Why.INTERRUPTED)


def _items(tx: Transaction, key: str) -> list[Item]:
    job = inbox.find(tx, key)
    return items_of(tx, job.id) if job else []


def _print(pieces: Iterable[Piece]) -> None:
    for style, text in pieces:
        if text:
            click.secho(plain(text), dim=style is Style.NOTE)


def _with_author(message: Message) -> Message:
    return replace(message, text=f"{heading(message.author, time.time(), None)}\n{message.text}")
