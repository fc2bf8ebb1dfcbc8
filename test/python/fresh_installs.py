"""Installs the wheel in dist/, and the last commit by a git URL, each in a new environment outside the checkout.

The install from git compiles the whole library, so this is `make wheel` and no part of `make test`.
"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PIP = ["-m", "pip", "--quiet", "--disable-pip-version-check"]

MATMUL = """
import runpy, sys
import numpy as np
import tilec

assert tilec.__file__.startswith(sys.prefix), tilec.__file__
a, b = np.random.default_rng(0).integers(-3, 4, (2, 128, 128)).astype(np.float16)
c = np.zeros_like(a)
runpy.run_path("examples/matmul.tile")["matmul"][(4,)](a, b, c, 128, 128, 128, 128, 1, 128, 1, BM=64, BN=64, BK=32)
np.testing.assert_array_equal(c, a @ b)
"""


def readme_example():
    return re.search(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1].replace("build/tilec", "tilec")


def try_install(requirement):
    with tempfile.TemporaryDirectory() as scratch:
        programs = Path(scratch, "environment", "bin")
        subprocess.run([sys.executable, "-m", "venv", programs.parent], check=True)
        subprocess.run([programs / "python", *PIP, "install", "numpy", requirement], check=True, cwd=scratch)
        shutil.copytree(ROOT / "examples", Path(scratch, "examples"))
        environment = {"PATH": f"{programs}:/usr/bin:/bin", "TILEC_CACHE_DIR": scratch, "CUDA_VISIBLE_DEVICES": ""}
        bare = dict(cwd=scratch, check=True, env=environment)
        subprocess.run(["/usr/bin/env", "TILEC_REPLACE_TRITON=1", programs / "python", "-c", MATMUL], **bare)
        subprocess.run(["sh", "-ec", readme_example()], stdout=subprocess.DEVNULL, **bare)
    print(f"installed and ran: {requirement}", flush=True)


def main():
    (wheel,) = (ROOT / "dist").glob("tilec-*-abi3-manylinux*.whl")
    try_install(wheel)
    try_install(f"git+{ROOT.as_uri()}")


if __name__ == "__main__":
    main()
