"""@autotune and @heuristics.

Autotuner's `run` and `prune_configs` use only the attributes that Triton's class has too, so that replace_triton() can
give them to that class and its subclasses.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from tilec import knobs, testing
from tilec._values import is_a
from tilec.errors import name_once
from tilec.runtime import _tuning
from tilec.runtime._tuning import Tuning, arguments_shown
from tilec.runtime.jit import KernelInterface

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
        values = self.all_kwargs()
        try:
            return hash(frozenset(values.items()))
        except TypeError:  # a list among the values
            return hash(frozenset(values))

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
    array, value = (each.base if is_a(each, "TensorWrapper") else each for each in (array, value))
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
        if use_cuda_graph:
            name_once("@autotune's `use_cuda_graph`")
        if warmup is not None or rep is not None:
            do_bench = lambda call, quantiles: testing.do_bench(call, warmup or 25, rep or 100, quantiles=quantiles)
        self._do_bench = do_bench
        self.cache_results = cache_results or knobs.autotuning.cache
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
        if not (model := self.perf_model):
            return configs
        count = self.configs_top_k
        if isinstance(count, float) and 0 <= count <= 1:
            count = max(int(len(configs) * count), 1)
        if not isinstance(count, int) or count < 1:
            raise TypeError(f"`top_k` is a positive integer, or a share from 0.0 to 1.0, not {count!r}")
        if len(configs) <= count:
            return configs
        return sorted(configs, key=lambda config: model(**self.nargs, **kwargs, **config.all_kwargs()))[:count]

    def run(self, *args: Any, **kwargs: Any) -> Any:
        named = dict(zip(self.arg_names, args), **kwargs)
        config, key = self.configs[0], None
        if len(self.configs) > 1:
            key = _key_of(self, named)
            config = self.cache.get(key) or Tuning(self, args, kwargs, named, key).choose()
        self.best_config = config
        values = config.all_kwargs()
        if config.pre_hook:
            config.pre_hook({**named, **values})
        if key is None or not _tuning.is_recorded:
            return self.fn.run(*args, **kwargs, **values)
        token = _tuning.under_way.set((self, args, kwargs, named, key, config))
        try:
            return self.fn.run(*args, **kwargs, **values)
        finally:
            _tuning.under_way.reset(token)

    def warmup(self, *args: Any, **kwargs: Any) -> list[Any]:
        """Compiles every configuration that survives pruning, in parallel."""
        with arguments_shown(self, args):
            configs = self.prune_configs(kwargs)
        return _in_parallel(lambda config: self.fn.warmup(*args, **kwargs, **config.all_kwargs()), configs)


def autotune(configs: Sequence[Config], key: Sequence[str], *options: Any, **named: Any) -> Callable[[Any], Autotuner]:
    """Takes the fastest of `configs` for each value of the parameters in `key`. The options are Autotuner's."""
    order = ("prune_configs_by", "reset_to_zero", "restore_value", "pre_hook", "post_hook")
    return lambda fn: Autotuner(fn, fn.arg_names, configs, key, **dict(zip(order, options)), **named)


def _key_of(tuner: Any, named: dict[str, Any]) -> tuple[Any, ...]:
    """Spelt as Triton spells it for arguments in the parameters' order, since libraries fill `cache` themselves."""
    key = [named[name] for name in tuner.keys if name in named]
    for value in map(named.get, tuner.arg_names):
        if type(value) not in _SCALARS and (kind := getattr(value, "dtype", None)) is not None:
            key.append(_DTYPE_NAMES.get(kind) or _DTYPE_NAMES.setdefault(kind, str(kind)))
    return tuple(key)


def _in_parallel(function: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)), "tilec")
    try:
        return list(pool.map(function, items))
    finally:
        pool.shutdown(cancel_futures=True)
