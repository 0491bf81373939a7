import anthropic
import pytest

from assistant.sandbox import API_KEY, Failure, Reply, Sandbox, thinking, tool_call

MARK = {"cache_control": {"type": "ephemeral"}}


@pytest.fixture
async def model():
    async with Sandbox() as sandbox:
        yield sandbox.model


@pytest.fixture
async def ask(model):
    async with anthropic.AsyncAnthropic(
        api_key=API_KEY, base_url=model.url, max_retries=0
    ) as client:

        async def ask(*contents, **options):
            messages = [
                {"role": ("user", "assistant")[index % 2], "content": content}
                for index, content in enumerate(contents)
            ]
            async with client.messages.stream(
                model="claude-sonnet-5-6", max_tokens=100, messages=messages, **options
            ) as stream:
                return await stream.get_final_message()

        yield ask


def replayed(message):
    return [block.to_dict() for block in message.content]


async def test_the_real_sdk_reads_every_kind_of_block(model, ask):
    model.queue(Reply(thinking("hm"), "Looking.", tool_call("get_request", item_id="7")))
    message = await ask("Hello")
    thought, text, call = message.content
    assert (thought.thinking, text.text, call.input) == ("hm", "Looking.", {"item_id": "7"})
    assert message.stop_reason == "tool_use"


async def test_a_tool_call_without_its_result_is_refused(model, ask):
    with pytest.raises(anthropic.BadRequestError, match="without `tool_result`"):
        await ask("Hello", [tool_call("get_stats")], "And now?")
    assert len(model.rejections) == 1


async def test_an_empty_text_and_a_fifth_breakpoint_are_refused(ask):
    with pytest.raises(anthropic.BadRequestError, match="non-whitespace"):
        await ask(" ")
    with pytest.raises(anthropic.BadRequestError, match="maximum of 4"):
        await ask([{"type": "text", "text": "a"} | MARK] * 5)


async def test_thinking_holds_only_under_its_prefix_and_without_a_gap(model, ask):
    turns = ["one"]
    for word in ("two", "three", "four"):
        model.queue(Reply(thinking(word), "Yes."))
        turns += [replayed(await ask(*turns, system="A")), word]

    def without_thinking(turn):
        return [*turns[:turn], turns[turn][1:], *turns[turn + 1 :]]

    await ask(*without_thinking(1), system="A")
    await ask(*without_thinking(5), system="A")
    with pytest.raises(anthropic.BadRequestError, match="signature"):
        await ask(*without_thinking(3), system="A")
    with pytest.raises(anthropic.BadRequestError, match="signature"):
        await ask(*turns, system="B")


async def test_a_marked_prefix_is_written_once_and_then_read(ask):
    system = [{"type": "text", "text": "rule " * 1000} | MARK]
    first, second = [(await ask(text, system=system)).usage for text in ("a", "b")]
    assert first.cache_read_input_tokens == second.cache_creation_input_tokens == 0
    assert second.cache_read_input_tokens == first.cache_creation_input_tokens > 1000


async def test_no_tool_is_called_when_none_is_allowed(model, ask):
    model.queue(Reply("Done.", tool_call("get_stats")))
    message = await ask("Hello", tool_choice={"type": "none"})
    assert [block.type for block in message.content] == ["text"]


async def test_each_way_to_fail_reaches_the_sdk(model, ask):
    model.queue(
        Failure(429, headers={"retry-after": "3"}),
        Reply("abcd", error="overloaded_error"),
        Reply("abcd", reset=True),
        Reply("abcd", cut=True),
    )
    with pytest.raises(anthropic.RateLimitError):
        await ask("Hello")
    with pytest.raises(anthropic.APIStatusError, match="overloaded_error"):
        await ask("Hello")
    with pytest.raises(anthropic.APIConnectionError):
        await ask("Hello")
    cut = await ask("Hello")
    assert (cut.stop_reason, cut.content[0].text) == (None, "ab")
