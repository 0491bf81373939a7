"""A review on its way to a pull request, and the marker by which we know it there."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import TypeAdapter

from assistant.github.client import GitHub

DESTINATION = "github"
MAX_CHARACTERS = 60_000  # of a body with its marker

# Only at the very end, where no text of the model's can stand.
_MARKER = re.compile(r"<!-- assistant review (\w+) (\w+) (complete|incomplete)((?: \w+)*) -->\s*\Z")


@dataclass(frozen=True)
class Marker:
    snapshot: str
    delivery: str
    complete: bool
    inline: tuple[str, ...]  # fingerprints of the review's inline comments

    def __str__(self) -> str:
        state = "complete" if self.complete else "incomplete"
        words = " ".join([self.snapshot, self.delivery, state, *self.inline])
        return f"<!-- assistant review {words} -->"

    def covers(self, snapshot: str, *, again: bool) -> bool:
        """A person's retry goes past a notice of failure, and past nothing else."""
        return self.snapshot == snapshot and (self.complete or not again)


@dataclass(frozen=True)
class Comment:
    path: str
    line: int
    body: str


@dataclass(frozen=True)
class Post:
    """All of a review but its body."""

    repo: str
    number: int
    head: str
    branch: str  # the base's
    link: str
    snapshot: str
    complete: bool
    again: bool = False
    comments: tuple[Comment, ...] = ()
    inline: tuple[str, ...] = ()

    @property
    def address(self) -> dict[str, str]:
        return {"link": self.link, "post": _POST.dump_json(self).decode()}

    @staticmethod
    def at(address: Mapping[str, str]) -> Post:
        return _POST.validate_json(address["post"])


_POST = TypeAdapter(Post)


async def ours(github: GitHub, repo: str, number: int) -> dict[str, Marker]:
    """Our reviews of the pull request, by GitHub's id. Anyone can paste a marker."""
    found = {}
    async for page in github.pages(repo, f"pulls/{number}/reviews"):
        for review in page.data:
            match = _MARKER.search(review.get("body") or "")
            if match and review.get("state") != "PENDING" and await github.is_us(review["user"]):
                marker = Marker(match[1], match[2], match[3] == "complete", tuple(match[4].split()))
                found[str(review["id"])] = marker
    return found
