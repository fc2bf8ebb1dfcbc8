"""Runs a launch on one of the library's devices, in this process."""

import importlib
import sys
import warnings

from launches import Buffer


def import_package(command):
    """The Python package of the build that the command belongs to."""
    sys.path.insert(0, str(command.with_name("python")))
    importlib.import_module("tilec.library")
    warnings.filterwarnings("ignore", category=UserWarning)  # the library's notes on generated kernels
    return sys.modules["tilec"]


def run(package, device, text, launch, sm=0):
    """The launch's block afterwards, and the code that ran: its layout IR and PTX."""
    block = device.array(launch.block)
    arguments = [
        block.part(each.offset, each.content.nbytes, each.type) if isinstance(each, Buffer) else each
        for each in launch.arguments
    ]
    kernel = device.load("kernel.tile", "kernel", text)
    variant = kernel.compile(arguments, launch.warps, launch.stages, sm=sm, flags=package.library.FLAGS["no-cache"])
    variant.launch(launch.grid, sanitize=device.kind == "sim")
    return block.read(), "" if device.kind == "ref" else variant.stage("layouts") + variant.stage("ptx")
