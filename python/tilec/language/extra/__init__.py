"""What is not in the language proper."""

from tilec.language.extra import cuda, libdevice

__all__ = ["cuda", "libdevice"]
