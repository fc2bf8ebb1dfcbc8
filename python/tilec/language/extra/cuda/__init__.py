"""What only NVIDIA's GPUs have."""

from typing import TYPE_CHECKING

from tilec._builtins import builtin_lookup
from tilec.language.extra.cuda import libdevice

__all__ = ["libdevice"]
if TYPE_CHECKING:
    from tilec.language.extra.cuda import _functions
    from tilec.language.extra.cuda._functions import *  # noqa: F403

    __all__ += _functions.__all__
else:
    __getattr__, __dir__ = builtin_lookup(globals())
