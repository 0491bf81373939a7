import asyncio
import codecs
import csv
import io
import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from assistant.desk.contract import NewDraft
from assistant.desk.request import Request


def write(name, text):
    Path(name).write_text(text)


@pytest.fixture
def save(builtin):
    return lambda item_id, text: builtin.save_draft(
        str(hash(text)), NewDraft(item_id=item_id, body_md=text)
    )


async def test_a_file_is_imported_listed_and_shown(cli):
    rows = "".join(f"#{n},Login {n},Open,03/04/2026\n" for n in range(1, 121))
    write("box.csv", f"ID,Gist,Status,Created\n{rows}#0,배포 \x1b[2J,Solved,05/04/2026\n")
    command = ("desk", "import", "box.csv", "--map", "title=Gist")
    refused = await cli(*command)
    assert (refused.exit_code, "--date-order" in refused.stderr) == (1, True)
    assert "121 added" in (await cli(*command, "--date-order", "dmy", "--dry-run")).stdout
    assert "no source" in (await cli("desk", "list")).stderr

    assert "121 added" in (await cli(*command, "--date-order", "dmy")).stdout
    listed = json.loads((await cli("desk", "list", "--json")).stdout)
    assert len(listed) == 121
    assert (
        listed[-1].items() >= {"id": "1", "body": "", "created_at": "2026-04-03T00:00:00Z"}.items()
    )
    assert "50 of 120" in (await cli("desk", "list", "login", "--state", "open")).stdout
    shown = (await cli("desk", "show", "#0")).stdout
    assert "배포" in shown
    assert "\x1b" not in shown

    assert "its 121 requests" in (await cli("desk", "drop", "file", "--yes")).stdout
    assert json.loads((await cli("desk", "list", "--json")).stdout) == []


async def test_mistakes_get_a_message_that_names_them(cli, fill):
    await fill(Request("R-1", "Help"))
    mistakes = {
        ("show", "R-2"): "no request 'R-2'",
        ("list", "--created-after", "soon"): "created-after",
        ("list", "?"): "no letters",
        ("export", "R-1"): "has no draft",
        ("export", "-o", "missing/out.md"): "Can't write",
        ("drafts", "R-1", "--diff", "1", "2"): "versions: none",
        ("drop", "other", "--yes"): "There are: file",
        ("refresh",): "nothing to refresh",
    }
    for arguments, message in mistakes.items():
        result = await cli("desk", *arguments)
        assert (result.exit_code, message in result.stderr) == (1, True), result.output


async def test_versions_are_shown_compared_and_exported(cli, fill, save):
    await fill(Request("#1", "Help"))
    await save("1", "Hello\nSoon")
    await save("1", "Hello\nToday")
    assert "Today" in (await cli("desk", "drafts")).stdout
    assert "Soon" in (await cli("desk", "drafts", "#1")).stdout
    difference = (await cli("desk", "drafts", "#1", "--diff", 1, 2)).stdout
    assert difference.splitlines()[-3:] == [" Hello", "-Soon", "+Today"]

    await fill(replace=True)
    exported = json.loads((await cli("desk", "export", "--format", "json")).stdout)
    assert [(d["body_md"], d["request_changed_since"]) for d in exported] == [
        ("Hello\nToday", True)
    ]


async def test_exported_text_stays_text(cli, fill, save):
    title, draft = "=1+1 ![x](http://example.com/x) <b>", ' @SUM(A1)\n```\n# 안녕, "you"'
    await fill(Request("007", title))
    await save("007", draft)

    assert "Can't write a .xlsx file" in (await cli("desk", "export", "-o", "out.xlsx")).output
    await cli("desk", "export", "-o", "out.csv")
    content = await asyncio.to_thread(Path("out.csv").read_bytes)
    assert content.startswith(codecs.BOM_UTF8)
    (row,) = csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""))
    assert (row["item_id"], row["title"], row["body_md"]) == ("'007", f"'{title}", f"'{draft}")

    tokens = MarkdownIt().parse((await cli("desk", "export")).stdout)
    assert [(t.type, t.content) for t in tokens[1].children] == [("text", f"007: {title}")]
    assert (tokens[-1].type, tokens[-1].content) == ("fence", f"{draft}\n")
