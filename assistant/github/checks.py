"""What CI says about a commit, from both of GitHub's systems."""

from dataclasses import dataclass

from assistant.github.client import GitHub, unless_refused


@dataclass(frozen=True)
class Check:
    name: str
    state: str
    # A run that is reported on a commit may have tested another, such as a trial merge.
    tested_commit: None = None


@dataclass(frozen=True)
class Checks:
    found: list[Check]  # the successful and skipped ones last, where a long list is cut
    unavailable: list[str]  # the systems that we may not read


async def read(github: GitHub, repo: str, sha: str) -> Checks:
    systems = {
        "check runs": await unless_refused(_runs(github, repo, sha)),
        "commit statuses": await unless_refused(_statuses(github, repo, sha)),
    }
    found = [check for checks in systems.values() for check in checks or ()]
    return Checks(
        sorted(found, key=lambda check: check.state in ("success", "skipped")),
        [name for name, checks in systems.items() if checks is None],
    )


async def _runs(github: GitHub, repo: str, sha: str) -> list[Check]:
    return [
        Check(run["name"], run.get("conclusion") or run["status"])
        async for page in github.pages(repo, f"commits/{sha}/check-runs")
        for run in page.data["check_runs"]
        if run.get("head_sha", sha) == sha
    ]


async def _statuses(github: GitHub, repo: str, sha: str) -> list[Check]:
    # Not the combined state, which is "pending" when there is no status at all.
    return [
        Check(status["context"], status["state"])
        async for page in github.pages(repo, f"commits/{sha}/status")
        for status in page.data["statuses"]
    ]
