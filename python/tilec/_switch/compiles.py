"""Replaces Triton's ways to compile without a launch: `triton.compile`, and a jit function's own `compile`."""

from __future__ import annotations

import sys
from functools import partial, wraps
from typing import Any

from tilec._devices import current_target, target_of
from tilec._signatures import Declaration
from tilec._switch import inductor
from tilec._switch.launches import Launches, is_gluon
from tilec._switch.stand_in import is_pytorch
from tilec.compiler.compiler import compile_declared, precompile


def _is_called_by_tritons_run(depth: int) -> bool:
    """The fallback calls that, as do programs that kept it to compare with. It must stay Triton's throughout."""
    frame = sys._getframe(1)
    for _ in range(depth):
        frame = frame.f_back or frame
    return (frame.f_globals.get("__name__"), frame.f_code.co_name) == ("triton.runtime.jit", "run")


class Compiles:
    def __init__(self, triton: Any, launches: Launches) -> None:
        self.triton, self.triton_compile, self.launches = triton, triton.compile, launches
        self.takes_inductor = False
        self._replace_binder(triton.JITFunction)
        self._replace_compile()

    def compile(self, src: Any, target: Any = None, options: Any = None, **private: Any) -> Any:
        theirs = partial(self.triton_compile, src, target=target, options=options, **private)
        kernel = getattr(src, "fn", None)  # a file of Triton's own IR has none
        is_for_nvidia = target is None or target.backend in ("cuda", "cpu")
        if kernel is None or not is_for_nvidia or is_gluon(kernel):
            return theirs()
        if not is_pytorch(kernel.__module__):
            return self.launches.or_fall_back(kernel, partial(compile_declared, src, target, options), theirs)
        if self.takes_inductor and kernel.__module__.startswith("torch._inductor."):
            ours = partial(inductor.compile_for_inductor, self.triton, src, target, options)
            return self.launches.or_fall_back(kernel, ours, theirs)
        return theirs()

    def _compile_for_launch(self, src: Any, target: Any = None, options: Any = None, **private: Any) -> Any:
        """A jit function's own `compile`, by which `preload`, AsyncCompileMode and tuners compile ahead of a launch.
        That launch then finds the code in the disk cache, even if it is made in another process."""
        theirs = partial(self.triton_compile, src, target=target, options=options, **private)
        launcher = self.launches.launcher_of(src.fn)
        if not launcher or _is_called_by_tritons_run(depth=2):
            return theirs()
        ours = lambda: precompile(launcher, Declaration(src, as_launched=True).values(), target, options)
        return self.launches.or_fall_back(src.fn, ours, theirs)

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
            launcher = self.launches.launcher_of(kernel)
            if not launcher:
                return their_binder(kernel)
            target = target_of("cuda", current_target().arch)
            backend = compiler.make_backend(target)
            kernel.CompiledKernel, kernel.ASTSource = compiler.CompiledKernel, compiler.ASTSource
            kernel.compile = self._compile_for_launch
            cache = {} if _is_called_by_tritons_run(depth=1) else launcher._new_cache()
            return cache, {}, target, backend, binder_for(kernel.signature, kernel.params, backend)

        function_class.create_binder = create_binder
