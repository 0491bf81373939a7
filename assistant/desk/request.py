"""A request, as a source reports it. Times are seconds since 1970."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Comment:
    """One public message of the conversation."""

    text: str
    author: str = ""
    created_at: float | None = None


@dataclass(frozen=True, slots=True)
class Request:
    key: str  # the source's own id, as people write it: "REQ-7", "#1042", "acme/shop#7"
    title: str
    body: str = ""
    conversation: tuple[Comment, ...] = ()  # oldest first
    status: str = ""  # in the source's own word
    is_open: bool = True
    requester: str = ""
    organisation: str = ""
    assignee: str = ""
    labels: tuple[str, ...] = ()
    priority: str = ""  # in the source's own word
    priority_reasons: tuple[str, ...] = ()  # only what is recorded, such as 'label "P1"'
    created_at: float | None = None
    updated_at: float | None = None
    closed_at: float | None = None
    waiting_since: float | None = None  # None: it does not wait for us, or nobody can tell
    link: str = ""
    fields: Mapping[str, str] = field(default_factory=dict)  # whatever else the source has
    not_read: tuple[str, ...] = ()  # such as "3 internal notes" and "2 attachments"
