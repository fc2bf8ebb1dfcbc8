"""What `tilec.simulate` asks of a launch for someone who is looking for a fault."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple


class Debugging(NamedTuple):
    """The launch path reads the members by position."""

    trap_nan: bool
    program: tuple[int, ...] | None
    dumped: tuple[str, ...]
    dumps: dict[str, Any]

    @classmethod
    def of(
        cls, trap_nan: bool, program: int | Sequence[int] | None, dump: str | Iterable[str], dumps: dict[str, Any]
    ) -> Debugging | None:
        dumped = (dump,) if isinstance(dump, str) else tuple(dump)
        if not all(isinstance(name, str) for name in dumped):
            raise TypeError("`dump` takes the names of variables, as strings")
        if not (trap_nan or dumped or program is not None):
            return None
        return cls(trap_nan, None if program is None else _coordinates(program), dumped, dumps)

    def receive(self, name: str, element: str, shape: tuple[int, ...], content: bytes) -> None:
        import numpy

        kind = {"i": "int", "u": "uint", "f": "float"}[element[0]]
        dtype = "bool" if element == "i1" else kind + element.lstrip("iufp")
        self.dumps[name] = numpy.frombuffer(content, dtype).reshape(shape).copy()


def _coordinates(program: int | Sequence[int]) -> tuple[int, ...]:
    given = tuple(map(operator.index, program if isinstance(program, Sequence) else (program,)))
    if not 1 <= len(given) <= 3:
        raise ValueError(f"`program` has one to three coordinates, not {len(given)}")
    return given + (0,) * (3 - len(given))
