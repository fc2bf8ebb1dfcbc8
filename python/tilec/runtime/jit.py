"""@jit, and what a launch gives back."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property, partial
from itertools import compress
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar, overload

from tilec import _core, _variables
from tilec._arrays import MockTensor
from tilec._devices import GPUTarget
from tilec._settings import name_once
from tilec._types import is_array_dtype

if TYPE_CHECKING:
    from tilec._snapshots import Outlook

_Function = TypeVar("_Function", bound=Callable[..., Any])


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
        from tilec._snapshots import Snapshots  # which a program that has no kernel need not load

        self._owner = owner
        # The launch path calls this at first, and whenever a watch of the latest snapshot has failed.
        self._look = Snapshots(owner, partial(CompiledKernel, self)).look
        parameters = owner.signature.parameters.values()
        defaults = tuple(NotImplemented if each.default is each.empty else each.default for each in parameters)
        super().__init__(owner.__name__, tuple(owner.arg_names), defaults, owner.pre_run_hooks)


class JITFunction(Launcher, KernelInterface):
    """A kernel, or a function that kernels call."""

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

        from tilec._sources import definition_in

        self.fn = inspect.unwrap(fn)
        try:
            self.raw_src, self.starting_line_number = inspect.getsourcelines(self.fn.__code__)
            self._src = definition_in(self.raw_src, self.fn.__code__.co_name)
        except OSError as error:
            raise ValueError(f"@jit needs a function's source, from a file or a notebook's cell: {error}") from None
        self.signature = inspect.signature(fn)
        self.arg_names = list(self.signature.parameters)
        self.do_not_specialize = list(do_not_specialize or ())
        self.do_not_specialize_on_alignment = list(do_not_specialize_on_alignment or ())
        self.debug, self.noinline, self.version = debug, noinline, version
        self._repr, self.launch_metadata = repr, launch_metadata
        self.pre_run_hooks: list[Callable[..., object]] = []
        self.__name__, self.__qualname__ = fn.__name__, fn.__qualname__
        self.__module__, self.__doc__ = fn.__module__, fn.__doc__
        super().__init__(self)

    @property
    def src(self) -> str:
        return self._src

    def _unsafe_update_src(self, new_src: str) -> None:
        """Replaces the text, from the `def` on. The parameters must stay the same."""
        self._src = new_src

    def __copy__(self) -> JITFunction:
        return self

    def __deepcopy__(self, _: object) -> JITFunction:
        """As with any function."""
        return self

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

    def __init__(
        self,
        launcher: Launcher,
        outlook: Outlook,
        program: _core.Program,
        variant: object,
        place: int,
        flags: int,
        arguments: dict[str, Any],
    ) -> None:
        self._launcher, self._program, self._variant, self._flags = launcher, program, variant, flags
        self._constants = dict(compress(arguments.items(), outlook.are_constant))
        self._outlook = outlook
        self.is_simulated = place == _core.ON_CPU
        if not self.is_simulated and _variables.is_set(_variables.SANITIZE):
            name_once("on arrays in a GPU's memory, --sanitize")
        self.asm: Mapping[str, Any] = _Stages(partial(program.stage, variant))

    @cached_property
    def metadata(self) -> SimpleNamespace:
        described = self._program.describe(self._variant)
        return SimpleNamespace(**described, num_ctas=1, target=GPUTarget("cuda", described["sm"], 32))

    @cached_property
    def name(self) -> str:
        return str(self.metadata.name)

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
        """Launches with this variant's options, constants and globals. As in Triton, constants that are passed do not
        count. Arguments that break what it assumes, such as their alignment, take a variant that suits them."""
        names = self._launcher._owner.arg_names
        run_time_names = [name for name in names if name not in self._constants]

        def launch(*args: Any, stream: int | None = None, **kwargs: Any) -> Any:
            if len(args) > len(names):
                raise TypeError(f"{self.name}() takes {len(names)} arguments, but {len(args)} were given")
            given = zip(run_time_names if len(args) == len(run_time_names) and not kwargs else names, args)
            pin = (grid, self._outlook, self._program, self._variant, self._flags, stream)
            return self._launcher._relaunch(pin, **{**dict(given), **kwargs, **self._constants})

        return launch
