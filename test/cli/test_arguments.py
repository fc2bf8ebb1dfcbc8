"""VALUEs: literals, expressions, generated buffers and .npy files."""

import io

import ml_dtypes
import numpy as np
from command import ADD, CommandTest

KERNELS = """
@triton.jit
def touch(x):
    pass

@triton.jit
def copy(x, out, N: tl.constexpr):
    tl.store(out + tl.arange(0, N), tl.load(x + tl.arange(0, N)))

@triton.jit
def show(V: tl.constexpr):
    tl.static_print(V)

@triton.jit
def put(out, v):
    tl.store(out, v)

@triton.autotune([triton.Config({"BLOCK": 32})], key=[])
@triton.jit
def mark(out, BLOCK: tl.constexpr):
    tl.store(out + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK), tl.num_programs(0))
"""


class ArgumentTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.kernel(KERNELS)

    def result(self, kernel, *words, name="out", grid=1):
        self.tilec("run", "kernel.py", "-k", kernel, "--device=ref", f"--grid={grid}", f"--save={name}=out.npy", *words)
        return np.load(self.folder / "out.npy")

    def buffer(self, value, *words):
        return self.result("touch", f"x={value}", *words, name="x")


class Values(ArgumentTest):
    def test_numbers_mean_what_they_do_in_python(self):
        for text in "-7//2 -7%3 7%-3 2**10-1 -2**2 1<<4+1 -9>>1 0x1F+0b11+0o7 1_000 2-3-4 2*(3+4) True+1".split():
            self.assertEqual(self.result("put", "out=zeros(i64,1)", f"v={text}")[0], eval(text), text)
        for text in "1e-05 .5 7/2 2**-1 64**-0.5 7.5//2 -7.5%2 -1.5e+3 min(3,1.5) max(1,2.5,2)".split():
            self.assertEqual(self.result("put", "out=zeros(fp32,1)", f"v={text}")[0], np.float32(eval(text)), text)
        for text, kind, value in [
            ("-inf", "fp32", -np.inf),
            ("18446744073709551615", "u64", 2**64 - 1),
            ("-9223372036854775808", "i64", -(2**63)),
            ("cdiv(9,4)+next_power_of_2(17)+size(out)", "i32", 36),
        ]:
            self.assertEqual(self.result("put", f"out=zeros({kind},1)", f"v={text}")[0], value)

    def test_constants_reach_the_kernel(self):
        for text, shown in [("relu", "relu"), ("V", "V"), ("'a b'", "a b"), ("'it\\'s'", "it's"), ("None", "None")]:
            self.assertIn(shown, self.tilec("compile", "kernel.py", "-k", "show", f"V={text}").stderr)
        self.assertIn("bf16", self.tilec("compile", "kernel.py", "-k", "show", "V=bf16").stderr)

    def test_names_may_be_used_before_they_are_given(self):
        self.assertEqual(self.buffer("zeros(i8,rows,2*cols)", "rows=cols+1", "cols=2").shape, (3, 4))

    def test_sizes_see_what_decorators_and_the_device_chose(self):
        self.assertEqual(self.result("mark", "out=zeros(i32,3*BLOCK)", grid="cdiv(70,BLOCK)").tolist(), [3] * 96)
        out = self.result("mark", "out=zeros(i32,RESIDENT,BLOCK)", grid="RESIDENT")
        self.assertTrue((out == len(out)).all())

    def test_default_launches_compile_from_types(self):
        self.assertEqual(self.tilec("compile", ADD, "n=i32:16").stdout, self.tilec("compile", ADD).stdout)
        self.assertNotEqual(self.tilec("compile", ADD, "n=i32").stdout, self.tilec("compile", ADD).stdout)

    def test_bad_values_name_their_fault(self):
        for value, saying in [
            ("", "expected a value"),
            ("1+", "expected a value at the end"),
            ("(1", "expected ',' or ')'"),
            ("1 2", "expected an operator"),
            ("1//0", "division by zero"),
            ("2**64", "64 bits"),
            ("99999999999999999999", "64 bits"),
            ("1<<-1", "negative"),
            ("4k", "4k is not a number"),
            ("'open", "does not end"),
            ("BLOK*2", "did you mean 'BLOCK'?"),
            ("x+1", "depends on itself"),
            ("cdvi(1,2)", "did you mean 'cdiv'?"),
            ("cdiv(1)", "write cdiv(A,B)"),
            ("*float", "the types are"),
            ("*fp32:12", "power of two"),
            ("a.npy:half", "the types are"),
            ("data/x.npz", "ends in .npy"),
            ("tl.float16", "spelt like fp16"),
            ("zeros(4,4)", "element type"),
            ("zeros(fp32,-1)", "negative"),
            ("zeros(fp32,2.5)", "needs an integer"),
            ("zeros(fp32,1<<40,1<<40)", "too large"),
            ("randn(i32,4)", "randint"),
            ("randint(i8,0,200,4)", "i8 cannot hold 199"),
            ("randint(i8,3,3,4)", "LOW below HIGH"),
            ("(" * 5000, "nested more than"),
            ("-" * 5000 + "1", "nested more than"),
        ]:
            with self.subTest(value[:40]):
                self.refuses("run", ADD, f"x={value}", saying=saying)
        self.refuses("run", ADD, "x=zeros(fp32,1<<50)", status=3, saying="does not fit")


class GeneratedBuffers(ArgumentTest):
    def test_contents(self):
        np.testing.assert_array_equal(self.buffer("arange(i16,2,3)"), np.arange(6, dtype=np.int16).reshape(2, 3))
        np.testing.assert_array_equal(self.buffer("full(fp16,-0.1,3)"), np.full(3, -0.1, np.float16))
        np.testing.assert_array_equal(self.buffer("full(bf16,3,1)").view(ml_dtypes.bfloat16).astype(float), [3])
        self.assertEqual(set(self.buffer("randint(i8,-2,2,500)")), {-2, -1, 0, 1})
        uniform = self.buffer("rand(fp16,50000)").astype(float)
        self.assertTrue(0 <= uniform.min() and uniform.max() < 1 and abs(uniform.mean() - 0.5) < 0.01)
        for half in self.buffer("randn(fp32,2,1<<20)"):
            self.assertTrue(abs(half.mean()) < 0.02 and abs(half.std() - 1) < 0.02)

    def test_numbers_depend_on_the_seed_and_the_name(self):
        first = self.buffer("randn(fp32,8)")
        np.testing.assert_array_equal(self.buffer("randn(fp32,8)"), first)
        self.assertFalse((self.buffer("randn(fp32,8)", "--seed", 1) == first).any())
        self.assertFalse((self.buffer("other", "other=randn(fp32,8)") == first).any())


class NumpyFiles(ArgumentTest):
    def saved(self, array, version=None):
        stream = io.BytesIO()
        np.lib.format.write_array(stream, array, version)
        (self.folder / "in put,1.npy").write_bytes(stream.getvalue())
        return "in put,1.npy"

    def test_every_type_order_and_version_comes_back(self):
        numbers = np.arange(24).reshape(2, 3, 4) % 7
        arrays = [numbers.astype(code) for code in "? i1 >i2 i4 >i8 u1 u2 >u4 u8 >f2 f4 >f8".split()]
        arrays += [np.asfortranarray(numbers), np.zeros((0, 3), np.float32), np.array(2.5), np.zeros((3, 0), order="F")]
        for i, array in enumerate(arrays):
            back = self.buffer(self.saved(array, (i % 3 + 1, 0)))
            self.assertEqual((back.shape, back.dtype), (array.shape, array.dtype.newbyteorder("=")))
            np.testing.assert_array_equal(back, array)

    def test_the_kernel_sees_rows_first(self):
        array = np.asfortranarray(np.arange(8, dtype=">f4").reshape(2, 4))
        self.assertEqual(self.result("copy", f"x={self.saved(array)}", "out=zeros(i32,8)", "N=8").tolist(), [*range(8)])

    def test_bits_are_read_as_another_type(self):
        for name, kind in dict(bf16="bfloat16", fp8e4nv="float8_e4m3fn", fp8e5="float8_e5m2").items():
            array = np.array([1.5, -3], getattr(ml_dtypes, kind))
            for stored in (array, array.view(f"u{array.itemsize}")):
                out = self.result("copy", f"x={self.saved(stored)}:{name}", "out=zeros(fp32,2)", "N=2")
                self.assertEqual(out.tolist(), [1.5, -3])

    def test_what_is_no_array_of_numbers_is_refused(self):
        for array, suffix, saying in [
            (np.zeros(2, np.complex64), "", "'<c8'"),
            (np.array(["a"]), "", "'<U1'"),
            (np.zeros(2, [("a", "i4")]), "", "records"),
            (np.zeros(2, "V2"), "", "x.npy:bf16"),
            (np.zeros(2, np.float16), ":bf16", "uint16"),
            (np.zeros(2, ml_dtypes.float8_e5m2), ":fp8e4nv", "uint8"),
        ]:
            self.refuses("run", ADD, f"x={self.saved(array)}{suffix}", status=1, saying=saying)

    def test_damaged_files_are_refused(self):
        whole = (self.folder / self.saved(np.zeros(4, np.float32))).read_bytes()
        damaged = [(whole[:length], "truncated") for length in (8, 9, 10, 60, 128, len(whole) - 1)]
        damaged += [(b"", "empty"), (b"PK\3\4" + whole, "not a .npy"), (whole.replace(b"Y\1", b"Y\7"), "version 7")]
        for old, new in [(b"(4,)", b"(-4)"), (b"shape", b"shope"), (b"False", b"Maybe"), (b"}", b" "), (b"{", b"\0")]:
            damaged.append((whole.replace(old, new), "damaged header"))
        damaged.append((whole.replace(b"(4,), }" + b" " * 20, b"(" + b"9" * 22 + b",), }"[:4]), "too large"))
        for content, saying in damaged:
            (self.folder / "bad.npy").write_bytes(content)
            self.refuses("run", ADD, "x=bad.npy", status=1, saying=saying)
