"""The functions that are themselves written in the language."""

from tilec._builtins import builtin_lookup

__getattr__ = builtin_lookup(globals())
