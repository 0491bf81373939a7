"""The variables as they were given: the process's, those in .env, and secrets in files."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol, Self

from dotenv.parser import parse_stream

from assistant.errors import Problem

type Environment = Mapping[str, str]


class SettingsError(Problem):
    def __init__(self, problems: list[str]) -> None:
        super().__init__("\n".join(["The settings need fixing:", *(f"  - {p}" for p in problems)]))
        self.problems = problems


class Loadable(Protocol):
    @classmethod
    def load(cls, env: Environment) -> Self:
        """Raises SettingsError with every problem."""


def environment() -> Environment:
    """The process's variables over those in ./.env. An empty one counts as unset."""
    layers = (_read_env_file(Path(".env")), os.environ)
    return {name: v.strip() for layer in layers for name, v in layer.items() if v.strip()}


def secret(env: Environment, name: str) -> str | None:
    """What is in the file that NAME_FILE names, or else the variable itself."""
    if not (path := env.get(f"{name}_FILE")):
        return env.get(name) or None
    try:
        value = Path(path).read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeError) as error:  # never the path, which may be the secret itself
        raise SettingsError([f"{name}_FILE: can't read it ({type(error).__name__})"]) from None
    if not value:  # taken as unset, an empty database URL would start a new SQLite database
        raise SettingsError([f"{name}_FILE: the file is empty"])
    return value


def _read_env_file(path: Path) -> dict[str, str]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            lines = list(parse_stream(file))
    except FileNotFoundError, IsADirectoryError:  # a virtual environment may have that name
        return {}
    except OSError as error:
        raise SettingsError([f"{path}: can't read it ({error.strerror})"]) from None
    except UnicodeError:
        raise SettingsError([f"{path}: save it as UTF-8"]) from None
    # Passing over a line would put a default in the place of somebody's limit.
    if faulty := [line.original for line in lines if line.error]:
        numbers = (n + text.removesuffix(text.lstrip()).count("\n") for text, n in faulty)
        advice = "write NAME=value, with any quotes closed"
        raise SettingsError([f"{path}, line {number}: {advice}" for number in numbers])
    return {line.key: line.value or "" for line in lines if line.key}
