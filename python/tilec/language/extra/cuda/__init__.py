"""What only NVIDIA's GPUs have."""

from tilec._builtins import builtin_lookup
from tilec.language.extra.cuda import libdevice

__all__ = ["libdevice"]
__getattr__ = builtin_lookup(globals())
