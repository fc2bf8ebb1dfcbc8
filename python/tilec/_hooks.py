"""Calls the hooks of `triton.knobs` and `tilec.knobs`.

A launch runs no Python while its kernel has no observers. Watches notice when a hook comes or goes, and the kernel's
list of observers is then made anew.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Literal

from tilec import _core
from tilec._settings import all_knobs
from tilec._watches import Watch, watch_contents

if TYPE_CHECKING:
    from tilec.runtime.compiled import CompiledKernel

Grid = tuple[int, int, int]
Sequel = Callable[[], object]
# Called before a launch with the compiled kernel, the arguments by name, the grid (None for a warm-up) and the stream.
# It may give False, which calls the launch off, or what is to be called after it.
Observer = Callable[["CompiledKernel", dict[str, Any], Grid | None, int], Sequel | Literal[False] | None]

_LAUNCH_HOOKS = ("launch_enter_hook", "launch_exit_hook")
_COMPILE_HOOKS = ("jit_cache_hook", "jit_post_compile_hook", "kernel_load_start_hook", "kernel_load_end_hook")


class VariantCache(dict[str, Any]):
    """In `device_caches`. It is made only once a program looks there, and an observer keeps it up from then on."""


def _hooks(name: str, group: str = "runtime") -> Iterator[Any]:
    """Those that are set. A chain counts only if it holds any."""
    for knobs in all_knobs():
        hook = getattr(getattr(knobs, group), name, None)
        if getattr(hook, "calls", hook):
            yield hook


def _call(name: str, *args: Any, **kwargs: Any) -> bool:
    """Whether any gave something true."""
    return any([hook(*args, **kwargs) for hook in _hooks(name)])


def _around_launch(
    compiled: CompiledKernel, arguments: dict[str, Any], grid: Grid | None, stream: int
) -> Sequel | None:
    if grid is None:
        return None
    metadata = compiled.launch_metadata(grid, stream, *arguments.values())
    _call("launch_enter_hook", metadata)
    return partial(_call, "launch_exit_hook", metadata)


def tell_listeners(compiled: CompiledKernel) -> None:
    for knobs in all_knobs():
        if listener := knobs.compilation.listener:
            described = compiled._described
            to_ptx, total = (round(1000 * described[name]) for name in ("to_ptx_ms", "compile_ms"))
            is_hit = described["is_from_disk"]
            stages = [] if is_hit else [("ptx", to_ptx), ("cubin", total - to_ptx)]
            times = knobs.CompileTimes(total if is_hit else 0, stages, 0)
            metadata = {**compiled.metadata._asdict(), "hash": compiled.hash}
            listener(src=compiled.src, metadata=metadata, metadata_group={}, times=times, cache_hit=is_hit)


def _specialization_data(name: str, compiled: CompiledKernel) -> str:
    """What Triton's `preload` reads."""
    import json

    def spelt(value: Any) -> Any:
        if type(value).__name__ == "constexpr":
            return {"constexpr": value.value}
        if type(value).__name__ == "JITFunction":
            return {"jit_function": f"{value.__module__}:{value.__qualname__}"}
        return str(value)

    src, target = compiled.src, compiled.metadata.target
    data = {"name": name, "signature": src.signature, "options": compiled.options, "key": compiled.key}
    data |= {"constant_keys": list(src.constants), "constant_vals": list(src.constants.values())}
    data |= {"attrs_keys": list(src.attrs), "attrs_vals": list(src.attrs.values())}
    data["target"] = {field: getattr(target, field) for field in ("backend", "arch", "warp_size")}
    return json.dumps(data, default=spelt)


def _compile_event(kernel: Any, compiled: CompiledKernel, device: int, is_warmup: bool) -> dict[str, Any]:
    """The keywords of the hooks that come before and after a compile."""
    src, module, name = compiled.src, kernel.__module__, kernel.__qualname__
    options = ", ".join(f"{option}={value}" for option, value in compiled.options.items())
    parameters = ", ".join(f"{parameter}: {kind}" for parameter, kind in src.signature.items())
    details = {"key": compiled.key, "signature": src.signature, "constants": src.constants, "configs": [src.attrs]}
    details |= {"device": device, "is_warmup": is_warmup, "extern_libs": (), **compiled.options}
    details["specialization_data"] = _specialization_data(f"{module}.{name}", compiled)
    return {
        "key": compiled.key,
        "repr": f"{name}[{options}]({parameters})",
        "fn": SimpleNamespace(module=module, name=name, jit_function=kernel),
        "compile": details,
        "is_manual_warmup": is_warmup,
        "already_compiled": False,
    }


def _announce(
    kernel: Any, compiled: CompiledKernel, _: object, grid: Grid | None, stream: int
) -> Literal[False] | None:
    """Enters a new variant in `device_caches`. Only a compile shows that one is new, so even the first hook is late."""
    device = max(compiled._place, 0)
    cache = kernel.device_caches[device][0]
    known = cache.get(compiled.key)
    if known is compiled:
        return None
    if known is None or known.hash != compiled.hash:
        has_hooks = any(_hooks("jit_cache_hook")) or any(_hooks("jit_post_compile_hook"))
        event = _compile_event(kernel, compiled, device, grid is None) if has_hooks else {}
        if _call("jit_cache_hook", **event):
            return False
        cache[compiled.key] = compiled
        tell_listeners(compiled)
        _call("jit_post_compile_hook", **event)
        if any(_hooks("kernel_load_start_hook")) or any(_hooks("kernel_load_end_hook")):
            _call("kernel_load_start_hook", None, None, compiled.name, {}, compiled.hash)
            _call("kernel_load_end_hook", compiled.module, compiled.function, compiled.name, {}, compiled.hash)
    cache[compiled.key] = compiled
    return None


def observers_of(kernel: Any, watches: list[Watch]) -> list[Observer]:
    """Adds the watches that notice when they would be others. Those on the knobs themselves are the basis's."""
    for knobs in all_knobs():
        chains = (getattr(knobs.runtime, name) for name in _LAUNCH_HOOKS + _COMPILE_HOOKS)
        watches += [watch_contents(chain.calls) for chain in chains if hasattr(chain, "calls")]
    observers: list[Observer] = []
    if (caches := kernel.device_caches) is not None:
        watches.append((_core.WATCH_SIZE, caches, None, len(caches)))
        is_looked_at = any(isinstance(entry[0], VariantCache) for entry in caches.values())
        if is_looked_at or any(any(_hooks(name)) for name in _COMPILE_HOOKS) or any(_hooks("listener", "compilation")):
            observers.append(partial(_announce, kernel))
    if any(any(_hooks(name)) for name in _LAUNCH_HOOKS):
        observers.append(_around_launch)
    return observers


def observe(observers: list[Observer], *launch: Any) -> list[Sequel] | None:
    """Gives what is to be called after the launch, or None if that is called off."""
    sequels = []
    for observer in observers:
        sequel = observer(*launch)
        if sequel is False:
            return None
        if sequel:
            sequels.append(sequel)
    return sequels
