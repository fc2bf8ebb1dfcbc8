"""Runs the four studies and the benchmarks of the timers and the tuner, within a time limit, and packs the results.

A part that fails or hangs costs only itself. The parts that only check or compile run first, all at once.
"""

import argparse
import contextlib
import importlib.util
import os
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from suites import ROOT

SUMMARY_LINES = ("ok:", "FAILED", "  wrong", "result:", "tilec has", "tilec: error", "Traceback")


@dataclass
class Part:
    name: str
    seconds: float
    command: list[str]


def plan(build: str, folder: Path, rehearses: bool) -> tuple[list[Part], list[Part]]:
    """The parts that run together, and those that are timed."""

    def study(name: str, *words: str, keeps: bool = True) -> list[str]:
        more = ["--small", "--repeat-ms=0", "--warmup-ms=0", "--rounds=1"] if rehearses else []
        more += ["--out", str(folder)] if keeps else ["--check-only"]
        return [sys.executable, f"examples/studies/{name}.py", "--build", build, *words, *more]

    def script(name: str) -> list[str]:
        return [sys.executable, f"bench/{name}.py", "--build", build, *["--rehearse"] * rehearses]

    def other_timer(timer: str) -> list[str]:
        compile_to = f"{build}/tilec compile examples/matmul.tile -o {folder}/matmul"
        rivals = f"--against {folder}/matmul.ptx --against 'cublas.gemm(a,b,c,M,N,K)'"
        rivals += "" if rehearses else f" --against {folder}/matmul.cubin"
        sizes = "M=N=K=64 --repeat-ms=0 --warmup-ms=0" if rehearses else "M=N=K=256,2048 --repeat-ms=20"
        bench = f"{build}/tilec bench examples/matmul.tile --sweep {sizes} {rivals} --timer {timer}"
        return ["sh", "-c", f"{compile_to}.ptx && {compile_to}.cubin --emit cubin && {bench}"]

    compiles: dict[str, tuple[str, ...]] = {
        f"torch_{source}_{bits}": (
            "fp8_scaling",
            "--part=speed",
            "--rival=torch.compile",
            f"FROM={source}",
            f"n=1<<{bits}",
        )
        for source in ("fp32", "bf16")
        for bits in range(21, 25)
    }
    compiles["fp8"] = ("fp8_scaling", "--part=speed", "--rival=Triton, two launches", "n=1<<21")
    compiles["mlp"] = ("first_calls", "--part=mlp", "--rival=Triton, same source")
    compiles["fused"] = ("fused_gemm", "--part=events", "--rival=Triton", "BATCH=16")
    compiles["tf32"] = ("tf32_matmul", "--rival=Triton", "--rival=CUTLASS", "--sweep", "M=N=K=256")
    together = [Part("exactness", 50, study("fp8_scaling", "--part=exactness"))]
    together += [
        Part(f"compile_{name}", 38, study(words[0], *words[1:], keeps=False)) for name, words in compiles.items()
    ]
    return together[:1] if rehearses else together, [
        Part("fp8", 45, study("fp8_scaling", "--part=speed", "--repeat-ms=60")),
        Part("mlp", 25, study("first_calls", "--part=mlp")),
        Part("fused_events", 30, study("fused_gemm", "--part=events", "--repeat-ms=80")),
        Part("tuning_time", 35, script("tuning_time")),
        Part("timers", 20, script("timers")),
        Part("first_call", 35, study("first_calls", "--part=calls")),
        Part("tf32", 110, study("tf32_matmul", "--repeat-ms=50", "--warmup-ms=15")),
        Part("fused_graph", 30, study("fused_gemm", "--part=graph", "--repeat-ms=80")),
        Part("precompiled_cupti", 10, other_timer("cupti")),
        Part("precompiled_graph", 10, other_timer("graph")),
    ]


def run(part: Part, folder: Path, seconds: float) -> str:
    """Gives its lines of the summary."""
    if seconds < 3:
        return f"== {part.name}: left out for lack of time"
    log, start = folder / f"{part.name}.txt", time.monotonic()
    with log.open("w") as output:
        child = subprocess.Popen(
            part.command, cwd=ROOT, stdout=output, stderr=subprocess.STDOUT, start_new_session=True
        )
        try:
            outcome = f"status {child.wait(seconds)}"
        except subprocess.TimeoutExpired:
            outcome = "stopped at its time limit"
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        child.wait()
    lines = log.read_text(errors="replace").splitlines()
    kept = [line for line in lines if line.startswith(SUMMARY_LINES) or " is skipped" in line or " is wrong" in line]
    kept = [line for line in kept if "the result is NumPy's" not in line or line.startswith("FAILED")]
    kept += lines[-2:] if child.returncode else []
    return "\n".join([f"== {part.name}: {outcome}, {time.monotonic() - start:.0f} s", *[x[:200] for x in kept[:12]]])


def use_torch_libraries() -> None:
    """So that tilec finds cuBLAS and CUPTI where there is no toolkit, and the very ones that PyTorch uses."""
    spec = importlib.util.find_spec("nvidia")
    folders = (
        [str(path) for root in spec.submodule_search_locations or [] for path in Path(root).glob("*/lib")]
        if spec
        else []
    )
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, [os.environ.get("LD_LIBRARY_PATH"), *folders]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="default: all")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="holds tilec and its Python package")
    parser.add_argument("--out", type=Path, default=Path("studies.tar.gz"))
    parser.add_argument("--seconds", type=float, default=600, help="for everything")
    parser.add_argument("--rehearse", action="store_true", help="at small sizes, with a stand-in for the driver")
    options = parser.parse_args()
    deadline = time.monotonic() + options.seconds
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "studies")
        folder.mkdir()
        together, timed = plan(os.path.join(".", os.path.relpath(options.build, ROOT)), folder, options.rehearse)
        if unknown := set(options.parts) - {part.name for part in together[:1] + timed}:
            parser.error(f"there is no part {unknown.pop()}; there are exactness, {', '.join(p.name for p in timed)}")
        if options.parts:  # a compile is wanted by the part that it is named after, and torch's by fp8
            stems = {name.split("_")[0] for name in options.parts} | ({"torch"} if "fp8" in options.parts else set())
            together = [part for part in together if stems & set(part.name.split("_"))]
            timed = [part for part in timed if part.name in options.parts]
        use_torch_libraries()
        os.environ.update(TILEC_CACHE_DIR=f"{scratch}/cache", TORCHINDUCTOR_COMPILE_THREADS="1", PYTHONUNBUFFERED="1")
        os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
        if options.rehearse:
            os.environ.update(TILEC_REHEARSE="1")

        def run_in_time(part: Part) -> str:
            return run(part, folder, min(part.seconds * (20 if options.rehearse else 1), deadline - time.monotonic()))

        with ThreadPoolExecutor(len(together) or 1) as pool:
            summary = list(pool.map(run_in_time, together))
        for part in [*timed, None]:
            (folder / "summary.txt").write_text("\n".join(summary) + "\n")
            with tarfile.open(options.out, "w:gz") as archive:  # after each part, in case this process is stopped
                archive.add(folder, folder.name)
            summary += [run_in_time(part)] if part else []
    print("\n".join(summary))


if __name__ == "__main__":
    main()
