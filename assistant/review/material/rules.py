"""The team's rules: REVIEW.md at the base commit, which a pull request can't change."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from assistant.github.client import unless_refused
from assistant.github.pulls import File
from assistant.github.tree import Tree

NAME = "REVIEW.md"
MAX_BYTES = 32 * 1024
MAX_FILES = 50


@dataclass
class Rules:
    texts: dict[str, str] = field(default_factory=dict)  # by path, the root's first
    limits: list[str] = field(default_factory=list)


async def read(base: Tree, changed: Iterable[File]) -> Rules:
    rules = Rules()
    if await unless_refused(_collect(base, _places(changed), rules)) is None:
        rules.limits.append(f"Not every {NAME} could be looked up at the base commit.")
    return rules


async def _collect(base: Tree, places: list[str], rules: Rules) -> Rules:
    room = MAX_BYTES
    for path in places:
        if not (entry := await base.find(path)):
            continue
        if not entry.is_file:
            rules.limits.append(f"The rules in {path} were left out: it is not a regular file.")
        elif entry.size > room or len(rules.texts) == MAX_FILES:
            rules.limits.append(f"The rules in {path} were left out: over 32 KiB or 50 files.")
        else:
            rules.texts[path] = (await base.content(entry)).decode("utf-8-sig", errors="replace")
            room -= entry.size
    return rules


def _places(changed: Iterable[File]) -> list[str]:
    folders = {""}
    for file in changed:
        for path in (file.filename, file.previous_filename or ""):
            while (path := path.rpartition("/")[0]) and f"{path}/" not in folders:
                folders.add(f"{path}/")
    return [folder + NAME for folder in sorted(folders, key=lambda f: (f.count("/"), f))]
