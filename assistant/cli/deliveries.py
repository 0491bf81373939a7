from collections.abc import Callable

import click

from assistant.cli import context
from assistant.cli.output import (
    json_option,
    one_line,
    print_fields,
    print_json,
    print_table,
)
from assistant.core import deliveries as outbox
from assistant.core.outbox import Delivery, State
from assistant.core.times import utc
from assistant.operate.wording import why
from assistant.store import Transaction

TABLE_ROWS = 50
id_argument = click.argument("delivery_id", metavar="ID", type=click.IntRange(1, 2**62))


@click.group()
def deliveries() -> None:
    """List replies, and settle those whose fate is unknown."""


@deliveries.command("list")
@click.option("--state", type=click.Choice(State, case_sensitive=False))
@click.option("--limit", type=click.IntRange(1), help=f"Default: {TABLE_ROWS}; with --json, all.")
@json_option
def list_(state: State | None, limit: int | None, as_json: bool) -> None:
    """List deliveries, newest first."""
    limit = limit or (2**62 if as_json else TABLE_ROWS)
    found = context.read(outbox.latest, state, limit)
    if as_json:
        print_json([_fields(delivery) for delivery in found])
    elif found:
        print_table(
            ("ID", "State", "Made", "Why", "Reply"),
            ((d.id, d.state, utc(d.created_at), why(d.reason), one_line(d.text)) for d in found),
        )
        if len(found) == limit:
            click.echo(f"These are the newest {limit}. Raise --limit for more.")
    else:
        click.echo(f"No {state} deliveries." if state else "No deliveries.")


@deliveries.command()
@id_argument
@json_option
def show(delivery_id: int, as_json: bool) -> None:
    """Show the question, the reply, what is known, and a link to the thread."""
    case = context.read(outbox.case, delivery_id)
    delivery = case.delivery
    made = [
        {"action": d.action, "operator": d.operator, "at": utc(d.created_at)}
        for d in case.decisions
    ]
    if as_json:
        asked = {"question": case.question, "author": case.author, "decisions": made}
        print_json(_fields(delivery) | asked)
        return
    actions = "look|confirm|resend|dismiss" if delivery.state is State.UNKNOWN else "resend|dismiss"
    is_open = delivery.state in outbox.NEEDS_A_PERSON
    print_fields(
        {
            "Delivery": f"{delivery.id}, {delivery.state}",
            "Resend of": delivery.resend_of,
            "Why": why(delivery.reason),
            "Evidence": delivery.evidence,
            "Thread": delivery.address.get("link"),
            "Asked by": case.author,
            "Question": case.question,
            "Reply": delivery.text,
            "Decisions": "\n".join("{at} {operator}: {action}".format(**d) for d in made),
            "Next": f"assistant deliveries {actions} {delivery.id}" if is_open else "",
        }
    )


def _add_decision(
    name: str, decide: Callable[[Transaction, int, str], Delivery], summary: str
) -> None:
    @deliveries.command(name, help=summary)
    @id_argument
    @json_option
    def command(delivery_id: int, as_json: bool) -> None:
        delivery = context.write(decide, delivery_id, context.operator())
        if as_json:
            print_json(_fields(delivery))
        elif delivery.state is State.UNKNOWN:
            click.echo(f"The service will look. See `assistant deliveries show {delivery.id}`.")
        elif delivery.id == delivery_id:
            click.echo(f"Delivery {delivery.id} is {delivery.state}.")
        else:
            click.echo(f"Delivery {delivery_id} will be sent again as delivery {delivery.id}.")


_add_decision("look", outbox.look_again, "Have the service look for its marker once more.")
_add_decision("confirm", outbox.confirm, "Record that you saw the reply arrive.")
_add_decision(
    "resend", outbox.resend, "Send it again, as a new delivery that passes the same checks."
)
_add_decision("dismiss", outbox.dismiss, "Leave it as it is, and take it off the list.")


def _fields(delivery: Delivery) -> dict[str, object]:
    return {
        "id": delivery.id,
        "state": delivery.state,
        "destination": delivery.destination,
        "channel": None,
        "thread_ts": None,
        **delivery.address,
        "reason": delivery.reason,
        "evidence": delivery.evidence,
        "resend_of": delivery.resend_of,
        "created_at": utc(delivery.created_at),
        "text": delivery.text,
    }
