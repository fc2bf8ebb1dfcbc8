"""A default launch's sizes never cut the user's data."""

import numpy as np
from command import ADD, EXAMPLES, CommandTest

DOUBLE = """
@tilec.launch(grid="cdiv(n,256)", args=dict({args}), small=dict({small}))
@triton.jit
def double(x, out, n, FACTOR: tl.constexpr = 2):
    i = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(out + i, FACTOR * tl.load(x + i, i < n), i < n)
"""
FROM_THE_BUFFER = 'x="randn(fp32,1<<24)", out="zeros(fp32,size(x))", n="size(x)"', 'x="randn(fp32,512)", n=512'
FROM_A_NUMBER = 'x="randn(fp32,n)", out="zeros(fp32,n)", n=2048, FACTOR=2', "n=512"


class Sizes(CommandTest):
    def run_on(self, defaults, count, *words, status=0):
        self.kernel(DOUBLE.format(args=defaults[0], small=defaults[1]))
        np.save(self.folder / "x.npy", np.ones(count, np.float32))
        return self.tilec("run", "kernel.py", "--device=sim", "--save", "out=out.npy", *words, status=status).stderr

    def assert_doubled(self, count):
        self.assertEqual(np.load(self.folder / "out.npy").tolist(), [2] * count)

    def test_sizes_that_follow_the_data_are_kept(self):
        for count in (100, 512, 1000):
            for data in ("x=x.npy", f"x=full(fp32,1,{count})"):
                self.run_on(FROM_THE_BUFFER, count, data, "--check")
                self.assert_doubled(count)

    def test_a_file_of_either_default_size_is_computed_whole(self):
        for count in (512, 2048):
            self.run_on(FROM_A_NUMBER, count, "x=x.npy")
            self.assert_doubled(count)

    def test_a_file_of_another_size_needs_its_sizes(self):
        for count in (100, 1000, 5000):
            self.assertIn("has n=2048", self.run_on(FROM_A_NUMBER, count, "x=x.npy", status=1))
        self.run_on(FROM_A_NUMBER, 5000, "x=x.npy", "n=size(x)")
        self.assert_doubled(5000)

    def test_a_size_that_is_only_the_same_number_is_asked_for(self):
        defaults = 'x="randn(fp32,1024)", out="zeros(fp32,size(x))", n=1024', "FACTOR=2"
        self.assertIn("has n=1024", self.run_on(defaults, 3000, "x=x.npy", status=1))

    def test_a_size_that_nothing_needs_is_not_asked_for(self):
        np.save(self.folder / "x.npy", np.ones((3, 100), np.float16))
        words = ["run", EXAMPLES / "softmax.tile", "x=x.npy", "out=x", "cols=100"]
        self.tilec(*words, "--grid=3")
        self.refuses(*words, status=1, saying="has rows=")

    def test_a_files_result_does_not_depend_on_the_device(self):
        self.run_on((FROM_A_NUMBER[0], "n=512, FACTOR=1"), 1000, "x=x.npy", "n=1000")
        self.assert_doubled(1000)

    def test_small_sizes_beside_a_generated_buffer_are_named(self):
        self.assertIn("taking n=4096 from `small`", self.tilec("run", ADD, "x=arange(fp32,5000)").stderr)
        self.assertNotIn("small", self.tilec("run", ADD, "BLOCK=256").stderr)
