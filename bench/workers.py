"""Objects that live in processes of their own, so that each can have its own compiler and caches."""

import multiprocessing
import time
import traceback
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any


def cold_caches(folder: Path) -> dict[str, str]:
    names = ("TILEC_CACHE_DIR", "TRITON_CACHE_DIR", "CUDA_CACHE_PATH", "TORCHINDUCTOR_CACHE_DIR")
    return {name: str(folder / name) for name in names}


def serve(parent: Connection, kind: type, arguments: tuple[Any, ...]) -> None:
    try:
        worker = kind(*arguments)
        while True:
            method, *values = parent.recv()
            parent.send((getattr(worker, method)(*values), None))
    except EOFError:
        pass
    except Exception:
        parent.send((None, traceback.format_exc()))


class Worker:
    """An object in a new process, which starts its imports at once."""

    def __init__(self, deadline: float, kind: type, *arguments: Any) -> None:
        self.deadline, (self.pipe, theirs) = deadline, multiprocessing.Pipe()
        self.process = multiprocessing.get_context("spawn").Process(target=serve, args=(theirs, kind, arguments))
        self.process.daemon = True
        self.process.start()
        theirs.close()

    def call(self, *message: Any, limit: float = 60) -> Any:
        if not self.pipe.poll():  # else it has failed already
            self.pipe.send(message)
        if not self.pipe.poll(max(min(limit, self.deadline - time.monotonic()), 0)):
            self.process.kill()
            raise TimeoutError(f"{message[0]} took too long")
        result, failure = self.pipe.recv()
        if failure:
            raise RuntimeError(failure)
        return result
