"""What commands need around them: an event loop, the store, and the operator's name."""

import asyncio
import functools
import getpass
import os
from collections.abc import Callable, Coroutine
from contextlib import AbstractAsyncContextManager
from typing import Any, Concatenate

from assistant.errors import Problem
from assistant.settings import environment
from assistant.settings.store import StoreSettings
from assistant.store import Store, Transaction
from assistant.store.connect import open_store
from assistant.store.sqlite import FILE_NAME


def in_event_loop[**P, T](command: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    @functools.wraps(command)
    def run(*args: P.args, **kwargs: P.kwargs) -> T:
        return asyncio.run(command(*args, **kwargs))

    return run


def configured_store(*, create: bool = False) -> AbstractAsyncContextManager[Store]:
    """Without `create`, a wrong folder is an error, and never an empty list that looks fine."""
    settings = StoreSettings.load(environment())
    if not (create or settings.url or (settings.data_dir / FILE_NAME).exists()):
        raise Problem(
            f"There is no database in {settings.data_dir.resolve()}. Set ASSISTANT_DATA_DIR to"
            " the service's data folder, or run this where its .env is."
        )
    return open_store(settings.data_dir, settings.url)


@in_event_loop
async def read[**P, T](
    work: Callable[Concatenate[Transaction, P], T], *a: P.args, **k: P.kwargs
) -> T:
    async with configured_store() as store:
        return await store.read(work, *a, **k)


@in_event_loop
async def write[**P, T](
    work: Callable[Concatenate[Transaction, P], T], *a: P.args, **k: P.kwargs
) -> T:
    async with configured_store() as store:
        return await store.write(work, *a, **k)


def operator() -> str:
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except OSError:  # a container's user may have no name
        return f"uid {os.getuid()}"
