"""What the tools read and saved for one question, by their results and not the model's word."""

from collections.abc import Sequence

from pydantic import ValidationError
from pydantic_core import from_json

from assistant.core.colleague import Saved, Work
from assistant.core.transcript import Item, ToolCall, ToolResult, Turn
from assistant.desk.contract import Json, NewDraft


def work_done(items: Sequence[Item]) -> Work:
    results = {item.call_id: item for item in items if isinstance(item, ToolResult)}
    calls = [call for item in items if isinstance(item, Turn) for call in item.calls]
    links: dict[str, str] = {}  # of each request that was read
    saved, maybe_saved = [], []
    for call in calls:
        result = results.get(call.id)
        if result and not result.is_error:
            if call.name == "get_request":
                links[call.arguments["item_id"]] = _text(_reply(result), "link")
            elif call.name == "save_draft":
                saved.append(_saved(call, _reply(result), links))
        elif _could_save(call) and (not result or result.is_unknown):
            maybe_saved.append(call.arguments["item_id"])
    return Work(list(links), saved, list(dict.fromkeys(maybe_saved)))


def _saved(call: ToolCall, reply: Json, links: dict[str, str]) -> Saved:
    item_id = call.arguments["item_id"]
    return Saved(
        _text(reply, "item_id") or item_id,
        int(reply.get("version", 0)),
        _text(reply, "body_md") or call.arguments["body_md"],  # given only if it differs
        _text(reply, "link") or links.get(item_id, ""),
    )


def _could_save(call: ToolCall) -> bool:
    try:
        return (
            call.name == "save_draft"
            and call.allowed
            and bool(NewDraft.model_validate(call.arguments))
        )
    except ValidationError:
        return False


def _reply(result: ToolResult) -> Json:
    # A very long result was cut, and a line added that says so.
    reply: Json = from_json(result.text.partition("\n")[0], allow_partial=True)
    return reply


def _text(reply: Json, name: str) -> str:
    return value if isinstance(value := reply.get(name), str) else ""
