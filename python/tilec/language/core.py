"""The names of `tilec.language` again, for code that imports them from here."""

import sys
from typing import Any

from tilec._aggregates import aggregate, builtin

_aggregate, extern = aggregate, builtin


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(sys.modules["tilec.language"], name)
