"""Gives a server as much of a pyarrow filter as it can apply."""

import base64
import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import Any

import pyarrow as pa

from firth._expressions import CHAINS, Call, Reference, Term
from firth._types import decoded

_OPERATORS = {"equal": "=", "not_equal": "!=", "less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
_MIRRORED = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
_MAX_VALUES = 5000


@dataclass(frozen=True)
class Pushed:
    """A server's filter that keeps every matching row, and if it is `exact` no other. None keeps all."""

    filter: Any = None
    exact: bool = False


def push(term: Term | None, columns: Mapping[str, pa.DataType], wanted: bool = True) -> Pushed:
    """For the rows where the term is `wanted`. It uses only these columns."""
    if not isinstance(term, Call):
        is_flag = isinstance(term, Reference) and len(term.path) == 1 and columns.get(term.path[0]) == pa.bool_()
        return Pushed([term.path[0], "=", wanted], True) if is_flag and isinstance(term, Reference) else Pushed()
    if term.function == "invert":
        return push(term.arguments[0], columns, not wanted)
    if term.function in CHAINS:
        parts = [push(part, columns, wanted) for part in term.arguments]
        known = [part.filter for part in parts if part.filter is not None]
        exact = all(part.exact for part in parts)
        if (term.function == "and_kleene") == wanted:
            return Pushed({"and": known}, exact) if known else Pushed()
        return Pushed({"or": known}, exact) if len(known) == len(parts) else Pushed()
    try:
        return _test(term, columns, wanted)
    except (ValueError, OverflowError, pa.ArrowException):
        return Pushed()


def _test(call: Call, columns: Mapping[str, pa.DataType], wanted: bool) -> Pushed:
    references = [term for term in call.arguments if isinstance(term, Reference)]
    literals = [term for term in call.arguments if isinstance(term, pa.Scalar)]
    if len(references) != 1 or len(references[0].path) != 1 or len(literals) != len(call.arguments) - 1:
        return Pushed()
    name = references[0].path[0]
    if name not in columns:
        return Pushed()
    kind = columns[name]
    floating = pa.types.is_floating(kind)
    # Rows on which Arrow and Firth may differ. Arrow's NaN equals nothing, and Firth's is above every number.
    doubtful: list[Any] = [[name, "=", "NaN"]] if floating else []
    test: list[object]
    if call.function in ("is_null", "is_valid"):
        test = [name, "is null" if call.function == "is_null" else "is not null"]
    elif call.function == "is_nan" and floating:
        test, doubtful = [name, "=", "NaN"], []
    elif call.function in _OPERATORS:
        operator = _OPERATORS[call.function]
        test = [
            name,
            operator if call.arguments[0] is references[0] else _MIRRORED[operator],
            _value(literals[0], kind),
        ]
    elif call.function == "is_in" and not floating and len(call.options["value_set"]) <= _MAX_VALUES:
        listed = call.options["value_set"].values
        test = [name, "in", [_value(value, kind) for value in listed.drop_null()]]
        doubtful = [[name, "is null"]] if listed.null_count or not wanted else []
    elif call.function == "starts_with" and kind == pa.string() and not call.options["ignore_case"].as_py():
        test = [name, "starts with", call.options["pattern"].as_buffer().to_pybytes().decode()]
    else:
        return Pushed()
    decided = test if wanted else {"not": test}
    return Pushed({"or": [decided, *doubtful]}) if doubtful else Pushed(decided, True)


def _family(kind: pa.DataType) -> str:
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return "number"
    if pa.types.is_timestamp(kind):
        return "instant" if kind.tz else "local time"
    return str(decoded(kind)).removeprefix("large_")


def _value(literal: pa.Scalar, kind: pa.DataType) -> object:
    """In JSON. Raises ValueError unless the column could have exactly this value."""
    if not literal.is_valid or _family(literal.type) != _family(kind) or pa.types.is_nested(kind):
        raise ValueError
    if pa.types.is_floating(kind) and pa.types.is_decimal(literal.type):
        raise ValueError
    cast = literal.cast(kind)
    if not cast.cast(literal.type).equals(literal) or (
        pa.types.is_floating(literal.type) and not _is_plain(literal, kind)
    ):
        raise ValueError
    value = cast.as_py()
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, date) else str(value) if isinstance(value, Decimal) else value


def _is_plain(literal: pa.Scalar, kind: pa.DataType) -> bool:
    """Arrow compares other numbers with a float as floats, so that several of them may equal it."""
    return math.isfinite(literal.as_py()) and bool(pa.types.is_floating(kind))
