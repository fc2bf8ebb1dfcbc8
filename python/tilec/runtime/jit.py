"""@jit, and what a launch gives back."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any, NoReturn, TypeVar, overload

from tilec import _core
from tilec._arrays import MockTensor
from tilec._program import Host
from tilec._sources import Source
from tilec._types import is_array_dtype
from tilec.errors import CompilationError, new_error
from tilec.runtime.driver import GPUTarget

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Launch options besides num_warps, num_stages and num_ctas, which the launch path reads itself.
_OPTION_FLAGS = {
    "debug": _core.FLAG_DEBUG,
    "launch_cooperative_grid": _core.FLAG_COOPERATIVE,
    "launch_pdl": _core.DEPENDENT_LAUNCH,
    "line_info": _core.LINE_INFO,
}
_HINT_OPTIONS = {"maxnreg", "ptx_version", "ptx_options", "sanitize_overflow", "instrumentation_mode"}
# These would change results, so only the value that tilec works by is taken.
_FIXED_OPTIONS = {
    "enable_fp_fusion": True,
    "enable_reflect_ftz": True,
    "default_dot_input_precision": "tf32",
    "ir_override": None,
    "extern_libs": None,
}


class KernelInterface:
    """What can be launched: `kernel[grid](...)`. The grid is a tuple, or a function of the arguments by name."""

    arg_names: list[str]

    def run(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError

    def __getitem__(self, grid: Any) -> Callable[..., Any]:
        return partial(self.run, grid=grid, warmup=False)

    def warmup(self, *args: Any, grid: Any, **kwargs: Any) -> Any:
        """Compiles without launching. A dtype of PyTorch or NumPy may stand for an array."""
        stand_ins = (MockTensor(value) if is_array_dtype(value) else value for value in args)
        return self.run(*stand_ins, grid=grid, warmup=True, **kwargs)


class Launcher(_core.Kernel):
    """Launches a JITFunction, ours or Triton's."""

    def __init__(self, owner: Any) -> None:
        self._owner = owner
        parameters = owner.signature.parameters.values()
        defaults = tuple(NotImplemented if each.default is each.empty else each.default for each in parameters)
        super().__init__(owner.__name__, tuple(owner.arg_names), defaults, owner.pre_run_hooks)

    def _load(self, is_debug: bool) -> _core.Program:
        owner = self._owner
        is_debug = is_debug or bool(owner.debug) or os.environ.get("TRITON_DEBUG") == "1"
        lists = (
            f"{name}={list(getattr(owner, name))!r}" for name in ("do_not_specialize", "do_not_specialize_on_alignment")
        )
        return Host(owner, partial(CompiledKernel, self)).load(f"{', '.join(lists)}, debug={is_debug}")

    def _flags_for(self, option: str, value: Any) -> int:
        if option in _OPTION_FLAGS:
            return _OPTION_FLAGS[option] if value else 0
        if option not in _HINT_OPTIONS and option not in _FIXED_OPTIONS:
            raise TypeError(f"{self._owner.__name__}() has no parameter {option!r}, and that is no launch option")
        if option in _FIXED_OPTIONS and value != _FIXED_OPTIONS[option]:
            raise new_error(CompilationError, f"tilec cannot compile with {option}={value!r}")
        return 0


class JITFunction(Launcher, KernelInterface):
    """A kernel, or a function that kernels call. `repr`, `launch_metadata`, `noinline` and `version` have no effect."""

    def __init__(
        self,
        fn: Callable[..., Any],
        version: Any = None,
        do_not_specialize: Iterable[int | str] | None = None,
        do_not_specialize_on_alignment: Iterable[int | str] | None = None,
        debug: bool | None = None,
        noinline: bool | None = None,
        repr: Any = None,
        launch_metadata: Any = None,
    ) -> None:
        import inspect

        self.fn = inspect.unwrap(fn)
        try:
            self._source = Source.of(self.fn)
        except OSError as error:
            raise ValueError(f"@jit needs a function's source, from a file or a notebook's cell: {error}") from None
        self.signature = inspect.signature(fn)
        self.arg_names = list(self.signature.parameters)
        self.do_not_specialize = list(do_not_specialize or ())
        self.do_not_specialize_on_alignment = list(do_not_specialize_on_alignment or ())
        self.debug = debug
        self.pre_run_hooks: list[Callable[..., object]] = []
        self.__name__, self.__qualname__ = fn.__name__, fn.__qualname__
        self.__module__, self.__doc__ = fn.__module__, fn.__doc__
        super().__init__(self)

    @property
    def src(self) -> str:
        return self._source.text

    def add_pre_run_hook(self, hook: Callable[..., object]) -> None:
        self.pre_run_hooks.append(hook)

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise RuntimeError(f"only kernels can call `{self.__name__}`; to launch it, write {self.__name__}[grid](...)")

    def __repr__(self) -> str:
        return f"JITFunction({self.__module__}:{self.__qualname__})"


@overload
def jit(fn: Callable[..., Any], /) -> JITFunction: ...
@overload
def jit(**options: Any) -> Callable[[Callable[..., Any]], JITFunction]: ...
def jit(fn: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Marks a function as written in the kernel language. The options are those of JITFunction."""
    return partial(JITFunction, **options) if fn is None else JITFunction(fn, **options)


def constexpr_function(fn: _Function) -> _Function:
    """Kernels may call any plain function on constants, so this changes nothing."""
    return fn


class _Stages(Mapping[str, Any]):
    """Each is made when it is first asked for. Triton's names lead to the nearest of tilec's stages."""

    _NUMBERS = {
        **dict.fromkeys(("ir", "ttir"), _core.STAGE_IR),
        **dict.fromkeys(("layouts", "ttgir"), _core.STAGE_LAYOUTS),
        "explanation": _core.STAGE_EXPLANATION,
        "llir": _core.STAGE_LLVM,
        "ptx": _core.STAGE_PTX,
        "cubin": _core.STAGE_CUBIN,
    }

    def __init__(self, make: Callable[[int], bytes]) -> None:
        self._make = make

    def __getitem__(self, name: str) -> Any:
        made = self._make(self._NUMBERS[name])
        return made if name == "cubin" else made.decode(errors="replace")

    def __contains__(self, name: object) -> bool:
        return name in self._NUMBERS

    def __iter__(self) -> Iterator[str]:
        return iter(self._NUMBERS)

    def __len__(self) -> int:
        return len(self._NUMBERS)


class CompiledKernel:
    """One variant of a kernel, as a launch or `warmup` gives it."""

    def __init__(self, launcher: Launcher, program: _core.Program, variant: object, place: int) -> None:
        self._launcher, self._program, self._variant = launcher, program, variant
        self.is_simulated = place == _core.ON_CPU
        self.asm: Mapping[str, Any] = _Stages(partial(program.stage, variant))
        described = program.describe(variant)
        self.metadata = SimpleNamespace(**described, num_ctas=1, target=GPUTarget("cuda", described["sm"], 32))
        self.name: str = described["name"]

    @cached_property
    def n_regs(self) -> int:
        """With no GPU, this and `n_spills` need ptxas."""
        return self._program.registers(self._variant)[0]

    @cached_property
    def n_spills(self) -> int:
        """In words of four bytes."""
        return self._program.registers(self._variant)[1] // 4

    def _init_handles(self) -> None:
        """Triton's programs call this before they read `n_regs`. The code is loaded already."""

    def __getitem__(self, grid: Any) -> Callable[..., Any]:
        """Launches with this variant's warps and stages. It takes every argument, constants too."""
        names = self._launcher._owner.arg_names
        options = {name: getattr(self.metadata, name) for name in ("num_warps", "num_stages")}
        return lambda *args, **kwargs: self._launcher[grid](**{**options, **dict(zip(names, args)), **kwargs})
