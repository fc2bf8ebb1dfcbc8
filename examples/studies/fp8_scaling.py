"""Dynamic fp8 scaling in one launch: bit for bit against NumPy, then beside a fill and two launches.

Add TO=fp8e5 to time e5m2.
"""

import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import count, product
from typing import Any

import ml_dtypes
import numpy as np
from study import HERE, Study, program

# isort: split
from numpy_rivals import quantized
from tilec import OutOfResources, TilecError
from tilec.library import Device, Kernel

SOURCES = dict(fp32=np.float32, bf16=ml_dtypes.bfloat16)
TARGETS = dict(fp8e4nv=ml_dtypes.float8_e4m3fn, fp8e5=ml_dtypes.float8_e5m2)
UNTOUCHED, GUARD = 0xA5, 64
TWO_LAUNCHES = "clear(peak=rand(fp32,1),grid=1); find_peak(grid=cdiv(n,BLOCK)); cast(grid=cdiv(n,BLOCK))"


def inputs(size: int) -> Iterator[tuple[str, Any]]:
    """The largest value lies in the middle or at the end, where a program streams, or at the start, where it holds."""
    normal = np.random.default_rng(0).standard_normal(size + 11, np.float32)

    def with_values(length: int, places: dict[int, float]) -> Any:
        values = normal[:length].copy()
        values[list(places)] = list(places.values())
        return values

    yield "random", with_values(size, {size // 2: 9.25})
    yield "all zero", np.zeros(size // 8, np.float32)
    yield "infinite", with_values(size, {1: np.inf, 2: -77.0, size - 1: -np.inf})
    yield "NaN", with_values(size, {0: np.nan, size - 2: -np.nan})
    yield "all NaN", np.full(48, np.nan, np.float32)
    yield "huge", with_values(size // 8, {5: 3e38, 6: -1e37})
    yield "tiny", normal[: size // 8] * np.float32(1e-38)
    yield "ragged", with_values(size + 11, {size + 10: 300.0})
    yield "ragged and short", normal[:37]


def configurations(kernel: Kernel, arguments: list[Any]) -> list[int]:
    """Those that this GPU has room for."""
    fitting = []
    for configuration in count(1):
        try:
            kernel.compile(arguments, configuration=configuration)
            fitting.append(configuration)
        except OutOfResources:
            continue
        except TilecError as error:
            if "has no configuration" in str(error):
                break
            raise
    return fitting


def check_inputs(study: Study, kernel: Kernel, source: str, target: str, tries_all: bool) -> list[str]:
    """Gives the cases that are wrong. Scratch starts as NaN and infinities; the bytes after the output must stay."""
    device, wrong, chosen = kernel.device, [], [1]
    peaks = device.array(np.tile(np.array([np.nan, np.inf], np.float32), 4096))
    for name, values in inputs(17408 if study.is_small else 9 << 20):
        x = values.astype(SOURCES[source])
        expected, factor = quantized(x, TARGETS[target])
        blank = np.full(len(x) + GUARD, UNTOUCHED, np.uint8)
        out, scale = device.array(blank, target), device.array(np.zeros(1, np.float32))
        arguments = [device.array(x), out, scale, peaks, len(x)]
        if tries_all and name == "random":
            chosen = configurations(kernel, arguments)
        with ThreadPoolExecutor() as pool:
            compiles = [pool.submit(kernel.compile, arguments, configuration=number) for number in chosen]
        for variant in (each.result() for each in compiles):
            out.write(blank)
            scale.write(np.zeros(1, np.float32))
            variant.launch([3 if study.is_small else variant.resident_programs])
            is_right = np.array_equal(out.read(), np.concatenate([expected.view(np.uint8), blank[:GUARD]]))
            if not is_right or scale.read().tobytes() != factor.tobytes():
                wrong.append(f"{name} under {variant.configuration}")
    return wrong


def check_many_launches(study: Study, kernel: Kernel, target: str, launches: int) -> bool:
    """With no wait and no reset between them. Each has another peak and grid than the last, and outputs of its own."""
    device, size = kernel.device, 4800 if study.is_small else 600_000
    xs = [gain * np.random.default_rng(gain).standard_normal(size, np.float32) for gain in (100, 10, 1)]
    on_device, expected = [device.array(x) for x in xs], [quantized(x, TARGETS[target]) for x in xs]
    outs = device.array(np.zeros((launches, size), np.uint8), target)
    scales = device.array(np.zeros((launches, 4), np.float32))
    peaks = device.array(np.zeros(8192, np.float32))
    variants = [
        kernel.compile([on_device[i % 3], outs.part(i * size, size), scales.part(i * 16, 16), peaks, size])
        for i in range(launches)
    ]
    resident = variants[0].resident_programs
    for i, variant in enumerate(variants):
        variant.launch([resident if i % 2 else max(1, resident // 16)])
    found = zip(outs.read(), scales.read())
    return all(
        np.array_equal(out, expected[i % 3][0].view(np.uint8)) and scale[0] == expected[i % 3][1][0]
        for i, (out, scale) in enumerate(found)
    )


def refuses_large_grid(kernel: Kernel) -> bool:
    x, scale, peaks = (kernel.device.array(np.ones(8192, np.float32)) for _ in range(3))
    variant = kernel.compile([x, kernel.device.array(np.zeros(16, np.uint8), "fp8e5"), scale, peaks, 16])
    try:
        variant.launch([variant.resident_programs + 1])
    except TilecError as error:
        return "resident" in str(error)
    return False


def check_exactness(study: Study) -> None:
    kernel = Device("auto").load(HERE / "fp8_scaling.tile", "quantize")
    for number, (source, target) in enumerate(product(SOURCES, TARGETS)):
        tries_all = not study.is_small and number in (0, 3)
        wrong = check_inputs(study, kernel, source, target, tries_all)
        scope = "every configuration" if tries_all else "the first configuration"
        study.expect(not wrong, f"{source} to {target} is bit-exact on all inputs, under {scope}")
        for case in wrong:
            print(f"  wrong: {case}")
    launches = 4 if study.is_small else 1000
    for target in TARGETS:
        study.expect(check_many_launches(study, kernel, target, launches), f"{launches} launches in a row to {target}")
    study.expect(refuses_large_grid(kernel), "a grid that cannot be resident is refused")


def main() -> int:
    study = Study(__doc__, ["exactness", "speed"])
    if "exactness" in study.parts:
        with np.errstate(invalid="ignore"):
            check_exactness(study)
    if "speed" in study.parts:
        sweeps = study.sweeps("FROM=fp32,bf16", "n=50001" if study.is_small else "n=1<<21:1<<24:*2")
        rivals = {
            "tilec, two launches": TWO_LAUNCHES,
            "Triton, two launches": f"{TWO_LAUNCHES} {program('triton')}",
            "torch.compile": program("compile", "quantize"),
            "PyTorch": program("eager", "quantize"),
        }
        study.bench("fp8_scaling", "fp8_scaling.tile", "-k", "quantize", *sweeps, rivals=rivals, judge="quantize")
    return study.status


if __name__ == "__main__":
    sys.exit(main())
