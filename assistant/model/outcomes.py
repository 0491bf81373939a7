"""What each error of the API means for the bill. Anything not listed may have been billed."""

import contextlib
import logging
import re
from collections.abc import Mapping
from typing import Any

import aiohttp

from assistant.core.effects import Ambiguous, Failure, NotSent, Refused, ambiguous, asked_wait
from assistant.core.model import FilesRefused, Trouble
from assistant.core.text import digest
from assistant.model.sdk import anthropic

log = logging.getLogger(__name__)

BY_CODE = {
    "enforced_spend_limit_reached": Trouble.BILLING,
    "contract_spend_limit_reached": Trouble.BILLING,
    "media_processing_failed": Trouble.BAD_ATTACHMENT,
    "image_dimensions_too_large": Trouble.BAD_ATTACHMENT,
    "document_text_limit_exceeded": Trouble.BAD_ATTACHMENT,
    "request_json_values_limit_exceeded": Trouble.TOO_LONG,
}
BY_STATUS = {402: Trouble.BILLING, 404: Trouble.UNAVAILABLE, 413: Trouble.TOO_LONG}
# These 400s have no code, and are known only by their wording.
BY_WORDING = {
    Trouble.BILLING: r"credit balance|usage limits?|spend(ing)? limit",
    Trouble.TOO_LONG: r"prompt is too long|input is too long|context (window|limit|size)",
    Trouble.STALE_THINKING: r"thinking",
    Trouble.BAD_ATTACHMENT: r"\b(image|pdf|document)\b",
    Trouble.UNAVAILABLE: r"retention|model identifier",
}
# The start of a 400 that names a field outside the messages: no question is to blame for it.
SETUP = re.compile(r"(tools|tool_choice|system|max_tokens|output_config)\b[\w.]{0,100}(?=:)")
BLOCK = re.compile(r"messages\.(\d+)\.content\.(\d+)")


def classify(error: Exception, body: Mapping[str, Any]) -> Failure:
    if not isinstance(error, anthropic.APIStatusError):
        return NotSent("connection_failed") if _never_connected(error) else ambiguous(error)
    # The message itself may quote the prompt, so only the field that it names is logged.
    place = SETUP.match(_message(error)) or BLOCK.match(_message(error))
    clues = {"status": error.status_code, "type": error.type, "code": error.error_code}
    clues |= {"field": place and place[0], "request_id": error.request_id}
    log.warning("the model's API gave an error", extra=clues)
    failure = _by_status(error)
    if failure.reason == Trouble.BAD_ATTACHMENT and (files := _files_named(error, body)):
        return FilesRefused(failure.reason, files)
    return failure


def _by_status(error: anthropic.APIStatusError) -> Failure:
    status, advice = error.status_code, error.response.headers.get("x-should-retry")
    plain = f"http_{status}"
    if status == 200:  # an error event inside the stream, after the work began
        return Ambiguous("stream_error")
    if not (400 <= status < 499 or status == 529):  # 499: abandoned, maybe after the work began
        return Ambiguous(plain)
    if trouble := BY_CODE.get(error.error_code or "") or BY_STATUS.get(status):
        return Refused(trouble)
    if advice == "true" or (status in (408, 409, 429, 529) and advice != "false"):
        return NotSent(
            Trouble.OVERLOADED if status == 529 else plain, asked_wait(error.response.headers)
        )
    if status != 400 or SETUP.match(_message(error)):
        return Refused(plain)
    return Refused(_by_wording(error.error_code or "", _message(error)))


def _by_wording(code: str, message: str) -> str:
    found = [t for t, words in BY_WORDING.items() if re.search(words, f"{code} {message}", re.I)]
    if message.startswith("messages."):
        # The history is to blame, whatever the code. Words that it quotes must halt nothing.
        about_account = (Trouble.BILLING, Trouble.UNAVAILABLE)
        return next((t for t in found if t not in about_account), Trouble.BAD_REQUEST)
    return found[0] if found else code or Trouble.BAD_REQUEST


def _message(error: anthropic.APIStatusError) -> str:
    return str(error.api_message or error.message)


def _files_named(error: anthropic.APIStatusError, body: Mapping[str, Any]) -> tuple[str, ...]:
    files = []
    for path in getattr(error.details, "paths", None) or [_message(error)]:
        if place := BLOCK.match(path):
            with contextlib.suppress(LookupError):
                block = body["messages"][int(place[1])]["content"][int(place[2])]
                files.append(digest(block["source"]["data"]))
    return tuple(files)


def _never_connected(error: BaseException | None) -> bool:
    # The SDK's aiohttp transport calls a dropped connection a ConnectError too, so ask aiohttp.
    while error:
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            return True
        error = error.__cause__
    return False
