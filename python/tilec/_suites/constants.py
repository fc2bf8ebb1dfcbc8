"""What a bundle needs to know of a launch's constants: which of them heuristics set, and what to call the objects."""

from __future__ import annotations

import dataclasses
import enum
import sys
from collections.abc import Mapping
from types import FrameType
from typing import Any

from tilec._suites.files import Json
from tilec._suites.heuristics import Rule, conditions_of


def _kernel_under(wrapper: Any) -> Any:
    while hasattr(wrapper, "fn") and not hasattr(wrapper, "src"):
        wrapper = wrapper.fn
    return wrapper


def _rules_under_way(kernel: Any) -> dict[str, Rule]:
    """Outermost first. The class may be Triton's own, which tells nobody, so they are found on the stack."""
    rules: dict[str, Rule] = {}
    frame: FrameType | None = sys._getframe()
    while frame:
        runner = frame.f_locals.get("self") if frame.f_code.co_name == "run" else None
        if any(each.__name__ == "Heuristics" for each in type(runner).__mro__) and _kernel_under(runner) is kernel:
            rules = {**runner.values, **rules}  # type: ignore[union-attr]
        frame = frame.f_back
    return rules


def _spelling_of(value: Any) -> str:
    """It must be the same in every run, and show no data."""
    if isinstance(value, enum.Enum):
        return f"{type(value).__name__}.{value.name}"
    if value is None or type(value) in (bool, int, float, str):
        return repr(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        members = (f"{field.name}={_spelling_of(getattr(value, field.name))}" for field in dataclasses.fields(value))
        return f"{type(value).__name__}({', '.join(members)})"
    return str(getattr(value, "__name__", type(value).__name__))


class Constants:
    """Of the kernel whose launch is being recorded on this thread."""

    def __init__(self, compiled: Any) -> None:
        kernel = compiled._launcher._owner
        self._names = {name for position, name in enumerate(kernel.arg_names) if position in compiled._constants}
        self._rules = _rules_under_way(kernel)

    def describe(self, entry: Json, arguments: Mapping[str, Any]) -> None:
        if conditions := conditions_of(self._rules, arguments, self._names):
            entry["heuristics"] = conditions
        objects = [name for name, value in entry["args"].items() if value.startswith("function(") and name in arguments]
        if objects:
            entry["spellings"] = {name: _spelling_of(arguments[name]) for name in objects}
