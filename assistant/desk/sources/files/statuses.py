"""Which statuses mean that a request is finished, and which that it waits for someone else."""

import re
from functools import lru_cache

from assistant.desk.sources.files.columns import plain

_CLOSED = re.compile(
    "(?:closed|solved|resolved|cancell?ed|rejected|declined)(?!pending).*"
    "|done|completed?|finished|fixed|verified|released|archived|duplicate|invalid|spam|merged"
    "|wont(?:fix|do)|notplanned|answered"
    # "미해결" is unsolved, and "접수완료" only says that it was received.
    "|(?!.*(?:미완|미해|미종|접수|배정|할당))"
    ".*(?:완료|종료|종결|해결|닫힘|취소|반려|폐기)(?:됨|함)?"
)
_OPEN = re.compile(
    "new|(?:re)?open(?:ed)?|todo|backlog|assigned|in(?:progress|review)|(?:on)?hold|pending.*"
    "|a?waiting.*|.*(?:신규|접수|열림|등록|대기|보류|중|미해결|미완료|미처리)"
)
_THEIR_TURN = re.compile(
    "pending|(?:a?waiting|pending)(?:on|for)?(?:customer|requester|reporter|user|info).*|needs?info"
    "|고객.*(?:대기|확인중)"
)


@lru_cache(maxsize=1024)
def is_open(status: str) -> bool | None:
    """None if the word does not say."""
    word = plain(status[:100])
    return False if _CLOSED.fullmatch(word) else True if _OPEN.fullmatch(word) else None


@lru_cache(maxsize=1024)
def waits_for_requester(status: str) -> bool:
    return bool(_THEIR_TURN.fullmatch(plain(status[:100])))
