"""run --check. A kernel that tells the devices apart by an address stands in for a miscompile."""

from command import ADD, EXAMPLES, CommandTest

# The reference runs on buffers of its own, so an address is the one thing that differs between the two runs.
KERNEL = """
@triton.jit
def k(x, out, error, WRONG: tl.constexpr):
    i = tl.arange(0, 256)
    noise = (x.to(tl.int64) // 256 % 8191).to(tl.float32)
    tl.store(out + i, tl.where(i // 4 == WRONG // 4, tl.load(x + i) + noise * error, tl.load(x + i)))
"""

SOUND = """
from triton.language.extra import libdevice

@triton.jit
def compact(x, count, out):
    value = tl.load(x + tl.program_id(0) * 256 + tl.arange(0, 256))
    place = tl.atomic_add(count + tl.zeros((256,), tl.int32), 1, mask=value > 0)
    tl.store(out + place, value, mask=value > 0)

@triton.jit
def column_sums(x, out):
    i = tl.arange(0, 32)
    tl.atomic_add(out + i, tl.load(x + tl.program_id(0) * 32 + i))

@triton.jit
def locked_sums(x, lock, out):
    i = tl.arange(0, 32)
    row = tl.load(x + tl.program_id(0) * 32 + i)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(out + i, tl.load(out + i) + row)
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)

@triton.jit
def quantise(x, out):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    row = tl.load(x + i)
    tl.store(out + i, libdevice.rint(row / tl.sqrt(tl.sum(row * row) / 1024) * 2500).to(tl.int16))

@triton.jit
def variance(x, out):
    row = tl.load(x + tl.program_id(0) * 1024 + tl.arange(0, 1024)) + 100
    mean = tl.sum(row) / 1024
    tl.store(out + tl.program_id(0), tl.sum(row * row) / 1024 - mean * mean)

@triton.jit
def shift(x, out, size):
    i = tl.program_id(0) * 32 + tl.arange(0, 32)
    tl.store(out + i, tl.load(x + i) * 1.1 + 0.3)
    tl.store(size, tl.num_programs(0))
    tl.store(out + 128 + tl.arange(0, 1024), 1)

@triton.jit
def choose(a, b, out):
    i = tl.arange(0, 64)
    distance = (b.to(tl.int64) - a.to(tl.int64)) // 4
    side = a if tl.program_id(0) == 0 else b
    value = tl.load(a + distance + i) + tl.load(tl.where(i % 2 == 0, a, b) + i) + tl.load(side + i)
    tl.store(out + tl.program_id(0) * 64 + i, value)
"""

SOUND_LAUNCHES = [
    "compact x=randn(fp32,8,256) count=zeros(i32,1) out=zeros(fp32,2048) --grid 8",
    "compact x=randn(fp32,256) count=zeros(i32,1) out=zeros(fp32,256) --grid 1",
    "column_sums x=randn(fp16,2048,32) out=zeros(fp16,32) --grid 2048",
    "column_sums x=randn(bf16,256,32) out=zeros(bf16,32) --grid 256",
    "locked_sums x=randn(fp16,64,32) lock=zeros(i32,1) out=zeros(fp16,32) --grid 64",
    "quantise x=randn(fp32,32,1024) out=empty(i16,32,1024) --grid 32",
    "variance x=randn(fp32,16,1024) out=empty(fp32,16) --grid 16",
    "shift x=randn(fp32,1152) out=x size=empty(i32,1) --grid 4",
    "shift x=randn(fp32,128) out=empty(fp64,1152) size=empty(i32,1) --grid 4",
    "choose a=randn(fp32,64) b=randn(fp32,64) out=empty(fp32,128) --grid 2",
]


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
        self.check("fp32", 2.0**-23, "--rtol=0", "--atol=0", status=1)

    def test_only_rounding_on_the_way_widens_the_tolerances(self):
        source = """
@triton.jit
def k(x, wide, narrow, ROUNDS: tl.constexpr):
    value = tl.load(x).to(tl.float32) * 3.1
    tl.store(wide, value.to(tl.bfloat16) if ROUNDS else value)
    tl.store(narrow, value)
"""
        for kind, rounds, rtol in [("fp16", 0, "0.0001"), ("fp8e4nv", 0, "0.0001"), ("fp16", 1, "0.03")]:
            words = [f"x=full({kind},1,1)", "wide=zeros(fp32,1)", f"narrow=zeros({kind},1)", f"ROUNDS={rounds}"]
            done = self.tilec("run", self.kernel(source), *words, "--grid=1", "--check")
            self.assertRegex(done.stdout, rf"check wide: ok.*\(rtol {rtol},")

    def test_a_tf32_dot_widens_only_what_it_feeds(self):
        source = """
@triton.jit
def k(x, product, doubled, PRECISION: tl.constexpr):
    at = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    tile = tl.load(x + at)
    tl.store(product + at, tl.dot(tile, tile, input_precision=PRECISION))
    tl.store(doubled + at, tile * 2)
"""
        words = ["x=randn(fp32,256)", "product=empty(fp32,256)", "doubled=empty(fp32,256)", "--grid=1", "--check"]
        for precision, rtol in [("'tf32'", "0.004"), ("'ieee'", "0.0001")]:
            done = self.tilec("run", self.kernel(source), *words, f"PRECISION={precision}")
            self.assertRegex(done.stdout, rf"check product: ok.*\(rtol {rtol},.*\ncheck doubled: ok.*\(rtol 0.0001,")

    def test_an_error_of_one_percent_fails_in_every_type(self):
        # Only the simulator's programs have 128 threads.
        source = """
@triton.jit
def k(x, out, ON_THE_WAY: tl.constexpr):
    i = tl.arange(0, 8192)
    threads = tl.inline_asm_elementwise("mov.u32 $0, %ntid.x;", "=r", [], tl.int32, True, 1)
    value = tl.load(x + i).to(ON_THE_WAY).to(tl.float32) * tl.where(threads == 128, 20.2, 20.0)
    tl.store(out + i, value)
"""
        for kind, on_the_way in [(k, "fp32") for k in ("fp64", "fp32", "fp16", "bf16", "i8")] + [("bf16", "bf16")]:
            with self.subTest(kind, on_the_way=on_the_way):
                words = ["x=rand(fp32,8192)", f"out=empty({kind},8192)", f"ON_THE_WAY={on_the_way}", "--grid=1"]
                self.assertIn(
                    "check out: FAILED", self.tilec("run", self.kernel(source), *words, "--check", status=1).stdout
                )
                self.tilec("run", self.kernel(source), *words, "--check", "--num-warps=2")

    def test_sound_kernels_pass_whatever_the_order(self):
        path = self.kernel(SOUND)
        for words in SOUND_LAUNCHES:
            for seed in range(2):
                with self.subTest(words, seed=seed):
                    self.assertIn(
                        "check passed", self.tilec("run", path, "-k", *words.split(), "--check", "--seed", seed).stdout
                    )

    def test_the_verdict_says_when_the_order_decides(self):
        done = self.tilec("run", self.kernel(SOUND), "-k", *SOUND_LAUNCHES[0].split(), "--check")
        self.assertRegex(done.stdout, "check out: ok.*the order of sums or atomics decides")

    def test_a_race_fails_on_every_cpu_device(self):
        words = ["run", EXAMPLES / "faulty" / "sum_without_atomics.tile", "--check", "--device"]
        for device in ("sim", "ref"):
            self.refuses(*words, device, status=1, saying="race between programs")
            self.tilec(*words, device, "--allow-races")

    def test_nans_and_unwritten_outputs_are_named(self):
        source = """
@triton.jit
def k(out, unused):
    tl.store(out + tl.arange(0, 32), float("nan"))
"""
        words = ["run", self.kernel(source), "unused=empty(i32,4)", "--grid=1"]
        done = self.tilec(*words, "out=zeros(fp32,8,8)", "--check")
        self.assertRegex(done.stdout, "check out: ok.*; 32 are NaN; 32 were never written")
        self.assertRegex(done.stdout, "check unused: ok.*; 4 were never written")
        done = self.tilec(*words, "out=empty(fp32,8,8)", "--check", "--save", "out=out.npy", status=1)
        self.assertIn("32 of 64 elements were never written; the first is out[4, 0]", done.stderr)
        self.assertTrue((self.folder / "out.npy").exists())
        self.tilec(*words, "out=empty(fp32,8,8)", "--check", "--scratch=out")
        self.assertIn("32 of the 64 elements of out seem never", self.tilec(*words, "out=empty(fp32,8,8)").stderr)

    def test_a_result_must_not_rest_on_uninitialised_memory(self):
        source = """
@triton.jit
def k(x, padding, out, KEEPS: tl.constexpr):
    i = tl.arange(0, 32)
    tl.atomic_add(out + i, tl.where(i < KEEPS, tl.load(padding + i), tl.load(x + i)))
"""
        words = ["run", self.kernel(source), "x=full(i32,3,32)", "padding=empty(i32,32)", "--grid=2", "--check"]
        self.tilec(*words, "out=zeros(i32,32)", "KEEPS=0")
        self.assertIn(
            "out: it depends on what padding held", self.tilec(*words, "out=zeros(i32,32)", "KEEPS=1", status=1).stderr
        )
        self.assertRegex(self.tilec(*words, "out=empty(i32,32)", "KEEPS=0", status=1).stderr, "what .*out held before")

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
