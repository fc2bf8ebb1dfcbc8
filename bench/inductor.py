#!/usr/bin/env python3
"""Run programs under torch.compile with each compiler, from cold caches and side by side.

For each it checks the results against eager PyTorch, counts the kernels that tilec left to Triton, and reports the CPU
time that each compiler spent in `triton.compile`, assembler included. Then each in turn has the GPU to itself, and
PyTorch's profiler times its kernels.
"""

import argparse
import ast
import copy
import fcntl
import json
import math
import os
import resource
import statistics
import sys
import tempfile
import time
import warnings
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from workers import Worker, cold_caches

PROGRAMS = ("llama", "bert", "resnet", "flex", "max_autotune", "assorted", "sort", "own_kernels")
SIDES = ("tilec", "triton")
COMPILE_SHARE = 0.5  # the most that tilec may take of Triton's CPU time
# A result may be this many times as far from the fp32 one as eager PyTorch's bf16 result is, and this much more.
ERROR_FACTOR, ERROR_FLOOR = 3, 2e-3
STEPS = 10
HEAD_START_CYCLES = (
    5_000_000  # the GPU idles this long before a tuner's launches, so that it does not wait for the host
)
TIMING_SECONDS = 12  # that are kept for timing the kernels


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def without_heuristics(text: str) -> str:
    """A generated file with blank lines for Inductor's decorator and driver, so that the command can read it."""
    lines = text.splitlines(keepends=True)
    for node in ast.parse(text).body:
        decorators = [each for each in getattr(node, "decorator_list", ()) if isinstance(each, ast.Call)]
        for dropped in [node] if isinstance(node, ast.Expr) else decorators:
            end = dropped.end_lineno or 0
            lines[dropped.lineno - 1 : end] = ["\n"] * (end - dropped.lineno + 1)
    return "".join(lines)


def suite_entry(name: str, src: Any, options: dict[str, Any]) -> dict[str, Any]:
    def value(index: int, kind: str) -> Any:
        if (index,) in src.constants:
            constant = src.constants[index,]
            return constant if isinstance(constant, (int, float)) else repr(constant)
        return f"{kind}:16" if src.attrs.get((index,)) else kind

    args = {each: value(index, src.signature.get(each)) for index, each in enumerate(src.fn.arg_names)}
    counts = {count: options[count] for count in ("num_warps", "num_stages")}
    return {"name": name, "kernel": src.name, **counts, "args": args}


class Side:
    """One program under one compiler, in a process of its own."""

    def __init__(self, program: str, side: str, options: argparse.Namespace, folder: Path) -> None:
        self.caches, self.turns = cold_caches(folder / program / side), folder / "turns"
        os.environ.update(self.caches, TORCHINDUCTOR_COMPILE_THREADS=str(options.workers), OMP_NUM_THREADS="1")
        warnings.simplefilter("ignore")
        if side == "tilec" or options.rehearse:
            import tilec

            tilec.replace_triton(inductor=True)
        import inductor_programs
        import torch

        self.name, self.is_rehearsal = program, options.rehearse
        self.compiles: list[tuple[Any, dict[str, Any], float]] = []
        self._time_compiles()
        self._take_turns_at_tuning()
        self._keep_the_host_ahead()
        torch.manual_seed(0)
        with torch.device("cpu" if options.rehearse else "cuda"):
            self.program = inductor_programs.PROGRAMS[program](1 if options.rehearse else 8)
        self.model, self.inputs = self._at(torch.bfloat16, self.program.model, self.program.inputs)
        backend = {"backend": "eager"} if options.rehearse else {"options": self.program.options}
        self.compiled = torch.compile(self.program.function, **backend)

    def _time_compiles(self) -> None:
        import triton

        plain = triton.compile

        def compile(src: Any, target: Any, options: dict[str, Any]) -> Any:
            start = cpu_seconds()
            try:
                return plain(src, target=target, options=options)
            finally:
                self.compiles.append((src, options, cpu_seconds() - start))

        triton.compile = compile

    def _take_turns_at_tuning(self) -> None:
        from torch._inductor.runtime.benchmarking import benchmarker

        plain = benchmarker.benchmark_gpu

        def benchmark_gpu(*args: Any, **kwargs: Any) -> Any:
            with open(self.turns, "w") as turn:
                fcntl.flock(turn, fcntl.LOCK_EX)
                return plain(*args, **kwargs)

        benchmarker.benchmark_gpu = benchmark_gpu

    def _keep_the_host_ahead(self) -> None:
        """On a busy host Inductor's tuner would time its own Python, and choose at random."""
        import torch
        from torch._inductor.runtime.benchmarking import InductorBenchmarker

        plain = InductorBenchmarker.get_event_pairs

        def get_event_pairs(benchmarker: Any, count: int) -> Any:
            pairs = plain(benchmarker, count)
            torch.cuda._sleep(HEAD_START_CYCLES)
            return pairs

        InductorBenchmarker.get_event_pairs = get_event_pairs

    def _at(self, dtype: Any, model: Any, inputs: list[Any]) -> tuple[Any, list[Any]]:
        trains = self.program.trains
        cast = [x.detach().to(dtype).requires_grad_(trains) if x.is_floating_point() else x for x in inputs]
        return copy.deepcopy(model).to(dtype), cast

    def _step(self, function: Any, model: Any, inputs: list[Any]) -> list[Any]:
        """The outputs, and the gradients if it trains."""
        import torch

        with torch.set_grad_enabled(self.program.trains):
            output = function(model, *inputs)
        if not self.program.trains:
            return [each.clone() for each in (output if isinstance(output, list) else [output])]
        leaves = [each for each in (*model.parameters(), *inputs) if each.requires_grad]
        gradients = torch.autograd.grad(output.float().square().sum(), leaves, allow_unused=True)
        return [output.detach(), *(each for each in gradients if each is not None)]

    def _worst_error(self) -> float:
        """As a share of what is allowed. CUDA graphs take over at the third step."""
        import torch

        def distance(result: Any, exact: Any) -> float:
            if not exact.is_floating_point():
                return 0 if torch.equal(result, exact) else math.inf
            error = float((result.double() - exact.double()).norm() / exact.double().norm().clamp(min=1e-30))
            return error if math.isfinite(error) else math.inf

        results = [self._step(self.compiled, self.model, self.inputs) for _ in range(3)][-1]
        eager = self._step(self.program.function, self.model, self.inputs)
        exact = self._step(self.program.function, *self._at(torch.float32, self.model, self.inputs))
        allowed = [min(ERROR_FACTOR * distance(*pair), 1e30) + ERROR_FLOOR for pair in zip(eager, exact, strict=True)]
        return max(distance(*pair) / most for *pair, most in zip(results, exact, allowed, strict=True))

    def compile(self) -> dict[str, Any]:
        start = time.perf_counter()
        self._step(self.compiled, self.model, self.inputs)
        figures: dict[str, Any] = {"first_step_s": time.perf_counter() - start, "error": self._worst_error()}
        records = [path for path in Path(self.caches["TRITON_CACHE_DIR"]).rglob("*.json") if "__grp__" not in path.name]
        by_tilec = sum("tilec_version" in json.loads(path.read_text()) for path in records)
        figures |= {"by_tilec": by_tilec, "by_triton": len(records) - by_tilec}
        return figures | {"compiles_s": [(src.name, seconds) for src, _, seconds in self.compiles]}

    def time_kernels(self) -> dict[str, float]:
        """Microseconds a step, for each kernel that either compiler made."""
        from torch.profiler import ProfilerActivity, profile

        with profile(activities=[ProfilerActivity.CPU if self.is_rehearsal else ProfilerActivity.CUDA]) as profiler:
            for _ in range(STEPS):
                self._step(self.compiled, self.model, self.inputs)[0].sum().item()
        launches = defaultdict(list)
        for event in profiler.events():
            if event.name.startswith(("triton_", "scale_rows", "square_blocks")):
                launches[event.name].append(event.device_time)
        return {name: statistics.median(times) * len(times) / STEPS for name, times in launches.items()}

    def keep_kernels(self, folder: Path) -> list[dict[str, Any]]:
        entries = []
        for number, (src, options, _) in enumerate(self.compiles):
            path = Path(sys.modules[src.fn.__module__].__file__ or "")
            file = f"{self.name}_{path.stem[:8]}.py"
            (folder / file).write_text(without_heuristics(path.read_text()))
            entries.append({"file": file, **suite_entry(f"{self.name}_{number}_{src.name[:40]}", src, options)})
        return entries


def compare(program: str, ours: dict[str, Any], theirs: dict[str, Any] | None) -> list[tuple[bool, str]]:
    verdicts = [
        (ours["error"] <= 1, f"{program}: the worst error is {ours['error']:.2f} of what is allowed"),
        (
            ours["by_tilec"] > 0 and not ours["by_triton"],
            f"{program}: tilec compiled {ours['by_tilec']} variants, and Triton {ours['by_triton']}",
        ),
    ]
    if not theirs or not theirs["compiles_s"]:  # Inductor's workers are not timed
        return verdicts
    cpu = [sum(seconds for _, seconds in side["compiles_s"]) for side in (ours, theirs)]
    text = f"{program}: compiling took {cpu[0]:.2f} s of CPU against {cpu[1]:.2f}, or {cpu[0] / cpu[1]:.2f}"
    text += f"; the first step {ours['first_step_s']:.1f} s against {theirs['first_step_s']:.1f}"
    return [*verdicts, (cpu[0] <= COMPILE_SHARE * cpu[1], text)]


def without_numbers(times: dict[str, float]) -> dict[str, float]:
    """Inductor numbers a graph's kernels, and its own timings decide whether it adds some, such as to pad a product. So
    kernels are paired by the rest of their names, and their order."""
    numbered = sorted(
        (int(last) if last.isdigit() else 0, stem, name) for name in times for stem, _, last in [name.rpartition("_")]
    )
    seen: Counter[str] = Counter()
    paired = {}
    for _, stem, name in numbered:
        seen[stem] += 1
        paired[f"{stem} #{seen[stem]}"] = times[name]
    return paired


def show_kernel_times(program: str, ours: dict[str, float], theirs: dict[str, float], count: int) -> None:
    ours, theirs = without_numbers(ours), without_numbers(theirs)
    ratios = {name: ours[name] / theirs[name] for name in ours if ours[name] and theirs.get(name)}
    if ours.keys() != theirs.keys():  # Inductor's timings decide whether it pads a product, or fuses an epilogue
        totals = f"{sum(ours.values()):.0f} us against {sum(theirs.values()):.0f}"
        print(f"{program}: the compilers got different kernels, {len(ours)} and {len(theirs)}, which take {totals}")
    if not ratios:
        return
    totals = f"{sum(ours[name] for name in ratios):.0f} us against {sum(theirs[name] for name in ratios):.0f}"
    mean = statistics.geometric_mean(ratios.values())
    print(f"{program}: {len(ratios)} kernels take {totals}, and {mean:.3f} by geometric mean")
    for name in sorted(ratios, key=ratios.__getitem__, reverse=True)[:count]:
        print(f"  {ratios[name]:5.2f} {ours[name]:8.1f} {theirs[name]:8.1f}  {name[:90]}")


def measure(options: argparse.Namespace, folder: Path) -> dict[str, dict[str, Any]]:
    """By program and side. A side that fails prints why, and is left out."""
    deadline = time.monotonic() + options.seconds
    pairs = [(program, side) for program in options.programs for side in options.sides]
    workers = {pair: Worker(deadline, Side, *pair, options, folder) for pair in pairs}

    def attempt(pair: tuple[str, str], *call: Any, limit: float = 15) -> Any:
        try:
            return workers[pair].call(*call, limit=limit)
        except (RuntimeError, OSError, EOFError) as error:
            print(f"{pair[0]} under {pair[1]}: {type(error).__name__}: {str(error)[-3500:]}", flush=True)
            return None

    with ThreadPoolExecutor(len(pairs)) as pool:
        compiled = list(pool.map(lambda pair: attempt(pair, "compile", limit=options.seconds - TIMING_SECONDS), pairs))
    figures: dict[str, dict[str, Any]] = {program: {} for program in options.programs}
    suite: list[dict[str, Any]] = []
    for pair, found in zip(pairs, compiled):
        if found:
            if options.keep and not figures[pair[0]]:
                suite += attempt(pair, "keep_kernels", options.keep) or []
            figures[pair[0]][pair[1]] = found | {"kernels_us": attempt(pair, "time_kernels") or {}}
    if options.keep:
        (options.keep / "suite.json").write_text(json.dumps(suite, indent=1))
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", nargs="*", metavar="PROGRAM", help=f"of {', '.join(PROGRAMS)}; default: all")
    parser.add_argument("--alone", action="store_true", help="only check tilec, with no Triton beside it")
    parser.add_argument("--workers", type=int, default=1, help="Inductor's; with more than one, compiles are not timed")
    parser.add_argument("--slowest", type=int, default=5, help="how many kernels of each program to list")
    parser.add_argument("--seconds", type=float, default=300, help="the limit for everything")
    parser.add_argument("--keep", type=Path, help="write the generated kernels into this folder, as a suite")
    parser.add_argument("--caches", type=Path, help="make the caches in this new folder, and leave them there")
    parser.add_argument("--json", type=Path, help="write all figures here")
    parser.add_argument("--rehearse", action="store_true", help="small and on the CPU, with Dynamo but no Inductor")
    options = parser.parse_args()
    options.programs, options.sides = options.programs or PROGRAMS, SIDES[:1] if options.alone else SIDES
    if not set(options.programs) <= set(PROGRAMS):
        parser.error(f"the programs are {', '.join(PROGRAMS)}")
    if options.keep:
        options.keep.mkdir(parents=True, exist_ok=True)
    if options.caches and options.caches.exists():
        parser.error(f"{options.caches} exists, so its caches might not be cold")

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        figures = measure(options, options.caches or Path(folder))
    if options.json:
        options.json.write_text(json.dumps({"version": 1, **figures}, indent=1))
    verdicts = []
    for program, sides in figures.items():
        verdicts += [(False, f"{program}: it failed under {side}") for side in options.sides if side not in sides]
        verdicts += compare(program, sides["tilec"], sides.get("triton")) if "tilec" in sides else []
        if len(sides) == len(SIDES):
            show_kernel_times(program, sides["tilec"]["kernels_us"], sides["triton"]["kernels_us"], options.slowest)
    print(*(f"{'ok  ' if is_met else 'MISS'} {text}" for is_met, text in verdicts), sep="\n")
    sys.exit(not all(is_met for is_met, _ in verdicts))


if __name__ == "__main__":
    main()
