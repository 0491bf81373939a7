"""A repository and its pull requests, with what people can do to them."""

import itertools
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime

from assistant.sandbox.github.git import Changes, Commit, changed_files
from assistant.sandbox.serving import Json, until

WRITER, READER, OUTSIDER = "alice", "rhea", "oscar"  # made-up people
ids = itertools.count(1_000)


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def user(login: str) -> Json:
    kind = "Bot" if login.endswith("[bot]") else "User"
    return {"login": login, "id": int.from_bytes(login.encode()) % 999_983, "type": kind}


class Repository:
    def __init__(self, name: str, announce: Callable[[str, Json], Awaitable[int]]) -> None:
        self.name = name
        self.announce = announce
        self.commits: dict[str, Commit] = {}
        self.main = self.keep(Commit())
        self.pulls: dict[int, Pull] = {}
        self.comments: list[Json] = []
        self.permissions = {WRITER: "write", READER: "read"}
        self.check_runs: list[Json] = []
        self.statuses: list[Json] = []

    def keep(self, commit: Commit) -> Commit:
        self.commits[commit.sha] = commit
        return commit

    def commit(self, changes: Changes) -> Commit:
        """On the main branch. As on GitHub, open pull requests keep their `base.sha`."""
        self.main = self.keep(self.main.then(changes))
        return self.main

    async def open(
        self, changes: Changes, *, author: str = WRITER, draft: bool = False, **text: str
    ) -> Pull:
        head = self.keep(self.main.then(changes))
        pull = Pull(self, len(self.pulls) + 1, self.main, head, author, draft)
        pull.text |= text
        self.pulls[pull.number] = pull
        await pull.announce("opened")
        return pull


@dataclass
class Pull:
    repo: Repository
    number: int
    base: Commit
    head: Commit
    author: str
    draft: bool
    state: str = "open"
    branch: str = "main"
    text: Json = field(default_factory=lambda: {"title": "A change", "body": None})
    updated_at: str = field(default_factory=now)
    reviews: list[Json] = field(default_factory=list)
    statuses: list[int] = field(default_factory=list)  # how the webhook answered each event
    _diffs: dict[tuple[Commit, Commit], list[Json]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return str(self.text["title"])

    @property
    def link(self) -> str:
        return f"https://github.example/{self.repo.name}/pull/{self.number}"

    def files(self) -> list[Json]:
        if (ends := (self.base, self.head)) not in self._diffs:
            start = self.base.merge_base(self.head) or Commit()
            self._diffs[ends] = list(changed_files(start, self.head))
        return self._diffs[ends]

    async def reviewed(self, count: int = 1) -> Json:
        """Waits for that many reviews, and gives the last of them."""
        await until(lambda: len(self.reviews) >= count, f"review {count} of #{self.number}")
        return self.reviews[count - 1]

    async def push(self, changes: Changes, *, force: bool = False) -> None:
        """With `force`, the last commit is replaced."""
        commit = self.head.then(changes)
        await self._move(Commit(commit.files, self.head.parents) if force else commit)

    async def merge_main(self) -> None:
        start, main = self.base.merge_base(self.head) or Commit(), self.repo.main
        theirs = (file["filename"] for file in changed_files(start, main))
        await self._move(self.head.then({path: main.files.get(path) for path in theirs}, main))

    async def retarget(self, branch: str, base: Commit) -> None:
        changes = {"base": {"ref": {"from": self.branch}}}
        self.branch, self.base = branch, base
        await self.announce("edited", changes=changes)

    async def set(self, action: str) -> None:
        """One of closed, reopened, converted_to_draft and ready_for_review."""
        self.state = {"closed": "closed", "reopened": "open"}.get(action, self.state)
        self.draft = {"converted_to_draft": True, "ready_for_review": False}.get(action, self.draft)
        await self.announce(action)

    async def comment(self, body: str, author: str = WRITER) -> None:
        self.updated_at = now()
        comment = {"id": next(ids), "body": body, "user": user(author)}
        comment |= {"created_at": self.updated_at, "updated_at": self.updated_at}
        comment |= {"html_url": self.link, "issue_url": f"/issues/{self.number}"}
        self.repo.comments.append(comment)
        issue = {"number": self.number, "pull_request": {"html_url": self.link}}
        await self._send("issue_comment", {"action": "created", "issue": issue, "comment": comment})

    async def announce(self, action: str, **more: object) -> None:
        self.updated_at = now()
        await self._send("pull_request", {"action": action, "pull_request": self.to_json(), **more})

    def to_json(self) -> Json:
        is_member = self.author in self.repo.permissions
        home = {"full_name": self.repo.name}
        origin = home if is_member else {"full_name": f"{self.author}/fork"}
        return self.text | {
            "number": self.number,
            "state": self.state,
            "draft": self.draft,
            "html_url": self.link,
            "user": user(self.author),
            "author_association": "MEMBER" if is_member else "NONE",
            "base": {"ref": self.branch, "sha": self.base.sha, "repo": home},
            "head": {"ref": f"change-{self.number}", "sha": self.head.sha, "repo": origin},
            "changed_files": len(self.files()),
            "updated_at": self.updated_at,
        }

    async def _move(self, head: Commit) -> None:
        self.head = self.repo.keep(head)
        await self.announce("synchronize")

    async def _send(self, event: str, payload: Json) -> None:
        payload |= {"repository": {"full_name": self.repo.name}}
        self.statuses.append(await self.repo.announce(event, payload))
