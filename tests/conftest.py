"""The real store, SDKs and service, against the sandbox."""

import asyncio
import gc
import os
import ssl
from contextlib import AsyncExitStack
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings as hypothesis_settings

from assistant.cli import main
from assistant.core import pump
from assistant.model.claude import open_claude
from assistant.sandbox import Sandbox
from assistant.service.app import running
from assistant.settings.model import ModelSettings
from assistant.settings.service import Settings
from assistant.settings.store import StoreSettings
from assistant.store.connect import open_store

pytest_plugins = ["tests.databases"]

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test sees the developer's own settings, or waits long for a poll."""
    for name in list(os.environ):
        if name.startswith(("ASSISTANT_", "SLACK_", "ANTHROPIC_", "GITHUB_", "ZENDESK_")):
            monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pump, "POLL_SECONDS", 0.02)
    # Loading the certificates takes longer than most tests, and the sandbox has no TLS.
    monkeypatch.setattr(ssl.SSLContext, "load_verify_locations", lambda *args, **kwargs: None)


@pytest.fixture
def shared():
    """Other projects' recordings, where they lie beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "fixtures"
    if not folder.is_dir():
        pytest.skip("../shared/fixtures is absent")
    return folder


@pytest.fixture
async def sandbox():
    async with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def env(sandbox, tmp_path, database):
    """The service's settings. Change them before it starts."""
    return sandbox.environment(tmp_path / "data") | database


@pytest.fixture
async def store(tmp_path, database):
    """The service's database, as another process would open it."""
    settings = StoreSettings.load(database)
    async with open_store(tmp_path / "data", settings.url) as store:
        yield store


@pytest.fixture
async def model(env):
    async with open_claude(ModelSettings.load(env)) as model:
        yield model


class Service:
    """The whole service, in this process."""

    def __init__(self, env):
        self.env = env
        self._stack = AsyncExitStack()

    async def start(self, **changes):
        self.env.update(changes)
        self.parts = await self._stack.enter_async_context(running(Settings.load(self.env)))
        return self

    async def crash(self):
        await self._stack.aclose()

    async def restart(self, **changes):
        await self.crash()
        await self.start(**changes)


@pytest.fixture
async def service(env):
    """Not yet started: `await service.start(NAME="value")`."""
    service = Service(env)
    yield service
    await service.crash()


@pytest.fixture
def cli(env):
    """`await cli("deliveries", "list")` gives click's result."""

    async def run(*args, input=None, **changes):
        return await asyncio.to_thread(
            CliRunner().invoke,
            main,
            [str(arg) for arg in args],
            env=env | changes,
            input=input,
            catch_exceptions=False,
        )

    return run


def pytest_collection_finish():
    gc.freeze()  # the SDKs' objects live for good, and each full collection would walk them all
