"""A NumPy function as a judge of results."""

import argparse
from typing import Any

import numpy as np

from providers.protocol import Json, Provider, Skip, Task, bind_function

NARROW = dict(bf16="bfloat16", fp8e4nv="float8_e4m3fn", fp8e5="float8_e5m2")


def type_named(name: str) -> Any:
    if name in NARROW:
        import ml_dtypes

        return getattr(ml_dtypes, NARROW[name])
    return np.bool_ if name == "i1" else np.dtype(f"{name[0]}{int(name.lstrip('iufp')) // 8}")


def refuse_to_time(_: Json) -> list[float]:
    raise Skip("its result agrees, but it runs on the CPU")


def prepare(task: Task, options: argparse.Namespace) -> Provider:
    arrays = [np.fromfile(each["path"], type_named(each["type"])).reshape(each["shape"]) for each in task.buffers]
    function, arguments = bind_function(options.function, task.decode(task.question["values"], arrays, type_named))
    returned = {task.index_of(name): result for name, result in function(**arguments).items()}
    for index, result in (dict(enumerate(arrays)) | returned).items():  # it may also have changed an array in place
        task.write_result(index, np.asarray(result).astype(arrays[index].dtype).tobytes())
    return Provider(f"NumPy {np.__version__}", refuse_to_time)
