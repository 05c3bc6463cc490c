"""Takes a pyarrow expression apart and puts it together, which pyarrow itself offers no way to do."""

import ctypes
import struct
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

# A call of these has all the operands of its chain.
CHAINS = ("and_kleene", "or_kleene")


@dataclass(frozen=True)
class Reference:
    """A column, and then the fields within it."""

    path: tuple[str, ...]


@dataclass(frozen=True)
class Call:
    function: str
    arguments: list["Term"]
    options: Any


Term: TypeAlias = Reference | Call | pa.Scalar


def parse(expression: pc.Expression) -> Term | None:
    """None if Arrow cannot serialize it. That form is a batch of literals, with the calls in its metadata."""
    try:
        literals = pa.ipc.open_file(expression.__reduce__()[1][0]).get_batch(0)
    except pa.ArrowException:
        return None
    steps = _metadata(literals.schema)
    # The arguments of the calls that are open. No recursion, since a chain of ORs is as deep as it is long.
    stack: list[list[Term]] = [[]]
    options = None
    while steps:
        kind, value = steps.popleft()
        if kind == "literal":
            stack[-1].append(literals.column(int(value))[0])
        elif kind == "field_ref":
            stack[-1].append(Reference((value,)))
        elif kind == "nested_field_ref":
            stack[-1].append(Reference(tuple(steps.popleft()[1] for _ in range(int(value)))))
        elif kind == "options":
            options = literals.column(int(value))[0]
        elif kind == "call":
            stack.append([])
        else:
            arguments = [part for argument in stack.pop() for part in _operands(argument, value)]
            stack[-1].append(Call(value, arguments, options))
            options = None
    return stack[0][0]


def _operands(term: Term, function: str) -> list[Term]:
    return term.arguments if isinstance(term, Call) and term.function == function and function in CHAINS else [term]


def to_expression(term: Term, mend: Callable[[Call, pc.Expression], pc.Expression] | None = None) -> pc.Expression:
    """`mend` is given each call with what was made of it, and returns what is to stand there."""
    if not isinstance(term, Call):
        return pc.field(*term.path) if isinstance(term, Reference) else pc.scalar(term)
    arguments = [to_expression(argument, mend) for argument in term.arguments]
    if term.function in CHAINS:
        return reduce(lambda left, right: pc.Expression._call(term.function, [left, right]), arguments)
    made = pc.Expression._call(term.function, arguments, None if term.options is None else _options(term.options))
    return mend(term, made) if mend else made


def _options(fields: pa.Scalar) -> pc.FunctionOptions:
    batch, sink = pa.record_batch([pa.repeat(fields, 1)], [""]), pa.BufferOutputStream()
    with pa.ipc.new_file(sink, batch.schema) as file:
        file.write(batch)
    return pc.FunctionOptions.deserialize(sink.getvalue())


def columns_of(term: Term) -> set[str]:
    if isinstance(term, Call):
        return set().union(*map(columns_of, term.arguments))
    return {term.path[0]} if isinstance(term, Reference) else set()


def _metadata(schema: pa.Schema) -> deque[tuple[str, str]]:
    """Its keys repeat, which `schema.metadata` would lose. So this reads Arrow's C data interface."""
    capsule = schema.__arrow_c_schema__()
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )(capsule, b"arrow_schema")
    address: int = (ctypes.c_size_t * 3).from_address(pointer)[2]

    def take(size: int) -> bytes:
        nonlocal address
        address += size
        return ctypes.string_at(address - size, size)

    def number() -> int:
        return int(struct.unpack("=i", take(4))[0])

    return deque((take(number()).decode(), take(number()).decode()) for _ in range(number()))
