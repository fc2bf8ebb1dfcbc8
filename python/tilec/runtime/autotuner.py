"""@autotune and @heuristics.

The tuner's work is in functions that use only the attributes that Triton's Autotuner has too, so that replace_triton()
can give it to that class and its subclasses.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from tilec import _core, testing
from tilec._arrays import as_buffer
from tilec._devices import default_place
from tilec.errors import CompileTimeAssertionFailure, OutOfResources
from tilec.runtime.jit import KernelInterface

# A configuration that raises one of these is passed over.
UNUSABLE: list[type[Exception]] = [OutOfResources, CompileTimeAssertionFailure]

# Every configuration gets a glance, and the few fastest a proper look. In ms: warming up, then measuring.
_GLANCE, _LOOK, _FINALISTS = (0.2, 1.5), (2, 10), 4
_RECORD_VERSION = 1

_DTYPE_NAMES: dict[object, str] = {}
_SCALARS = frozenset((int, float, bool, str, type(None)))


class Config:
    """Values for some of a kernel's parameters and options. `pre_hook` gets all arguments by name before a launch."""

    def __init__(
        self,
        kwargs: dict[str, Any],
        num_warps: int | None = 4,
        num_stages: int | None = 3,
        num_ctas: int | None = 1,
        maxnreg: int | None = None,
        pre_hook: Callable[[dict[str, Any]], object] | None = None,
        ir_override: str | None = None,
    ) -> None:
        self.kwargs, self.num_warps, self.num_stages, self.num_ctas = kwargs, num_warps, num_stages, num_ctas
        self.maxnreg, self.pre_hook, self.ir_override = maxnreg, pre_hook, ir_override

    def all_kwargs(self) -> dict[str, Any]:
        values = dict(self.kwargs)
        for name in ("num_warps", "num_ctas", "num_stages", "maxnreg", "ir_override"):
            if (value := getattr(self, name)) is not None:
                values[name] = value
        return values

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Config) and (self.all_kwargs(), self.pre_hook) == (other.all_kwargs(), other.pre_hook)

    def __hash__(self) -> int:
        return hash((frozenset(self.all_kwargs()), self.num_warps, self.num_stages))

    def __repr__(self) -> str:
        return ", ".join(f"{name}: {value}" for name, value in self.all_kwargs().items())


class Heuristics(KernelInterface):
    def __init__(self, fn: Any, arg_names: list[str], values: Mapping[str, Callable[[dict[str, Any]], Any]]) -> None:
        self.fn, self.arg_names, self.values = fn, arg_names, values

    def run(self, *args: Any, **kwargs: Any) -> Any:
        named = dict(zip(self.arg_names, args), **kwargs)
        for name, heuristic in self.values.items():
            named[name] = kwargs[name] = heuristic(named)
        return self.fn.run(*args, **kwargs)


def heuristics(values: Mapping[str, Callable[[dict[str, Any]], Any]]) -> Callable[[Any], Heuristics]:
    """Computes some parameters, each by a function of the arguments by name."""
    return lambda fn: Heuristics(fn, fn.arg_names, values)


def _assign(array: Any, value: Any) -> None:
    # PyTorch refuses to change a leaf that asks for gradients, as an output under autograd may be.
    (array.detach() if hasattr(array, "detach") else array)[...] = value


class Autotuner(KernelInterface):
    def __init__(
        self,
        fn: Any,
        arg_names: list[str],
        configs: Sequence[Config],
        key: Sequence[str],
        reset_to_zero: Iterable[str] | None = None,
        restore_value: Iterable[str] | None = None,
        pre_hook: Callable[..., object] | None = None,
        post_hook: Callable[..., object] | None = None,
        prune_configs_by: Mapping[str, Any] | None = None,
        warmup: float | None = None,
        rep: float | None = None,
        use_cuda_graph: bool = False,
        do_bench: Callable[..., Any] | None = None,
        cache_results: bool = False,
    ) -> None:
        self.fn = self.base_fn = fn
        while hasattr(self.base_fn, "fn"):
            self.base_fn = self.base_fn.fn
        self.arg_names, self.configs, self.keys = arg_names, configs or [Config({})], key
        self.reset_to_zero, self.restore_value = list(reset_to_zero or ()), list(restore_value or ())
        self.user_defined_pre_hook, self.user_defined_post_hook = bool(pre_hook), bool(post_hook)
        self.pre_hook, self.post_hook = pre_hook or self._reset_and_save, post_hook or self._restore
        self.restore_copies: dict[str, Any] = {}
        pruning = prune_configs_by or {}
        self.early_config_prune, self.perf_model = pruning.get("early_config_prune"), pruning.get("perf_model")
        self.configs_top_k = pruning.get("top_k", 1.0)
        if warmup is not None or rep is not None:
            do_bench = lambda call, quantiles: testing.do_bench(call, warmup or 25, rep or 100, quantiles=quantiles)
        self._do_bench = do_bench
        self.cache_results = cache_results or os.environ.get("TRITON_CACHE_AUTOTUNING") == "1"
        self.cache: dict[tuple[Any, ...], Config] = {}
        self.configs_timings: dict[Config, Any] = {}
        self.best_config: Config | None = None
        self.nargs: dict[str, Any] = {}

    def _reset_and_save(self, named: dict[str, Any], reset_only: bool = False) -> None:
        for name in self.reset_to_zero:
            if named[name] is not None:
                _assign(named[name], 0)
        if not reset_only:
            saved = ((name, named[name]) for name in self.restore_value if named[name] is not None)
            self.restore_copies = {
                name: each.clone() if hasattr(each, "clone") else each.copy() for name, each in saved
            }

    def _restore(self, named: dict[str, Any], exception: Exception | None) -> None:
        for name, copy in self.restore_copies.items():
            _assign(named[name], copy)
        self.restore_copies = {}

    def prune_configs(self, kwargs: dict[str, Any]) -> list[Config]:
        configs = list(self.configs)
        if self.early_config_prune:
            configs = list(self.early_config_prune(configs, self.nargs, **kwargs))
        if not configs:
            raise ValueError(f"`early_config_prune` left no configuration of {self.base_fn.__name__}")
        count = self.configs_top_k
        count = max(int(len(self.configs) * count), 1) if isinstance(count, float) else count
        if (model := self.perf_model) and len(configs) > count:
            configs = sorted(configs, key=lambda config: model(**self.nargs, **kwargs, **config.all_kwargs()))[:count]
        return configs

    def run(self, *args: Any, **kwargs: Any) -> Any:
        named = dict(zip(self.arg_names, args), **kwargs)
        config = self.configs[0]
        if len(self.configs) > 1:
            key = _key_of(self, named)
            config = self.cache.get(key) or _Tuning(self, args, kwargs, named, key).choose()
        self.best_config = config
        values = config.all_kwargs()
        if config.pre_hook:
            config.pre_hook({**named, **values})
        return self.fn.run(*args, **kwargs, **values)

    def warmup(self, *args: Any, **kwargs: Any) -> list[Any]:
        """Compiles every configuration that survives pruning, in parallel."""
        configs = _pruned(self, args, kwargs)
        return _in_parallel(lambda config: self.fn.warmup(*args, **kwargs, **config.all_kwargs()), configs)


def autotune(configs: Sequence[Config], key: Sequence[str], *options: Any, **named: Any) -> Callable[[Any], Autotuner]:
    """Takes the fastest of `configs` for each value of the parameters in `key`. The options are Autotuner's."""
    order = ("prune_configs_by", "reset_to_zero", "restore_value", "pre_hook", "post_hook")
    return lambda fn: Autotuner(fn, fn.arg_names, configs, key, **dict(zip(order, options)), **named)


def _key_of(tuner: Any, named: dict[str, Any]) -> tuple[Any, ...]:
    """Spelt as Triton spells it, since libraries fill `cache` themselves."""
    key = [named[name] for name in tuner.keys if name in named]
    for value in named.values():
        if type(value) not in _SCALARS and (kind := getattr(value, "dtype", None)) is not None:
            key.append(_DTYPE_NAMES.get(kind) or _DTYPE_NAMES.setdefault(kind, str(kind)))
    return tuple(key)


def _pruned(tuner: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Any]:
    tuner.nargs = dict(zip(tuner.arg_names, args))
    try:
        return list(tuner.prune_configs(kwargs))
    finally:
        tuner.nargs = {}


def _in_parallel(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)), "tilec")
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)


def _place_of(values: Iterable[Any]) -> int:
    """Of the first array; NOWHERE with none."""
    for value in values:
        if isinstance(value, tuple):
            place = _place_of(value)
        else:
            is_descriptor = hasattr(value, "block_shape")
            buffer = as_buffer(value.base if is_descriptor else value) if getattr(value, "shape", None) != () else None
            place = buffer.place if buffer else _core.NOWHERE
        if place != _core.NOWHERE:
            return place
    return _core.NOWHERE


class _Tuning:
    """The choice of a configuration for one key."""

    def __init__(
        self, tuner: Any, args: Sequence[Any], kwargs: dict[str, Any], named: dict[str, Any], key: tuple[Any, ...]
    ) -> None:
        self.tuner, self.args, self.kwargs, self.named, self.key = tuner, args, kwargs, named, key
        self.place, self.stream = default_place(_place_of(named.values()))
        self.configs = _pruned(tuner, args, kwargs)
        self.failure: Exception | None = None
        for config in self.configs:
            if conflicts := sorted(config.kwargs.keys() & named.keys()):
                raise ValueError(f"{', '.join(conflicts)} cannot be both passed and tuned")

    def choose(self) -> Any:
        import time

        tuner, start = self.tuner, time.perf_counter()
        # The simulator's speed says nothing of a GPU's, and a warm-up may have no real arrays.
        if self.kwargs.get("warmup") or (self.place == _core.ON_CPU and not tuner._do_bench):
            best = self._first_usable()
        elif (best := self._recall()) is None:
            best = self._fastest()
            self._record(best)
        if not self.kwargs.get("warmup"):
            tuner.pre_hook({**self.named, **best.all_kwargs()}, reset_only=True)
            tuner.cache[self.key] = best
        tuner.bench_time = time.perf_counter() - start
        if os.environ.get("TRITON_PRINT_AUTOTUNING") == "1":
            print(f"tilec tuned {tuner.base_fn.__name__} for {self.key} in {tuner.bench_time:.2f} s, and took {best}")
        return best

    def _is_usable(self, config: Any) -> bool:
        """Compiles it."""
        values = config.all_kwargs()
        try:
            if config.pre_hook:
                config.pre_hook({**self.named, **values})
            self.tuner.fn.run(*self.args, **{**self.kwargs, "warmup": True}, **values)
        except tuple(UNUSABLE) as error:
            self.failure = error
            return False
        return True

    def _first_usable(self) -> Any:
        for config in self.configs:
            if self._is_usable(config):
                return config
        raise self.failure or ValueError("there is no configuration")

    def _fastest(self) -> Any:
        # A configuration's own hook may change the arguments, such as a descriptor's block.
        has_hooks = any(config.pre_hook for config in self.configs)
        usable = map(self._is_usable, self.configs) if has_hooks else _in_parallel(self._is_usable, self.configs)
        configs = [config for config, is_usable in zip(self.configs, usable) if is_usable]
        if len(configs) <= 1:
            return configs[0] if configs else self._first_usable()
        timings = {config: self._time(config, _GLANCE) for config in configs}
        finalists = sorted(timings, key=timings.__getitem__)[:_FINALISTS]
        if not self.tuner._do_bench:
            timings.update({config: self._time(config, _LOOK) for config in finalists})
        self.tuner.configs_timings = {config: timings.get(config, [float("inf")] * 3) for config in self.configs}
        return min(finalists, key=timings.__getitem__)

    def _time(self, config: Any, budget: tuple[float, float]) -> Any:
        tuner, values = self.tuner, config.all_kwargs()
        named = {**self.named, **values}

        def launch() -> None:
            if config.pre_hook:
                config.pre_hook(named)
            tuner.pre_hook(named)
            try:
                tuner.fn.run(*self.args, **self.kwargs, **values)
            except Exception as error:
                tuner.post_hook(named, exception=error)
                raise
            tuner.post_hook(named, exception=None)

        quantiles = (0.5, 0.2, 0.8)
        try:
            if tuner._do_bench:
                timing = tuner._do_bench(launch, quantiles=quantiles)
                return list(timing) if isinstance(timing, Iterable) else [timing] * 3
            return testing.summarise(testing.sample(launch, *budget, self.place, self.stream), quantiles)
        except tuple(UNUSABLE):
            return [float("inf")] * 3

    def _record_path(self) -> str | None:
        import hashlib

        folder, kernel = _core.cache_folder(), self.tuner
        if not self.tuner.cache_results or not folder:
            return None
        while not hasattr(kernel, "src"):
            kernel = kernel.fn
        device = _core.describe_device(self.place)["name"]
        facts = (_RECORD_VERSION, _core.BUILD_ID, device, kernel.src, self.key, [str(each) for each in self.configs])
        return os.path.join(folder, "autotune", hashlib.sha256(repr(facts).encode()).hexdigest())

    def _recall(self) -> Any:
        path = self._record_path()
        try:
            with open(path or "", encoding="ascii") as record:
                config = self.configs[int(record.read())]
        except (OSError, ValueError, IndexError):
            return None
        return config if self._is_usable(config) else None

    def _record(self, best: Any) -> None:
        import contextlib
        import tempfile

        if path := self._record_path():
            with contextlib.suppress(OSError):  # a cache that cannot be written only costs time
                os.makedirs(os.path.dirname(path), exist_ok=True)
                with tempfile.NamedTemporaryFile("w", dir=os.path.dirname(path), delete=False) as draft:
                    draft.write(str(self.configs.index(best)))
                os.replace(draft.name, path)
