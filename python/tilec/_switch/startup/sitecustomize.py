"""Makes the switch in a process that inherits TILEC_REPLACE_TRITON, at the moment when it imports Triton.

Python runs this as it starts: by way of tilec.pth where the wheel is installed, and else because its folder is on the
path. Any Python program may so meet it. It therefore loads nothing until Triton is imported, and it runs the
`sitecustomize` that it hides.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any


def _importer() -> str:
    """The name of the module whose `import` is under way."""
    frame = sys._getframe(2)
    while frame.f_back and "importlib" in str(frame.f_globals.get("__name__")):
        frame = frame.f_back
    return str(frame.f_globals.get("__name__"))


def _import_tilec() -> Any:
    """The parent may have found it in a folder that is not on this process's path."""
    from importlib.util import find_spec

    if not find_spec("tilec"):
        sys.path.append(os.path.normpath(os.path.join(__file__, "../../../..")))
    return __import__("tilec")


class _Loader:
    """Runs Triton's own loader, if there is one, and then the switch."""

    def __init__(self, theirs: Any) -> None:
        self._theirs = theirs

    def __getattr__(self, name: str) -> Any:
        return getattr(self._theirs, name)

    def create_module(self, spec: ModuleSpec) -> None:
        """As for any module that is written in Python."""

    def exec_module(self, module: Any) -> None:
        if self._theirs:
            module.__loader__ = module.__spec__.loader = self._theirs
            self._theirs.exec_module(module)
        elif _importer().partition(".")[0] == "torch":  # from which the stand-in hides
            raise ModuleNotFoundError("No module named 'triton'", name="triton")
        else:
            sys.modules["triton"] = None  # type: ignore[assignment]  # which the switch replaces with its stand-in
        _import_tilec().replace_triton()


class _Finder:
    is_tilecs = True

    def find_spec(self, name: str, path: Any, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "triton":
            return None
        from importlib.machinery import ModuleSpec

        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        specs = (finder.find_spec(name, path, target) for finder in others)
        spec = next(filter(None, specs), None) or ModuleSpec(name, None, is_package=True)
        spec.loader = _Loader(spec.loader)  # type: ignore[assignment]
        return spec


def _run_hidden() -> None:
    """The next `sitecustomize` on the path takes this one's place. It may be another copy, which does the same."""
    from importlib.machinery import PathFinder

    folders = [os.path.abspath(folder) for folder in sys.path]
    own = os.path.dirname(os.path.abspath(__file__))
    later = [folder for folder in folders[folders.index(own) :] if folder != own]
    spec = PathFinder.find_spec(__name__, later)
    if spec and spec.loader:
        from importlib.util import module_from_spec

        sys.modules[__name__] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules[__name__])


_asked = os.environ.get("TILEC_REPLACE_TRITON") or "0"
if _asked == "1" and not any(hasattr(finder, "is_tilecs") for finder in sys.meta_path):
    sys.meta_path.insert(0, _Finder())
elif _asked not in ("0", "1"):
    print(f"tilec: TILEC_REPLACE_TRITON must be 0 or 1, so {_asked!r} has no effect", file=sys.stderr)
if __name__ == "sitecustomize":
    _run_hidden()
