from assistant.sandbox import BORA, STRANGER, Hold, Reply, tool_call, until
from assistant.slack import progress


async def test_stop_ends_the_turn_at_once_and_says_what_was_saved(sandbox, service, watch):
    await service.start(ASSISTANT_MAX_PENDING="2")
    await watch.fill_desk()
    hold = Hold()
    save = tool_call("save_draft", item_id="REQ-1", body_md="Dear Jo")
    sandbox.model.queue(save, Reply("Too late.", hold=hold), "Fine.")
    question = await sandbox.mention("Draft one")
    await hold.reached()
    await sandbox.say("And another", thread=question)
    await sandbox.say("stop", thread=question, user=STRANGER)
    assert [state for state, _ in await watch.jobs()] == ["running", "queued"]
    stop = await sandbox.say("Stop!", thread=question)
    notice = (await stop.reply()).markdown
    assert notice.startswith("Stopped. This had already been saved:")
    assert "version 1 · not sent\n\nDear Jo" in notice
    hold.release()
    later = await sandbox.say("Go on", thread=question)
    await stop.deliver(retry=1)
    assert (await later.reply()).markdown == "Fine."
    assert (len(question.replies), len(sandbox.model.requests)) == (2, 3)


async def test_stop_outside_a_thread_ends_only_ones_own_questions(sandbox, service, watch):
    await service.start()
    sandbox.model.hold_next(times=2)
    await sandbox.mention("Mine")
    await sandbox.mention("Hers", user=BORA)
    reply = await (await sandbox.mention("중지")).reply()
    assert reply.markdown == "중지했습니다. 저장된 초안은 없습니다."
    assert [state == "aborted" for state, _ in await watch.jobs()] == [True, False, False]
    assert "Nothing is running" in (await (await sandbox.mention("stop")).reply()).markdown


async def test_help_needs_no_model_and_no_room(sandbox, service):
    await service.start(ASSISTANT_MAX_PENDING="1")
    hold = sandbox.model.hold_next()
    question = await sandbox.mention("Hi")
    await hold.reached()
    answer = (await (await sandbox.say("help", thread=question)).reply()).markdown
    for words in ("**I can't** send", "49 of 50", "The desk"):
        assert words in answer
    assert "50개 중 50개" in (await (await sandbox.mention("도움말", user=BORA)).reply()).markdown
    assert len(sandbox.model.requests) == 1


async def test_a_slow_turn_shows_a_reaction_until_any_way_out(sandbox, service, monkeypatch):
    monkeypatch.setattr(progress, "AFTER_SECONDS", 0)
    monkeypatch.setattr(progress, "BUSY_SECONDS", 0.01)
    await service.start()
    for way_out in ("answer", "stop", "crash"):
        hold = sandbox.model.hold_next()
        question = await sandbox.mention("Hi")
        reactions = question.message.reactions
        await hold.reached()
        await until(lambda reactions=reactions: reactions == ["eyes"])
        if way_out == "stop":
            await sandbox.say("stop", thread=question)
        if way_out == "crash":
            monkeypatch.setattr(progress, "AFTER_SECONDS", 60)
            await service.restart()
        hold.release()
        await question.reply()
        await until(lambda reactions=reactions: not reactions)


async def test_a_reaction_that_hangs_does_not_delay_the_reply(sandbox, service, monkeypatch):
    monkeypatch.setattr(progress, "AFTER_SECONDS", 0)
    await service.start()
    reaction, turn = sandbox.slack.hold_next("reactions.add"), sandbox.model.hold_next()
    question = await sandbox.mention("Hi")
    await reaction.reached()
    turn.release()
    await question.reply()
    reaction.release()
    await until(lambda: sandbox.slack.calls_to("reactions.remove"))
    await until(lambda: not question.message.reactions)
