"""Checks the whole set-up. It posts nothing, pays nothing and creates no database."""

import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from assistant.core import budget
from assistant.core.checks import Check
from assistant.core.effects import Done, Failed, Refused
from assistant.core.model import Request, Trouble
from assistant.core.text import counted
from assistant.core.transcript import Message
from assistant.desk.contract import Filters
from assistant.errors import Problem
from assistant.github.client import open_github
from assistant.github.outcomes import explain
from assistant.model.claude import open_claude
from assistant.service.agent import extras
from assistant.service.desk import open_desk
from assistant.service.sources import open_tools
from assistant.settings import Environment, Loadable, SettingsError
from assistant.settings.desk import DeskSettings
from assistant.settings.mcp import McpSettings
from assistant.settings.model import AgentSettings, ModelSettings
from assistant.settings.review import ReviewSettings
from assistant.settings.service import Settings
from assistant.settings.slack import SlackSettings
from assistant.settings.sources import SourcesSettings
from assistant.settings.store import StoreSettings
from assistant.slack.checkup import check_slack
from assistant.slack.manifest import App
from assistant.store import Store, Transaction, facts
from assistant.store.connect import open_store
from assistant.store.sqlite import FILE_NAME

MODEL_FIXES: dict[str, str] = {
    Trouble.UNAVAILABLE: "Your account has no such model. Correct its id.",
    Trouble.BILLING: "Add credit, or raise the spend limit, in the provider's console.",
    "http_401": "Copy ANTHROPIC_API_KEY again from the Claude Console.",
    "http_403": "Give the key, or the cloud's role, the right to use this model.",
}


async def checks(env: Environment) -> AsyncIterator[Check]:
    """A group of settings that is faulty is named, and everything else is still checked."""
    try:
        Settings.load(env)
        yield Check("Settings", "valid")
    except SettingsError as error:
        for problem in error.problems:
            yield Check("Settings", problem, "Correct it in .env, or run `assistant init`.")
    if slack := _valid(SlackSettings, env):
        alerts = env.get("ASSISTANT_ALERT_CHANNEL", "")
        async for check in check_slack(slack, App.configured(env), alerts):
            yield check
    if model := _valid(ModelSettings, env):
        own = [channel.model for channel in slack.channels().values()] if slack else []
        for name in dict.fromkeys([model.model, *model.fallback_models, *filter(None, own)]):
            yield await check_model(model, name)
    if review := _valid(ReviewSettings, env):
        async for check in _repositories(review):
            yield check
    async for check in _storage(env):
        yield check
    async for check in _tools(env):
        yield check


async def check_model(settings: ModelSettings, name: str) -> Check:
    request = Request(name, "Answer.", (), False, [Message("Hello")], 10, 16)
    try:
        async with open_claude(settings) as model:
            outcome = await model.count_tokens(request)
    except Problem as problem:
        return Check("Model", f"{name} can't be used", str(problem))
    if isinstance(outcome, Done):
        return Check("Model", name)
    if isinstance(outcome, Refused):
        fix = MODEL_FIXES.get(outcome.reason, "Check the model's id and the credentials.")
        return Check("Model", f"{name} is refused ({outcome.reason})", fix)
    fix = "Check the network and ANTHROPIC_BASE_URL, or try again."
    return Check("Model", f"{name} can't be checked ({outcome.reason})", fix)


async def check_desk(env: Environment, store: Store, *, refresh: bool = False) -> list[Check]:
    """The sources' states, and last the desk's own."""
    settings, sources = DeskSettings.load(env), SourcesSettings.load(env)
    found, so_far = [], ""
    async with open_desk(store, settings, sources) as (desk, opened):
        for source in opened:
            try:
                await anext(source.pages(None), None)
                found.append(Check("Source", source.name))
            except Failed as error:
                found.append(Check("Source", f"{source.name} can't be read", str(error)))
        try:
            await desk.access()
            if refresh and opened and not any(check.fix for check in found):
                is_done = (await desk.refresh())["status"] == "done"
                so_far = "" if is_done else " so far; the service reads the rest"
            total = (await desk.requests(Filters(limit=1)))["total"]
        except Failed as error:
            fix = "Check ASSISTANT_BACKEND_URL and its token, or see `assistant desk --help`."
            return [*found, Check("Desk", f"gives no access ({error})", fix)]
    if total or opened or settings.backend_url:
        return [*found, Check("Desk", f"{counted(total, 'request')}{so_far}")]
    fix = "Connect a source with `assistant init`, or run `assistant desk import FILE`."
    return [Check("Desk", "has no requests and no source", fix, serious=False)]


async def _repositories(settings: ReviewSettings) -> AsyncIterator[Check]:
    try:
        async with open_github(settings) as github:
            for repo in settings.review_repos:
                try:
                    await github.get(repo, "pulls", per_page=1)
                    yield Check("Reviews", f"{repo} can be read")
                except Failed as error:
                    yield Check(
                        "Reviews", f"{repo} can't be read", f"GitHub: {explain(error.failure)}."
                    )
    except Problem as problem:
        yield Check("Reviews", "can't sign in to GitHub", str(problem))


async def _storage(env: Environment) -> AsyncIterator[Check]:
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
            yield Check("Database", "can't be used, so the desk is not checked", str(problem))
            return
        with suppress(SettingsError):  # named already
            for check in await check_desk(env, store):
                yield check


def _database(tx: Transaction, where: str) -> Check:
    facts.put(tx, facts.PROBE, str(tx.now))
    facts.remove(tx, facts.PROBE)  # a new database must stay empty for `assistant db copy`
    if budget.halted_since(tx):
        fix = "Settle the billing problem, then run `assistant resume`."
        return Check("Database", "records a billing halt", fix)
    return Check("Database", f"{where} takes writes")


def _new_folder(folder: Path) -> Check:
    nearest = next(place for place in (folder, *folder.parents) if os.path.exists(place))  # noqa: PTH110
    if nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK):
        return Check("Database", f"will be made in {folder}")
    fix = "Set ASSISTANT_DATA_DIR to a folder that the service's user may write to."
    return Check("Database", f"can't be made in {folder}", fix)


async def _tools(env: Environment) -> AsyncIterator[Check]:
    try:
        if agent := _valid(AgentSettings, env):
            extras(agent)
        if (mcp := _valid(McpSettings, env)) and mcp.servers:
            async with open_tools(mcp) as mounted:
                yield Check("Tools", f"{len(mounted())} from MCP servers")
                for problem in mounted.problems():
                    yield Check("Tools", problem, f"Check the server, and {mcp.mcp_config}.")
    except Problem as problem:
        yield Check("Tools", "can't be loaded", str(problem))


def _valid[G: Loadable](group: type[G], env: Environment) -> G | None:
    with suppress(SettingsError):
        return group.load(env)
    return None
