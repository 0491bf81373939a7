"""The assistant's five tools. None can send, change a status or run anything."""

from assistant.core.effects import Policy
from assistant.core.tools import Call, Tool, tool
from assistant.desk.contract import Desk, DraftText, Filters, ItemId, Json, NewDraft


def desk_tools(desk: Desk) -> list[Tool]:
    @tool(policy=Policy.READ, max_characters=100_000)
    async def list_requests(filters: Filters) -> Json:
        """Search, filter and sort the requests. Gives one page, and the total of all matches."""
        page = await desk.requests(filters)
        if (shown := len(page["items"])) < int(page["total"]):
            return {"partial": f"This page has {shown} of {page['total']} matches."} | page
        return page

    @tool(policy=Policy.READ, max_characters=100_000)
    async def get_request(item_id: ItemId) -> Json:
        """Read one request: its text, conversation, recorded priority reasons and drafts."""
        return await desk.request(item_id)

    @tool(policy=Policy.READ)
    async def get_stats() -> Json:
        """Get a snapshot of counts, ages and arrivals, and how fresh each source is."""
        return await desk.stats()

    @tool(policy=Policy.KEYED)
    async def refresh_requests() -> Json:
        """Read what is new from the desk's sources. Changes nothing in them."""
        return await desk.refresh()

    @tool(policy=Policy.KEYED, max_characters=100_000)
    async def save_draft(item_id: ItemId, body_md: DraftText, call: Call) -> Json:
        """Save a reply draft in Markdown, as the request's next version. It is not sent."""
        saved = await desk.save_draft(call.key, NewDraft(item_id=item_id, body_md=body_md))
        # The model need not pay to read its own text again.
        return {name: v for name, v in saved.items() if (name, v) != ("body_md", body_md)}

    return [list_requests, get_request, get_stats, refresh_requests, save_draft]
