"""Locks that the operating system gives up when their process dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from assistant.store.transaction import StoreError


class FileLock:
    def __init__(self, path: Path) -> None:
        try:
            self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        except OSError as error:
            raise StoreError(
                f"Can't write to {path}: {error.strerror}. Run this as the data folder's owner."
            ) from None

    def try_acquire(self) -> bool:
        try:
            fcntl.flock(self._descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def release(self) -> None:
        fcntl.flock(self._descriptor, fcntl.LOCK_UN)

    def close(self) -> None:
        os.close(self._descriptor)


@contextmanager
def sole_service(data_dir: Path) -> Iterator[None]:
    """Held by `serve`, and by commands that need it to be stopped."""
    with closing(FileLock(data_dir / "serve.lock")) as lock:
        if not lock.try_acquire():
            raise StoreError(
                f"`assistant serve` is already running on the data folder {data_dir}. Stop it"
                " first, or set ASSISTANT_DATA_DIR to another folder."
            )
        yield
