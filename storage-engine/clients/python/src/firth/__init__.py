"""Reads, writes and follows Firth tables, without a JVM. Start with `connect`."""

from firth._connection import Connection, connect
from firth._errors import (
    AccessError,
    ConflictError,
    ExistsError,
    ExpiredError,
    FirthError,
    InvalidError,
    LimitError,
    NotFoundError,
    OutcomeUnknownError,
    UnavailableError,
)
from firth._records import Consumer, Page, Record
from firth._scan import Scan
from firth._spark import configure_spark
from firth._table import Column, Description, Table

__all__ = [
    "AccessError",
    "Column",
    "ConflictError",
    "Connection",
    "Consumer",
    "Description",
    "ExistsError",
    "ExpiredError",
    "FirthError",
    "InvalidError",
    "LimitError",
    "NotFoundError",
    "OutcomeUnknownError",
    "Page",
    "Record",
    "Scan",
    "Table",
    "UnavailableError",
    "configure_spark",
    "connect",
]
