"""Imports .tile files as Python modules, so that Triton can compile the same source as tilec."""

import importlib.machinery
import importlib.util
import sys
from functools import cache
from pathlib import Path
from types import ModuleType

EXAMPLES = Path(__file__).resolve().parent.parent / "examples"


def stand_in_for_tilec() -> None:
    """Make `import tilec` work. Default launches mean nothing to Triton, so their decorator does nothing."""
    module = ModuleType("tilec")
    vars(module).update(launch=lambda **_: lambda kernel: kernel)
    sys.modules.setdefault("tilec", module)


@cache
def load_file(path: Path) -> ModuleType:
    stand_in_for_tilec()
    loader = importlib.machinery.SourceFileLoader(f"{path.parent.name}_{path.stem}", str(path))
    spec = importlib.util.spec_from_loader(loader.name, loader)
    assert spec
    module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def load_example(stem: str) -> ModuleType:
    return load_file(EXAMPLES / f"{stem}.tile")
