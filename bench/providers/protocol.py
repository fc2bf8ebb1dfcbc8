"""The program's side of `tilec bench`'s JSON lines."""

import inspect
import json
import os
import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tile_files import load_file

FORMAT = 1
DOES_NOT_FIT = ("MemoryError", "OutOfMemoryError", "OutOfResources")  # Python's, PyTorch's and Triton's
Json = dict[str, Any]


class Skip(Exception):
    """Why this provider cannot take part at this point."""


class Missing(Skip):
    """What the machine lacks, which no later point will change."""


@dataclass
class Provider:
    note: str
    time: Callable[[Json], list[float]]  # milliseconds, given a "time" question


class Task:
    """A "run" question."""

    def __init__(self, question: Json) -> None:
        self.question = question
        self.device: str = question["device"]
        self.buffers: list[Json] = question["buffers"]
        # PyTorch and Triton then work on the CPU, which tests them but times nothing of interest.
        self.is_rehearsal = "TILEC_REHEARSE" in os.environ

    def decode(self, values: Json, arrays: list[Any], type_named: Callable[[str], Any]) -> Json:
        def one(value: Any) -> Any:
            if isinstance(value, list):
                return tuple(map(one, value))
            if not isinstance(value, dict):
                return value
            [(kind, content)] = value.items()
            readers: Json = dict(buffer=arrays.__getitem__, type=type_named, int=int, float=float)
            return readers[kind](content)

        return {name: one(value) for name, value in values.items()}

    def write_result(self, index: int, content: Any) -> None:
        with open(self.buffers[index]["path"], "r+b") as file:
            size, given = os.fstat(file.fileno()).st_size, memoryview(content).nbytes
            if given != size:
                raise ValueError(f"a result has {given} bytes, and its buffer {size}")
            file.write(content)

    def index_of(self, name: str) -> int:
        value = self.question["values"].get(name)
        if not isinstance(value, dict) or "buffer" not in value:
            raise ValueError(f"the function gives `{name}`, and the launch has no buffer of that name")
        return int(value["buffer"])


def bind_function(spelling: str, values: Json) -> tuple[Callable[..., Json], Json]:
    """The function FILE:NAME, and those of the values that it takes."""
    path, _, name = spelling.rpartition(":")
    function = getattr(load_file(Path(path).resolve()), name)
    return function, {key: values[key] for key in inspect.signature(function).parameters if key in values}


def serve(prepare: Callable[[Task], Provider]) -> None:
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what libraries print is no answer
    provider = None
    for line in sys.stdin:
        question = json.loads(line)
        answer: Json
        try:
            if question["format"] != FORMAT:
                raise Missing(f"it speaks format {FORMAT}, not {question['format']}")
            if question["do"] == "run":
                provider = None  # frees the last point's buffers first
                provider = prepare(Task(question))
                answer = dict(note=provider.note)
            else:
                assert provider
                answer = dict(samples_ms=provider.time(question))
        except (Skip, ImportError) as reason:
            answer = dict(skip=str(reason), for_good=isinstance(reason, (Missing, ImportError)))
        except Exception as error:
            traceback.print_exc()
            kind = type(error).__name__
            answer = dict(skip=f"{kind}: {error}"[:300], failed=kind not in DOES_NOT_FIT)
        print(json.dumps(answer), file=answers, flush=True)
    sys.stderr.flush()
    os._exit(0)  # PyTorch takes a second to unload
