#!/usr/bin/env python3
"""Run generated kernels on a device and compare each, exactly, with the reference interpreter.

The simulator also sanitizes them. A failing kernel is written to --keep, where
`tilec run FILE --check --rtol 0 --atol 0 --arch ARCH --sanitize` repeats it.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from generate import generate
from reduce import reduce

ARCHITECTURES = ["sm_90a", "sm_80", "sm_90a", "sm_89", "sm_90a", "sm_86"]
TOO_LARGE = re.compile(r"bytes of shared memory")


def run(text, architecture, options):
    """None if the check passes; otherwise the first line of the error, without its place."""
    with tempfile.NamedTemporaryFile("w", suffix=".tile") as file:
        file.write(text)
        file.flush()
        command = [options.tilec, "run", file.name, "-k", "kernel", "--no-cache", "--device", options.device]
        command += ["--arch", architecture, "--check", "--rtol", "0", "--atol", "0"]
        command += ["--sanitize"] if options.device == "sim" else []
        try:
            done = subprocess.run(command, capture_output=True, text=True, timeout=options.timeout)
        except subprocess.TimeoutExpired:
            return "timed out"
    if done.returncode == 0:
        return None
    error = re.search(r"error: (.*)", done.stderr)
    return error[1] if error else f"exit {done.returncode}: {done.stderr.strip()[:200]}"


def kind_of(error):
    return error and re.sub(r"0x\w+|\d+", "", error)[:40]


def try_seed(seed, options):
    text, architecture = generate(seed), options.arch or ARCHITECTURES[seed % len(ARCHITECTURES)]
    error = run(text, architecture, options)
    if not error:
        return "passed"
    if TOO_LARGE.search(error):
        return "too large"
    if options.reduce:
        text = reduce(text, lambda shorter: kind_of(run(shorter, architecture, options)) == kind_of(error))
    options.keep.mkdir(parents=True, exist_ok=True)
    path = options.keep / f"seed_{seed}.tile"
    path.write_text(f"# {architecture}: {error}\n{text}")
    print(f"FAIL {path} on {architecture}: {error}", flush=True)
    return "failed"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tilec", default="build/tilec")
    parser.add_argument("--device", default="sim", choices=["sim", "cuda"])
    parser.add_argument("--arch", help="default: each in turn")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--reduce", action="store_true", help="shrink each failing kernel")
    parser.add_argument("--keep", type=Path, default=Path("build/differential"), help="where failing kernels go")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one kernel")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    with ThreadPoolExecutor(options.jobs) as pool:
        seeds = range(options.first, options.first + options.count)
        results = list(pool.map(lambda seed: try_seed(seed, options), seeds))
    print(", ".join(f"{results.count(word)} {word}" for word in ("passed", "failed", "too large")))
    return 0 if "passed" in results and "failed" not in results else 1


if __name__ == "__main__":
    sys.exit(main())
