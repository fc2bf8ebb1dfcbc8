"""Trapping NaNs, running one program, dumping variables, tracing a failed check to its line, and costs by line."""

import re

import numpy as np
from command import ADD, EXAMPLES, CommandTest

MATMUL = EXAMPLES / "matmul.tile"


class PlantedFaults(CommandTest):
    def test_the_command_in_each_example_names_the_marked_line_first(self):
        paths = sorted((EXAMPLES / "debugging").glob("*.tile"))
        self.assertGreaterEqual(len(paths), 10)
        for path in paths:
            with self.subTest(path.stem):
                lines = path.read_text().splitlines()
                option = lines[1].split()[-1]
                ((number, expected),) = [
                    (i, line.partition("# reports: ")[2]) for i, line in enumerate(lines, 1) if "# reports: " in line
                ]
                done = self.tilec("run", path, option, status=0 if option == "--costs" else 1)
                found = re.search(rf"{path.name}:(\d+):\d+: \w+: (.*)", done.stderr + done.stdout)
                self.assertEqual(int(found[1]), number, found[0])
                self.assertRegex(found[2], ".*".join(map(re.escape, expected.split(" ... "))))


class TrapNan(CommandTest):
    HEAD = """
@triton.jit
def k(x, out, n):
    i = tl.arange(0, 32)
    inside = i < n
    v = tl.load(x + i, mask=inside, other=0.0)
    ratio = v / v
"""

    def trap(self, *lines, status, x="full(fp32,2.0,32)"):
        source = self.kernel(self.HEAD + "".join(f"    {line}\n" for line in lines))
        words = [f"x={x}", "out=zeros(fp32,32)", "n=20", "--grid=1", "-k", "k", "--trap-nan"]
        return self.tilec("run", source, *words, status=status).stderr

    def test_nans_in_lanes_that_are_never_used_do_not_count(self):
        for line in (
            "tl.store(out + i, tl.exp(ratio) * 2, mask=inside)",
            "tl.store(out, tl.sum(tl.where(inside, ratio, 0)))",
            "tl.store(out + i, tl.cumsum(ratio), mask=inside)",
            "tl.store(out + i, 1.0, mask=inside & (ratio > 0))",
            "tl.store(out + i, tl.gather(ratio, i // 2, 0))",
            "tl.store(out + i, tl.load(x + i, mask=inside, other=ratio), mask=inside)",
            "tl.store(out + i, tl.sum(tl.dot(ratio[:, None] + v, v[:, None] + v), 1), mask=inside)",
            "tl.store(out + i, float('nan') * v)",
        ):
            with self.subTest(line):
                self.trap(line, status=0)

    def test_a_nan_counts_however_it_is_used(self):
        for lines in (
            ["tl.store(out + i, ratio)"],
            ["tl.store(out, tl.sum(ratio))"],
            ["tl.store(out + i, tl.maximum(ratio, 0.0))"],
            ["tl.store(out + i, 1.0, mask=ratio > 0)"],
            ["tl.store(out + i, tl.flip(ratio), mask=inside)"],
            ["tl.store(out + i, tl.cumsum(ratio, reverse=True), mask=inside)"],
            ["tl.store(out + i, tl.sum(tl.dot(v[:, None] + v, ratio[:, None] + v), 1), mask=inside)"],
            ["if tl.max(ratio) > 5:", "    tl.store(out, 1.0)"],
            ["for _ in range(n):", "    ratio += 1", "tl.atomic_add(out + i, ratio)"],
            ["tl.store(out + tl.where(ratio > 0, i, 1 << 20), 1.0)"],
            ["tl.store(out, tl.log(-1 - tl.sum(v)))", "tl.store(out + i, ratio)"],
        ):
            with self.subTest(lines):
                message = self.trap(*lines, status=1)
                self.assertIn("kernel.py:10:15: error: a NaN is made from numbers: 0 / 0 at [20] of the tile", message)

    def test_a_nan_that_was_loaded_is_not_made_by_the_kernel(self):
        np.save(self.folder / "x.npy", np.full(32, np.nan, np.float32))
        self.trap("tl.store(out + i, ratio + 1, mask=inside)", status=0, x="x.npy")

    def test_nans_of_reductions_libdevice_and_constants(self):
        for line, expected in (
            ("tl.sum(tl.where(i == 3, float('inf'), tl.where(i == 2, -float('inf'), v)))", "-inf + inf, where the red"),
            ("tl.extra.cuda.libdevice.pow(-v, 0.5)", "powf(-2, 0.5) at [0]"),
            ("tl.full((32,), float('inf'), tl.float32) * tl.zeros((32,), tl.float32)", "inf * 0"),
        ):
            with self.subTest(line):
                message = self.trap(f"tl.store(out + i, {line})", status=1)
                self.assertRegex(message, rf"kernel.py:11:\d+: error: .*{re.escape(expected)}")

    def test_the_first_program_is_named_and_its_variables_are_dumped_as_they_were(self):
        source = self.kernel("""
@triton.jit
def k(out):
    left = 7.0 - tl.program_id(0) * tl.program_id(1)
    for step in range(4):
        left -= 1
        tl.atomic_add(out, tl.sqrt(left))
        left += 0.0
""")
        words = ["run", source, "out=zeros(fp32,1)", "--trap-nan", "--dump=step=step.npy", "--dump=left=left.npy"]
        self.refuses(*words, "--grid=40,2", "--program=5,1", status=1, saying="sqrt(-1), in program (5, 1, 0)")
        self.assertEqual((np.load(self.folder / "step.npy"), np.load(self.folder / "left.npy")), (2, -1))
        source = self.kernel(
            "@triton.jit\ndef k(out):\n    p = tl.program_id(0)\n    tl.store(out + p, tl.log(4.5 - p))"
        )
        for seed in range(3):
            words = ["run", source, "out=zeros(fp32,64)", "--grid=64", "--trap-nan", "--seed", seed]
            self.refuses(*words, status=1, saying="log(-0.5), in program (5, 0, 0)")


class OneProgram(CommandTest):
    def load(self, name):
        return np.load(self.folder / f"{name}.npy")

    def test_a_program_of_a_persistent_matmul_writes_its_own_tile(self):
        sizes = ["M=256", "N=192", "K=128", "BM=64", "BN=64", "--num-warps=4", "--program=6"]
        saves = [f"--save={name}={name}.npy" for name in "abc"]
        dumps = [f"--dump={name}={name}.npy" for name in ("acc", "lhs", "b_tile", "tile_m", "grouped_tile.height")]
        for device in ("sim", "ref"):
            self.tilec("run", MATMUL, *sizes, *saves, *dumps, "--dump=acc:29=zeros.npy", "--device", device)
            a, b = self.load("a").astype(np.float32), self.load("b").astype(np.float32)
            expected = np.zeros((256, 192), np.float32)
            expected[128:192, 64:128] = a[128:192] @ b[:, 64:128]
            np.testing.assert_allclose(self.load("c"), expected, rtol=2e-3, atol=1e-3)
            np.testing.assert_allclose(self.load("acc"), expected[128:192, 64:128], atol=1e-3)
            np.testing.assert_array_equal(self.load("lhs"), a[128:192, 64:])
            np.testing.assert_array_equal(self.load("zeros"), np.zeros((64, 64)))
            rows, columns = np.mgrid[128:192, 64:128]
            np.testing.assert_array_equal(self.load("b_tile"), rows * 192 + columns)
            self.assertEqual((self.load("tile_m"), self.load("grouped_tile.height")), (2, 4))

    def test_variables_from_before_a_fault_are_written(self):
        source = self.kernel("""
@triton.jit
def k(out):
    i = tl.arange(0, 256).reshape(2, 8, 16).permute(2, 0, 1)
    odd = i % 2 == 1
    narrow = i.to(tl.bfloat16)
    tl.store(out + i, 0)
    late = i + 1
""")
        dumps = [f"--dump={name}={name}.npy" for name in ("i", "odd", "narrow", "late")]
        done = self.tilec("run", source, "out=zeros(i32,250)", "--grid=1", *dumps, status=1)
        self.assertRegex(done.stderr, "(?s)late.npy is not written.*out of bounds")
        i = np.arange(256, dtype=np.int32).reshape(2, 8, 16).transpose(2, 0, 1)
        for name, expected in (("i", i), ("odd", i % 2 == 1), ("narrow", i.astype(np.float32))):
            np.testing.assert_array_equal(self.load(name), expected, strict=True)

    def test_a_check_of_one_program_does_not_ask_for_the_others_outputs(self):
        self.tilec("run", ADD, "out=empty(fp32,n)", "--program=2", "--check")

    def test_mistakes_are_named(self):
        self.refuses("run", ADD, "--program=4", saying="there is no program (4, 0, 0) in a grid of (4, 1, 1)")
        self.refuses("run", ADD, "--program=-1", saying="a coordinate is negative")
        self.refuses("run", MATMUL, "--dump=accc=a.npy", saying="did you mean")
        self.refuses("run", MATMUL, "--dump=acc:2=a.npy", saying="would be matmul.acc:29")
        self.refuses("run", MATMUL, "--dump=acc", saying="write --dump VARIABLE=PATH.npy")
        self.refuses("run", MATMUL, "K=0", "--dump=lhs=a.npy", status=1, saying="program (0, 0, 0) never assigns it")
        waits = self.kernel("@triton.jit\ndef k():\n    tilec.grid_sync()")
        self.refuses("run", waits, "--grid=2", "--program=0", saying="cannot run alone")


class Parting(CommandTest):
    def test_the_trip_of_a_loop_is_named(self):
        source = self.kernel("""
@triton.jit
def k(out, n):
    total = tl.zeros((128,), tl.int32)
    for step in range(n):
        thread = tl.inline_asm_elementwise("mov.u32 $0, %tid.x;", "=r,r", [total], tl.int32, True, 1) * (step // 2)
        total += thread
    tl.store(out + tl.program_id(0) * 128 + tl.arange(0, 128), total * tl.program_id(0))
""")
        done = self.tilec("run", source, "out=zeros(i32,3,128)", "n=4", "--grid=3", "--check", status=1)
        self.assertRegex(
            done.stderr, r"kernel.py:9:9: note: .*`thread` at \[32\].* run 3 of this line, in program \(2,"
        )

    def test_the_store_is_named_where_no_variable_differs(self):
        source = self.kernel("""
@triton.jit
def k(out):
    i = tl.arange(0, 128)
    tl.store(out + i, tl.inline_asm_elementwise("mov.u32 $0, %tid.x;", "=r,r", [i], tl.int32, True, 1))
""")
        done = self.tilec("run", source, "out=zeros(i32,128)", "--grid=1", "--check", status=1)
        self.assertRegex(done.stderr, r"kernel.py:8:5: note: no variable differs .* stores out\[")

    def test_a_store_that_never_reaches_an_element_is_named(self):
        source = self.kernel("@triton.jit\ndef k(out):\n    tl.store(out + 2 * tl.arange(0, 32), 1)")
        done = self.tilec("run", source, "out=empty(i32,64)", "--grid=1", "--check", status=1)
        self.assertIn("kernel.py:6:5: note: these addresses never reach out[1]", done.stderr)


class Costs(CommandTest):
    def table(self, *words):
        """By line: instructions, tensor, sectors, used, shared, conflicts, conversions, barriers."""
        self.output = self.tilec("run", *words, "--costs").stdout
        rows = [line.split() for line in self.output.splitlines() if re.match(r" +(\d+|all) +\d", line)]
        return {row[0]: row[1:9] for row in rows}

    def test_costs_go_to_their_own_lines_and_add_up(self):
        source = self.kernel("""
@triton.jit
def k(x, out):
    i = tl.arange(0, 64)
    for step in range(3):
        tile = tl.load(x + step * 4096 + i[:, None] * 64 + i[None, :])
        tl.store(out + step * 4096 + i[None, :] * 64 + i[:, None], tile)
    tl.atomic_add(x + 2 * i, 1.0)
""")
        words = [source, "x=zeros(fp32,3,4096)", "out=zeros(fp32,3,4096)", "--grid=1", "--metrics=m.json"]
        table = self.table(*words)
        self.assertEqual([table[line][2:4] for line in ("9", "10", "11")], [["1536", "100%"]] * 2 + [["16", "50%"]])
        self.assertEqual(table["all"][6], "3")
        counts = self.read_json("m.json")["simulator"]
        self.assertEqual(
            (table["all"][0], table["all"][7]), (str(counts["warp_instructions"]), str(counts["barriers"]))
        )
        self.assertEqual(sum(int(row[0]) for line, row in table.items() if line != "all"), counts["warp_instructions"])
        self.assertNotIn("advice", self.output)

    def test_one_program_is_counted_alone(self):
        self.assertEqual(self.table(ADD, "--program=1")["all"][2], str(3 * 1024 * 4 // 32))
        self.assertIn("counts for program (1, 0, 0) of 4", self.output)

    def test_a_dot_off_the_tensor_cores_is_named(self):
        source = self.kernel("""
@triton.jit
def k(x, out):
    at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    tile = tl.load(x + at)
    tl.store(out + at, tl.dot(tile, tile, input_precision="ieee"))
""")
        self.table(source, "x=randn(fp32,1024)", "out=zeros(fp32,1024)", "--grid=1")
        self.assertIn("kernel.py:9:24: advice: this dot does not run on the tensor cores", self.output)

    def test_only_the_simulator_counts(self):
        self.refuses("run", ADD, "--costs", "--device=ref", saying="only the simulator counts costs")
        self.refuses("report", ADD, *(f"--config=BLOCK={n}" for n in (64, 128, 256)), saying="one --config or two")
