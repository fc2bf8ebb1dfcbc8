"""The records that the launch path reads, and the objects that stand for the language's names on the host."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

if TYPE_CHECKING:
    from inspect import Signature

    from tilec._catalogue import Entry


class Buffer(NamedTuple):
    element: int  # a tilec_type
    address: int
    size: int  # in bytes, from the address to the end of the last element; 0 if unknown
    place: int  # a GPU's ordinal, ON_CPU or NOWHERE
    owner: object  # keeps the memory alive
    stream: int | None = None  # that has work on it, where the array says
    # Its shape, its strides in bytes, and how many bytes of its allocation follow it.
    view: tuple[tuple[int, ...], tuple[int, ...], int] | None = None
    is_portable: bool = False  # every device can reach it, so `place` holds only if no other array decides
    forbidden: int = 0  # MAY_READ and MAY_WRITE bits: what the kernel must not do to it
    defect: str = ""  # why not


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
    divisor: int = 0  # where it stands for any run-time value of that type, what divides the value


class Live(NamedTuple):
    """A constant argument that only questions can tell from another. The launch path numbers these."""

    value: object


class Refusal(NamedTuple):
    """The answer to a question that raised an exception."""

    message: str


class Builtin:
    """A function of the kernel language, which only the compiler can call."""

    def __init__(self, module: str, name: str) -> None:
        self.function = Function(module, name)
        self.__name__ = name

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError(f"`{self.__name__}` can only be used in a function under @jit")

    def __or__(self, _: object) -> object:
        """Some stand for classes, which annotations join."""
        return Any

    __ror__ = __or__

    def _entry(self) -> Entry | None:
        from tilec._catalogue import entries_of

        return entries_of(self.function.module).get(self.__name__)

    @property
    def __doc__(self) -> str | None:  # type: ignore[override]
        return entry.doc if (entry := self._entry()) else None

    @property
    def __signature__(self) -> Signature | None:
        return entry.signature() if (entry := self._entry()) else None

    def __repr__(self) -> str:
        return f"<kernel builtin {self.function.module}.{self.__name__}>"


MISSING: Any = object()  # in place of a name, key or attribute that is not there


@lru_cache(1024)
def _known_classes(kind: type) -> frozenset[str]:
    """The names of the classes of tilec and Triton that it derives from."""
    ours = (base for base in kind.__mro__ if str(base.__module__).partition(".")[0] in ("tilec", "triton"))
    return frozenset(base.__name__ for base in ours)


def is_a(value: object, *class_names: str) -> bool:
    """Of tilec's class of that name or of Triton's, which need not be installed."""
    return not _known_classes(type(value)).isdisjoint(class_names)  # type: ignore[arg-type]


def library_name(module: str | None) -> str | None:
    """What the compiler calls a module of the language, which it has built in."""
    package, dot, rest = (module or "").partition(".")
    is_language = rest == "language" or rest.startswith("language.")
    return f"triton{dot}{rest}" if package in ("tilec", "triton") and is_language else None
