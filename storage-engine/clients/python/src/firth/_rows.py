"""Turns what users write into Arrow. It changes no value: the server casts, or refuses what would be lost."""

import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from itertools import accumulate
from numbers import Integral, Real
from typing import Any, Protocol

import pyarrow as pa

from firth._errors import error
from firth._types import decoded, is_list

_BATCH_BYTES = 4 << 20


class ArrowStream(Protocol):
    """Tables of pyarrow, pandas, Polars, DuckDB and others have this."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Rows = ArrowStream | Iterable[Mapping[str, Any]]


def to_arrow(rows: Any, schema: pa.Schema, *, all_or_none: Collection[str] | None) -> pa.Table | pa.RecordBatchReader:
    """A reader stays one, since it may be larger than memory.

    Either every dict or none may have the columns in `all_or_none`. None stands for all columns.
    """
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
    for name in columns:
        if (all_or_none is None or name.lower() in all_or_none) and not all(name in row for row in dicts):
            raise error(
                "INVALID_ROW", f"Only some rows have '{name}'. All need the same columns, with None for a null."
            )
    return pa.table(columns)


def sendable_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema([(column.name, decoded(column.type)) for column in schema])


def sendable_batches(rows: pa.Table | pa.RecordBatchReader) -> Iterator[pa.RecordBatch]:
    schema = sendable_schema(rows.schema)
    for batch in rows.to_batches() if isinstance(rows, pa.Table) else rows:
        yield from _halves(pa.record_batch(list(map(_looked_up, batch.columns)), schema.names).cast(schema))


def _looked_up(column: pa.Array) -> pa.Array:
    """Arrow cannot cast a dictionary of views, which is what Polars gives."""
    if not pa.types.is_dictionary(column.type):
        return column
    return column.dictionary.cast(decoded(column.type.value_type)).take(column.indices)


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
    if values.dtype == object or values.isna().all():
        return _array(name, values.astype(object).where(values.notna(), None).tolist(), kind)
    return _inferred(name, values)


def _family(value: object) -> str:
    if isinstance(value, date):
        return "times with a zone" if isinstance(value, datetime) and value.tzinfo else "times without a zone"
    if isinstance(value, Real | Decimal) and not isinstance(value, bool):
        return "numbers"
    return "text" if isinstance(value, str) else "bytes" if isinstance(value, bytearray) else type(value).__name__


def _scalars(name: str, values: list[Any], kind: pa.DataType) -> pa.Array:
    """Arrow would take the first value's type for all, and cut the others to fit."""
    if pandas := sys.modules.get("pandas"):
        values = [None if value is pandas.NaT or value is pandas.NA else value for value in values]
    given = [value for value in values if value is not None]
    if not given:
        return pa.nulls(len(values), kind)
    classes = set(map(type, given))
    if len(classes) > 1 or isinstance(given[0], datetime):
        if len(families := sorted(set(map(_family, given)))) > 1:
            raise error("INVALID_ROW", f"Column '{name}' has both {families[0]} and {families[1]}.")
        if any(getattr(value, "nanosecond", 0) for value in given):
            raise error("INVALID_ROW", f"Column '{name}' has nanoseconds, which would be lost.")
        values = [datetime.combine(value, time()) if type(value) is date else value for value in values]
    is_huge = int in classes and any(type(value) is int and abs(value) >> 63 for value in given)
    if is_huge or (Decimal in classes and len(classes) > 1):
        values = [_decimal(value) if isinstance(value, Real) else value for value in values]
    return _inferred(name, values)


def _decimal(number: Real) -> Decimal:
    return Decimal(int(number) if isinstance(number, Integral) else repr(float(number)))


def _inferred(name: str, values: Any) -> pa.Array:
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError, UnicodeError, TypeError) as failure:
        raise error("INVALID_ROW", f"The values of column '{name}' are not of one type: {failure}") from failure


def _fields(prefix: str, rows: Sequence[Any], fields: Iterable[pa.Field]) -> dict[str, pa.Array]:
    if not all(isinstance(row, Mapping) and all(isinstance(name, str) for name in row) for row in rows):
        raise error("INVALID_ROW", f"{prefix[:-1] or 'A row'} must be a dict with the names of columns as its keys.")
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: _array(prefix + name, [row.get(name) for row in rows], _type_of(name, fields)) for name in names}


def _array(name: str, values: list[Any], kind: pa.DataType) -> pa.Array:
    """The column's type only gives the nesting. With it for the leaves, Arrow would round and guess."""
    if not pa.types.is_nested(kind):
        return _scalars(name, values, kind)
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
