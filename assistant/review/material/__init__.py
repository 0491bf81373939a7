"""Everything that a review reads before it pays. It stays in memory."""

import asyncio
from dataclasses import dataclass

from assistant.github import checks, pulls
from assistant.github.checks import Checks
from assistant.github.client import GitHub
from assistant.github.pulls import File, Pull
from assistant.github.tree import Tree
from assistant.review.material import diff, rules
from assistant.review.material.diff import Selection
from assistant.review.material.paths import Paths
from assistant.review.material.rules import Rules
from assistant.review.report import Report


@dataclass(frozen=True)
class Material:
    pull: Pull
    merge_base: str
    patches: dict[str, str]  # of the whole pull request, where inline comments may go
    files_total: int  # of the change under review
    selection: Selection
    rules: Rules
    checks: Checks
    earlier: Report | None  # the review that this one builds on
    limits: list[str]


async def gather(
    github: GitHub, repo: str, pull: Pull, paths: Paths, earlier: Report | None
) -> Material:
    whole = await pulls.compare(github, repo, *pull.commits)
    merge_base = whole.merge_base_commit.sha if whole else ""
    # The list can lag behind a push; the comparison can't, but it stops at 300 files.
    files = await pulls.files(github, repo, pull.number) or (whole.files if whole else [])
    team_rules = await rules.read(Tree(github, repo, pull.base.sha), files)
    limits = list(team_rules.limits)
    if earlier and (added := await _added_since(github, repo, pull, merge_base, earlier)):
        changed, total = added, len(added)
    else:
        changed, total, earlier = files, max(len(files), pull.changed_files), None
        if total > len(files):
            limits.append(f"GitHub lists only {len(files):,} of the {total:,} changed files.")
    return Material(
        pull,
        merge_base,
        {file.filename: file.patch for file in files if file.patch},
        total,
        await asyncio.to_thread(diff.select, changed, paths),  # Slack waits on the same loop
        team_rules,
        await checks.read(github, repo, pull.head.sha),
        earlier,
        limits,
    )


async def _added_since(
    github: GitHub, repo: str, pull: Pull, merge_base: str, earlier: Report
) -> list[File] | None:
    """None unless GitHub proves that the earlier head is an ancestor, with nothing merged in."""
    if not merge_base or merge_base != earlier.merge_base:
        return None
    since = await pulls.compare(github, repo, earlier.head, pull.head.sha)
    return since.files if since and since.only_adds_commits_to(earlier.head) else None
