import json
from collections.abc import Generator, Mapping, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from firth._cluster import Cluster
from firth._errors import error, invalid
from firth._expressions import columns_of, parse
from firth._filters import Pushed, push
from firth._plan import Plan

if TYPE_CHECKING:
    import pandas
    import polars

# Each endpoint's ticket has a copy.
_MAX_FILTER_BYTES = 128 << 10


class Scan:
    """Says what to read. Each `to_` method reads the table anew, as of one moment. Rows come in no fixed order."""

    def __init__(
        self,
        cluster: Cluster,
        source: Mapping[str, object],
        schema: pa.Schema,
        comparable: Mapping[str, pa.DataType],
        columns: Sequence[str] | None,
        filter: pc.Expression | None,
        limit: int | None,
    ) -> None:
        if isinstance(columns, str) or not isinstance(filter, pc.Expression | None) or (limit or 0) < 0:
            raise invalid("A scan takes a list of columns, a filter such as pc.field('id') > 5, and a limit from 0 up.")
        wanted = schema.names if columns is None else [_column(schema, name) for name in columns]
        term = None if filter is None else parse(filter)
        pushed = Pushed(exact=True) if filter is None else push(term, comparable)
        if len(json.dumps(pushed.filter)) > _MAX_FILTER_BYTES:
            pushed = Pushed()
        needed = [] if pushed.exact else schema.names if term is None else sorted(columns_of(term))
        read = list(dict.fromkeys(wanted + [_column(schema, name) for name in needed]))
        self._cluster = cluster
        self._read = pa.schema(map(schema.field, read))
        self._left_to_filter = None if pushed.exact else filter
        self._limit = limit
        self._command = {**source, "columns": read, "filter": pushed.filter, "limit": limit if pushed.exact else None}
        self.schema: pa.Schema = pa.schema(map(schema.field, wanted))
        try:
            self._keep(self._read.empty_table())
        except pa.ArrowException as failure:
            raise invalid(f"The filter does not fit the table's columns: {failure}") from failure

    def _keep(self, rows: pa.Table) -> pa.Table:
        return (rows if self._left_to_filter is None else rows.filter(self._left_to_filter)).select(self.schema.names)

    def _batches(self, buffered: bool) -> Generator[pa.RecordBatch, None, None]:
        left = self._limit
        with closing(Plan(self._cluster, self._command)) as plan, closing(plan.batches(buffered=buffered)) as batches:
            if not plan.schema.equals(self._read):
                raise error("COLUMNS_CHANGED", f"The columns of {self._command['table']} have changed. Scan it anew.")
            for batch in batches if left != 0 else ():
                for kept in self._keep(pa.Table.from_batches([batch])).to_batches():
                    yield kept.slice(0, left)
                    left = None if left is None else max(0, left - kept.num_rows)
                    if left == 0:
                        return

    def to_batches(self) -> Generator[pa.RecordBatch, None, None]:
        """Streams the rows in bounded memory."""
        return self._batches(buffered=False)

    def to_reader(self) -> pa.RecordBatchReader:
        return pa.RecordBatchReader.from_batches(self.schema, self.to_batches())

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object:
        return self.to_reader().__arrow_c_stream__(requested_schema)

    def to_arrow(self) -> pa.Table:
        return pa.Table.from_batches(self._batches(buffered=self._limit is None), self.schema)

    def to_pandas(self) -> "pandas.DataFrame":
        """Integers have pandas' nullable types, since a null would otherwise turn them into rounded floats."""
        import pandas

        kinds = {getattr(pa, f"int{bits}")(): getattr(pandas, f"Int{bits}Dtype")() for bits in (8, 16, 32, 64)}
        return self.to_arrow().to_pandas(types_mapper=kinds.get)

    def to_polars(self) -> "polars.DataFrame":
        import polars

        return polars.DataFrame(self.to_arrow())


def _column(schema: pa.Schema, name: str) -> str:
    for column in schema.names:
        if column.lower() == name.lower():
            return str(column)
    raise invalid(f"There is no column '{name}'. The table has {schema.names}.")
