"""Writes .env.example and docs/settings.md from the code: python -m assistant.settings.reference"""

import textwrap
from annotationlib import get_annotations
from collections import defaultdict
from pathlib import Path

from pydantic import Field, SecretStr
from pydantic.fields import FieldInfo

from assistant.settings import store
from assistant.settings.desk import DeskServerSettings
from assistant.settings.group import Group, is_secret
from assistant.settings.service import GROUPS

ABOUT = """\
Settings come from the environment, or from a file `.env` in the working folder. The environment
wins, and an empty variable counts as unset. Lists are separated by commas. A secret may be given
as a file: put the file's path in the same name with `_FILE` added, which then wins. An address
that credentials go to must start with `https://`, unless it is on your own machine or network: a
private IP address, a name without a dot, or one that ends in `.local` or `.internal`."""
MADE_BY = "Made from the code by `python -m assistant.settings.reference`."


class _Storage(Group):
    """Describes what `StoreSettings` reads."""

    title = "Storage"

    data_dir: str = Field(
        store.DEFAULT_DATA_DIR,
        alias=store.DATA_DIR,
        description="The folder for the SQLite database.",
    )
    url: SecretStr | None = Field(
        None, alias=store.DATABASE_URL, description="A PostgreSQL URL, to use instead of SQLite."
    )


def sections() -> dict[str, dict[str, FieldInfo]]:
    """Every variable once, under the title of the first group that has it."""
    served = (group if issubclass(group, Group) else _Storage for group in GROUPS.values())
    groups: list[type[Group]] = [*served, DeskServerSettings]
    found: defaultdict[str, dict[str, FieldInfo]] = defaultdict(dict)
    seen = set()
    for group in groups:
        for name, field in sorted(group.model_fields.items(), key=lambda f: not f[1].is_required()):
            if field.alias and field.alias not in seen:
                seen.add(field.alias)
                owner = next(c for c in group.__mro__ if name in get_annotations(c))
                found[getattr(owner, "title", group.title)][field.alias] = field
    return found


def env_example() -> str:
    lines = [f"# {line}" for line in (MADE_BY, *ABOUT.splitlines())]
    for title, fields in sections().items():
        lines += ["", f"# ---- {title} ----"]
        for name, field in fields.items():
            lines += ["", *(f"# {line}" for line in textwrap.wrap(field.description or "", 98))]
            lines.append(f"{name}=" if field.is_required() else f"#{name}={_default(field)}")
    return "\n".join(lines) + "\n"


def manual() -> str:
    lines = [f"<!-- {MADE_BY} -->", "", "# Settings", "", ABOUT, ""]
    lines.append("A required setting is needed only by the feature under which it is listed.")
    for title, fields in sections().items():
        lines += ["", f"## {title}", "", "| variable | default | meaning |", "|---|---|---|"]
        for name, field in fields.items():
            default = "required" if field.is_required() else _default(field).join("``")
            secret = " Secret." if is_secret(field) else ""
            meaning = (field.description or "").replace("|", "\\|") + secret
            lines.append(f"| `{name}` | {default.replace('``', '')} | {meaning} |")
    return "\n".join(lines) + "\n"


def _default(field: FieldInfo) -> str:
    match field.get_default(call_default_factory=True):
        case None:
            return ""
        case bool(flag):
            return str(flag).lower()
        case tuple(items):
            return ",".join(map(str, items))
        case value:
            return str(value)


FILES = {".env.example": env_example, "docs/settings.md": manual}

if __name__ == "__main__":
    for path, make in FILES.items():
        Path(path).write_text(make())
