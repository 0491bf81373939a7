"""What column names mean, as people write them and as help desks export them."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache

from assistant.errors import Problem

# The best name first. Case, spaces and punctuation don't count, nor does a leading "ticket".
_NAMES = {
    "id": """issuekey key ticketid ticketnumber ticketno issuenumber requestid requestnumber caseid
        casenumber 티켓id 티켓번호 이슈키 접수번호 요청번호 문의번호 요청id 문의id 관리번호 number
        iid id 이슈id reference ref 번호 no #""",
    # Beside a subject, a title is the contact's job.
    "title": "subject title summary shortdescription 제목 요약 건명",
    "body": """descriptiontext description body content details message text question 내용 본문
        설명 상세내용 상세설명 질문""",
    "conversation": "comments comment conversations conversation commentbody 댓글 코멘트 대화",
    "status": """status state 상태 처리상태 진행상태 답변상태 처리현황 진행상황 처리여부 완료여부
        답변여부 해결여부""",
    "requester": """requester requestername requestor reporter customername contactname fullname
        author authorname user createdby customer contact creator submitter from requesteremail
        customeremail email 요청자 문의자 보고자 고객명 작성자 신청자 등록자 고객 이름 성명
        이메일 requesterid""",
    "organisation": """organisation organization organisationname organizationname organizations
        customfieldorganizations company companyname account accountname org 조직 회사 회사명
        고객사 소속 업체명 거래처 organizationid companyid""",
    "assignee": """assignees assignee assigneename assignedto agent agentname owner responder 담당자
        담당자명 처리자 상담원 담당 assigneeid responderid agentid""",
    "labels": "labels label tags tag keywords 레이블 라벨 태그",
    "priority": "priority severity urgency 우선순위 중요도 긴급도",
    "created_at": """createdat created createdtime createddate createdon datecreated creationdate
        creationtime createtime requested requestedat opened openedat dateopened opendate submitted
        submittedat received receivedat 생성일시 생성일 생성날짜 생성시간 만듦 접수일시 접수일
        접수일자 접수시간 등록일시 등록일 등록일자 작성일시 작성일 요청일시 요청일 문의일시 문의일
        createdtimestamp 요청일자 문의일자 작성일자 date timestamp 날짜 일시 일자""",
    "updated_at": """updatedat updated lastupdatetime lastupdatedtime lastupdated updatedtime
        updateddate updatedon lastmodified modified changed 수정일시 수정일 최종수정일 변경일
        업데이트 업데이트됨 업데이트일""",
    "closed_at": """solvedat resolvedat resolved resolvedtime resolveddate resolutiondate solved
        closedat closed closedtime closeddate closedon dateclosed completedat 해결일시 해결일 해결됨
        완료일시 완료일 종료일시 종료일 처리일 처리일시 처리일자 완료일자 solveddate
        solvedtimestamp""",
    "waiting_since": "waitingsince",
    "link": "htmlurl weburl link url permalink 링크",
}
_RANKS = {
    name: (field, rank)
    for field, names in _NAMES.items()
    for rank, name in enumerate(names.split())
}
_NOUN = re.compile("^(?:ticket|issue|request|case|bug|문의|요청|티켓|이슈)")
_ASIDE = re.compile(r"\s*[(\[][^()\[\]]{0,40}[)\]]$")  # as in "Created (UTC)"
_HIDDEN = "(?:internal|private|내부|비공개)"
_NOTE = "(?:(?:note|comment|memo|remark)s?|메모|노트|댓글|코멘트|의견|비고)"
_INTERNAL = re.compile(f"{_HIDDEN}{_NOTE}|{_NOTE}{_HIDDEN}|(?:work|agent|staff)notes?$")
_ATTACHMENTS = {"attachment", "attachments", "첨부", "첨부파일"}


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    name = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]", "", name) or name.strip(' "')


@lru_cache(maxsize=4096)
def _meaning(written: str) -> tuple[str, int] | None:
    """The field that a column's name suggests, and its rank among that field's names."""
    if _INTERNAL.search(plain(written)):
        return None
    for penalty, name in ((0, plain(written)), (len(_RANKS), plain(_ASIDE.sub("", written[:200])))):
        if known := _RANKS.get(name) or _RANKS.get(_NOUN.sub("", name)):
            return known[0], known[1] + penalty
    return None


@dataclass(frozen=True)
class Layout:
    """The positions of each field's values. Jira repeats a column for each label and comment."""

    fields: Mapping[str, tuple[int, ...]]
    single: tuple[tuple[str, int], ...]  # the fields that have one value, last column first
    others: tuple[int, ...]
    internal: tuple[int, ...]
    attachments: tuple[int, ...]
    by_name: Mapping[str, int]  # by plain name

    @property
    def has_text(self) -> bool:
        return "title" in self.fields or "body" in self.fields


class Columns:
    def __init__(self, mapping: Mapping[str, str]) -> None:
        self.mapping: dict[str, str] = {}
        for given, column in mapping.items():
            if plain(given) not in _RANKS:
                raise Problem(
                    f'--map takes FIELD=COLUMN, and "{given}" is not a field.'
                    f" The fields are {', '.join(_NAMES)}."
                )
            self.mapping[_RANKS[plain(given)][0]] = column
        self._mapped = {plain(column) for column in self.mapping.values()}
        self.layout = lru_cache(maxsize=256)(self._layout)

    def _layout(self, written: tuple[str, ...]) -> Layout:
        names = [plain(name) for name in written]
        candidates = [
            (*known, name)
            for name, as_written in zip(names, written, strict=True)
            if name not in self._mapped and (known := _meaning(as_written))
        ]
        chosen = {field: name for field, _, name in sorted(candidates, reverse=True)}
        chosen |= {field: plain(column) for field, column in self.mapping.items()}
        fields = {
            field: places
            for field in _NAMES
            if (places := tuple(i for i, n in enumerate(names) if n and n == chosen.get(field)))
        }
        rest = [i for i, name in enumerate(names) if name not in chosen.values() or not name]
        internal = tuple(i for i in rest if _INTERNAL.search(names[i]))
        attachments = tuple(i for i in rest if names[i] in _ATTACHMENTS)
        others = tuple(i for i in rest if i not in internal and i not in attachments)
        lists = ("labels", "conversation")
        single = tuple((f, i) for f, at in fields.items() if f not in lists for i in reversed(at))
        by_name = {name: i for i, name in enumerate(names)}
        return Layout(fields, single, others, internal, attachments, by_name)

    def score(self, names: Iterable[str]) -> int:
        """How much a row looks like the header; 0 if it can't be."""
        layout = self.layout(tuple(names))
        return len(layout.fields) if layout.has_text else 0

    def check(self, names: Iterable[str]) -> None:
        """Refuses columns that lack a mapped one, or have no text for a request."""
        names = tuple(filter(None, names))
        layout = self.layout(names)
        found = ", ".join(f'"{name[:40]}"' for name in list(dict.fromkeys(names))[:40]) or "nothing"
        for field, column in self.mapping.items():
            if column and field not in layout.fields:
                raise Problem(f'--map names "{column}", but the columns are {found}.')
        if not layout.has_text:
            raise Problem(
                f"no column for the title or the body was found among {found}."
                " If that is the header, name one: --map title=COLUMN."
            )
