"""`stop` and `help`, which need no model and no room in the queue."""

from enum import StrEnum

from assistant.core import inbox, worker
from assistant.core.attempt import Why
from assistant.core.colleague import Colleague, Freshness
from assistant.core.inbox import Job
from assistant.slack import markup, replies, threads
from assistant.slack.bot import Bot
from assistant.slack.limits import Allowance
from assistant.slack.notices import clock, language_of, say
from assistant.slack.posts import Post
from assistant.slack.threads import SLACK
from assistant.store import Transaction

KIND = f"{SLACK}:command"


class Command(StrEnum):
    STOP = "stop"
    HELP = "help"


WORDS = {
    **dict.fromkeys(("stop", "please stop", "중지", "중지해", "멈춰", "그만"), Command.STOP),
    **dict.fromkeys(("help", "도움말"), Command.HELP),
}


def command_in(post: Post, bot: Bot) -> Command | None:
    if post.files or post.quotes:
        return None
    words = markup.without_mention(post.text, bot.user).strip(" .!?`*_").lower()
    return Command.HELP if post.is_root and not words else WORDS.get(words)


def stop(tx: Transaction, bot: Bot, colleague: Colleague, job: Job) -> None:
    language = language_of(job.text)
    stopped = [one for one in _to_stop(tx, threads.post_of(job), job) if worker.stop(tx, one)]
    work, desk = replies.left_behind(tx, bot, colleague, stopped)
    saved = ["already_saved"] if work.saved else [] if work.maybe_saved else ["nothing_saved"]
    names = [Why.STOPPED, *saved] if stopped else ["nothing_running"]
    replies.tell(tx, bot, job, " ".join(say(name, language) for name in names), work, desk=desk)


def _to_stop(tx: Transaction, post: Post, job: Job) -> list[Job]:
    """The thread's turn and the speaker's own waiting questions, if they were asked before."""
    lanes = [job.lane]
    if post.is_root:  # said outside any thread, it means the speaker's threads in this channel
        sql = "SELECT DISTINCT lane FROM jobs WHERE kind = ? AND ended_at IS NULL AND author = ?"
        lanes = [lane for (lane,) in tx.rows(sql, SLACK, job.author) if f":{post.channel}:" in lane]
    return [
        one
        for lane in lanes
        for place, one in enumerate(inbox.open_in_lane(tx, lane))
        if (one.author == job.author or (place == 0 and not post.is_root))
        and threads.post_of(one).at < post.at
    ]


def help_(
    tx: Transaction, bot: Bot, job: Job, allowance: Allowance, desk: Freshness | None
) -> None:
    language = language_of(job.text)
    state = [say("room_left", language, left=allowance.left(tx), limit=allowance.limit)]
    if desk and desk.as_of:
        state.append(say("fresh", language, time=clock(desk.as_of)))
    else:
        state.append(say("undated" if desk else "desk_away", language))
    if desk and desk.stale:
        state.append(say("stale", language))
    replies.tell(tx, bot, job, f"{say('help', language)}\n\n{' '.join(state)}")
