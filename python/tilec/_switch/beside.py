"""The switch where Triton is installed.

Triton's own classes stay, so that libraries may subclass and inspect them; only their ways to launch are replaced.
torch.compile never takes those ways, since it calls Triton's compiler directly.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

from tilec import errors, testing
from tilec._devices import gpu_count, helper_target
from tilec._switch.stand_in import is_pytorch
from tilec.runtime import _tuning, autotuner, driver
from tilec.runtime.jit import Launcher


class Switch:
    def __init__(self, triton: Any) -> None:
        self.falls_back = False
        self.triton = triton
        self.triton_run, self.triton_with_grid = triton.JITFunction.run, triton.JITFunction.__getitem__
        self._replace_launches(triton.JITFunction)
        self._replace_tuning(triton.runtime.Autotuner)
        self._share_exceptions()
        self._replace_timer()
        self._tell_helpers_the_target()

    def launcher_of(self, kernel: Any) -> Launcher | None:
        """None for PyTorch's own kernels, which stay with Triton."""
        if "_tilec_launcher" not in vars(kernel):
            kernel._tilec_launcher = None if is_pytorch(kernel.__module__) else Launcher(kernel)
        return kernel._tilec_launcher  # type: ignore[no-any-return]

    def run(self, kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        launcher = self.launcher_of(kernel)
        try:
            if launcher:
                return launcher.run(*args, **kwargs)
        except (errors.CompilationError, errors.OutOfResources) as error:
            if not self.falls_back or isinstance(error, errors.CompileTimeAssertionFailure):
                raise
            reason = error.message.partition("\n")[0]
            print(f"tilec: {kernel.__name__} falls back to Triton: {reason}", file=sys.stderr)
        return self.triton_run(kernel, *args, **kwargs)

    def _replace_launches(self, function_class: Any) -> None:
        def run(kernel: Any, /, *args: Any, **kwargs: Any) -> Any:
            return self.run(kernel, args, kwargs)

        def with_grid(kernel: Any, grid: Any) -> Any:
            # Straight into C, unless something must see the launch: the fallback, or a `run` that someone has wrapped.
            launcher = getattr(kernel, "_tilec_launcher", None)
            if launcher and not self.falls_back and getattr(kernel.run, "__func__", None) is run:
                return launcher[grid]
            return self.triton_with_grid(kernel, grid)

        function_class.run, function_class.__getitem__ = run, with_grid

    def _replace_tuning(self, theirs: Any) -> None:
        their_run: Callable[..., Any] = theirs.run

        def run(tuner: Any, /, *args: Any, **kwargs: Any) -> Any:
            if "_tilec_run" not in vars(tuner):
                kernel = tuner
                while not isinstance(kernel, self.triton.JITFunction) and hasattr(kernel, "fn"):
                    kernel = kernel.fn
                is_ours = isinstance(kernel, self.triton.JITFunction) and self.launcher_of(kernel)
                tuner._tilec_run = autotuner.Autotuner.run if is_ours else their_run
            return tuner._tilec_run(tuner, *args, **kwargs)

        their_pruning: Callable[..., Any] = theirs.prune_configs

        # Triton 3.6 takes a fractional `top_k` to be a share of all configurations, and later ones of those left.
        def prune_configs(tuner: Any, kwargs: dict[str, Any]) -> Any:
            is_ours = tuner.perf_model and vars(tuner).get("_tilec_run") is autotuner.Autotuner.run
            return (autotuner.Autotuner.prune_configs if is_ours else their_pruning)(tuner, kwargs)

        theirs.run, theirs.prune_configs = run, prune_configs

    def _share_exceptions(self) -> None:
        theirs = self.triton.compiler.errors
        for ours, also in (
            (errors.OutOfResources, self.triton.OutOfResources),
            (errors.CompilationError, theirs.CompilationError),
            (errors.CompileTimeAssertionFailure, theirs.CompileTimeAssertionFailure),
        ):
            errors.RAISED_AS[ours] = type(ours.__name__, (ours, also), {"__module__": "tilec"})
        _tuning.UNUSABLE += [self.triton.OutOfResources, theirs.CompileTimeAssertionFailure]

    def _tell_helpers_the_target(self) -> None:
        """Triton's `target_info` asks its driver, which knows neither the simulator nor the device of the tensors."""
        target_info = self.triton.language.target_info
        their_driver = target_info.driver

        class Driver:
            @property
            def active(self) -> Any:
                return driver.active if helper_target.get() else their_driver.active

        target_info.driver = Driver()

    def _replace_timer(self) -> None:
        their_timer = self.triton.testing.do_bench

        # Triton's needs a GPU, but asking for one now would start CUDA before the program has chosen its devices.
        @wraps(their_timer)  # torch.compile reads the signature
        def do_bench(*args: Any, **kwargs: Any) -> Any:
            return (their_timer if gpu_count() else testing.do_bench)(*args, **kwargs)

        self.triton.testing.do_bench = do_bench


@cache
def switch_of(triton: Any) -> Switch:
    return Switch(triton)
