"""First call against steady state, for an fp16 matmul and for Llama-2-7B's decode MLP, beside Triton and cuBLAS.

Each line of `calls` is a new process, whose CUDA context and buffers exist before the clock starts. `mlp` then tunes
the MLP and times its steady state with L2 flushed.
"""

import contextlib
import ctypes as c
import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from study import HERE, Study, near, program

# isort: split
import numpy_rivals
from isolation import Failure, run_isolated
from tile_files import load_example
from tilec.library import Device, Variant

FIRST_CALLS, SETTLING_CALLS, STEADY_CALLS = 5, 45, 100
Run = tuple[Callable[[], None], Callable[[], Any]]  # one call, and the way to its result


@dataclass
class Workload:
    name: str
    file: str
    arrays: dict[str, Any]
    launches: list[tuple[str, int, int, list[Any]]]  # kernel, programs, warps, and arguments, which may name arrays
    result: str
    expected: Any


def random_matrix(seed: int, rows: int, columns: int) -> Any:
    """A short stretch of numbers, repeated, since drawing 45 million takes a while."""
    pool = np.random.default_rng(seed).standard_normal(100_003) / columns**0.5
    return np.resize(pool.astype(np.float16), (rows, columns))


def workloads(is_small: bool) -> list[Workload]:
    size, wide, narrow = (128, 48, 1024) if is_small else (1024, 11008, 4096)
    factors = dict(a=random_matrix(1, size, size), b=random_matrix(2, size, size))
    sizes = [size, size, size, size, 1, size, 1, 128, 128, 64]
    weights = dict(x=random_matrix(3, narrow, 1)[:, 0], w_down=random_matrix(4, narrow, wide))
    weights |= dict(w_gate=random_matrix(5, wide, narrow), w_up=random_matrix(6, wide, narrow))
    return [
        Workload(
            f"matmul {size}",
            "matmul",
            factors | dict(c=np.zeros((size, size), np.float16)),
            [("matmul", (size // 128) ** 2, 8, ["a", "b", "c", *sizes])],
            "c",
            numpy_rivals.matmul(**factors)["c"],
        ),
        Workload(
            "decode MLP",
            "decode_mlp",
            weights | dict(hidden=np.zeros(wide, np.float16), out=np.zeros(narrow, np.float16)),
            [
                ("gated_up", wide // 4, 4, ["x", "w_gate", "w_up", "hidden", narrow, 4, 1024]),
                ("down", narrow // 4, 4, ["hidden", "w_down", "out", wide, 4, 1024]),
            ],
            "out",
            numpy_rivals.decode_mlp(**weights)["out"],
        ),
    ]


def with_tilec(workload: Workload, warms_up: bool, notes: dict[str, float]) -> Run:
    device = Device("auto")
    arrays = {name: device.array(content) for name, content in workload.arrays.items()}
    variants: list[Variant] = []

    def compile_launch(launch: tuple[str, int, int, list[Any]]) -> Variant:
        name, _, warps, values = launch
        kernel = device.load(HERE.parent / f"{workload.file}.tile", name)
        return kernel.compile([arrays.get(value, value) for value in values], warps)

    def run() -> None:
        if not variants:
            variants.extend(map(compile_launch, workload.launches))
        for variant, (_, programs, _, _) in zip(variants, workload.launches):
            variant.launch([programs])

    if warms_up:  # a server would load its weights meanwhile
        start = time.perf_counter()
        with ThreadPoolExecutor() as pool:
            compiles = pool.map(compile_launch, workload.launches)
            notes["start_ms"] = 1e3 * (time.perf_counter() - start)
            variants.extend(compiles)
        notes["background_ms"] = 1e3 * (time.perf_counter() - start)
    return run, arrays[workload.result].read


def with_torch(workload: Workload, uses_triton: bool) -> Run:
    import torch

    tensors = {name: torch.from_numpy(content).cuda() for name, content in workload.arrays.items()}
    module, named = load_example(workload.file), tensors.__getitem__

    def by_triton() -> None:
        for name, programs, warps, values in workload.launches:
            getattr(module, name)[(programs,)](*[tensors.get(value, value) for value in values], num_warps=warps)

    def by_cublas() -> None:
        if workload.file == "matmul":
            torch.matmul(named("a"), named("b"), out=named("c"))
        else:
            hidden = torch.nn.functional.silu(named("w_gate") @ named("x")) * (named("w_up") @ named("x"))
            torch.mv(named("w_down"), hidden, out=named("out"))

    return by_triton if uses_triton else by_cublas, lambda: named(workload.result).cpu().numpy()


class Clocks:
    """The wall clock until a call's work is done, and CUDA events around it, on the default stream."""

    def __init__(self) -> None:
        self.cuda = c.CDLL("libcuda.so.1")
        context, self.start, self.end = c.c_void_p(), c.c_void_p(), c.c_void_p()
        self.call("cuDevicePrimaryCtxRetain", c.byref(context), 0)
        self.call("cuCtxPushCurrent_v2", context)
        for event in (self.start, self.end):
            self.call("cuEventCreate", c.byref(event), 0)
        self.elapsed = "cuEventElapsedTime" + ("" if hasattr(self.cuda, "cuEventElapsedTime") else "_v2")
        self.time(lambda: None)

    def call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self.cuda, name)(*arguments):
            raise RuntimeError(f"{name} gave {status}")

    def time(self, run: Callable[[], None]) -> tuple[float, float]:
        self.call("cuEventRecord", self.start, None)
        start = time.perf_counter()
        run()
        self.call("cuEventRecord", self.end, None)
        self.call("cuStreamSynchronize", None)
        wall, events = 1e3 * (time.perf_counter() - start), c.c_float()
        self.call(self.elapsed, c.byref(events), self.start, self.end)
        return wall, events.value


def measure(study: Study, workload: Workload, who: str, state: str, folder: str) -> dict[str, Any]:
    cache = f"{folder}/{workload.file}-{who}{'-background' if state == 'background' else ''}"
    os.environ.update(TILEC_CACHE_DIR=cache, TRITON_CACHE_DIR=cache, CUDA_CACHE_DISABLE="1")
    row: dict[str, Any] = {}
    run, result = (
        with_tilec(workload, state == "background", row) if who == "tilec" else with_torch(workload, who == "Triton")
    )
    if study.has_gpu:
        clocks = Clocks()
        later = 2 if study.is_small else SETTLING_CALLS + STEADY_CALLS
        times = [clocks.time(run) for _ in range(FIRST_CALLS + later)]
        for timer, ms in zip(("wall", "events"), zip(*times)):
            row[timer] = [*ms[:FIRST_CALLS], statistics.median(ms[FIRST_CALLS:][-STEADY_CALLS:])]
    else:
        run()
    tolerance = 0.01 * float(np.abs(workload.expected).mean())
    return row | dict(is_right=bool(np.allclose(result(), workload.expected, rtol=0.01, atol=tolerance)))


def print_table(rows: list[dict[str, Any]]) -> None:
    print(f"\n{'ms':37}{'timer':8}" + "".join(f"{f'call {i + 1}':>9}" for i in range(FIRST_CALLS)) + f"{'steady':>9}")
    for row in rows:
        for timer in ("wall", "events"):
            print(f"{row['title'] if timer == 'wall' else '':37}{timer:8}" + "".join(f"{x:9.3f}" for x in row[timer]))
        if "background_ms" in row:
            print(f"  starting the warm-up took {row['start_ms']:.2f} ms, and it ran for {row['background_ms']:.0f}")


def compare_calls(study: Study) -> None:
    contenders = [("tilec", "cold"), ("tilec", "warm"), ("tilec", "background")]
    with contextlib.suppress(ImportError):
        if study.has_gpu and not study.is_small:
            import torch  # noqa: F401  (once, for all the processes)
            import triton  # noqa: F401

            contenders += [("Triton", "cold"), ("Triton", "warm"), ("cuBLAS", "by PyTorch")]
    if len(contenders) == 3:
        print("Triton and cuBLAS are skipped: they need PyTorch, Triton, a GPU and full sizes")
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for workload in workloads(study.is_small):
            for who, state in contenders:
                item = (study, workload, who, state, folder)
                [(_, row)] = run_isolated([item], lambda: lambda given: measure(*given), seconds=60)
                title = f"{workload.name}, {who}, {state}"
                if isinstance(row, Failure):
                    study.expect(False, f"{title}: {row.cause}")
                    continue
                study.expect(row["is_right"], f"{title}: the result is NumPy's")
                rows.append(row | dict(title=title))
    if study.has_gpu:
        print_table(rows)
    if study.out:
        (study.out / "first_call.json").write_text(json.dumps(dict(format=1, rows=rows), indent=1))


def compare_mlp(study: Study) -> None:
    plain = near(HERE.parent / "decode_mlp.tile")
    plain_steps = f"{plain}:gated_up(BN=1,BK=min(K,1024)); {plain}:down(N=K,K=N,BN=1)"
    cublas = [
        "cublas.gemm(x,w_gate,gate,1,N,K,NT)",
        "cublas.gemm(x,w_up,up,1,N,K,NT)",
        "activate(BLOCK=256,grid=cdiv(N,BLOCK))",
        "cublas.gemm(hidden,w_down,out,1,K,N,NT)",
    ]
    rivals = {
        "Triton, plain kernels": f"{plain_steps} {program('triton')}",
        "Triton, same source": program("triton"),
        "cuBLAS": "; ".join(cublas),
    }
    words = ["-k", "gated_up", "--then", "down(grid=K//BN)", "--dependent-launch"]
    study.bench("decode_mlp", "decode_mlp.tile", *words, rivals=rivals, judge="decode_mlp")


def main() -> int:
    study = Study(__doc__, ["calls", "mlp"])
    if "calls" in study.parts:
        compare_calls(study)
    if "mlp" in study.parts:
        compare_mlp(study)
    return study.status


if __name__ == "__main__":
    sys.exit(main())
