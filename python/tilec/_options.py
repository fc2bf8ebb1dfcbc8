"""Launch options. Each takes effect; or is refused, if it could change a result; or is named once in a warning."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, NamedTuple

from tilec import _core
from tilec._devices import arch_number
from tilec.errors import CompilationError, name_once, new_error

# Launch options besides num_warps and num_stages, which the launch path reads itself.
_FLAGS_IF_TRUE = {
    "launch_cooperative_grid": _core.FLAG_COOPERATIVE,
    "launch_pdl": _core.DEPENDENT_LAUNCH,
    "line_info": _core.LINE_INFO,
}
_FLAGS_IF_FALSE = {
    "enable_fp_fusion": _core.NO_FP_FUSION,
    "enable_reflect_ftz": _core.KEEP_SUBNORMALS,
    "sanitize_overflow": _core.NO_OVERFLOW_CHECKS,
    "tensor_maps": _core.NO_TENSOR_MAPS,
}
_MOST_REGISTERS = 255  # that a thread can have; programs write 256 for no limit
# These cannot change a result. Each has the values that ask for nothing, besides None.
_IDLE_OPTIONS = {
    "clc": (False,),
    "fpsan_homomorphic_casts": (False,),
    "instrumentation_mode": ("",),
    "min_shared_mem": (),
    "num_ctas": (1,),
    "ptx_version": (),
    "sched4reg": (False,),
}
# These can, so only the values that tilec works by are taken, besides None.
_FIXED_OPTIONS = {
    "default_dot_input_precision": ("tf32",),
    "ir_override": (),
    "ptx_options": ("",),
}
# Triton's backend fills these in to describe the target, and libraries pass them back with the rest.
_DESCRIPTIONS = (
    "allowed_dot_input_precisions",
    "backend_name",
    "deprecated_fp8_dot_operand_dtypes",
    "max_num_imprecise_acc_default",
    "supported_fp8_dtypes",
    "warp_size",
)


def refusal(what: str) -> Exception:
    return new_error(CompilationError, f"tilec cannot compile with {what}, which could change results")


class Effect(NamedTuple):
    """What a launch option adds to the request. Zero adds nothing."""

    flags: int = 0
    sm: int = 0
    max_registers: int = 0


_NO_EFFECT = Effect()


def is_libdevice(path: object) -> bool:
    """Which is built in."""
    return os.path.basename(str(path)) == "libdevice.10.bc"


def _of_libraries(libraries: Any) -> Effect:
    for path in dict(libraries).values():
        if not is_libdevice(path):
            raise refusal(f"{path} in extern_libs")
    return _NO_EFFECT


def _by_truth(if_true: int, if_false: int) -> Callable[[Any], Effect]:
    effects = Effect(if_false), Effect(if_true)
    return lambda value: effects[bool(value)]


# What a value other than None does.
_EFFECTS: dict[str, Callable[[Any], Effect]] = {
    **{option: _by_truth(flag, 0) for option, flag in _FLAGS_IF_TRUE.items()},
    **{option: _by_truth(0, flag) for option, flag in _FLAGS_IF_FALSE.items()},
    "arch": lambda name: Effect(sm=arch_number(name)),
    "debug": _by_truth(_core.FLAG_DEBUG, _core.FLAG_NO_DEBUG),
    "enable_fp_fusion": _by_truth(_core.FLAG_FUSES, _core.NO_FP_FUSION),
    "extern_libs": _of_libraries,
    "maxnreg": lambda count: Effect(max_registers=min(count, _MOST_REGISTERS)),
}
_OPTIONS = {"num_warps", "num_stages", *_EFFECTS, *_IDLE_OPTIONS, *_FIXED_OPTIONS, *_DESCRIPTIONS}


def is_option(name: str) -> bool:
    return name in _OPTIONS


def effect_of(kernel_name: str, option: str, value: Any) -> Effect:
    if option not in _OPTIONS:
        raise TypeError(f"{kernel_name}() has no parameter {option!r}, and that is no launch option")
    if value is None:
        return _NO_EFFECT
    if option in _EFFECTS:
        return _EFFECTS[option](value)
    if option in _FIXED_OPTIONS and value not in _FIXED_OPTIONS[option]:
        raise refusal(f"{option}={value!r}")
    if option in _IDLE_OPTIONS and value not in _IDLE_OPTIONS[option]:
        name_once(f"the launch option `{option}`")
    return _NO_EFFECT


def options_of(is_debug: bool, flags: int, variant: dict[str, Any]) -> dict[str, Any]:
    """The launch options that ask for a variant, as Triton's metadata has them."""
    return {
        "num_warps": variant["num_warps"],
        "num_stages": variant["num_stages"],
        "num_ctas": 1,
        "arch": f"sm{variant['sm']}",
        "debug": is_debug,
        "maxnreg": variant["max_registers"] or None,
        **{option: bool(flags & flag) for option, flag in _FLAGS_IF_TRUE.items()},
        **{option: not flags & flag for option, flag in _FLAGS_IF_FALSE.items()},
    }
