"""What the scripted model says, in English and Korean."""

import re
from dataclasses import dataclass

from assistant.sandbox.serving import Json

PHRASES = {
    "label": ("_Scripted model, not Claude._", "_Claude가 아닌 스크립트 모델입니다._"),
    "abilities": (
        "I can find requests, explain their priority, give statistics and draft replies.",
        "요청을 찾고, 우선순위를 설명하고, 통계를 알려 드리고, 답장 초안을 쓸 수 있습니다.",
    ),
    "only_drafts": (
        "I only draft replies. I can't send one or change a request; a person does that.",
        "저는 초안만 작성합니다. 전송과 요청 변경은 사람이 직접 해야 합니다.",
    ),
    "no_tools": ("I can't look any further just now.", "지금은 더 조회할 수 없습니다."),
    "failed": ("`{}` failed: {}", "`{}` 호출이 실패했습니다: {}"),
    "which": ("Which request? Give me its id.", "어느 요청인가요? ID를 알려 주세요."),
    "refreshed": ("Refreshed. New requests: {}.", "새로 고쳤습니다. 새 요청: {}건."),
    "matches": ("Matching requests: **{}**.", "해당하는 요청: **{}건**."),
    "partial": ("These are the first {}.", "처음 {}건만 표시합니다."),
    "snapshot": ("The statistics, as of {}:", "{} 기준 통계입니다."),
    "saved": ("I saved a draft for **{}**.", "초안을 저장했습니다: **{}**."),
    "follows": ("It follows the solved request {}.", "해결된 요청({})을 참고했습니다."),
    "unsupported": (
        "I found no solved request to follow, so part of it is marked to confirm.",
        "참고할 해결 사례가 없어 확인이 필요한 부분을 표시했습니다.",
    ),
    "greeting": ("Hello {},", "안녕하세요, {} 님."),
    "thanks": (
        "Thank you for writing to us, and sorry for the trouble.",
        "문의해 주셔서 감사합니다. 불편을 드려 죄송합니다.",
    ),
    "precedent": ("In a similar case: {}", "비슷한 사례에서는 이렇게 해결했습니다. {}"),
    "to_confirm": ("[to confirm: the cause and the next step]", "[확인 필요: 원인과 다음 조치]"),
    "farewell": ("Kind regards,\nSupport", "감사합니다.\n고객지원팀 드림"),
}
FIELD_NAMES = {
    "id": ("Request", "요청"),
    "title": ("Title", "제목"),
    "status": ("Status", "상태"),
    "priority": ("Priority", "우선순위"),
    "priority_reasons": ("Recorded reasons", "기록된 이유"),
    "organisation": ("Organisation", "회사"),
    "assignee": ("Assignee", "담당자"),
    "total": ("Total", "전체"),
    "open": ("Open", "진행 중"),
    "by_priority": ("Open by priority", "우선순위별"),
    "by_assignee": ("Open by assignee", "담당자별"),
    "age_of_open": ("Age of open requests", "경과 기간"),
}
COLUMNS = ("id", "title", "status", "priority")
DETAILS = ("status", "priority", "priority_reasons", "organisation", "assignee")
FIGURES = ("total", "open", "by_priority", "by_assignee", "age_of_open")


@dataclass(frozen=True)
class Wording:
    korean: bool

    @classmethod
    def like(cls, text: str) -> Wording:
        return cls(korean=bool(re.search("[가-힣]", text)))

    def __call__(self, phrase: str, *values: object) -> str:
        return PHRASES[phrase][self.korean].format(*values)

    def listing(self, page: Json) -> str:
        items = page["items"]
        summary = self("matches", page["total"])
        if len(items) < page["total"]:
            summary += " " + self("partial", len(items))
        if not items:
            return f"{summary} {page.get('note', '')}".strip()
        rows = [
            [FIELD_NAMES[column][self.korean] for column in COLUMNS],
            ["---"] * len(COLUMNS),
            *([_inline(item.get(column) or "–") for column in COLUMNS] for item in items),
        ]
        return f"{summary}\n\n" + "\n".join(f"| {' | '.join(row)} |" for row in rows)

    def request(self, item: Json) -> str:
        heading = f"**{_inline(item['id'])}: {_inline(item['title'])}**"
        quotation = "\n".join(f"> {line}" for line in (item["body"] or "")[:600].splitlines())
        return "\n\n".join(filter(None, [heading, quotation, self._bullets(item, DETAILS)]))

    def snapshot(self, stats: Json) -> str:
        # A remote desk's snapshot may have any shape.
        figures = self._bullets(stats, FIGURES) or stats.get("note") or _inline(stats)
        as_of = str(stats.get("as_of", "?")).replace("T", " ").replace("Z", " UTC")
        return f"{self('snapshot', as_of)}\n\n{figures}"

    def _bullets(self, fields: Json, names: tuple[str, ...]) -> str:
        given = [name for name in names if name in fields]
        return "\n".join(f"- {FIELD_NAMES[n][self.korean]}: {_inline(fields[n])}" for n in given)


def _inline(value: object) -> str:
    """Any value on one line, where it can't break a table."""
    match value:
        case {"open": count, "total": _}:
            return str(count)
        case dict():
            return ", ".join(f"{_inline(key)} **{_inline(part)}**" for key, part in value.items())
        case list():
            return ", ".join(map(_inline, value))
    return re.sub(r"[\\|*`]", r"\\\g<0>", " ".join(str(value).split()))
