import pytest

from assistant.sandbox.drill.tally import Tally, Thread, tally

NOTICE = "Sorry, I could not answer."


@pytest.mark.parametrize(
    ("posts", "unknown", "expected"),
    [
        (["Answer to Q1.", "Answer to Q2."], [], {"answered": 2}),
        (["Answer to Q1."], [], {"answered": 1, "lost": 1}),
        (["Answer to Q1.", "Answer to Q1."], [], {"answered": 1, "lost": 1, "repeated": 1}),
        (["Answer to Q1.", NOTICE], [], {"answered": 1, "notified": 1}),
        (["Answer to Q1.", "Answer to Q2.", NOTICE], [], {"answered": 2, "repeated": 1}),
        (["Answer to Q1."], ["Answer to Q2."], {"answered": 1, "unknown": 1}),
        (["Answer to Q1."], ["Answer to Q1."], {"answered": 1, "lost": 1}),
        (["Answer to Q1."], [NOTICE], {"answered": 1, "unknown": 1}),
        (["Answer to Q1.", "Answer to Q9."], [], {"answered": 1, "lost": 1, "repeated": 1}),
    ],
)
def test_each_question_is_counted_once_and_any_other_post_is_a_repeat(posts, unknown, expected):
    assert tally([Thread(["Q1", "Q2"], posts, unknown)]) == Tally(accepted=2, **expected)


@pytest.mark.slow
async def test_a_short_drill_loses_and_repeats_nothing(sandbox, tmp_path):
    report = await sandbox.process(tmp_path).json("drill", "--kills", "1", "--seed", "1")
    assert report["passed"]
    assert sum(report["kills"].values()) == sum(report["faults"].values()) == 1
    assert report["accepted"] == report["answered"] + report["notified"] + report["unknown"] >= 3
