import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from assistant.sandbox.slack.content import read_blocks
from assistant.slack.rendering import layout, markdown
from assistant.slack.rendering.layout import Piece, Style

PARSER = MarkdownIt("commonmark", {"html": False}).enable("table")


def table(rows, name="cell"):
    return "| a | b |\n|---|---|\n" + "\n".join(f"| {name}{n} | x |" for n in range(rows))


def test_ordinary_markdown_is_left_as_it_is():
    text = (
        "# Title\n\n- **굵게**는 *one* & `List<int>[0](x)`\n  1. https://a.example/?b=1&c=2\n\n"
        f"> Quote\n\n```py\nif a < b: c[0](d)\n```\n\n{table(2)}"
    )
    assert markdown.render(text) == [text]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("[Pay here](https://a.example)", "Pay here (https://a.example)"),
        ("![logo](https://a.example/x.png)", "logo (https://a.example/x.png)"),
        ("[https://a.example](https://a.example)", "https://a.example"),
        ("<https://a.example>", "https://a.example"),
        ("<https://a.example|Pay>", "&lt;https://a.example|Pay>"),
        ("[Pay][1]\n\n[1]: https://a.example", "[Pay][1]\n\n[1] : https://a.example"),
        ("```\n<!here>", "```\n&lt;!here>\n```"),
    ],
)
def test_a_links_target_is_always_shown(text, shown):
    assert markdown.render(text) == [shown]


@pytest.mark.parametrize("text", ["**굵게**는", "이건**50%**입니다", '그**"말"**은'])
def test_bold_that_touches_korean_letters_is_bold(text):
    assert "<strong>" in PARSER.render(markdown.render(text)[0])


def test_tables_keep_every_cell_one_to_a_message():
    parts = markdown.render(f"{table(2, 'one')}\n\n## Next\n\n{table(150, 'two')}")
    assert [PARSER.render(part).count("<table>") for part in parts] == [1, 1, 1]
    assert parts[1].startswith("## Next")
    assert sum(PARSER.render(part).count("<td>") for part in parts) == 2 * 152


@pytest.mark.parametrize(
    ("opening", "indent"), [("", ""), ("> ", "> "), ("- Item\n\n  ", "  "), ("> 1. ", ">    ")]
)
def test_a_row_with_more_cells_than_the_head_loses_none(opening, indent):
    head = f"{opening}| a | b |\n{indent}|---|---|\n{indent}"
    (ragged,) = markdown.render(f"{head}| `x|y` | last |\n\nAfter")
    assert "last" in PARSER.render(ragged)
    assert PARSER.render(ragged).endswith("<p>After</p>\n")
    assert markdown.render(f"{head}| x | y |") == [f"{head}| x | y |"]


@pytest.mark.parametrize("indent", ["", "   ", "> "])
def test_a_long_code_block_is_balanced_in_each_part(indent):
    code = [f"print({number}, '😀')" for number in range(1_500)]
    fenced = "\n".join(indent + line for line in ["```py", *code, "```"])
    parts = markdown.render(f"1. Run:\n{fenced}\n\nDone.")
    fences = [token for part in parts for token in PARSER.parse(part) if token.type == "fence"]
    assert len(fences) > 2
    assert all(part.count("```") % 2 == 0 for part in parts)
    assert "".join(fence.content for fence in fences).splitlines() == code


FRAGMENTS = st.sampled_from(
    [
        *("\n", "\n\n", "\r", " ", "    ", "# ", "- ", "1. ", "> ", "---\n", "|", "\n|-|-|\n"),
        *("`", "``", "\n```\n", "\n~~~\n", "**", "\\", "[", "]", "(", ")", "](", "]:", "!", "<"),
        *("<!here>", "<@U1>", "<https://a.example|b>", "[a](https://b.example)", "&", "😀", "한"),
        *("WORD", "WORD", "WORD " * 700, "x" * 9_000, "\n## WORD\n" * 30, "\n| WORD | WORD |" * 60),
    ]
)


@settings(max_examples=120)
@given(st.lists(FRAGMENTS, max_size=40))
def test_nothing_is_lost_nothing_pings_and_slack_takes_every_part(fragments):
    numbers = iter(range(10**6))
    text = re.sub("WORD", lambda _: f" w{next(numbers)}w ", "".join(fragments))
    parts = layout.paginate([Piece(Style.MARKDOWN, text), Piece(Style.NOTE, "Footer")])
    shown = [piece.text for part in parts for piece in part if piece.style is Style.MARKDOWN]
    words = re.findall(r"w\d+w", " ".join(shown))
    assert list(dict.fromkeys(words)) == re.findall(r"w\d+w", text)  # a table's head may repeat
    assert all("".join(shown).count(letter) >= text.count(letter) for letter in "x😀한")
    for part in parts:
        read_blocks({"blocks": [layout.block(piece) for piece in part]})
    for one in shown:
        assert not re.search(r"<[!@#]|<https[^\s<>]*\|", one)
        assert not re.search("<a |<img ", PARSER.render(one))


def test_a_draft_stays_whole_and_with_its_heading():
    drafts = [Piece(Style.NOTE, "Draft"), Piece(Style.VERBATIM, "<!here>\n\n" + "한" * 11_990)]
    parts = layout.paginate([Piece(Style.MARKDOWN, "word " * 1_900), *drafts, *drafts])
    assert parts[1:] == [drafts, drafts]
    runs = [run["text"] for run in layout.block(drafts[1])["elements"][0]["elements"]]
    assert "".join(runs) == drafts[1].text
    assert not any("<!" in run for run in runs)
