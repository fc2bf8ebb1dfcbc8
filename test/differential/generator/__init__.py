"""Seeded random kernels whose every result is exact, so that any difference between two devices is a fault.

Floats only ever hold whole numbers, and each variable carries a bound on its magnitude. Before a sum could outgrow
its type's digits, an operand is wrapped into a small range. So no order of summation, fusion or tf32 rounding changes
a value. The kernels stay within what Triton defines, once `keep_order` is a barrier.

The generator is one object in layers: writer, indices, addresses, accesses, dots, expressions, in_place, kernels.
Each may ask the top for a `value`.
"""

from .accesses import DISAGREEMENTS
from .kernels import Kernels
from .writer import HAZARDS, Settings

__all__ = ["DISAGREEMENTS", "HAZARDS", "Settings", "generate"]


def generate(seed, settings: Settings):
    """The text of a kernel file that carries its own launch."""
    return Kernels(seed, settings).kernel()
