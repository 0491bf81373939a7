"""What to take out of the model's sight, so that a thread stays usable. Each choice is a Cut."""

from collections.abc import Sequence

from assistant.core import history
from assistant.core.agent import Agent
from assistant.core.effects import Policy, Refused
from assistant.core.history import SUMMARY_JOB
from assistant.core.model import FilesRefused, Trouble
from assistant.core.text import abridge
from assistant.core.transcript import Cut, Entry, Message, ToolResult, Transcript, Turn

MAX_CUTS = 6  # for each job
WORTHWHILE = 0.9  # of its size: a history must come out below that to be tried again
SUMMARY_CHARACTERS = 6_000
TOO_LONG, LEFT_OUT, UNREAD = "too long", "failed", "never answered"  # reasons


class Cuts:
    """A method gives False if its cut would not help, so that no call is made again unchanged."""

    def __init__(self, transcript: Transcript, agent: Agent) -> None:
        self._transcript = transcript
        self._agent = agent

    def shorten(self, shown: list[Entry]) -> bool:
        """The question in hand is clipped only when no earlier one is left to give way."""
        return self.drop_earlier(shown) or self._add_if_shorter(shown, _clipping(shown))

    def drop_earlier(self, shown: list[Entry]) -> bool:
        """By whole questions, which keeps tool pairs."""
        if not (jobs := _older_half(shown)):
            return False
        summary = _summary([entry for entry in shown if entry.job_id in jobs])
        return self._add_if_shorter(shown, Cut(TOO_LONG, jobs, summary))

    def mend(self, shown: list[Entry], refusal: Refused) -> bool:
        """Removes the thinking or the files that were refused."""
        match refusal:
            case FilesRefused(reason, digests):
                cut = Cut(str(reason), drop_files=digests)
            case Refused(Trouble.BAD_ATTACHMENT | Trouble.STALE_THINKING as reason):
                cut = Cut(str(reason), drop_attachments=reason == Trouble.BAD_ATTACHMENT)
            case _:
                return False
        return history.applied(shown, cut) != shown and self._add(cut)

    def leave_out_question(self) -> None:
        """Whatever in it the provider refused would fail every later question too."""
        entries = self._transcript.entries
        jobs = _suspects(entries)
        note = self._deeds([entry for entry in entries if entry.job_id in jobs])
        self._transcript.append(Cut(LEFT_OUT, jobs, note=note))

    def leave_out_unread(self) -> None:
        """Earlier questions that the model never answered: one may be what breaks each call."""
        *earlier, last = self._transcript.entries
        read = {job for job, item in earlier if isinstance(item, Turn)}
        if jobs := [job for job in _suspects(earlier) if job not in read and job != last.job_id]:
            self._transcript.append(Cut(UNREAD, tuple(jobs)))

    def _deeds(self, dropped: Sequence[Entry]) -> str:
        """The model must not forget what it did, or it would do it again."""
        reads = {tool.name for tool in self._agent.tools if tool.policy is Policy.READ}
        done = {i.call_id for _, i in dropped if isinstance(i, ToolResult) and not i.is_error}
        called = ", ".join(
            f"{call.name} ({'done' if call.id in done else 'may have taken effect'})"
            for _, turn in dropped
            if isinstance(turn, Turn)
            for call in turn.calls
            if call.allowed and call.name not in reads
        )
        return called and f"[A message is left out here. For it you had already called: {called}.]"

    def _add_if_shorter(self, shown: list[Entry], cut: Cut) -> bool:
        saves = history.size(history.applied(shown, cut)) < WORTHWHILE * history.size(shown)
        return saves and self._agent.compact_at is not None and self._add(cut)

    def _add(self, cut: Cut) -> bool:
        if has_room := sum(isinstance(item, Cut) for item in self._transcript.current) < MAX_CUTS:
            self._transcript.append(cut)
        return has_room


def _older_half(shown: Sequence[Entry]) -> tuple[int, ...]:
    """The oldest jobs that hold half of the history, never with the last one."""
    excess = history.size(shown) // 2
    jobs: dict[int, None] = {}
    for entry in shown:
        if entry.job_id == shown[-1].job_id or (excess <= 0 and entry.job_id not in jobs):
            break
        jobs[entry.job_id] = None
        if entry.job_id != SUMMARY_JOB:  # a new one takes its place
            excess -= history.size([entry])
    return tuple(jobs) if jobs.keys() - {SUMMARY_JOB} else ()


def _clipping(shown: Sequence[Entry]) -> Cut:
    longest = max(len(item.text) for _, item in shown if isinstance(item, Message | ToolResult))
    return Cut(TOO_LONG, clip=max(longest // 3, 1_000), drop_attachments=True)


def _summary(dropped: Sequence[Entry]) -> str:
    lines = []
    for job_id, item in dropped:
        if isinstance(item, Message) and job_id == SUMMARY_JOB:
            lines.append(item.text.partition("\n")[2])
        elif isinstance(item, Message | Turn) and item.text:
            speaker = "Asked" if isinstance(item, Message) else "You said"
            lines.append(f"{speaker}: {abridge(item.text, 300)!r}")
    room = min(SUMMARY_CHARACTERS, history.size(dropped) // 2)  # or dropping might save nothing
    if not (lines and room):
        return ""
    heading = "[Earlier messages were left out for length. Excerpts of the latest of them:]"
    return heading + "\n" + "\n".join(lines)[-room:]


def _suspects(entries: Sequence[Entry]) -> tuple[int, ...]:
    """The jobs since the provider's last turn; and, if that did not help before, that turn's."""
    turns = [n for n, (_, item) in enumerate(entries) if isinstance(item, Turn)]
    start = turns[-1] + 1 if turns else 0
    if turns and any(isinstance(i, Cut) and i.reason == LEFT_OUT for _, i in entries[start:]):
        start -= 1
    return tuple({job: None for job, item in entries[start:] if not isinstance(item, Cut)})
