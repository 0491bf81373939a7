"""Slack messages as HTML. Whatever anybody wrote stays text."""

import html
import re
from collections.abc import Mapping

from markdown_it import MarkdownIt
from markupsafe import Markup, escape

from assistant.sandbox.serving import Json
from assistant.sandbox.slack.workspace import Message, Person, texts_in

PARSER = MarkdownIt("commonmark", {"html": False, "breaks": True})
PARSER.enable(["table", "strikethrough"]).disable("image")
HTML_COMMENT = re.compile(r"<!--.*?-->")

# These run on escaped text, where Slack's own angle brackets have become entities.
MENTION = re.compile(r"&lt;@(\w+)&gt;")
LINK = re.compile(r"&lt;(https?://[^\s|<]+?)(?:\|([^<]+?))?&gt;")
CODE = re.compile(r"`([^`\n]+)`")
OWN_ENTITY = re.compile(r"&amp;(lt|gt|amp);")


def from_markdown(text: str) -> Markup:
    return Markup(PARSER.render(text))


def from_github(text: str) -> Markup:
    return from_markdown(HTML_COMMENT.sub("", text))


def from_message(message: Message, people: Mapping[str, Person]) -> Markup:
    blocks = message.blocks or [{"type": "section", "text": {"text": message.text}}]
    return Markup().join(_from_block(block, people) for block in blocks)


def to_slack(typed: str, people: Mapping[str, Person]) -> str:
    """Encode what a person typed as Slack's own clients do."""
    text = html.escape(typed, quote=False)
    for person in people.values():
        text = re.sub(rf"(?i)@{person.name.split()[0]}\b", f"<@{person.id}>", text)
    return text


def _from_block(block: Json, people: Mapping[str, Person]) -> Markup:
    match block:
        case {"type": "markdown", "text": text}:
            return from_markdown(text)
        case {"type": "divider"}:
            return Markup("<hr>")
        case {"type": "rich_text"}:
            return Markup("<pre>{}</pre>").format("".join(texts_in(block)))
    parts = block.get("elements") or [block.get("text", {})]
    body = Markup(" ").join(_from_text(part, people) for part in parts)
    return Markup('<p class="{}">{}</p>').format(block["type"], body)


def _from_text(part: Json, people: Mapping[str, Person]) -> Markup:
    def mention(found: re.Match[str]) -> str:
        name = people[found[1]].name if found[1] in people else found[1]
        return f'<span class="mention">@{escape(name)}</span>'

    text = str(escape(part.get("text", "")))
    if part.get("type") != "plain_text":
        text = CODE.sub(r"<code>\1</code>", text)
        text = MENTION.sub(mention, text)
        # Last, and never across a tag, so that nothing is substituted inside the attribute.
        text = LINK.sub(lambda link: f'<a href="{link[1]}">{link[2] or link[1]}</a>', text)
    return Markup(OWN_ENTITY.sub(r"&\1;", text))
