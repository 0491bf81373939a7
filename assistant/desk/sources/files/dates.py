"""Dates in their usual spellings. Whether the day or the month comes first is never guessed."""

import re
from collections.abc import Callable, Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from dateutil import parser

from assistant.errors import Problem

ORDERS = ("dmy", "mdy", "ymd")

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_CLOCK = re.compile(
    r"(?:(오전|오후)\s*|T|\b)(\d\d?)(?::|시\s*)(\d\d?)(?:분|\b|(?=[a-z]))"
    r"(?:(?::|\s*(?=\d\d?초))(\d\d?)(?:[.,]\d+|초)?)?(?:\s*([ap]\.?m\b\.?|오전|오후))?",
    re.IGNORECASE,
)
_IN_DOUBT = re.compile(r"(?<![\d:./-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?![\d:])\.?")
_RESPELLINGS = [
    (re.compile(r"(\d{4})\s*[년.]\s*(\d\d?)\s*[월.]\s*(\d\d?)\s*[일.]?"), r"\1-\2-\3 "),
    (re.compile(r"(\d\d)년\s*(\d\d?)월\s*(\d\d?)일"), r"20\1-\2-\3 "),
    (re.compile(r"(\d\d?)/(\d\d?)월/(?:20)?(\d\d)"), r"20\3-\2-\1 "),  # Jira in Korean
    (re.compile(r"\([월화수목금토일]\)|[월화수목금토일]요일|\([A-Za-z ]{9,}\)"), " "),
    (re.compile(r"(?:GMT|UTC)(?=[+-])"), ""),  # dateutil reads GMT+9 as nine hours behind
]
_YEAR_FIRST = re.compile(r"\d{4}([/-])(\d\d?)\1")
# Only abbreviations with one usual meaning: CST and IST have several.
_ZONES = {"UTC": 0, "GMT": 0, "Z": 0, "KST": 9, "JST": 9, "CET": 1, "CEST": 2, "EST": -5, "EDT": -4}
_ZONES |= {"CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}


class Dates:
    def __init__(
        self, order: str | None, zone: str | None, every_date: Callable[[], Iterable[str]]
    ) -> None:
        """`every_date` reads the file ahead. It is called only if the order is in doubt."""
        if order not in (None, *ORDERS):
            raise Problem(f"--date-order must be one of {', '.join(ORDERS)}.")
        try:
            self.zone: tzinfo = ZoneInfo(zone) if zone else UTC
        except KeyError, ValueError, OSError:
            raise Problem(f"--timezone {zone} is not a zone's name, such as Asia/Seoul.") from None
        self.order = order
        self.used_zone = False
        self._every_date = every_date
        self._day = lru_cache(maxsize=16_384)(self._parse_day)  # many rows share a day

    def seconds(self, text: str, column: str = "") -> float | None:
        """Raises ValueError with a clause that says what is wrong."""
        try:
            moment = self._parse(text)
        except (parser.ParserError, ArithmeticError, OSError, ValueError) as error:
            if isinstance(error, _Unclear):
                raise
            order = f" in the file's order, {self.order}" if _IN_DOUBT.search(text) else ""
            raise ValueError(f"is not a date{order * bool(self.order)}") from None
        if moment.year == 1:
            return None  # how Go programs, such as `gh`, write "never"
        if not 1970 <= moment.year < 2200:
            raise ValueError("is not a date between 1970 and 2199")
        if moment.tzinfo is None:
            named = _zone_in(column)
            self.used_zone |= not named
            moment = moment.replace(tzinfo=named or self.zone)
        return moment.timestamp()

    def _parse(self, text: str) -> datetime:
        if len(text) > 80:
            raise ValueError
        if _NUMBER.fullmatch(text):
            return _from_number(text)
        try:
            return datetime.fromisoformat(text)
        except ValueError:
            clock = _CLOCK.search(text)
        if not clock:
            return self._day(text)
        before, hours, minutes, seconds, after = clock.groups()
        hour = int(hours)
        if (half := before or after) and hour <= 12:
            hour = hour % 12 + (12 if half == "오후" or half[0] in "pP" else 0)
        day = self._day(f"{text[: clock.start()]} 00:00 {text[clock.end() :]}")
        return day.replace(hour=hour, minute=int(minutes), second=int(seconds or 0))

    def _parse_day(self, text: str) -> datetime:
        for pattern, replacement in _RESPELLINGS:
            text = pattern.sub(replacement, text)
        if (match := _YEAR_FIRST.match(text)) and int(match[2]) > 12:
            raise ValueError  # dateutil would swap the day and the month
        if match := _IN_DOUBT.search(text):
            readings = _readings(match)
            if len(set(readings.values())) > 1 or self.order:
                self.order = self.order or self._settle_order()
                readings = {order: day for order, day in readings.items() if order == self.order}
            elif len(readings) == 1:
                (self.order,) = readings
            if not readings:
                raise ValueError
            text = text.replace(match[0], f"{next(iter(readings.values())):%Y-%m-%d} ")
        # The parser fills in whatever is missing, so a whole date is the same over any default.
        one, other = (
            parser.parse(text, default=datetime(year, month, month), tzinfos=_zone)  # noqa: DTZ001
            for year, month in ((2004, 1), (2008, 3))
        )
        if one != other:
            raise _Unclear("lacks its day, month or year")
        return one

    def _settle_order(self) -> str:
        orders = set(ORDERS)
        for text in self._every_date():
            if match := _IN_DOUBT.search(text):
                orders = orders & _readings(match).keys() or orders
                if len(orders) == 1:
                    return orders.pop()
        choices = " or ".join(f"--date-order {order}" for order in ORDERS if order in orders)
        raise _Unclear(f"is ambiguous, and no date in the file shows the order. Add {choices}")


class _Unclear(ValueError):
    """May well be a date, but not one that can be pinned down."""


def _readings(match: re.Match[str]) -> dict[str, datetime]:
    """The days that it can mean, by order."""
    readings = {}
    for order in ORDERS:
        parts = dict(zip(order, (match[1], match[3], match[4]), strict=True))
        year = "%y" if len(parts["y"]) == 2 else "%Y"
        try:
            text = "{y} {m} {d}".format_map(parts)
            readings[order] = datetime.strptime(text, f"{year} %m %d")  # noqa: DTZ007
        except ValueError:
            continue
    return readings


def _zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None and name not in _ZONES:
        raise _Unclear(f"has a time zone, {name}, that is not clear. Remove it and add --timezone")
    return _ZONES[name] * 3600 if name and offset is None else offset


@lru_cache(maxsize=64)
def _zone_in(column: str) -> tzinfo | None:
    """As in "Created (KST)"."""
    name = column.rpartition("(")[2].removesuffix(")")
    return timezone(timedelta(hours=_ZONES[name])) if name in _ZONES else None


def _from_number(text: str) -> datetime:
    if text.isdigit() and len(text) in (8, 14):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    number = float(text.replace(",", "."))
    if 30_000 < number < 80_000:  # a spreadsheet's count of days
        return datetime(1899, 12, 30) + timedelta(seconds=round(number * 86_400))  # noqa: DTZ001
    if number < 3e8:
        raise ValueError
    return datetime.fromtimestamp(number / 1000 if number > 1e11 else number, UTC)
