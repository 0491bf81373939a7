from html.parser import HTMLParser

import pytest

from assistant.sandbox import ALICE, BOT_USER, CHANNEL, Message
from assistant.sandbox.demo import markup
from assistant.sandbox.slack.workspace import Workspace

PEOPLE = Workspace().people
TEXTS = ["<b>bold</b> & <img src=x>", "&lt; stays", 'a "quoted" <https://example.com|label>']


class Shown(HTMLParser):
    def __init__(self, text="", blocks=()):
        super().__init__()
        self.tags, self.text = [], ""
        message = Message(CHANNEL, "1.0", ALICE, text, blocks=list(blocks))
        self.feed(str(markup.from_message(message, PEOPLE)))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, *(name for name, _ in attributes)))

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("typed", TEXTS)
def test_what_a_person_types_is_shown_as_typed(typed):
    shown = Shown(markup.to_slack(typed, PEOPLE))
    assert (shown.text, shown.tags) == (typed, [("p", "class")])


def test_a_typed_name_becomes_a_mention():
    text = markup.to_slack("@assistant hi", PEOPLE)
    assert (text, Shown(text).text) == (f"<@{BOT_USER}> hi", "@Assistant hi")


def test_markdown_gives_no_html_image_or_script_link():
    text = "<b>a</b> [b](javascript:void(0)) ![c](/c.png) **d**"
    shown = Shown(blocks=[{"type": "markdown", "text": text}])
    assert shown.tags == [("p",), ("a", "href"), ("strong",)]
    assert shown.text.startswith("<b>a</b> [b](javascript:void(0))")


def test_a_link_in_a_footer_cannot_leave_its_attribute():
    part = {"type": "mrkdwn", "text": '<https://example.com/"title="x|REQ-1>'}
    shown = Shown(blocks=[{"type": "context", "elements": [part]}])
    assert (shown.text, shown.tags) == ("REQ-1", [("p", "class"), ("a", "href")])
