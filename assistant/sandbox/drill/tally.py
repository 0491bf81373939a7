"""What became of each question, judged from what Slack shows and what the operator is told."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

ANSWER = re.compile(r"Answer to (Q\d+)")


@dataclass(frozen=True)
class Thread:
    questions: list[str]  # the accepted ones, by name
    posts: list[str]  # the text of each of the bot's messages
    unknown: list[str]  # the text of each delivery that waits for an operator


@dataclass(frozen=True)
class Tally:
    accepted: int = 0
    answered: int = 0
    notified: int = 0  # told that both attempts were cut short
    unknown: int = 0
    lost: int = 0
    repeated: int = 0


def tally(threads: Iterable[Thread]) -> Tally:
    total: Counter[str] = Counter()
    for thread in threads:
        total.update(vars(_tally_one(thread)))
    return Tally(**total)


def _tally_one(thread: Thread) -> Tally:
    answers, notices = _sorted_out(thread.posts)
    unsure_answers, unsure_notices = _sorted_out(thread.unknown)
    answered = [name for name in thread.questions if name in answers]
    unsure = [name for name in thread.questions if name in unsure_answers and name not in answers]

    # A notice names no question, so each one is set against any that has no answer.
    without_answer = len(thread.questions) - len(answered) - len(unsure)
    notified = min(notices, without_answer)
    perhaps_notified = min(unsure_notices, without_answer - notified)
    return Tally(
        accepted=len(thread.questions),
        answered=len(answered),
        notified=notified,
        unknown=len(unsure) + perhaps_notified,
        lost=without_answer - notified - perhaps_notified,
        repeated=len(thread.posts) - len(answered) - notified,
    )


def _sorted_out(texts: list[str]) -> tuple[set[str], int]:
    """The questions that these texts answer, and how many of the texts are notices."""
    found = [ANSWER.search(text) for text in texts]
    return {answer[1] for answer in found if answer}, found.count(None)
