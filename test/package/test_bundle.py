"""Bundles, on the stand-in driver. Most kernels store a number that tells which variant ran."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock, skipIf

from command import ADD, EXAMPLES
from generated import STAND_IN, GeneratedTest

HOST = """
#include "model.h"
#include "bundle_host.h"
{before}
int main(void) {{
    model_code code, *m = &code;
    start();
    CHECK(model_load_lazily(m));
    {body}
    CHECK(model_unload(m));
    return finish();
}}
"""
MARK = """
@triton.jit
def mark(out, n, TAG: tl.constexpr):
    tl.store(out + tl.program_id(0), TAG + n)
"""
TUNED = """
@triton.autotune([triton.Config(dict(BLOCK=size)) for size in (1, 2, 4)], key=["n"])
@triton.jit
def tuned(out, n, BLOCK: tl.constexpr):
    tl.store(out, 1000 * BLOCK + tl.num_programs(0))
"""
PRODUCT = """
@triton.jit
def product(a, b, out, K, a_row):
    i, j = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    sums = tl.zeros((64, 64), tl.float32)
    for k in range(0, K, 64):
        sums += tl.dot(tl.load(a + i * a_row + k + j), tl.load(b + (k + i) * 64 + j))
    tl.store(out + tl.program_id(0) * 4096 + i * 64 + j, sums.to(tl.int32))
"""
THIN = """
@triton.jit
def thin(a, out, M, K):
    i, j = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    sums = tl.zeros((64, 64), tl.float32)
    for k in tl.range(0, K, 64, num_stages=6):
        left = tl.load(a + i * K + k + j, (i < M) & (j < K - k), 0.0)
        sums += tl.dot(left, tl.load(a + j * K + k + i, (j < M) & (i < K - k), 0.0))
    tl.store(out + tl.program_id(0) * 4096 + i * 64 + j, sums.to(tl.int32))
"""
SCALED = """
@triton.jit
def scaled(a, out):
    cells = tl.arange(0, 128)[:, None] * 128 + tl.arange(0, 128)[None, :]
    tile = tl.load(a + cells)
    tl.store(out + cells, tl.dot_scaled(tile, None, "e4m3", tile.T, None, "e4m3").to(tl.int32))
"""


def entry(kernel, **args):
    own = {key: args.pop(key) for key in ("name", "grid", "defines", "num_warps", "sm") if key in args}
    return dict(file="kernel.py", kernel=kernel, args={"out": "*i32:16"} | args, **own)


class BundleTest(GeneratedTest):
    def setUp(self):
        super().setUp()
        # The stand-in assembles, which is quick, and makes cubins that it can run.
        environment = {"LD_LIBRARY_PATH": str(STAND_IN.parent), "CUDA_HOME": str(self.folder)}
        patch = mock.patch.dict(os.environ, environment)
        patch.start()
        self.addCleanup(patch.stop)
        shutil.copy(Path(__file__).with_name("bundle_host.h.in"), self.folder / "bundle_host.h")

    def bundle(self, source, entries, *options, name="model", status=0):
        self.kernel(source)
        return self.tilec("bundle", self.write("suite.json", entries), "-o", name, *options, status=status).stderr

    def holds(self, body, before=""):
        self.build(self.write("main.c", HOST.format(body=body, before=before)), "model.c")
        self.run_host()


class Blackwell(BundleTest):
    def test_its_dots_need_no_self_test(self):
        self.bundle(SCALED, [entry("scaled", a="*fp8e4nv:16")], "--arch=sm_100a", "--arch=sm_120a")
        code = (self.folder / "model.c").read_text()
        self.assertEqual([word in code for word in ("mma.sync", "tcgen05", "block_scale")], [True, False, False])


class Choosing(BundleTest):
    def test_by_constants_and_what_integers_promise(self):
        entries = [entry("mark", n=n, TAG=tag) for n, tag in [("i32:16", 100), (1, 100), ("i32", 200), (1 << 40, 300)]]
        self.bundle(MARK, entries)
        self.holds("""
            GIVES(model_launch_mark(m, 0, 1, 1, 1, out, 32, 100), 132);
            EXPECT(stand_in.modules == 1);
            GIVES(model_launch_mark(m, 0, 1, 1, 1, out, 1, 100), 101);
            GIVES(model_launch_mark(m, 0, 1, 1, 1, out, -7, 200), 193);
            GIVES(model_launch_mark(m, 0, 1, 1, 1, out, (INT64_C(1) << 32) + 16, 300), 316);
            REFUSES(model_launch_mark(m, 0, 1, 1, 1, out, 7, 100));
            REFUSES(model_launch_mark(m, 0, 1, 1, 1, out, INT64_C(1) << 32, 200));
            REFUSES(model_launch_mark(m, 0, 1, 1, 1, out, 16, 101));
            REFUSES(model_launch_mark(m, 0, 1, 1, 1, out + 4, 16, 100));
            REFUSES(model_launch_mark(m, 0, 1, 65536, 1, out, 16, 100));
            GIVES(model_launch_mark(m, 0, 1, 0, 1, out, 48, 100), 316);
        """)

    def test_the_most_specialised_variant_goes_first(self):
        source = "@triton.jit\ndef k(out, n):\n    tl.store(out, tl.extra.cuda.num_warps() + 0 * n)\n"
        rows = [("*i32", "i32", 1), ("*i32:16", "i32", 2), ("*i32:16", "i32:16", 4), ("*i32:16", 1, 8)]
        self.bundle(source, [entry("k", out=out, n=n, num_warps=warps) for out, n, warps in rows])
        self.holds("""
            GIVES(model_launch_k(m, 0, 1, 1, 1, out, 1), 8);
            GIVES(model_launch_k(m, 0, 1, 1, 1, out, 16), 4);
            GIVES(model_launch_k(m, 0, 1, 1, 1, out, 3), 2);
            CHECK(model_launch_k(m, 0, 1, 1, 1, out + 4, 16));
            EXPECT(result_at(1) == 1);
        """)

    def test_by_types_none_and_strings(self):
        source = """
            @triton.jit
            def k(out, x, bias, scale, MODE: tl.constexpr, SAME: tl.constexpr):
                value = x.dtype.element_ty.primitive_bitwidth + 100 * (bias is not None) + 1000 * (MODE == "a\\n\\"?")
                tl.store(out, value + (scale * 2).to(tl.int32))
        """
        rows = [
            ("*i8", None, 3, "b"),
            ("*i16", "*i16", 0.5, "b"),
            ("*i16", None, 0.5, repr('a\n"?')),
            ("*i8", "*i8", 3, "b"),
        ]
        self.bundle(
            source, [entry("k", x=x, bias=bias, scale=scale, MODE=mode, SAME="fp16") for x, bias, scale, mode in rows]
        )
        self.holds("""
            GIVES(model_launch_k(m, 0, 1, 1, 1, out, out, "*i8", 0, 2, "int", "b"), 12);
            GIVES(model_launch_k(m, 0, 1, 1, 1, out, out, "*i8", out, 2, "int", "b"), 112);
            GIVES(model_launch_k(m, 0, 1, 1, 1, out, out, "*i16", out, 2.5, "fp32", "b"), 121);
            GIVES(model_launch_k(m, 0, 1, 1, 1, out, out, "*i16", 0, 2.5, "fp32", "a\\n\\"?"), 1021);
            REFUSES(model_launch_k(m, 0, 1, 1, 1, out, out, "*i8", 0, 2.5, "int", "b"));
            REFUSES(model_launch_k(m, 0, 1, 1, 1, out, out, "*i16", 0, 2.5, "fp32", "b"));
            REFUSES(model_launch_k(m, 0, 1, 1, 1, out, out, 0, 0, 2, "int", "b"));
        """)

    def test_heuristics_hold_for_sizes_that_the_suite_lacks(self):
        source = """
            def tile(n, least):
                whole = triton.next_power_of_2(n)
                if whole > 256:
                    return 256
                return max(whole, least)

            @triton.heuristics({"BLOCK": lambda a: tile(a["n"], 8),
                                "EVEN": lambda a: a["n"] % a["BLOCK"] == 0 or a["n"] < 0})
            @triton.jit(do_not_specialize=["n"])
            def k(out, n, BLOCK: tl.constexpr, EVEN: tl.constexpr):
                tl.store(out, 10 * BLOCK + EVEN + 10000 * tl.num_programs(0))
        """
        self.bundle(source, [entry("k", n=n, grid="max(cdiv(n, BLOCK), 1)") for n in (5, 8, 20, 512, 1000)])
        self.holds("""
            GIVES(model_launch_k(m, 0, out, 3), 10080);
            GIVES(model_launch_k(m, 0, out, -3), 10081);
            GIVES(model_launch_k(m, 0, out, 31), 10320);
            GIVES(model_launch_k(m, 0, out, 768), 32561);
            GIVES(model_launch_k(m, 0, out, 769), 42560);
            REFUSES(model_launch_k(m, 0, out, 32));
            REFUSES(model_launch_k(m, 0, out, 9));
        """)

    def test_by_the_nearest_tuned_key_with_a_callback_for_the_grid(self):
        self.bundle(TUNED, [entry("tuned", n=16), entry("tuned", n=1024, BLOCK=4), entry("tuned", n=128, BLOCK=2)])
        grid = """
            static void grid(void *n, const model_chosen_tuned *chosen, int64_t size[3]) {
                size[0] = *(const int *)n / chosen->arg_BLOCK;
            }
        """
        self.holds(
            """
            int n = 8;
            GIVES(model_launch_tuned(m, 0, grid, &n, out, 16), 1008);
            GIVES(model_launch_tuned(m, 0, grid, &n, out, 128), 2004);
            GIVES(model_launch_tuned(m, 0, grid, &n, out, 32), 1008);
            GIVES(model_launch_tuned(m, 0, grid, &n, out, 320), 2004);
            GIVES(model_launch_tuned(m, 0, grid, &n, out, 400), 4002);
            n = -8;
            REFUSES(model_launch_tuned(m, 0, grid, &n, out, 16));
            """,
            grid,
        )

    def test_by_what_was_tuned_on_this_machine(self):
        source = """
            @triton.autotune([triton.Config(dict(BLOCK=size)) for size in (1, 2, 4)], key=["n"])
            @triton.jit
            def k(out, n, BLOCK: tl.constexpr):
                tl.store(out, BLOCK > 1)
        """
        entries = [entry("k", out="zeros(i32,4)", n=16, grid="n // 16")]
        self.bundle(source, entries)
        self.holds("GIVES(model_launch_k(m, 0, out, 16), 0);")
        self.tilec("tune", "suite.json", "--warmup-ms=1", "--repeat-ms=1")  # which outvotes the first configuration
        self.bundle(source, entries)
        self.holds("GIVES(model_launch_k(m, 0, out, 16), 1);")

    def test_a_grid_that_cannot_be_computed_is_refused(self):
        self.bundle(MARK, [entry("mark", n="i32", TAG=0, grid="RESIDENT // n, SMS - 1")])
        self.holds("""
            GIVES(model_launch_mark(m, 0, out, 2, 0), 2);
            EXPECT(result_at(2) == 2 && result_at(3) == 0);
            REFUSES(model_launch_mark(m, 0, out, 0, 0));
        """)

    def test_by_card_and_later_cards_take_the_ptx(self):
        source = "@triton.jit\ndef k(out):\n    tl.store(out, 90 if tl.target_info.cuda_capability_geq(9, 0) else 80)\n"
        self.bundle(source, [entry("k")], "--arch=sm_80", "--arch=sm_90a")
        self.holds("""
            const int cards[][2] = {{90, 90}, {80, 80}, {89, 80}, {120, 80}};
            for (int i = 0; i < 4; i++) {
                model_code other;
                stand_in.capability = cards[i][0];
                CHECK(model_load(&other));
                EXPECT(stand_in.modules == 1);
                GIVES(model_launch_k(&other, 0, 1, 1, 1, out), cards[i][1]);
                CHECK(model_unload(&other));
            }
            model_code old;
            stand_in.capability = 75;
            EXPECT(model_load(&old) == CUDA_ERROR_NO_BINARY_FOR_GPU);
            EXPECT(model_launch_k(&old, 0, 1, 1, 1, out) == CUDA_ERROR_INVALID_HANDLE);
        """)


class Launching(BundleTest):
    def test_tensor_maps_are_built_or_avoided(self):
        self.bundle(PRODUCT, [entry("product", a="*fp16:16", b="*fp16:16", K="i32:16", a_row="i32:16")])
        self.holds("""
            static uint16_t halves[2 * 64 * 128];
            CUdeviceptr a = 0;
            for (int i = 0; i < 64 * 128; i++) {
                halves[i] = i < 128 ? 0x3C00 : 0x4000; /* 1 in the first row, else 2 */
                halves[64 * 128 + i] = 0x4200;          /* 3 */
            }
            CHECK(cuMemAlloc(&a, sizeof halves));
            CHECK(cuMemcpyHtoD(a, halves, sizeof halves));
            GIVES(model_launch_product(m, 0, 2, 1, 1, a, a + sizeof halves / 2, out, 128, 128), 384);
            EXPECT(result_at(64) == 768 && result_at(8191) == 768 && stand_in.maps_made >= 2 && stand_in.modules == 1);
            stand_in.maps_made = 0;
            GIVES(model_launch_product(m, 0, 1, 1, 1, a, a + sizeof halves / 2, out, 128, 0), 384);
            EXPECT(result_at(64) == 384 && stand_in.maps_made == 0 && stand_in.modules == 2);
        """)

    def test_pairs_get_an_even_grid_and_thin_matrices_short_boxes(self):
        self.bundle(THIN, [entry("thin", a="*fp16:16", M="i32", K="i32")])
        self.assertIn(".reqnctapercluster 2", (self.folder / "model.c").read_text())
        self.holds("""
            static uint16_t halves[5 * 200];
            CUdeviceptr a = 0;
            for (int i = 0; i < 5 * 200; i++)
                halves[i] = 0x3C00; /* 1 */
            CHECK(cuMemAlloc(&a, sizeof halves));
            CHECK(cuMemcpyHtoD(a, halves, sizeof halves));
            GIVES(model_launch_thin(m, 0, 1, 1, 1, a, out, 5, 200), 200);
            EXPECT(result_at(4 * 64 + 4) == 200 && result_at(5 * 64) == 0);
        """)

    def test_what_needs_a_self_test_is_left_out(self):
        self.bundle(
            PRODUCT, [entry("product", a="*fp16:16", b="*fp16:16", K="i32:16", a_row="i32:16")], "--arch=sm_100a"
        )
        code = (self.folder / "model.c").read_text()
        self.assertIn("mma.sync", code)
        self.assertNotIn("tcgen05", code)

    def test_from_threads_on_two_cards_and_under_capture(self):
        self.bundle(MARK, [entry("mark", out="*i32", n="i32", TAG=tag) for tag in (100, 200)])
        before = """
            #include <pthread.h>
            static model_code cards[2];
            static void *work(void *index) { /* with no current context */
                size_t i = (size_t)index;
                CHECK(model_launch_mark(&cards[i % 2], 0, 1, 1, 1, out + 4 * i, (int64_t)i, 100));
                return 0;
            }
        """
        body = """
            CUcontext second = 0, current = 0;
            CHECK(model_load_lazily(&cards[0]));
            enter_card(1);
            CHECK(model_load_lazily(&cards[1]));
            CHECK(cuCtxPopCurrent(&second));
            pthread_t threads[8];
            for (size_t i = 0; i < 8; i++)
                EXPECT(pthread_create(&threads[i], 0, work, (void *)i) == 0);
            for (int i = 0; i < 8; i++)
                EXPECT(pthread_join(threads[i], 0) == 0 && result_at(i) == 100 + i);
            EXPECT(stand_in.modules == 2);
            CHECK(model_unload(&cards[0]));
            CHECK(model_unload(&cards[1]));
            CHECK(cuCtxGetCurrent(&current));
            EXPECT(current != second);

            CUstream stream = 0;
            CUgraph graph = 0;
            CUgraphExec replay = 0;
            CHECK(cuStreamCreate(&stream, 0));
            CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
            CHECK(model_launch_mark(m, stream, 1, 1, 1, out, 5, 200));
            CHECK(cuStreamEndCapture(stream, &graph));
            EXPECT(result_at(0) == 100);
            CHECK(cuGraphInstantiate(&replay, graph, 0));
            GIVES(cuGraphLaunch(replay, stream), 205);
            CHECK(cuGraphDestroy(graph));
        """
        self.holds(body, before)

    def test_a_failed_call_of_the_driver_leaks_nothing_and_can_be_made_again(self):
        self.bundle(MARK, [entry("mark", n="i32", TAG=0)])
        self.holds("""
            stand_in.failure = CUDA_ERROR_OUT_OF_MEMORY;
            for (int n = 1, has_failed = 1; has_failed; n++) {
                model_code other;
                stand_in.calls_until_failure = n;
                CUresult result = model_load_lazily(&other);
                result = result ? result : model_launch_mark(&other, 0, 1, 1, 1, out, n, 0);
                has_failed = stand_in.calls_until_failure == 0;
                stand_in.calls_until_failure = 0;
                EXPECT(result == CUDA_SUCCESS || (has_failed && result == stand_in.failure));
                if (!other.state)
                    continue;
                GIVES(model_launch_mark(&other, 0, 1, 1, 1, out, n, 0), n);
                CHECK(model_unload(&other));
                EXPECT(stand_in.modules == 0);
            }
        """)

    def test_two_bundles_link_into_one_program_as_c_and_as_cpp(self):
        (self.folder / "deep").mkdir()
        entries = [
            entry("mark", n="i32", TAG=0),
            entry("tuned", n=1),
            entry("product", a="*fp16:16", b="*fp16:16", K=64, a_row=64),
        ]
        for name in ("model", "deep/other-one"):
            self.bundle(MARK + TUNED + PRODUCT, entries, name=name)
        body = """
            other_one_code other;
            CHECK(other_one_load_lazily(&other));
            GIVES(model_launch_mark(m, 0, 1, 1, 1, out, 3, 0), 3);
            GIVES(other_one_launch_mark(&other, 0, 1, 1, 1, out, 4, 0), 4);
            CHECK(other_one_unload(&other));
        """
        self.write("main.c", HOST.format(body=body, before='#include "deep/other-one.h"'))
        for compiler in ([os.environ["CC"], "-std=c99"], [os.environ["CXX"], "-std=c++11", "-xc++"]):
            self.build("main.c", "model.c", "deep/other-one.c", compiler=compiler)
            self.run_host()
        subprocess.run(
            [os.environ["CC"], "-c", "-isystem", os.environ["CUDA_INCLUDE"], "model.c"], cwd=self.folder, check=True
        )
        symbols = subprocess.check_output(
            ["nm", "-gj", "--defined-only", "model.o"], cwd=self.folder, text=True
        ).split()
        self.assertEqual([symbol for symbol in symbols if not symbol.startswith("model_")], [])

    def test_the_example_decodes(self):
        self.tilec("bundle", EXAMPLES / "bundle" / "mlp.json", "-o", "mlp")
        self.build(EXAMPLES / "bundle" / "decode.c", "mlp.c")
        self.assertEqual(self.run_host(256, 256, 1, 17, 64).count("relative error"), 3)


PROGRAM = """
import enum
import numpy as np
import tilec, tilec.language as tl
from tilec.tools.tensor_descriptor import TensorDescriptor

class Mode(enum.Enum):
    ONE, TWO = 1, 2

GAIN = tl.constexpr(1)

@tilec.autotune([tilec.Config(dict(BLOCK=size)) for size in (16, 32)], key=["rows"])
@tilec.heuristics({"EVEN": lambda a: a["n"] % a["BLOCK"] == 0, "WIDE": lambda a: a["out"].shape[0] > 8})
@tilec.jit(do_not_specialize=["n", "rows", "out"])
def tuned(out, n, rows, MODE: tl.constexpr, WIDE: tl.constexpr, BLOCK: tl.constexpr, EVEN: tl.constexpr):
    tl.store(out, 1000 * (MODE == Mode.TWO) + 10 * BLOCK + EVEN + 2 * WIDE)

@tilec.jit(do_not_specialize=["out"])
def gained(out):
    tl.store(out, GAIN)

def set_block(arguments):
    arguments["rows"].block_shape = [arguments["BM"], 64]

@tilec.autotune([tilec.Config(dict(BM=size), pre_hook=set_block) for size in (64, 128)], key=["count"])
@tilec.jit(do_not_specialize=["out"])
def described(out, rows, weights, count, BM: tl.constexpr):
    sums = tl.zeros((BM, 64), tl.float32)
    for k in range(0, rows.shape[1], 64):
        sums += tl.dot(rows.load([0, k]), weights.load([k, 0]))
    tl.store(out, tl.sum(sums).to(tl.int32) + BM)

def ones(*shape):
    whole = np.ones(shape[0] * shape[1] + 8, np.float16)
    aligned = whole[-whole.ctypes.data % 16 // 2 :][: whole.size - 8]
    return TensorDescriptor.from_tensor(aligned.reshape(shape), [64, 64])

out = np.zeros(4, np.int32)
for count in (16, 32):
    described[(1,)](out, ones(16, 64), ones(64, 64), count)
for n, rows, mode in [(64, 2, Mode.ONE), (65, 2, Mode.ONE), (64, 2, Mode.TWO), (64, 3, Mode.ONE)]:
    tuned[(1,)](out, n, rows, mode)

def giving(value):
    value = tl.constexpr(value)
    @tilec.jit
    def give():
        return value
    return give

@tilec.jit(do_not_specialize=["out"])
def calling(out, n, F: tl.constexpr):
    tl.store(out, F() + n)

calling[(1,)](out, 16, giving(100))
calling[(1,)](out, 3, giving(200))
gained[(1,)](out)
GAIN = tl.constexpr(2)
gained[(1,)](out)
"""


@skipIf("-fsanitize" in os.environ["CFLAGS"], "an ordinary Python cannot load sanitized code")
class Recorded(BundleTest):
    def test_a_program_is_bundled_with_its_heuristics_and_its_tuning(self):
        environment = os.environ | {"TILEC_CACHE_DIR": str(self.folder / "cache"), "TILEC_SIMULATE": "1"}
        record = [sys.executable, "-B", "-m", "tilec", "--record", "suite.json", self.write("program.py", PROGRAM)]
        subprocess.run(record, cwd=self.folder, env=environment, check=True)
        self.write("program.py", PROGRAM.replace("F() + n", "F() - n"))
        stale = self.tilec("bundle", "suite.json", "-o", "model", status=1).stderr
        self.assertRegex(stale, r"calling\.\w+ cannot be bundled:\nit is stale")
        self.write("program.py", PROGRAM + "# Only the host's code has changed.\n")
        suite = self.read_json("suite.json")
        for tuning in (each["tuning"] for each in suite["kernels"] if "tuning" in each):
            if tuning["key"] in ({"rows": "3"}, {"count": "32"}):
                suite["choices"][tuning["id"]] = {"A card": {"sm": 90, "candidate": tuning["candidates"][1]["label"]}}
        done = self.tilec("bundle", self.write("suite.json", suite), "-o", "model", "--arch=sm_80", "--arch=sm_90a")
        self.assertIn("the entries of gained differ", done.stderr)
        first, second = (each["name"].replace(".", "_") for each in suite["kernels"] if each["kernel"] == "gained")
        grid = """
            static void grid(void *host, const model_chosen_tuned *chosen, int64_t size[3]) {
                size[0] = host ? 0 : chosen->num_warps;
            }
            static void one(void *host, const model_chosen_described *chosen, int64_t size[3]) {
                size[0] = host || chosen->arg_BM;
            }
        """
        body = f"""
            GIVES(model_launch_tuned(m, 0, grid, 0, out, 48, 2, "Mode.ONE", 0), 161);
            GIVES(model_launch_tuned(m, 0, grid, 0, out, 49, 2, "Mode.ONE", 0), 160);
            GIVES(model_launch_tuned(m, 0, grid, 0, out, 48, 2, "Mode.TWO", 0), 1161);
            GIVES(model_launch_tuned(m, 0, grid, 0, out, 96, 3, "Mode.ONE", 0), 321);
            REFUSES(model_launch_tuned(m, 0, grid, 0, out, 49, 2, "Mode.TWO", 0));
            REFUSES(model_launch_tuned(m, 0, grid, 0, out, 49, 3, "Mode.ONE", 0));
            REFUSES(model_launch_tuned(m, 0, grid, 0, out, 64, 4, "Mode.ONE", 0));
            REFUSES(model_launch_tuned(m, 0, grid, 0, out, 64, 2, "Mode.ONE", 1));
            CHECK(model_launch_{first}(m, 0, 1, 1, 1, out));
            int gain = result_at(0);
            GIVES(model_launch_{second}(m, 0, 1, 1, 1, out), 3 - gain);
            CHECK(model_launch_calling(m, 0, 1, 1, 1, out, 32, "give"));
            gain = result_at(0);
            GIVES(model_launch_calling(m, 0, 1, 1, 1, out, 32, "give#2"), 364 - gain);

            static uint16_t ones[128 * 64];
            CUdeviceptr x = 0;
            for (int i = 0; i < 128 * 64; i++)
                ones[i] = 0x3C00;
            CHECK(cuMemAlloc(&x, sizeof ones));
            CHECK(cuMemcpyHtoD(x, ones, sizeof ones));
            GIVES(model_launch_described(m, 0, one, 0, out, x, 48, 128, 128, 1, x, 128, 64, 64, 1, 16), 48 * 8192 + 64);
            GIVES(model_launch_described(m, 0, one, 0, out, x, 16, 64, 64, 1, x, 64, 64, 64, 1, 32), 16 * 4096 + 128);
            EXPECT(stand_in.maps_made >= 4);
        """
        self.holds(body, grid)


class Writing(BundleTest):
    def test_a_faulty_entry_is_named_and_the_old_files_stay(self):
        good = entry("mark", n="i32", TAG=0)
        self.bundle(MARK, [good])
        before = {path: path.read_bytes() for path in self.folder.glob("model.*")}
        faults = [{"file": "gone.py"}, {"kernel": "gone"}, {"args": {"n": 1}}, {"args": good["args"] | {"TAG": "'a'"}}]
        for fault in [*faults, {"args": good["args"] | {"typo": 1}}]:
            self.assertIn(
                "second cannot be bundled", self.bundle(MARK, [good, good | fault | {"name": "second"}], status=1)
            )
        self.assertEqual({path: path.read_bytes() for path in self.folder.glob("*model*")}, before)

    def test_entries_that_no_argument_tells_apart(self):
        source = "SIZE = 1\n@triton.jit\ndef k(out):\n    tl.store(out, SIZE)\n"
        note = self.bundle(source, [entry("k", name="few", num_warps=1), entry("k", name="many", num_warps=2)])
        self.assertIn("many is left out for sm_90a, since few takes the same arguments", note)
        self.bundle(source, [entry("k", name="one"), entry("k", name="two é", defines=["SIZE=2"])])
        self.holds("GIVES(model_launch_one(m, 0, 1, 1, 1, out), 1); GIVES(model_launch_two___(m, 0, 1, 1, 1, out), 2);")

    def test_a_stale_header_does_not_link(self):
        self.bundle(MARK, [entry("mark", n="i32", TAG=0)])
        header = (self.folder / "model.h").read_text()
        self.bundle(MARK, [entry("mark", n="i32", TAG=1)])
        self.write("model.h", header)
        self.holds("GIVES(model_launch_mark(m, 0, 1, 1, 1, out, 3, 1), 4);")
        self.bundle(MARK, [entry("mark", n="fp32", TAG=1)])
        self.write("model.h", header)
        self.assertRaises(subprocess.CalledProcessError, self.build, "main.c", "model.c")

    def test_a_name_must_make_symbols_and_replace_no_one_elses_file(self):
        self.refuses("bundle", ADD, saying="-o model")
        self.refuses("bundle", ADD, "-o", "3d", saying="must be a letter")
        self.write("mine.h", "int mine;\n")
        self.refuses("bundle", ADD, "-o", "mine", saying="mine.h, which tilec did not write")

    def test_with_no_assembler_it_holds_ptx(self):
        del os.environ["LD_LIBRARY_PATH"]
        note = self.bundle(MARK, [entry("mark", n="i32", TAG=0)])
        if "holds only PTX" not in note:
            self.skipTest("this machine has a driver")
        self.holds("GIVES(model_launch_mark(m, 0, 1, 1, 1, out, 3, 0), 3);")
