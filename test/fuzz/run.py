#!/usr/bin/env python3
"""Build the fuzzers with clang, AddressSanitizer and UBSan, and run each from seeds made of the project's kernels.

Corpora, logs and the inputs of findings stay in BUILD/fuzzing/NAME. `BUILD/test/fuzz/NAME_fuzzer INPUT` repeats one;
for `ir` that program is source_fuzzer.
"""

import argparse
import os
import re
import resource
import subprocess
import sys
from pathlib import Path

from seeds import ROOT, all_seeds, dictionary

# Each fuzzer's program, and its longest input.
FUZZERS = {
    "source": ("source_fuzzer", 6_000),
    "ir": ("source_fuzzer", 12_000),
    "ptx": ("ptx_fuzzer", 20_000),
    "npy": ("npy_fuzzer", 1_000),
    "value": ("value_fuzzer", 1_000),
    "cache": ("cache_fuzzer", 30_000),
}
FLAGS = "-O1 -g1 -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"
OPTIONS = ["-timeout=20", "-dict=dictionary", "-entropic_scale_per_exec_time=1", "-print_final_stats=1"]
# The sanitizers make frames larger, and a stack trace for each allocation is most of their cost.
STACK_BYTES = 64 << 20
ENVIRONMENT = {"ASAN_OPTIONS": "malloc_context_size=0:allocator_may_return_null=1"} | dict(os.environ)


def build(folder, compiler, names):
    settings = [f"-DCMAKE_C_COMPILER={compiler}", f"-DCMAKE_C_FLAGS={FLAGS}", "-DCMAKE_BUILD_TYPE=Fuzz"]
    configure = ["cmake", "-S", str(ROOT), "-B", str(folder), "-GNinja", "--log-level=ERROR", "-DTILEC_SHARED_LLVM=ON"]
    subprocess.run([*configure, f"-DTILEC_PYTHON={sys.executable}", *settings], check=True)
    subprocess.run(["cmake", "--build", folder, "--target", *(FUZZERS[name][0] for name in names)], check=True)


def write_seeds(tilec, work):
    for name, seeds in all_seeds(tilec).items():
        (work / name / "corpus").mkdir(parents=True)
        (work / name / "dictionary").write_text(dictionary(name) or '"\\x00"\n')
        for index, seed in enumerate(seeds):
            if 0 < len(seed) <= FUZZERS[name][1]:
                (work / name / "corpus" / f"seed_{index}").write_bytes(seed)


def fuzz(name, programs, folder, seconds):
    program, longest = FUZZERS[name]
    command = [programs / program, "corpus", f"-max_total_time={seconds}", f"-max_len={longest}", *OPTIONS]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(command, cwd=folder, env=ENVIRONMENT, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
    said = (folder / "log").read_text(errors="replace")
    runs = "".join(re.findall(r"number_of_executed_units: (\d+)", said))
    facts = [f"{runs} inputs in {usage.ru_utime + usage.ru_stime:.0f} CPU seconds"]
    facts += [*re.findall(r"\d+ reached LLVM", said), f"a finding in {folder}/log" if status else "clean"]
    print(f"{name}: {', '.join(facts)}", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(FUZZERS), help=f"of {', '.join(FUZZERS)}; default: all")
    parser.add_argument("--seconds", type=int, default=60, help="for each fuzzer")
    parser.add_argument("--build", type=Path, default=Path("build-fuzz"))
    parser.add_argument("--clang", default="clang-22")
    parser.add_argument("--tilec", type=Path, default=Path("build/tilec"), help="makes the seeds")
    options = parser.parse_args()
    folder = options.build.resolve()
    build(folder, options.clang, options.names)
    if not (folder / "fuzzing").exists():
        write_seeds(options.tilec, folder / "fuzzing")
    resource.setrlimit(resource.RLIMIT_STACK, (STACK_BYTES, resource.getrlimit(resource.RLIMIT_STACK)[1]))
    clean = [fuzz(name, folder / "test" / "fuzz", folder / "fuzzing" / name, options.seconds) for name in options.names]
    return 0 if all(clean) else 1


if __name__ == "__main__":
    sys.exit(main())
