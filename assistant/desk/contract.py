"""What every desk offers. The tools, the HTTP client, the server and OpenAPI all read this."""

from datetime import UTC, datetime
from typing import Annotated, Any, Literal, Protocol

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, WithJsonSchema

from assistant.core.effects import Refused

type Json = dict[str, Any]

MAX_DRAFT = 12_000
NOT_FOUND = Refused("the desk has no request with that id")
KEY_REUSED = Refused("that key has already saved a different draft")
BAD_CURSOR = Refused("that cursor is not one that the desk gave")
NO_WORDS = Refused("the query has no letters or digits; leave it out to list everything")

ItemId = Annotated[str, Field(pattern=r"^[\w-]{1,64}$")]
DraftText = Annotated[str, Field(min_length=1, max_length=MAX_DRAFT, pattern=r"^\s*\S[\s\S]*$")]
Key = Annotated[str, Field(pattern=r"^[ -~]{1,200}$")]
Words = Annotated[str, Field(max_length=300)]
Moment = Annotated[
    datetime | None,
    # Left to pydantic, "2026" would be a second in 1970.
    BeforeValidator(lambda given: datetime.fromisoformat(str(given)) if given else None),
    AfterValidator(lambda at: at and at.replace(tzinfo=at.tzinfo or UTC)),
    WithJsonSchema({"type": "string"}),
]
Sort = Literal["best", "newest", "oldest", "updated", "waiting", "priority"]


class Filters(BaseModel):
    """Every filter that is given must hold. Times are ISO 8601, in UTC unless they name a zone."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    query: Words = Field(
        "",
        description='Words, "a phrase" or an original id, sought in the title, body, conversation,'
        " link and other fields. Leave particles off Korean words.",
    )
    match: Literal["all", "any"] = Field(
        "all", description="How many of the query's words must occur. Use any for similar requests."
    )
    state: Literal["any", "open", "closed"] = Field("any", description="Closed includes solved.")
    status: Words = Field("", description="The source's own word, as in get_stats.")
    requester: Words = Field("", description="A name or address, or words from it.")
    organisation: Words = ""
    assignee: Words = Field("", description="A name or address, or words from it.")
    unassigned: bool = False
    label: Words = ""
    priority: Words = Field("", description="The source's own word, as in get_stats.")
    field: Words = Field("", pattern="^(.+=.+)?$", description="Another field, as name=value.")
    waiting: bool = Field(False, description="Only requests that wait for us.")
    waiting_before: Moment = None
    created_after: Moment = None
    created_before: Moment = None
    updated_after: Moment = None
    updated_before: Moment = None
    closed_after: Moment = None
    closed_before: Moment = None
    sort: Sort = Field(
        "best", description="best: by the query, or else newest. waiting: the longest first."
    )
    limit: int = Field(20, ge=1, le=100)
    cursor: str = Field("", max_length=2000, description="The next_cursor of the page before.")


class NewDraft(BaseModel):
    item_id: ItemId
    body_md: DraftText


class Reply(BaseModel):
    """The least that a desk must say. The model also sees whatever else it says."""

    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)


class Access(Reply):
    """Whether the caller may use the desk. The URL and the account are the desk's identity."""

    allowed: bool
    account: str | None = None


class Summary(Reply):
    """A request in a list."""

    id: str
    title: str | None
    status: str | None


class Listing(Reply):
    """One page. `total` counts the matches on all pages."""

    items: list[Summary]
    total: int
    next_cursor: str | None = None


class Item(Summary):
    """One request in full."""

    body: str | None


class Snapshot(Reply):
    """Statistics. `synced_at` and `stale` say how well they reflect the desk's sources."""

    synced_at: Any = Field(None, description="When the least fresh source was read, in ISO 8601.")
    stale: Any = Field(False, description="True if some source could not be read.")


class Refreshed(Reply):
    """What a refresh brought."""

    added: int


class SavedDraft(Reply):
    """A stored version. If the desk changed the text, it gives it as `body_md`."""

    id: str
    item_id: str
    version: int


class Error(BaseModel):
    error: str = Field(description="A code in lower case, which the model sees.")
    message: str = ""


class Desk(Protocol):
    """Each call gives a reply of the kind above, or raises `effects.Failed`."""

    async def access(self) -> str:
        """The desk's identity, if it grants access now."""

    async def requests(self, filters: Filters) -> Json: ...

    async def request(self, item_id: str) -> Json: ...

    async def stats(self) -> Json: ...

    async def refresh(self) -> Json: ...

    async def save_draft(self, key: str, draft: NewDraft) -> Json:
        """The same key gives the same draft; a new key, a new version."""
