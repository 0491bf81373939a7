"""Gathers from Slack what the model needs for one question."""

import time
from collections.abc import Callable
from functools import partial

from assistant.core import transcript as transcripts
from assistant.core.attempt import Attempt, Wait
from assistant.core.courier import HOLD_SECONDS
from assistant.core.effects import NotSent
from assistant.core.transcript import Cut, Entry, Message, Transcript
from assistant.slack.api import Api
from assistant.slack.bot import Bot
from assistant.slack.posts import Post
from assistant.slack.reading import context, files, prompt
from assistant.slack.reading.context import Past, Talk
from assistant.slack.reading.names import Names

PATIENCE = 15  # seconds; then it answers without the thread, and says so


class Reader:
    def __init__(self, api: Api, bot: Bot, listening_since: Callable[[], float]) -> None:
        self._api = api
        self._bot = bot
        self._names = Names(api)
        self._listening_since = listening_since

    async def opening(self, attempt: Attempt, transcript: Transcript, post: Post) -> Message:
        talk = Talk()
        if not post.is_root or post.called_at:
            past = await attempt.store.write(context.past_of, attempt.job)
            deleted = _newly_deleted(transcript, past)
            # A deleted question takes with it what was quoted in front of it.
            afresh = bool(deleted) or _went_unread(transcript)
            talk = await self._talk(attempt, post, past, transcript.conversation, afresh)
            for job_id in deleted:
                _drop(attempt, transcript, job_id)
        attached = [file for one in (post, *reversed(talk.posts)) for file in one.files]
        contents = await files.read(self._api, list({file.id: file for file in attached}.values()))
        names = await self._names.of(prompt.ids_in(post, talk, self._bot))
        return prompt.message(self._bot, post, talk, contents, names)

    async def _talk(
        self, attempt: Attempt, post: Post, past: Past, conversation: str, afresh: bool
    ) -> Talk:
        if not (afresh or context.has_news(post, past, conversation, self._listening_since())):
            return Talk()
        talk = await context.read(self._api, self._bot, post, past, conversation, afresh=afresh)
        if isinstance(talk.failure, NotSent):
            waited = time.time() - attempt.waiting_since if attempt.waiting_since else 0
            if waited + (wait := talk.failure.retry_after or 1 + waited) <= PATIENCE:
                raise Wait("thread_unread", HOLD_SECONDS, wait)
        return talk


def _newly_deleted(transcript: Transcript, past: Past) -> list[int]:
    cuts = [item for _, item in transcript.entries if isinstance(item, Cut)]
    dropped = {number for cut in cuts for number in cut.drop_jobs}
    seen = past.seen(transcript.conversation)
    return [job.id for job in seen if job.is_deleted and job.id not in dropped]


def _went_unread(transcript: Transcript) -> bool:
    """Whether the last question was answered without its thread."""
    for _, item in reversed(transcript.entries):
        if isinstance(item, Message) and item.author:
            return prompt.gaps(item)[0]
    return False


def _drop(attempt: Attempt, transcript: Transcript, job_id: int) -> None:
    """From here on the model sees neither the deleted question nor its answer."""
    entry = Entry(job_id, Cut("deleted", drop_jobs=(job_id,)))
    transcript.entries.append(entry)
    attempt.stage(partial(transcripts.record, conversation=transcript.conversation, entry=entry))
