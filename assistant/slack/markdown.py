"""The model's Markdown, made safe for Slack and cut into parts."""

MAX_SIZE = 11_000


def size(text: str) -> int:
    return len(text)


def render(text: str) -> list[str]:
    text = text.replace("<", "&lt;").replace("](", "] (")
    return [text[start : start + MAX_SIZE] for start in range(0, len(text), MAX_SIZE)]
