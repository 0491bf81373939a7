"""The script against the real tools and the demo's requests."""

import pytest

from assistant.sandbox import BORA
from assistant.sandbox.demo.samples import write_samples


@pytest.fixture
async def ask(sandbox, service, cli, tmp_path):
    write_samples(tmp_path / "samples.jsonl")
    assert (await cli("desk", "import", "samples.jsonl")).exit_code == 0
    await service.start()

    async def ask(text, **options):
        return (await (await sandbox.mention(text, **options)).reply()).markdown

    return ask


async def test_the_script_answers_from_what_the_tools_gave_and_says_what_it_is(ask):
    urgent = await ask("Which requests are urgent?")
    assert "**3**" in urgent and "REQ-137" in urgent and "Scripted model" in urgent
    assert "Total: 40" in await ask("How many requests are open?")
    assert "Recorded reasons" in await ask("Why is REQ-137 urgent?")
    assert "REQ-135" in await ask("환불 요청 찾아줘")
    assert "REQ-133" in await ask("Find requests about webhook")
    assert "REQ-137" not in await ask("My urgent tickets", user=BORA)
    assert "`get_request` failed" in await ask("Show REQ-999")


async def test_the_script_drafts_from_a_solved_request_revises_and_never_sends(sandbox, ask):
    question = await sandbox.mention("Draft a reply to REQ-130")
    first = (await question.reply()).markdown
    assert "REQ-101" in first and "Full export" in first and "sorry" in first
    second = await ask("Make it shorter", thread=question)
    assert "Full export" in second and "sorry" not in second
    assert "I only draft" in await ask("Send it to the customer", thread=question)


async def test_a_plain_question_costs_one_call(sandbox, ask):
    assert "I can find requests" in await ask("Good morning")
    assert len(sandbox.model.requests) == 1
