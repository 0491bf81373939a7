from dataclasses import asdict

import click

from assistant.cli import context
from assistant.cli.output import json_option, plain, print_fields, print_json
from assistant.core import journal
from assistant.core.text import counted
from assistant.core.times import utc
from assistant.errors import Problem
from assistant.operate import attention, glance
from assistant.operate.attention import Attention
from assistant.operate.glance import Glance
from assistant.operate.wording import ago, dollars, duration
from assistant.store import Transaction

LISTED = 10  # of each kind
ALL_WELL, NEEDS_A_PERSON, DOWN = 0, 1, 2


class Unreadable(click.ClickException):
    exit_code = DOWN


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def status(ctx: click.Context, as_json: bool) -> None:
    """Show what needs a person.

    The exit code is 0 if all is well, 1 if something needs a person, and 2 if no service is
    running or the database can't be read.
    """
    if ctx.invoked_subcommand:
        return
    try:
        now, found = context.read(lambda tx: (glance.take(tx), attention.find(tx, LISTED)))
    except Problem as problem:
        raise Unreadable(str(problem)) from None
    (_print_json if as_json else _print_text)(now, found)
    ctx.exit(DOWN if not now.running else NEEDS_A_PERSON if found.count else ALL_WELL)


@status.group()
def dismiss() -> None:
    """Take something that you have checked off the list."""


@dismiss.command()
@click.argument("effect_id", metavar="ID", type=click.IntRange(1, 2**62))
def effect(effect_id: int) -> None:
    """A tool call whose outcome is unknown."""
    context.write(journal.dismiss, effect_id, context.operator())
    click.echo(f"Effect {effect_id} is off the list.")


@dismiss.command()
def refusals() -> None:
    """The questions that were refused or got no answer until now."""

    def dismiss_listed(tx: Transaction) -> None:
        attention.dismiss_refusals(tx, attention.find(tx, 0).refusals_until, context.operator())

    context.write(dismiss_listed)
    click.echo("Those questions are off the list.")


def _print_text(now: Glance, found: Attention) -> None:
    seen = f"last seen {ago(now.now - now.seen_at)}" if now.seen_at else "not seen yet"
    queues = (f"{q.kind}: {counted(q.depth, 'job')}, oldest {duration(q.age)}" for q in now.queues)
    spent = (f"{s.cap}: {dollars(s.usd)} of {dollars(s.cap_usd)}" for s in now.spend)
    print_fields(
        {
            "Service": f"{'running' if now.running else 'NOT RUNNING'}, {seen}",
            "Queue": "\n".join(queues) or "empty",
            "Unsent": counted(now.unsent, "reply", "replies") if now.unsent else "",
            "Spent today": "\n".join(spent) or "nothing",
        }
    )
    heading = f"Needs a person: {found.count:,}" if found.count else "Nothing needs a person."
    click.secho(f"\n{heading}", fg="yellow" if found.count else "green", bold=True)
    concerns = list(found.concerns())
    for concern in concerns:
        since = f" [{ago(now.now - concern.since)}]" if concern.since else ""
        click.echo(f"- {plain(concern.summary)}{since}")
        click.secho(f"    {concern.command}", dim=True)
    if more := found.count - len(concerns):
        click.echo(f"And {more:,} more. `assistant deliveries list --state STATE` lists replies.")


def _print_json(now: Glance, found: Attention) -> None:
    print_json(
        {
            "running": now.running,
            "seen_at": utc(now.seen_at) if now.seen_at else None,
            "queues": [asdict(queue) for queue in now.queues],
            "unsent": now.unsent,
            "spend": [{"cap": s.cap, "usd": s.usd, "cap_usd": s.cap_usd} for s in now.spend],
            "needs_a_person": found.count,
            "concerns": [
                {
                    "kind": concern.kind,
                    "summary": concern.summary,
                    "since": utc(concern.since) if concern.since else None,
                    "command": concern.command,
                }
                for concern in found.concerns()
            ],
        }
    )
