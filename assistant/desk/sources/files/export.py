"""The file that is being read, what was said about it, and the limits."""

import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import chardet

from assistant.core.text import ENCODINGS
from assistant.desk.sources.files.columns import Columns
from assistant.errors import Problem

MAX_FILE_BYTES = 4 << 30
MAX_RECORD_CHARACTERS = 16_000_000
MAX_FIELD_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Options:
    mapping: Mapping[str, str] = field(default_factory=dict)  # field: column
    date_order: str | None = None  # dmy, mdy or ymd
    timezone: str | None = None  # of times that name none
    encoding: str | None = None
    sheet: str | None = None
    closed: Sequence[str] = ()  # more statuses that mean finished


class Record(NamedTuple):
    place: str  # such as "line 7"
    names: tuple[str, ...]  # may repeat
    values: Sequence[Any]  # text, or anything that JSON has


@dataclass
class Export:
    path: Path
    options: Options
    columns: Columns
    notes: list[str] = field(default_factory=list)
    share_read: float = 0

    @cached_property
    def encoding(self) -> str | None:
        if self.options.encoding:
            return self.options.encoding
        found = chardet.detect(self._sample, include_encodings=ENCODINGS, compat_names=False)
        return found["encoding"]

    @cached_property
    def _sample(self) -> bytes:
        """Plain ASCII says nothing of the encoding, and may fill the first 100,000 rows."""
        with self.path.open("rb") as file:
            lines = iter(partial(file.readline, 1 << 16), b"")
            return b"".join(islice((line for line in lines if not line.isascii()), 200))

    @contextmanager
    def text(self) -> Iterator[io.TextIOWrapper]:
        """With every kind of line end as \\n."""
        advice = "If it is a text export, name its encoding with --encoding, such as cp949."
        if not self.encoding:
            raise Problem(f"this is not CSV, JSON or a workbook in a usual encoding. {advice}")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise Problem(f"--encoding {self.encoding} is not an encoding's name.") from None
        if not self.encoding.lower().startswith("utf"):  # a guess, so show what it gives
            words = re.findall(
                r"[a-zA-Z]{0,9}[^\0-\xa0]+\w*", self._sample.decode(self.encoding, "ignore")
            )
            example = " ".join(words[:3])[:40]
            self.notes.append(f'Read as {self.encoding} (change with --encoding): "{example}".')
        with self.path.open(encoding=self.encoding) as file:
            try:
                if file.read(1) != "\ufeff":
                    file.seek(0)
                yield file
            except UnicodeError:
                raise Problem(f"not all of it is valid {self.encoding} text. {advice}") from None

    def reached(self, file: io.TextIOWrapper) -> None:
        self.share_read = os.lseek(file.fileno(), 0, os.SEEK_CUR) / self.path.stat().st_size
