"""Timing and tables of timings, as in `triton.testing`."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from tilec import _core
from tilec._devices import default_place

_LEAST_MS = 1e-6  # zero would ask the library for its default


def _sample(function: Callable[[], object], warmup_ms: float, repeat_ms: float, place: int, stream: int) -> list[float]:
    """Milliseconds for each repetition: on a GPU between events, with a cold L2 cache; else by the host's clock."""
    if place != _core.ON_CPU:
        arguments = (lambda _: function(), place, stream, max(warmup_ms, _LEAST_MS), max(repeat_ms, _LEAST_MS))
        try:
            return _core.time(*arguments, False)
        except MemoryError:  # a framework's pool may have left no room for the buffer that flushes the cache
            return _core.time(*arguments, True)
    function()  # which may compile
    samples: list[float] = []
    end = time.perf_counter() + repeat_ms / 1e3
    while (start := time.perf_counter()) < end or not samples:
        function()
        samples.append((time.perf_counter() - start) * 1e3)
    return samples


def summarise(samples: list[float], quantiles: Sequence[float] | None, return_mode: str = "mean") -> Any:
    ordered = sorted(samples)

    def quantile(fraction: float) -> float:
        if not 0 <= fraction <= 1:
            raise ValueError(f"a quantile lies between 0 and 1, unlike {fraction}")
        index, beyond = divmod(fraction * (len(ordered) - 1), 1)
        return ordered[int(index)] * (1 - beyond) + ordered[int(index) + (beyond > 0)] * beyond

    if quantiles is not None:
        return quantile(quantiles[0]) if len(quantiles) == 1 else list(map(quantile, quantiles))
    modes = dict(min=ordered[0], max=ordered[-1], mean=sum(samples) / len(samples), median=quantile(0.5), all=samples)
    if return_mode not in modes:
        raise ValueError(f"return_mode is one of {', '.join(modes)}, not {return_mode!r}")
    return modes[return_mode]


def do_bench(
    fn: Callable[[], object],
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> Any:
    """The time of `fn` in milliseconds, on the device and stream that it launches on. `warmup` and `rep` are too."""
    tensors = list(grad_to_none or ())

    def run() -> None:
        for tensor in tensors:
            tensor.grad = None
        fn()

    return summarise(_sample(run if tensors else fn, warmup, rep, *default_place()), quantiles, return_mode)


class Benchmark:
    """One table: a row for each of `x_vals`, and a column for each of `line_vals`."""

    def __init__(
        self,
        x_names: Sequence[str],
        x_vals: Sequence[Any],
        line_arg: str,
        line_vals: Sequence[Any],
        line_names: Sequence[str],
        plot_name: str,
        args: dict[str, Any],
        xlabel: str = "",
        ylabel: str = "",
        x_log: bool = False,
        y_log: bool = False,
        styles: Sequence[tuple[str, str]] | None = None,
    ) -> None:
        self.x_names, self.x_vals, self.args = x_names, x_vals, args
        self.line_arg, self.line_vals, self.line_names = line_arg, line_vals, line_names
        self.plot_name, self.xlabel, self.ylabel = plot_name, xlabel, ylabel
        self.x_log, self.y_log, self.styles = x_log, y_log, styles


class _Table:
    def __init__(self, benchmark: Benchmark, function: Callable[..., Any], extra: dict[str, Any]) -> None:
        self.benchmark = benchmark
        self.header = [*benchmark.x_names, *benchmark.line_names]
        self.points = [self._point(x) for x in benchmark.x_vals]
        # For each row and line: the figure, and perhaps a low and a high one.
        self.results = [[self._measure(function, x, line, extra) for line in benchmark.line_vals] for x in self.points]
        self.rows = [[*x, *(result[0] for result in row)] for x, row in zip(self.points, self.results)]

    def _point(self, x: Any) -> list[Any]:
        names = self.benchmark.x_names
        values = list(x) if isinstance(x, (list, tuple)) else [x] * len(names)
        if len(values) != len(names):
            raise ValueError(f"{x} does not have one value for each of {', '.join(names)}")
        return values

    def _measure(self, function: Callable[..., Any], x: list[Any], line: Any, extra: dict[str, Any]) -> list[Any]:
        benchmark = self.benchmark
        result = function(**dict(zip(benchmark.x_names, x)), **{benchmark.line_arg: line}, **benchmark.args, **extra)
        return list(result) if isinstance(result, (list, tuple)) else [result]

    def cells(self, precision: int) -> list[list[str]]:
        def spell(value: object) -> str:
            return f"{value:.{precision}f}" if isinstance(value, float) else str(value)

        return [[spell(value) for value in row] for row in (self.header, *self.rows)]

    def show(self, precision: int) -> None:
        cells = self.cells(precision)
        widths = [max(map(len, column)) for column in zip(*cells)]
        print(f"{self.benchmark.plot_name}:")
        for row in cells:
            print("  ".join(cell.rjust(width) for cell, width in zip(row, widths)))

    def save(self, path: str, precision: int) -> None:
        import csv

        with open(path, "w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(self.cells(precision))

    def plot(self, path: str | None, is_shown: bool) -> None:
        try:
            from matplotlib import pyplot
        except ImportError:
            import warnings

            warnings.warn("matplotlib is not installed, so there is no plot", stacklevel=3)
            return
        benchmark, xs = self.benchmark, [x[0] for x in self.points]
        figure, axes = pyplot.subplots()
        for index, (name, results) in enumerate(zip(benchmark.line_names, zip(*self.results))):
            colour, dashes = benchmark.styles[index] if benchmark.styles else (None, None)
            middle, *bounds = zip(*results)
            (line,) = axes.plot(xs, middle, label=name, color=colour, linestyle=dashes)
            if len(bounds) == 2:
                axes.fill_between(xs, *bounds, alpha=0.2, color=line.get_color())
        axes.set(xlabel=benchmark.xlabel or benchmark.x_names[0], ylabel=benchmark.ylabel)
        axes.set(xscale="log" if benchmark.x_log else "linear", yscale="log" if benchmark.y_log else "linear")
        axes.legend()
        if path:
            figure.savefig(path)
        if is_shown:
            pyplot.show()
        pyplot.close(figure)


class Mark:
    def __init__(self, fn: Callable[..., Any], benchmarks: Benchmark | Sequence[Benchmark]) -> None:
        self.fn, self.benchmarks = fn, benchmarks

    def run(
        self,
        show_plots: bool = False,
        print_data: bool = False,
        save_path: str = "",
        return_df: bool = False,
        diff_col: bool = False,
        save_precision: int = 6,
        **kwargs: Any,
    ) -> Any:
        """Saves NAME.csv and NAME.png under `save_path`. Plots need matplotlib, and `return_df` needs pandas."""
        tables = []
        for benchmark in [self.benchmarks] if isinstance(self.benchmarks, Benchmark) else self.benchmarks:
            table = _Table(benchmark, self.fn, kwargs)
            tables.append(table)
            if diff_col and len(benchmark.line_names) == 2:
                table.header.append("Diff")
                table.rows = [[*row, row[-1] - row[-2]] for row in table.rows]
            if print_data:
                table.show(save_precision)
            stem = os.path.join(save_path, benchmark.plot_name)
            if save_path:
                os.makedirs(save_path, exist_ok=True)
                table.save(f"{stem}.csv", save_precision)
            if benchmark.plot_name and (save_path or show_plots):
                table.plot(f"{stem}.png" if save_path else None, show_plots)
        if not return_df:
            return None
        import pandas

        frames = [pandas.DataFrame(table.rows, columns=table.header) for table in tables]
        return frames[0] if isinstance(self.benchmarks, Benchmark) else frames


def perf_report(benchmarks: Benchmark | Sequence[Benchmark]) -> Callable[[Callable[..., Any]], Mark]:
    """Marks a function that gives one figure, or a figure with a low and a high one. Then call its `run`."""
    return lambda fn: Mark(fn, benchmarks)
