"""The names behind ids, remembered for a while. An id stands in when Slack doesn't tell."""

import asyncio
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo

from assistant.core.effects import Done
from assistant.slack.api import CHANNEL, PERSON, Api

KNOWN_SECONDS, UNKNOWN_SECONDS = 3600, 60
MAX_AT_ONCE = 30
MAX_KEPT = 5_000


@dataclass(frozen=True)
class Named:
    name: str
    zone: tzinfo = UTC


class Names:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._look_ups: dict[str, asyncio.Task[Named]] = {}
        self._good_until: dict[str, float] = {}

    async def of(self, ids: Iterable[str]) -> dict[str, Named]:
        wanted = list(dict.fromkeys(filter(None, ids)))[:MAX_AT_ONCE]
        tasks = {one: self._task(one) for one in wanted}
        if waiting := [task for task in tasks.values() if not task.done()]:
            await asyncio.wait(waiting)  # which, if cancelled, leaves them to the others who wait
        return {one: task.result() for one, task in tasks.items()}

    def _task(self, one: str) -> asyncio.Task[Named]:
        if len(self._look_ups) > MAX_KEPT:
            self._look_ups.clear()
            self._good_until.clear()
        if one not in self._look_ups or self._good_until[one] < time.monotonic():
            self._good_until[one] = time.monotonic() + UNKNOWN_SECONDS
            self._look_ups[one] = asyncio.create_task(self._look_up(one))
        return self._look_ups[one]

    async def _look_up(self, one: str) -> Named:
        is_person = one[0] in "UW"
        call = (
            self._api.call(PERSON, user=one) if is_person else self._api.call(CHANNEL, channel=one)
        )
        match await call:
            case Done({"user": dict(found)} | {"channel": dict(found)}):
                self._good_until[one] = time.monotonic() + KNOWN_SECONDS
                name = str(found.get("real_name") or found.get("name") or one)
                return Named(" ".join(name.split())[:80], _zone(found.get("tz")))
        return Named(one)


def _zone(name: object) -> tzinfo:
    try:
        return ZoneInfo(str(name))
    except ValueError, LookupError, OSError:
        return UTC
