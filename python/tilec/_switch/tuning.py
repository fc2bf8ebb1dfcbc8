"""Gives Triton's Autotuner, and its subclasses, the library's tuner."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from tilec.runtime import autotuner


def _replace_default_hooks(tuner: Any) -> None:
    """Triton's take only PyTorch's tensors, and before 3.7 no None."""
    ours: dict[str, Any] = {"pre_hook": autotuner.Autotuner._reset_and_save, "post_hook": autotuner.Autotuner._restore}
    tuner.restore_copies = {}
    for name, hook in ours.items():
        if getattr(getattr(tuner, name), "__module__", None) == "triton.runtime.autotuner":
            setattr(tuner, name, partial(hook, tuner))


def replace_tuning(triton: Any, launcher_of: Callable[[Any], object]) -> None:
    theirs = triton.runtime.Autotuner
    their_run: Callable[..., Any] = theirs.run

    def run(tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
        if "_tilec_run" not in vars(tuner):
            kernel = tuner
            while not isinstance(kernel, triton.JITFunction) and hasattr(kernel, "fn"):
                kernel = kernel.fn
            is_ours = isinstance(kernel, triton.JITFunction) and launcher_of(kernel)
            tuner._tilec_run = autotuner.Autotuner.run if is_ours else their_run
            if is_ours:
                _replace_default_hooks(tuner)
        return tuner._tilec_run(tuner, *args, **kwargs)

    their_pruning: Callable[..., Any] = theirs.prune_configs

    # Triton 3.6 takes a fractional `top_k` to be a share of all configurations, and later ones of those left.
    def prune_configs(tuner: Any, kwargs: dict[str, Any]) -> Any:
        is_ours = tuner.perf_model and vars(tuner).get("_tilec_run") is autotuner.Autotuner.run
        return (autotuner.Autotuner.prune_configs if is_ours else their_pruning)(tuner, kwargs)

    theirs.run, theirs.prune_configs = run, prune_configs
