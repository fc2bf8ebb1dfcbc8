# scripts/write_reference.py writes this file from the compiler's tables.

from tilec.language._functions import tensor

__all__: list[str] = ["gdc_launch_dependents", "gdc_wait", "globaltimer", "num_threads", "num_warps", "smid"]

def globaltimer() -> tensor:
    """The GPU's clock, in nanoseconds."""

def smid() -> tensor:
    """The number of the multiprocessor that runs this program."""

def num_warps() -> int:
    """The warps of a program, as a constant."""

def num_threads() -> int:
    """The threads of a program, as a constant."""

def gdc_wait() -> None:
    """Under a dependent launch, waits until the stream's previous kernel has finished."""

def gdc_launch_dependents() -> None:
    """Lets the stream's next kernel start, if that is a dependent launch."""
