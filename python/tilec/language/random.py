"""Random numbers."""

from tilec._program import builtin_lookup

__getattr__ = builtin_lookup(globals())
