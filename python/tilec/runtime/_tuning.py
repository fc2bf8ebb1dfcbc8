"""The choice of a configuration for one key. The library's tuner makes it, and calls back here for each launch."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from typing import Any, NamedTuple

from tilec import _core, errors
from tilec._settings import all_knobs

# A configuration that raises one of these is passed over.
UNUSABLE: list[type[Exception]] = [errors.OutOfResources, errors.CompileTimeAssertionFailure]

_QUANTILES = (0.5, 0.2, 0.8)

# For the recorder: the arguments of the Tuning whose choice is being launched, and then that configuration; or TRIAL
# while candidates are tried.
is_recorded = False
TRIAL = ("trial",)
under_way: ContextVar[tuple[Any, ...] | None] = ContextVar("under_way", default=None)


class _Trial(NamedTuple):
    outcome: int
    timing: list[float]
    failure: int
    remark: bytes  # why it was rejected or skipped; of the best, what could not be confirmed
    is_recalled: bool

    def is_faulty(self) -> bool:
        """Whether it was skipped for an error that a tuner does not pass over."""
        return bool(self.failure) and not isinstance(
            errors.from_status(self.failure, self.remark, True), tuple(UNUSABLE)
        )


@contextmanager
def arguments_shown(tuner: Any, args: Sequence[Any]) -> Iterator[None]:
    """Pruning rules and subclasses find the positional arguments in `nargs`."""
    tuner.nargs = dict(zip(tuner.arg_names, args))
    try:
        yield
    finally:
        tuner.nargs = {}


@contextmanager
def _as_trial() -> Iterator[None]:
    token = under_way.set(TRIAL)
    try:
        yield
    finally:
        under_way.reset(token)


def label_of(config: Any) -> str:
    """The same for our Config and for Triton's."""
    return ", ".join(
        f"{name}={value}" for name, value in config.all_kwargs().items() if (name, value) != ("num_ctas", 1)
    )


def _warn(message: str) -> None:
    errors.warn(f"tilec: {message}", RuntimeWarning)


class Tuning:
    """`tuner` is an Autotuner, ours or Triton's."""

    def __init__(
        self, tuner: Any, args: Sequence[Any], kwargs: dict[str, Any], named: dict[str, Any], key: tuple[Any, ...]
    ) -> None:
        self.tuner, self.args, self.kwargs, self.named, self.key = tuner, args, kwargs, named, key
        self.name: str = tuner.base_fn.__name__
        self.configs: list[Any] = []
        self.has_launched = self.is_recalled = False
        self.host_timings: dict[int, Any] = {}  # by index, as the program's own timer gave them
        # A program may set the attribute that stands for the option, or override the method that times.
        self.do_bench = vars(tuner).get("do_bench") or tuner._do_bench
        method = getattr(tuner, "_bench", None)
        self.overrides_bench = bool(method) and getattr(method, "__module__", None) != "triton.runtime.autotuner"

    def list_configs(self) -> None:
        with arguments_shown(self.tuner, self.args):
            self.configs = list(self.tuner.prune_configs(self.kwargs))

    def identity(self) -> str:
        """Of the kernel, the key and the configurations. A recorded suite, and so `tilec tune`, knows it too."""
        from hashlib import sha256

        labels = [label_of(config) for config in self.configs]
        return sha256(ascii((self._kernel().src, self.key, labels)).encode()).hexdigest()[:24]

    def rehearse(self, config: Any) -> _core.Rehearsal | None:
        """None if the configuration cannot be used."""
        rehearsal = _core.Rehearsal()
        with _as_trial():
            return rehearsal if self._is_usable(config, rehearsal) else None

    def choose(self) -> Any:
        with arguments_shown(self.tuner, self.args), _as_trial():
            self.configs = list(self.tuner.prune_configs(self.kwargs))
            for config in self.configs:
                if conflicts := sorted(config.kwargs.keys() & self.named.keys()):
                    raise ValueError(f"{', '.join(conflicts)} cannot be both passed and tuned")
            # A warm-up may have no real arrays.
            return self._first_usable() if self.kwargs.get("warmup") else self._choose_for_launch()

    def _choose_for_launch(self) -> Any:
        tuner, start = self.tuner, time.perf_counter()
        tuner.configs_timings = {config: [inf] * 3 for config in self.configs}
        best = self._fastest() if len(self.configs) > 1 else self._first_usable()
        tuner.pre_hook({**self.named, **best.all_kwargs()}, reset_only=True)
        tuner.cache[self.key] = best
        tuner.bench_time = time.perf_counter() - start
        if len(tuner.configs_timings) > 1:
            self._tell_listeners(best)
        if any(knobs.autotuning.print for knobs in all_knobs()) and not self.is_recalled:
            print(f"tilec tuned {self.name} for {self.key} in {tuner.bench_time:.2f} s, and took {best}")
        return best

    def _tell_listeners(self, best: Any) -> None:
        event = {"fn": self._kernel(), "key": self.key, "best_config": best, "cache_hit": self.is_recalled}
        event["configs_timings"] = self.tuner.configs_timings
        event["duration"] = None if self.is_recalled else self.tuner.bench_time
        for knobs in all_knobs():
            if listener := getattr(knobs.autotuning, "listener", None):
                listener(**event)

    def _has_own_timer(self) -> bool:
        return bool(self.do_bench) or self.overrides_bench

    def _warm_up(self, config: Any, warmup: object = True) -> None:
        values = config.all_kwargs()
        if config.pre_hook:  # which may change the arguments, such as a descriptor's block
            config.pre_hook({**self.named, **values})
        self.tuner.fn.run(*self.args, **{**self.kwargs, "warmup": warmup}, **values)

    def _is_usable(self, config: Any, warmup: object = True) -> bool:
        try:
            self._warm_up(config, warmup)
        except tuple(UNUSABLE):
            return False
        return True

    def _first_usable(self) -> Any:
        """If there is none, the first one raises."""
        for config in self.configs:
            if self._is_usable(config):
                return config
        self._warm_up(self.configs[0])
        return self.configs[0]

    def _served(self, rehearsal: _core.Rehearsal) -> Any:
        """The configuration that `tilec tune` or `tilec warm` has left for this card, or None."""
        label = rehearsal.choice(self.identity()) if rehearsal.device else None
        config = next((config for config in self.configs if label_of(config) == label), None)
        self.is_recalled = config is not None and self._is_usable(config)
        return config if self.is_recalled else None

    def _fastest(self) -> Any:
        usable: list[Any] = []
        rehearsals = []
        for config in self.configs:
            if not (rehearsal := self.rehearse(config)):
                continue
            if not usable and (served := self._served(rehearsal)):
                return served
            usable.append(config)
            rehearsals.append(rehearsal)
            if rehearsal.device == "sim" and not self._has_own_timer():
                return self._first_usable()  # the simulator's speed says nothing of a GPU's
        if not usable:
            return self._first_usable()
        self.configs = usable
        trials = self._tune(rehearsals) if all(rehearsal.device for rehearsal in rehearsals) else None
        return self._take(trials) if trials else self._fastest_under_triton()

    def _tune(self, rehearsals: list[_core.Rehearsal]) -> list[_Trial] | None:
        """None if some configuration is one that tilec cannot compile, and that yet raises nothing."""
        candidates = tuple(zip(rehearsals, map(str, self.configs)))
        benchmark = self._benchmark if self._has_own_timer() else None
        try:
            trials = list(map(_Trial._make, _core.tune(candidates, self._record_key(), self._launch, benchmark)))
        except errors.TilecError:
            if self.has_launched or not hasattr(self.tuner, "_bench") or not any(map(self._is_usable, self.configs)):
                raise
            return None
        faulty = [config for config, trial in zip(self.configs, trials) if trial.is_faulty()]
        return None if any(map(self._is_usable, faulty)) else trials

    def _kernel(self) -> Any:
        kernel = self.tuner
        while not hasattr(kernel, "src"):
            kernel = kernel.fn
        return kernel

    def _record_key(self) -> str | None:
        return repr((self._kernel().src, self.key)) if self.tuner.cache_results else None

    def _take(self, trials: list[_Trial]) -> Any:
        pairs = list(zip(self.configs, trials))
        for index, (config, trial) in enumerate(pairs):
            if trial.outcome not in (_core.TRIAL_REJECTED, _core.TRIAL_SKIPPED):
                self.tuner.configs_timings[config] = self.host_timings.get(index, trial.timing)
        if rejected := [pair for pair in pairs if pair[1].outcome == _core.TRIAL_REJECTED]:
            config, trial = rejected[0]
            _warn(
                f"{len(rejected)} of the {len(trials)} configurations of `{self.name}` give another result than the "
                f"rest, and were passed over. The first is {config}, and {trial.remark.decode(errors='replace')}"
            )
        best, trial = next(pair for pair in pairs if pair[1].outcome == _core.TRIAL_BEST)
        if trial.remark:
            _warn(trial.remark.decode(errors="replace"))
        self.is_recalled = trial.is_recalled
        return best

    def _fastest_under_triton(self) -> Any:
        """For launches that fall back to Triton, or that a wrapper keeps from the library."""
        tuner = self.tuner
        if not hasattr(tuner, "_bench"):
            _warn(f"`{self.name}` was not tuned, since a decorator below @autotune does not pass `warmup` on")
            return self._first_usable()
        timings = {config: tuner._bench(*self.args, config=config, **self.kwargs) for config in self.configs}
        tuner.configs_timings.update(timings)
        return min(timings, key=timings.__getitem__)

    def _run_with_hooks(self, index: int) -> None:
        tuner, config = self.tuner, self.configs[index]
        values = config.all_kwargs()
        named = {**self.named, **values}
        self.has_launched = True
        if config.pre_hook:
            config.pre_hook(named)
        tuner.pre_hook(named)
        try:
            tuner.fn.run(*self.args, **self.kwargs, **values)
        except BaseException as error:
            tuner.post_hook(named, exception=error)
            raise
        tuner.post_hook(named, exception=None)

    def _launch(self, index: int) -> str | None:
        """Gives why the configuration cannot be launched, if that is so."""
        try:
            self._run_with_hooks(index)
        except tuple(UNUSABLE) as error:
            return str(error)
        return None

    def _benchmark(self, index: int) -> float:
        try:
            if self.overrides_bench:
                timing = self.tuner._bench(*self.args, config=self.configs[index], **self.kwargs)
            else:
                timing = self.do_bench(lambda: self._run_with_hooks(index), quantiles=_QUANTILES)
        except tuple(UNUSABLE):
            timing = [inf] * 3
        self.host_timings[index] = list(timing) if isinstance(timing, Iterable) else timing
        return float(self.host_timings[index][0] if isinstance(timing, Iterable) else timing)
