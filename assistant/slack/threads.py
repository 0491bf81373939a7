"""A thread's names: its lane, keys, conversation, link and address."""

import re
from dataclasses import dataclass
from typing import Self

from assistant.core.inbox import Job, Submission
from assistant.core.text import digest
from assistant.errors import Problem
from assistant.slack import markup
from assistant.slack.bot import Bot
from assistant.slack.posts import TS, Post
from assistant.store import Transaction

SLACK = "slack"  # the jobs' kind and the deliveries' destination
ANSWERED_BEFORE = "answered_before_restore"


@dataclass(frozen=True)
class Thread:
    team: str
    bot: str
    channel: str
    ts: str

    @classmethod
    def of(cls, bot: Bot, post: Post) -> Self:
        return cls(bot.team, bot.id, post.channel, post.thread_ts)

    @classmethod
    def from_lane(cls, lane: str) -> Self:
        return cls(*lane.split(":")[1:])

    @property
    def lane(self) -> str:
        return f"{SLACK}:{self.team}:{self.bot}:{self.channel}:{self.ts}"

    def key(self, ts: str) -> str:
        """The same for a message's twin events, their retries and catch-up."""
        return f"{SLACK}:{self.team}:{self.channel}:{ts}"

    def conversation(self, bot: Bot, desk: str) -> str:
        """Another app, account or desk has another conversation, and so none of this history."""
        return digest(self.bot, self.team, self.channel, bot.user, desk, self.ts)


def submission(bot: Bot, post: Post, kind: str = SLACK) -> Submission:
    thread = Thread.of(bot, post)
    text = markup.readable(markup.without_mention(post.text, bot.user), {})
    payload = post.model_dump_json(exclude_defaults=True)
    return Submission(thread.key(post.ts), kind, thread.lane, text, post.user, payload)


def post_of(job: Job) -> Post:
    return Post.model_validate_json(job.payload)


def address(bot: Bot, job: Job, desk: str | None = None) -> dict[str, str]:
    """Where the job's replies go, and what must still hold then.

    `desk` is the identity of the desk that a reply draws on: "" for any desk, None for none.
    """
    thread = Thread.from_lane(job.lane)
    link = f"{bot.site.rstrip('/')}/archives/{thread.channel}/p{thread.ts.replace('.', '')}"
    where = {"channel": thread.channel, "thread_ts": thread.ts, "link": link}
    who = {"bot": thread.bot, "asker": job.author}
    return where | who | ({} if desk is None else {"desk": desk})


def find_lanes(tx: Transaction, reference: str) -> list[str]:
    """The lanes of a thread, from a link to any of its messages or from "CHANNEL TS". It scans."""
    if link := re.search(r"/archives/(\w+)/p(\d+)(\d{6})\b", reference):
        root = re.search(f"thread_ts=({TS})", reference)
        channel, ts = link[1], root[1] if root else f"{link[2]}.{link[3]}"
    elif pair := re.fullmatch(rf"\s*(\w+)[\s:/,-]+({TS})\s*", reference):
        channel, ts = pair.groups()
    else:
        raise Problem("Name the thread by its Slack link (Copy link), or as CHANNEL_ID:TS.")
    sql = "SELECT DISTINCT lane FROM jobs WHERE lane LIKE ? OR key LIKE ?"
    return [row[0] for row in tx.rows(sql, *[f"{SLACK}:%:{channel}:{ts}"] * 2)]
