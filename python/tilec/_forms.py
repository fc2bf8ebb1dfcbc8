"""The form of a value: all that the compiler is told of it. Values of one form give the same code, until it asks more.

Forms are compared in place of values, since 1, 1.0 and True are equal but compile differently, and objects change.
A form is a tuple whose first member says what kind it is.
"""

from __future__ import annotations

import enum
import sys
from functools import lru_cache
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from tilec import _aggregates, _core
from tilec._types import is_array_dtype, type_number
from tilec._values import MISSING, Builtin, Function, Module, Type, is_a, library_name
from tilec._watches import Watch, watch_attribute, watch_contents

Form = tuple[Any, ...]

# (int, 3), (bool, True), (str, "relu") and (NoneType, None) are forms, and so are these:
FLOAT = "float"  # its digits in hexadecimal, which tell -0.0 from 0.0 and take NaN for itself
TUPLE = "tuple"  # its members' forms, and what makes it from them: its class if that has named fields
READY = "ready"  # something of the language, as the launch path reads it
JIT = "jit"  # the identity of a jit function
OBJECT = "object"  # what messages call it, and the form of its value in the language or None
ABSENT: Form = ("absent",)

_MOST_MEMBERS, _DEEPEST = 1024, 32  # a sequence past these has no value in the language, but can still be asked about
_PLAIN = (int, bool, type(None))
_MODULES_WITH_TILE_FUNCTIONS = ("builtins", "math", "_operator", "_functools", "functools", "triton", "tilec")

# Launches meet the same few classes again and again. Each of these has the form of its instances, in which
# a sequence has True for its value. The launch path takes an argument of such a class for a live one without asking.
LIVE_CLASSES: dict[type, Form] = {}
_MOST_CLASSES = 256


class Identity:
    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Identity) and self.value is other.value

    def __hash__(self) -> int:
        return id(self.value)


class KernelTuple(tuple[Any, ...]):
    """One that a kernel made, perhaps by writing a list. As in Triton, it goes with lists and tuples alike."""

    __slots__ = ()
    __hash__ = tuple.__hash__

    def __eq__(self, other: object) -> bool:
        return tuple.__eq__(self, tuple(other) if isinstance(other, list) else other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __add__(self, other: Any) -> KernelTuple:
        return KernelTuple((*self, *other))


def unwrapped(value: Any) -> Any:
    return value.value if type(value).__name__ == "constexpr" and is_a(value, "constexpr") else value


def plain_number(value: Any) -> int | float | None:
    """Of a subclass of int or float, or of one of NumPy's scalars."""
    numpy = sys.modules.get("numpy")
    value = value.item() if numpy and isinstance(value, numpy.generic) else value
    if isinstance(value, int):
        return value if isinstance(value, bool) else int.__add__(value, 0)
    return float(value) if isinstance(value, float) else None


def fixed_key(value: Any) -> object:
    """What tells a value that never changes from every other; None for one that may change."""
    kind = type(value)
    if kind in _PLAIN or kind is str or is_array_dtype(value) or is_a(value, "dtype"):
        return kind, str(value)
    if kind is float:
        return value.hex()
    if kind is tuple:
        keys = tuple(map(fixed_key, value))
        return None if None in keys else (kind, keys)
    if isinstance(value, (enum.Enum, ModuleType, Builtin)) or is_a(value, "JITFunction") or _language_function(value):
        return Identity(value)
    numpy = sys.modules.get("numpy")
    return (kind, value.tobytes()) if numpy and isinstance(value, (numpy.number, numpy.bool_)) else None


@lru_cache(_MOST_CLASSES)
def tuple_class(kind: Any) -> tuple[object, ...]:
    """The language's own class of named tuples with these fields, which may hold tiles."""
    return _core.CALL, Function("collections", "namedtuple"), kind.__name__, tuple(kind._fields)


def _callable_name(value: Any) -> tuple[str, str] | None:
    if not isinstance(value, (FunctionType, BuiltinFunctionType, type)) and not is_a(value, "JITCallable"):
        return None
    module, name = getattr(value, "__module__", None), getattr(value, "__name__", "_")
    return (module, name) if isinstance(module, str) and not name.startswith("_") else None


def _language_function(value: Any) -> Function | None:
    if isinstance(value, Builtin):
        return value.function
    module, name = _callable_name(value) or ("", "")
    library = "triton.language" if module == "tilec._types" else library_name(module)
    return Function(library, name) if library else None


def _type_form(value: Any) -> Form:
    if is_a(value, "block_type"):
        shape = tuple(int(extent) for extent in value.shape)
        return READY, (_core.CALL, Function("triton.language", "block_type"), _type_form(value.element_ty)[1], shape)
    if (number := type_number(value)) is not None:
        return READY, Type(number)
    return READY, Function("triton.language", str(value).replace("fp", "float"))  # which the compiler explains


def _is_text(string: str) -> bool:
    return string.isprintable() or not any(letter == "\0" or "\ud800" <= letter <= "\udfff" for letter in string)


def _members_form(value: Any, watches: list[Watch] | None, depth: int) -> Form | None:
    if len(value) > _MOST_MEMBERS or depth > _DEEPEST:
        return None
    if watches is not None and isinstance(value, list):
        watches.append(watch_contents(value))
    members = tuple([form_of(member, watches, depth + 1) for member in value])
    return TUPLE, members, tuple_class(value.__class__) if hasattr(value, "_fields") else None


def _value_in_language(value: Any, watches: list[Watch] | None, depth: int) -> Form | None:
    if isinstance(value, (tuple, list)):
        return _members_form(value, watches, depth)
    if description := _aggregates.describe(value):
        return TUPLE, tuple([form_of(part, watches, depth + 1) for part in description.parts]), description.maker
    if isinstance(value, str):
        return (str, str.__str__(value)) if _is_text(value) else None
    if (number := plain_number(value)) is not None:
        return form_of(number)
    if is_array_dtype(value):
        return _type_form(value) if type_number(value) is not None else None
    module, name = _callable_name(value) or ("", "")
    return (READY, Function(module.lstrip("_"), name)) if module in _MODULES_WITH_TILE_FUNCTIONS else None


def _description(value: Any) -> str:
    if isinstance(value, ModuleType):
        return f"the module `{value.__name__}`"
    if isinstance(value, type):
        return f"the class `{value.__name__}`"
    if callable(value) and isinstance(name := getattr(value, "__name__", None), str):
        return f"the function `{name}`"
    return f"an object of type `{type(value).__name__}`"


def _language_form(value: Any) -> Form | None:
    """Of what the compiler has itself, and so never asks about."""
    if is_a(value, "dtype"):
        return _type_form(value)
    if isinstance(value, ModuleType) and (library := library_name(value.__name__)):
        return READY, Module(library)
    if type(value).__name__ in ("PROPAGATE_NAN", "PropagateNan"):
        return int, int(value)
    while is_a(value, "Autotuner", "Heuristics"):
        value = value.fn
    if function := _language_function(value):
        return READY, function
    return (JIT, Identity(value)) if is_a(value, "JITFunction") else None


def _object_form(value: Any, watches: list[Watch] | None, depth: int) -> Form:
    form = (OBJECT, _description(value), _value_in_language(value, watches, depth))
    is_sequence = isinstance(value, (tuple, list))
    is_opaque = not form[2] and not callable(value) and not isinstance(value, str) and fixed_key(value) is None
    if (is_sequence or is_opaque) and len(LIVE_CLASSES) < _MOST_CLASSES:
        LIVE_CLASSES[type(value)] = (*form[:2], is_sequence or None)
    return form


def form_of(value: Any, watches: list[Watch] | None = None, depth: int = 0) -> Form:
    """`watches` gets those that notice a change to the form while the value stays the same object."""
    kind = type(value)
    if kind in _PLAIN or (kind is str and _is_text(value)):
        return kind, value
    if kind is float:
        return FLOAT, value.hex()
    if value is MISSING:
        return ABSENT
    if known := LIVE_CLASSES.get(kind):
        return known if not known[2] else (OBJECT, known[1], _members_form(value, watches, depth))
    if is_a(value, "constexpr"):
        if watches is not None:
            watches.append(watch_attribute(value, "value"))
        return form_of(value.value, watches, depth)
    if kind is tuple or kind is KernelTuple or is_a(value, "tuple"):
        return _members_form(value, watches, depth) or (OBJECT, "a tuple that is very long or deep", None)
    return _language_form(value) or _object_form(value, watches, depth)
