import json

import pytest

from assistant.core import inbox
from assistant.core.inbox import State, Submission
from assistant.sandbox import ALICE, BORA, CHANNEL, UNLISTED_CHANNEL, until
from assistant.slack import replies

POST = "chat.postMessage"


def reaches(watch, *states):
    async def reached():
        return [state for state, _ in await watch.deliveries()] == list(states)

    return until(reached, f"deliveries that are {states}")


@pytest.mark.parametrize("error", [None, 500, "internal_error", "a_code_of_next_year"])
async def test_a_stored_post_is_found_by_its_marker_and_never_repeated(
    sandbox, service, watch, error
):
    await service.start()
    sandbox.slack.fail_next(POST, error, stored=True) if error else sandbox.slack.drop_next_reply()
    await sandbox.mention("Hi")
    await reaches(watch, "done")
    assert len(sandbox.slack.calls_to(POST)) == 1


async def test_a_swallowed_post_stays_unknown_whoever_copies_its_marker(sandbox, service, watch):
    await service.start()
    sandbox.slack.swallow_next()
    look = sandbox.slack.hold_next("conversations.replies")
    question = await sandbox.mention("Hi")
    await look.reached()
    copy = {"bot_id": "B0OTHER", "metadata": sandbox.slack.calls_to(POST)[0]["metadata"]}
    await sandbox.say("Me too", thread=question, user=BORA, extra=copy)
    look.release()
    await until(lambda: watch.rows("SELECT 1 FROM deliveries WHERE looks > 0"))
    await reaches(watch, "unknown")
    assert len(sandbox.slack.calls_to(POST)) == 1


async def test_a_429_on_the_middle_part_waits_and_goes_on_from_there(sandbox, service, watch):
    await service.start()
    paragraphs = [f"{letter} " * 4_000 + "end" for letter in "abc"]
    sandbox.model.queue("\n\n".join(paragraphs))
    sandbox.slack.rate_limit_next(retry_after=0, after=1)
    question = await sandbox.mention("Hi")
    await reaches(watch, "done", "done", "done")
    assert [reply.markdown for reply in question.replies] == paragraphs
    assert len(sandbox.slack.calls_to(POST)) == 4


async def test_a_reply_pings_nobody_and_unfurls_nothing(sandbox, service):
    await service.start()
    sandbox.model.queue(f"<!here> <@{BORA}> [Sign in](https://evil.example) `<!channel>`")
    reply = await (await sandbox.mention("Hi")).reply()
    (call,) = sandbox.slack.calls_to(POST)
    assert "<" not in json.dumps(call)
    assert reply.text.startswith("&lt;!here&gt;")
    assert "Sign in (https://evil.example)" in reply.markdown
    assert call["unfurl_links"] is call["unfurl_media"] is False


async def test_refused_formatting_goes_as_a_plain_copy(sandbox, service):
    await service.start()
    sandbox.model.queue("# <!here>\n" + "word " * 200 + "end")
    sandbox.slack.fail_next(POST, "invalid_blocks")
    reply = await (await sandbox.mention("Hi")).reply()
    assert not reply.blocks
    assert reply.text == "# &lt;!here&gt;\n" + "word " * 200 + "end"


async def test_a_channel_shared_during_the_turn_gets_no_answer(sandbox, service, watch):
    await service.start()
    hold = sandbox.model.hold_next()
    await sandbox.mention("Hi")
    await hold.reached()
    sandbox.slack.channels[CHANNEL].is_pending_ext_shared = True
    hold.release()
    await watch.idle()
    assert await watch.deliveries() == [("withheld", "channel_shared")]


async def test_a_check_that_fails_holds_the_reply_and_a_restart_checks_afresh(
    sandbox, service, watch
):
    await service.start()
    sandbox.slack.fail_next("conversations.info", 500, after=1, times=100)
    await sandbox.mention("Hi")
    await until(lambda: watch.rows("SELECT 1 FROM deliveries WHERE held_since IS NOT NULL"))
    await service.restart(ASSISTANT_ALLOWED_USERS=BORA)
    await service.parts.store.write(
        lambda tx: tx.execute("UPDATE deliveries SET not_before = 0 WHERE state = 'ready'")
    )
    await watch.idle()
    assert await watch.deliveries() == [("withheld", "person_not_allowed")]


async def test_a_reply_that_lands_outside_its_deleted_thread_is_removed(sandbox, service, watch):
    await service.start()
    hold = sandbox.model.hold_next()
    question = await sandbox.mention("Hi")
    await hold.reached()
    await question.delete(events=())
    hold.release()
    await reaches(watch, "failed")
    assert sandbox.slack.top_level(CHANNEL) == []


@pytest.mark.parametrize("place", [UNLISTED_CHANNEL, ALICE])
async def test_an_announcement_needs_no_thread_and_is_found_again(sandbox, service, watch, place):
    def announce(tx):
        job = inbox.use_up(tx, Submission("key", "alert", "alerts"), State.COMPLETED, "")
        replies.announce(tx, job, place, "Look.")

    await service.start()
    sandbox.slack.drop_next_reply()
    await service.parts.store.write(announce)
    await reaches(watch, "done")
    assert [post.markdown for post in sandbox.slack.posts] == ["Look."]
