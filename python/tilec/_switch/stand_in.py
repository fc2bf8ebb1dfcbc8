"""Where Triton is not installed, `import triton` gives tilec."""

from __future__ import annotations

import sys
from typing import Any

from tilec import errors

# The version whose language and host interface tilec has.
_TRITON_VERSION = "3.6.0"


def is_pytorch(module: object) -> bool:
    return str(module).partition(".")[0] == "torch"


def _hide_from_pytorch() -> None:
    """PyTorch takes `import triton` to mean that all of Triton's compiler is there, and fails to load without it."""
    import builtins

    plain_import = builtins.__import__

    def guarded_import(name: str, globals: Any = None, *rest: Any, **named: Any) -> Any:
        if name.partition(".")[0] == "triton" and globals and is_pytorch(globals.get("__name__")):
            raise ModuleNotFoundError("No module named 'triton'", name="triton")
        return plain_import(name, globals, *rest, **named)

    builtins.__import__ = guarded_import


def install() -> None:
    import importlib.machinery
    import types

    ours = sys.modules["tilec"]
    triton = types.ModuleType("triton", ours.__doc__)
    vars(triton).update({name: getattr(ours, name) for name in (*ours.__all__, "errors", "__all__")})
    vars(triton).update(__version__=_TRITON_VERSION, __path__=[], __stands_in__=True)
    triton.__spec__ = importlib.machinery.ModuleSpec("triton", None, is_package=True)
    public = [name for name in sys.modules if name.startswith("tilec.") and not name.startswith("tilec._")]
    sys.modules.update({name.replace("tilec", "triton", 1): sys.modules[name] for name in public})
    sys.modules.update({"triton": triton, "triton.runtime.errors": errors})
    _hide_from_pytorch()
