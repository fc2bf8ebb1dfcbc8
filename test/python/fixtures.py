"""Import this before tilec: it hides any GPU, and gives the process a disk cache of its own."""

import atexit
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
scratch = tempfile.TemporaryDirectory()
atexit.register(scratch.cleanup)
FOLDER = Path(scratch.name)
os.environ.update(
    TILEC_CACHE_DIR=str(FOLDER / "cache"), TRITON_CACHE_DIR=str(FOLDER / "triton"), CUDA_VISIBLE_DEVICES=""
)
for switch in (
    "ARCH",
    "FALLBACK",
    "INDUCTOR",
    "LOG",
    "RECORD",
    "RECORD_DATA",
    "REPLACE_TRITON",
    "SANITIZE",
    "SIMULATE",
):
    os.environ.pop(f"TILEC_{switch}", None)


def write(name, text):
    path = FOLDER / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text))
    return path


def python(*words, status=0, **variables):
    done = subprocess.run(
        [sys.executable, *map(str, words)], env=os.environ | variables, capture_output=True, text=True, timeout=300
    )
    if done.returncode != status:
        raise AssertionError(f"exit status {done.returncode}\n{done.stdout}{done.stderr}")
    return done
