"""Launch options, keywords of @jit, and Triton's knobs and environment variables.

Each takes effect; or is refused, if it could change a result; or is named once in a warning.
"""

from __future__ import annotations

import os
import sys
from typing import Any, NamedTuple

from tilec import _core, _variables
from tilec._devices import arch_number
from tilec._watches import Watch, watch_contents, watch_item
from tilec.errors import CompilationError, new_error, warn

# Launch options besides num_warps and num_stages, which the launch path reads itself.
_OPTION_FLAGS = {
    "launch_cooperative_grid": _core.FLAG_COOPERATIVE,
    "launch_pdl": _core.DEPENDENT_LAUNCH,
    "line_info": _core.LINE_INFO,
}
# These cannot change a result. Each has the values that ask for nothing, besides None.
_IDLE_OPTIONS = {
    "instrumentation_mode": ("",),
    "maxnreg": (),
    "num_ctas": (1,),
    "ptx_version": (),
    "sanitize_overflow": (False,),
}
# These can, so only the values that tilec works by are taken, besides None.
_FIXED_OPTIONS = {
    "default_dot_input_precision": ("tf32",),
    "enable_fp_fusion": (True,),
    "enable_reflect_ftz": (True,),
    "extern_libs": ({},),
    "ir_override": (),
    "ptx_options": ("",),
}
# Keywords of @jit that have no effect, by the attributes that hold them.
_IDLE_KEYWORDS = {"noinline": "noinline", "_repr": "repr", "launch_metadata": "launch_metadata", "version": "version"}

# Variables that could change a result, each with its knob. Those in the second table are refused when they are set.
_FOLLOWED = {
    "TRITON_DEBUG": ("runtime", "debug"),
    "TRITON_DEFAULT_FP_FUSION": ("language", "default_fp_fusion"),
    "TRITON_F32_DEFAULT": ("language", "fp32_default"),
    "TRITON_OVERRIDE_ARCH": ("runtime", "override_arch"),
}
_REFUSED = {
    "PTXAS_OPTIONS": ("nvidia", "ptxas_options"),
    "TRITON_KERNEL_OVERRIDE": ("compilation", "override"),
    "TRITON_LIBDEVICE_PATH": ("nvidia", "libdevice_path"),
}
_REFUSED_HOOKS = ("add_stages_inspection_hook", "jit_cache_hook")
# The last two say where Triton keeps files of its own, as it goes on doing for PyTorch, which sets the first itself.
_HEEDED_VARIABLES = {
    *_FOLLOWED,
    "TRITON_CACHE_AUTOTUNING",
    "TRITON_PRINT_AUTOTUNING",
    "TRITON_CACHE_DIR",
    "TRITON_HOME",
}
_UNPREFIXED_VARIABLES = ("DISABLE_LLVM_OPT", "DISABLE_PTXAS_OPT", "LLVM_IR_ENABLE_DUMP", "MLIR_ENABLE_DUMP")
_KNOB_GROUPS = ("compilation", "language", "nvidia", "runtime")

_named: set[str] = set()


def name_once(what: str) -> None:
    if what not in _named:
        _named.add(what)
        warn(f"{what} has no effect under tilec")


def _refusal(what: str) -> Exception:
    return new_error(CompilationError, f"tilec cannot compile with {what}, which could change results")


class Effect(NamedTuple):
    """What a launch option adds to the request. Zero adds nothing."""

    flags: int = 0
    sm: int = 0


_NO_EFFECT = Effect()


def effect_of(kernel_name: str, option: str, value: Any) -> Effect:
    if option == "debug":
        return Effect(_core.FLAG_DEBUG if value else _core.FLAG_NO_DEBUG)
    if option == "arch":
        return Effect(sm=arch_number(value)) if value else _NO_EFFECT
    if option in _OPTION_FLAGS:
        return Effect(_OPTION_FLAGS[option]) if value else _NO_EFFECT
    if option not in _IDLE_OPTIONS and option not in _FIXED_OPTIONS:
        raise TypeError(f"{kernel_name}() has no parameter {option!r}, and that is no launch option")
    if value is not None and option in _FIXED_OPTIONS and value not in _FIXED_OPTIONS[option]:
        raise _refusal(f"{option}={value!r}")
    if value is not None and option in _IDLE_OPTIONS and value not in _IDLE_OPTIONS[option]:
        name_once(f"the launch option `{option}`")
    return _NO_EFFECT


class Basis(NamedTuple):
    """All that a kernel's code rests on, but for its arguments and what it asks."""

    text: str
    specialisation: str  # as keywords of @jit
    is_debug_by_default: bool
    is_always_debug: bool
    dot_precision: str | None
    sm: int


def _is_off(value: object) -> bool:
    return not value or str(value).lower() in ("0", "false", "off", "no", "n")


def _name_idle_hooks(knobs: Any, watches: list[Watch]) -> None:
    hooks = {name: getattr(knobs.runtime, name) for name in dir(knobs.runtime) if name.endswith("_hook")}
    for name, hook in hooks.items():
        calls = getattr(hook, "calls", hook)
        if isinstance(calls, list):
            watches.append(watch_contents(calls))
        if calls and name in _REFUSED_HOOKS:
            raise _refusal(f"triton.knobs.runtime.{name}")
        if calls:
            name_once(f"triton.knobs.runtime.{name}")
    for name in ("listener", "instrumentation_mode"):
        if getattr(knobs.compilation, name, None):
            name_once(f"triton.knobs.compilation.{name}")


def _read_variables(watches: list[Watch]) -> dict[str, Any]:
    """A knob that the program has set wins over its variable, as in Triton."""
    knobs, values = sys.modules.get("triton.knobs"), {}
    assigned: dict[str, dict[str, Any]] = {
        group: vars(getattr(knobs, group)) if knobs else {} for group in _KNOB_GROUPS
    }
    environment = os.environ._data  # type: ignore[attr-defined]  # a plain dict, which the launch path reads quickly
    watches.append((_core.WATCH_SIZE, environment, None, len(environment)))
    for variable, (group, knob) in (_FOLLOWED | _REFUSED).items():
        if variable in _FOLLOWED or variable in os.environ:
            watches.append(watch_item(environment, os.fsencode(variable)))
        values[variable] = assigned[group].get(knob, os.environ.get(variable))
    if knobs:
        watches += map(watch_contents, assigned.values())
        _name_idle_hooks(knobs, watches)
    return values


def basis_of(kernel: Any) -> tuple[Basis, list[Watch]]:
    watches = [watch_item(vars(kernel), name) for name in ("_src", "debug")]
    values = _read_variables(watches)
    refused = [variable for variable in _REFUSED if not _is_off(values[variable])]
    if values["TRITON_DEFAULT_FP_FUSION"] is not None and _is_off(values["TRITON_DEFAULT_FP_FUSION"]):
        refused.append("TRITON_DEFAULT_FP_FUSION")
    if refused:
        raise _refusal(f"{refused[0]}={values[refused[0]]}")
    for variable, value in os.environ.items():
        is_tritons = variable.startswith("TRITON_") or variable in _UNPREFIXED_VARIABLES
        if is_tritons and not _is_off(value) and variable not in _HEEDED_VARIABLES:
            name_once(variable)
    for attribute, keyword in _IDLE_KEYWORDS.items():
        if getattr(kernel, attribute, None):
            name_once(f"@jit's `{keyword}`")
    lists = ("do_not_specialize", "do_not_specialize_on_alignment")
    specialisation = ", ".join(f"{name}={list(getattr(kernel, name))!r}" for name in lists)
    precision = values["TRITON_F32_DEFAULT"] or None
    watches.append(watch_item(os.environ._data, os.fsencode(_variables.ARCH)))  # type: ignore[attr-defined]
    sm = arch_number(os.environ.get(_variables.ARCH) or values["TRITON_OVERRIDE_ARCH"])
    is_always_debug = not _is_off(values["TRITON_DEBUG"])
    return Basis(kernel.src, specialisation, bool(kernel.debug), is_always_debug, precision, sm), watches


def compile_options(basis: Basis, mode: int) -> tuple[str, tuple[str, ...]]:
    """The keywords of @jit, and the compiler's definitions. A launch's `debug` overrides the decorator's."""
    is_debug = bool(mode & _core.FLAG_DEBUG) or (basis.is_debug_by_default and not mode & _core.FLAG_NO_DEBUG)
    defines = (f"TRITON_DEBUG={basis.is_always_debug}", f"TRITON_F32_DEFAULT={basis.dot_precision!r}")
    return f"{basis.specialisation}, debug={is_debug}", defines
