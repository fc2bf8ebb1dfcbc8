"""Triton's way to declare a variant: a type for each parameter, constants, and attributes that promise divisibility.

A path such as (2, 0) names member 0 of parameter 2. So `fill(out, (n, 1))`, with `out` aligned, is declared by the
signature {"out": "*fp32", "pair": ("i32", "constexpr")}, the constants {(1, 1): 1}, and the attributes
{(0,): [["tt.divisibility", 16]]}.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from tilec import _core
from tilec._types import constexpr, dtype, type_number
from tilec._values import Function, Type
from tilec.errors import CompilationError, new_error
from tilec.tools.tensor_descriptor import TensorDescriptor

if TYPE_CHECKING:
    from tilec._vocabulary import Vocabulary

Path = tuple[int, ...]

_CONSTEXPR = "constexpr"
_DIVISIBILITY = "tt.divisibility"
_OTHER_SPELLINGS = {"u1": "i1", "f32": "fp32"}


class ASTSource:
    """A jit function with its declaration. A constant's key is its parameter's name, or a path."""

    def __init__(
        self,
        fn: Any,
        signature: Mapping[str, Any],
        constexprs: Mapping[Any, Any] | None = None,
        attrs: Mapping[Path, Any] | None = None,
    ) -> None:
        self.fn, self.name, self.signature, self.attrs = fn, fn.__name__, signature, attrs or {}
        paths = {name: (index,) for index, name in enumerate(fn.arg_names)}
        self.constants = {paths.get(key, key): value for key, value in (constexprs or {}).items()}


def _like(whole: Sequence[Any], members: Iterable[Any]) -> tuple[Any, ...]:
    """A tuple that has the same field names, if any."""
    return whole._make(members) if hasattr(whole, "_make") else tuple(members)


def typed(name: str, divisor: int = 0) -> Type:
    """`k` marks a pointer through which nothing is written."""
    element = name.lstrip("*")
    stars = "*" * (len(name) - len(element))
    element = element.removeprefix("k") if stars else element
    number = type_number(stars + _OTHER_SPELLINGS.get(element, element))
    if number is None:
        raise new_error(CompilationError, f"a signature cannot have the type {name!r}")
    return Type(number, divisor)


def _host_descriptor(base: Type, block: tuple[int, ...]) -> Any:
    """Stands for any TensorDescriptor with that block, whose alignment the class has checked."""
    element = _core.name_of_type(base.number).removeprefix("*")
    aligned = typed("i64", 16 // max(dtype(element).itemsize, 1))
    descriptor = TensorDescriptor.__new__(TensorDescriptor)
    vars(descriptor).update(base=base, block_shape=block, padding="zero")
    vars(descriptor).update(shape=[typed("i32")] * len(block), strides=[*[aligned] * (len(block) - 1), 1])
    return descriptor


class Declaration:
    """Reads an ASTSource, ours or Triton's, as arguments that only stand for their types."""

    def __init__(self, src: Any, as_launched: bool = False, descriptor: Callable[..., Any] | None = None) -> None:
        """With `as_launched`, a constant 1 or None is passed as a launch passes it, so that the code is the same."""
        self._src, self._as_launched, self._descriptor = src, as_launched, descriptor or _host_descriptor

    def values(self) -> list[Any]:
        names, signature = self._src.fn.arg_names, self._src.signature
        if unknown := [name for name in signature if name not in names]:
            raise self._fault(f"has no parameter {unknown[0]!r}")
        return [self._value(signature.get(name, _CONSTEXPR), (index,)) for index, name in enumerate(names)]

    def _fault(self, problem: str) -> Exception:
        return new_error(CompilationError, f"`{self._src.fn.__name__}` {problem}")

    def _constant(self, path: Path) -> Any:
        if path not in self._src.constants:
            raise self._fault(f"needs a type or a constant for `{self._src.fn.arg_names[path[0]]}`")
        value = self._src.constants[path]
        is_specialised = value is None or (type(value) is int and value == 1)
        return value if self._as_launched and is_specialised else constexpr(value)

    def _value(self, kind: Any, path: Path) -> Any:
        if kind == _CONSTEXPR or path in self._src.constants:
            return self._constant(path)
        if isinstance(kind, (tuple, list)):
            return _like(kind, (self._value(member, (*path, index)) for index, member in enumerate(kind)))
        if kind.startswith("tensordesc<"):
            element, _, rest = kind.removeprefix("tensordesc<").partition("[")
            block = tuple(map(int, rest.partition("]")[0].split(",")))
            return self._descriptor(typed(f"*{element}", 16), block)
        return typed(kind, dict(self._src.attrs.get(path, ())).get(_DIVISIBILITY, 0))


def with_constants(declared: Any, given: Any) -> Any:
    """A launch's argument, with the declared constants in their places."""
    if isinstance(declared, constexpr):
        return declared
    is_alike = isinstance(declared, tuple) and isinstance(given, tuple) and len(given) == len(declared)
    return _like(declared, map(with_constants, declared, given)) if is_alike and type(declared) is not Type else given


class _Declaring:
    """The other way: from what a variant assumes of its run-time arguments."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self.constants: dict[Path, Any] = {}
        self.attrs: dict[Path, Any] = {}

    def _known(self, assumed: Any) -> Any:
        return self._vocabulary.constant_named(assumed) if isinstance(assumed, Function) else assumed

    def constant(self, value: Any, path: Path) -> str:
        self.constants[path] = value.value if isinstance(value, constexpr) else value
        return _CONSTEXPR

    def kind(self, assumed: Any, path: Path) -> Any:
        if isinstance(assumed, Type):
            if assumed.divisor > 1:
                self.attrs[path] = [[_DIVISIBILITY, assumed.divisor]]
            return _core.name_of_type(assumed.number)
        if type(assumed) is not tuple:
            return self.constant(self._known(assumed), path)
        if assumed[:2] == (_core.CALL, Function("triton.language", "make_tensor_descriptor")):
            return f"tensordesc<{_core.name_of_type(assumed[2].number)[1:]}{list(self._known(assumed[5]))}>"
        is_named = assumed[:1] == (_core.CALL,)
        members = [self.kind(member, (*path, index)) for index, member in enumerate(assumed[2 * is_named :])]
        return _like(self._known(assumed[1]), members) if is_named else tuple(members)


def source_behind(kernel: Any, assumed: Sequence[Any], constants: Mapping[int, Any], vocabulary: Vocabulary) -> Any:
    """The ASTSource of a variant. `constants` has the constexpr parameters' values, by their positions."""
    declaring = _Declaring(vocabulary)
    signature = {
        name: declaring.constant(constants[at], (at,)) if at in constants else declaring.kind(assumed[at], (at,))
        for at, name in enumerate(kernel.arg_names)
    }
    kind = getattr(sys.modules.get("triton.compiler"), "ASTSource", ASTSource)
    return kind(getattr(kernel, "original", kernel), signature, declaring.constants, declaring.attrs)
