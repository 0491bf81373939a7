"""Where the data is. Not a `Group`: most commands need nothing else, and importing pydantic
would double the time that they take."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from assistant.settings.variables import Environment, secret

DATA_DIR, DATABASE_URL = "ASSISTANT_DATA_DIR", "ASSISTANT_DATABASE_URL"
DEFAULT_DATA_DIR = "data"


@dataclass(frozen=True)
class StoreSettings:
    data_dir: Path
    url: str | None = field(repr=False)

    @classmethod
    def load(cls, env: Environment) -> Self:
        # No shell has read .env. Path.expanduser would raise over a user that does not exist.
        folder = os.path.expanduser(env.get(DATA_DIR) or DEFAULT_DATA_DIR)  # noqa: PTH111
        return cls(Path(folder), secret(env, DATABASE_URL))
