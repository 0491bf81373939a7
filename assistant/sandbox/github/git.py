"""Just enough of git: commits of whole trees, ancestry and patches."""

import difflib
import hashlib
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from assistant.sandbox.serving import Json

SYMLINK, SUBMODULE, FOLDER = "120000", "160000", "040000"


@dataclass(frozen=True)
class Blob:
    content: bytes
    mode: str = "100644"

    @cached_property
    def sha(self) -> str:
        return hashlib.sha1(b"blob %d\0%s" % (len(self.content), self.content)).hexdigest()


type Changes = Mapping[str, str | bytes | Blob | None]  # None removes the file


@dataclass(frozen=True, eq=False)
class Commit:
    files: Mapping[str, Blob] = field(default_factory=dict)
    parents: tuple[Commit, ...] = ()
    sha: str = field(default_factory=lambda: secrets.token_hex(20))

    def then(self, changes: Changes, *merged: Commit) -> Commit:
        files = {**self.files, **changes}
        kept = {path: _blob(content) for path, content in files.items() if content is not None}
        return Commit(kept, (self, *merged))

    @property
    def history(self) -> list[Commit]:
        """Oldest first, and itself last."""
        older = (commit for parent in self.parents for commit in parent.history)
        return [*dict.fromkeys(older), self]

    def merge_base(self, other: Commit) -> Commit | None:
        theirs = set(other.history)
        return next((commit for commit in reversed(self.history) if commit in theirs), None)

    def to_json(self) -> Json:
        return {"sha": self.sha, "parents": [{"sha": parent.sha} for parent in self.parents]}


def changed_files(old: Commit, new: Commit) -> Iterator[Json]:
    for path in sorted(old.files.keys() | new.files.keys()):
        before, after = old.files.get(path), new.files.get(path)
        if before != after:
            status = "modified" if before and after else "added" if after else "removed"
            contents = [blob.content if blob else b"" for blob in (before, after)]
            patch = "" if any(b"\0" in content for content in contents) else _patch(*contents)
            yield {"filename": path, "status": status} | ({"patch": patch} if patch else {})


def new_lines(patch: str) -> set[int]:
    """The lines of the new file that lie in a hunk."""
    numbers: set[int] = set()
    for line in patch.split("\n"):
        if line.startswith("@@"):
            first, _, count = line.split()[2].partition(",")
            numbers.update(range(int(first), int(first) + int(count or 1)))
    return numbers


def _patch(old: bytes, new: bytes) -> str:
    before, after = (
        content.decode(errors="replace").removesuffix("\n").split("\n") if content else []
        for content in (old, new)
    )
    return "\n".join(list(difflib.unified_diff(before, after, lineterm=""))[2:])


def _blob(content: str | bytes | Blob) -> Blob:
    if isinstance(content, Blob):
        return content
    return Blob(content.encode() if isinstance(content, str) else content)
