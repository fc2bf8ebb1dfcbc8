"""Kernels, their wrappers and the driver, under the names that they have in `triton.runtime`."""

from tilec._arrays import MockTensor, TensorWrapper, reinterpret
from tilec.errors import OutOfResources
from tilec.runtime import driver
from tilec.runtime.autotuner import Autotuner, Config, Heuristics, autotune, heuristics
from tilec.runtime.jit import JITFunction, KernelInterface

__all__ = [
    "Autotuner",
    "Config",
    "Heuristics",
    "JITFunction",
    "KernelInterface",
    "MockTensor",
    "OutOfResources",
    "TensorWrapper",
    "autotune",
    "driver",
    "heuristics",
    "reinterpret",
]
