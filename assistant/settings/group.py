"""A group of settings, read from the environment and validated once."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, ClassVar, Self, TypeAlias

from dotenv import dotenv_values
from pydantic import (
    AfterValidator,
    AnyHttpUrl,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    SecretStr,
    TypeAdapter,
    ValidationError,
)

from assistant.errors import Problem

Environment: TypeAlias = Mapping[str, str]


class SettingsError(Problem):
    def __init__(self, problems: list[str]) -> None:
        super().__init__("\n".join(["The settings need fixing:", *(f"  - {p}" for p in problems)]))
        self.problems = problems


def environment() -> Environment:
    """The process's variables over those in ./.env. An empty one counts as unset."""
    try:
        layers = (dotenv_values(".env", interpolate=False, encoding="utf-8-sig"), os.environ)
    except OSError as error:
        raise SettingsError([f".env: can't read it ({error.strerror})"]) from None
    except UnicodeError:
        raise SettingsError([".env: save it as UTF-8"]) from None
    return {name: v.strip() for layer in layers for name, v in layer.items() if v and v.strip()}


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _check_url(value: str) -> str:
    TypeAdapter(AnyHttpUrl).validate_python(value)
    return value


Listed = BeforeValidator(_split)  # as in Annotated[tuple[str, ...], Listed]
Url: TypeAlias = Annotated[str, AfterValidator(_check_url)]


class Group(BaseModel):
    """A field `some_name` is `ASSISTANT_SOME_NAME` unless it has an alias.

    Each needs a description, which is its line in the reference. A secret may also be given as a
    file, in `…_FILE`.
    """

    model_config = ConfigDict(
        frozen=True,
        alias_generator=lambda name: f"ASSISTANT_{name.upper()}",
        defer_build=True,  # most commands need only one group
        allow_inf_nan=False,
    )
    title: ClassVar[str]

    @classmethod
    def conflicts(cls, env: Environment) -> Iterator[str]:
        """Problems that involve several variables. Read from `env`, to be named with the rest."""
        return iter(())

    @classmethod
    def load(cls, env: Environment) -> Self:
        values, problems = dict(env), []
        for field in cls.model_fields.values():
            secret = field.annotation in (SecretStr, SecretStr | None)
            if secret and field.alias and (path := env.get(f"{field.alias}_FILE")):
                try:
                    values[field.alias] = Path(path).read_text(encoding="utf-8-sig").strip()
                except (OSError, UnicodeError) as error:
                    problems.append(f"{field.alias}_FILE: can't read it ({type(error).__name__})")
        values = {name: value for name, value in values.items() if value}
        problems += cls.conflicts(values)
        try:
            group = cls.model_validate(values)
        except ValidationError as error:
            raise SettingsError([*cls._describe(error), *problems]) from None
        if problems:
            raise SettingsError(problems)
        return group

    @classmethod
    def _describe(cls, error: ValidationError) -> Iterator[str]:
        purposes = {field.alias: field.description for field in cls.model_fields.values()}
        for problem in error.errors():  # never the value, which may be a secret
            name = str(problem["loc"][0]) if problem["loc"] else cls.title
            if problem["type"] == "missing":
                yield f"{name} is not set. {purposes.get(name) or ''}".strip()
            else:
                yield f"{name}: {problem['msg'].removeprefix('Value error, ')}"
