"""Random numbers."""

from typing import TYPE_CHECKING

from tilec._builtins import builtin_lookup

if TYPE_CHECKING:
    from tilec.language._functions import *  # noqa: F403
else:
    __getattr__, __dir__ = builtin_lookup(globals())
