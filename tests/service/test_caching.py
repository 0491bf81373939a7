"""The prompt cache, with the real instructions, tools and Slack messages."""

import pytest

from assistant.desk.builtin.importing import import_requests
from assistant.desk.request import Request
from assistant.sandbox import Reply, thinking, tool_call


@pytest.mark.parametrize("uses_tools", [False, True])
async def test_twenty_turns_send_nine_tenths_of_their_input_as_a_cached_prefix(
    service, sandbox, store, uses_tools
):
    body = "The export stops after a minute and gives no file. " * 20
    await import_requests(store, [Request(f"R-{n}", "Export fails", body) for n in range(20)])
    await service.start()
    root = None
    for n in range(20):
        if uses_tools:
            sandbox.model.queue(Reply(thinking(), tool_call("get_request", item_id=f"R-{n}")))
        sandbox.model.queue(Reply(thinking(), "An answer of usual length. " * 25))
        question = await sandbox.mention(f"What does R-{n} need from us?", thread=root)
        root = root or question
        await question.reply()
    usages = sandbox.model.usages
    read = sum(usage["cache_read_input_tokens"] for usage in usages)
    fresh = sum(usage["input_tokens"] + usage["cache_creation_input_tokens"] for usage in usages)
    print(f"cached: {read / (read + fresh):.1%}")
    assert (len(usages), sandbox.model.rejections) == (20 + 20 * uses_tools, [])
    assert read / (read + fresh) >= 0.9
