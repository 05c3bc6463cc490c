"""Shows a table as a pyarrow dataset, which is what DuckDB, Polars and DataFusion push columns and filters into."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset

from firth._dialects import Dialect
from firth._scan import Scan

Scanning = Callable[[Sequence[str] | None, pc.Expression | None, int | None], Scan]


@dataclass(frozen=True)
class _Scanner:
    """Nothing is planned until its first batch is asked for."""

    scan: Scan

    @property
    def projected_schema(self) -> pa.Schema:
        return self.scan.schema

    def to_reader(self) -> pa.RecordBatchReader:
        return self.scan.to_reader()

    def to_batches(self) -> Iterator[pa.RecordBatch]:
        return self.scan.to_batches()


@dataclass(frozen=True)
class _Whole:
    """The one fragment, since an engine asks for fragments before it says which columns it wants."""

    dataset: "Dataset"

    def scanner(self, schema: pa.Schema | None = None, **wanted: Any) -> _Scanner:
        return self.dataset.scanner(**wanted)


class Dataset(pyarrow.dataset.Dataset):  # type: ignore[misc]
    """The engines check for that base class. It has no native dataset behind it, so only they may be given one."""

    def __init__(self, schema: pa.Schema, scanning: Scanning, dialect: Dialect | None) -> None:
        self._schema = schema
        self._scanning = scanning
        self._dialect = dialect

    def _scan(self, columns: Sequence[str] | None, filter: pc.Expression | None, limit: int | None) -> Scan:
        if self._dialect and filter is not None:
            filter = self._dialect.as_meant(filter, self._schema)
        return self._scanning(columns, filter, limit)

    @property
    def schema(self) -> pa.Schema:
        return self._schema

    def scanner(self, columns: Sequence[str] | None = None, filter: pc.Expression | None = None, **_: Any) -> _Scanner:
        return _Scanner(self._scan(columns, filter, None))

    def get_fragments(self, filter: pc.Expression | None = None) -> list[_Whole]:
        return [_Whole(self)]

    def to_batches(self, **wanted: Any) -> Iterator[pa.RecordBatch]:
        return self.scanner(**wanted).to_batches()

    def to_table(self, **wanted: Any) -> pa.Table:
        return self.scanner(**wanted).scan.to_arrow()

    def head(
        self, num_rows: int, columns: Sequence[str] | None = None, filter: pc.Expression | None = None, **_: Any
    ) -> pa.Table:
        return self._scan(columns, filter, num_rows).to_arrow()
