"""Turns a file's bytes into text, or into an image or PDF that the model's API accepts."""

import asyncio
import base64
import io
from collections.abc import Callable

lazy import chardet
lazy from PIL import Image, ImageOps
lazy from pypdf import PdfReader

from assistant.core.text import ENCODINGS, clip, estimate_tokens
from assistant.core.transcript import Attachment
from assistant.slack.posts import File

MAX_CHARACTERS = 50_000
MAX_PAGES = 30
MAX_PDF_BYTES = 4 * 1024 * 1024
MAX_PIXELS = 50_000_000
MAX_SIDE = 1_568
MAX_IMAGE_BYTES = 1024 * 1024
TOKENS_A_PAGE = 3_000

IMAGE_FORMATS = ("JPEG", "PNG", "GIF", "WEBP")
TEXT_TYPES = ("text/", "application/json", "application/xml", "application/x-yaml")
TEXT_ENDINGS = (".txt", ".csv", ".tsv", ".md", ".log", ".json", ".jsonl", ".yaml", ".yml")


class Unreadable(Exception):
    """Its message is the reason, in our own words."""


def kind_of(file: File) -> Callable[[File, bytes], str | Attachment] | None:
    if file.mimetype.startswith(TEXT_TYPES) or file.name.lower().endswith(TEXT_ENDINGS):
        return _text
    if file.mimetype.startswith("image/"):
        return _image
    return _pdf if file.mimetype == "application/pdf" else None


async def convert(file: File, data: bytes) -> str | Attachment:
    try:
        return await asyncio.to_thread(kind_of(file) or _text, file, data)
    except Unreadable:
        raise
    except Exception:  # each decoder has errors of its own
        raise Unreadable("it is damaged, or not what its name says") from None


def tokens(content: str | Attachment) -> int:
    return estimate_tokens(content) if isinstance(content, str) else content.tokens


def _text(file: File, data: bytes) -> str:
    found = chardet.detect(data, include_encodings=ENCODINGS, compat_names=False)
    if not (encoding := found["encoding"]):
        raise Unreadable("it is not text")
    return clip(data.decode(encoding, "replace"), MAX_CHARACTERS)


def _image(file: File, data: bytes) -> Attachment:
    image: Image.Image = Image.open(io.BytesIO(data), formats=IMAGE_FORMATS)
    if image.width * image.height > MAX_PIXELS:
        raise Unreadable(f"it has more than {MAX_PIXELS // 10**6} million pixels")
    image.load()
    kind = image.format or ""
    if max(image.size) > MAX_SIDE or len(data) > MAX_IMAGE_BYTES or kind not in IMAGE_FORMATS:
        image.thumbnail((MAX_SIDE, MAX_SIDE))
        upright = ImageOps.exif_transpose(image).convert("RGBA")
        image = Image.new("RGB", upright.size, "white")
        image.paste(upright, mask=upright)
        image.save(buffer := io.BytesIO(), kind := "JPEG", quality=88)
        data = buffer.getvalue()
    return _attachment(file, f"image/{kind.lower()}", data, image.width * image.height // 750 + 50)


def _pdf(file: File, data: bytes) -> Attachment:
    if len(data) > MAX_PDF_BYTES:
        raise Unreadable(f"it is a PDF of more than {MAX_PDF_BYTES // 2**20} MB")
    document = PdfReader(io.BytesIO(data))
    if document.is_encrypted:
        raise Unreadable("it is encrypted")
    if not 0 < (pages := len(document.pages)) <= MAX_PAGES:
        raise Unreadable(f"it has {pages} pages, and PDFs of 1 to {MAX_PAGES} are read")
    return _attachment(file, "application/pdf", data, pages * TOKENS_A_PAGE)


def _attachment(file: File, media_type: str, data: bytes, estimate: int) -> Attachment:
    return Attachment(file.label, media_type, base64.b64encode(data).decode(), estimate)
