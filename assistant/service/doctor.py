"""Checks the whole set-up. It posts nothing, pays nothing and creates no database."""

import os
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from assistant.core import budget
from assistant.core.effects import Done, Failed, Refused
from assistant.core.model import Request, Trouble
from assistant.core.text import counted
from assistant.core.transcript import Message
from assistant.desk.contract import Desk, Filters
from assistant.desk.remote import open_remote
from assistant.desk.source import Source
from assistant.errors import Problem
from assistant.model.claude import open_claude
from assistant.service.agent import extras
from assistant.service.desk import open_builtin
from assistant.service.sources import open_sources, open_tools
from assistant.settings import Environment, Loadable, SettingsError
from assistant.settings.desk import DeskSettings
from assistant.settings.mcp import McpSettings
from assistant.settings.model import AgentSettings, ModelSettings
from assistant.settings.service import Settings
from assistant.settings.slack import SlackSettings
from assistant.settings.sources import SourcesSettings
from assistant.settings.store import StoreSettings
from assistant.slack.checkup import Finding, check_slack
from assistant.slack.manifest import App
from assistant.store import Store, Transaction, facts
from assistant.store.connect import open_store
from assistant.store.sqlite import FILE_NAME

G = TypeVar("G", bound=Loadable)

MODEL_FIXES: dict[str, str] = {
    Trouble.UNAVAILABLE: "Your account has no such model. Correct its id.",
    Trouble.BILLING: "Add credit, or raise the spend limit, in the provider's console.",
    "http_401": "Copy ANTHROPIC_API_KEY again from the Claude Console.",
    "http_403": "Give the key, or the cloud's role, the right to use this model.",
}


async def findings(env: Environment) -> AsyncIterator[Finding]:
    """A group of settings that is faulty is named, and everything else is still checked."""
    try:
        Settings.load(env)
        yield Finding("Settings", "valid")
    except SettingsError as error:
        for problem in error.problems:
            yield Finding("Settings", problem, "Correct it in .env, or run `assistant init`.")
    if slack := _valid(SlackSettings, env):
        alerts = env.get("ASSISTANT_ALERT_CHANNEL", "")
        async for finding in check_slack(slack, App.configured(env), alerts):
            yield finding
    if model := _valid(ModelSettings, env):
        own = [channel.model for channel in slack.channels().values()] if slack else []
        for name in dict.fromkeys([model.model, *model.fallback_models, *filter(None, own)]):
            yield await check_model(model, name)
    async for finding in _storage(env):
        yield finding
    async for finding in _tools(env):
        yield finding


async def check_model(settings: ModelSettings, name: str) -> Finding:
    request = Request(name, "Answer.", (), False, [Message("Hello")], 10, 16)
    try:
        async with open_claude(settings) as model:
            outcome = await model.count_tokens(request)
    except Problem as problem:
        return Finding("Model", f"{name} can't be used", str(problem))
    if isinstance(outcome, Done):
        return Finding("Model", name)
    if isinstance(outcome, Refused):
        fix = MODEL_FIXES.get(outcome.reason, "Check the model's id and the credentials.")
        return Finding("Model", f"{name} is refused ({outcome.reason})", fix)
    fix = "Check the network and ANTHROPIC_BASE_URL, or try again."
    return Finding("Model", f"{name} can't be checked ({outcome.reason})", fix)


async def check_desk(env: Environment, store: Store, *, refresh: bool = False) -> list[Finding]:
    """The sources' states, and last the desk's own."""
    settings, sources = DeskSettings.load(env), SourcesSettings.load(env)
    found, so_far = [], ""
    opened: Sequence[Source] = ()
    desk: Desk
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        if settings.backend_url and settings.backend_token:
            token = settings.backend_token.get_secret_value()
            desk = await enter(open_remote(settings.backend_url, token))
        else:
            opened = await enter(open_sources(sources))
            desk = await enter(open_builtin(store, opened))
        for source in opened:
            try:
                await anext(source.pages(None), None)
                found.append(Finding("Source", source.name))
            except Failed as error:
                found.append(Finding("Source", f"{source.name} can't be read", str(error)))
        try:
            await desk.access()
            if refresh and opened and not any(finding.fix for finding in found):
                is_done = (await desk.refresh())["status"] == "done"
                so_far = "" if is_done else " so far; the service reads the rest"
            total = (await desk.requests(Filters(limit=1)))["total"]
        except Failed as error:
            fix = "Check ASSISTANT_BACKEND_URL and its token, or see `assistant desk --help`."
            return [*found, Finding("Desk", f"gives no access ({error})", fix)]
    if total or opened or settings.backend_url:
        return [*found, Finding("Desk", f"{counted(total, 'request')}{so_far}")]
    fix = "Connect a source with `assistant init`, or run `assistant desk import FILE`."
    return [Finding("Desk", "has no requests and no source", fix, serious=False)]


async def _storage(env: Environment) -> AsyncIterator[Finding]:
    if not (settings := _valid(StoreSettings, env)):
        return
    folder = settings.data_dir.absolute()
    async with AsyncExitStack() as stack:
        try:
            if settings.url or os.path.exists(folder / FILE_NAME):  # noqa: ASYNC240, PTH110
                store = await stack.enter_async_context(open_store(folder, settings.url))
                yield await store.write(_database, "PostgreSQL" if settings.url else str(folder))
            else:
                yield _new_folder(folder)
                empty = Path(stack.enter_context(TemporaryDirectory()))
                store = await stack.enter_async_context(open_store(empty))
        except Problem as problem:
            yield Finding("Database", "can't be used, so the desk is not checked", str(problem))
            return
        with suppress(SettingsError):  # named already
            for finding in await check_desk(env, store):
                yield finding


def _database(tx: Transaction, where: str) -> Finding:
    facts.put(tx, facts.PROBE, str(tx.now))
    facts.remove(tx, facts.PROBE)  # a new database must stay empty for `assistant db copy`
    if budget.halted_since(tx):
        fix = "Settle the billing problem, then run `assistant resume`."
        return Finding("Database", "records a billing halt", fix)
    return Finding("Database", f"{where} takes writes")


def _new_folder(folder: Path) -> Finding:
    nearest = next(place for place in (folder, *folder.parents) if os.path.exists(place))  # noqa: PTH110
    if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
        return Finding("Database", f"will be made in {folder}")
    fix = "Set ASSISTANT_DATA_DIR to a folder that the service's user may write to."
    return Finding("Database", f"can't be made in {folder}", fix)


async def _tools(env: Environment) -> AsyncIterator[Finding]:
    try:
        if agent := _valid(AgentSettings, env):
            extras(agent)
        if (mcp := _valid(McpSettings, env)) and mcp.servers:
            async with open_tools(mcp) as mounted:
                yield Finding("Tools", f"{len(mounted())} from MCP servers")
                for problem in mounted.problems():
                    yield Finding("Tools", problem, f"Check the server, and {mcp.mcp_config}.")
    except Problem as problem:
        yield Finding("Tools", "can't be loaded", str(problem))


def _valid(group: type[G], env: Environment) -> G | None:
    with suppress(SettingsError):
        return group.load(env)
    return None
