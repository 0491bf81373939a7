"""Tools are plain typed functions. How one is called is fixed here, from its signature."""

import inspect
import re
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated, Any, get_type_hints, overload

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import from_json, to_json

from assistant.core import journal
from assistant.core.attempt import Attempt
from assistant.core.effects import Failed, Policy, Refused
from assistant.core.invoke import invoke
from assistant.core.transcript import Message

type Function = Callable[..., Any]
type Run = Callable[[Call], Awaitable[object]]


class ToolError(Failed):
    """Tells the model, in these words, that the tool did nothing."""

    def __init__(self, message: str) -> None:
        super().__init__(Refused(message))


@dataclass(frozen=True)
class Call:
    """Passed to a parameter of this type, which the model does not see."""

    key: str  # the same on every replay of this call: use it as the idempotency key
    message: Message  # the one being answered
    attempt: Attempt
    effect_id: int | None = None
    _steps: set[str] = field(default_factory=set, init=False, repr=False, compare=False)

    async def step(self, name: str, work: Function) -> Any:
        """Runs `work` and records its value as JSON. On a replay, gives that value instead."""
        if (effect_id := self.effect_id) is None:
            raise TypeError("Steps are for keyed tools.")
        if name in self._steps:  # it would pass for a replay, and its work be skipped
            raise ValueError(f"There is more than one step called {name!r}.")
        self._steps.add(name)
        value = await self.attempt.store.read(journal.step_value, effect_id, name)
        if value is None:
            try:
                value = result = to_json(await invoke(work), fallback=str).decode()
            except BaseException:
                self._steps.remove(name)  # the tool may try it again
                raise
            await self.attempt.commit(lambda tx: journal.record_step(tx, effect_id, name, result))
        return from_json(value)


@dataclass(frozen=True, eq=False)
class Tool:
    name: str
    description: str
    schema: Mapping[str, Any]
    # Checks the model's arguments (ToolError if they are bad) and gives the call to make.
    prepare: Callable[[Any], Run]
    policy: Policy = Policy.ONCE
    seconds: float = 30
    max_characters: int = 50_000

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", self.name):
            raise ValueError(f"Tool name {self.name!r} must be 1 to 64 letters, digits, _ or -.")
        if self.policy is Policy.PAID:
            raise ValueError(f"Tool {self.name} must be read, keyed or once.")


@overload
def tool(function: Function, /) -> Tool: ...
@overload
def tool(
    *, policy: Policy | str = ..., seconds: float = ..., max_characters: int = ...
) -> Callable[[Function], Tool]: ...
def tool(
    function: Function | None = None,
    /,
    *,
    policy: Policy | str = Tool.policy,
    seconds: float = Tool.seconds,
    max_characters: int = Tool.max_characters,
) -> Tool | Callable[[Function], Tool]:
    """Makes a tool of a function. Its docstring is what the model reads."""

    def register(function: Function) -> Tool:
        signature = _Signature(function)
        return Tool(
            function.__name__,
            inspect.getdoc(function) or "",
            signature.schema,
            signature.prepare,
            Policy(policy),
            seconds,
            max_characters,
        )

    return register(function) if function else register


class _NoTitles(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: object) -> bool:
        return False


class _Signature:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._types = get_type_hints(function, include_extras=True)
        self._parameters = list(inspect.signature(function).parameters.values())
        for p in self._parameters:
            if p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) or p.name not in self._types:
                raise TypeError(
                    f"Tool {function.__name__}: parameter '{p}' needs a type and a name of its own."
                )
        given = [p for p in self._parameters if self._types[p.name] is not Call]
        only = self._types[given[0].name] if len(given) == 1 else None
        self._takes_model = inspect.isclass(only) and issubclass(only, BaseModel)
        self._model: type[BaseModel] = only if only and self._takes_model else self._collect(given)
        self.schema = self._model.model_json_schema(schema_generator=_NoTitles)
        self.schema.pop("title", None)

    def _collect(self, parameters: list[inspect.Parameter]) -> type[BaseModel]:
        # Aliased, so that a parameter may be called `json`, `copy` or `schema`.
        fields: dict[str, Any] = {}
        for p in parameters:
            default = ... if p.default is p.empty else p.default
            details = default if isinstance(default, FieldInfo) else Field(default)
            fields[f"given_{p.name}"] = Annotated[self._types[p.name], details, Field(alias=p.name)]
        return create_model("Arguments", __config__=ConfigDict(extra="forbid"), **fields)

    def prepare(self, arguments: Any) -> Run:
        try:
            return partial(self._call, self._model.model_validate(arguments))
        except ValidationError as error:
            problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
            raise ToolError(f"Bad arguments. {'; '.join(problems)}") from None

    async def _call(self, given: BaseModel, call: Call) -> object:
        args: list[object] = []
        kwargs: dict[str, object] = {}
        for p in self._parameters:
            value: object = call
            if self._types[p.name] is not Call:
                value = given if self._takes_model else getattr(given, f"given_{p.name}")
            if p.kind is p.POSITIONAL_ONLY:
                args.append(value)
            else:
                kwargs[p.name] = value
        return await invoke(self._function, *args, **kwargs)
