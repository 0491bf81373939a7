"""The files of one commit. The contents API is avoided, because it follows symlinks."""

import base64
from dataclasses import dataclass
from typing import Any

from assistant.core.effects import Failed, Refused
from assistant.github.client import GitHub

MAX_FOLDERS = 200  # listed one by one, when the whole tree is too large for one reply


@dataclass(frozen=True, slots=True)
class Entry:
    mode: str
    sha: str
    size: int

    @property
    def is_file(self) -> bool:
        """Not a folder, a symlink or a submodule."""
        return self.mode in ("100644", "100755")

    @property
    def is_folder(self) -> bool:
        return self.mode.lstrip("0") == "40000"


class Tree:
    """Asks GitHub nothing until it is needed, and nothing twice."""

    def __init__(self, github: GitHub, repo: str, commit: str) -> None:
        self._github = github
        self._repo = repo
        self._commit = commit
        self._entries: dict[str, Entry] = {}
        self._whole: bool | None = None
        self._listed: set[str] = set()

    async def find(self, path: str) -> Entry | None:
        if self._whole is None:
            tree = await self._github.get(self._repo, f"git/trees/{self._commit}", recursive=1)
            self._keep("", tree)
            self._whole = not tree.get("truncated")
        if not self._whole and path not in self._entries:
            await self._list(path.rpartition("/")[0])
        return self._entries.get(path)

    async def content(self, entry: Entry) -> bytes:
        blob = await self._github.get(self._repo, f"git/blobs/{entry.sha}")
        return base64.b64decode(blob["content"])

    async def _list(self, folder: str) -> None:
        if folder in self._listed:
            return
        entry = await self.find(folder) if folder else Entry("040000", self._commit, 0)
        if entry and entry.is_folder:
            if len(self._listed) >= MAX_FOLDERS:
                raise Failed(Refused("too_many_folders"))
            listing = await self._github.get(self._repo, f"git/trees/{entry.sha}")
            self._keep(folder and f"{folder}/", listing)
            self._listed.add(folder)

    def _keep(self, prefix: str, tree: Any) -> None:
        for item in tree["tree"]:
            entry = Entry(item["mode"], item["sha"], item.get("size") or 0)
            self._entries[prefix + item["path"]] = entry
