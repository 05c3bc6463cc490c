"""Some engines write a filter in pyarrow's terms, trust the result, and yet mean something else by it."""

import operator
from dataclasses import dataclass
from functools import reduce

import pyarrow as pa
import pyarrow.compute as pc

from firth._expressions import Call, Reference, Term, parse, to_expression

_UNKNOWN = pc.scalar(pa.scalar(None, pa.bool_()))
# For each comparison: whether it holds if the left side is less, if the two are equal, and if it is greater.
_HOLDS = {
    "equal": (False, True, False),
    "not_equal": (True, False, True),
    "less": (True, False, False),
    "less_equal": (True, True, False),
    "greater": (False, False, True),
    "greater_equal": (False, True, True),
}


@dataclass(frozen=True)
class Dialect:
    """In all of them NaN equals itself and is above every number. With `sql_lists`, IN is unknown for a null."""

    sql_lists: bool

    def as_meant(self, filter: pc.Expression, schema: pa.Schema) -> pc.Expression:
        term = parse(filter)
        floats = {column.name for column in schema if pa.types.is_floating(column.type)}
        return filter if term is None else to_expression(term, lambda call, made: self._mend(call, made, floats))

    def _mend(self, call: Call, made: pc.Expression, floats: set[str]) -> pc.Expression:
        if call.function in _HOLDS and any(_may_be_float(side, floats) for side in call.arguments):
            return _ordering_nan(call, made)
        if call.function == "is_in" and self.sql_lists:
            listed, tested = call.options["value_set"].values, to_expression(call.arguments[0])
            return tested.isin(listed.drop_null()) | (_UNKNOWN if listed.null_count else tested.is_null() & _UNKNOWN)
        return made


def _may_be_float(term: Term, floats: set[str]) -> bool:
    if isinstance(term, Call):
        return term.function not in _HOLDS and any(_may_be_float(argument, floats) for argument in term.arguments)
    return term.path[0] in floats if isinstance(term, Reference) else bool(pa.types.is_floating(term.type))


def _ordering_nan(comparison: Call, made: pc.Expression) -> pc.Expression:
    """Arrow's answer for a NaN is false, or true for "not equal". Each case is unknown if a side is null."""
    left, right = (to_expression(side).is_nan() for side in comparison.arguments)
    if comparison.function == "not_equal":
        return made & ~(left & right)
    cases = zip(_HOLDS[comparison.function], (~left & right, left & right, left & ~right), strict=True)
    return reduce(operator.or_, (case for holds, case in cases if holds), made)


POLARS = Dialect(sql_lists=False)
DATAFUSION = Dialect(sql_lists=True)
