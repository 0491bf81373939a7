import json

import pytest

from assistant.desk.builtin.importing import import_requests
from assistant.desk.request import Request
from assistant.sandbox import until


class Watch:
    """What the service has stored, and what the model was shown."""

    def __init__(self, sandbox, service):
        self._sandbox = sandbox
        self._service = service

    async def rows(self, sql):
        return await self._service.parts.store.read(lambda tx: [tuple(r) for r in tx.rows(sql)])

    async def jobs(self):
        return await self.rows("SELECT state, reason FROM jobs ORDER BY id")

    async def deliveries(self):
        return await self.rows("SELECT state, reason FROM deliveries ORDER BY id")

    async def _is_idle(self):
        return not await self.rows(
            "SELECT 1 FROM jobs WHERE ended_at IS NULL"
            " UNION SELECT 1 FROM deliveries WHERE state IN ('ready', 'delivering')"
            " UNION SELECT 1 FROM duties WHERE lease IS NOT NULL OR not_before = 0"
        )

    async def idle(self):
        """Waits until no job, reply or catch-up is under way."""
        await until(self._is_idle, "an idle service")

    @property
    def prompt(self):
        """The latest question, as the model got it."""
        return self._sandbox.model.requests[-1]["messages"][-1]["content"][-1]["text"]

    @property
    def history(self):
        return json.dumps(self._sandbox.model.requests[-1]["messages"], ensure_ascii=False)

    async def fill_desk(self):
        request = Request(key="REQ-1", title="Refund", link="https://desk.example/1")
        await import_requests(self._service.parts.store, [request])


@pytest.fixture
def watch(sandbox, service):
    return Watch(sandbox, service)
