"""Chooses what of a diff the model sees, and says why the rest is left out."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from assistant.github.pulls import File
from assistant.review.material.paths import READABLE, Kind, Paths

MAX_BYTES = 128 * 1024
SMALLEST_PART = 4 * 1024  # of a file that does not fit whole
NO_PATCH = "GitHub gives no diff: binary, very large, empty or only renamed"
NO_ROOM = "over the 128 KiB of diff in a review"
IN_PART = "read only in part: over the 128 KiB of diff in a review"

_HUNK = re.compile(r"@@ -\d+(?:,\d+)? \+(\d+)(?:,(\d+))? @@")
_GENERATED = re.compile(r"^[ +]\W*(?:@generated\b|Code generated .* DO NOT EDIT)", re.MULTILINE)


@dataclass
class Selection:
    parts: list[str] = field(default_factory=list)
    whole: int = 0  # files
    unread: dict[str, str] = field(default_factory=dict)  # path, and why


def lines(patch: str) -> Iterator[tuple[int | None, str]]:
    """Each line of a patch, with its number in the new file if it is there."""
    number = end = 0
    for line in patch.removesuffix("\n").split("\n"):  # to git, a CR is part of a line
        if hunk := _HUNK.match(line):
            number = int(hunk[1])
            end = number + int(hunk[2] or 1)
            yield None, line
        elif number >= end or line.startswith(("-", "\\")):
            yield None, line
        else:
            yield number, line
            number += 1


def commentable(patch: str) -> dict[int, str]:
    """The lines on which GitHub takes an inline comment, with their text."""
    return {number: line[1:] for number, line in lines(patch) if number}


def select(files: Sequence[File], paths: Paths) -> Selection:
    selection, room = Selection(), MAX_BYTES
    readable: dict[Kind, list[File]] = {kind: [] for kind in READABLE}
    for file in files:
        kind = _kind(file, paths)
        if kind in readable and file.patch:
            readable[kind].append(file)
        else:
            selection.unread[file.filename] = NO_PATCH if kind in readable else kind.value
    for group in readable.values():
        too_large = []
        for file in group:
            if len(file.patch or "") < room and len(part := _numbered(file)) <= room:
                selection.parts.append(part.decode())
                selection.whole += 1
                room -= len(part)
            else:
                too_large.append(file)
                selection.unread[file.filename] = NO_ROOM
        if too_large and room >= SMALLEST_PART:
            part = _numbered(too_large[0])[:room].rpartition(b"\n")[0] + b"\n"
            if part.count(b"\n") > 2:  # more than its headings
                selection.parts.append(part.decode())
                selection.unread[too_large[0].filename] = IN_PART
                room -= len(part)
    return selection


def _kind(file: File, paths: Paths) -> Kind:
    if file.previous_filename and paths.kind(file.previous_filename) is Kind.SECRET:
        return Kind.SECRET
    kind, top = paths.kind(file.filename), (file.patch or "")[:400]
    starts_file = (hunk := _HUNK.match(top)) and hunk[1] == "1"
    return Kind.GENERATED if kind in READABLE and starts_file and _GENERATED.search(top) else kind


def _numbered(file: File) -> bytes:
    """Every line of code has a number or a sign in front, so none can pass for a heading."""
    origin = f" from {quoted(file.previous_filename)}" if file.previous_filename else ""
    heading = f"=== {quoted(file.filename)} ({file.status}{origin})\n"
    body = (
        f"{number} {line}\n" if number else f"{line}\n" for number, line in lines(file.patch or "")
    )
    return (heading + "".join(body)).encode(errors="replace")


def quoted(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
