"""A tuned program, and the stand-in driver as two cards on which three programs of one warp are fastest."""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import fixtures

ON_CARDS = {"LD_LIBRARY_PATH": os.path.dirname(os.environ["STAND_IN"]), "STAND_IN_IS_FLEET": "1"}
QUICKLY = ("--warmup-ms", 1, "--repeat-ms", 3)
PROGRAM = """
import ctypes, os, sys
import numpy as np
import tilec, tilec.language as tl

@tilec.autotune([tilec.Config({"BLOCK": b}, num_warps=w) for b in (16, 32, 64) for w in (2, 1)], key=["n"])
@tilec.jit
def fill(x, n, step, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + i, i + step, mask=i < n)

class OnCard:
    def __init__(self, count):
        driver, context, address = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p(), ctypes.c_void_p()
        driver.cuInit(0), driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0), driver.cuCtxPushCurrent_v2(context)
        driver.cuMemAlloc_v2(ctypes.byref(address), ctypes.c_size_t(4 * count))
        driver.cuCtxPopCurrent_v2(ctypes.byref(context))
        self.dtype = np.dtype("int32")
        self.__cuda_array_interface__ = dict(shape=(count,), typestr="<i4", data=(address.value, False), version=3)

if __name__ == "__main__":
    for n in map(int, sys.argv[1:]):
        for step in (3, 16):
            x = OnCard(n) if "STAND_IN_IS_FLEET" in os.environ else np.zeros(4096, np.int32)[:n]
            fill[lambda meta: (tilec.cdiv(n, meta["BLOCK"]),)](x, n, step)
        print(n, fill.best_config.kwargs["BLOCK"], fill.best_config.num_warps)
"""


class FleetTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=fixtures.FOLDER))
        self.suite, self.program = self.folder / "model.json", self.folder / "program.py"
        self.program.write_text(PROGRAM)

    def run_program(self, *sizes, cache, **variables):
        return fixtures.python(self.program, *sizes, TILEC_CACHE_DIR=str(self.folder / cache), **variables)

    def record(self, *sizes, **variables):
        return self.run_program(*sizes, cache="recorded", TILEC_RECORD=str(self.suite), **variables)

    def tilec(self, *words, cache="tuned", status=0, **variables):
        variables |= {"TILEC_CACHE_DIR": str(self.folder / cache), "TILEC_PYTHON": sys.executable}
        words = [os.environ["TILEC"], *map(str, words)]
        done = subprocess.run(words, env=os.environ | variables, capture_output=True, text=True, timeout=500)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def choices(self, path=None):
        """By the size that is the key."""
        suite = json.loads((path or self.suite).read_text())
        tunings = [entry["tuning"] for entry in suite["kernels"] if entry["tuning"]["id"] in suite["choices"]]
        return {int(tuning["key"]["n"]): suite["choices"][tuning["id"]]["Stand-in 0"] for tuning in tunings}

    def assert_served(self, *sizes, cache, printing):
        """The program neither tunes nor compiles."""
        done = self.run_program(*sizes, cache=cache, TILEC_LOG="compile", TRITON_PRINT_AUTOTUNING="1", **ON_CARDS)
        self.assertEqual(done.stdout, printing)
        lines = done.stderr.splitlines()
        self.assertEqual(
            ([line for line in lines if "from the disk cache" not in line], len(lines)), ([], 2 * len(sizes))
        )
