"""Builds the wheel into dist/; then installs it, and the last commit by a git URL, each in a new environment elsewhere.

Each install compiles the whole library, so this is `make wheel` and no part of `make test`.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WHEEL_LIMIT = 30e6
PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]

MATMUL = """
import runpy, sys
import numpy as np
import tilec

assert tilec.__file__.startswith(sys.prefix), tilec.__file__
a, b = np.random.default_rng(0).integers(-3, 4, (2, 128, 128)).astype(np.float16)
c = np.zeros_like(a)
runpy.run_path("matmul.tile")["matmul"][(4,)](a, b, c, 128, 128, 128, 128, 1, 128, 1, BM=64, BN=64, BK=32)
np.testing.assert_array_equal(c, a @ b)
"""


def try_install(requirement):
    with tempfile.TemporaryDirectory() as scratch:
        programs = Path(scratch, "environment", "bin")
        subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
        subprocess.run([programs / "python", *PIP, "install", "numpy", requirement], check=True, cwd=scratch)
        shutil.copy(ROOT / "examples" / "matmul.tile", scratch)
        bare = dict(cwd=scratch, check=True, env={"TILEC_CACHE_DIR": scratch, "CUDA_VISIBLE_DEVICES": ""})
        subprocess.run(["/usr/bin/env", "TILEC_REPLACE_TRITON=1", programs / "python", "-c", MATMUL], **bare)
        subprocess.run([programs / "tilec", "run", "matmul.tile", "--check"], **bare)
    print(f"installed and ran: {requirement}", flush=True)


def main():
    folder = ROOT / "dist"
    for old in folder.glob("tilec-*.whl"):
        old.unlink()
    subprocess.run([sys.executable, *PIP, "wheel", "--no-deps", "--wheel-dir", folder, ROOT], check=True)
    (wheel,) = folder.glob("tilec-*-abi3-*.whl")
    size = wheel.stat().st_size
    print(f"{wheel.name}: {size / 1e6:.1f} MB", flush=True)
    if size >= WHEEL_LIMIT:
        sys.exit(f"the wheel must stay under {WHEEL_LIMIT / 1e6:.0f} MB")
    try_install(wheel)
    try_install(f"git+{ROOT.as_uri()}")


if __name__ == "__main__":
    main()
