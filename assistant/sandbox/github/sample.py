"""A made-up pull request, and a scripted review of it, for the demo."""

import json
from collections.abc import Callable

from assistant.sandbox.github import GitHub
from assistant.sandbox.github.repository import Pull
from assistant.sandbox.model.replies import Answer, tool_call
from assistant.sandbox.serving import Json

Respond = Callable[[Json], Answer | None]

BEFORE = {
    "REVIEW.md": "A customer is never refunded more than was paid.\n",
    "shop/orders.py": """\
from dataclasses import dataclass


@dataclass
class Order:
    id: str
    paid_cents: int
    refunded_cents: int = 0
""",
    "shop/refunds.py": """\
def refund(order, gateway):
    gateway.refund(order.id, order.paid_cents)
    order.refunded_cents = order.paid_cents
""",
}
AFTER = {
    "shop/refunds.py": """\
def refund(order, gateway, cents):
    if cents > order.paid_cents:
        raise ValueError("more than was paid")
    gateway.refund(order.id, cents)
    order.refunded_cents += cents
""",
    "uv.lock": "version = 2\n",
}
REVIEW = {
    "summary": "Scripted review, not Claude. The change lets an order be refunded in parts.",
    "findings": [
        {
            "path": "shop/refunds.py",
            "line": 2,
            "severity": "P1",
            "title": "Several partial refunds can exceed what was paid",
            "body": "The check ignores `refunded_cents`, so two refunds of 60% both go through."
            " Compare `cents` with `paid_cents - refunded_cents`.",
        }
    ],
    "uncertainties": ["Whether every caller of `refund` passes the new argument."],
    "previous": [],
}


async def open_sample(github: GitHub) -> Pull:
    github.repo.commit(BEFORE)
    github.repo.check_runs.append({"name": "tests", "status": "completed", "conclusion": "success"})
    return await github.repo.open(AFTER, title="Allow partial refunds", body="Made-up sample.")


def with_scripted_review(otherwise: Respond) -> Respond:
    """Answers the reviewer with one read and then the review of the sample."""

    def respond(request: Json) -> Answer | None:
        if [tool["name"] for tool in request.get("tools", ())] != ["read_context"]:
            return otherwise(request)
        if len(request["messages"]) == 1 and "tool_choice" not in request:
            return tool_call("read_context", path="shop/orders.py")
        return json.dumps(REVIEW)

    return respond
