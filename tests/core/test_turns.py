"""Whatever the model sends, the thread stays usable."""

import json

import pytest

from assistant.api import Message, Plan, tool
from assistant.core import budget, history, turns
from assistant.core.transcript import Attachment
from assistant.sandbox import Failure, Raw, Reply, thinking, tool_call


@pytest.fixture
def write():
    runs = []

    @tool
    def write(text: str = "") -> str:
        runs.append(text)
        return "written"

    return write, runs


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (lambda: Reply(thinking()), "empty_answer"),
        (lambda: Reply(" \n"), "empty_answer"),
        (lambda: Reply(thinking(), stop_reason="max_tokens"), "empty_answer"),
        (lambda: Reply("I will", tool_call("write"), stop_reason="max_tokens"), "unusable_answer"),
        (lambda: Reply("I will", tool_call("write"), stop_reason="end_turn"), "unusable_answer"),
        (lambda: Reply(tool_call("write"), stop_reason="something_new"), "unusable_answer"),
        (lambda: Reply("{", stop_reason="schema_enforcement_failed"), "unusable_answer"),
        (lambda: Reply("Sure, first", stop_reason="refusal"), "model_declined"),
        (lambda: Failure(400, "something is wrong"), "model_rejected"),
        (lambda: Failure(401, "invalid key"), "model_rejected"),
        (lambda: Failure(404, "no such model"), "model_rejected"),
    ],
)
async def test_an_unusable_reply_runs_no_tool_and_the_next_turn_works(
    ask, sandbox, write, reply, reason
):
    sandbox.model.queue(reply(), "Fine.")
    first = await ask("First", write[0])
    assert (first.state, first.reason, first.reply) == ("failed", reason, "")
    assert (await ask("Second", write[0])).reply == "Fine."
    assert (write[1], len(sandbox.model.requests)) == ([], 2)


@pytest.mark.parametrize(
    "reply",
    [
        Reply(stop_reason="refusal"),
        Failure(400, "bad content"),
        Failure(400, "messages.2: no", fields={"details": {"error_code": "something_new"}}),
        Failure(400, "messages.2.content.0: 'What is my usage limit?' is not allowed"),
    ],
)
async def test_a_question_that_is_refused_is_left_out_of_later_ones(ask, sandbox, reply):
    sandbox.model.queue(Reply(thinking(), "One."), reply, "Three.")
    for text in ("First", "Poison", "Third"):
        await ask(text)
    assert "Poison" not in json.dumps(sandbox.model.requests[-1])
    assert "First" in json.dumps(sandbox.model.requests[-1])


async def test_what_a_left_out_question_did_is_not_forgotten(ask, sandbox, write):
    sandbox.model.queue(tool_call("write", text="Poison"), Reply(stop_reason="refusal"), "Fine.")
    await ask("Poison", write[0])
    await ask("Try again", write[0])
    sent = json.dumps(sandbox.model.requests[-1])
    assert ("Poison" in sent, "already called: write (done)" in sent) == (False, True)


@pytest.mark.parametrize(
    ("earlier", "failures"),
    [(Failure(401, "invalid key"), 1), ("Poison", 2)],
    ids=["a question that was never read", "an answer"],
)
async def test_poison_from_before_does_not_fail_a_thread_for_good(ask, sandbox, earlier, failures):
    sandbox.model.queue("Kept.", earlier)
    await ask()
    await ask("Poison")
    sandbox.model.respond = lambda body: Failure(400) if "Poison" in json.dumps(body) else "Fine."
    assert [(await ask()).reply for _ in range(failures + 1)] == [""] * failures + ["Fine."]
    assert "Kept." in json.dumps(sandbox.model.requests[-1])


async def test_a_question_that_breaks_every_call_does_not_fail_a_thread_for_good(ask, sandbox):
    sandbox.model.respond = lambda body: Failure(500) if "Poison" in json.dumps(body) else "Fine."
    replies = [(await ask(text)).reply for text in ("Kept", "Poison", "Innocent", "Again")]
    assert replies == ["Fine.", "", "", "Fine."]
    assert all(text in json.dumps(sandbox.model.requests[-1]) for text in ("Kept", "Innocent"))


@pytest.mark.parametrize(
    "refusal",
    [
        Failure(400, "tools.0.input_schema: the property `image` is invalid"),
        Failure(400, "On hold.", fields={"details": {"error_code": "organization_on_hold"}}),
    ],
)
async def test_a_400_that_no_question_caused_drops_none(ask, sandbox, refusal):
    sandbox.model.queue(refusal, "Fine.")
    assert (await ask("First")).reason == "model_rejected"
    await ask("Second")
    first, mark, second = sandbox.model.requests[-1]["messages"][0]["content"]
    assert (first["text"], mark["text"], second["text"]) == ("First", history.ENDED, "Second")


@pytest.mark.parametrize(("paths", "left"), [(["messages.0.content.1"], ["AA=="]), ([], [])])
async def test_only_the_files_that_are_refused_are_left_out(ask, sandbox, paths, left):
    files = Attachment("good", "image/png", "AA==", 9), Attachment("bad", "image/png", "BB==", 9)
    details = {"error_code": "media_processing_failed", "paths": paths}
    sandbox.model.queue(Failure(400, fields={"details": details}), "Fine.")
    assert (await ask(on_start=lambda _: Message("Look", attachments=files))).reply == "Fine."
    *images, text = sandbox.model.requests[-1]["messages"][0]["content"]
    assert [image["source"]["data"] for image in images] == left
    assert text["text"].endswith("bad]")


@pytest.mark.parametrize(
    "broken",
    [
        lambda: Reply(tool_call("write", text="half"), cut=True),
        lambda: Reply(tool_call("write", text="half"), reset=True),
        lambda: Reply("Half", error="overloaded_error"),
        lambda: Failure(500, "api_error"),
        lambda: Failure(504, "timeout"),
        lambda: Raw(b"<html>proxy</html>", content_type="text/html"),
        lambda: Raw(b""),
        lambda: Raw(b"event: message_start\ndata: {oops\n\n"),
    ],
)
async def test_an_ambiguous_call_counts_as_spent_and_uses_an_attempt(
    ask, sandbox, write, query, broken
):
    sandbox.model.queue(broken(), broken(), "Fine.")
    assert (await ask("First", write[0])).reason == "model_lost"
    assert write[1] == []
    calls = await query("SELECT state, usd FROM calls")
    assert [state for state, usd in calls if usd >= 0.16] == ["unknown", "unknown"]
    assert (await ask("Second", write[0])).reply == "Fine."


async def test_only_the_last_turn_is_the_reply(ask, sandbox, write):
    sandbox.model.queue(
        Reply("Let me look.", " ", tool_call("write")),
        Reply("Still going.", stop_reason="pause_turn"),
        Reply("Done.", stop_reason="stop_sequence"),
    )
    assert (await ask("Hello", write[0])).reply == "Done."


@pytest.mark.parametrize("status", [429, 529])
async def test_an_unbilled_call_uses_no_attempt_and_obeys_retry_after(ask, sandbox, query, status):
    busy = Failure(status, "later", headers={"retry-after": "0.1"})
    sandbox.model.queue(busy, busy, busy, "Fine.")
    assert (await ask(attempts=1)).reply == "Fine."
    calls = await query("SELECT state, usd, created_at FROM calls ORDER BY id")
    assert [call[:2] for call in calls[:3]] == [("unbilled", 0)] * 3
    assert calls[3][2] - calls[0][2] >= 0.3


async def test_a_wait_longer_than_fifteen_minutes_ends_the_question(ask, sandbox):
    sandbox.model.queue(Failure(429, "later", headers={"retry-after": "901"}))
    assert (await ask()).reason == "model_busy"


async def test_waits_add_up_to_the_limit(ask, sandbox, monkeypatch):
    monkeypatch.setattr(turns, "PATIENCE", 0.35)
    sandbox.model.respond = lambda body: Failure(529, "busy", headers={"retry-after": "0.1"})
    assert (await ask()).reason == "model_busy"
    assert len(sandbox.model.requests) <= 4


@pytest.mark.parametrize(
    "refusal",
    [
        Failure(402, "pay"),
        Failure(429, "cap", fields={"details": {"error_code": "enforced_spend_limit_reached"}}),
        Failure(429, "cap", fields={"details": {"error_code": "contract_spend_limit_reached"}}),
        Failure(400, "Your credit balance is too low to access the Anthropic API."),
        Failure(400, "You have reached your specified API usage limits."),
    ],
)
async def test_a_billing_refusal_halts_paid_calls_until_resume(ask, sandbox, store, cli, refusal):
    sandbox.model.queue(refusal, "Fine.")
    assert [(await ask("First")).reason, (await ask()).reason] == ["billing_halt"] * 2
    assert len(sandbox.model.requests) == 1
    assert "allowed again" in (await cli("resume")).output
    assert not await store.read(budget.halted_since)
    assert (await ask()).reply == "Fine."
    assert "First" in json.dumps(sandbox.model.requests[-1])  # the history was not blamed


async def test_refused_thinking_is_dropped_once_and_for_good(ask, sandbox):
    stale = Failure(400, "messages.1.content.0: Invalid `signature` in `thinking` block")
    sandbox.model.queue(Reply(thinking(), "One."), stale, Reply(thinking(), "Two."), "Three.")
    assert [(await ask()).reply for _ in range(3)] == ["One.", "Two.", "Three."]
    signatures = [json.dumps(request).count('"signature"') for request in sandbox.model.requests]
    assert signatures == [0, 1, 0, 1]
    sandbox.model.queue(stale, stale)
    assert (await ask()).reason == "model_rejected"


async def test_changed_instructions_drop_the_old_thinking_and_never_put_it_back(ask, sandbox):
    for instructions in ("A", "B", "A", "A"):
        sandbox.model.queue(Reply(thinking(), "Fine."))
        await ask(plan=lambda _, text=instructions: Plan(text))
    signatures = [json.dumps(request).count('"signature"') for request in sandbox.model.requests]
    assert signatures == [0, 0, 0, 1]


async def test_a_prompt_that_is_too_long_is_shortened_with_tool_pairs_intact(
    ask, sandbox, write, query
):
    for n in range(6):
        sandbox.model.queue(Reply(thinking(), tool_call("write", text="x" * 4000)), f"Answer {n}.")
        await ask(f"Question {n}", write[0])
    stored = await query("SELECT * FROM entries ORDER BY id")
    sandbox.model.context_window = 5000
    sandbox.model.queue("Short.", "Short.")
    assert (await ask("Last", write[0], rejections=1)).reply == "Short."
    sent = sandbox.model.requests[-1]["messages"]
    assert "left out for length" in sent[0]["content"][0]["text"]
    assert "Answer 0." in sent[0]["content"][0]["text"]
    assert "tool_result" in json.dumps(sent)
    assert (await query("SELECT * FROM entries ORDER BY id"))[: len(stored)] == stored


async def test_an_overflow_while_writing_shortens_and_asks_again(ask, sandbox):
    sandbox.model.queue(Reply("Cut", stop_reason="model_context_window_exceeded"), "Whole.")
    assert (await ask("x" * 8988 + "The question")).reply == "Whole."
    text = sandbox.model.requests[-1]["messages"][0]["content"][0]["text"]
    assert ("[Cut: 6,000 characters" in text, text.endswith("The question")) == (True, True)


async def test_an_overflow_that_no_cut_can_mend_is_paid_for_once(ask, sandbox):
    sandbox.model.respond = lambda body: Reply("Cut", stop_reason="model_context_window_exceeded")
    assert ((await ask()).reason, len(sandbox.model.requests)) == ("too_long", 1)


async def test_earlier_questions_give_way_before_the_file_that_is_asked_about(ask, sandbox):
    report = Attachment("report.pdf", "application/pdf", "AA==", 5_000)
    await ask("Earlier. " * 1_500)
    await ask(on_start=lambda _: Message("Sum it up", attachments=(report,)), compact_at=8_000)
    [sent] = sandbox.model.requests[-1]["messages"]
    assert [block["type"] for block in sent["content"]] == ["text", "document", "text"]


async def test_a_prompt_over_the_mark_that_cannot_be_shortened_is_still_sent(ask):
    assert (await ask(plan=lambda _: Plan("Help. " * 500), compact_at=100)).state == "completed"


async def test_a_thread_never_outgrows_the_budget_of_one_question(ask):
    for _ in range(8):
        assert (await ask("A long question. " * 900, max_usd=0.2)).state == "completed"


async def test_a_long_thread_is_compacted_before_the_api_complains(ask, sandbox):
    for n in range(20):
        sandbox.model.queue(Reply(thinking(), "Fine. " * 100))
        assert (await ask(f"Question {n}. " * 300, compact_at=8000)).state == "completed"
    assert max(len(json.dumps(request)) for request in sandbox.model.requests) < 8000 * 4.2


async def test_a_message_that_can_never_fit_does_not_break_the_thread(ask, sandbox):
    sandbox.model.queue(*[Failure(413, "too large")] * 2, "Fine.")
    assert (await ask("Huge " * 500)).reason == "too_long"
    assert (await ask("Next")).reply == "Fine."


@pytest.mark.parametrize("text", ["", " \n", "a\ud800b\x00"], ids=["empty", "blank", "unstorable"])
async def test_odd_text_from_either_side_is_made_acceptable(ask, sandbox, write, text):
    sandbox.model.queue(tool_call("write", text=text), f"Fine{text}", "Again.")
    assert (await ask(text, write[0])).reply.startswith("Fine")
    assert (await ask("Next", write[0])).reply == "Again."


class TestFallback:
    @pytest.fixture
    def env(self, env):
        return env | {"ASSISTANT_FALLBACK_MODELS": "claude-opus-5-6, claude-haiku-5-5"}

    @staticmethod
    def asked(sandbox):
        return [request["model"].split("-")[1] for request in sandbox.model.requests]

    async def test_it_follows_only_calls_that_were_not_billed(self, ask, sandbox):
        sandbox.model.queue(Failure(529, "busy"), Failure(404, "gone"), "Fine.")
        assert (await ask()).reply == "Fine."
        assert self.asked(sandbox) == ["sonnet", "opus", "haiku"]
        first, *others = (request | {"model": ""} for request in sandbox.model.requests)
        assert others == [first, first]

    async def test_an_ambiguous_call_or_a_rate_limit_is_no_reason(self, ask, sandbox):
        limited = Failure(429, "slow", headers={"retry-after": "0"})
        sandbox.model.queue(Failure(500, "oops"), limited, "Fine.")
        await ask()
        assert self.asked(sandbox) == ["sonnet"] * 3

    @pytest.mark.parametrize("objection", [Failure(403), Failure(413), Failure(400)])
    async def test_a_stand_ins_objection_changes_nothing(self, ask, sandbox, objection):
        busy = Failure(529, "busy", headers={"retry-after": "0"})
        sandbox.model.queue(busy, objection, objection, "Fine.")
        assert (await ask("Long. " * 900)).reply == "Fine."
        assert sandbox.model.requests[-1] == sandbox.model.requests[0]

    async def test_a_stand_in_that_is_too_dear_is_passed_over(self, ask, sandbox):
        sandbox.model.queue(Failure(529, "busy"), "Fine.")
        assert (await ask(max_usd=0.2)).reply == "Fine."
        assert self.asked(sandbox) == ["sonnet", "haiku"]

    async def test_a_rerun_makes_the_same_choice_and_a_new_question_its_own(self, ask, sandbox):
        sandbox.model.queue(Failure(529, "busy"), Reply("Half", cut=True), "Fine.", "Next.")
        await ask()
        await ask()
        assert self.asked(sandbox) == ["sonnet", "opus", "opus", "sonnet"]


async def test_fallback_is_off_by_default(ask, sandbox):
    sandbox.model.queue(Failure(529, "busy", headers={"retry-after": "0"}), "Fine.")
    await ask()
    assert {request["model"] for request in sandbox.model.requests} == {"claude-sonnet-5-6"}
