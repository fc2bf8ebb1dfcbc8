"""Helpers for the host."""

from tilec.tools import tensor_descriptor

__all__ = ["tensor_descriptor"]
