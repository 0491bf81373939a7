"""An issue as a request."""

from typing import Any

from assistant.desk.request import Comment, Request
from assistant.desk.sources import triage

_TEAM = ("OWNER", "MEMBER", "COLLABORATOR")


def request_of(key: str, issue: Any, comments: list[Any]) -> Request:
    labels = tuple(_name(label) for label in issue.get("labels") or ())
    priority, reasons = triage.priority("", "", labels)
    requester, is_open = _login(issue.get("user")), issue["state"] == "open"
    unread = max(0, (issue.get("comments") or 0) - len(comments))
    turns = [
        (
            triage.seconds(said["created_at"]),
            said.get("author_association") in _TEAM and _login(said.get("user")) != requester,
        )
        for said in (issue, *comments)
        if said is issue or (said.get("user") or {}).get("type") != "Bot"
    ]
    fields = {name: _name(issue.get(name)) for name in ("type", "milestone", "state_reason")}
    return Request(
        key=key,
        title=issue["title"],
        body=issue.get("body") or "",
        conversation=tuple(
            Comment(c.get("body") or "", _login(c.get("user")), triage.seconds(c["created_at"]))
            for c in comments
        ),
        status=issue["state"],
        is_open=is_open,
        requester=requester,
        assignee=", ".join(map(_login, issue.get("assignees") or ())),
        labels=labels,
        priority=priority,
        priority_reasons=reasons,
        created_at=triage.seconds(issue["created_at"]),
        updated_at=updated(issue),
        closed_at=triage.seconds(issue.get("closed_at")),
        waiting_since=triage.waiting_since(turns) if is_open and not unread else None,
        link=issue.get("html_url") or "",
        fields={name: value for name, value in fields.items() if value},
        not_read=triage.not_read(comment=unread),
    )


def updated(issue: Any) -> float:
    return triage.seconds(issue["updated_at"]) or 0


def _login(user: Any) -> str:
    return str(user["login"]) if user else "ghost"  # GitHub's word for a deleted account


def _name(value: Any) -> str:
    return str(
        (value.get("name") or value.get("title")) if isinstance(value, dict) else value or ""
    )
