"""Calls a user's function so that, whatever it does, the service goes on."""

import asyncio
import inspect
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from functools import partial
from threading import Thread
from typing import Any


async def invoke(function: Callable[..., Any], /, *args: object, **kwargs: object) -> Any:
    """Calls a sync or async function exactly once, without blocking the event loop."""
    # In a task of its own: a bare `except:` there must not swallow a deadline or a shutdown.
    task = asyncio.create_task(_call(partial(function, *args, **kwargs)))
    try:
        await asyncio.wait([task])
    finally:
        task.cancel()
    if task.cancelled():  # by something that it awaited, which must not cancel the job
        raise RuntimeError("The function was cancelled.")
    return task.result()


async def _call(call: Callable[[], Any]) -> Any:
    try:
        result = call() if inspect.iscoroutinefunction(call) else await _on_own_thread(call)
        return await result if inspect.isawaitable(result) else result
    except SystemExit as error:  # as from a script's main(); it would end the event loop
        raise RuntimeError("The function called exit().") from error


async def _on_own_thread(call: Callable[[], Any]) -> Any:
    """A call that hangs would use up a pool's threads, and keep the process from ending."""
    future: Future[Any] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(call())
        except StopIteration as error:  # which asyncio can't hand on
            future.set_exception(RuntimeError(error))
        except BaseException as error:
            future.set_exception(error)

    Thread(target=copy_context().run, args=[run], daemon=True).start()
    return await asyncio.wrap_future(future)
