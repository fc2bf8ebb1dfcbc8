"""Serves a rival to `tilec bench`, over the JSON lines that docs/benchmarking.md describes.

  tilec bench examples/matmul.tile --against 'Triton=| python bench/provide.py triton'

triton                  compiles, tunes and runs the same kernels
eager FILE:FUNCTION     a PyTorch function, which takes arguments by name and returns a dict of outputs
compile FILE:FUNCTION   the same under torch.compile
numpy FILE:FUNCTION     the same in NumPy; it checks, and is not timed
cutlass                 c = a @ b in tf32, all row-major, on Hopper
"""

import argparse
import contextlib
import ctypes
import importlib

from providers.protocol import Missing, Provider, Task, serve

MODULES = dict(
    triton="with_triton", eager="with_torch", compile="with_torch", numpy="with_numpy", cutlass="with_cutlass"
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("kind", choices=MODULES)
    parser.add_argument("function", nargs="?", metavar="FILE:FUNCTION")
    options = parser.parse_args()
    if (options.kind in ("triton", "cutlass")) != (options.function is None):
        parser.error(f"{options.kind} takes {'no' if options.function else 'a'} FILE:FUNCTION")
    module = f"providers.{MODULES[options.kind]}"
    # PyTorch takes seconds to load. It does so while tilec starts, and only where it may be of use.
    with contextlib.suppress(OSError, ImportError):
        ctypes.CDLL("libcuda.so.1")
        importlib.import_module(module)

    def prepare(task: Task) -> Provider:
        if options.kind != "numpy" and task.device != "cuda" and not task.is_rehearsal:
            raise Missing("it needs a GPU")
        provider: Provider = importlib.import_module(module).prepare(task, options)
        return provider

    serve(prepare)


if __name__ == "__main__":
    main()
