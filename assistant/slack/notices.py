"""Everything that the code itself says in Slack, in English and Korean."""

import re

from assistant.core.attempt import Why
from assistant.core.times import utc

ENGLISH, KOREAN = 0, 1

_AGAIN = ("Please ask again.", "다시 질문해 주세요.")
_OPERATOR = ("Please tell whoever runs this assistant.", "운영 담당자에게 알려 주세요.")
_REPHRASE = ("Please put it another way.", "표현을 바꿔 다시 질문해 주세요.")
_NARROW = ("Please ask for less at a time.", "범위를 좁혀 다시 질문해 주세요.")


def _with(advice: tuple[str, str], english: str, korean: str) -> tuple[str, str]:
    return f"{english} {advice[ENGLISH]}", f"{korean} {advice[KOREAN]}"


# fmt: off
NOTICES: dict[str, tuple[str, str]] = {
    # Why a question has no answer.
    Why.INTERRUPTED: _with(_AGAIN,
        "I was interrupted and couldn't finish this.", "작업이 중단되어 답변을 마치지 못했습니다."),
    Why.SHUTDOWN: _with(_AGAIN,
        "I was shut down before I could answer.", "답변하기 전에 서비스가 종료되었습니다."),
    Why.TIMEOUT: _with(_NARROW,
        "This took too long, so I gave up.", "시간이 너무 오래 걸려 답변을 중단했습니다."),
    Why.INTERNAL: _with(_OPERATOR,
        "Something went wrong on my side.", "내부 오류로 답변하지 못했습니다."),
    Why.MODEL_LOST: _with(_AGAIN,
        "The model's answer didn't reach me.", "모델의 응답을 받지 못했습니다."),
    Why.MODEL_BUSY: (
        "The model has been unavailable for too long. Please ask again later.",
        "모델을 오랫동안 사용할 수 없었습니다. 잠시 후 다시 질문해 주세요."),
    Why.MODEL_REJECTED: _with(_OPERATOR,
        "The model's service rejected this request.", "모델 서비스가 요청을 거부했습니다."),
    Why.MODEL_DECLINED: _with(_REPHRASE,
        "The model declined to answer this.", "모델이 이 질문에 답하지 않았습니다."),
    Why.EMPTY_ANSWER: _with(_REPHRASE,
        "The model gave no answer.", "모델이 빈 답변을 보냈습니다."),
    Why.UNUSABLE_ANSWER: _with(_NARROW,
        "The model's answer broke off.", "모델의 답변이 중간에 끊겼습니다."),
    Why.TOO_LONG: _with(_NARROW,
        "This is more than I can read at once.", "한 번에 읽기에는 내용이 너무 깁니다."),
    Why.TURN_LIMIT: _with(_NARROW,
        "This needs more steps than I may take.", "허용된 단계 안에 끝내지 못했습니다."),
    Why.JOB_BUDGET: _with(_NARROW,
        "This would cost more than one question may.", "질문 하나의 비용 한도를 넘습니다."),
    Why.DAILY_BUDGET: (
        "The daily budget has no room for this question.",
        "일일 예산이 부족해 답변할 수 없습니다."),
    Why.BILLING_HALT: _with(_OPERATOR,
        "I'm paused because of a billing problem.", "결제 문제로 답변이 중지된 상태입니다."),
    Why.STOPPED: ("Stopped.", "중지했습니다."),
    "not_cleared": _with(_AGAIN,
        "I wasn't allowed to answer when you asked.",
        "질문하신 시점에는 답변할 권한이 없었습니다."),
    "unchecked": _with(_AGAIN,
        "For an hour I couldn't check whether I may answer.",
        "한 시간 동안 답변 권한을 확인하지 못했습니다."),
    "restored": (
        "I was restored from a backup and can't tell what became of this question."
        " If it has no answer, please ask again.",
        "백업에서 복원되어 이 질문이 어떻게 처리되었는지 알 수 없습니다."
        " 답변이 없다면 다시 질문해 주세요."),
    "day_limit": (
        "The limit of questions in 24 hours is reached, so I won't answer this one.",
        "24시간 질문 한도에 도달해 이 질문에는 답변하지 않습니다."),
    "thread_limit": (
        "This thread has reached its limit of questions. There is room now in a new thread.",
        "이 스레드의 질문 한도에 도달했습니다. 새 스레드에서는 바로 질문할 수 있습니다."),
    "queue_full": (
        "Too many questions are waiting, so I couldn't take this one. There is room as soon as"
        " one is answered: please ask again in a few minutes.",
        "대기 중인 질문이 많아 이 질문을 받지 못했습니다. 몇 분 뒤에 다시 질문해 주세요."),
    "room_at": ("There is room again at {time}.", "{time}부터 다시 질문할 수 있습니다."),
    "waiting": (
        "This is taking longer than usual. I have your question, so there's no need to ask again.",
        "평소보다 오래 걸리고 있습니다. 질문은 접수되었으니 다시 보내지 않으셔도 됩니다."),
    # Around an answer.
    "late": (
        "Sorry, this answer is late. You asked at {time}.",
        "답변이 늦어 죄송합니다. {time}에 하신 질문입니다."),
    "cut": (
        "The answer was cut off at the length limit. Ask me to go on.",
        "길이 제한으로 답변이 잘렸습니다. 이어서 답해 달라고 요청해 주세요."),
    "fallback": ("Answered by the fallback model {model}", "대체 모델 {model}의 답변"),
    "read": ("Requests read: {ids}", "읽은 요청: {ids}"),
    "more": (" and {count} more", " 외 {count}건"),
    "draft": (
        "Draft for {id} · version {version} · not sent",
        "{id} 초안 · 버전 {version} · 발송되지 않음"),
    "maybe_saved": (
        "A draft for {ids} may have been saved. Nothing was sent.",
        "{ids} 초안이 저장되었을 수 있습니다. 발송된 것은 없습니다."),
    "unread_files": ("Files I couldn't read: {names}", "읽지 못한 파일: {names}"),
    "unread_thread": (
        "I couldn't read the other messages in this thread.",
        "이 스레드의 다른 메시지를 읽지 못했습니다."),
    # Stop and help.
    "nothing_saved": ("Nothing had been saved.", "저장된 초안은 없습니다."),
    "already_saved": ("This had already been saved:", "이미 저장된 초안입니다:"),
    "nothing_running": ("Nothing is running here.", "진행 중인 작업이 없습니다."),
    "help": (
        "**I can** look up requests, explain their priority, interpret the statistics, and save"
        " and revise reply drafts. I read attached text, CSV, images and PDFs.\n\n"
        "**I can't** send a reply, change a status or run anything.\n\n"
        "Mention me to start, then follow up in the thread without a mention."
        " `stop` ends what I'm doing.",
        "**할 수 있는 일:** 요청 조회, 우선순위 설명, 통계 해석, 답변 초안 저장과 수정."
        " 첨부한 텍스트, CSV, 이미지, PDF도 읽습니다.\n\n"
        "**할 수 없는 일:** 답변 발송, 상태 변경, 명령 실행.\n\n"
        "저를 멘션해 시작하고, 스레드에서는 멘션 없이 이어서 질문하세요."
        " `중지`라고 하면 작업을 멈춥니다."),
    "room_left": (
        "Room left today: {left} of {limit} questions in 24 hours.",
        "오늘 남은 질문: 24시간 기준 {limit}개 중 {left}개."),
    "fresh": (
        "The desk was last refreshed at {time}.",
        "요청함은 {time}에 마지막으로 갱신되었습니다."),
    "stale": ("That is out of date.", "최신 상태가 아닙니다."),
    "undated": (
        "The desk gives no time of its last refresh.", "요청함의 갱신 시각 정보가 없습니다."),
    "desk_away": ("I couldn't reach the desk just now.", "지금은 요청함에 연결할 수 없습니다."),
    # Said privately, to someone whose mention is ignored.
    "person_not_allowed": (
        "I only answer people on my allow list. Whoever runs this assistant can add you.",
        "허용 목록에 있는 분께만 답변합니다. 운영 담당자에게 추가를 요청해 주세요."),
    "no_access": _with(_OPERATOR,
        "I can't answer: I have no access to this channel or to the desk.",
        "이 채널이나 요청함에 접근할 수 없어 답변하지 못합니다."),
    "channel_shared": (
        "I never answer in a shared channel.", "공유 채널에서는 답변하지 않습니다."),
    "channel_public": (
        "I don't answer in public channels unless whoever runs this assistant switches that on.",
        "운영 담당자가 허용하지 않으면 공개 채널에서는 답변하지 않습니다."),
}
# fmt: on

_HANGUL = re.compile("[가-힣ㄱ-ㅣ]+")
_LATIN = re.compile(r"\b[A-Za-z']{2,}\b(?![-\d])")


def language_of(text: str) -> int:
    """Korean questions often hold English terms; an English one may quote a Korean name."""
    return KOREAN if 3 * len(_HANGUL.findall(text)) > len(_LATIN.findall(text)) else ENGLISH


def say(name: str, language: int, **values: object) -> str:
    return NOTICES.get(name, NOTICES[Why.INTERNAL])[language].format(**values)


def refusal(reason: str, language: int, room_at: float | None) -> str:
    room = f" {say('room_at', language, time=clock(room_at + 59))}" if room_at else ""
    return say(reason, language) + room


def clock(at: float) -> str:
    return utc(at, "%Y-%m-%d %H:%M UTC")
