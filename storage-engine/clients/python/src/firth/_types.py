"""Arrow's types as Firth's."""

import pyarrow as pa

from firth._errors import error

_NAMES = {
    pa.bool_(): "BOOLEAN",
    pa.int8(): "TINYINT",
    pa.int16(): "SMALLINT",
    pa.int32(): "INT",
    pa.int64(): "BIGINT",
    pa.uint8(): "SMALLINT",
    pa.uint16(): "INT",
    pa.uint32(): "BIGINT",
    pa.uint64(): "DECIMAL(20,0)",
    pa.float32(): "FLOAT",
    pa.float64(): "DOUBLE",
    pa.string(): "STRING",
    pa.large_string(): "STRING",
    pa.binary(): "BINARY",
    pa.large_binary(): "BINARY",
    pa.date32(): "DATE",
    pa.date64(): "DATE",
}
_ENCODINGS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary(), pa.float16(): pa.float32()}


def is_list(kind: pa.DataType) -> bool:
    return bool(pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind))


def decoded(kind: pa.DataType) -> pa.DataType:
    """The type with the same values that a server reads: one without dictionaries, views or extensions."""
    if pa.types.is_dictionary(kind):
        return decoded(kind.value_type)
    if isinstance(kind, pa.BaseExtensionType):
        return decoded(kind.storage_type)
    if pa.types.is_map(kind):
        return pa.map_(decoded(kind.key_type), decoded(kind.item_type))
    if is_list(kind):
        return kind if decoded(kind.value_type) == kind.value_type else pa.large_list(decoded(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([part.with_type(decoded(part.type)) for part in kind])
    return pa.large_binary() if pa.types.is_fixed_size_binary(kind) else _ENCODINGS.get(kind, kind)


def type_name(column: str, given: pa.DataType) -> str:
    """As Spark SQL spells the smallest type that has all the values."""
    kind = decoded(given)
    if pa.types.is_timestamp(kind):
        return "TIMESTAMP" if kind.tz else "TIMESTAMP_NTZ"
    if pa.types.is_decimal(kind):
        return f"DECIMAL({kind.precision},{kind.scale})"
    if pa.types.is_map(kind):
        return f"MAP<{type_name(column, kind.key_type)}, {type_name(column, kind.item_type)}>"
    if is_list(kind):
        return f"ARRAY<{type_name(column, kind.value_type)}>"
    if pa.types.is_struct(kind) and not any("`" in part.name for part in kind):
        return "STRUCT<" + ", ".join(f"`{part.name}`: {type_name(column, part.type)}" for part in kind) + ">"
    if kind not in _NAMES:
        raise error("INVALID_SCHEMA", f"Firth has no type for column '{column}', which has {given}.")
    return _NAMES[kind]
