"""Runs a Python program with its @triton.jit kernels sent through tilec."""

import argparse
import os
import runpy
import sys

import tilec
from tilec import _devices, _variables


def _prepare_recording(path: str, keeps_data: bool) -> None:
    """A file that cannot take a recording is refused before the program runs."""
    from tilec._suites.files import SuiteFile

    with SuiteFile(path).updated():
        os.environ[_variables.RECORD] = os.path.abspath(path)
    _variables.set_to(_variables.RECORD_DATA, keeps_data)


def main() -> None:
    usage = "python -m tilec [OPTION ...] (SCRIPT | -m MODULE) [ARGUMENT ...]"
    parser = argparse.ArgumentParser(prog="python -m tilec", usage=usage, description=__doc__)
    parser.add_argument("--fallback", action="store_true", help="leave to Triton what tilec cannot compile, and say so")
    parser.add_argument("--inductor", action="store_true", help="also compile the kernels of torch.compile")
    parser.add_argument("--simulate", action="store_true", help="run CPU arrays in the simulator, even beside a GPU")
    parser.add_argument(
        "--sanitize", action="store_true", help="simulate; find uninitialised reads and wrapped offsets"
    )
    parser.add_argument("--arch", help="the architecture to compile for, as sm_80; default: the GPU's, else sm_90a")
    parser.add_argument("--record", metavar="SUITE.json", help="add every launch to a suite, to tune, warm or bundle")
    parser.add_argument("--record-data", action="store_true", help="let the suite hold indices and lengths")
    parser.add_argument("-m", dest="is_module", action="store_true", help="run a module, as `python -m` does")
    parser.add_argument("program", nargs=argparse.REMAINDER, help="the script or module, and its arguments")
    options = parser.parse_args()
    if not options.program:
        parser.error("name a script or a module")
    target = options.program[0]
    if not options.is_module and not os.path.exists(target):
        parser.error(f"there is no file {target}; for the compiler's own subcommands, run `tilec`")

    if options.arch:
        try:
            _devices.arch_number(options.arch)
        except ValueError as error:
            parser.error(str(error))
        os.environ[_variables.ARCH] = options.arch
    for variable, is_asked in ((_variables.SIMULATE, options.simulate), (_variables.SANITIZE, options.sanitize)):
        if is_asked:
            _variables.set_to(variable, True)

    if options.record_data and not options.record:
        parser.error("--record-data needs --record")
    if options.record:
        try:
            _prepare_recording(options.record, options.record_data)
        except (OSError, ValueError) as error:
            parser.exit(1, f"tilec: cannot record: {error}\n")

    sys.argv[:] = options.program
    if not options.is_module and not getattr(sys.flags, "safe_path", False):
        sys.path[0] = os.path.dirname(os.path.realpath(target))
    tilec.replace_triton(fallback=options.fallback or None, inductor=options.inductor or None)
    if options.is_module:
        runpy.run_module(target, run_name="__main__", alter_sys=True)
    else:
        runpy.run_path(target, run_name="__main__")


if __name__ == "__main__":
    main()
