"""Transactions and migrations, on SQLite or PostgreSQL."""

from assistant.store.transaction import Row, Store, StoreError, Transaction, Unavailable, marks

__all__ = ["Row", "Store", "StoreError", "Transaction", "Unavailable", "marks"]
