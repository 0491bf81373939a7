"""Whatever starts a review only wakes a pull request. The job finds out the rest."""

import json
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Self

from assistant.core import inbox
from assistant.core.inbox import Job, Submission
from assistant.store import Transaction

KIND = "review"
TERMINAL = "terminal:"  # begins the key, and so the lane, of a review from the command line


class Cause(StrEnum):
    PUSH = "push"  # or another change of the pull request
    COMMAND = "command"
    RETRY = "retry"
    TERMINAL = "terminal"


@dataclass(frozen=True)
class Wake:
    repo: str
    number: int
    cause: str = Cause.PUSH
    asked_by: str = ""
    again: bool = False  # a person's leave to pay for a snapshot that has no result
    post: bool = True

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls(**json.loads(job.payload))

    def __str__(self) -> str:
        return f"{self.repo}#{self.number}"


def submit(tx: Transaction, key: str, wake: Wake, delay: float = 0) -> Job | None:
    """None if the key is used up."""
    # A person at a terminal does not queue behind a push's wait.
    lane = f"{KIND}:{key if wake.cause == Cause.TERMINAL else wake}"
    submission = Submission(
        f"{KIND}:{key}", KIND, lane, f"Review {wake}", wake.asked_by, json.dumps(asdict(wake))
    )
    if job := inbox.accept(tx, submission, delay=delay):
        sql = "INSERT INTO reviews (job_id, repo, number) VALUES (?, ?, ?)"
        tx.execute(sql, job.id, wake.repo, wake.number)
    return job


def is_superseded(tx: Transaction, job: Job) -> bool:
    """Whether a later push waits behind this one. A person's request never gives way."""
    return Wake.of(job).cause == Cause.PUSH and any(
        later.id > job.id and Wake.of(later).cause == Cause.PUSH
        for later in inbox.open_in_lane(tx, job.lane)
    )
