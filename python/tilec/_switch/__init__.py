"""Sends the kernels of an unedited program through tilec, in this process and in those that it starts.

The switch's settings are environment variables, so that children inherit them. See startup/sitecustomize.py.
"""

from __future__ import annotations

import os
import sys

from tilec._variables import FALLBACK, INDUCTOR, REPLACE_TRITON, is_set, set_to

_STARTUP_FOLDER = os.path.join(os.path.dirname(__file__), "startup")


def _reach_children() -> None:
    """An installed wheel has a .pth file for this. Python reads none in a folder that is only on its path."""
    import site

    set_to(REPLACE_TRITON, True)
    sites = site.getsitepackages() + ([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])
    if any(os.path.exists(os.path.join(folder, "tilec.pth")) for folder in sites):
        return
    folders = os.environ["PYTHONPATH"].split(os.pathsep) if os.environ.get("PYTHONPATH") else []
    if _STARTUP_FOLDER not in folders:
        os.environ["PYTHONPATH"] = os.pathsep.join([_STARTUP_FOLDER, *folders])
    if _STARTUP_FOLDER not in sys.path:  # from which Inductor makes its workers' PYTHONPATH
        sys.path.insert(1, _STARTUP_FOLDER)


def replace_triton(*, fallback: bool | None = None, inductor: bool | None = None) -> None:
    """From now on every @triton.jit kernel but PyTorch's own runs through tilec, here and in child processes. Triton
    need not be installed.

    A kernel that tilec cannot compile raises. With `fallback` it goes to Triton, and each such launch is reported.
    With `inductor`, tilec also compiles what torch.compile generates.
    A keyword that is not given stays as it was, or as the environment has it.
    """
    from tilec._switch import beside, stand_in

    try:
        import triton
    except ModuleNotFoundError as error:
        if error.name != "triton":
            raise
        stand_in.install()
        triton = sys.modules["triton"]
    stands_in = hasattr(triton, "__stands_in__")
    if fallback and stands_in:
        raise ModuleNotFoundError("there is no Triton to fall back to", name="triton")
    if inductor and stands_in:
        raise ModuleNotFoundError(
            "torch.compile needs Triton to be installed, even where tilec compiles", name="triton"
        )
    for variable, is_on in ((FALLBACK, fallback), (INDUCTOR, inductor)):
        if is_on is not None:
            set_to(variable, is_on)
    _reach_children()
    if not stands_in:
        beside.switch_of(triton).set_modes(is_set(FALLBACK), is_set(INDUCTOR))
