"""What each error of the API means for the bill. Anything not listed may have been billed."""

import contextlib
import re

import aiohttp
import anthropic

from assistant.core.effects import Ambiguous, Failure, NotSent, Refused, ambiguous
from assistant.core.model import Trouble

BILLING_CODES = {"enforced_spend_limit_reached"}
ATTACHMENT_CODES = {"media_processing_failed", "image_dimensions_too_large"}
# These 400s have no code, and are known only by their wording.
BY_WORDING = {
    Trouble.BILLING: r"credit balance|usage limits?|spend(ing)? limit",
    Trouble.TOO_LONG: r"prompt is too long|input is too long|context (window|limit|size)",
    Trouble.STALE_THINKING: r"thinking",
    Trouble.BAD_ATTACHMENT: r"\b(image|pdf|document)\b",
    Trouble.UNAVAILABLE: r"retention|model identifier",
}


def classify(error: Exception) -> Failure:
    if isinstance(error, anthropic.APIStatusError):
        return _by_status(error)
    return NotSent("connection_failed") if _never_connected(error) else ambiguous(error)


def _by_status(error: anthropic.APIStatusError) -> Failure:
    status = error.status_code
    if status == 200:  # an error event inside the stream, after the work began
        return Ambiguous("stream_error")
    if status == 402 or (status < 500 and error.error_code in BILLING_CODES):
        return Refused(Trouble.BILLING)
    if status in (408, 409, 429, 529):
        if error.response.headers.get("x-should-retry") == "false":
            return Refused(f"http_{status}")
        return NotSent(Trouble.OVERLOADED if status == 529 else f"http_{status}", _wait(error))
    if not 400 <= status < 499:  # 499: the request was abandoned, maybe after the work began
        return Ambiguous(f"http_{status}")
    if error.error_code in ATTACHMENT_CODES:
        return Refused(Trouble.BAD_ATTACHMENT)
    if status == 400:
        wording = f"{error.error_code} {error.api_message or error.message}"
        found = (trouble for trouble, p in BY_WORDING.items() if re.search(p, wording, re.I))
        return Refused(next(found, Trouble.BAD_REQUEST))
    return Refused({404: Trouble.UNAVAILABLE, 413: Trouble.TOO_LONG}.get(status, f"http_{status}"))


def _wait(error: anthropic.APIStatusError) -> float | None:
    with contextlib.suppress(KeyError, ValueError):
        return max(0.1, float(error.response.headers["retry-after"]))
    return None


def _never_connected(error: BaseException | None) -> bool:
    # The SDK's aiohttp transport calls a dropped connection a ConnectError too, so ask aiohttp.
    while error:
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
            return True
        error = error.__cause__
    return False
