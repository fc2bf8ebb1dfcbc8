"""python -m tilec --record, and what the command makes of its suites, on the simulator."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

import fixtures

KERNELS = """
import enum, os, sys
import numpy as np
import triton, triton.language as tl

class Mode(enum.Enum):
    PLAIN, DOUBLE = 1, 2

class Settings:
    def __init__(self, gain): self.gain = gain

SCALE = tl.constexpr(3)

@triton.jit
def relu(x): return tl.maximum(x, 0)

@triton.jit
def negate(x): return -x

@triton.jit
def scale(x, out, n, MODE: tl.constexpr, ACT: tl.constexpr, S: tl.constexpr, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    y = ACT(tl.load(x + i, mask=i < n)) * SCALE * S.gain
    if MODE == Mode.DOUBLE:
        y *= 2
    tl.store(out + i, y, mask=i < n)

@triton.jit
def gather(x, index, out, stride, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + tl.load(index + i) * stride))

@triton.autotune([triton.Config({"BLOCK": b}, num_warps=w) for b, w in ((16, 1), (32, 2), (64, 1))], key=["n"])
@triton.heuristics({"EVEN": lambda args: args["n"] % args["BLOCK"] == 0})
@triton.jit
def fill(x, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + i, i, mask=None if EVEN else i < n)

def aligned(count, dtype=np.float32, skip=0):
    whole = np.zeros(count + 32, dtype)
    start = -whole.ctypes.data % 16 // whole.itemsize + skip
    return whole[start : start + count]

def run_scale(n=100, mode=Mode.PLAIN, act=relu, gain=5, skip=0):
    x, out = aligned(n, skip=skip), aligned(n)
    x[:] = 1234.5
    scale[(triton.cdiv(n, 64),)](x, out, n, mode, act, Settings(gain), BLOCK=64)
    return out[0]

def run_gather():
    index = aligned(4, np.int32)
    index[:] = 7, 1, 5, 3
    gather[(1,)](aligned(32).reshape(8, 4)[:, 0], index, aligned(4), 4, BLOCK=4)

def run_fill(n=96):
    fill[lambda meta: (triton.cdiv(n, meta["BLOCK"]),)](aligned(n, np.int32), n)
"""

MIXED = """
for _ in range(3): assert run_scale() == 1234.5 * 15
run_scale(n=200); run_scale(mode=Mode.DOUBLE); run_scale(act=negate); run_scale(gain=6); run_scale(skip=1)
kernels.SCALE = tl.constexpr(4); run_scale()
run_gather(); run_fill(); run_fill()
"""


class RecordingTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(dir=fixtures.FOLDER))
        self.suite, self.home = self.folder / "model.json", self.folder / "program"
        (self.home / "package").mkdir(parents=True)
        (self.home / "package/__init__.py").write_text("")
        self.kernels = self.home / "package/kernels.py"
        self.kernels.write_text(KERNELS)

    def run_program(self, body, *options, cache="own", status=0, **variables):
        program = self.home / "main.py"
        program.write_text(f"from package import kernels\nfrom package.kernels import *\n{body}\n")
        variables |= {"TILEC_CACHE_DIR": str(self.folder / cache), "PYTHONDONTWRITEBYTECODE": "1"}
        return fixtures.python("-m", "tilec", *options, program, status=status, **variables)

    def record(self, body, *options, **settings):
        self.run_program(body, "--record", self.suite, *options, **settings)
        return json.loads(self.suite.read_text())["kernels"]

    def tilec(self, *words, status=0):
        environment = os.environ | {"TILEC_CACHE_DIR": str(self.folder / "warmed")}
        done = subprocess.run([os.environ["TILEC"], *map(str, words)], env=environment, capture_output=True, text=True)
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def test_a_script_is_the_same_however_its_path_is_typed(self):
        self.kernels.write_text(KERNELS + "run_gather()")
        fixtures.python("-m", "tilec", "--record", self.suite, os.path.relpath(self.kernels))
        self.assertEqual(
            [entry["file"] for entry in json.loads(self.suite.read_text())["kernels"]], [str(self.kernels)]
        )

    def test_a_recording_serves_without_its_program_and_spares_it_every_compile(self):
        entries = self.record(MIXED)
        by_kernel = {name: [e for e in entries if e["kernel"] == name] for name in ("scale", "gather", "fill")}
        self.assertEqual({name: len(found) for name, found in by_kernel.items()}, dict(scale=6, gather=1, fill=1))
        self.assertNotIn("1234", self.suite.read_text())
        (usual,) = (entry for entry in by_kernel["scale"] if entry["launches"] == 4)
        self.assertEqual((usual["args"]["x"], usual["grid"]), ("randn(fp32,100)", "2,1,1"))
        self.assertEqual([(size["args"]["n"], size["launches"]) for size in usual["sizes"]], [("200", 1)])
        (gather,), (fill,) = by_kernel["gather"], by_kernel["fill"]
        self.assertEqual([entry["kernel"] for entry in entries if entry.get("needs_data")], ["gather"])
        self.assertEqual((gather["needs_data"], gather["arrays"]), (["index"], {"x": {"shape": [8], "strides": [4]}}))
        self.assertEqual((fill["launches"], fill["tuning"]["key"]), (2, {"n": "96"}))
        largest = fill["tuning"]["candidates"][2]
        self.assertEqual((largest["args"], largest["grid"]), ({"BLOCK": "64", "EVEN": "False"}, "2,1,1"))

        hidden = shutil.move(self.home, self.folder / "hidden")
        self.tilec("track", self.suite, "--runs", 1, "-o", self.folder / "record.json")
        self.assertEqual(len(json.loads((self.folder / "record.json").read_text())["kernels"]), len(entries))
        bench = self.tilec("bench", self.suite, "--check")
        self.assertEqual(len(bench.stdout.splitlines()), 1 + len(entries))  # a heading and a size, but no `gather`
        self.assertIn("needs the program's own data in index", bench.stderr)
        self.assertEqual(self.tilec("warm", self.suite).stderr, "")
        shutil.move(hidden, self.home)
        compiles = self.run_program(MIXED, cache="warmed", TILEC_LOG="compile").stderr.splitlines()
        self.assertEqual([line for line in compiles if "from the disk cache" not in line], [])
        self.assertGreaterEqual(len(compiles), len(entries))

    def test_names_do_not_depend_on_order_and_recordings_merge(self):
        calls = ["run_scale(act=negate)", "run_scale(mode=Mode.DOUBLE)", "run_fill()", "run_scale()"]
        first = self.record("\n".join(calls))
        merged = self.record("\n".join([*reversed(calls), "run_gather()"]))
        expected = {entry["name"]: 2 for entry in first}
        self.assertEqual({e["name"]: e["launches"] for e in merged if e["kernel"] != "gather"}, expected)
        self.assertEqual(len(merged), 5)
        self.assertFalse(any("sizes" in entry for entry in merged))
        self.tilec("warm", self.suite, "--arch", "sm_80", "--filter", "gather")

    def test_an_edited_kernel_is_named_and_then_replaced_under_its_name(self):
        before = self.record("run_scale(); run_scale(gain=9)")
        self.kernels.write_text(KERNELS.replace("y *= 2", "y *= 22"))
        self.assertIn(f"has changed since {before[0]['name']} was recorded", self.tilec("warm", self.suite).stderr)
        (after,) = self.record("run_scale()")
        self.assertIn(after["name"], [entry["name"] for entry in before])
        self.assertIn("y *= 22", self.suite.read_text())
        self.assertEqual(self.tilec("warm", self.suite).stderr, "")

    def test_every_process_is_recorded_and_a_killed_one_too(self):
        body = """
import multiprocessing, signal
def work(gain):
    for _ in range(5): run_scale(gain=gain)
if __name__ == "__main__":
    work(1)
    children = [multiprocessing.get_context(way).Process(target=work, args=(gain,))
                for way, gain in (("fork", 1), ("fork", 2), ("spawn", 2))]
    [child.start() for child in children], [child.join() for child in children]
    run_gather()
    os.kill(os.getpid(), signal.SIGKILL)"""
        entries = self.record(body, status=-9)
        self.assertEqual(sorted(entry["launches"] for entry in entries), [1, 10, 10])

    def test_data_is_kept_only_on_request(self):
        self.record("run_gather()")
        (entry,) = self.record("run_gather()", "--record-data")
        self.assertEqual(entry["args"]["index"], "bytes(i32,'07000000010000000500000003000000',4)")
        self.assertEqual((entry.get("needs_data"), entry["args"]["x"]), (None, "randn(fp32,29)"))
        self.assertIn(entry["name"], self.tilec("bench", self.suite).stdout)

    def test_addresses_are_never_kept_and_a_helper_that_counts_is_replayed(self):
        body = """
def ticket(): return next(tickets)
tickets = iter([7, 8] * 9)
@triton.jit
def follow(table, scores, out):
    best = tl.argmax(tl.load(scores + tl.arange(0, 4)), 0)
    tl.store(out + best, tl.load(tl.load(table).to(tl.pointer_type(tl.float32))) + (ticket() * 10 + ticket()))
x = aligned(4)
follow[(1,)](np.array([x.ctypes.data]), x, aligned(4))"""
        (entry,) = self.record(body, "--record-data")
        self.assertEqual((entry["needs_data"], entry["args"]["table"]), (["table"], "zeros(i64,1)"))
        self.tilec("warm", self.suite)
        self.assertIn("from the disk cache", self.run_program(body, cache="warmed", TILEC_LOG="compile").stderr)

    def test_a_seed_that_changes_at_every_launch_stays_bounded(self):
        (entry,) = self.record("for n in range(17, 60):\n    n % 16 and run_scale(n=n)")
        self.assertEqual((entry["launches"], len(entry["sizes"])), (41, 15))

    def test_what_is_no_recording_is_left_alone(self):
        for content, words in (("[]", "no recorded suite"), ("{", "not JSON"), ('{"tilec_suite": 3}', "version 3")):
            self.suite.write_text(content)
            self.assertIn(words, self.run_program("print('ran')", "--record", self.suite, status=1).stderr)
            self.assertEqual(self.suite.read_text(), content)
        self.assertIn("version 3", self.tilec("warm", self.suite, status=1).stderr)

    def test_a_damaged_suite_names_the_entry(self):
        entries = self.record("run_scale(); run_gather()")
        suite = json.loads(self.suite.read_text())
        del suite["sources"][entries[0]["source"]]
        answers = suite["sources"][entries[1]["source"]]["answers"]
        del answers[next(question for question in answers if question.endswith(":SCALE"))]
        self.suite.write_text(json.dumps(suite))
        said = self.tilec("warm", self.suite, status=1).stderr
        self.assertRegex(said, rf"{entries[0]['name']} fails:\nits source, .* is not among")
        self.assertRegex(said, rf"{entries[1]['name']} fails:\n.*never asked for .*SCALE")


if __name__ == "__main__":
    unittest.main()
