"""Takes a pyarrow expression apart, which pyarrow itself offers no way to do."""

import ctypes
import struct
from collections import deque
from dataclasses import dataclass
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc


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

    def term() -> Term:
        kind, value = steps.popleft()
        if kind in ("literal", "options"):
            return literals.column(int(value))[0]
        if kind == "field_ref":
            return Reference((value,))
        if kind == "nested_field_ref":
            return Reference(tuple(steps.popleft()[1] for _ in range(int(value))))
        arguments = []
        while steps[0][0] not in ("options", "end"):
            arguments.append(term())
        options = term() if steps[0][0] == "options" else None
        steps.popleft()
        return Call(value, arguments, options)

    return term()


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
