"""A table's changes, as a follower or a subscription's consumer gets them."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import pyarrow as pa

from firth._cluster import Cluster
from firth._plan import Plan

_LONGEST_WAIT_SECONDS = 20
_PAGE_RECORDS = 10_000
_TIME = pa.timestamp("us", "UTC")


@dataclass(frozen=True)
class Record:
    """One change. A row of a snapshot is an insert with an empty id and no time."""

    id: str
    change: str
    """insert, update_before, update_after or delete."""
    commit_time: datetime | None
    row: dict[str, Any]
    before: dict[str, Any] | None = None
    """What an update replaced, in a `$binlog`."""
    attempt: int = 0
    """Counts a subscription's deliveries from 1."""


class Page:
    """Some records. To go on after them, also in another process, follow the table from `cursor`."""

    def __init__(self, records: pa.Table, cursor: str | None) -> None:
        self._records = records
        self.cursor = cursor

    def __len__(self) -> int:
        return int(self._records.num_rows)

    def __iter__(self) -> Iterator[Record]:
        return (Record(**record) for record in self._records.to_pylist(maps_as_pydicts="strict"))

    def to_arrow(self) -> pa.Table:
        """The rows' columns, then `_change_type` and `_commit_timestamp`. An empty page has only those two."""
        records = self._records
        rows = pa.Table.from_struct_array(records["row"]) if len(self) else records.select([])
        return rows.append_column("_change_type", records["change"]).append_column(
            "_commit_timestamp", records["commit_time"]
        )


def _wait(seconds: float) -> str:
    return f"{round(1000 * max(0, min(seconds, _LONGEST_WAIT_SECONDS)))}ms"


def _page(records: pa.Table) -> Page:
    return Page(records, (records.schema.metadata or {}).get(b"cursor", b"").decode() or None)


def tail(cluster: Cluster, path: Sequence[str], first: Page, idle_seconds: float) -> Iterator[Page]:
    page, deadline = first, time.monotonic() + idle_seconds
    while True:
        if len(page):
            yield page
            deadline = time.monotonic() + idle_seconds
        wait = _wait(deadline - time.monotonic())
        page = _page(cluster.ask_for_arrow("POST", path, {"cursor": page.cursor}, limit=_PAGE_RECORDS, wait=wait))
        if not len(page) and time.monotonic() >= deadline:
            return


def start_at(cluster: Cluster, path: Sequence[str], start: str) -> Page:
    return _page(cluster.ask_for_arrow("GET", path, None, limit=_PAGE_RECORDS, wait="0", **{"from": start}))


def snapshot(plan: Plan) -> Iterator[Page]:
    """Only the last page has a cursor."""
    with closing(plan), closing(plan.batches()) as batches:
        batch = next(batches, pa.RecordBatch.from_pylist([], plan.schema))
        while batch is not None:
            following, count = next(batches, None), batch.num_rows
            columns = {"id": pa.repeat("", count), "change": pa.repeat("insert", count)}
            records = pa.table(columns | {"commit_time": pa.nulls(count, _TIME), "row": batch.to_struct_array()})
            yield Page(records, plan.cursor if following is None else None)
            batch = following


class Consumer:
    """One of those that share a subscription. A record comes again, here or elsewhere, until it is acknowledged."""

    def __init__(self, cluster: Cluster, subscription: str, name: str) -> None:
        self._cluster = cluster
        self._path = ["subscriptions", subscription, "consumers", name]

    def receive(self, limit: int = 1000, timeout: float = 1.0) -> Page:
        """Waits up to so many seconds for the first record. The page is empty if none has come."""
        deadline = time.monotonic() + timeout
        while True:
            wait = _wait(deadline - time.monotonic())
            page = _page(self._cluster.ask_for_arrow("POST", [*self._path, "receive"], limit=limit, wait=wait))
            if len(page) or time.monotonic() >= deadline:
                return page

    def acknowledge(self, records: Iterable[Record]) -> None:
        """Returns once that is durable."""
        self._cluster.ask("POST", [*self._path, "acknowledge"], {"ids": [record.id for record in records]})

    def reject(self, records: Iterable[Record]) -> None:
        """Has them delivered again, or sent to the dead-letter table."""
        self._cluster.ask("POST", [*self._path, "acknowledge"], {"rejected_ids": [record.id for record in records]})

    def close(self) -> None:
        """Gives what it has not acknowledged to the other consumers."""
        self._cluster.ask("DELETE", self._path)

    def __enter__(self) -> "Consumer":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()
