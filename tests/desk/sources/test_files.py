import csv
import io
import json
import unicodedata
from datetime import UTC, datetime
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assistant.desk.request import Comment
from assistant.desk.sources import files
from assistant.desk.sources.files import Options, json_records, read_requests, workbook
from assistant.errors import Problem

ROWS = [
    ["id", "title", "body", "status", "created_at", "labels"],
    ["1001", "Can't log in", 'It says "no",\nthen; stops', "open", "2026-03-04 09:15:00", "a, b"],
    ["1002", "환불 요청", "요금이 두 번 청구되었습니다.", "solved", "2026-03-15 17:40:00", ""],
]
OBJECTS = [dict(zip(ROWS[0], row, strict=True)) for row in ROWS[1:]]


def at(*parts):
    return datetime(*parts, tzinfo=UTC).timestamp()


def table(rows=ROWS, **dialect):
    csv.writer(text := io.StringIO(), **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def book(**sheets):
    document = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = document.create_sheet(name)
        for row in rows:
            sheet.append(row)
    document.save(content := io.BytesIO())
    return content.getvalue()


def read(content, name="export.csv", notes=None, **options):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    note = [].append if notes is None else notes.append
    return list(read_requests(Path(name), Options(**options), note=note))


def test_a_clean_file_gives_its_values():
    first, second = read(table())
    assert (first.key, first.title, first.body) == tuple(ROWS[1][:3])
    assert (first.is_open, first.labels) == (True, ("a", "b"))
    assert first.created_at == first.waiting_since == at(2026, 3, 4, 9, 15)
    assert (second.title, second.is_open, second.waiting_since) == ("환불 요청", False, None)


SAVED = {
    "semicolons": table(delimiter=";"),
    "pipes": table(delimiter="|"),
    "all quoted": table(delimiter=";", quoting=csv.QUOTE_ALL),
    "Excel's UTF-8": table().replace("\n", "\r\n").encode("utf-8-sig"),
    "Excel's UTF-16": table(delimiter="\t", lineterminator="\r\n").encode("utf-16"),
    "CP949": table().encode("cp949"),
    "old Mac line ends": table().replace("\n", "\r"),
    "macOS's Hangul": unicodedata.normalize("NFD", table()),
    "a title above": "Tickets, March\nSubject;All\n\n" + table(delimiter=";"),
    "Excel's separator line": "sep=;\n" + table(delimiter=";"),
    "empty rows": table([ROWS[0], [], ROWS[1], ["  "], [""] * 6, ROWS[2], [""] * 9]),
    "a total below": table([*ROWS, [], ["Total: 2"]]),
    "totals in columns": table([*ROWS[:2], ["Subtotal", "1"], ROWS[2], ["합계", "", "2건", "1"]]),
    "ids with a thousands mark": table().replace("1001", '"1,001"').replace("1002", "1 002"),
    "names with an aside": table([["id", "Title (required)", *ROWS[0][2:]], *ROWS[1:]]),
    "a remark below the titles": table([[r[1], r[0], *r[2:]] for r in ROWS]) + "Exported today\n",
    "colour codes and padding": table().replace("Can't log in", "\x1b[31mCan't log in\x1b[0m\0"),
    "the header again": table([*ROWS[:2], ROWS[0], ROWS[2]]),
    "last cells left out": table([*ROWS[:2], ROWS[2][:-1]]),
    "an unnamed last column": table([[*row, ""] for row in ROWS]),
    "other column order": table([row[::-1] for row in ROWS]),
    "names as words": table(
        [["Ticket ID ", "SUBJECT", "Description", "Ticket Status", "Created at", "Tags"], *ROWS[1:]]
    ),
    "Korean names": table([["접수번호", "제목", "문의 내용", "상태", "접수일", "태그"], *ROWS[1:]]),
    "ids as decimals": table().replace("1001", "1001.0"),
    "a JSON list": json.dumps(OBJECTS, indent=2),
    "JSON Lines": "\n\n".join(map(json.dumps, OBJECTS)),
    "JSON under a key": json.dumps({"title": "March", "tickets": OBJECTS, "count": 2}),
    "pages of JSON": "".join(json.dumps([item]) for item in OBJECTS),
    "a workbook": book(
        Tickets=[
            ["March"],
            [],
            ROWS[0],
            *([int(r[0]), *r[1:4], datetime.fromisoformat(r[4]), r[5]] for r in ROWS[1:]),
        ],
        Notes=[["Ask Ann"]],
    ),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(form):
    assert read(SAVED[form]) == read(table())


def test_json_from_powershell_reads_like_the_clean_file():
    content = json.dumps(OBJECTS, ensure_ascii=False).encode("utf-16")
    assert read(content, "export.JSON") == read(table())


@pytest.mark.parametrize(
    ("encoding", "name"), [("cp1252", "José Núñez"), ("cp949", "김민지"), ("utf-8", "Zoë")]
)
def test_one_foreign_name_after_much_ascii_is_read_right(encoding, name):
    rows = [["title", "requester"], *(["plain words " * 50, "Ann"] for _ in range(600))]
    assert read(table([*rows, ["Login fails", name]]).encode(encoding))[-1].requester == name


@settings(max_examples=40)
@given(
    st.lists(st.text("ab한é,;\t|\"' \n", max_size=12).map(lambda t: f"x{t}x"), max_size=4),
    st.sampled_from(",;\t|"),
)
def test_any_text_survives_any_separator(bodies, separator):
    rows = [["id", "title", "body"], *([n, "t", body] for n, body in enumerate(bodies))]
    assert [request.body for request in read(table(rows, delimiter=separator))] == bodies


REFUSED = {
    "the file is empty": "",
    'among "foo", "bar".*--map title=COLUMN': "foo,bar\n1,2\n",
    "line 3 has 3 cells and the header has 2": "id,title\n1,a\n2,b, c\n",
    "line 2 has a quote that is not closed": 'id,title\n1,"a\n2,b\n',
    "row at line 2 seems to go on at line 3": "id,title,status\n1,one\ntwo,open\n",
    "line 3 lacks a title or an id": "id,title\n1,one\ntwo\n2,three\n",
    "rows 1 and 3 both begin a table": "id,title\n1,a\nid,title,status\n2,b,closed\n",
    "line 3 begins another table": "id,title\n1,a\ntitle,id\nb,2\n",
    "rounded the id to 1.23E": "id,title\n1.23E+11,a\n",
    "line 2 has a cell over the limit of 1,000,000": f"id,title\n1,{'x' * 1_000_001}\n",
    "record 1: a field is over the limit": json.dumps([{"title": "x" * 1_000_001}]),
    "nested over the limit": '[{"title": "a", "x": ' + "[" * 900 + "]" * 900 + "}]",
    "the id is over the limit": f"id,title\n{'1' * 201},a\n",
    "not valid JSON after record 1": '{"title": "a"}\n{"title": "b",}\n',
    "record 2 is not an object": '[{"title": "a"}, 7]',
    "--encoding": table().encode("utf-16-le"),
    "not a workbook that can be read": book(Tickets=ROWS)[:300],
    "--sheet: March, April": book(March=ROWS, April=ROWS),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_doubtful_file_is_refused_with_the_cause(message):
    with pytest.raises(Problem, match=f"^export.csv: .*{message}"):
        read(REFUSED[message])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mapping": {"titel": "x"}}, '"titel" is not a field'),
        ({"mapping": {"body": "Notes"}}, '--map names "Notes", but the columns are "id"'),
        ({"encoding": "klingon"}, "not an encoding's name"),
        ({"encoding": "ascii"}, "not all of it is valid ascii"),
        ({"timezone": "Seoul"}, "such as Asia/Seoul"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(Problem, match=message):
        read(table(), **options)


@pytest.mark.parametrize(
    ("module", "limit", "content"),
    [
        (files, "MAX_FILE_BYTES", table()),
        (workbook, "MAX_UNPACKED_BYTES", SAVED["a workbook"]),
        (json_records, "MAX_RECORD_CHARACTERS", SAVED["a JSON list"]),
    ],
    ids=["file", "workbook", "record"],
)
def test_a_file_past_a_size_limit_is_refused(monkeypatch, module, limit, content):
    monkeypatch.setattr(module, limit, 100)
    with pytest.raises(Problem, match="over the limit"):
        read(content)


def test_options_settle_columns_sheets_and_statuses():
    content = book(Old=ROWS, New=[["Betreff", "title", "Stand"], ["Hilfe", "Dr", "Erledigt"]])
    mapping = {"title": "betreff", "status": "Stand"}
    (request,) = read(content, sheet="New", mapping=mapping, closed=["erledigt"])
    assert (request.title, request.is_open, request.fields) == ("Hilfe", False, {"title": "Dr"})


def test_rows_without_ids_keep_their_keys_when_they_move_or_are_solved():
    before = read("title,status\nOne,open\nTwo,open\n")
    after = read("title,status\nTwo,solved\nOne,open\n")
    assert before[0].key == after[1].key != before[1].key == after[0].key


def test_only_a_status_that_says_so_closes_a_request():
    closed = ["Closed", "Won't Do", "처리완료", "해결됨", "답변 완료"]
    opened = ["Triage", "Unresolved", "미해결", "미완료", "접수완료", "해결 중", "Reopened"]
    rows = [["title", "status", "resolved"], *([s, s, "2026-01-01"] for s in closed + opened)]
    assert [request.title for request in read(table(rows)) if request.is_open] == opened


def test_the_summary_says_how_the_file_was_read():
    read(SAVED["CP949"], notes=(notes := []))
    assert notes[0] == 'Read as cp949 (change with --encoding): "환불 요청 요금이".'
    assert "Counted as closed: solved." in notes
    assert any("read as UTC" in note for note in notes)
    read("title,Stand\nHilfe,Erledigt\n", notes=(notes := []))
    assert notes[1] == "Kept as other fields (change with --map): Stand."
    assert "so all count as open" in notes[2]


@pytest.mark.parametrize(
    "content",
    [
        '[{"title": "a", "closed": true}, {"title": "b", "closed": false}]',
        "title,Resolved\na,Yes\nb,No\n",
        "제목,처리여부\na,완료\nb,미처리\n",
        "요약,상태,상태 범주\na,배포됨,완료\nb,검수,진행 중\n",
    ],
)
def test_other_ways_to_say_that_a_request_is_closed(content):
    assert [request.is_open for request in read(content)] == [False, True]


def test_a_zone_in_a_columns_name_applies_to_its_times():
    (request,) = read("제목,접수일시(KST)\n환불,2026-03-04 오후 2:30\n")
    assert request.created_at == at(2026, 3, 4, 5, 30)


def test_a_column_that_says_since_when_a_request_waits_is_believed():
    waits, answered = read("title,Created,Waiting since\na,2026-03-04,2026-03-09\nb,2026-03-04,\n")
    assert (waits.waiting_since, answered.waiting_since) == (at(2026, 3, 9), None)


@pytest.mark.parametrize(
    "name", ["Work notes", "Comment (internal)", "내부 의견", "Private remarks"]
)
def test_a_column_of_internal_notes_is_counted_and_not_read(name):
    (request,) = read(f"title,{name}\nHelp,secret\n")
    assert request.not_read == ("1 internal note",)
    assert "secret" not in repr(request)


def test_zendesks_csv():
    (request,) = read(
        '"Summation column","Id","Requester","Requester id","Assignee","Subject","Tags","Status",'
        '"Priority","Via","Created at","Organization","Solved at","Internal notes"\n'
        '"1","42","Ann","9","-","Help","vip urgent","Pending","-","Mail","2026-03-04 09:15",'
        '"Acme","","she is rude"\n'
    )
    assert (request.key, request.requester, request.organisation) == ("42", "Ann", "Acme")
    assert (request.assignee, request.labels) == ("", ("vip", "urgent"))
    assert (request.priority, request.priority_reasons) == ("urgent", ('label "urgent"',))
    assert (request.waiting_since, request.not_read) == (None, ("1 internal note",))
    assert "rude" not in repr(request)


def test_zendesks_json_export_leaves_internal_notes_out():
    def comment(body, author, **more):
        return {"body": body, "author_id": author, "created_at": "2026-03-05T00:00:00Z", **more}

    ticket = {
        "id": 7,
        "subject": "Help",
        "description": "secret one",
        "via": {"channel": "web"},
        "requester": {"id": 1, "name": "Ann", "notes": "secret two"},
        "comments": [
            comment("secret one", 2, public=False),
            comment("secret three", 2),
            comment("Any news?", 1, public=True, attachments=[{}, {}]),
        ],
    }
    (request,) = read(json.dumps(ticket) + "\n" + json.dumps(ticket | {"status": "deleted"}))
    assert "secret" not in repr(request)
    assert [comment.text for comment in request.conversation] == ["Any news?"]
    assert request.not_read == ("2 internal notes", "2 attachments")
    assert request.waiting_since == at(2026, 3, 5)


JIRA = (
    "Summary,Issue key,Issue id,Status,Status Category,Project type,Priority,Reporter,Reporter Id,"
    "Created,Labels,Labels,Comment,Comment,Sprint,Sprint\n"
    "Crash,WEB-7,10007,Shipped,Done,{},High,Ann,5f1,01/Sep/26 9:00 PM,ui,crash,"
    '"02/Sep/26 10:00 AM;6a2;Fixed; try again",,One,Two\n'
)


def test_jiras_csv_with_its_repeated_columns():
    (request,) = read(JIRA.format("software"))
    assert (request.key, request.labels, request.is_open) == ("WEB-7", ("ui", "crash"), False)
    assert request.created_at == at(2026, 9, 1, 21)
    assert request.conversation == (Comment("Fixed; try again", "6a2", at(2026, 9, 2, 10)),)
    assert request.priority_reasons == ('field "Priority" is "High"',)
    assert request.fields["Sprint"] == "One, Two"


@pytest.mark.parametrize("column", ["Project type", "프로젝트 유형", "Not exported"])
def test_a_jira_service_desks_comments_may_be_internal_so_they_need_asking_for(column):
    (request,) = read(JIRA.format("service_desk").replace("Project type", column))
    assert (request.conversation, request.not_read) == ((), ("1 comment",))
    assert read(JIRA.format("service_desk"), mapping={"conversation": "Comment"})[0].conversation


def test_jiras_api():
    paragraphs = [{"type": "paragraph", "content": [{"text": text}]} for text in ("One", "Two")]
    fields = {"summary": "Crash", "status": {"name": "Done"}, "reporter": {"displayName": "Ann"}}
    fields["description"] = {"type": "doc", "content": paragraphs}
    (request,) = read(json.dumps({"issues": [{"id": "1", "key": "WEB-7", "fields": fields}]}))
    assert (request.key, request.body, request.requester) == ("WEB-7", "One\nTwo", "Ann")
    assert not request.is_open


def test_freshdesks_csv_and_api():
    (row,) = read(
        "Ticket ID,Subject,Status,Agent,Created time,Last update time,Full name,Title,Company\n"
        "5,Help,Waiting on Customer,No Agent,2026-03-04 09:15:00,2026-03-05 09:15:00,Ann,CEO,Acme\n"
    )
    assert (row.title, row.requester, row.organisation, row.assignee) == ("Help", "Ann", "Acme", "")
    assert (row.is_open, row.waiting_since, row.updated_at) == (True, None, at(2026, 3, 5, 9, 15))
    (item,) = read('[{"id": 5, "subject": "Help", "status": 4, "priority": 3, "fr_due_by": null}]')
    assert (item.status, item.priority, item.is_open) == ("Resolved", "High", False)


def test_an_assignee_who_is_known_only_by_a_number_is_not_nobody():
    tickets = [{"subject": "a", "assignee_id": 7}, {"subject": "b", "responder_id": 8}]
    assert [request.assignee for request in read(json.dumps(tickets))] == ["7", "8"]


def test_freshdesks_custom_fields_are_kept():
    (request,) = read('[{"subject": "a", "custom_fields": {"cf_plan": "Pro"}}]')
    assert request.fields == {"cf_plan": "Pro"}


def test_the_output_of_gh_issue_list():
    issue = {
        "id": "I_kwDO",
        "number": 7,
        "title": "Crash",
        "state": "OPEN",
        "closed": False,
        "closedAt": "0001-01-01T00:00:00Z",
        "createdAt": "2026-03-04T09:15:00Z",
        "author": {"login": "ann", "name": "Ann"},
        "assignees": [{"login": "bo"}, {"login": "cy"}],
        "labels": [{"name": "good first issue"}, {"name": "priority: high"}],
        "comments": [{"author": {"login": "bo"}, "body": "On it"}],
    }
    (request,) = read(json.dumps([issue]))
    assert (request.key, request.requester, request.assignee) == ("7", "ann", "bo, cy")
    assert (request.labels[0], request.priority) == ("good first issue", "high")
    assert (request.conversation, request.waiting_since) == ((Comment("On it", "bo"),), None)


@pytest.mark.parametrize("content", ["id,title\n", "[]", '{"tickets": [], "count": 0}'])
def test_an_export_of_nothing_gives_nothing(content):
    assert read(content, "export.csv" if content.startswith("id") else "export.json") == []


@pytest.mark.parametrize(
    ("name", "count", "still_open", "mapping"),
    [
        ("tickets/jira_hadoop.csv", 250, 73, {}),
        ("tickets/bugzilla_seamonkey.csv", 150, 41, {}),
        ("tickets/korean_petitions.jsonl", 45, 0, {"id": "petition_idx", "created": "begin"}),
        ("tickets/zendesk_tickets.json", 2, 0, {}),
        ("github/rest/issues_list.json", 12, 12, {}),
    ],
)
def test_other_peoples_exports(shared, name, count, still_open, mapping):
    requests = list(read_requests(shared / name, Options(mapping)))
    assert len({request.key for request in requests}) == len(requests) == count
    assert all(request.created_at and request.title != "(no title)" for request in requests)
    assert sum(request.is_open for request in requests) == still_open


def test_a_page_of_comments_is_not_mistaken_for_requests(shared):
    with pytest.raises(Problem, match="no column for the title"):
        list(read_requests(shared / "tickets/zendesk_ticket_comments.json"))
