#!/usr/bin/env python3
"""Replay Liger's and fla's Triton launches through tilec, compare the results and time both.

First, parallel processes drive the layers forward and backward under Triton, with autotuning cut to one
configuration, and save each kernel's first launch with its data. Then one process, alone on the GPU, runs each saved
launch under both compilers on copies of the same storages. Needs torch, triton and tilec's Python package.
"""

import argparse
import contextlib
import copy
import importlib
import json
import os
import statistics
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import libraries
import rounds
import torch
import triton
from build_folder import BUILD_OPTION
from isolation import Failure, announce, processors, run_isolated
from layers import LAYERS, Data, Layer
from stand_in_gpu import stand_in_for_gpu
from tilec import TilecError
from tilec.library import FLAGS, Device, Variant

ROUNDS, ROUND_MS = 5, 6


@dataclass
class SavedLaunch:
    module: str
    kernel: str
    path: str
    grid: tuple[int, ...]
    args: list[Any]  # in the parameters' order
    options: dict[str, Any]  # Triton's: num_warps and the like

    def through_tilec(self, device: Device, args: list[Any], flags: int = 0) -> Variant:
        warps, stages = (self.options.get(key) or 0 for key in ("num_warps", "num_stages"))
        return device.load(self.path, self.kernel).compile(args, warps, stages, flags=flags)

    def through_triton(self, args: list[Any]) -> Callable[[], Any]:
        kernel = getattr(importlib.import_module(self.module), self.kernel)
        while not isinstance(kernel, triton.JITFunction):
            kernel = kernel.fn
        return lambda: kernel.run(*args, grid=self.grid, warmup=False, **self.options)


def open_tilec(options: argparse.Namespace) -> tuple[Device, int]:
    """The device, and the flags of every compile."""
    return Device("sim" if options.rehearse else "cuda"), FLAGS.get(options.option, 0)


def plain(value: Any) -> Any:
    if isinstance(value, triton.language.constexpr):
        return value.value
    return value.detach() if torch.is_tensor(value) else value


def saved_files(folder: Path) -> dict[str, Path]:
    """By kernel, the launch of the first layer that has one. Files are named KERNEL-LAYER.pt."""
    return {path.stem.rpartition("-")[0]: path for path in sorted(folder.glob("*.pt"), reverse=True)}


class Recorder:
    """Stands between Triton's decorators and its launches."""

    def __init__(self, options: argparse.Namespace, names: set[str]) -> None:
        self.options, self.names = options, names
        self.layer, self.saved = 0, list[SavedLaunch]()
        if options.rehearse:
            stand_in_for_gpu()
        self.launch = triton.JITFunction.run
        triton.JITFunction.run = lambda kernel, *args, **keywords: self.run(kernel, *args, **keywords)
        # Nothing is timed: the tuner takes the first configuration of four warps that survives pruning.
        triton.runtime.Autotuner._bench = lambda _, *args, config, **keywords: [abs(config.num_warps - 4)] * 3

    def run(self, kernel: Any, *args: Any, grid: Any, warmup: bool, **keywords: Any) -> Any:
        name = f"{kernel.__module__}.{kernel.__name__}"
        path = self.options.launches / f"{name}-{self.layer:03}.pt"
        earlier = saved_files(self.options.launches).get(name)
        if name in self.names and not warmup and not (earlier and earlier <= path):
            bound = kernel.signature.bind(*args, **{k: v for k, v in keywords.items() if k in kernel.arg_names})
            bound.apply_defaults()
            sizes = tuple(map(int, grid(bound.arguments) if callable(grid) else grid))
            values = [plain(value) for value in bound.arguments.values()]
            options = {key: value for key, value in keywords.items() if key not in kernel.arg_names}
            source = kernel.fn.__code__.co_filename
            self.saved.append(SavedLaunch(kernel.__module__, kernel.__name__, source, sizes, values, options))
            torch.save(self.saved[-1], path.with_suffix(".draft"))
            path.with_suffix(".draft").rename(path)
            if self.options.rehearse:  # later kernels need this one's result
                with contextlib.suppress(TilecError):
                    self.saved[-1].through_tilec(Device("ref"), values).launch(sizes)
        if self.options.rehearse:
            return None
        return self.launch(kernel, *args, grid=grid, warmup=warmup, **keywords)

    def record(self, layer: Layer) -> None:
        self.layer, self.saved = LAYERS.index(layer), []
        torch.manual_seed(0)
        layer.drive(Data("cpu" if self.options.rehearse else "cuda", self.options.rehearse))
        announce("tilec")  # assembling here, in parallel, leaves the replay only cache hits
        device, flags = open_tilec(self.options)
        for launch in self.saved:
            with contextlib.suppress(TilecError):
                launch.through_tilec(device, launch.args, flags)


def whole_storage(tensor: Any) -> Any:
    return torch.empty(0, dtype=tensor.dtype, device=tensor.device).set_(tensor.untyped_storage())


def relative_error(before: Any, ours: Any, theirs: Any) -> float | None:
    """Over the elements that either side changed, since the rest may never have been set. None if there are none."""
    bits = {1: torch.int8, 2: torch.int16, 4: torch.int32, 8: torch.int64}[before.itemsize]
    changed = (ours.view(bits) != before.view(bits)) | (theirs.view(bits) != before.view(bits))
    if not changed.any():
        return None
    if not before.is_floating_point():
        return 0.0 if torch.equal(ours, theirs) else float("inf")
    ours, theirs = ours[changed].double(), theirs[changed].double()
    agree = (ours == theirs) | (ours.isnan() & theirs.isnan())
    error = torch.where(agree, 0, ours - theirs).norm().nan_to_num(float("inf"), float("inf"))
    return float(error / theirs.nan_to_num(0, 0, 0).norm().clamp(min=1e-300))


class Replayer:
    def __init__(self, options: argparse.Namespace) -> None:
        self.is_rehearsal = options.rehearse
        self.device, self.flags = open_tilec(options)

    def replay(self, path: Path) -> dict[str, Any]:
        saved: SavedLaunch = torch.load(path, weights_only=False)
        our_args, their_args = copy.deepcopy(saved.args), copy.deepcopy(saved.args)  # copies keep shared storages
        announce("Triton")
        theirs: Callable[[], Any] = (
            partial(saved.through_tilec(Device("ref"), their_args).launch, saved.grid)
            if self.is_rehearsal
            else saved.through_triton(their_args)
        )
        their_kernel = theirs()
        if not self.is_rehearsal:
            torch.cuda.synchronize()
        announce("tilec")
        variant = saved.through_tilec(self.device, our_args, self.flags)
        ours = partial(variant.launch, saved.grid)
        ours()
        # Tensor cores and 16-bit results round far more coarsely than fp32 does.
        has_dots = not their_kernel or "mma" in their_kernel.asm["ptx"]
        errors = []
        for tensors in zip(saved.args, our_args, their_args):
            if torch.is_tensor(tensors[0]) and (error := relative_error(*map(whole_storage, tensors))) is not None:
                errors.append((error, 5e-3 if has_dots or tensors[0].itemsize < 4 else 1e-4))
        timer = rounds.host_microseconds if self.is_rehearsal else rounds.gpu_microseconds
        times = rounds.alternate({"tilec": ours, "triton": theirs}, timer, 1 if self.is_rehearsal else ROUNDS, ROUND_MS)
        return {
            "matches": bool(errors) and all(error <= allowed for error, allowed in errors),
            "error": f"{max(errors)[0]:.2g}" if errors else "nothing was written",
            "ratio": rounds.median_ratio(times["tilec"], times["triton"]),
            "us": {who: statistics.median(samples) for who, samples in times.items()},
            "registers": [variant.registers, getattr(their_kernel, "n_regs", 0)],
            "spill_bytes": [variant.spill_bytes, 4 * getattr(their_kernel, "n_spills", 0)],
            "shared_bytes": [variant.shared_bytes, their_kernel.metadata.shared if their_kernel else 0],
            "grid": saved.grid,
            "options": saved.options,
            "args": [
                f"{value.dtype}{[*value.shape]}" if torch.is_tensor(value) else str(value) for value in saved.args
            ],
        }


def record_layers(options: argparse.Namespace) -> None:
    names = {entry["name"] for entry in libraries.real_set()}
    layers = [layer for layer in LAYERS if any(word in layer.name for word in options.layer or [""])]
    for layer, outcome in run_isolated(layers, lambda: Recorder(options, names).record, 150, options.processes):
        if isinstance(outcome, Failure):
            print(f"{layer.name} stopped early, in {outcome.doing or 'Triton'}: {outcome.cause[:300]}", flush=True)


def describe(name: str, result: dict[str, Any]) -> str:
    name = name.removeprefix("liger_kernel.ops.").removeprefix("fla.").replace("ops.", "")[-64:]
    if "failure" in result:
        return f"{name} FAILED in {result['failure'][:240]}"
    registers, spilt = ("/".join(map(str, result[key])) for key in ("registers", "spill_bytes"))
    verdict = "" if result["matches"] else f" DIFFERS: {result['error']}"
    spills = f" spilt {spilt}" if any(result["spill_bytes"]) else ""
    times = f"{result['us']['tilec']:.1f}/{result['us']['triton']:.1f} us"
    return f"{result['ratio']:.2f} {name} {times} regs {registers}{spills}{verdict}"


def replay_launches(options: argparse.Namespace) -> dict[str, dict[str, Any]]:
    files = saved_files(options.launches)
    names = {files[name]: name for name in sorted(files) if any(word in name for word in options.kernel or [""])}
    results = {}
    for path, outcome in run_isolated(list(names), lambda: Replayer(options).replay, options.step_seconds):
        if isinstance(outcome, Failure):
            outcome = {"failure": f"{outcome.doing}: {outcome.cause}"}
        results[names[path]] = outcome
        if options.json:
            options.json.write_text(json.dumps({"version": 1, "kernels": results}, default=str))
    return results


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, parents=[BUILD_OPTION])
    parser.add_argument("--option", choices=FLAGS, help="compile with this option of tilec's")
    parser.add_argument("--layer", action="append", help="drive only layers whose name holds this; may be repeated")
    parser.add_argument("--kernel", action="append", help="replay only kernels whose name holds this; likewise")
    parser.add_argument("--launches", type=Path, help="keep the launches in this folder, or reuse those that it has")
    parser.add_argument("--json", type=Path, help="write every figure here, after each kernel")
    parser.add_argument("--processes", type=int, default=processors())
    parser.add_argument("--step-seconds", type=float, default=30, help="past this, a kernel has hung")
    parser.add_argument("--rehearse", action="store_true", help="small sizes, the simulator against the reference")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    warnings.simplefilter("ignore")
    os.environ["FLA_CACHE_RESULTS"] = "0"  # the tuner's made-up times must not be kept
    torch.set_num_threads(1)
    for package in libraries.REQUIREMENTS:
        libraries.locate(package)
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        options.launches = options.launches or Path(scratch)
        options.launches.mkdir(parents=True, exist_ok=True)
        if options.layer or not saved_files(options.launches):
            record_layers(options)
        print(f"{len(saved_files(options.launches))} launches saved in {time.monotonic() - start:.0f} s", flush=True)
        results = replay_launches(options)
    for name, result in sorted(results.items(), key=lambda item: (not item[1].get("matches"), item[1].get("ratio", 0))):
        print(describe(name, result))
    ratios = [result["ratio"] for result in results.values() if result.get("matches")]
    peer = "the reference interpreter" if options.rehearse else "Triton"
    print(f"{len(ratios)} of {len(results)} kernels match {peer}'s results; {time.monotonic() - start:.0f} s")
    if ratios and not options.rehearse:
        mean = statistics.geometric_mean(ratios)
        print(f"tilec's time over Triton's: geometric mean {mean:.3f}, at most {max(ratios):.2f}")
    return int(not ratios or len(ratios) < len(results))


if __name__ == "__main__":
    sys.exit(main())
