"""The model's text stays text, and a post always fits."""

import re
from dataclasses import replace

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from assistant.github.posts import MAX_CHARACTERS, Marker
from assistant.review.report import Finding, Judged, Report
from assistant.review.report.markdown import block, inline
from assistant.review.report.render import render

REPORT = Report(
    *("a" * 40, "b" * 40, "b" * 40, "", "", "partial", 1, 2, {}, [], [], [], []),
    *("claude", 0.1, 100, 0),
)
PIECES = [
    *("@alice", "@", "&#64;bob", "![x](http://a.example/i.png)", "![x][r]", "[r]: /i.png", "#12"),
    *("<img src=x>", "<!--", "<details>", "http://a.example/", "www.a.example", "```suggestion"),
    *("`", "``", "```", "~~~", "\\", "\n", "\n\n", "\r", "    ", "- ", "1. ", "> ", "# ", "|"),
    *("---", "===", "*", "word", " ", "\u2028"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)
parser = MarkdownIt("commonmark").enable("table")


@settings(max_examples=150)
@given(texts, texts, texts)
def test_no_text_mentions_links_embeds_or_hides_the_coverage(text, title, path):
    finding = Finding("F1", path, 1, "P1", title, text)
    report = replace(REPORT, summary=text, findings=[finding], uncertainties=[text])
    report = replace(report, unread={path: "lock file"}, limits=[title], checks=[(title, path)])
    tokens = parser.parse(render(report, {}, ()).body)

    children = [child for token in tokens for child in token.children or ()]
    kinds = {token.type for token in tokens + children}
    assert not kinds & {"image", "link_open", "html_inline", "html_block", "table_open"}
    assert not any(token.info for token in tokens if token.type == "fence")
    for child in children:
        assert child.type != "text" or not re.search(r"@\w|#\d\d\b(?!;)|://|www\.", child.content)
    headings = [
        tokens[n + 1].content for n, t in enumerate(tokens) if t.tag == "h3" and t.nesting > 0
    ]
    assert headings == ["Findings", "Uncertainties", "Coverage"]


def test_code_lists_and_addresses_stay_usable():
    assert inline("Use `@cache` on __init__, see https://a.example/x.") == (
        "Use `@cache` on \\_\\_init\\_\\_, see `https://a.example/x`."
    )
    assert block("Do:\n- this\n```py\n  a < b\n```") == "Do:\n- this\n\n```\n  a < b\n```"


def test_the_largest_report_fits_one_post_and_keeps_its_coverage():
    patches = {"a.py": "@@ -0,0 +1,50 @@\n" + "\n".join(f"+x{n}" for n in range(50))}
    findings = [
        Finding(f"F{n}", "a.py", n + 25, "P1", "< t " * 50, "< words " * 200) for n in range(50)
    ]
    report = replace(
        REPORT,
        findings=findings,
        earlier=[Judged(finding, "uncertain") for finding in findings * 4],
        unread={f"some/long/path/{number}.py": "lock file" for number in range(3_000)},
    )
    page = render(report, patches, ())
    marker = Marker("s" * 32, "d" * 32, True, page.fingerprints)
    joined = "\n\n".join([page.body, *(comment.body for comment in page.comments), str(marker)])
    assert len(joined) <= MAX_CHARACTERS
    assert re.search(r"and 2,9\d\d more", page.body)
    assert all(f"**F{n} P1**" in page.body for n in range(50))
    assert "Estimated cost" in page.body
