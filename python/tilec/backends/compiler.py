"""The target, as `compile` takes it."""

from tilec._devices import GPUTarget

__all__ = ["GPUTarget"]
