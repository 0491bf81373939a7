"""Settings that are a TOML file."""

import tomllib
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from assistant.settings.variables import SettingsError


def read_toml[T](variable: str, path: Path, shape: type[T]) -> T:
    try:
        return TypeAdapter(shape).validate_python(tomllib.loads(path.read_text("utf-8-sig")))
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, fault['loc']))}: {fault['msg'].removeprefix('Value error, ')}"
            for fault in error.errors()
        ]
    except (OSError, ValueError) as error:
        problems = [f"can't read {path} as UTF-8 TOML ({error})"]
    raise SettingsError([f"{variable}: {p.replace('a valid tuple', 'a list')}" for p in problems])
