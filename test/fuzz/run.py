#!/usr/bin/env python3
"""Build the fuzzers with clang, AddressSanitizer and UBSan, and run each from seeds made of the examples.

Corpora, logs and the inputs of findings stay in BUILD/fuzzing/NAME. `BUILD/test/fuzz/NAME_fuzzer INPUT` repeats one.
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
NAMES = sorted(path.stem.removesuffix("_fuzzer") for path in Path(__file__).parent.glob("*_fuzzer.c"))
FLAGS = "-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
VALUES = ["randn(fp16,M,K)", "(1,-2.5e3,'a',None)", "*fp32:16", "cdiv(N,3)**2<<1", "size(randint(i8,0,9,N,2),-1)%7"]
LONGEST_SEED = 20_000


def build(folder: Path, compiler: str, names: list[str]) -> None:
    settings = [f"-DCMAKE_C_COMPILER={compiler}", f"-DCMAKE_C_FLAGS={FLAGS}", "-DCMAKE_BUILD_TYPE=Fuzz"]
    configure = ["cmake", "-S", str(ROOT), "-B", str(folder), "-GNinja", "--log-level=ERROR", "-DTILEC_SHARED_LLVM=ON"]
    subprocess.run([*configure, f"-DTILEC_PYTHON={sys.executable}", *settings], check=True)
    subprocess.run(["cmake", "--build", folder, "--target", *(f"{name}_fuzzer" for name in names)], check=True)


def write_seeds(tilec: Path, work: Path) -> None:
    def keep(name: str, file: str, content: bytes) -> None:
        if 0 < len(content) <= LONGEST_SEED:
            (work / name / "corpus" / file).write_bytes(content)

    def output(*words: str | Path) -> bytes:
        environment = os.environ | {"TILEC_CACHE_DIR": str(work / "entries")}
        return subprocess.run([tilec, *words], capture_output=True, env=environment).stdout

    for name in NAMES:
        (work / name / "corpus").mkdir(parents=True, exist_ok=True)
    output("compile", ROOT / "examples" / "add.tile")
    output("cache", "export", work / "cache" / "corpus" / "archive")
    for entry in (work / "entries").rglob("*"):
        keep("cache", entry.name, entry.read_bytes() if entry.is_file() else b"")
    for path in [*ROOT.glob("examples/**/*.tile"), *ROOT.glob("test/*/*.tile")]:
        keep("source", path.name, path.read_bytes())
        for stage, name in (("ir", "source"), ("layouts", "source"), ("ptx", "ptx")):
            keep(name, f"{path.stem}.{stage}", output("compile", path, "--emit", stage, "--no-cache"))
    for index, text in enumerate(VALUES):
        keep("value", str(index), text.encode())
    for index, array in enumerate([np.float16(1), np.ones((2, 3), ">i4", order="F"), np.zeros(5, bool)]):
        np.save(work / "npy" / "corpus" / f"{index}.npy", array)


def fuzz(program: Path, folder: Path, seconds: int) -> bool:
    with (folder / "log").open("w") as log:
        command = [str(program), "corpus", f"-max_total_time={seconds}", "-timeout=20", "-print_final_stats=1"]
        status = subprocess.run(command, cwd=folder, stderr=log).returncode
    runs = re.findall(r"number_of_executed_units: (\d+)", (folder / "log").read_text(errors="replace"))
    print(f"{folder.name}: {''.join(runs)} inputs, {f'a finding in {folder}/log' if status else 'clean'}", flush=True)
    return status == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=NAMES, help=f"of {', '.join(NAMES)}; default: all")
    parser.add_argument("--seconds", type=int, default=60, help="for each fuzzer")
    parser.add_argument("--build", type=Path, default=Path("build-fuzz"))
    parser.add_argument("--clang", default="clang-22")
    parser.add_argument("--tilec", type=Path, default=Path("build/tilec"), help="makes the seeds")
    options = parser.parse_args()
    folder = options.build.resolve()
    build(folder, options.clang, options.names)
    write_seeds(options.tilec, folder / "fuzzing")
    programs = folder / "test" / "fuzz"
    clean = [fuzz(programs / f"{name}_fuzzer", folder / "fuzzing" / name, options.seconds) for name in options.names]
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
