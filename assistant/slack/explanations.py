"""Says why a mention is ignored: always in the log, and now and then to its author alone."""

import logging
import time

from assistant.slack import notices
from assistant.slack.api import WHISPER, Api
from assistant.slack.errands import Errands
from assistant.slack.posts import Post

log = logging.getLogger(__name__)

QUIET_SECONDS = 3600
MAX_AN_HOUR = 60
NOT_TOLD = ("channel_not_allowed", "direct_messages_off", "another_workspace", "not_a_person")


class Explanations:
    def __init__(self, api: Api, errands: Errands) -> None:
        self._api = api
        self._errands = errands
        self._told: dict[tuple[str, str], float] = {}

    def ignored(self, post: Post, reason: str, *, tell: bool) -> None:
        place = {"channel": post.channel, "user": post.user, "ts": post.ts}
        log.info("mention ignored", extra={"reason": reason, **place})
        if tell and reason not in NOT_TOLD and self._is_due(post):
            name = reason if reason in notices.NOTICES else "no_access"
            text = notices.say(name, notices.language_of(post.text))
            thread = None if post.is_root else post.thread_ts  # one without replies would hide it
            whisper = self._api.call(
                WHISPER, channel=post.channel, user=post.user, thread_ts=thread, text=text
            )
            self._errands.start(whisper)

    def _is_due(self, post: Post) -> bool:
        now = time.monotonic()
        self._told = {who: at for who, at in self._told.items() if now - at < QUIET_SECONDS}
        if (post.channel, post.user) in self._told or len(self._told) >= MAX_AN_HOUR:
            return False
        self._told[post.channel, post.user] = now
        return True
