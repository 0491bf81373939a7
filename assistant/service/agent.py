"""What a team adds to the assistant: its own instructions and tools."""

import importlib
import runpy
import sys
from collections.abc import Mapping
from pathlib import Path

from assistant.core.tools import Tool
from assistant.errors import Problem
from assistant.settings.model import AgentSettings

MAX_INSTRUCTIONS = 100_000  # bytes


def extras(settings: AgentSettings) -> tuple[str, list[Tool]]:
    file, module = settings.instructions_file, settings.tools_module
    return _instructions(file) if file else "", _tools(module) if module else []


def _instructions(file: Path) -> str:
    if file.stat().st_size > MAX_INSTRUCTIONS:
        raise Problem(f"ASSISTANT_INSTRUCTIONS_FILE: {file} is over {MAX_INSTRUCTIONS:,} bytes.")
    try:
        return file.read_text(encoding="utf-8-sig").strip()
    except (OSError, UnicodeError) as error:
        raise Problem(f"ASSISTANT_INSTRUCTIONS_FILE: can't read {file} as UTF-8: {error}") from None


def _tools(module: str) -> list[Tool]:
    try:
        names = _load(module)
    except Exception as error:
        raise Problem(f"ASSISTANT_TOOLS_MODULE: loading {module} raised {error!r}.") from error
    tools = {id(value): value for value in names.values() if isinstance(value, Tool)}
    if not tools:
        raise Problem(f"ASSISTANT_TOOLS_MODULE: {module} has no function marked with @tool.")
    return list(tools.values())


def _load(module: str) -> Mapping[str, object]:
    if module.endswith(".py"):
        return runpy.run_path(module)
    sys.path.append(str(Path.cwd()))
    return vars(importlib.import_module(module))
