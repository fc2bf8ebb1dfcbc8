"""Runs work in child processes, so that a crash, a hang or a lost CUDA context costs only the item in hand.

Children are forked, so they share what the parent has imported. The parent must never start CUDA.
"""

import ctypes
import multiprocessing
import os
import signal
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import Any, Generic, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

START_SECONDS = 120
PR_SET_PDEATHSIG = 1
_parent: Connection | None = None


@dataclass
class Failure:
    cause: str
    doing: str = ""  # the last announcement


def announce(doing: str) -> None:
    """In a child: name the step that a failure from now on is blamed on. The time limit starts again."""
    if _parent:
        _parent.send(("doing", doing))


def is_cuda_lost() -> bool:
    torch = sys.modules.get("torch")
    try:
        if torch and torch.cuda.is_initialized():
            torch.cuda.synchronize()
    except RuntimeError:
        return True
    return False


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error).strip()[:600]}"


def serve(parent: Connection, items: Sequence[Item], start: Callable[[], Callable[[Item], Any]]) -> None:
    global _parent
    _parent = parent
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # an orphan would hold the GPU
    work = start()
    while True:
        item = items[parent.recv()]
        announce("")
        try:
            message = ("done", work(item))
        except Exception as error:
            message = ("lost" if is_cuda_lost() else "failed", describe(error))
        sys.stdout.flush()
        parent.send(message)


class Child(Generic[Item]):
    def __init__(self, items: Sequence[Item], start: Callable[[], Callable[[Item], Any]]) -> None:
        self.connection, other_end = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("fork").Process(target=serve, args=(other_end, items, start))
        sys.stdout.flush()
        self.process.start()
        other_end.close()
        self.index, self.doing, self.deadline = 0, "", 0.0

    def give(self, index: int) -> None:
        self.index, self.doing, self.deadline = index, "", time.monotonic() + START_SECONDS
        self.connection.send(index)

    def receive(self) -> tuple[str, Any]:
        if not self.connection.poll():
            return ("lost", "it ran out of time") if time.monotonic() > self.deadline else ("busy", None)
        try:
            kind, content = self.connection.recv()
        except (EOFError, ConnectionError):
            self.process.join(5)
            return "lost", f"its process ended with status {self.process.exitcode}"
        return kind, content

    def stop(self) -> None:
        self.process.kill()
        self.process.join(10)


def run_isolated(
    items: Sequence[Item], start: Callable[[], Callable[[Item], Result]], seconds: float, processes: int = 1
) -> Iterator[tuple[Item, Result | Failure]]:
    """Each child calls `start` once, then the function that it returns on items, for at most `seconds` a step."""
    waiting = deque(range(len(items)))
    children: list[Child[Item]] = []
    try:
        while waiting or children:
            while waiting and len(children) < processes:
                children.append(Child(items, start))
                children[-1].give(waiting.popleft())
            wait([child.connection for child in children], timeout=0.5)
            for child in list(children):
                kind, content = child.receive()
                if kind == "doing":
                    child.doing, child.deadline = content, time.monotonic() + seconds
                if kind in ("doing", "busy"):
                    continue
                outcome = items[child.index], content if kind == "done" else Failure(content, child.doing)
                if waiting and kind != "lost":
                    child.give(waiting.popleft())
                else:
                    child.stop()
                    children.remove(child)
                yield outcome
    finally:
        for child in children:
            child.stop()


def processors() -> int:
    return len(os.sched_getaffinity(0))
