"""Records in DynamoDB. docs/architecture.md describes the items."""

from groundplan.adapters.store.pages import Page
from groundplan.adapters.store.queries import LAST, NEWEST_FIRST, Span, Store
from groundplan.adapters.store.transactions import Contention, Transaction, retried

__all__ = ["LAST", "NEWEST_FIRST", "Contention", "Page", "Span", "Store", "Transaction", "retried"]
