"""The records that the launch path reads, and the objects that stand for the language's names on the host."""

from __future__ import annotations

from typing import Any, NamedTuple, NoReturn


class Buffer(NamedTuple):
    element: int  # a tilec_type
    address: int
    size: int  # in bytes; only the simulator needs it
    place: int  # a GPU's ordinal, ON_CPU or NOWHERE
    stream: int | None  # that has work on it, where the array says
    owner: object  # keeps the memory alive
    is_read_only: bool = False


class Function(NamedTuple):
    """What `name` means in `module`, or the text of a `def` whose global names resolve there."""

    module: str
    name: str
    source: str | None = None
    path: str | None = None
    line: int = 0


class Module(NamedTuple):
    name: str


class Type(NamedTuple):
    number: int  # a tilec_type


class Builtin:
    """A function of the kernel language, which only the compiler can call."""

    def __init__(self, module: str, name: str) -> None:
        self.function = Function(module, name)
        self.__name__ = name

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError(f"`{self.__name__}` can only be used in a function under @jit")

    def __repr__(self) -> str:
        return f"<kernel builtin {self.function.module}.{self.__name__}>"
