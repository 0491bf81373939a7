"""What goes around the model's words. It is written by code, from what was recorded."""

from collections.abc import Iterator, Sequence

from assistant.core.colleague import Colleague, Saved, Work
from assistant.core.inbox import Job
from assistant.core.transcript import Stop, Turn, decode
from assistant.slack import activity, threads
from assistant.slack.bot import Bot
from assistant.slack.notices import language_of, say
from assistant.slack.rendering import layout
from assistant.slack.rendering.layout import REPLY, Piece, Style
from assistant.slack.threads import Thread
from assistant.store import Transaction

MAX_NAMED = 25


def answer(turn: Turn, work: Work, language: int, remarks: Sequence[str]) -> list[Piece]:
    footer = [
        *([say("read", language, ids=listed(work.read, language))] if work.read else ()),
        *([say("fallback", language, model=turn.model)] if turn.fallback else ()),
    ]
    cut = [say("cut", language)] if turn.stop is Stop.CUT else []
    return [
        Piece(Style.MARKDOWN, turn.text),
        Piece(Style.NOTE, "\n".join([*cut, *remarks])),
        *drafts(work, language),
        Piece(Style.NOTE, " · ".join(footer)),
    ]


def drafts(work: Work, language: int) -> Iterator[Piece]:
    for draft in work.saved:
        heading = say("draft", language, id=draft.request_id, version=draft.version)
        yield Piece(Style.NOTE, heading)
        yield Piece(Style.VERBATIM, draft.text)
        yield Piece(Style.LINK, draft.link)
    if work.maybe_saved:
        yield Piece(
            Style.NOTE, say("maybe_saved", language, ids=listed(work.maybe_saved, language))
        )


def listed(names: Sequence[str], language: int) -> str:
    more = len(names) - MAX_NAMED
    return ", ".join(names[:MAX_NAMED]) + (say("more", language, count=more) if more > 0 else "")


def left_behind(
    tx: Transaction, bot: Bot, colleague: Colleague, jobs: Sequence[Job]
) -> tuple[Work, str | None]:
    """What unanswered jobs had saved, and in which desk. A notice about it is bound to that."""
    saved: list[Saved] = []
    maybe_saved: list[str] = []
    desk = None
    for job in jobs:
        used = desk or activity.of(tx, job.lane).desk
        rows = tx.rows(
            "SELECT kind, body FROM entries WHERE job_id = ? AND conversation = ? ORDER BY id",
            *(job.id, Thread.from_lane(job.lane).conversation(bot, used)),
        )
        work = colleague.work([decode(row) for row in rows])
        saved += work.saved
        maybe_saved += work.maybe_saved
        desk = used if saved or maybe_saved else None
    return Work((), saved, maybe_saved), desk


def announce(tx: Transaction, job: Job, channel: str, text: str) -> None:
    """Queues Markdown for a channel or a person, with no thread, asker or desk to check."""
    parts = layout.paginate([Piece(Style.MARKDOWN, text)])
    layout.enqueue(tx, job, {"channel": channel, "thread_ts": ""}, parts, REPLY)


def tell(
    tx: Transaction,
    bot: Bot,
    job: Job,
    text: str,
    work: Work | None = None,
    *,
    desk: str | None = None,
    name: str = REPLY,
) -> None:
    """Queues a fixed notice, with the drafts that were saved before it came to this."""
    saved = list(drafts(work, language_of(job.text))) if work else []
    address = threads.address(bot, job, desk)
    layout.enqueue(tx, job, address, layout.paginate([Piece(Style.MARKDOWN, text), *saved]), name)
