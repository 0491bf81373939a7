from collections.abc import Awaitable, Callable

import click

from assistant.cli import context
from assistant.cli.output import one_line, plain
from assistant.core.text import counted
from assistant.operate import forget as forgetting
from assistant.operate.scrub import scrub
from assistant.settings import environment
from assistant.settings.store import StoreSettings
from assistant.store import Store
from assistant.store.sqlite import FILE_NAME

LISTED = 10
yes_option = click.option("--yes", is_flag=True, help="Don't ask first.")


@click.group()
def forget() -> None:
    """Erase one thread or one request, for good. What is in Slack or the source stays there.

    A SQLite database is then rewritten, during which the service takes no new question.
    """


@forget.command()
@click.argument("link")
@yes_option
def thread(link: str, yes: bool) -> None:
    """Erase a thread's questions, transcript and replies.

    LINK is Slack's link to any of its messages, CHANNEL_ID:TS, or a question's number.
    """
    _erase(forgetting.plan_thread, link, yes)


@forget.command()
@click.argument("request_id", metavar="ID")
@yes_option
def request(request_id: str, yes: bool) -> None:
    """Erase a request, its drafts, and the threads that read it."""
    _erase(forgetting.plan_request, request_id, yes)


@forget.command("scrub")
@context.in_event_loop
async def finish() -> None:
    """Finish an erasure that was cut short."""
    async with context.configured_store() as store:
        await scrub(store)
    click.echo("Done.")


@context.in_event_loop
async def _erase(
    find: Callable[[Store, str], Awaitable[forgetting.Plan]], name: str, yes: bool
) -> None:
    async with context.configured_store() as store:
        plan = await find(store, name.strip())
        what = counted(len(plan.lanes), "thread")
        if plan.in_desk:
            what = f"the request {plan.request_id}, {counted(plan.drafts, 'draft')} and {what}"
        elif plan.request_id:
            click.echo("The request itself is not stored here. Erase it in the remote desk too.")
        if not yes:
            for lane in plan.lanes[:LISTED]:
                click.echo(f"Thread: {plain(one_line(await store.read(forgetting.opening, lane)))}")
            click.confirm(f"Erase {what}? This can't be undone.", abort=True)
        questions = await forgetting.carry_out(store, plan, context.operator())
    click.echo(f"Erased {what}, with {counted(questions, 'question')}. Backups still hold them.")
    for copy in StoreSettings.load(environment()).data_dir.glob(f"*/{FILE_NAME}"):
        click.echo(f"So may {copy.parent}, which a restore left there.")
