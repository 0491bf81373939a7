"""Why a review waits, was skipped or has no result, as codes and in words."""

from enum import StrEnum

from assistant.core.attempt import Why


class Reason(StrEnum):
    SUPERSEDED = "superseded"
    NOT_ALLOWED = "repository_not_allowed"
    CLOSED = "closed"
    DRAFT = "draft"
    MOVED = "pushed_meanwhile"
    NO_WRITE_ACCESS = "no_write_access"
    REVIEWED = "already_reviewed"
    SPENT = "already_paid"
    NOTHING_TO_READ = "nothing_to_read"
    TOKENS = "token_limit"
    SECONDS = "time_limit"
    FILES = "file_limit"
    NO_PROGRESS = "no_progress"
    INVALID_ANSWER = "invalid_answer"


_WORDS: dict[str, str] = {
    Reason.SUPERSEDED: "a later event took its place",
    Reason.NOT_ALLOWED: "the repository is not in ASSISTANT_REVIEW_REPOS",
    Reason.CLOSED: "the pull request is closed",
    Reason.DRAFT: "the pull request is a draft",
    Reason.MOVED: "the pull request changed while it was being read",
    Reason.NO_WRITE_ACCESS: "nobody known to have write access opened it or commented /review",
    Reason.REVIEWED: "this snapshot has its review already",
    Reason.SPENT: "this snapshot was tried before, and only a person may pay for it again",
    Reason.NOTHING_TO_READ: "no changed file has a diff that reviews read",
    Reason.TOKENS: "the review's limit of tokens was reached",
    Reason.SECONDS: "the review's time limit was reached",
    Reason.FILES: "the limit of files to read was reached",
    Reason.NO_PROGRESS: "the last reads brought nothing new",
    Reason.INVALID_ANSWER: "the model's final answer was not a valid review",
    Why.JOB_BUDGET: "the review's cost limit was reached",
    Why.DAILY_BUDGET: "the daily cap of reviews has no room for it",
    Why.BILLING_HALT: "paid calls are halted for billing, until `assistant resume`",
    Why.TURN_LIMIT: "the limit of model turns was reached",
    Why.SHUTDOWN: "the service was shutting down",
    Why.INTERRUPTED: "the process ended during the review",
    Why.STOPPED: "it was stopped",
    Why.TIMEOUT: "it ran out of time",
    Why.INTERNAL: "an internal error, which is in the log",
    Why.MODEL_LOST: "a call that may have been billed gave no result",
    Why.MODEL_BUSY: "the model is busy or can't be reached",
    Why.MODEL_REJECTED: "the Claude API refused the request; check the key and the model",
    Why.MODEL_DECLINED: "the model declined to answer",
    Why.EMPTY_ANSWER: "the model's answer was empty",
    Why.UNUSABLE_ANSWER: "the model's answer was not usable",
    Why.TOO_LONG: "the request was too long for the model",
}


def in_words(reason: str) -> str:
    """A clause. GitHub's failures are stored in words already."""
    return _WORDS.get(reason, reason)
