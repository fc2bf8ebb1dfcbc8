"""--sanitize reports each faulty example on its marked line, and nothing once the fault is mended."""

import re

from command import ADD, EXAMPLES, CommandTest

FAULTY = EXAMPLES / "faulty"
SEEDS = range(3)

# For an example, ways to mend it; each is a list of replacements.
MENDED = {
    "unzeroed_sum": [[("empty(", "zeros(")]],
    "unwritten_padding": [[("load(padded + i)", "load(padded + i, mask=i < n)")]],
    "unwritten_shared": [[("ld.shared", "st.shared.b32 [cell], 7; ld.shared")]],
    "missing_wait": [[("cp.async.commit_group;", "cp.async.wait_all;")]],
    "missing_fence": [[("[cell], $2;", "[cell], $2; fence.proxy.async;")]],
    "overlapping_tiles": [[("p * 96", "p * 128")], [("p * 96 + i, tile", "p * 96 + i, 1.0")]],
    "zeroed_by_first_program": [[("    tl.atomic_add", "    tilec.grid_sync()\n    tl.atomic_add")]],
    "missing_grid_sync": [[("    mirrored =", "    tilec.grid_sync()\n    mirrored =")]],
    "relaxed_lock": [[('"relaxed")', '"release")')], [('"relaxed")', '"release")'), ("grid=4", "grid=200")]],
    "narrow_scope": [
        [('"cta"', '"gpu"')],
        [('"cta"', '"sys"'), ("tl.store(out,", "tl.store(tickets, 0)\n        tl.store(out,")],
    ],
    "flag_before_data": [[('tl.atomic_xchg(flag, 1, sem="release")', "pass"), ("42)", "42); tl.atomic_xchg(flag, 1)")]],
    "aliased_reversal": [
        [("tl.load(x", "tl.load(filled")],
        [("    row =", "    tl.debug_barrier()\n    row =")],
    ],
    "wrapped_row": [
        [("row * stride", "(row * stride & 63)")],
        [("row * stride", "(row * stride - stride * stride)")],
        [("stride + i)", "stride + i, mask=i < 0)")],
    ],
}


def marked_lines(path, mark):
    return {number: line.split(mark)[1] for number, line in enumerate(path.read_text().splitlines(), 1) if mark in line}


class Sanitize(CommandTest):
    def test_each_faulty_example_is_reported_on_its_line(self):
        paths = sorted(FAULTY.glob("*.tile"))
        self.assertGreaterEqual(len(paths), 15)
        for path in paths:
            ((line, expected),) = marked_lines(path, "# reports: ").items()
            # A race names both accesses, and the schedule decides which comes first.
            lines = {line, *marked_lines(path, "# races with this")}
            for seed in SEEDS:
                with self.subTest(path.stem, seed=seed):
                    report = self.tilec("run", path, "--sanitize", "--seed", seed, status=1).stderr.splitlines()[0]
                    self.assertRegex(report, ".*".join(map(re.escape, expected.split(" ... "))))
                    self.assertEqual({int(n) for n in re.findall(rf"{path.name}:(\d+):", report)}, lines, report)
                    self.assertIn("in program (", report)

    def test_mended_examples_are_clean(self):
        for stem, ways in MENDED.items():
            for replacements in ways:
                source = (FAULTY / f"{stem}.tile").read_text()
                for old, new in replacements:
                    self.assertIn(old, source)
                    source = source.replace(old, new)
                for seed in SEEDS:
                    with self.subTest(stem, replacements=replacements, seed=seed):
                        self.tilec("run", self.write("mended.tile", source), "--sanitize", "--seed", seed)

    def test_the_seed_decides_the_order_of_programs_and_warps(self):
        for stem in ("sum_without_atomics", "colliding_scatter"):
            words = ["run", FAULTY / f"{stem}.tile", "--sanitize", "--seed"]
            reports = [self.tilec(*words, seed, status=1).stderr for seed in (0, 0, 1, 2, 3, 4, 5)]
            self.assertEqual(reports[0], reports[1])
            self.assertGreater(len(set(reports)), 1)

    def test_races_are_found_in_a_large_grid(self):
        source = (FAULTY / "relaxed_lock.tile").read_text().replace("grid=4", "grid=5000")
        self.refuses("run", self.write("k.tile", source), "--sanitize", status=1, saying="race between programs")

    def test_tiles_of_atomics_order_through_their_fences(self):
        path = self.kernel("""
            @triton.jit
            def last_sums(parts, tickets, out, SEM: tl.constexpr):
                i, p = tl.arange(0, 1024), tl.program_id(0)
                tl.store(parts + p * 1024 + i, i)
                last = tl.atomic_add(tickets + i, 1, sem=SEM) == 1
                tl.store(out + i, tl.load(parts + (1 - p) * 1024 + i, mask=last), mask=last)
        """)
        words = ["run", path, "parts=empty(i32,2048)", "tickets=zeros(i32,1024)", "out=empty(i32,1024)", "--grid", 2]
        self.tilec(*words, "SEM=acq_rel", "--sanitize")
        for order in ("relaxed", "acquire", "release"):
            self.refuses(*words, f"SEM={order}", "--sanitize", status=1, saying="race between programs")

    def test_bytes_of_one_word_are_told_apart(self):
        path = self.kernel("""
            @triton.jit
            def fill(words, out, n):
                i = tl.arange(0, 4)
                tl.store(words.to(tl.pointer_type(tl.int8)) + i, 1, mask=i < n)
                tl.store(out, tl.load(words))
        """)
        words = ["run", path, "words=empty(i32,1)", "out=empty(i32,1)", "--grid", 1, "--sanitize"]
        self.assertIn("16843009", self.tilec(*words, "n=4").stdout)
        self.refuses(*words, "n=3", status=1, saying="uninitialised memory: byte 3 of 'words'")

    def test_asynchronous_copies_are_checked(self):
        for form in ([], ["--no-tensor-maps"]):
            words = ["run", EXAMPLES / "matmul.tile", "--sanitize", *form]
            self.refuses(*words, "b=empty(fp16,K,N)", status=1, saying="of 'b' is read before anything has written it")

    def test_a_wrapped_offset_names_the_buffer_that_was_meant(self):
        path = self.kernel("""
            @triton.jit
            def far(x, y, n, WHICH: tl.constexpr):
                tl.store((x if WHICH == "x" else y) - n.to(tl.int64) * n + n * n + 5, 1)
        """)
        for name in "xy":
            words = ["run", path, "x=zeros(i32,8)", "y=zeros(i32,8)", "n=65536", f"WHICH='{name}'", "--grid", 1]
            self.refuses(*words, "--sanitize", status=1, saying=f"element -4294967291 of '{name}', not 5;")

    def test_the_search_for_wrapped_offsets_leaves_no_trace(self):
        path = self.kernel("""
            @triton.jit
            def count(total):
                tl.device_print("was", tl.atomic_add(total, 1))
        """)
        words = ["run", path, "total=zeros(i32,1)", "--grid", 1, "--check"]
        self.assertEqual(self.tilec(*words, "--sanitize").stdout, self.tilec(*words).stdout)

    def test_only_the_costly_checks_must_be_asked_for(self):
        self.refuses("run", FAULTY / "sum_without_atomics.tile", status=1, saying="race between programs")
        for stem in ("unwritten_shared", "wrapped_row"):
            self.tilec("run", FAULTY / f"{stem}.tile")
        self.assertIn("out: fp32[4096]", self.tilec("run", ADD, "x=empty(fp32,n)").stdout)

    def test_races_need_no_option(self):
        for path in sorted(FAULTY.glob("*.tile")):
            if "# reports: race" in path.read_text():
                self.refuses("run", path, status=1, saying="error: race")

    def test_a_persistent_kernel_hides_no_race_of_split_k(self):
        path = self.kernel("""
            @triton.jit
            def product(a, b, c, K, ADDS: tl.constexpr):
                r, q = tl.arange(0, 128), tl.arange(0, 64)
                rows = tl.program_id(0) * 128 + r
                acc = tl.zeros((128, 128), tl.float32)
                for step in range(0, K // 2, 64):
                    k = tl.program_id(1) * (K // 2) + step + q
                    x = tl.load(a + rows[:, None] * K + k[None, :])
                    acc = tl.dot(x, tl.load(b + k[:, None] * 128 + r[None, :]), acc)
                (tl.atomic_add if ADDS else tl.store)(c + rows[:, None] * 128 + r[None, :], acc.to(tl.float16))
        """)
        words = [
            "run",
            path,
            "a=randn(fp16,384,K)",
            "b=randn(fp16,K,128)",
            "c=zeros(fp16,384,128)",
            "K=256",
            "--grid=3,2",
        ]
        self.refuses(*words, "ADDS=False", status=1, saying="race between programs")
        self.tilec(*words, "ADDS=True", "--check")

    def test_a_bulk_store_is_fenced_from_the_loads_of_a_residual(self):
        path = self.kernel("""
            @triton.jit
            def product(a, b, residual, c, K):
                r, q = tl.arange(0, 128), tl.arange(0, 64)
                acc = tl.zeros((128, 128), tl.float32)
                for k in range(0, K, 64):
                    x = tl.load(a + r[:, None] * K + k + q[None, :])
                    acc = tl.dot(x, tl.load(b + (k + q[:, None]) * 128 + r[None, :]), acc)
                at = tl.program_id(0) * 128 * 128 + r[:, None] * 128 + r[None, :]
                tl.store(c + at, (acc + tl.load(residual + at)).to(tl.float16))
        """)
        words = ["a=rand(fp16,128,K)", "b=rand(fp16,K,128)", "residual=rand(fp16,512,128)", "c=residual", "K=256"]
        for warps in (4, 8):
            self.tilec("run", path, *words, "--grid", 4, "--num-warps", warps)

    def test_threads_of_one_warp_race(self):
        path = self.kernel("""
            @triton.jit
            def fold(out, STEP: tl.constexpr):
                i = tl.arange(0, 32)
                tl.store(out + i % 4, i // STEP)
        """)
        words = ["run", path, "out=zeros(i32,4)", "--grid", 1]
        self.refuses(*words, "STEP=1", status=1, saying="race between threads: one store gives element 0 of 'out'")
        self.tilec(*words, "STEP=32")

    def test_a_race_for_a_value_counts_if_the_warp_uses_it(self):
        path = self.kernel("""
            @triton.jit
            def bump(x, y, out, USES: tl.constexpr):
                value = tl.load(x)
                tl.store(y, value + 1)
                tl.store(out + tl.arange(0, 128), value if USES else 0)
        """)
        for seed in SEEDS:
            words = ["run", path, "x=zeros(i32,1)", "y=x", "out=zeros(i32,128)", "--grid", 1, "--seed", seed]
            self.tilec(*words, "USES=False")
            self.refuses(*words, "USES=True", status=1, saying="race between warps")

    def test_a_prefetched_load_is_blamed_on_its_own_line(self):
        path = self.kernel("""
            @triton.jit
            def squares(tiles, out, count, N: tl.constexpr):
                at = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
                total = tl.zeros((N, N), tl.float32)
                for step in range(count):
                    tile = tl.load(tiles + step * N * N + at)
                    total += tl.dot(tile, tile)
                tl.store(out + at, total)
        """)
        for size, arch in [(32, "sm_90a"), (64, "sm_80"), (64, "sm_90a")]:
            words = ["tiles=rand(fp16,7,N,N)", "out=zeros(fp32,N,N)", "count=8", f"N={size}", "--arch", arch]
            report = self.tilec("run", path, *words, "--grid", 1, status=1).stderr
            self.assertRegex(report, rf"element {7 * size * size} of 'tiles'.*\n *tile = tl.load")

    def test_other_devices_refuse_it(self):
        self.refuses("run", ADD, "--sanitize", "--device", "ref", saying="only the simulator")

    def test_a_pipelined_loop_keeps_program_order(self):
        source = """
            @triton.jit
            def product(a, b, c, K, N):
                r, q = tl.arange(0, 128), tl.arange(0, 64)
                a += tl.program_id(0) * 128 * K
                c += tl.program_id(0) * 128 * N
                {before}
                acc = tl.zeros((128, 128), tl.float32)
                for k in range(0, K, 64):
                    x = tl.load(a + r[:, None] * K + k + q[None, :])
                    acc = tl.dot(x, tl.load(b + (k + q[:, None]) * N + r[None, :]), acc)
                tl.store(c + r[:, None] * N + r[None, :], acc.to(tl.float16))
                {after}
        """
        words = ["a=rand(fp16,512,K)", "b=rand(fp16,K,N)", "c=empty(fp16,512,N)", "K=256", "N=128", "--grid", 4]
        for before, after in (
            ("tl.store(a + r * K + 70, 1.0)", ""),
            ("tl.store(c + (127 - r) * N, 1.0)", ""),
            ("", "tl.store(a + (128 - r) * K - 3, 1.0)"),
            ("", "tl.atomic_add(c + (127 - r) * N, 1.0, sem='relaxed')"),
        ):
            for arch in ("sm_80", "sm_90a"):
                with self.subTest(before + after, arch=arch):
                    path = self.kernel(source.format(before=before, after=after))
                    self.tilec("run", path, *words, "--arch", arch, "--sanitize")
