"""Any order of submissions, claims, crashes, stops and decisions keeps the invariants."""

import contextlib
import math
import sqlite3
from collections import Counter

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from assistant.core import budget, deliveries, inbox, journal, outbox
from assistant.core.budget import Cap, Reservation, Usage
from assistant.core.decisions import NotOpen
from assistant.core.effects import Policy
from assistant.core.inbox import LeaseLost, State, Submission
from assistant.core.worker import Handler, Worker, stop
from assistant.store.schema import migrate
from assistant.store.sqlite import SQLiteTransaction

CAP = Cap("team", 3)
which = st.integers(0, 2)


class Kind(Handler):
    kind, attempts, seconds = "kind", 2, 1

    async def run(self, attempt): ...


class Runtime(RuleBasedStateMachine):
    """Workers and couriers keep acting after they have lost their lease, as frozen nodes do."""

    def __init__(self):
        super().__init__()
        self.database = sqlite3.connect(":memory:", isolation_level=None)
        self.database.row_factory = sqlite3.Row
        self.tx = SQLiteTransaction(self.database)
        migrate(self.tx)
        self.accepted, self.ends, self.steps = set(), {}, 0
        self.jobs, self.carried, self.sending = [], [], []
        self.happened = Counter()  # what the outside world saw
        self.billed = 0.0

    def teardown(self):
        self.database.close()

    def holder(self, n):
        job = self.jobs[-1 - n % len(self.jobs)]
        self.steps += 1
        with contextlib.suppress(LeaseLost):
            inbox.advance(self.tx, job, self.steps)
            return job

    @rule(key=st.integers(0, 9))
    def submit(self, key):
        job = inbox.accept(self.tx, Submission(str(key), "kind", f"lane {key % 2}"))
        assert bool(job) == (key not in self.accepted)
        self.accepted.add(key)
        self.claim()

    @rule()
    def claim(self):
        self.jobs += inbox.claim(self.tx, "kind", 5)
        self.carried += outbox.claim(self.tx, "board", 5)

    @rule()
    def leases_end(self):
        Worker(None, Kind(), 1).recover(self.tx, math.inf)
        outbox.take_back(self.tx, "board", math.inf)
        self.claim()

    @precondition(lambda self: self.jobs)
    @rule(n=which, cost=st.sampled_from([0.25, 1.0]), recorded=st.booleans())
    def pay(self, n, cost, recorded):
        if job := self.holder(n):
            held = budget.reserve(self.tx, job, "model", 1.0, 9, [CAP])
            if isinstance(held, Reservation):
                self.billed += cost
                if recorded:
                    budget.bill(self.tx, held, Usage(), cost)

    @precondition(lambda self: self.jobs)
    @rule(n=which)
    def run_a_once_tool(self, n):
        if (job := self.holder(n)) and journal.begin(self.tx, job.id, "key", "page", Policy.ONCE):
            self.happened["tool", job.id] += 1

    @precondition(lambda self: self.jobs)
    @rule(n=which)
    def answer(self, n):
        if job := self.holder(n):
            assert inbox.end(self.tx, job, State.COMPLETED)
            assert outbox.enqueue(self.tx, job, "board", {}, "text", "1")
            self.claim()

    @precondition(lambda self: self.jobs)
    @rule(n=which)
    def abort(self, n):
        stop(self.tx, self.jobs[-1 - n % len(self.jobs)])

    @precondition(lambda self: self.carried)
    @rule(n=which)
    def send(self, n):
        delivery = self.carried[-1 - n % len(self.carried)]
        if outbox.begin_sending(self.tx, delivery):
            self.happened["post", delivery.marker] += 1
            self.sending.append(delivery)

    @precondition(lambda self: self.sending)
    @rule(state=st.sampled_from([outbox.State.DONE, outbox.State.UNKNOWN]))
    def hear_back(self, state):
        outbox.release(self.tx, self.sending.pop(), state, None)

    @precondition(lambda self: self.carried)
    @rule(n=which, action=st.sampled_from(["confirm", "resend", "dismiss", "look_again"]))
    def decide(self, n, action):
        with contextlib.suppress(NotOpen):
            getattr(deliveries, action)(self.tx, self.carried[n % len(self.carried)].id, "ana")

    @invariant()
    def nothing_happens_twice(self):
        assert set(self.happened.values()) <= {1}

    @invariant()
    def every_job_is_kept_ends_once_and_runs_in_order(self):
        rows = self.tx.rows("SELECT id, lane, state FROM jobs ORDER BY id")
        assert len(rows) == len(self.accepted)
        busy = set()
        for job_id, lane, state in rows:
            if state in ("queued", "running"):
                assert job_id not in self.ends
                assert state == "queued" or lane not in busy
                busy.add(lane)
            else:
                assert self.ends.setdefault(job_id, state) == state

    @invariant()
    def the_ledger_covers_the_bill_and_keeps_the_cap(self):
        spent = budget.spent_today(self.tx, CAP.name)
        assert self.billed <= spent <= CAP.usd
        assert spent == pytest.approx(self.tx.value("SELECT sum(usd) FROM calls") or 0)


TestRuntime = Runtime.TestCase
TestRuntime.settings = settings(max_examples=60, stateful_step_count=50)
