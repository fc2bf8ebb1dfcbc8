"""The switch where Triton is installed.

Triton's own classes stay, so that libraries may subclass and inspect them. Only their ways to launch and to compile are
replaced.
"""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache, partial, wraps
from typing import Any, TypeVar

from tilec import errors, testing
from tilec._devices import current_target, gpu_count, helper_target, target_of
from tilec._signatures import Declaration
from tilec._switch import inductor
from tilec._switch.stand_in import is_pytorch
from tilec.compiler.compiler import compile_declared, precompile
from tilec.runtime import _tuning, autotuner, driver
from tilec.runtime.jit import Launcher

_Result = TypeVar("_Result")


def _is_gluon(kernel: Any) -> bool:
    """Gluon is another language, which spells out Triton's own layouts."""
    if is_gluon := getattr(kernel, "is_gluon", bool)():
        errors.warn(f"tilec: {kernel.__name__} is written in Gluon, and stays with Triton")
    return is_gluon


def _replace_default_hooks(tuner: Any) -> None:
    """Triton's take only PyTorch's tensors, and before 3.7 no None."""
    ours: dict[str, Any] = {"pre_hook": autotuner.Autotuner._reset_and_save, "post_hook": autotuner.Autotuner._restore}
    tuner.restore_copies = {}
    for name, hook in ours.items():
        if getattr(getattr(tuner, name), "__module__", None) == "triton.runtime.autotuner":
            setattr(tuner, name, partial(hook, tuner))


class Switch:
    def __init__(self, triton: Any) -> None:
        self.falls_back = self.takes_inductor = False
        self.triton = triton
        self.triton_run, self.triton_with_grid = triton.JITFunction.run, triton.JITFunction.__getitem__
        self.triton_compile = triton.compile
        self._triton_run_code = getattr(self.triton_run, "__code__", None)
        self._replace_launches(triton.JITFunction)
        self._replace_binder(triton.JITFunction)
        self._replace_compile()
        self._replace_tuning(triton.runtime.Autotuner)
        self._share_exceptions()
        self._replace_timer()
        self._stand_in_for_a_driver()
        self._tell_helpers_the_target()
        inductor.tell_compilers_apart(triton)
        inductor.skip_misfits_quietly()

    def set_modes(self, falls_back: bool, takes_inductor: bool) -> None:
        changes_inductor = takes_inductor != self.takes_inductor or (takes_inductor and falls_back != self.falls_back)
        self.falls_back, self.takes_inductor = falls_back, takes_inductor
        if changes_inductor:
            inductor.forget_the_compiler()

    def launcher_of(self, kernel: Any) -> Launcher | None:
        """None for the kernels that stay with Triton: PyTorch's own, and Gluon's."""
        if "_tilec_launcher" not in vars(kernel):
            is_ours = not is_pytorch(kernel.__module__) and not _is_gluon(kernel)
            kernel._tilec_launcher = Launcher(kernel) if is_ours else None
            kernel.device_caches.default_factory = kernel.create_binder  # which may be from before the switch
        return kernel._tilec_launcher  # type: ignore[no-any-return]

    def _or_fall_back(self, kernel: Any, ours: Callable[[], _Result], theirs: Callable[[], _Result]) -> _Result:
        try:
            return ours()
        except (errors.CompilationError, errors.OutOfResources) as error:
            if not self.falls_back or isinstance(error, errors.CompileTimeAssertionFailure):
                raise
            reason = error.message.partition("\n")[0]
            print(f"tilec: {kernel.__name__} falls back to Triton: {reason}", file=sys.stderr)
        return theirs()

    def _is_called_by_tritons_run(self, depth: int) -> bool:
        """The fallback calls that, as do programs that kept it to compare with. It must stay Triton's."""
        frame = sys._getframe(1)
        for _ in range(depth):
            frame = frame.f_back or frame
        return frame.f_code is self._triton_run_code

    def _warm_up_asynchronously(self, kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Triton hands it to the program's executor, which calls the kernel's `compile`."""
        _ = kernel.device_caches[self.triton.runtime.driver.active.get_current_device()]  # so that the entry is ours
        return self.triton_run(kernel, *args, **kwargs)

    def run(self, kernel: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        launcher = self.launcher_of(kernel)
        if not launcher:
            return self.triton_run(kernel, *args, **kwargs)
        if kwargs.get("warmup") is True and self.triton.runtime._async_compile.active_mode.get():
            return self._warm_up_asynchronously(kernel, args, kwargs)
        if not self.falls_back:
            return launcher.run(*args, **kwargs)
        ours, theirs = partial(launcher.run, *args, **kwargs), partial(self.triton_run, kernel, *args, **kwargs)
        return self._or_fall_back(kernel, ours, theirs)

    def compile(self, src: Any, target: Any = None, options: Any = None, **private: Any) -> Any:
        theirs = partial(self.triton_compile, src, target=target, options=options, **private)
        kernel = getattr(src, "fn", None)  # a file of Triton's own IR has none
        is_for_nvidia = target is None or target.backend in ("cuda", "cpu")
        if kernel is None or not is_for_nvidia or _is_gluon(kernel):
            return theirs()
        if not is_pytorch(kernel.__module__):
            return self._or_fall_back(kernel, partial(compile_declared, src, target, options), theirs)
        if self.takes_inductor and kernel.__module__.startswith("torch._inductor."):
            ours = partial(inductor.compile_for_inductor, self.triton, src, target, options)
            return self._or_fall_back(kernel, ours, theirs)
        return theirs()

    def _compile_for_launch(self, src: Any, target: Any = None, options: Any = None, **private: Any) -> Any:
        """A jit function's own `compile`, by which `preload`, AsyncCompileMode and Helion compile ahead of a launch.
        That launch then finds the code in the disk cache, even if it is made in another process."""
        theirs = partial(self.triton_compile, src, target=target, options=options, **private)
        launcher = self.launcher_of(src.fn)
        if not launcher or self._is_called_by_tritons_run(depth=2):
            return theirs()
        ours = lambda: precompile(launcher, Declaration(src, as_launched=True).values(), target, options)
        return self._or_fall_back(src.fn, ours, theirs)

    def _replace_compile(self) -> None:
        @wraps(self.triton_compile)
        def compile(*args: Any, **kwargs: Any) -> Any:
            return self.compile(*args, **kwargs)

        for module in (self.triton, self.triton.compiler, self.triton.compiler.compiler):
            module.compile = compile

    def _replace_binder(self, function_class: Any) -> None:
        """Triton makes an entry of `device_caches` by this."""
        their_binder, compiler = function_class.create_binder, self.triton.compiler
        binder_for = sys.modules["triton.runtime.jit"].create_function_from_signature

        def create_binder(kernel: Any) -> Any:
            launcher = self.launcher_of(kernel)
            if not launcher:
                return their_binder(kernel)
            target = target_of("cuda", current_target().arch)
            backend = compiler.make_backend(target)
            kernel.CompiledKernel, kernel.ASTSource = compiler.CompiledKernel, compiler.ASTSource
            kernel.compile = self._compile_for_launch
            cache = {} if self._is_called_by_tritons_run(depth=1) else launcher._new_cache()
            return cache, {}, target, backend, binder_for(kernel.signature, kernel.params, backend)

        function_class.create_binder = create_binder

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
                if is_ours:
                    _replace_default_hooks(tuner)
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

    def _stand_in_for_a_driver(self) -> None:
        """Triton has none without a GPU, nor without PyTorch."""
        module, backends = sys.modules["triton.runtime.driver"], self.triton.backends.backends
        create_theirs = module._create_driver

        def create_driver() -> Any:
            return create_theirs() if any(each.driver.is_active() for each in backends.values()) else driver.active

        vars(module)["_create_driver"] = create_driver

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
