"""The REST endpoints under a repository, with GitHub's own limits and refusals."""

import base64
from dataclasses import dataclass

from aiohttp import web

from assistant.sandbox.github import git
from assistant.sandbox.github.repository import Pull, Repository, ids, user
from assistant.sandbox.serving import Json

MAX_BODY = 65_536
MAX_LISTED_FILES = 3_000
MAX_COMPARED_FILES = 300
MAX_COMPARED_COMMITS = 250


@dataclass
class Refusal(Exception):
    status: int
    message: str = "The sandbox was told to fail."


@dataclass(frozen=True)
class Paged:
    items: list[Json]
    key: str = ""  # if the list lies in an object


@dataclass(frozen=True)
class Call:
    """Each method is an endpoint, and its name is the one that faults use."""

    request: web.Request
    repo: Repository
    login: str
    body: Json
    tree_entries: int

    def pulls(self) -> Paged:
        query = self.request.query
        found = [p.to_json() for p in self.repo.pulls.values()]
        found = [p for p in found if query.get("state", "open") in (p["state"], "all")]
        order = "updated_at" if query.get("sort") == "updated" else "number"
        newest_first = query.get("direction", "desc" if order == "number" else "asc") == "desc"
        return Paged(sorted(found, key=lambda p: p[order], reverse=newest_first))

    def pull(self) -> Json:
        return self._pull.to_json()

    def files(self) -> Paged:
        return Paged(self._pull.files()[:MAX_LISTED_FILES])

    def reviews(self) -> Paged:
        return Paged(self._pull.reviews)

    def create_review(self) -> Json:
        pull, body = self._pull, self.body
        comments = body.get("comments", [])
        if any(not 0 < len(part.get("body", "")) <= MAX_BODY for part in (body, *comments)):
            raise Refusal(422, "Body is blank or too long (maximum is 65536 characters)")
        commit_id = body.get("commit_id", pull.head.sha)
        if commit_id not in (commit.sha for commit in pull.head.history):
            raise Refusal(422, "The commitOID is not part of the pull request")
        patches = {file["filename"]: file.get("patch", "") for file in pull.files()}
        for comment in comments:
            if comment.get("line") not in git.new_lines(patches.get(comment["path"], "")):
                raise Refusal(422, "Line could not be resolved")
        states = {"COMMENT": "COMMENTED", "APPROVE": "APPROVED", None: "PENDING"}
        review = {"id": next(ids), "user": user(self.login), "state": states[body.get("event")]}
        pull.reviews.append(body | review | {"commit_id": commit_id, "comments": comments})
        return pull.reviews[-1]

    def comments(self) -> Paged:
        since = self.request.query.get("since", "")
        return Paged([c for c in self.repo.comments if c["updated_at"] >= since])

    def compare(self) -> Json:
        old, new = self._commit("old"), self._commit("new")
        if not (start := old.merge_base(new)):
            raise Refusal(404, "No common ancestor")
        known = set(old.history)
        added = [commit.to_json() for commit in new.history if commit not in known]
        statuses = ("identical", "ahead") if start is old else ("behind", "diverged")
        changes = zip(range(MAX_COMPARED_FILES), git.changed_files(start, new), strict=False)
        return {
            "status": statuses[bool(added)],
            "merge_base_commit": start.to_json(),
            "total_commits": len(added),
            "commits": added[:MAX_COMPARED_COMMITS],
            "files": [file for _, file in changes],
        }

    def tree(self) -> Json:
        # A folder's id here is its commit's, followed by its path in hexadecimal.
        sha = self.request.match_info["sha"]
        commit, prefix = self._commit("sha"), bytes.fromhex(sha[40:]).decode()
        entries: dict[str, Json] = {}
        for path, blob in commit.files.items():
            if path.startswith(prefix):
                *folders, _ = (below := path.removeprefix(prefix)).split("/")
                for depth in range(len(folders)):
                    folder = "/".join(folders[: depth + 1])
                    own = commit.sha + f"{prefix}{folder}/".encode().hex()
                    entries[folder] = {"mode": git.FOLDER, "sha": own}
                entries[below] = {"mode": blob.mode, "sha": blob.sha, "size": len(blob.content)}
        deep = "recursive" in self.request.query
        listed = [entry | {"path": p} for p, entry in entries.items() if deep or "/" not in p]
        is_cut = deep and len(listed) > self.tree_entries
        return {"tree": listed[: self.tree_entries] if is_cut else listed, "truncated": is_cut}

    def blob(self) -> Json:
        for commit in self.repo.commits.values():
            for blob in commit.files.values():
                if blob.sha == self.request.match_info["sha"] and blob.mode != git.SUBMODULE:
                    content = base64.encodebytes(blob.content).decode()
                    return {"content": content, "encoding": "base64"}
        raise Refusal(404, "Not Found")

    def check_runs(self) -> Paged:
        sha = self._commit("sha").sha
        return Paged([{"head_sha": sha} | run for run in self.repo.check_runs], "check_runs")

    def statuses(self) -> Paged:
        return Paged(self.repo.statuses, "statuses")

    def permission(self) -> Json:
        return {"permission": self.repo.permissions.get(self.request.match_info["login"], "none")}

    @property
    def _pull(self) -> Pull:
        if pull := self.repo.pulls.get(int(self.request.match_info["number"])):
            return pull
        raise Refusal(404, "Not Found")

    def _commit(self, name: str) -> git.Commit:
        if commit := self.repo.commits.get(self.request.match_info[name][:40]):
            return commit
        raise Refusal(404, "Not Found")


ROUTES = (
    ("GET", "pulls", Call.pulls),
    ("GET", "pulls/{number}", Call.pull),
    ("GET", "pulls/{number}/files", Call.files),
    ("GET", "pulls/{number}/reviews", Call.reviews),
    ("POST", "pulls/{number}/reviews", Call.create_review),
    ("GET", "issues/comments", Call.comments),
    ("GET", r"compare/{old:\w+}...{new:\w+}", Call.compare),
    ("GET", "git/trees/{sha}", Call.tree),
    ("GET", "git/blobs/{sha}", Call.blob),
    ("GET", "commits/{sha}/check-runs", Call.check_runs),
    ("GET", "commits/{sha}/status", Call.statuses),
    ("GET", "collaborators/{login}/permission", Call.permission),
)
