"""A request as a run of blocks, which is how signatures and the cache see it."""

import hashlib
import json
import time
from collections.abc import Iterator
from dataclasses import dataclass

from assistant.sandbox.serving import Json

THINKING = ("thinking", "redacted_thinking")
BYTES_PER_TOKEN = 4
TOKENS_PER_ATTACHMENT = 1_500
MIN_CACHED_TOKENS = 512
LOOK_BACK = 20
LIFETIMES = {"5m": 300, "1h": 3_600}


def blocks_of(content: str | list[Json] | None) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def count_tokens(block: Json) -> int:
    if block.get("source", {}).get("type") == "base64":
        return TOKENS_PER_ATTACHMENT
    return len(_canonical(block)) // BYTES_PER_TOKEN


@dataclass(frozen=True)
class Position:
    block: Json
    path: str
    tokens: int  # up to and including this block
    cache_key: bytes
    signed_prefix: str  # all before this block's message, thinking left out
    step: int  # a run of parallel calls or results is one step


class Prompt:
    def __init__(self, request: Json) -> None:
        self.request = request
        self.positions: list[Position] = []
        cached, signed = hashlib.sha256(request["model"].encode()), hashlib.sha256()
        tokens = step = 0
        previous_kind = None
        for path, role, blocks in _sections(request):
            if path == "messages.0.content":
                cached.update(_canonical(request.get("tool_choice") or {"type": "auto"}))
            prefix = signed.hexdigest()[:32]
            for index, block in enumerate(blocks):
                data, kind = role.encode() + _canonical(block), block.get("type")
                cached.update(data)
                if kind not in THINKING:
                    signed.update(data)
                tokens += count_tokens(block)
                step += kind != previous_kind or kind not in ("tool_use", "tool_result")
                previous_kind = kind
                self.positions.append(
                    Position(block, f"{path}.{index}", tokens, cached.digest(), prefix, step)
                )
        self.tokens = tokens
        self.signed_prefix = signed.hexdigest()[:32]

    @property
    def breakpoints(self) -> list[tuple[Position, Json]]:
        marks = [(position, position.block.get("cache_control")) for position in self.positions]
        marks.append((self.positions[-1], self.request.get("cache_control")))
        return [(position, mark) for position, mark in marks if mark]

    @property
    def thoughts(self) -> list[Position]:
        return [position for position in self.positions if position.block.get("type") == "thinking"]

    def sign(self, content: list[Json]) -> list[Json]:
        """Bind each thinking block to this prompt and to the thinking block before it."""
        last = self.thoughts[-1].block["signature"] if self.thoughts else ""
        signed = []
        for block in content:
            if block["type"] == "thinking" and "signature" not in block:
                last = _signature(self.signed_prefix, block, last)
                block = block | {"signature": last}
            signed.append(block)
        return signed

    def badly_signed(self) -> Position | None:
        """The oldest or newest thinking may be removed; a gap or a changed prefix shows."""
        last = None
        for thought in self.thoughts:
            given = thought.block.get("signature", "")
            link = given.partition(".")[2] if last is None else last
            if given != _signature(thought.signed_prefix, thought.block, link):
                return thought
            last = given
        return None


class Cache:
    def __init__(self) -> None:
        self.expiries: dict[bytes, float] = {}

    def use(self, prompt: Prompt) -> dict[str, int]:
        """Read and write the marked prefixes, and give the input side of `usage`."""
        now = time.monotonic()
        marks = [mark for mark in prompt.breakpoints if mark[0].tokens >= MIN_CACHED_TOKENS]
        hits = [
            position.tokens
            for position in prompt.positions
            if self.expiries.get(position.cache_key, 0) > now
            and any(0 <= marked.step - position.step <= LOOK_BACK for marked, _ in marks)
        ]
        for marked, mark in marks:
            self.expiries[marked.cache_key] = now + LIFETIMES[mark.get("ttl") or "5m"]
        read = max(hits, default=0)
        kept = max([read, *(marked.tokens for marked, _ in marks)])
        return {
            "input_tokens": prompt.tokens - kept,
            "cache_creation_input_tokens": kept - read,
            "cache_read_input_tokens": read,
        }


def _sections(request: Json) -> Iterator[tuple[str, str, list[Json]]]:
    yield "tools", "tools", request.get("tools") or []
    yield "system", "system", blocks_of(request.get("system"))
    for index, message in enumerate(request["messages"]):
        yield f"messages.{index}.content", message["role"], blocks_of(message["content"])


def _canonical(block: Json) -> bytes:
    kept = {key: block[key] for key in sorted(block) if key != "cache_control" and block[key]}
    return json.dumps(kept, ensure_ascii=False).encode(errors="replace")


def _signature(prefix: str, block: Json, before: str) -> str:
    link = before.partition(".")[0]
    own = hashlib.sha256(f"{prefix} {link} {block.get('thinking')}".encode()).hexdigest()[:32]
    return f"{own}.{link}"
