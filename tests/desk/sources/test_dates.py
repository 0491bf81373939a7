from datetime import UTC, datetime
from pathlib import Path

import pytest

from assistant.desk.sources.files import Options, read_requests
from assistant.errors import Problem


def read(*dates, **options):
    rows = "".join(f'{n},Help,"{date}"\n' for n, date in enumerate(dates))
    Path("dates.csv").write_text(f"id,title,created\n{rows}")
    requests = read_requests(Path("dates.csv"), Options(**options))
    return [f"{datetime.fromtimestamp(r.created_at, UTC):%Y-%m-%d %H:%M}" for r in requests]


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-15T17:40:00Z",
        "2026-03-16T02:40:00.000+0900",
        "2026-03-15 17:40:00 UTC",
        "2026-03-15 09:40:00 -0800",
        "2026-03-16 02:40 KST",
        "2026/03/15 17:40",
        "2026.03.15 17:40",
        "2026-3-15 5:40 PM",
        "15/03/2026 17:40",
        "15.03.2026, 17:40:00",
        "3/15/26 5:40:00 PM",
        "03-15-2026 5:40pm",
        "15/Mar/26 5:40 PM",
        "15-Mar-26 17:40",
        "March 15th, 2026 at 5:40 p.m.",
        "Sun, 15 Mar 2026 17:40:00 GMT",
        "Sun Mar 15 17:40:00 2026",
        "Mon Mar 16 2026 02:40:00 GMT+0900 (Korean Standard Time)",
        "2026. 3. 15. 오후 5:40:00",
        "2026-03-15 오후 5:40",
        "2026년 3월 15일 (일) 오후 5시 40분",
        "15/3월/26 5:40 오후",
        "46096.736111",
        "20260315174000",
        "1773596400",
        "1773596400000",
    ],
)
def test_usual_spellings(spelling):
    assert read(spelling) == ["2026-03-15 17:40"]


def test_midnight_and_noon():
    dates = read("1 Mar 2026 12:05 AM", "2026-03-01 오후 12:05", "20260301")
    assert [date[-5:] for date in dates] == ["00:05", "12:05", "00:00"]


@pytest.mark.parametrize(("later", "meant"), [("25/04/2026", "04-03"), ("04/25/2026", "03-04")])
def test_a_later_row_settles_the_order_of_an_earlier_one(later, meant):
    assert read("03/04/2026", later) == [f"2026-{meant} 00:00", "2026-04-25 00:00"]


def test_an_order_that_nothing_settles_is_refused_with_the_option():
    with pytest.raises(Problem, match=r'line 2: "03/04/2026".*order dmy or --date-order mdy'):
        read("03/04/2026", "05/06/2026")
    assert read("03/04/2026", date_order="dmy") == ["2026-04-03 00:00"]
    assert read("26.03.04", date_order="ymd") == ["2026-03-04 00:00"]


@pytest.mark.parametrize(
    ("dates", "message"),
    [
        (["25/04/2026", "04/25/2026"], "line 3.*not a date in the file's order, dmy"),
        (["26.03.04"], "--date-order dmy or --date-order ymd"),
        (["2026/15/03"], "not a date"),
        (["31/02/2026"], "not a date"),
        (["March 15"], "lacks its day, month or year"),
        (["17:40"], "lacks its day, month or year"),
        (["yesterday"], "not a date"),
        (["12"], "not a date"),
        (["2026-03-15 17:40 CST"], "time zone, CST, that is not clear"),
    ],
)
def test_a_doubtful_date_is_never_guessed(dates, message):
    with pytest.raises(Problem, match=message):
        read(*dates)


def test_the_zone_applies_only_to_times_that_name_none():
    dates = read("2026-01-15 12:00", "15 Jul 2026 12:00", "2026-07-15T12:00Z", timezone="CET")
    assert [date[-5:] for date in dates] == ["11:00", "10:00", "12:00"]
