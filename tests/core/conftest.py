import pytest

from assistant.api import Agent, Cap, Plan, Runtime


@pytest.fixture
def runtime(store, model):
    return Runtime(store, model, Cap("assistant", 20))


@pytest.fixture
def ask(runtime, sandbox):
    """Has an agent answer one message, and checks that the API accepted every request."""

    async def ask(text="Hello", *tools, conversation="c", rejections=0, **options):
        agent = Agent("test", options.pop("plan", lambda _: Plan("Help.")), tools, **options)
        async with runtime.running(agent):
            receipt = await runtime.dispatch(agent, conversation, text)
            receipt = await runtime.result(receipt.key)
        assert len(sandbox.model.rejections) == rejections, sandbox.model.rejections
        return receipt

    return ask


@pytest.fixture
def results(sandbox):
    """The tool results in the model's latest request."""
    return lambda: [
        block
        for message in sandbox.model.requests[-1]["messages"]
        for block in message["content"]
        if block["type"] == "tool_result"
    ]


@pytest.fixture
def query(store):
    return lambda sql, *values: store.read(lambda tx: [tuple(row) for row in tx.rows(sql, *values)])
