"""The names of the language. The compiler is asked which there are, so that there is no second list of them."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from tilec import _core
from tilec._values import Builtin, library_name
from tilec.errors import PROBE


def _has(module: str, name: str) -> bool:
    body = f"triton.language.static_assert(hasattr(module, {name!a}))"
    text = f"import triton, {module} as module\n@triton.jit\ndef {PROBE}(): {body}\n"
    return _core.Program("<probe>", text, PROBE, None, ()).is_valid()


def builtin_lookup(namespace: dict[str, Any]) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The `__getattr__` and the `__dir__` of a module of the language."""
    module = library_name(namespace["__name__"]) or ""

    def lookup(name: str) -> Any:
        if name.startswith("__") or not _has(module, name):
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        return namespace.setdefault(name, Builtin(module, name))

    def names() -> list[str]:
        from tilec._catalogue import entries_of

        return sorted({*namespace, *(name for name in entries_of(module) if _has(module, name))})

    return lookup, names
