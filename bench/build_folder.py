"""Importing this makes `import tilec` find the Python package of a build.

That is the one that the script's `--build` names. Otherwise it is an installed package, or else the one in build/.
"""

import argparse
import sys
from pathlib import Path

DEFAULT = Path(__file__).resolve().parent.parent / "build"
BUILD_OPTION = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
BUILD_OPTION.add_argument("--build", type=Path, default=DEFAULT, help="holds tilec and its Python package")

_build = BUILD_OPTION.parse_known_args()[0].build
sys.path.insert(len(sys.path) if _build is DEFAULT else 0, str(_build.resolve() / "python"))
