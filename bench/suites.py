"""Suites of kernels, and the tilec command on them."""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
TILEC = ROOT / "build" / "tilec"
COMPILE_SET = ROOT / "examples" / "compile_set.json"

Entry = dict[str, Any]


def read(suite: Path) -> list[Entry]:
    """Of a suite that is a plain list, with its files beside it."""
    return [{**entry, "file": str(suite.resolve().parent / entry["file"])} for entry in json.loads(suite.read_text())]


def compile_set() -> list[Entry]:
    return read(COMPILE_SET)


def compile_command(tilec: Path, entry: Entry, arch: str) -> list[str]:
    command = [str(tilec), "compile", entry["file"], "-k", entry["kernel"], "--arch", arch, "--no-cache"]
    command += [f"--{key.replace('_', '-')}={entry[key]}" for key in ("num_warps", "num_stages") if key in entry]
    command += [f"-D{define}" for define in entry.get("defines", [])]
    return command + [f"{name}={value}" for name, value in entry["args"].items()]


def track(tilec: Path, entries: list[Entry], *options: str) -> dict[str, Any]:
    """The record of `tilec track`. Kernels that fail are in it, and so is their error."""
    with tempfile.NamedTemporaryFile("w", suffix=".json") as suite:
        json.dump(entries, suite)
        suite.flush()
        done = subprocess.run([tilec, "track", suite.name, *options], capture_output=True, text=True)
    if not done.stdout:
        raise RuntimeError(f"tilec track ended with status {done.returncode}: {done.stderr}")
    record: dict[str, Any] = json.loads(done.stdout)
    return record
