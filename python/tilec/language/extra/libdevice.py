"""NVIDIA's libdevice."""

from typing import TYPE_CHECKING

from tilec._builtins import builtin_lookup

if TYPE_CHECKING:
    from tilec.language.extra._libdevice import *  # noqa: F403
else:
    __getattr__, __dir__ = builtin_lookup(globals())
