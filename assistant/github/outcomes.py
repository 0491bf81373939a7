"""What each reply and error of GitHub proves. Anything not listed may have taken effect."""

import contextlib
import logging
import time

import httpx

from assistant.core.effects import Ambiguous, Failure, NotSent, Refused, ambiguous, asked_wait

log = logging.getLogger(__name__)

RATE_LIMITED = "rate_limited"
BAD_CREDENTIALS = "bad_credentials"
FORBIDDEN = "forbidden"
NOT_FOUND = "not_found"  # or private, and not open to us
MOVED = "moved"
GONE = "gone"
INVALID = "invalid"
TOO_MANY_PAGES = "too_many_pages"

_REFUSALS = {403: FORBIDDEN, 404: NOT_FOUND, 410: GONE, 422: INVALID}
_ADVICE = {
    RATE_LIMITED: "GitHub's rate limit is used up",
    BAD_CREDENTIALS: "GitHub does not accept the credentials; check GITHUB_TOKEN or the App's key",
    FORBIDDEN: "the token or App lacks a permission",
    NOT_FOUND: "it does not exist, or the token or App has no access to it",
    MOVED: "the repository has moved; use its new name",
    "connection_failed": "GitHub can't be reached; check GITHUB_API_URL",
}


def classify(error: Exception) -> Failure:
    if isinstance(error, httpx.ConnectError | httpx.ConnectTimeout | httpx.PoolTimeout):
        return NotSent("connection_failed")
    return ambiguous(error)


def failure_of(response: httpx.Response, limits_in_a_row: int = 0) -> Failure | None:
    status = response.status_code
    if response.is_success or status == 304:
        return None
    if status in (403, 429) and (wait := _rate_limit(response, limits_in_a_row)):
        return NotSent(RATE_LIMITED, wait)
    if status == 403 and (needed := response.headers.get("x-accepted-github-permissions")):
        log.warning("GitHub asks for a permission", extra={"needed": needed})
    if status == 401:
        return NotSent(BAD_CREDENTIALS)
    if response.is_redirect:
        return Refused(MOVED)  # following it would turn a POST into a GET, or leave the repository
    if response.is_client_error and status not in (408, 499):
        return Refused(_REFUSALS.get(status, f"http_{status}"))
    return Ambiguous(f"http_{status}")  # a 500 has been seen to create the comment


def explain(failure: Failure) -> str:
    """A clause for a person."""
    return _ADVICE.get(failure.reason, f"GitHub gave no usable answer ({failure.reason})")


def _rate_limit(response: httpx.Response, limits_in_a_row: int) -> float | None:
    headers = response.headers
    if wait := asked_wait(headers):
        return wait
    with contextlib.suppress(KeyError, ValueError):
        if headers["x-ratelimit-remaining"] == "0":
            return max(1, int(headers["x-ratelimit-reset"]) - time.time())
    if response.status_code == 429 or "rate limit" in response.text.lower():
        return 60 << min(limits_in_a_row, 4)
    return None
