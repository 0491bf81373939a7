"""Codes, times and sums as a person reads them."""

import re

from assistant.core.times import DAY

REASONS = {
    "interrupted": "crashes used up its attempts",
    "timeout": "it timed out",
    "internal_error": "an internal error",
    "model_lost": "the model's answer was lost",
    "model_busy": "the model stayed busy",
    "model_rejected": "the model's API refused the request",
    "model_declined": "the model declined",
    "empty_answer": "the model's answer was empty",
    "unusable_answer": "the model's answer was unusable",
    "too_long": "too long for the model",
    "turn_limit": "it reached the limit of model turns",
    "job_budget": "it reached the budget for one question",
    "daily_budget": "the daily budget was used up",
    "billing_halt": "paid calls were halted",
    "day_limit": "the limit of questions a day was reached",
    "thread_limit": "the thread's limit of questions was reached",
    "queue_full": "too many questions were pending",
    "not_cleared": "the channel, the asker or the desk did not pass the check",
    "unchecked": "the check before the work had no answer for an hour",
    "not_in_channel": "the bot is not in the channel",
    "channel_archived": "the channel is archived",
    "channel_shared": "the channel is shared outside the workspace",
    "channel_public": "the channel is public",
    "channel_not_allowed": "the channel is no longer allowed",
    "person_not_allowed": "the asker is no longer allowed",
    "restored": "unfinished in the backup that was restored",
    "stands_in": "its question was unfinished in the backup, so this text stands in for the answer",
}


def why(reason: str) -> str:
    if re.fullmatch(r"\w*(Disconnected|Connection|OS|Protocol|Read)\w*Error", reason):
        return "the connection broke before the far side answered"
    if status := re.fullmatch(r"http_(\d+)", reason):
        return f"the far side answered with HTTP {status[1]}"
    is_code = re.fullmatch(r"[a-z0-9_]+", reason)  # some reasons are sentences already
    return REASONS.get(reason, reason.replace("_", " ") if is_code else reason)


def duration(seconds: float) -> str:
    for unit, size in (("d", DAY), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    if 0 < seconds < 0.9995:
        return f"{seconds * 1000:.0f} ms"
    return f"{round(seconds, 1 if seconds < 10 else 0):g} s"


def ago(seconds: float) -> str:
    return "just now" if seconds < 2 else f"{duration(round(seconds))} ago"


def dollars(usd: float) -> str:
    return f"${usd:.4f}" if 0.00005 <= usd < 0.1 else f"${abs(usd):,.2f}"
