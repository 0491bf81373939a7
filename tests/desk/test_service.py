"""The desk inside the whole service, from a source to a reply in Slack."""

import json

from assistant.sandbox import free_port, tool_call, until
from assistant.sandbox.zendesk import Zendesk
from assistant.service import desk_server

TOKEN = "a-made-up-token-for-the-tests"


async def started_zendesk(sandbox):
    zendesk = Zendesk()
    zendesk.url = await sandbox.serve(zendesk.app)
    zendesk.add("Refund")
    return zendesk.environment()


def last_result(sandbox):
    return json.loads(sandbox.model.requests[-1]["messages"][-1]["content"][0]["content"])


async def test_the_service_reads_its_source_unasked(service, sandbox, builtin):
    async def mirrored():
        return (await builtin.stats()).get("total")

    zendesk = await started_zendesk(sandbox)
    await service.start(**zendesk)
    assert await until(mirrored) == 1


async def test_a_bot_without_the_sources_credentials_waits_for_its_desk(service, sandbox, tmp_path):
    port = free_port()
    await service.start(
        ASSISTANT_BACKEND_URL=f"http://127.0.0.1:{port}", ASSISTANT_BACKEND_TOKEN=TOKEN
    )
    sandbox.model.queue(tool_call("refresh_requests"), tool_call("list_requests"), "One is open.")
    question = await sandbox.mention("What is new?")
    assert question.statuses[0] == 200

    apart = {
        "ASSISTANT_DATA_DIR": str(tmp_path / "desk"),
        "ASSISTANT_DESK_PORT": str(port),
        "ASSISTANT_DESK_TOKEN": TOKEN,
    }
    async with desk_server.running(apart | await started_zendesk(sandbox)):
        assert "One is open." in (await question.reply()).markdown
    assert [item["title"] for item in last_result(sandbox)["items"]] == ["Refund"]
