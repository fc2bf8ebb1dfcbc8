"""The one backend, for programs that count the active drivers of `triton.backends`."""

from typing import NamedTuple

from tilec.backends import compiler
from tilec.runtime.driver import Driver

__all__ = ["backends", "compiler"]


class Backend(NamedTuple):
    driver: type[Driver]


backends = {"nvidia": Backend(Driver)}
