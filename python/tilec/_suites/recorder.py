"""Records this process's launches in the suite that TILEC_RECORD names.

The launch path tells the recorder of each launch by its compiled kernel and a hash of its integers and its grid. One
that was seen before is only counted. A new one is described, and saved before it runs, so that a program that is
killed loses nothing but its latest counts. A thread saves those.
"""

from __future__ import annotations

import atexit
import os
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from tilec import _core, _variables, errors
from tilec._suites import launches
from tilec._suites.constants import Constants
from tilec._suites.files import SuiteError, SuiteFile
from tilec._suites.merging import MOST_SIZES, Launch, Merger
from tilec.runtime import _tuning

# Each save writes the whole suite. So that the time does not grow with the square of its size, new launches wait for
# the thread once saving has taken this long, and this share of the time.
_FREE_SECONDS, _SHARE_FOR_NEW = 2.0, 0.1
_SHORTEST_PAUSE, _SHARE_FOR_COUNTS = 0.25, 0.01
_KEY = 4  # in what a tuner has under way


class _Count:
    __slots__ = ("launch", "saved", "total")

    def __init__(self, launch: Launch | None) -> None:
        self.launch = launch  # None if it could not be described
        self.total, self.saved = 0, -1


def _is_capturing() -> bool:
    """Reading a buffer would break the capture of a graph."""
    torch = sys.modules.get("torch")
    return bool(torch and torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


class Recorder:
    def __init__(self, path: str) -> None:
        self._file, self._keeps_data = SuiteFile(path), _variables.is_set(_variables.RECORD_DATA)
        self._counts: list[_Count] = []
        self._own_names: set[str] = set()
        self._lock = threading.Lock()  # over saving
        self._started, self._spent, self._last_took = time.monotonic(), 0.0, 0.0
        self._has_thread = self._has_failed = False

    def count(self, compiled: Any, size: int, runs: int) -> Callable[..., None] | None:
        """Gives what the launch path is to call with a rehearsal of the launch and its grid, if that is new."""
        tuned = _tuning.under_way.get()
        if tuned is _tuning.TRIAL:
            return None
        key = (self, tuned[_KEY]) if tuned else self
        sizes = compiled._recorded.get(key)
        count = sizes and (sizes.get(size) or (len(sizes) >= MOST_SIZES and next(iter(sizes.values()))))
        if not count:
            return partial(self._add, compiled, compiled._recorded.setdefault(key, {}), size, runs, tuned)
        count.total += runs
        return None

    def _describe(
        self, compiled: Any, sizes: dict[int, _Count], tuned: Any, rehearsal: _core.Rehearsal, grid: Any
    ) -> Launch:
        constants = Constants(compiled)
        launch = launches.describe(rehearsal, grid, constants, self._keeps_data and not _is_capturing())
        tuning = _tuning.Tuning(*tuned[:-1]) if tuned else None
        if not tuning or tuning.name != launch.entry["kernel"]:
            return launch
        first = next((each.launch for each in sizes.values() if each.launch and "grid" in each.launch.entry), None)
        if first:
            return launches.as_size_of(launch, first)
        return launches.with_candidates(launch, tuning, tuned[-1], constants)

    def _add(
        self,
        compiled: Any,
        sizes: dict[int, _Count],
        size: int,
        runs: int,
        tuned: Any,
        rehearsal: _core.Rehearsal,
        grid: Any,
    ) -> None:
        try:
            count = _Count(self._describe(compiled, sizes, tuned, rehearsal, grid))
            self._counts.append(count)
        except Exception as error:  # which must not stop a launch that would have worked
            count = _Count(None)
            errors.warn(f"tilec: a launch is missing from {self._file.path}: {error}", RuntimeWarning)
        count.total = int(runs)
        sizes[size] = count
        self._start_saving()
        if self._spent < _FREE_SECONDS + _SHARE_FOR_NEW * (time.monotonic() - self._started):
            self.save()

    def _start_saving(self) -> None:
        if self._has_thread:
            return
        self._has_thread = True
        threading.Thread(target=self._save_from_time_to_time, name="tilec recorder", daemon=True).start()
        if "multiprocessing.util" in sys.modules:  # whose processes end without atexit
            sys.modules["multiprocessing.util"].Finalize(None, self.save, exitpriority=0)

    def _save_from_time_to_time(self) -> None:
        while True:
            has_news = any(count.saved < 0 for count in self._counts)
            time.sleep(max(_SHORTEST_PAUSE, self._last_took / (_SHARE_FOR_NEW if has_news else _SHARE_FOR_COUNTS)))
            self.save()

    def _write(self, totals: list[tuple[_Count, int]]) -> None:
        with self._file.updated() as suite:
            merger = Merger(suite, self._own_names)
            for count, total in totals:
                assert count.launch
                merger.add(count.launch, total - max(count.saved, 0))
            merger.finish()
        for count, total in totals:
            count.saved = total

    def save(self) -> None:
        """What a failure keeps from the file goes in with the next save."""
        with self._lock:
            totals = [(count, count.total) for count in list(self._counts) if count.total != count.saved]
            if not totals:
                return
            start = time.thread_time()
            try:
                self._write(totals)
                self._has_failed = False
            except (OSError, SuiteError, LookupError, TypeError, AttributeError) as error:  # the last for a damaged one
                if not self._has_failed:
                    print(f"tilec: cannot record to {self._file.path}: {error}", file=sys.stderr)
                self._has_failed = True
            self._last_took = time.thread_time() - start
            self._spent += self._last_took


_recorder: Recorder | None = None


def _start_afresh(path: str) -> None:
    global _recorder
    _recorder = Recorder(path)
    _core.configure({"recorder": _recorder.count})


def _save() -> None:
    if _recorder:
        _recorder.save()


def start() -> None:
    """A forked child starts its own counts, since its parent saves those so far."""
    path = os.environ[_variables.RECORD] = os.path.abspath(os.environ[_variables.RECORD])
    _start_afresh(path)
    _tuning.is_recorded = True
    os.register_at_fork(after_in_child=partial(_start_afresh, path))
    atexit.register(_save)
