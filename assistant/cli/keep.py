from collections.abc import Awaitable, Callable
from pathlib import Path

import click

from assistant.cli import context
from assistant.errors import Problem
from assistant.operate import forget as forgetting
from assistant.operate.backup import back_up
from assistant.operate.restore import REPLACED, restore_postgres, restore_sqlite
from assistant.operate.wording import counted
from assistant.settings import environment
from assistant.settings.store import StoreSettings
from assistant.store import Store
from assistant.store.sqlite import FILE_NAME

yes_option = click.option("--yes", is_flag=True, help="Don't ask first.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Write over FILE if it exists.")
def backup(file: Path, replace: bool) -> None:
    """Copy the database to FILE, consistently, while the service runs."""
    settings = StoreSettings.load(environment())
    context.read(lambda tx: None)  # a wrong folder or URL is named as every command names it
    if file.exists() and file.stat().st_size and not replace:
        raise Problem(f"{file} exists. Choose another name, or add --replace.")
    back_up(settings.url or settings.data_dir / FILE_NAME, file)
    click.echo(f"Backed up to {file} ({file.stat().st_size / 1e6:,.1f} MB).")


@click.command()
@click.argument(
    "file", required=False, type=click.Path(exists=True, dir_okay=False, path_type=Path)
)
@click.option("--in-place", is_flag=True, help="The database was brought back by other means.")
@context.in_event_loop
async def restore(file: Path | None, in_place: bool) -> None:
    """Bring the backup FILE back, with the service stopped.

    What was unfinished in it may have been finished since, so none of that is run or sent again:
    it is looked for in its thread, or left for a person. After pg_restore or a disk snapshot, run
    this with --in-place and no FILE before the service starts.
    """
    if in_place == bool(file):
        raise click.UsageError("Give either FILE or --in-place.")
    settings, kept = StoreSettings.load(environment()), None
    if in_place:
        async with context.configured_store():
            pass  # refuses a wrong folder
    if settings.url:
        settled = await restore_postgres(settings.url, file, context.operator())
    else:
        settled, kept = await restore_sqlite(settings.data_dir, file, context.operator())
    click.echo(f"Restored {file}." if file else "The database is marked as restored.")
    if kept:
        click.echo(f"The database that it replaced is kept in {kept}.")
    if settled.jobs or settled.deliveries:
        click.echo(
            f"{counted(settled.jobs, 'question')} and"
            f" {counted(settled.deliveries, 'reply', 'replies')} were unfinished. The service will"
            " look for each in its thread; `assistant status` then shows what is left for you."
        )
    click.echo("Now start the service.")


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


@forget.command()
@context.in_event_loop
async def scrub() -> None:
    """Finish an erasure that was cut short."""
    async with context.configured_store() as store:
        await forgetting.scrub(store)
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
            click.confirm(f"Erase {what}? This can't be undone.", abort=True)
        questions = await forgetting.carry_out(store, plan, context.operator())
    click.echo(f"Erased {what}, with {counted(questions, 'question')}. Backups still hold them.")
    for folder in StoreSettings.load(environment()).data_dir.glob(f"{REPLACED}*"):
        click.echo(f"So may {folder}, which a restore set aside.")
