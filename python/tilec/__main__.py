"""Runs a Python program with its @triton.jit kernels sent through tilec."""

import argparse
import os
import runpy
import sys

import tilec


def main() -> None:
    usage = "python -m tilec [--fallback] [--simulate] (SCRIPT | -m MODULE) [ARGUMENT ...]"
    parser = argparse.ArgumentParser(prog="python -m tilec", usage=usage, description=__doc__)
    parser.add_argument("--fallback", action="store_true", help="leave to Triton what tilec cannot compile, and say so")
    parser.add_argument("--simulate", action="store_true", help="run CPU arrays in the simulator, even beside a GPU")
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module, as `python -m` does")
    parser.add_argument("program", nargs=argparse.REMAINDER, help="the script or module, and its arguments")
    options = parser.parse_args()
    if not options.program:
        parser.error("name a script or a module")
    target = options.program[0]
    if not options.is_module and not os.path.exists(target):
        parser.error(f"there is no file {target}; for the compiler's own subcommands, run `tilec`")

    sys.argv[:] = options.program
    if not options.is_module and not getattr(sys.flags, "safe_path", False):
        sys.path[0] = os.path.dirname(os.path.realpath(target))
    if options.simulate:
        tilec.simulate()
    tilec.replace_triton(fallback=options.fallback)
    if options.is_module:
        runpy.run_module(target, run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(target, run_name="__main__")


if __name__ == "__main__":
    main()
