"""Times Triton's compiler for compile_time.py, in a process of its own so that several versions can take part.

Reads a suite's entry from each line of stdin, and answers with a line of JSON. Needs no GPU.
"""

import ast
import importlib
import json
import resource
import sys
from pathlib import Path
from typing import Any

import triton
from stand_in_gpu import stand_in_for_gpu
from suites import Entry
from tile_files import load_file
from triton.backends.compiler import GPUTarget


def source_of(entry: Entry) -> Any:
    module = importlib.import_module(entry["module"]) if "module" in entry else load_file(Path(entry["file"]))
    kernel = getattr(module, entry["kernel"])
    while not isinstance(kernel, triton.JITFunction):
        kernel = kernel.fn
    signature, constants, attributes = {}, {}, {}
    for index, parameter in enumerate(kernel.params):
        name, value = parameter.name, entry["args"][parameter.name]
        if not isinstance(value, str):
            signature[name], constants[name] = "constexpr", value
        elif value.startswith("'"):
            signature[name], constants[name] = "constexpr", ast.literal_eval(value)
        elif parameter.is_constexpr:
            signature[name], constants[name] = "constexpr", triton.language.str_to_ty(value, None)
        else:
            signature[name], _, divisor = value.partition(":")
            if divisor:
                attributes[(index,)] = [["tt.divisibility", int(divisor)]]
    return triton.compiler.ASTSource(kernel, signature, constants, attributes)


def compile_once(entry: Entry) -> dict[str, Any]:
    events = []
    triton.knobs.compilation.listener = lambda **event: events.append(event["times"])
    options = {key: entry[key] for key in ("num_warps", "num_stages")}
    options["ptx_version"] = 87  # Triton 3.6's default; a newer one may be too new for the ptxas that all share
    kernel = triton.compile(source_of(entry), target=GPUTarget("cuda", entry["capability"], 32), options=options)
    microseconds = dict(events[0].lowering_stages)
    to_cubin = events[0].ir_initialization + sum(microseconds.values())
    to_ptx = to_cubin - microseconds["cubin"]
    return {"to_ptx_ms": to_ptx / 1000, "to_cubin_ms": to_cubin / 1000, "ptx": kernel.asm["ptx"]}


def main() -> None:
    answers, sys.stdout = sys.stdout, sys.stderr
    triton.knobs.compilation.always_compile = True
    if "--libraries" in sys.argv:
        stand_in_for_gpu()
    for line in sys.stdin:
        try:
            answer = compile_once(json.loads(line))
        except Exception as error:
            answer = {"error": f"{type(error).__name__}: {error}"}
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
        print(
            json.dumps({**answer, "version": triton.__version__, "peak_memory_bytes": peak}), file=answers, flush=True
        )


if __name__ == "__main__":
    main()
