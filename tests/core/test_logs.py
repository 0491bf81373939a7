import json
import logging
import sys

from assistant.core.logs import JsonFormatter, current_job


def line(logger, message, **options):
    record = logging.getLogger(logger).makeRecord(logger, 40, "x.py", 7, message, (), **options)
    return JsonFormatter().format(record)


def test_a_line_has_the_job_and_the_place_of_an_error_but_not_its_words():
    token = current_job.set(42)
    try:
        raise ValueError("private words")
    except ValueError:
        logged = line("assistant.core", "raised", exc_info=sys.exc_info(), extra={"delivery": 3})
    current_job.reset(token)
    assert json.loads(logged).items() >= {"job": 42, "delivery": 3, "error": "ValueError"}.items()
    assert "private" not in logged


def test_a_librarys_message_is_never_copied():
    assert "xoxb" not in line("slack_sdk", "token xoxb-1 failed", exc_info=None)
