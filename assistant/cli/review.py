import re
from dataclasses import asdict

import click

from assistant.cli import context
from assistant.cli.output import json_option, plain, print_fields, print_json, print_table
from assistant.core.times import utc
from assistant.errors import Problem
from assistant.review import records
from assistant.review.reasons import Reason
from assistant.review.records import Review, State
from assistant.review.wakes import Cause, Wake
from assistant.settings import environment
from assistant.settings.github import REPOSITORY
from assistant.settings.model import ModelSettings
from assistant.settings.review import ReviewerSettings
lazy from assistant.core.logs import log_to_stderr
lazy from assistant.github.client import open_github
lazy from assistant.model.claude import open_claude
lazy from assistant.review import terminal

TABLE_ROWS = 50
TARGET = rf"(?:https?://[^/]+/)?({REPOSITORY})(?:#|/pull/)([1-9]\d{{0,8}})(?:[/?#].*)?"
id_argument = click.argument("review_id", metavar="ID", type=click.IntRange(1, 2**62))


@click.command()
@click.argument("target", metavar="OWNER/REPO#N")
@click.option("--post", is_flag=True, help="Post it on the pull request too.")
@click.option("--again", is_flag=True, help="Pay again if the last try at it gave no result.")
@json_option
@context.in_event_loop
async def review(target: str, post: bool, again: bool, as_json: bool) -> None:
    """Review one pull request, given by name or by its URL, and print the result.

    A snapshot is paid for once: a second run prints, or posts, the first one's result. The exit
    code is 0 whatever the findings are, and 1 if a review or its post was due and did not happen.
    """
    if not (named := re.fullmatch(TARGET, target.strip(), re.ASCII)):
        raise click.BadParameter("write it as OWNER/REPO#NUMBER, or give the pull request's URL")
    env = environment()
    settings, model_settings = ReviewerSettings.load(env), ModelSettings.load(env)

    log_to_stderr("error")
    wake = Wake(named[1].lower(), int(named[2]), Cause.TERMINAL, context.operator(), again, post)
    async with (
        open_github(settings) as github,
        open_claude(model_settings) as model,
        context.configured_store(create=True) as store,
    ):
        ran = await terminal.review(store, github, model, settings, wake)
        shown = await store.read(records.with_result, ran)
    if as_json:
        print_json(_fields(shown))
    elif shown.text:
        click.echo(plain(shown.text))
    _say_how_it_ended(ran, wake)
    if post:
        _say_whether_it_is_posted(shown)


def _say_how_it_ended(ran: Review, wake: Wake) -> None:
    if ran.state is State.FAILED:
        raise Problem(f"{wake} was not reviewed, and nothing was paid: {ran.why}.")
    if ran.state in (State.UNKNOWN, State.INCOMPLETE) or ran.reason == Reason.SPENT:
        raise Problem(f"The review of {wake} has no result: {ran.why}. --again pays once more.")
    if ran.state is State.SKIPPED:
        click.echo(f"Nothing was paid for {wake}: {ran.why}.", err=True)


def _say_whether_it_is_posted(found: Review) -> None:
    if found.post == "done":
        click.echo(f"It is posted on {plain(found.link) or _name(found)}.", err=True)
    elif found.post:
        raise Problem(
            f"The post is {found.post}. See `assistant deliveries list --state {found.post}`."
        )


@click.group()
def reviews() -> None:
    """List reviews, and decide on those that gave no result."""


@reviews.command("list")
@click.option("--limit", type=click.IntRange(1), help=f"Default: {TABLE_ROWS}; with --json, all.")
@click.option("--open", "only_open", is_flag=True, help="Only those that need a person.")
@json_option
def list_(limit: int | None, only_open: bool, as_json: bool) -> None:
    """List reviews, newest first."""
    limit = limit or (2**62 if as_json else TABLE_ROWS)
    found = context.read(records.needing_a_person if only_open else records.latest, limit)
    if as_json:
        print_json([_fields(one) for one in found])
    elif found:
        print_table(
            ("ID", "Pull request", "Commit", "State", "Coverage", "Cost", "Post", "Why"),
            (
                (r.id, _name(r), r.head[:7], r.state, _coverage(r), _cost(r), r.post, r.why)
                for r in found
            ),
        )
        if len(found) == limit:
            click.echo(f"These are the newest {limit}. Raise --limit for more.")
    else:
        click.echo("No review needs a person." if only_open else "No reviews.")


@reviews.command()
@id_argument
@json_option
def show(review_id: int, as_json: bool) -> None:
    """Show a review's state, its cost, every file that it did not read, and its text."""
    found = context.read(records.get, review_id)
    if as_json:
        print_json(_fields(found))
        return
    print_fields(
        {
            "Review": f"{found.id}, {found.state}",
            "Why": found.why,
            "Of": f"{_name(found)} {found.link}".strip(),
            "Commit": found.head,
            "Asked": utc(found.created_at),
            "Cost": _cost(found),
            "Coverage": _coverage(found),
            "Unread": "\n".join(f"{path} ({why})" for path, why in found.unread.items()),
            "Post": found.post,
            "Text": found.text,
            "Next": f"assistant reviews retry|dismiss {found.id}" if found.needs_a_person else "",
        }
    )


@reviews.command()
@id_argument
@json_option
def retry(review_id: int, as_json: bool) -> None:
    """Have the service review the pull request again. That may pay a second time."""
    new = context.write(records.retry, review_id, context.operator())
    if as_json:
        print_json(_fields(new))
    else:
        click.echo(f"{_name(new)} is queued for the service as review {new.id}.")


@reviews.command()
@id_argument
def dismiss(review_id: int) -> None:
    """Leave it without a result, and take it off the list of what needs a person."""
    context.write(records.dismiss, review_id, context.operator())
    click.echo(f"Review {review_id} is dismissed.")


def _name(found: Review) -> str:
    return f"{found.repo}#{found.number}"


def _coverage(found: Review) -> str:
    return found.coverage and f"{found.coverage}, {found.files_read} of {found.files_total} files"


def _cost(found: Review) -> str:
    bound = "up to " if found.state in (State.UNKNOWN, State.RUNNING) else ""
    return f"{bound}${found.usd:.3f}" if found.usd else ""


def _fields(found: Review) -> dict[str, object]:
    return asdict(found) | {"created_at": utc(found.created_at)}
