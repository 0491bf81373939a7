"""A group of settings, read from the environment and validated once."""

import re
from collections.abc import Iterator
from ipaddress import ip_address
from typing import Annotated, ClassVar, Self
from urllib.parse import urlsplit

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
from pydantic.fields import FieldInfo

from assistant.settings.variables import Environment, SettingsError, secret


def _split(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _check_url(value: str) -> str:
    TypeAdapter(AnyHttpUrl).validate_python(value)
    return value


def check_private(url: str) -> str:
    """Plain HTTP is for one's own machine or network."""
    parts = urlsplit(url)
    host = parts.hostname or ""
    try:
        is_own = ip_address(host).is_private
    except ValueError:
        is_own = "." not in host or host.endswith((".localhost", ".local", ".internal"))
    if parts.scheme != "https" and not is_own:
        raise ValueError("it must start with https://, because credentials go there")
    return url


def _check_token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]+", token.get_secret_value()):
        raise ValueError("it has a space or a character that no token has; copy it again")
    return token


FitsHeader = AfterValidator(_check_token)
Listed = BeforeValidator(_split)  # as in Annotated[tuple[str, ...], Listed]
Url = Annotated[str, AfterValidator(_check_url)]
ApiUrl = Annotated[Url, AfterValidator(check_private)]


def is_secret(field: FieldInfo) -> bool:
    return field.annotation in (SecretStr, SecretStr | None)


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
            if field.alias and is_secret(field):
                try:
                    values[field.alias] = secret(env, field.alias) or ""
                except SettingsError as error:
                    problems += error.problems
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
