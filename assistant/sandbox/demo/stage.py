"""Behind the demo's page: the service, the faults aimed at it, and its deliveries."""

import asyncio
import time
from collections import deque
from dataclasses import dataclass, field

from assistant.sandbox import Hold, Sandbox, ServiceProcess, until
from assistant.sandbox.serving import Json
from assistant.sandbox.slack.faults import POST

DOWN_SECONDS = 2.0  # long enough to see, and to ask something meanwhile
SETTLING_SECONDS = 6.0


@dataclass(frozen=True)
class Switch:
    label: str
    effect: str
    report: str


SWITCHES = {
    "lose": Switch(
        "Lose Slack’s reply",
        "The post arrives, but the service never hears so.",
        "Slack stored the post, then dropped the connection.",
    ),
    "swallow": Switch(
        "Swallow the post",
        "The post vanishes. To the service this looks the same.",
        "Slack dropped the connection and stored nothing.",
    ),
    "crash": Switch(
        "Kill the service mid-post",
        "SIGKILL while the post is on its way.",
        "The post was still on its way, and never arrived.",
    ),
}


@dataclass(frozen=True)
class Note:
    text: str
    at: float = field(default_factory=time.time)


class Stage:
    def __init__(self, sandbox: Sandbox, service: ServiceProcess) -> None:
        self.slack = sandbox.slack
        self.service = service
        self.up = True
        self.armed: str | None = None
        self.deliveries: list[Json] = []
        self.notes: deque[Note] = deque(maxlen=30)
        self._hold = Hold()
        self._stirred_at = 0.0
        self._reading = asyncio.Lock()

    @property
    def unknown(self) -> list[Json]:
        """Those that belong to a thread. The console has the rest."""
        return [one for one in self.deliveries if one["state"] == "unknown" and one["thread_ts"]]

    def note(self, text: str) -> None:
        self.notes.appendleft(Note(text))
        self.stir()

    def stir(self) -> None:
        """Deliveries may change soon. Reading them starts a process, so it is done only then."""
        self._stirred_at = time.monotonic()

    def flip(self, switch: str) -> None:
        """Arm a fault for the next post, or disarm it."""
        self.slack.clear_faults()
        self.armed = None if switch == self.armed else switch
        match self.armed:
            case "lose":
                self.slack.drop_next_reply()
            case "swallow":
                self.slack.swallow_next()
            case "crash":
                self._hold = self.slack.hold_next(swallowed=True)

    async def kill(self) -> None:
        if self.up:
            self.up = False
            await self.service.kill()
            self.note("The service was killed with SIGKILL.")

    async def decide(self, decision: str, delivery: str) -> None:
        done = await self.service.run("deliveries", decision, delivery)
        self.note(f"You ran: assistant deliveries {decision} {delivery} {done.stderr}")
        await self._read_deliveries()

    async def run(self) -> None:
        await asyncio.gather(self._supervise(), self._watch_posts(), self._watch_deliveries())

    async def _supervise(self) -> None:
        while True:
            await until(lambda: not self.service.running, within=float("inf"))
            self.up = False
            await asyncio.sleep(DOWN_SECONDS)
            await self.service.start()
            self.up = True
            self.note("The service is back, on the same data.")

    async def _watch_posts(self) -> None:
        while True:
            await until(lambda: self.armed and not self.slack.faults[POST], within=float("inf"))
            fired, self.armed = self.armed or "", None
            if fired == "crash":
                await self.kill()
                self._hold.release()
            self.note(SWITCHES[fired].report)

    async def _watch_deliveries(self) -> None:
        calls = 0
        while True:
            await asyncio.sleep(0.5)
            if calls != (calls := len(self.slack.calls_to(POST))):
                self.stir()
            if time.monotonic() < self._stirred_at + SETTLING_SECONDS:
                await self._read_deliveries()

    async def _read_deliveries(self) -> None:
        async with self._reading:
            before = set(map(_summary, self.deliveries))
            self.deliveries = await self.service.json("deliveries", "list")
        for delivery in reversed(self.deliveries):
            eventful = delivery["evidence"] or delivery["reason"] or delivery["resend_of"]
            if eventful and _summary(delivery) not in before:
                self.note(_summary(delivery))


def _summary(delivery: Json) -> str:
    by_evidence = delivery["evidence"] if delivery["state"] == "done" else ""
    return f"Delivery {delivery['id']} is {delivery['state']}. {by_evidence or ''}".strip()
