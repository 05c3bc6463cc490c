"""Turns what users write into Arrow. It changes no value: the server casts, or refuses what would be lost."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, Protocol

import pyarrow as pa

from firth._errors import error
from firth._types import decoded, is_list

_BATCH_BYTES = 4 << 20


class ArrowStream(Protocol):
    """Tables of pyarrow, pandas, Polars, DuckDB and others have this."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Rows = ArrowStream | Iterable[Mapping[str, Any]]


def to_arrow(rows: Any, schema: pa.Schema, *, same_keys: bool) -> pa.Table | pa.RecordBatchReader:
    """A reader stays one, since it may be larger than memory. With `same_keys`, all dicts need the same keys."""
    pandas, polars = sys.modules.get("pandas"), sys.modules.get("polars")
    if pandas and isinstance(rows, pandas.DataFrame):
        named = [name for name in rows.index.names if name is not None and name not in rows.columns]
        frame = rows.reset_index(named) if named else rows
        arrays = [_from_pandas(str(name), values, schema) for name, values in frame.items()]
        return pa.Table.from_arrays(arrays, [str(name) for name in frame.columns])
    if isinstance(rows, pa.Table | pa.RecordBatch) or (polars and isinstance(rows, polars.DataFrame)):
        return pa.table(rows)
    if hasattr(rows, "__arrow_c_stream__"):
        return pa.RecordBatchReader.from_stream(rows)
    if isinstance(rows, Mapping | str | bytes) or not isinstance(rows, Iterable):
        raise error("INVALID_ROW", f"Rows are a table or a list of dicts, and not a {type(rows).__name__}.")
    dicts = list(rows)
    columns = _fields("", dicts, schema)
    if same_keys and any(len(row) != len(columns) for row in dicts):
        raise error("INVALID_ROW", f"Every row must have the same columns, {list(columns)}. Give None for a null.")
    return pa.table(columns)


def sendable_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema([(column.name, decoded(column.type)) for column in schema])


def sendable_batches(rows: pa.Table | pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    schema = sendable_schema(rows.schema)
    for batch in rows.to_batches() if isinstance(rows, pa.Table) else rows:
        yield from _halves(batch.cast(schema))


def _halves(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
    if batch.num_rows > 1 and batch.nbytes > _BATCH_BYTES:
        yield from _halves(batch.slice(0, batch.num_rows // 2))
        yield from _halves(batch.slice(batch.num_rows // 2))
    elif batch.num_rows:
        yield batch


def _type_of(name: str, fields: Iterable[pa.Field]) -> pa.DataType:
    """The null type stands for a name that the server will refuse."""
    return next((field.type for field in fields if field.name.lower() == name.lower()), pa.null())


def _from_pandas(name: str, values: Any, schema: pa.Schema) -> pa.Array:
    kind = _type_of(name, schema)
    if values.dtype == object and pa.types.is_nested(kind):
        return _array(name, values.where(values.notna(), None).tolist(), kind)
    return _inferred(name, values)


def _inferred(name: str, values: Any) -> pa.Array:
    # Arrow would take the first one's zone, or its lack of one, for all.
    if isinstance(values, list) or values.dtype == object:
        zoned = {value.tzinfo is not None for value in values if hasattr(value, "tzinfo") and value == value}
        if len(zoned) > 1:
            raise error("INVALID_ROW", f"Column '{name}' has times with a zone and times without one.")
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError, UnicodeError) as failure:
        raise error("INVALID_ROW", f"The values of column '{name}' are not of one type: {failure}") from failure


def _fields(prefix: str, rows: Sequence[Any], fields: Iterable[pa.Field]) -> dict[str, pa.Array]:
    if not all(isinstance(row, Mapping) and all(isinstance(name, str) for name in row) for row in rows):
        raise error("INVALID_ROW", f"{prefix[:-1] or 'A row'} must be a dict with the names of columns as its keys.")
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: _array(prefix + name, [row.get(name) for row in rows], _type_of(name, fields)) for name in names}


def _array(name: str, values: list[Any], kind: pa.DataType) -> pa.Array:
    """The column's type only gives the nesting. With it for the leaves, Arrow would round and guess."""
    if not pa.types.is_nested(kind):
        return _inferred(name, values)
    nulls = pa.array([value is None for value in values], pa.bool_())
    if pa.types.is_struct(kind):
        given = _fields(name + ".", [{} if value is None else value for value in values], kind)
        named = {part.lower() for part in given}
        parts = given | {part.name: pa.nulls(len(values)) for part in kind if part.name.lower() not in named}
        return pa.StructArray.from_arrays(list(parts.values()), list(parts), mask=nulls)
    lists = [_elements(name, value, is_list(kind)) for value in values]
    offsets = pa.array(accumulate(map(len, lists), initial=0), pa.int32())
    flat = [element for elements in lists for element in elements]
    if is_list(kind):
        return pa.ListArray.from_arrays(offsets, _array(name, flat, kind.value_type), mask=nulls)
    if not all(isinstance(pair, tuple | list) and len(pair) == 2 and pair[0] is not None for pair in flat):
        raise error("INVALID_ROW", f"Column '{name}' takes dicts, without None as a key.")
    keys = _array(name, [key for key, _ in flat], kind.key_type) if flat else pa.array([], kind.key_type)
    return pa.MapArray.from_arrays(offsets, keys, _array(name, [item for _, item in flat], kind.item_type), mask=nulls)


def _elements(name: str, value: Any, of_list: bool) -> list[Any]:
    if isinstance(value, Mapping) and not of_list:
        return list(value.items())
    if value is not None and (isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable)):
        raise error("INVALID_ROW", f"Column '{name}' takes {'lists' if of_list else 'dicts'}, and not {value!r:.60}.")
    return [] if value is None else list(value)
