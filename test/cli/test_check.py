"""run --check. A kernel that tells the devices apart by an address stands in for a miscompile."""

from command import ADD, CommandTest

# The reference runs on buffers of its own, so an address is the one thing that differs between the two runs.
KERNEL = """
@triton.jit
def k(x, out, error, WRONG: tl.constexpr):
    i = tl.arange(0, 256)
    noise = (x.to(tl.int64) // 256 % 8191).to(tl.float32)
    tl.store(out + i, tl.where(i // 4 == WRONG // 4, tl.load(x + i) + noise * error, tl.load(x + i)))
"""


class Check(CommandTest):
    def check(self, kind, error, *options, status):
        words = ["x=full(fp32,1,256)", f"out=zeros({kind},16,16)", f"error={error}", "WRONG=36", "--grid=1", "--check"]
        return self.tilec("run", self.kernel(KERNEL), *words, *options, status=status)

    def test_a_mismatch_is_located(self):
        done = self.check("fp32", 1.0, status=1)
        self.assertIn("check out: FAILED", done.stdout)
        self.assertIn("out: 4 of 256 elements differ, all within [2:3, 4:8]", done.stderr)
        self.assertRegex(done.stderr, r"out\[2, 4\] is \d+, and the reference has \d+")

    def test_tolerances_can_be_widened_and_narrowed(self):
        self.check("fp32", 1.0, "--atol=1e4", status=0)
        self.check("fp32", 1.0, "--rtol=1e4", status=0)
        self.check("fp64", 2.0**-23, status=1)

    def test_only_rounding_on_the_way_widens_the_tolerances(self):
        source = """
@triton.jit
def k(x, wide, narrow, ROUNDS: tl.constexpr):
    value = tl.load(x).to(tl.float32) * 3.1
    tl.store(wide, value.to(tl.bfloat16) if ROUNDS else value)
    tl.store(narrow, value)
"""
        for kind, rounds, rtol in [("fp16", 0, "2e-05"), ("fp8e4nv", 0, "2e-05"), ("fp16", 1, "0.016")]:
            words = [f"x=full({kind},1,1)", "wide=zeros(fp32,1)", f"narrow=zeros({kind},1)", f"ROUNDS={rounds}"]
            done = self.tilec("run", self.kernel(source), *words, "--grid=1", "--check")
            self.assertRegex(done.stdout, rf"check wide: ok.*\(rtol {rtol},")

    def test_integers_are_exact(self):
        self.check("i32", 1.0, "--atol=1e4", status=1)

    def test_nan_equals_nan(self):
        self.assertIn("check passed", self.check("fp16", "nan", status=0).stdout)

    def test_the_reference_starts_from_the_same_data(self):
        self.assertIn("check x: ok", self.tilec("run", ADD, "y=x", "out=x", "--check").stdout)

    def test_a_run_that_writes_nothing_is_pointed_out(self):
        self.assertIn("neither run changed", self.tilec("run", ADD, "--grid=0", "--check").stderr)

    def test_the_step_limit_holds(self):
        self.assertIn("step", self.tilec("run", ADD, "--step-limit=10", status=1).stderr)
