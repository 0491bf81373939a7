"""Slack's own markup: read as people see it, and kept out of what we post."""

import re
from collections.abc import Mapping

_TAG = re.compile(r"<([^<>|\s]+)(?:\|([^<>]*))?>")


def mentioned(text: str) -> list[str]:
    """The ids of the people, and of the channels that come without a name."""
    tags = _TAG.findall(text)
    return [target[1:] for target, label in tags if target[0] in "@#" and not label]


def readable(text: str, names: Mapping[str, str]) -> str:
    def spelled(tag: re.Match[str]) -> str:
        target, label = tag[1], tag[2]
        if target[0] in "@#":
            return target[0] + (label or names.get(target[1:], target[1:]))
        if target[0] == "!":
            return label or f"@{target[1:].partition('^')[0]}"
        if label and target.partition(":")[2].removeprefix("//") == label:
            return label  # Slack made a link of what was typed
        return f"{label} ({target})" if label and label != target else target

    return _TAG.sub(spelled, text).replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def without_mention(text: str, user: str) -> str:
    """Drops a mention of the user that opens or ends the text."""
    mention = rf"<@{user}(?:\|[^<>]*)?>"
    return re.sub(rf"\A\s*{mention}[\s,:]*|{mention}\s*\Z", "", text).strip()


def escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
