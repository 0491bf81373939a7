"""When Slack last kept events from us, for an alert: it may have switched them off."""

from assistant.store import Transaction, facts

_FACT = "slack_missed_at"


def note(tx: Transaction) -> None:
    facts.put(tx, _FACT, str(tx.now))


def last(tx: Transaction) -> float:
    return float(facts.get(tx, _FACT) or 0)
