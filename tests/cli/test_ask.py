import asyncio
import json

from assistant.core import inbox
from assistant.sandbox import Failure, Reply, tool_call


async def test_a_named_conversation_goes_on_and_an_unnamed_one_starts_afresh(cli, sandbox):
    sandbox.model.queue(tool_call("get_stats"), "None are open.", "Still none.", "Hello.")
    assert (await cli("ask", "-c", "mine", "How", "many?")).output == "None are open.\n"
    await cli("ask", "-c", "mine", "And now?")
    await cli("ask", "Hi")
    assert ["How many?" in json.dumps(r) for r in sandbox.model.requests[2:]] == [True, False]


async def test_a_failure_is_a_fixed_notice_and_an_exit_code(cli, sandbox):
    sandbox.model.queue(Failure(402, "The provider's own words"))
    result = await cli("ask", "Hello")
    assert (result.exit_code, "assistant resume" in result.output) == (1, True)
    assert "own words" not in result.output


async def test_the_service_and_the_terminal_never_recover_each_others_work(cli, sandbox, service):
    hold = sandbox.model.hold_next()
    asking = asyncio.create_task(cli("ask", "From the terminal"))
    await hold.reached()
    await service.start()
    held = sandbox.model.hold_next()
    question = await sandbox.mention("From Slack")
    await held.reached()
    await service.crash()
    hold.release()
    assert (await asking).exit_code == 0
    assert (await cli("ask", "Once more")).exit_code == 0
    assert (len(sandbox.model.requests), question.replies) == (3, [])
    await service.start()
    await question.reply()


async def test_an_answer_that_was_cut_says_so(cli, sandbox):
    sandbox.model.queue(Reply("It began", stop_reason="max_tokens"))
    assert "cut off" in (await cli("ask", "Hello")).output


async def test_no_terminal_pays_for_the_question_of_another(cli, sandbox, store):
    for key, delay in (("closed", -60), ("open", 0)):
        left = inbox.Submission(key, "agent:terminal", key, "Not yours")
        await store.write(inbox.accept, left, delay=delay)
    assert (await cli("ask", "Hello")).exit_code == 0
    assert "Not yours" not in json.dumps(sandbox.model.requests)
    assert await store.read(inbox.open_in_lane, "closed") == []
