"""The scripted model: it picks tools by the question's words, and reports what they gave."""

import json
import re
from dataclasses import dataclass
from typing import Any

from assistant.sandbox.model.prompt import blocks_of
from assistant.sandbox.model.replies import Reply, tool_call
from assistant.sandbox.serving import Json

LABEL = "_Scripted model, not Claude._"
REQUEST_ID = re.compile(r"(?<![A-Za-z0-9])[A-Z]{1,8}-\d+|(?<=request )\d+|(?<=#)\d+")


@dataclass(frozen=True)
class Result:
    tool: str
    data: Any
    failed: bool


def scripted(request: Json) -> Reply:
    question, results = _turn(request["messages"])
    offered = {tool["name"] for tool in request.get("tools") or []}
    if request.get("tool_choice", {}).get("type") != "none" and not any(r.failed for r in results):
        for call in _plan(question)[len(results) :]:
            if call["name"] in offered:
                return Reply(call)
    parts = [_report(result) for result in results] or [_plain(question)]
    return Reply("\n\n".join([*parts, LABEL]))


def _plan(question: str) -> list[Json]:
    def says(pattern: str) -> bool:
        return bool(re.search(pattern, question, re.IGNORECASE))

    named = REQUEST_ID.search(question)
    if says(r"\bsend\b|보내|전송"):
        return []
    if says(r"refresh|새로\s?고침"):
        return [tool_call("refresh_requests")]
    if named and says(r"draft|초안"):
        body = "Hello,\n\nThank you for writing in. We are looking into it."
        return [
            tool_call("get_request", item_id=named[0]),
            tool_call("save_draft", item_id=named[0], body_md=body),
        ]
    if named:
        return [tool_call("get_request", item_id=named[0])]
    if says(r"how many|\bstat(s|istics)|통계|몇"):
        return [tool_call("get_stats")]
    if topic := re.search(r"(?:about|find|search for)\s+([\w -]+)", question, re.IGNORECASE):
        return [tool_call("list_requests", query=topic[1])]
    return [tool_call("list_requests")] if says(r"requests|tickets|\blist\b|요청|목록") else []


def _plain(question: str) -> str:
    if re.search(r"\bsend\b|보내|전송", question, re.IGNORECASE):
        return "I only draft replies; I can't send them."
    return "I can look requests up, explain the statistics and draft replies."


def _report(result: Result) -> str:
    if result.failed:
        return f"`{result.tool}` failed: {result.data}"
    return f"```json\n{json.dumps(result.data, indent=1, ensure_ascii=False)[:4000]}\n```"


def _turn(messages: list[Json]) -> tuple[str, list[Result]]:
    question, tools = "", {}
    results: list[Result] = []
    for message in messages:
        for block in blocks_of(message["content"]):
            if block["type"] == "tool_use":
                tools[block["id"]] = block["name"]
            elif block["type"] == "tool_result":
                text = "".join(part.get("text", "") for part in blocks_of(block.get("content")))
                try:
                    data = json.loads(text)
                except ValueError:
                    data = text
                results.append(
                    Result(tools[block["tool_use_id"]], data, bool(block.get("is_error")))
                )
            elif block["type"] == "text" and message["role"] == "user":
                question, results = block["text"], []
    return question, results
