"""Shows live Python objects to the compiler: as arguments, and as the meanings of global names.

The compiler asks what a name means in a module. To it, the globals and closure of each function are a module, and so
is any other object whose attributes a kernel reads. Every answer is watched, so that a launch notices a change.
"""

from __future__ import annotations

import enum
import operator
import sys
from collections.abc import Callable
from functools import cache
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

from tilec import _arrays, _core, _devices, errors
from tilec._sources import HEADER_MARK, Source, header_values, source_of_jit
from tilec._types import is_array_dtype, type_number
from tilec._values import Buffer, Builtin, Function, Module, Type

_JIT = "__jit__"  # the name under which the compiler finds the decorator
_ITSELF = "__itself__"  # in a function's module, the function
_CONSTANTS = "constants#"  # the module of values that must stay constant inside a run-time argument
_MISSING = object()
_MOST_REMEMBERED = 1024


@cache
def _known_classes(kind: type) -> frozenset[str]:
    """The names of the classes of tilec and Triton that it derives from."""
    return frozenset(base.__name__ for base in kind.__mro__ if base.__module__.partition(".")[0] in ("tilec", "triton"))


def _is_a(value: object, *class_names: str) -> bool:
    return not _known_classes(type(value)).isdisjoint(class_names)  # type: ignore[arg-type]


def _plain_number(value: Any) -> int | float | None:
    """Of a subclass of int or float, or of one of NumPy's scalars."""
    numpy = sys.modules.get("numpy")
    value = value.item() if numpy and isinstance(value, numpy.generic) else value
    if isinstance(value, int):
        return value if isinstance(value, bool) else int.__add__(value, 0)
    return float(value) if isinstance(value, float) else None


def _call(module: str, name: str, *arguments: object) -> tuple[object, ...]:
    return (_core.CALL, Function(module, name), *arguments)


def _tuple_class(value: Any) -> object:
    return _call("collections", "namedtuple", type(value).__name__, tuple(value._fields))


def _library_name(module: str | None) -> str | None:
    """What the compiler calls a module that it has built in."""
    package, dot, rest = (module or "").partition(".")
    is_language = rest == "language" or rest.startswith("language.")
    return f"triton{dot}{rest}" if package in ("tilec", "triton") and is_language else None


def _as_builtin(value: Any) -> Function | None:
    if isinstance(value, Builtin):
        return value.function
    module, name = getattr(value, "__module__", None), getattr(value, "__name__", "_")
    if not callable(value) or not isinstance(module, str) or not isinstance(name, str) or name.startswith("_"):
        return None
    if isinstance(value, (BuiltinFunctionType, type)) and module in ("builtins", "math", "_operator", "_functools"):
        return Function(module.lstrip("_"), name)
    if module == "tilec._types":
        return Function("triton.language", name)
    library = "triton" if module in ("tilec", "triton") else _library_name(module)
    return Function(library, name) if library else None


class Host:
    """Answers for one Program, which must never get two answers to one question."""

    def __init__(self, kernel: Any, wrap: Callable[[_core.Program, object, int], object]) -> None:
        self.kernel, self.wrap = kernel, wrap
        self.watched: list[tuple[object, str, object]] = []
        self._scopes: dict[str, Any] = {}
        self._scope_names: dict[object, str] = {}
        self._constants: dict[str, object] = {}
        self._adapted: dict[tuple[int, bool], tuple[object, object]] = {}  # of what cannot change; holds it too
        self._answers: dict[tuple[str, str], object] = {}
        self._origins: list[tuple[Any, str, object]] = []  # where each answer was read, and what it was

    def load(self, options: str) -> _core.Program:
        source = source_of_jit(self.kernel).with_live_header(self.kernel.fn)
        text = "\n" * (source.line - 2) + f"@{_JIT}({options})\n{source.text}"
        return _core.Program(source.path, text, self.kernel.fn.__code__.co_name, self, self.watched)

    def resolve(self, question: tuple[str, str]) -> object:
        module, name = question
        if name == _JIT:
            return Function("triton", "jit")
        if module == _CONSTANTS:
            return self._constants[name]
        if question in self._answers:
            return self._answers[question]
        # Any other module is the kernel's own, whose text defines the kernel, or a part of Triton that tilec lacks.
        if module not in self._scopes and (name == self.kernel.fn.__code__.co_name or _library_name(module)):
            return NotImplemented
        scope = self._scopes.get(module, self.kernel)
        if name == _ITSELF:
            return self._answers.setdefault(question, self._define(module, scope))
        holder, key = self._holder(scope, name)
        value = self._read(holder, key)
        if value is _MISSING:
            return NotImplemented
        answer = self._constant(value)
        self._origins.append((holder, key, answer))
        is_mutable = isinstance(getattr(value, "value", value), (list, dict))
        self.watched.append((holder, key, _MISSING if is_mutable else value))
        return self._answers.setdefault(question, answer)

    def is_current(self) -> bool:
        # By their spelling, since 1, 1.0 and True are equal but compile differently.
        return all(repr(self._constant(self._read(holder, key))) == repr(was) for holder, key, was in self._origins)

    def adapt(self, parameter: str, value: Any, is_constexpr: bool) -> object:
        """An argument in the forms that the launch path reads."""
        if known := self._adapted.get((id(value), is_constexpr)):
            return known[0]
        try:
            adapted = self._adapt(value, is_constexpr)
        except (TypeError, ValueError) as error:
            kind = TypeError if isinstance(error, TypeError) else ValueError
            raise kind(f"argument `{parameter}`: {error}").with_traceback(error.__traceback__) from None
        if _is_a(value, "dtype", "Builtin", "JITFunction") and len(self._adapted) < _MOST_REMEMBERED:
            self._adapted[id(value), is_constexpr] = (adapted, value)
        return adapted

    def _adapt(self, value: Any, is_constexpr: bool) -> object:
        if _is_a(value, "TensorDescriptor") and not is_constexpr:
            block = self._fixed(tuple(map(operator.index, value.block_shape)))
            geometry = (tuple(value.shape), tuple(value.strides), block, value.padding)
            return _call("triton.language", "make_tensor_descriptor", value.base, *geometry)
        if not _is_a(value, "constexpr", "dtype"):
            if (number := _plain_number(value)) is not None:
                return number
            if buffer := _arrays.as_buffer(value):
                return buffer
        if is_constexpr:
            return self._constant(value)
        if isinstance(value, tuple):
            maker = (_core.CALL, self._fixed(_tuple_class(value))) if hasattr(value, "_fields") else ()
            return (*maker, *value)
        if _is_a(value, "constexpr", "dtype") or isinstance(value, str) or callable(value):
            return self._fixed(self._constant(value))
        raise TypeError(f"a kernel takes arrays, numbers, tuples and tensor descriptors, not {type(value).__name__}")

    def _constant(self, value: Any) -> object:
        if _is_a(value, "constexpr"):
            return self._constant(value.value)
        number = _plain_number(value)
        if isinstance(number, int) and not -(1 << 63) <= number < 1 << 64:
            return _call("builtins", "int", str(number))
        if number is not None or value is None:
            return number
        if isinstance(value, str):
            return str.__str__(value)
        if isinstance(value, (tuple, list)) or _is_a(value, "tuple"):
            maker = (_core.CALL, _tuple_class(value)) if hasattr(value, "_fields") else ()
            return (*maker, *map(self._constant, value))
        if isinstance(value, dict):
            return _call("builtins", "dict", self._constant(list(value.items())))
        if _is_a(value, "dtype") or is_array_dtype(value):
            if (element := type_number(value)) is not None:
                return Type(element)
            return Function("triton.language", str(value).replace("fp", "float"))  # which the compiler explains
        if type(value).__name__ == "PROPAGATE_NAN":
            return int(value)
        return self._reference(value)

    def _reference(self, value: Any) -> Function | Module:
        if isinstance(value, ModuleType):
            return Module(_library_name(value.__name__) or self._scope_of(value))
        while _is_a(value, "Autotuner", "Heuristics"):
            value = value.fn
        if builtin := _as_builtin(value):
            return builtin
        if isinstance(value, FunctionType) or _is_a(value, "JITFunction", "ConstexprFunction"):
            return Function(self._scope_of(value), _ITSELF)
        return Module(self._scope_of(value))

    def _fixed(self, constant: object) -> Function:
        """A name for a constant, since a number inside a run-time argument would itself be a run-time value."""
        name = repr(constant)
        self._constants.setdefault(name, constant)
        return Function(_CONSTANTS, name)

    def _scope_of(self, value: Any) -> str:
        key: object = id(value)
        # Equal frozen records share a module, so that making one afresh for each launch does not compile again.
        if getattr(getattr(type(value), "__dataclass_params__", None), "frozen", False):
            key = (type(value), repr(self._constant([getattr(value, name) for name in value.__dataclass_fields__])))
        title = value.name if isinstance(value, enum.Enum) else getattr(value, "__name__", type(value).__name__)
        name = self._scope_names.setdefault(key, f"{title}#{id(value):x}")
        self._scopes.setdefault(name, value)
        return name

    def _define(self, module: str, function: Any) -> object:
        if _is_a(function, "JITFunction"):
            source = source_of_jit(function).with_live_header(function.fn)
            return Function(module, function.__name__, f"@{_JIT}\n{source.text}", source.path, source.line - 1)
        try:
            plain = getattr(function, "fn", function)
            return Function(module, plain.__name__, *Source.of(plain).with_live_header(plain))
        except OSError:
            return Module(module)  # which the compiler refuses to call, at the place of the call

    @staticmethod
    def _holder(scope: Any, name: str) -> tuple[Any, str]:
        """A dict and its key, or an object and its attribute."""
        function = scope.fn if _is_a(scope, "JITFunction", "ConstexprFunction") else scope
        if not isinstance(function, FunctionType):
            return (vars(scope) if isinstance(scope, ModuleType) and name in vars(scope) else scope), name
        if name.startswith(HEADER_MARK):
            return header_values(function), name
        if function.__closure__ and name in function.__code__.co_freevars:
            return function.__closure__[function.__code__.co_freevars.index(name)], "cell_contents"
        return function.__globals__, name

    @staticmethod
    def _read(holder: Any, key: str) -> Any:
        try:
            return holder[key] if isinstance(holder, dict) else getattr(holder, key)
        except (KeyError, AttributeError, ValueError):  # the last from a cell that is still empty
            return _MISSING


class _Probe:
    """Stands for a kernel that is valid only if a built-in module has a name."""

    def __init__(self, module: str, name: str) -> None:
        body = f"triton.language.static_assert(hasattr(module, {name!a}))"
        text = f"import triton, {module} as module\n@triton.jit\ndef probe(): {body}\n"
        self.program = _core.Program("<probe>", text, "probe", self, [])  # type: ignore[arg-type]

    def resolve(self, question: tuple[str, str]) -> object:
        return NotImplemented


def builtin_lookup(namespace: dict[str, Any]) -> Callable[[str], Any]:
    """The `__getattr__` of a module of the language. It asks the compiler, so that there is no second list of names."""
    module = _library_name(namespace["__name__"]) or ""

    def lookup(name: str) -> Any:
        if name.startswith("__") or not _Probe(module, name).program.is_valid():
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        return namespace.setdefault(name, Builtin(module, name))

    return lookup


_core.configure(
    {
        "Buffer": Buffer,
        "Function": Function,
        "Module": Module,
        "Type": Type,
        "tensor_streams": _arrays.TENSOR_STREAMS,
        "tensor_dtypes": _arrays.TENSOR_DTYPES,
        "make_error": errors.from_status,
        "print_line": lambda line: print(line.decode(errors="replace")),
        "default_place": _devices.default_place,
        "simulator_settings": _devices.simulator_settings,
    }
)
