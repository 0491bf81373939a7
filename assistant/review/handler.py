"""One job of the reviewer: all that is free first, then at most one paid run."""

import asyncio
import math
from collections.abc import Collection
from functools import partial

from assistant.core import budget
from assistant.core.attempt import Attempt, Fail, Wait, Why
from assistant.core.effects import Failed, NotSent
from assistant.core.inbox import Job
from assistant.core.model import Model, worst_case
from assistant.core.text import digest
from assistant.core.times import DAY
from assistant.core.worker import Handler
from assistant.github import outcomes, posts, pulls
from assistant.github.client import GitHub
from assistant.github.posts import Post
from assistant.github.pulls import Pull
from assistant.github.tree import Tree
from assistant.review import results, snapshots, wakes
from assistant.review.material import gather
from assistant.review.material.paths import Paths
from assistant.review.reading import CAP, Reading, Result, prompt
from assistant.review.reading.allowance import OUTPUT_TOKENS
from assistant.review.reading.conclusion import conclude
from assistant.review.reasons import Reason
from assistant.review.records import State
from assistant.review.report.render import render
from assistant.review.snapshots import Snapshot
from assistant.review.wakes import Cause, Wake
from assistant.settings.review import ReviewerSettings
from assistant.store import Transaction

PREPARING_SECONDS = 180
CLOSING_SECONDS = 10
PATIENCE = 7 * DAY  # with GitHub or the model out of reach
CAP_CHECK_SECONDS = 900


class Skip(Exception):
    def __init__(self, reason: Reason) -> None:
        self.reason = reason


class Reviewer(Handler):
    kind = wakes.KIND
    attempts = 5  # only one can pay; the others are for a crash before that
    seconds = 420
    at_once = 1
    guest_lanes = f"{wakes.KIND}:{wakes.TERMINAL}%"

    def __init__(
        self,
        github: GitHub,
        model: Model,
        settings: ReviewerSettings,
        repos: Collection[str],
        debounce: float = 0,
    ) -> None:
        self._github = github
        self._model = model
        self._settings = settings
        self._repos = repos
        self._debounce = debounce
        self._paths = Paths(settings.review_exclude)
        self._policy = digest(prompt.INSTRUCTIONS, model.name, sorted(settings.review_exclude))[:16]

    async def run(self, attempt: Attempt) -> str:
        job, wake = attempt.job, Wake.of(attempt.job)
        paid = await attempt.store.read(budget.chosen_model, job.id)
        if paid or (wake.cause == Cause.TERMINAL and job.attempts > 1):
            raise Fail(job.reason or Why.INTERRUPTED)  # what ended the attempt before
        try:
            return await self._review(attempt, wake)
        except Skip as skip:
            attempt.stage(partial(results.record, job=job, state=State.SKIPPED, reason=skip.reason))
            return ""
        except (Failed, Fail, Wait) as error:
            await attempt.commit()  # the ledger must have the last call's outcome
            paid = await attempt.store.read(budget.chosen_model, job.id)
            setback = _before_paying(error)
            if isinstance(setback, Wait) and (paid or wake.cause == Cause.TERMINAL):
                setback = Fail(setback.reason)
            raise setback from None

    def on_failure(self, tx: Transaction, job: Job, failure: Fail) -> None:
        state = State.UNKNOWN if budget.chosen_model(tx, job.id) else State.FAILED
        results.record(tx, job, state, failure.reason)

    async def _review(self, attempt: Attempt, wake: Wake) -> str:
        store, github = attempt.store, self._github
        async with asyncio.timeout(PREPARING_SECONDS):
            pull, snapshot = await self._admit(attempt, wake)
            markers = (await posts.ours(github, wake.repo, wake.number)).values()
            if ours := [m.complete for m in markers if m.covers(snapshot.key, again=wake.again)]:
                raise Skip(Reason.REVIEWED if any(ours) else Reason.SPENT)
            earlier = await store.read(results.last_posted, snapshot)
            last_id = await store.read(results.last_finding_id, snapshot)
            material = await gather(github, wake.repo, pull, self._paths, earlier)
            head = Tree(github, wake.repo, snapshot.head)
            reading = Reading(attempt, self._model, self._settings, material, head, self._paths)
            await reading.measure()
            if (await self._reviewable(wake)).commits != pull.commits:
                raise Wait(Reason.MOVED, PATIENCE, self._debounce)
        result = Result(None, Reason.NOTHING_TO_READ)
        if material.selection.parts:
            result = await reading.run(self.seconds - attempt.seconds - CLOSING_SECONDS)
        report = conclude(material, result, last_id)
        commented = {sign for marker in markers for sign in marker.inline}
        page = await asyncio.to_thread(render, report, material.patches, commented)
        post = Post(
            repo=wake.repo,
            number=wake.number,
            head=snapshot.head,
            branch=pull.base.ref,
            link=pull.html_url,
            snapshot=snapshot.key,
            complete=report.failure in ("", Reason.NOTHING_TO_READ),
            again=wake.again,
            comments=page.comments,
            inline=page.fingerprints,
        )
        attempt.stage(lambda tx: results.publish(tx, attempt.job, report, post, page.body))
        return page.body

    async def _admit(self, attempt: Attempt, wake: Wake) -> tuple[Pull, Snapshot]:
        job, store = attempt.job, attempt.store
        if wake.repo not in self._repos:
            raise Skip(Reason.NOT_ALLOWED)
        if await store.read(wakes.is_superseded, job):
            raise Skip(Reason.SUPERSEDED)
        if job.waiting_since:
            await self._check_funds(attempt)
        pull = await self._reviewable(wake)
        snapshot = Snapshot(wake.repo, wake.number, *pull.commits, self._policy)
        attempt.stage(lambda tx: snapshots.pin(tx, job, snapshot, pull))
        if not await self._is_wanted(wake, pull):
            raise Skip(Reason.NO_WRITE_ACCESS)
        if reason := await store.read(snapshots.used_up, snapshot, again=wake.again):
            if wake.post:
                attempt.stage(lambda tx: results.post_if_unsent(tx, job, snapshot))
            raise Skip(reason)
        return pull, snapshot

    async def _check_funds(self, attempt: Attempt) -> None:
        """So that reviews which wait for money don't use up GitHub's rate limit meanwhile."""
        if await attempt.store.read(budget.halted_since):
            raise Fail(Why.BILLING_HALT)
        least = worst_case(self._model, self._model.name, 0, OUTPUT_TOKENS)
        spent = await attempt.store.read(budget.spent_today, CAP)
        if spent and spent + least > self._settings.review_max_usd_per_day:
            raise Fail(Why.DAILY_BUDGET)

    async def _reviewable(self, wake: Wake) -> Pull:
        pull = await pulls.read(self._github, wake.repo, wake.number)
        if pull.state != "open":
            raise Skip(Reason.CLOSED)
        if pull.draft:
            raise Skip(Reason.DRAFT)
        return pull

    async def _is_wanted(self, wake: Wake, pull: Pull) -> bool:
        """By an operator, or by somebody with write access."""
        if wake.cause in (Cause.RETRY, Cause.TERMINAL):
            return True
        login = wake.asked_by or (pull.user.login if pull.user else "")
        if pull.user and login == pull.user.login and pull.author_association == "OWNER":
            return True
        allowed = await pulls.may_write(self._github, wake.repo, login) if login else False
        if allowed is None and wake.cause == Cause.PUSH:
            # GitHub won't say, but only a writer can have pushed to the repository itself.
            is_insider = pull.author_association in ("MEMBER", "COLLABORATOR")
            return is_insider and pull.head.repo is not None and pull.head.repo == pull.base.repo
        return bool(allowed)


def _before_paying(error: Failed | Fail | Wait) -> Fail | Wait:
    """While nothing is paid, whatever may pass is waited for."""
    match error:
        # A token that has expired needs a person, whom a wait would never tell.
        case Failed(failure=NotSent() as failure) if failure.reason != outcomes.BAD_CREDENTIALS:
            return Wait(outcomes.explain(failure), PATIENCE, failure.retry_after)
        case Failed():
            return Fail(outcomes.explain(error.failure))
        case Fail(reason=Why.BILLING_HALT):
            return Wait(error.reason, math.inf)
        case Fail(reason=Why.DAILY_BUDGET):
            return Wait(error.reason, math.inf, CAP_CHECK_SECONDS)
        case Wait():
            return Wait(error.reason, max(error.patience, PATIENCE), error.seconds)
    return error
