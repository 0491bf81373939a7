"""Pull requests and their changes, as GitHub describes them."""

from collections.abc import AsyncIterator
from datetime import datetime
from typing import Annotated, Any
from urllib.parse import quote

from pydantic import BaseModel, Field

from assistant.github.client import GitHub, unless_refused

MAX_COMPARED_FILES = 300  # a comparison stops here without saying so

Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{7,64}$")]


class User(BaseModel):
    login: str


class Repository(BaseModel):
    full_name: str


class Commit(BaseModel):
    sha: Sha
    parents: list[Any] = []


class Branch(BaseModel):
    ref: str
    sha: Sha
    repo: Repository | None = None  # None once a fork is deleted


class Pull(BaseModel):
    number: int
    state: str
    draft: bool = False
    title: str = ""
    body: str | None = None
    html_url: str = ""
    user: User | None = None
    author_association: str = "NONE"
    base: Branch
    head: Branch
    changed_files: int = 0  # absent from lists
    updated_at: datetime | None = None

    @property
    def commits(self) -> tuple[str, str]:
        return self.base.sha, self.head.sha


class File(BaseModel):
    filename: str
    status: str
    previous_filename: str | None = None
    patch: str | None = None  # absent for binary and very large files


class Comparison(BaseModel):
    status: str
    merge_base_commit: Commit
    total_commits: int = 0
    commits: list[Commit] = []
    files: list[File] = []

    def only_adds_commits_to(self, sha: str) -> bool:
        """Whether `files` is all that happened since, with nothing merged in from elsewhere."""
        return (
            self.status == "ahead"
            and self.merge_base_commit.sha == sha
            and len(self.files) < MAX_COMPARED_FILES
            and len(self.commits) >= self.total_commits
            and all(len(commit.parents) < 2 for commit in self.commits)
        )


async def read(github: GitHub, repo: str, number: int) -> Pull:
    return Pull.model_validate(await github.get(repo, f"pulls/{number}"))


async def changed_since(github: GitHub, repo: str, since: datetime) -> AsyncIterator[Pull]:
    """The open ones."""
    async for page in github.pages(repo, "pulls", state="open", sort="updated", direction="desc"):
        for pull in map(Pull.model_validate, page.data):
            if pull.updated_at and pull.updated_at < since:
                return
            yield pull


async def files(github: GitHub, repo: str, number: int) -> list[File]:
    """At most 3,000. The list is tied to no commit, so read the pull request again afterwards."""
    pages = github.pages(repo, f"pulls/{number}/files")
    return [File.model_validate(file) async for page in pages for file in page.data]


async def compare(github: GitHub, repo: str, old: str, new: str) -> Comparison | None:
    """None if the two share no history, or one is gone."""
    found = await unless_refused(github.get(repo, f"compare/{old}...{new}"))
    return Comparison.model_validate(found) if found else None


async def may_write(github: GitHub, repo: str, login: str) -> bool | None:
    """None if GitHub won't tell us."""
    path = f"collaborators/{quote(login, safe='')}/permission"
    found = await unless_refused(github.get(repo, path))
    return found["permission"] in ("admin", "maintain", "write") if found else None
