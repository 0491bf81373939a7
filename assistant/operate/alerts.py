"""Tells operators, once, of anything new. An alert is a delivery like any other."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from assistant.core import inbox
from assistant.core.budget import in_flight
from assistant.core.inbox import State, Submission
from assistant.core.times import DAY
from assistant.desk.builtin.states import REFRESH_SECONDS
from assistant.operate import attention, glance
from assistant.operate.questions import ALERT
from assistant.operate.wording import dollars
from assistant.settings.slack import SlackSettings
from assistant.slack import limits, replies
from assistant.slack.intake import missed
from assistant.store import Store, Transaction, marks

WARN_AT = 0.8
LOOKED_AT = 1000  # the newest of each kind
LISTED = 10
MISSED = "Slack is not delivering every event, so some answers are late"


@dataclass(frozen=True)
class Alerts:
    store: Store
    slack: SlackSettings
    channel: str
    console: str | None  # its URL
    started_at: float  # of this process

    async def tell(self) -> None:
        """What has come up since the last time goes into one message."""
        if news := await self.store.read(self._news):
            await self.store.write(self._announce, news)

    def _news(self, tx: Transaction) -> dict[str, str]:
        found = attention.find(tx, LOOKED_AT)
        if tx.now < self.started_at + REFRESH_SECONDS:
            # Any long stop leaves the sources stale, and the first refresh mends that.
            tried = [s for s in found.sources if (s.succeeded_at or math.inf) > self.started_at]
            found = replace(found, sources=tried)
        concerns = found.concerns()
        lines = [*self._caps(tx), *((each.key, each.summary) for each in concerns if each.key)]
        if (missed_at := missed.last(tx)) > tx.now - DAY:
            lines.append((f"missed:{missed_at // DAY}", MISSED))
        news = {f"{ALERT}:{key}": line for key, line in lines}
        told = {
            row[0] for row in tx.rows(f"SELECT key FROM jobs WHERE key IN ({marks(news)})", *news)
        }
        return {key: line for key, line in news.items() if key not in told}

    def _caps(self, tx: Transaction) -> Iterator[tuple[str, str]]:
        for spend in glance.spend_today(tx):
            # Running calls hold their worst case, and will give most of it back.
            if (usd := spend.usd - in_flight(tx, spend.cap)) >= WARN_AT * spend.cap_usd:
                line = f"The cap {spend.cap} is at {dollars(usd)} of {dollars(spend.cap_usd)} today"
                yield f"cap:{spend.cap}:{spend.day}:{spend.cap_usd}", line
        used, allowed = limits.fullest(tx, self.slack)
        if used >= WARN_AT * allowed:
            who = "The team" if self.slack.max_per_day else "One person"
            line = f"{who} has asked {used:,} of the {allowed:,} questions allowed in 24 hours"
            yield f"questions:{tx.now // DAY}:{allowed}", line

    def _announce(self, tx: Transaction, news: dict[str, str]) -> None:
        tx.lock(ALERT)
        jobs = {
            job: line
            for key, line in news.items()
            if (job := inbox.use_up(tx, Submission(key, ALERT, ALERT), State.COMPLETED, ""))
        }
        if jobs:
            replies.announce(tx, next(iter(jobs)), self.channel, self._message([*jobs.values()]))

    def _message(self, lines: list[str]) -> str:
        listed = [re.sub(r"([\\`*_\[\]<>~])", r"\\\1", line) for line in lines[:LISTED]]
        if len(lines) > LISTED:
            listed.append(f"And {len(lines) - LISTED:,} more")
        where = f"Open the console: {self.console}/" if self.console else "Run `assistant status`."
        return "\n".join(
            ["**The assistant needs a person.**", *(f"- {x}." for x in listed), "", where]
        )
