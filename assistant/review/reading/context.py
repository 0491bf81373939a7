"""The reviewer's one tool, and the account of what it has shown."""

import asyncio
import hashlib
from collections import defaultdict
from collections.abc import Callable
from typing import Annotated

from pydantic import Field

from assistant.core.effects import Policy
from assistant.core.tools import Tool, ToolError, tool
from assistant.github.tree import Tree
from assistant.review.material.paths import Kind, Paths

READ_BYTES = 8 * 1024
MAX_FILES = 12
MAX_FILE_BYTES = 2**20

Line = Annotated[int, Field(ge=1)]


class Context:
    def __init__(self, head: Tree, paths: Paths, has_room: Callable[[int], bool]) -> None:
        """`has_room` says whether the budget can bear that many more bytes in this turn."""
        self._head = head
        self._paths = paths
        self._has_room = has_room
        self._files: dict[str, list[bytes]] = {}
        self._shown: defaultdict[str, set[int]] = defaultdict(set)
        self._hashes: set[bytes] = set()
        self._cut: set[str] = set()
        self._failed: set[str] = set()
        self._fresh_bytes = 0
        self._one_at_a_time = asyncio.Lock()  # or parallel reads could pass a limit together

    @property
    def tool(self) -> Tool:
        return tool(policy=Policy.READ)(self.read_context)

    @property
    def is_full(self) -> bool:
        return len(self._files) >= MAX_FILES

    def end_turn(self) -> bool:
        """Whether the turn made progress: it brought content that was not seen before."""
        fresh, self._fresh_bytes = self._fresh_bytes, 0
        return fresh > 0

    @property
    def limits(self) -> list[str]:
        # A path that could not be read is the model's text, so only its count is given.
        failed = len(self._failed)
        return [f"Only a part of {path} was read as context." for path in sorted(self._cut)] + (
            [f"Files that the model asked for and did not get: {failed}."] if failed else []
        )

    async def read_context(
        self, path: str, start_line: Line = 1, end_line: Line | None = None
    ) -> str:
        """Read a source or test file at the pull request's head: at most 8 KiB, with line numbers.

        `path` is from the repository's root. Give start_line to reach further into a long file.
        A read that would bring nothing new is refused.
        """
        path = path.removeprefix("./")
        if not self._shown.get(path):
            self._failed.add(path)  # until it has worked, however it ends
        async with self._one_at_a_time:
            lines = await self._lines(path)
            text = self._excerpt(path, lines, start_line, min(end_line or len(lines), len(lines)))
        self._failed.discard(path)
        return text

    async def _lines(self, path: str) -> list[bytes]:
        if path in self._files:
            return self._files[path]
        if (kind := self._paths.kind(path)) not in (Kind.SOURCE, Kind.TEST):
            raise ToolError(f"Only source and test files can be read. This one: {kind}.")
        if self.is_full:
            raise ToolError(f"No more than {MAX_FILES} files can be read.")
        entry = await self._head.find(path) if path.count("/") < 100 else None
        if not entry:
            raise ToolError("There is no such file at the head commit.")
        if not entry.is_file:
            raise ToolError("That is a folder, a symlink or a submodule.")
        if entry.size > MAX_FILE_BYTES:
            raise ToolError("That file is over 1 MiB.")
        if b"\0" in (content := await self._head.content(entry)):
            raise ToolError("That file is not text.")
        content = content.decode(errors="replace").encode()  # so that sizes are those that are sent
        self._files[path] = content.removesuffix(b"\n").split(b"\n") if content else []
        return self._files[path]

    def _excerpt(self, path: str, lines: list[bytes], first: int, last: int) -> str:
        if first > last:
            raise ToolError(f"That range is empty. The file has {len(lines)} lines.")
        taken: list[bytes] = []
        size = 0
        for number in range(first, last + 1):
            size += len(line := b"%d %s\n" % (number, lines[number - 1]))
            if size > READ_BYTES and taken:
                break
            taken.append(line[:READ_BYTES])
        numbers = range(first, first + len(taken))
        content = hashlib.sha256(b"\n".join(lines[first - 1 : numbers[-1]])).digest()
        if content in self._hashes or self._shown[path].issuperset(numbers):
            raise ToolError("That content has been shown already.")
        text = b"".join(taken).decode(errors="ignore")  # a long line may be cut inside a character
        if not self._has_room(self._fresh_bytes + len(text.encode())):
            self._failed.add(path)
            raise ToolError("The review's budget has no room for more. Give your answer.")
        self._hashes.add(content)
        self._shown[path].update(numbers)
        self._fresh_bytes += len(text.encode())
        if len(self._shown[path]) == len(lines) and text.endswith("\n"):
            self._cut.discard(path)
        elif size > READ_BYTES:
            self._cut.add(path)
        return f"Lines {first} to {numbers[-1]} of {len(lines)}:\n{text}"
