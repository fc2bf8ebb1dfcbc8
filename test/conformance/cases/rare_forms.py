"""Forms that few kernels have, and that the compiler has separate code for."""

import numpy as np
import triton
import triton.language as tl
from harness import Launch, bf16, case, e4m3, e5m2

LANES = np.arange(64)


@triton.jit
def product(a, b, out, BATCH: tl.constexpr, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr):
    count: tl.constexpr = 4 if BATCH else 1
    left = tl.load(a + tl.arange(0, count * M * K)).reshape(BATCH + (M, K))
    right = tl.load(b + tl.arange(0, count * K * N)).reshape(BATCH + (K, N))
    tl.store(out + tl.arange(0, count * M * N), tl.dot(left, right, input_precision="ieee").reshape(count * M * N))


@case(dtype=[np.float32], mnk=[(64, 64, 64), (32, 64, 256), (128, 32, 128)], batch=[()])
@case(dtype=[np.float16], mnk=[(16, 16, 16)], batch=[(2, 2)])
def dots_that_are_deep_or_batched_twice(rng, dtype, mnk, batch):
    m, n, k = mnk
    a, b = (rng.integers(-9, 10, batch + shape).astype(dtype) for shape in ((m, k), (k, n)))
    want = (a.astype(np.float64) @ b).astype(np.float32)
    args = dict(a=a, b=b, out=np.zeros_like(want), BATCH=batch, M=m, N=n, K=k)
    return Launch(product, (1,), args, dict(out=want))


@triton.jit
def carry_narrow(x, out, trips):
    i = tl.arange(0, 1024)
    one, other = tl.load(x + i), tl.load(x + 1024 + i)
    for t in range(trips):
        if t != 1:
            one, other = other, one + other
    tl.store(out + i, one)


@case(dtype=[np.int8, np.int16, np.float16, bf16])
def narrow_tiles_pass_through_loops_and_branches(rng, dtype):
    x = rng.integers(-9, 10, (2, 1024)).astype(dtype)
    return Launch(carry_narrow, (1,), dict(x=x, out=np.zeros(1024, dtype), trips=5), dict(out=2 * x[0] + 3 * x[1]))


@triton.jit
def choose_a_step(x, out, trips):
    at = x + tl.arange(0, 64)
    total = tl.zeros((64,), tl.int32)
    for t in range(trips):
        total += tl.load(at)
        at = tl.where(t % 2 == 0, at + 64, at - 16)
    tl.store(out + tl.arange(0, 64), total)


@case()
def a_carried_pointer_takes_one_of_two_steps(rng):
    x = rng.integers(-99, 99, 256).astype(np.int32)
    want = sum(x[start + LANES] for start in (0, 64, 48, 112, 96))
    return Launch(choose_a_step, (1,), dict(x=x, out=np.zeros(64, np.int32), trips=5), dict(out=want))


@triton.jit
def divide_plainly(x, out):
    i = tl.arange(0, 64)
    v = tl.load(x + i)
    low = v.to(tl.uint16).to(tl.int64)
    results = (v // -1, v % -1, low // (i + 1).to(tl.int64), low % (i + 1).to(tl.int64), low * i % 8, low * 4 // 8)
    for k in tl.static_range(6):
        tl.store(out + k * 64 + i, results[k])


@case()
def divisions_whose_operands_are_partly_known(rng):
    x = rng.integers(-(2**40), 2**40, 64)
    low = x & 0xFFFF
    want = np.stack([-x, 0 * x, low // (LANES + 1), low % (LANES + 1), low * LANES % 8, low // 2])
    return Launch(divide_plainly, (1,), dict(x=x, out=np.full_like(want, 99)), dict(out=want))


@triton.jit
def count_wide(x, out):
    tl.store(out + tl.arange(0, 8), tl.histogram(tl.load(x + tl.arange(0, 64)), 8))


@case()
def a_histogram_ignores_wide_values_whose_low_words_have_a_bin(rng):
    x = rng.integers(0, 8, 64) + (rng.integers(-1, 2, 64) << 32)
    want = np.bincount(x[(x >= 0) & (x < 8)], minlength=8)
    args = dict(x=x, out=np.full(8, 99, np.int32))
    return Launch(count_wide, (1,), args, dict(out=want), triton_differs="it takes only 32-bit values")


@triton.jit
def magnitudes(x, out):
    tl.store(out + tl.arange(0, 256), tl.abs(tl.load(x + tl.arange(0, 256))))


@case(dtype=[e4m3, e5m2])
def abs_clears_the_sign_of_every_fp8(rng, dtype):
    x = np.arange(256, dtype=np.uint8).view(dtype)
    return Launch(magnitudes, (1,), dict(x=x, out=np.zeros_like(x)), dict(out=np.abs(x.astype(np.float32))))


@triton.jit
def seldom_spelt(x, out, n):
    tile = tl.zeros((2, 8), tl.int16).type
    total = 0
    for i in range(n.to(tl.uint32), 0, -2):
        total += i.to(tl.int32)
    results = (
        total,
        (m := n + 1) * m,
        tl.load(2 + x),
        +n,
        abs(3 - n),
        bool(n - 5),
        x.to(tl.int1),
        (n > 0) >> (n < 0),
        tl.full((), 2.9, tl.int32),
        tl.int8.get_int_min_value(),
        tl.uint16.get_int_max_value(),
        tl.int16.int_bitwidth,
        tl.bfloat16.fp_mantissa_width * 1000 + tl.bfloat16.exponent_bias,
        tl.float8e4nv.fp_mantissa_width * 1000 + tl.float8e4nv.exponent_bias,
        tl.float16.fp_mantissa_width * 1000 + tl.float16.exponent_bias,
        tile.numel * 100 + tile.shape[1] * 10 + tile.get_block_shapes()[0],
        tile.with_element_ty(tl.float64).scalar.primitive_bitwidth,
        tl.dtype("fp16") == tl.float16,
        tl.extra.cuda.num_warps(),
    )
    for k in tl.static_range(len(results)):
        tl.store(out + k, results[k])


@case()
def operators_and_facts_of_types(rng):
    want = [9, 36, 30, 5, 2, 0, 1, 1, 2, -128, 65535, 16, 7127, 3007, 10015, 1682, 64, 1, 2]
    args = dict(x=np.array([10, 20, 30], np.int32), out=np.full(len(want), 99, np.int32), n=5)
    return Launch(seldom_spelt, (1,), args, dict(out=want), num_warps=2, triton_differs="it refuses some of this")
