"""Shows live Python objects to the compiler: as arguments, and as the meanings of global names.

The compiler asks what a name means in a module. To it, the globals and closure of each function are a module, and so
is any other object whose attributes a kernel reads. Every answer is watched, so that a launch notices a change.
"""

from __future__ import annotations

import enum
import operator
import sys
from collections.abc import Callable
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any, NamedTuple

from tilec import _arrays, _core, _devices, errors
from tilec._types import type_number
from tilec._values import Buffer, Builtin, Function, Module, Type

_JIT = "__jit__"  # the name under which the compiler finds the decorator
_ITSELF = "__itself__"  # in a function's module, the function
_CONSTANTS = "constants#"  # the module of values that must stay constant inside a run-time argument
_MISSING = object()


class Source(NamedTuple):
    """A function's text from its `def` on. Only that line is unindented, so that columns stay true."""

    text: str
    path: str
    line: int

    @staticmethod
    def of(function: Any, lines: list[str] | None = None, start: int = 0) -> Source:
        import inspect

        if lines is None:
            lines, start = inspect.getsourcelines(function)
        for index, line in enumerate(lines):
            if line.split(None, 1)[:1] == ["def"]:
                return Source("".join(lines[index:]).lstrip(), function.__code__.co_filename, start + index)
        raise OSError(f"{function.__qualname__} is not defined by `def`")


def source_of_jit(kernel: Any) -> Source:
    """Of our JITFunction, or of Triton's, whose text libraries sometimes replace."""
    if hasattr(kernel, "_source"):
        return kernel._source  # type: ignore[no-any-return]
    return Source.of(kernel.fn, kernel.raw_src, kernel.starting_line_number)._replace(text=kernel.src)


def _is_a(value: object, class_name: str) -> bool:
    """Whether it is of tilec's or Triton's class of that name."""
    return any(
        kind.__name__ == class_name and kind.__module__.partition(".")[0] in ("tilec", "triton")
        for kind in type(value).__mro__
    )


def _call(module: str, name: str, *arguments: object) -> tuple[object, ...]:
    return (_core.CALL, Function(module, name), *arguments)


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
        self._answers: dict[tuple[str, str], object] = {}
        self._origins: list[tuple[Any, str, object]] = []  # where each answer was read, and what it was

    def load(self, options: str) -> _core.Program:
        source = source_of_jit(self.kernel)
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
        if module not in self._scopes and name == self.kernel.fn.__code__.co_name:
            return NotImplemented  # the text defines it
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
        try:
            return self._adapt(value, is_constexpr)
        except (TypeError, ValueError) as error:
            raise type(error)(f"argument `{parameter}`: {error}").with_traceback(error.__traceback__) from None

    def _adapt(self, value: Any, is_constexpr: bool) -> object:
        number = self._number(value)
        if number is not None:
            return number
        buffer = _arrays.as_buffer(value)
        if buffer:
            return buffer
        if is_constexpr:
            return self._constant(value)
        if isinstance(value, tuple):
            return (
                (_core.CALL, self._fixed(self._tuple_class(value)), *value) if hasattr(value, "_fields") else (*value,)
            )
        if _is_a(value, "TensorDescriptor"):
            block = self._fixed(self._constant(value.block_shape))
            geometry = (tuple(value.shape), tuple(value.strides), block, value.padding)
            return _call("triton.language", "make_tensor_descriptor", value.base, *geometry)
        if _is_a(value, "constexpr") or _is_a(value, "dtype") or isinstance(value, str) or callable(value):
            return self._fixed(self._constant(value))
        raise TypeError(f"a kernel takes arrays, numbers, tuples and tensor descriptors, not {type(value).__name__}")

    @staticmethod
    def _number(value: Any) -> int | float | None:
        """The plain value of a subclass of int or float, or of one of NumPy's scalars."""
        numpy = sys.modules.get("numpy")
        value = value.item() if numpy and isinstance(value, numpy.generic) else value
        if isinstance(value, int):
            return value if isinstance(value, bool) else operator.index(value) + 0
        return float(value) if isinstance(value, float) else None

    def _constant(self, value: Any) -> object:
        if _is_a(value, "constexpr"):
            return self._constant(value.value)
        number = self._number(value)
        if isinstance(number, int) and not -(1 << 63) <= number < 1 << 64:
            return _call("builtins", "int", str(number))
        if number is not None or value is None:
            return number
        if isinstance(value, str):
            return str.__str__(value)
        if isinstance(value, (tuple, list)) or _is_a(value, "tuple"):
            members = tuple(map(self._constant, value))
            return (_core.CALL, self._tuple_class(value), *members) if hasattr(value, "_fields") else members
        if isinstance(value, dict):
            return _call("builtins", "dict", self._constant(list(value.items())))
        if _is_a(value, "dtype") or type(value).__name__ == "dtype":
            element = type_number(value)
            return (
                Type(element) if element is not None else Function("triton.language", str(value).replace("fp", "float"))
            )
        if type(value).__name__ == "PROPAGATE_NAN":
            return int(value)
        if isinstance(value, ModuleType):
            return Module(_library_name(value.__name__) or self._scope_of(value))
        while _is_a(value, "Autotuner") or _is_a(value, "Heuristics"):
            value = value.fn
        is_function = (
            isinstance(value, FunctionType) or _is_a(value, "JITFunction") or _is_a(value, "ConstexprFunction")
        )
        return _as_builtin(value) or (
            Function(self._scope_of(value), _ITSELF) if is_function else Module(self._scope_of(value))
        )

    @staticmethod
    def _tuple_class(value: Any) -> object:
        return _call("collections", "namedtuple", type(value).__name__, tuple(value._fields))

    def _fixed(self, constant: object) -> Function:
        """A name for a constant, since a number inside a run-time argument would itself be a run-time value."""
        self._constants.setdefault(repr(constant), constant)
        return Function(_CONSTANTS, repr(constant))

    def _scope_of(self, value: Any) -> str:
        # Equal records share a module, so that making one afresh for each launch does not compile again.
        parameters = getattr(type(value), "__dataclass_params__", None)
        key = (type(value), repr(value)) if parameters and parameters.frozen and parameters.repr else id(value)
        title = value.name if isinstance(value, enum.Enum) else getattr(value, "__name__", type(value).__name__)
        name = self._scope_names.setdefault(key, f"{title}#{id(value):x}")
        self._scopes.setdefault(name, value)
        return name

    def _define(self, module: str, function: Any) -> object:
        if _is_a(function, "JITFunction"):
            source = source_of_jit(function)
            return Function(module, function.__name__, f"@{_JIT}\n{source.text}", source.path, source.line - 1)
        try:
            return Function(module, function.__name__, *Source.of(getattr(function, "fn", function)))
        except OSError:
            return Module(module)  # which the compiler refuses to call, at the place of the call

    @staticmethod
    def _holder(scope: Any, name: str) -> tuple[Any, str]:
        """A dict and its key, or an object and its attribute."""
        function = scope.fn if _is_a(scope, "JITFunction") or _is_a(scope, "ConstexprFunction") else scope
        if not isinstance(function, FunctionType):
            return (vars(scope) if isinstance(scope, ModuleType) and name in vars(scope) else scope), name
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
