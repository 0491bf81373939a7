"""What a program needs to add tools, or to run agents of its own on the runtime."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from assistant.core.agent import Agent, Plan, Situation
from assistant.core.budget import Cap
from assistant.core.effects import Policy
from assistant.core.inbox import State
from assistant.core.runtime import Receipt, Runtime
from assistant.core.tools import Call, Tool, ToolError, tool
from assistant.core.transcript import Message
from assistant.model.claude import open_claude
from assistant.settings import Environment, environment
from assistant.settings.model import AgentSettings, ModelSettings
from assistant.settings.store import StoreSettings
from assistant.store.connect import open_store

__all__ = [
    "Agent",
    "Call",
    "Cap",
    "Message",
    "Plan",
    "Policy",
    "Receipt",
    "Runtime",
    "Situation",
    "State",
    "Tool",
    "ToolError",
    "open_runtime",
    "tool",
]


@asynccontextmanager
async def open_runtime(env: Environment | None = None) -> AsyncIterator[Runtime]:
    """Opens the database and the model that the settings name, with the service running or not."""
    env = environment() if env is None else env
    storage, daily = StoreSettings.load(env), AgentSettings.load(env).max_usd_per_day
    async with (
        open_claude(ModelSettings.load(env)) as model,
        open_store(storage.data_dir, storage.url) as store,
    ):
        yield Runtime(store, model, Cap("assistant", daily))
