"""A record's values by their meaning."""

from typing import Any

from assistant.desk.sources.files import values
from assistant.desk.sources.files.columns import Layout
from assistant.desk.sources.files.export import Record

_PROSE = ("title", "body")


class Cells:
    def __init__(self, record: Record, layout: Layout) -> None:
        self.record = record
        self.layout = layout
        text, cells = values.text, record.values
        # A title may be "None". Anywhere else, that means that there is nothing.
        self.known = {
            field: value
            for field, place in layout.single
            if (cell := cells[place]) != ""
            and (value := text(cell))
            and (len(value) > 11 or value.lower() not in values.NOTHING or field in _PROSE)
        }

    def get(self, field: str) -> str:
        return self.known.get(field, "")

    def each(self, field: str) -> list[Any]:
        return [self.record.values[i] for i in self.layout.fields.get(field, ())]

    def column(self, field: str) -> str:
        places = self.layout.fields.get(field)
        return self.record.names[places[0]] if places else ""

    def other(self, *names: str) -> str:
        """The first of these columns that there is, by plain name."""
        for name in names:
            if (place := self.layout.by_name.get(name)) is not None:
                return values.text(self.record.values[place])
        return ""

    def count(self, places: tuple[int, ...]) -> int:
        if not places:
            return 0
        cells = (self.record.values[place] for place in places)
        return sum(len(cell) if isinstance(cell, list) else bool(cell) for cell in cells)

    def others(self) -> dict[str, str]:
        fields: dict[str, str] = {}
        for place in self.layout.others:
            if (value := self.record.values[place]) != "" and (text := values.text(value)):
                name = self.record.names[place] or f"column {place + 1}"
                fields[name] = f"{fields[name]}, {text}" if name in fields else text
        return fields
