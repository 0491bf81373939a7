"""The scripted model: it picks tools by the question's words, and reports what they gave."""

import re
from collections.abc import Generator

from assistant.sandbox.model.replies import Reply, tool_call
from assistant.sandbox.model.turn import Turn, current_turn
from assistant.sandbox.model.wording import Wording
from assistant.sandbox.serving import Json

# Yields tool calls, is sent their results, and returns the answer.
Script = Generator[Json, Json, str]

PAGE = 8
REQUEST_ID = re.compile(r"(?<![A-Za-z0-9-])[A-Za-z]{1,8}-\d+|(?<=request )\d+|(?<=#)\d+")
TOPIC = re.compile(
    r"(?:about|mention(?:ing)?|search for|find(?!.*\babout\b))\s+(?:the |all )?([\w -]+)"
    r"|([가-힣\w]+?)(?:에 대한|에 관한| 관련)?\s*(?:요청|문의|티켓)",
    re.IGNORECASE,
)
FILTERS: dict[str, Json] = {
    r"\bopen\b|열린|미해결": {"state": "open"},
    r"solved|closed|해결된": {"state": "closed"},
    r"urgent|긴급": {"state": "open", "priority": "urgent"},
    r"unassigned|미배정": {"state": "open", "unassigned": True},
    r"longest|oldest|오래": {"state": "open", "sort": "oldest"},
}
MINE = r"\bmy\b|\bmine\b|내 (요청|티켓|담당)"


def scripted(request: Json) -> Reply:
    """Replays the script over the results so far, and takes its next step."""
    turn = current_turn(request)
    say = Wording.like(turn.question)
    script = _answer(turn, say)
    forbidden = request.get("tool_choice", {}).get("type") == "none"
    offered = [] if forbidden else [tool["name"] for tool in request.get("tools") or []]
    try:
        call = next(script)
        for result in turn.results:
            if result.failed or result.tool != call["name"] or not isinstance(result.data, dict):
                text = say("failed", result.tool, str(result.data)[:300])
                break
            call = script.send(result.data)
        else:
            if call["name"] in offered:
                return Reply(call)
            text = say("no_tools")
    except StopIteration as end:
        text = end.value
    return Reply(f"{text}\n\n{say('label')}")


def _answer(turn: Turn, say: Wording) -> Script:
    def asks(pattern: str) -> bool:
        return bool(re.search(pattern, turn.question, re.IGNORECASE))

    named = REQUEST_ID.search(turn.question)
    if asks(r"\bsend\b|\bclose\b|보내|전송"):
        return say("only_drafts")
    if asks(r"refresh|새로\s?고침"):
        return say("refreshed", (yield tool_call("refresh_requests"))["added"])
    if (shorten := asks("shorte|짧게|줄여")) or asks("draft|초안"):
        item_id = named[0] if named else turn.subject
        return (yield from _draft(item_id, say, shorten)) if item_id else say("which")
    if named:
        return say.request((yield tool_call("get_request", item_id=named[0])))
    if asks(r"how many|\bstat(s|istics)|통계|몇"):
        return say.snapshot((yield tool_call("get_stats")))

    filters = {
        key: value for words in FILTERS if asks(words) for key, value in FILTERS[words].items()
    }
    if asks(MINE):
        filters["assignee"] = turn.author
    topic = TOPIC.search(turn.question)
    if topic and (topic[1] or not filters):
        filters["query"] = re.sub(r"\s*\b(requests|tickets)\b", "", topic[1] or topic[2]).strip()
    if filters or asks(r"requests|tickets|\blist\b|요청|목록"):
        return say.listing((yield tool_call("list_requests", **filters, limit=PAGE)))
    return say("abilities")


def _draft(item_id: str, say: Wording, shorten: bool) -> Script:
    item = yield tool_call("get_request", item_id=item_id)
    if shorten and item.get("drafts"):
        paragraphs = item["drafts"][-1]["body_md"].split("\n\n")
        remark = ""
        if len(paragraphs) > 3:
            del paragraphs[1]
    else:
        write = Wording.like(f"{item['title']} {item['body']}")
        solved, solution = yield from _precedent(item, write)
        remark = say("follows", solved) if solved else say("unsupported")
        paragraphs = [
            write("greeting", item.get("requester", "")).replace(" ,", ","),
            write("thanks"),
            write("precedent", solution) if solved else write("to_confirm"),
            write("farewell"),
        ]
    yield tool_call("save_draft", item_id=item_id, body_md="\n\n".join(paragraphs))
    return f"{say('saved', item_id)} {remark}".strip()


def _precedent(item: Json, language: Wording) -> Generator[Json, Json, tuple[str, str]]:
    """The id and the resolution of a solved request with the same labels and language."""
    if item.get("labels"):
        page = yield tool_call("list_requests", label=item["labels"][0], state="closed")
        for other in page["items"]:
            same_labels = other.get("labels") == item["labels"]
            if (
                same_labels
                and other["id"] != item["id"]
                and Wording.like(other["title"]) == language
            ):
                solved = yield tool_call("get_request", item_id=other["id"])
                if solution := solved["body"].partition("Resolution: ")[2]:
                    return other["id"], solution
    return "", ""
