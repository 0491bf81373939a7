"""The figures for Prometheus. All but the ACK time come from the database, so a restart loses
none, and every node gives the same."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from prometheus_client import Histogram, generate_latest
from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from assistant.core.outbox import State
from assistant.operate import attention, glance, tally
from assistant.operate.questions import REVIEW, Outcome
from assistant.slack.threads import SLACK
from assistant.store import Transaction

ACK_BUCKETS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2, 3)
FINISHED = [outcome for outcome in Outcome if outcome not in (Outcome.OPEN, Outcome.HANDLED)]


class Metrics:
    def __init__(self) -> None:
        self.acks = Histogram(
            "assistant_ack_seconds",
            "From a Slack event's arrival at this process to its ACK.",
            buckets=ACK_BUCKETS,
            registry=None,
        )

    def text(self, faults: Sequence[str], figures: Iterable[Metric]) -> bytes:
        healthy = GaugeMetricFamily("assistant_healthy", "Whether /healthz passes.", not faults)
        return generate_latest(_Collected([healthy, *self.acks.collect(), *figures]))


@dataclass
class _Collected:
    families: list[Metric]

    def collect(self) -> list[Metric]:
        return self.families


def stored(tx: Transaction) -> list[Metric]:
    now, found = glance.take(tx), attention.find(tx, limit=0)
    idle = dict.fromkeys((SLACK, REVIEW), 0.0)
    depths = idle | {queue.kind: queue.depth for queue in now.queues}
    ages = idle | {queue.kind: queue.age for queue in now.queues}
    states = {state.value: glance.count_deliveries(tx, state) for state in State}
    waiting = {f"{state}_delivery": total for state, total in found.totals.items()} | {
        "billing_halt": bool(found.halted_since),
        "unknown_effect": found.effect_total,
        "review": len(found.reviews),
        "stale_source": len(found.sources),
        "refusal": sum(refusal.total for refusal in found.refusals),
    }
    spent = {spend.cap: spend.usd for spend in now.spend}
    caps = {spend.cap: spend.cap_usd for spend in now.spend}
    return [
        _gauge("queue_depth", "Jobs that are queued or running.", "kind", depths),
        _gauge("queue_age_seconds", "The age of the oldest of them.", "kind", ages),
        _gauge("deliveries", "Stored deliveries.", "state", states),
        _gauge("needs_a_person", "What the console's first page lists.", "kind", waiting),
        _gauge("spend_usd", "Estimated spend in this UTC day, with reservations.", "cap", spent),
        _gauge("spend_cap_usd", "What may be spent in a UTC day.", "cap", caps),
        *_questions(tally.ever(tx)),
    ]


def _gauge(name: str, meaning: str, label: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"assistant_{name}", meaning, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


def _questions(counts: Sequence[tally.Count]) -> Iterator[Metric]:
    totals = Counter[Outcome]()
    for count in counts:
        totals[count.outcome] += count.jobs
    ended = CounterMetricFamily("assistant_questions", "Finished questions.", labels=["outcome"])
    for outcome in FINISHED:
        ended.add_metric([outcome.value], totals[outcome])
    yield ended
    answers = [count for count in counts if count.outcome is Outcome.ANSWERED]
    buckets = [
        (str(float(bound)), sum(count.jobs for count in answers if count.seconds <= bound))
        for bound in tally.BUCKETS[:-1]
    ]
    yield HistogramMetricFamily(
        "assistant_answer_seconds",
        "From a question's receipt to the arrival of its answer.",
        buckets=[*buckets, ("+Inf", totals[Outcome.ANSWERED])],
        sum_value=sum(count.seconds_sum for count in answers),
    )
