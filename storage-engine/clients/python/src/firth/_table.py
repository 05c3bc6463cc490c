import math
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa
import pyarrow.compute as pc

from firth._cluster import Cluster
from firth._dialects import DATAFUSION, POLARS, Dialect
from firth._engines import Dataset, Scanning
from firth._errors import LimitError, invalid
from firth._nodes import Node
from firth._plan import Plan, descriptor
from firth._records import Page, snapshot, start_at, tail
from firth._rows import Rows, sendable_schema, to_arrow
from firth._scan import Scan
from firth._writes import put

if TYPE_CHECKING:
    import datafusion
    import duckdb
    import polars

_LOOKUP_KEYS = 1000


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    """As Spark SQL spells it."""
    nullable: bool
    comment: str


@dataclass(frozen=True)
class Description:
    columns: list[Column]
    primary_key: list[str]
    partitioned_by: list[str]
    options: dict[str, str]
    comment: str
    created_at: datetime


def split_name(name: str) -> list[str]:
    parts = name.lower().split(".")
    if len(parts) > 2:
        raise invalid(f"'{name}' is not a table's name. Write it as table or database.table.")
    return ["default", *parts][-2:]


class Table:
    """A table by its name. It keeps nothing else, so it follows changes of the columns. Threads may share it."""

    def __init__(self, cluster: Cluster, name: str) -> None:
        self._cluster = cluster
        self._path = ["tables", *split_name(name)]
        self.name = ".".join(self._path[1:])

    def __repr__(self) -> str:
        return f"<firth.Table {self.name}>"

    def describe(self) -> Description:
        found = self._cluster.ask("GET", self._path)
        key = [name.strip(" `") for name in found["options"].get("primary.key", "").split(",") if name]
        created = datetime.fromisoformat(found["created_at"].replace("Z", "+00:00"))
        columns = [Column(one["name"], one["type"], one["nullable"], one["comment"]) for one in found["columns"]]
        return Description(columns, key, found["partitioned_by"], found["options"], found["comment"], created)

    @property
    def schema(self) -> pa.Schema:
        def ask(node: Node) -> pa.Schema:
            with node.flight() as client:
                return client.get_schema(descriptor({"table": self.name}), node.options).schema

        return self._cluster.retrying(ask)

    def write(self, rows: Rows, *, idempotency_key: str | None = None) -> int:
        """Appends or upserts all of the rows or none, and returns their number.

        Values are cast where that loses nothing. In a keyed table, a column that the rows lack keeps its values.
        """
        all_or_none: list[str] | None = []
        if not hasattr(rows, "__arrow_c_stream__"):
            found = self._cluster.ask("GET", self._path)
            all_or_none = None if "primary.key" in found["options"] else [name.lower() for name in found["defaulted"]]
        return self._put(to_arrow(rows, self.schema, all_or_none=all_or_none), False, idempotency_key)

    def delete(self, keys: Rows, *, idempotency_key: str | None = None) -> int:
        """Deletes the rows with these primary keys, in one commit. Returns the number of keys."""
        return self._put(to_arrow(keys, self.schema, all_or_none=None), True, idempotency_key)

    def _put(self, rows: pa.Table | pa.RecordBatchReader, delete: bool, key: str | None) -> int:
        if isinstance(rows, pa.Table) and rows.num_rows == 0:
            return 0
        return put(
            self._cluster, {"table": self.name, "delete": delete, "idempotency_key": key or uuid.uuid4().hex}, rows
        )

    def lookup(self, keys: Rows) -> list[dict[str, Any] | None]:
        """The current row of each primary key, or None."""
        # A key has nothing nested, so it needs no schema.
        given = pa.table(to_arrow(keys, pa.schema([]), all_or_none=None))
        given = given.cast(sendable_schema(given.schema))
        return [
            row for first in range(0, len(given), _LOOKUP_KEYS) for row in self._find(given.slice(first, _LOOKUP_KEYS))
        ]

    def _find(self, keys: pa.Table) -> list[dict[str, Any] | None]:
        try:
            found = self._cluster.ask_for_arrow("POST", [*self._path, "lookup"], keys)
        except LimitError:
            if len(keys) == 1:
                raise
            return self._find(keys.slice(0, len(keys) // 2)) + self._find(keys.slice(len(keys) // 2))
        return list(found["row"].to_pylist(maps_as_pydicts="strict"))

    def tier(self) -> int:
        """Brings the lake up to date now, and returns the number of rows that that took."""
        return int(self._cluster.ask("POST", [*self._path, "tier"], endless=True)["rows"])

    def _scanning(self, schema: pa.Schema, lake_only: bool) -> Scanning:
        collated = {column.name for column in self.describe().columns if "COLLATE" in column.type.upper()}
        comparable = {column.name: column.type for column in schema if column.name not in collated}
        source = {"table": self.name, "lake_only": lake_only}
        return lambda columns, filter, limit: Scan(self._cluster, source, schema, comparable, columns, filter, limit)

    def scan(
        self,
        columns: Sequence[str] | None = None,
        filter: pc.Expression | None = None,
        limit: int | None = None,
        *,
        lake_only: bool = False,
    ) -> Scan:
        """The filter means what it does in pyarrow. The servers apply what they can of it, and this client the rest."""
        return self._scanning(self.schema, lake_only)(columns, filter, limit)

    def _dataset(self, lake_only: bool, dialect: Dialect | None = None) -> Dataset:
        schema = self.schema
        return Dataset(schema, self._scanning(schema, lake_only), dialect)

    def to_duckdb(
        self, connection: "duckdb.DuckDBPyConnection", name: str | None = None, *, lake_only: bool = False
    ) -> None:
        """Registers it as a view. Each query reads the table anew."""
        connection.register(name or self._path[-1], self._dataset(lake_only))

    def to_datafusion(
        self, context: "datafusion.SessionContext", name: str | None = None, *, lake_only: bool = False
    ) -> None:
        """Registers it as a table. Each query reads it anew."""
        context.register_dataset(name or self._path[-1], self._dataset(lake_only, DATAFUSION))

    def to_polars(self, *, lake_only: bool = False) -> "polars.LazyFrame":
        """Each `collect` reads the table anew."""
        import polars

        return polars.scan_pyarrow_dataset(self._dataset(lake_only, POLARS))

    def follow(
        self,
        start: Literal["latest", "earliest", "snapshot"] | datetime = "latest",
        *,
        cursor: str | None = None,
        feed: Literal["changelog", "binlog"] | None = None,
        idle_timeout: float = math.inf,
    ) -> Iterator[Page]:
        """Gives each change once, and each key's in order. It ends after `idle_timeout` seconds without one.

        "snapshot" first gives the table's rows, and then exactly the changes after them. A page's `cursor` takes the
        place of `start`.
        """
        path = [*self._path[:2], self._path[2] + (f"${feed}" if feed else ""), "tail"]
        if isinstance(start, datetime) and start.tzinfo is None:
            raise invalid("The time to start at needs a zone.")
        if cursor is not None:
            return tail(self._cluster, path, Page(pa.table({}), cursor), idle_timeout)
        if start == "snapshot":
            return self._from_snapshot(path, idle_timeout)
        place = start.isoformat() if isinstance(start, datetime) else start
        return tail(self._cluster, path, start_at(self._cluster, path, place), idle_timeout)

    def _from_snapshot(self, path: list[str], idle_timeout: float) -> Iterator[Page]:
        """It plans when its first page is asked for, so that one that is never read holds no lease."""
        plan = Plan(self._cluster, {"table": self.name})
        yield from snapshot(plan)
        yield from tail(self._cluster, path, Page(pa.table({}), plan.cursor), idle_timeout)
