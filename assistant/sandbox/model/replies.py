"""What the model can be told to answer, well or badly."""

import secrets
from dataclasses import dataclass, field
from typing import Any

from assistant.sandbox.serving import Hold, Json

ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}


def tool_call(name: str, /, **arguments: Any) -> Json:
    return {
        "type": "tool_use",
        "id": f"toolu_{secrets.token_hex(12)}",
        "name": name,
        "input": arguments,
    }


def thinking(text: str = "") -> Json:
    """A thinking block. It is signed when it is sent."""
    return {"type": "thinking", "thinking": text}


class Reply:
    """A message made of texts, `tool_call`s and `thinking`."""

    def __init__(
        self,
        *content: str | Json,
        stop_reason: str | None = None,
        usage: dict[str, int] | None = None,
        cut: bool = False,
        reset: bool = False,
        error: str | None = None,
        disobey: bool = False,
        hold: Hold | None = None,
        delay: float = 0,
    ) -> None:
        self.content: list[Json] = [
            {"type": "text", "text": block} if isinstance(block, str) else block
            for block in content
        ]
        self.stop_reason = stop_reason
        self.usage = usage or {}
        self.cut = cut  # the stream ends cleanly inside the last block
        self.reset = reset  # the connection drops there
        self.error = error  # an error event of this type arrives there
        self.disobey = disobey  # tool calls are sent even under `tool_choice: none`
        self.hold = hold
        self.delay = delay


@dataclass(frozen=True)
class Raw:
    """An HTTP response, byte for byte."""

    body: bytes
    status: int = 200
    content_type: str = "text/event-stream"
    headers: dict[str, str] = field(default_factory=dict)


@dataclass
class Failure(Exception):
    """An HTTP error in the API's form. `fields` go into its `error` object."""

    status: int
    message: str = "The sandbox was told to fail."
    headers: dict[str, str] = field(default_factory=dict)
    fields: Json = field(default_factory=dict)

    def to_json(self) -> Json:
        error = {"type": ERROR_TYPES.get(self.status, "api_error"), "message": self.message}
        return {"type": "error", "error": error | self.fields}


Answer = Reply | Raw | Failure | str | Json
