async def test_a_mention_is_answered_and_a_follow_up_continues_after_a_restart(sandbox, service):
    await service.start()
    sandbox.model.queue("Twelve.", "Three of them.")
    question = await sandbox.mention("How many are open?")
    assert (await question.reply()).markdown == "Twelve."
    await service.restart()
    follow_up = await sandbox.say("And urgent?", thread=question)
    assert (await follow_up.reply()).markdown == "Three of them."
    assert len(sandbox.model.requests[-1]["messages"]) == 3
