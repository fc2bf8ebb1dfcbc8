"""Tunes a suite on Ray, for `tilec tune --ray`, which gives the request on stdin and takes a report of each entry.

An entry's candidates are compiled in chunks, by tasks that need a core each. Once all are done, the entry goes to an
idle timer: an actor that has one card. A timer that is lost is replaced, and its entry goes back to the queue. The
command saves each result as it is reported, so nothing that is finished depends on a worker, or on this process.
"""

from __future__ import annotations

import json
import logging
import os
import select
import sys
import tempfile
from collections import Counter, deque
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TextIO
from unittest import mock

from tilec._suites import workers
from tilec._suites.files import VERSION_KEY, Json

_REPORT_DESCRIPTOR = 3
_STATUS_UNAVAILABLE = 4  # a tilec_status
_MOST_ATTEMPTS = 3  # of one entry, which may itself be what ends its workers
_PATIENCE = 120  # seconds to wait for a card
_LARGEST_CHUNK, _CHUNKS_A_CORE = 32, 4


class Request(NamedTuple):
    suite: str
    command: str
    build: str
    address: str | None
    cores: int  # of a local cluster; 0 for all
    is_afresh: bool
    positions: list[int]  # of the entries to tune
    compile_options: list[str]
    tuning_options: list[str]


def on_loopback_only() -> AbstractContextManager[Any]:
    """For starting Ray on this machine, before Ray is imported. Its processes then listen on loopback, and call nobody.

    Even with no dashboard and no usage statistics, Ray starts the dashboard's process, and that asks the clouds'
    metadata services where it is. No setting prevents that, so the call that starts the process is left out."""
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0")
    return mock.patch("ray._private.node.Node.start_api_server")


def _connect(request: Request) -> Any:
    quietly: dict[str, Any] = {"logging_level": logging.ERROR, "log_to_driver": False}
    if request.address:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        import ray

        ray.init(request.address, **quietly)
        return ray
    with on_loopback_only():
        import ray
        from tilec import _core

        resources = {"num_cpus": request.cores or len(os.sched_getaffinity(0)), "num_gpus": _core.gpu_count()}
        if not resources["num_gpus"]:
            sys.exit("tilec: this machine has no GPU; --ray-address names a cluster that has")
        ray.init("local", include_dashboard=False, _node_ip_address="127.0.0.1", **resources, **quietly)
    return ray


def _part_of(suite: Json, entry: Any, folder: str) -> Json:
    """A suite of one entry, which finds its files from anywhere."""
    part = {key: suite[key] for key in (VERSION_KEY, "defines") if key in suite}
    entry = dict(entry) if isinstance(entry, dict) else {"file": entry}
    if VERSION_KEY in suite:
        entry.pop("sizes", None)
        tuning = entry.get("tuning", {})
        used = {each.get("source") for each in (entry, *tuning.get("candidates", ()))}
        part["sources"] = {name: source for name, source in suite.get("sources", {}).items() if name in used}
        if tuning:
            part["choices"] = {tuning["id"]: suite.get("choices", {}).get(tuning["id"], {})}
    includes = (".", *suite.get("include", ()), *entry.pop("include", ()))
    return {**part, "include": [os.path.join(folder, each) for each in includes], "kernels": [entry]}


@dataclass
class _Chunk:
    """Some variants, which one task compiles."""

    archive: bytes | None = None  # empty if the task has failed for good


@dataclass(eq=False)
class _Work:
    part: Json
    chunks: list[_Chunk] = field(default_factory=list)
    attempts: int = 0

    @property
    def variants(self) -> dict[object, Json]:
        """The candidates, by what tells their code apart. An entry that was written by hand lists none."""
        candidates = self.part["kernels"][0]["tuning"]["candidates"] if "choices" in self.part else ()
        return {candidate.get("variant", id(candidate)): candidate for candidate in candidates}

    def is_tuned_for(self, card: str) -> bool:
        return any("us" in cards.get(card, {}) for cards in self.part.get("choices", {}).values())

    def is_compiled(self) -> bool:
        return all(chunk.archive is not None for chunk in self.chunks)

    def with_only(self, candidates: list[Json]) -> Json:
        entry = self.part["kernels"][0]
        tuning = {**entry["tuning"], "candidates": candidates}
        return {**self.part, "choices": {}, "kernels": [{**entry, "tuning": tuning}]}


class _Driver:
    def __init__(self, ray: Any, request: Request, reports: TextIO, scratch: str) -> None:
        self.ray, self.request, self.reports, self.scratch = ray, request, reports, scratch
        self.compile_part = ray.remote(num_cpus=1)(workers.compile_part)
        self.timer_class = ray.remote(num_cpus=0, num_gpus=1)(workers.Timer)
        self.card: Json = {}
        self.idle: list[Any] = []
        self.started: list[_Work] = []  # being compiled, or waiting for a timer
        # By variant, for the entries that are yet to start: how many have it, and the chunk that it is in.
        self.uses: Counter[object] = Counter()
        self.chunks: dict[object, _Chunk] = {}
        # By their references: the calls that are under way.
        self.starting: dict[Any, Any] = {}
        self.compiling: dict[Any, _Chunk] = {}
        self.timing: dict[Any, tuple[Any, _Work]] = {}

    def report(self, report: Json) -> None:
        if archive := report.get("archive"):
            with tempfile.NamedTemporaryFile(dir=self.scratch, delete=False) as file:
                file.write(archive)
            report = {**report, "archive": file.name}
        print(json.dumps(report), file=self.reports, flush=True)

    def start_timer(self) -> None:
        timer = self.timer_class.remote(workers.Command(self.request.command, os.getcwd(), self.request.tuning_options))
        self.starting[timer.start.remote()] = timer

    def find_cards(self) -> None:
        """The commonest kind of card is the one that is tuned for."""
        for _ in range(int(self.ray.cluster_resources().get("GPU", 0))):
            self.start_timer()
        if not self.starting:
            sys.exit("tilec: the cluster has no GPU")
        started, _ = self.ray.wait(list(self.starting), num_returns=len(self.starting), timeout=_PATIENCE / 4)
        kinds: Counter[tuple[str, str]] = Counter()
        for reference in started or self.ray.wait(list(self.starting), timeout=_PATIENCE)[0]:
            try:
                kinds[tuple(map(self.ray.get(reference).get, ("card", "arch")))] += 1
            except self.ray.exceptions.RayError as error:
                _note(f"a card cannot be used: {_cause_of(error)}")
                self.ray.kill(self.starting.pop(reference))
        if not kinds:
            sys.exit("tilec: the cluster has no GPU that is free and works")
        self.card = dict(zip(("card", "arch"), max(sorted(kinds), key=kinds.__getitem__)))
        self.report(self.card)

    def on_started(self, reference: Any) -> None:
        timer = self.starting.pop(reference)
        try:
            hello = self.ray.get(reference)
            problem = f"it is {hello['card']}, not {self.card['card']}" if hello["card"] != self.card["card"] else None
            problem = "its machine has another build of tilec" if hello["build"] != self.request.build else problem
        except self.ray.exceptions.RayError as error:
            problem = _cause_of(error)
        if problem:
            _note(f"a card is not used: {problem}")
            self.ray.kill(timer)
        else:
            self.idle.append(timer)

    def start_chunk(self, part: Json) -> _Chunk:
        command = workers.Command(self.request.command, os.getcwd(), self.request.compile_options)
        chunk = self.compiling[self.compile_part.remote(command, part, self.card["arch"])] = _Chunk()
        return chunk

    def start_compiling(self, work: _Work, chunk_size: int) -> None:
        variants = work.variants
        new = [variant for variant in variants if variant not in self.chunks]
        if not variants:
            work.chunks.append(self.start_chunk(work.part))
        elif self.request.is_afresh or not work.is_tuned_for(self.card["card"]):
            for some in (new[start : start + chunk_size] for start in range(0, len(new), chunk_size)):
                self.chunks |= dict.fromkeys(some, self.start_chunk(work.with_only([variants[each] for each in some])))
            work.chunks = list({id(self.chunks[variant]): self.chunks[variant] for variant in variants}.values())
        for variant in variants:
            self.uses[variant] -= 1
            if not self.uses[variant]:
                self.chunks.pop(variant, None)
        self.started.append(work)

    def on_compiled(self, reference: Any) -> None:
        """Ray runs a lost task again. What fails for good is left to the timer to compile."""
        chunk = self.compiling.pop(reference)
        try:
            chunk.archive = self.ray.get(reference)
        except self.ray.exceptions.RayError as error:
            _note(f"a worker could not compile: {_cause_of(error)}")
            chunk.archive = b""

    def on_timed(self, reference: Any) -> None:
        timer, work = self.timing.pop(reference)
        try:
            self.report(self.ray.get(reference))
            self.idle.append(timer)
        except self.ray.exceptions.RayError as error:
            self.ray.kill(timer)
            self.start_timer()
            work.attempts += 1
            entry = work.part["kernels"][0]
            message = f"a worker was lost while it tuned {entry.get('name', entry['file'])}: {_cause_of(error)}"
            if work.attempts < _MOST_ATTEMPTS:
                _note(message)
                self.started.insert(0, work)
            else:
                self.report({"messages": f"{message}\n", "status": _STATUS_UNAVAILABLE})

    def await_one(self) -> None:
        handlers = ((self.timing, self.on_timed), (self.starting, self.on_started), (self.compiling, self.on_compiled))
        lacks_cards = not self.idle and not self.timing
        references = [reference for calls, _ in handlers for reference in calls]
        patience = _PATIENCE if lacks_cards and not self.compiling else None
        ended = self.ray.wait(references, timeout=patience)[0] if self.starting or not lacks_cards else None
        if not ended:
            sys.exit("tilec: the cluster has no card left to tune on")
        next(handle for calls, handle in handlers if ended[0] in calls)(ended[0])

    def feed_timers(self) -> None:
        while self.idle and (work := next(filter(_Work.is_compiled, self.started), None)):
            self.started.remove(work)
            timer, archives = self.idle.pop(), [chunk.archive for chunk in work.chunks if chunk.archive]
            self.timing[timer.tune.remote(work.part, archives)] = (timer, work)

    def run(self, waiting: deque[_Work]) -> None:
        """Compiles run only so far ahead of the cards, since their code waits in this process."""
        cores = max(int(self.ray.cluster_resources().get("CPU", 0)), 1)
        self.uses.update(variant for work in waiting for variant in work.variants)
        chunk_size = min(max(len(self.uses) // (_CHUNKS_A_CORE * cores), 1), _LARGEST_CHUNK)
        while waiting or self.started or self.timing:
            cards = len(self.idle) + len(self.timing) + len(self.starting)
            while waiting and len(self.compiling) < 2 * cores and len(self.started) < 2 * (cards + cores):
                self.start_compiling(waiting.popleft(), chunk_size)
            self.feed_timers()
            self.await_one()


def _cause_of(error: Exception) -> str:
    return str(getattr(error, "cause", None) or error).strip().partition("\n")[0]


def _note(message: str) -> None:
    print(f"note: {message}", file=sys.stderr)


def _list_work(request: Request) -> deque[_Work]:
    with open(request.suite, "rb") as file:
        suite = json.load(file)
    suite = suite if isinstance(suite, dict) else {"kernels": suite}
    folder = os.path.dirname(os.path.abspath(request.suite))
    return deque(_Work(_part_of(suite, suite["kernels"][position], folder)) for position in request.positions)


def _await_closing(reports: TextIO) -> None:
    """Until then the command may be importing an archive."""
    poll = select.poll()
    poll.register(reports, select.POLLERR)
    poll.poll()


def main() -> None:
    request = Request(**json.load(sys.stdin))
    os.set_inheritable(_REPORT_DESCRIPTOR, False)
    work = _list_work(request)
    try:
        ray = _connect(request)
    except (ConnectionError, ValueError) as error:
        sys.exit(f"tilec: cannot reach Ray: {error}")
    try:
        with tempfile.TemporaryDirectory(prefix="tilec-") as scratch, open(_REPORT_DESCRIPTOR, "w") as reports:
            driver = _Driver(ray, request, reports, scratch)
            driver.find_cards()
            driver.run(work)
            _await_closing(reports)
    except (BrokenPipeError, KeyboardInterrupt):
        pass
    finally:
        ray.shutdown()
