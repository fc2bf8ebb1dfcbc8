"""NVIDIA's libdevice."""

from tilec._builtins import builtin_lookup

__getattr__ = builtin_lookup(globals())
