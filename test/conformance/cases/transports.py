"""Products as serving has them, whose loads each travel in another way: gathered, packed, scaled and thin."""

import numpy as np
import triton
import triton.language as tl
from harness import Launch, case, e4m3

GUARD = 77


def ints(rng, shape, dtype=np.float16):
    return rng.integers(-2, 3, shape).astype(np.float32).astype(dtype)


@triton.jit
def routed(x, x_scales, w, tokens, out, count, N, K, x_row, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """Rows are gathered, the weights' columns wrap, and each block of K has a scale for each row."""
    token = tl.load(tokens + tl.program_id(0) * BM + tl.arange(0, BM))
    n, k = tl.program_id(1) * BN + tl.arange(0, BN), tl.arange(0, BK)
    is_real = token < count
    total = tl.zeros((BM, BN), tl.float32)
    for done in range(0, K, BK):
        inside = done + k < K
        rows = tl.load(x + token[:, None] * x_row + (done + k)[None, :], is_real[:, None] & inside[None, :], 0.0)
        weights = tl.load(w + (n % N)[None, :] * 256 + (done + k)[:, None], inside[:, None], 0.0)
        scales = tl.load(x_scales + token * 9 + done // BK, is_real, 0.0)
        total += tl.dot(rows, weights) * scales[:, None]
    tl.store(out + token[:, None] * N + n[None, :], total, is_real[:, None] & (n < N)[None, :])


@case(rows=[16, 64], dtype=[np.float16, e4m3], k=[0, 32, 208], n=[128], x_row=[256], num_stages=[3])
@case(rows=[16, 64], dtype=[np.float16], k=[160], n=[80], x_row=[256, 257], num_stages=[2, 5])
def gathered_rows_meet_wrapped_weights(rng, rows, dtype, k, n, x_row, num_stages):
    count, depth = 2 * rows - 5, 32
    tokens = rng.permutation(2 * rows).astype(np.int32)
    x, w, scales = ints(rng, (count, x_row), dtype), ints(rng, (n, 256), dtype), ints(rng, (count, 9), np.float32)
    want = (x[:, :k].astype(np.float32) * np.repeat(scales, depth, 1)[:, :k]) @ w[:, :k].astype(np.float32).T
    args = dict(x=x, x_scales=scales, w=w, tokens=tokens, out=np.full((count, n), GUARD, np.float32), count=count)
    args |= dict(N=n, K=k, x_row=x_row, BM=rows, BN=64, BK=depth)
    return Launch(routed, (2, 2), args, dict(out=want), num_stages=num_stages)


@triton.jit
def unpacking(x, packed, scales, out, start, stop, step, groups, BM: tl.constexpr):
    """Two weights share a byte along K. The scales are too narrow for cp.async, and their pointers are carried."""
    m, n, k = tl.arange(0, BM)[:, None], tl.arange(0, 64)[None, :], tl.arange(0, 32)
    next_scales = scales + n * groups
    total = tl.zeros((BM, 64), tl.float32)
    for done in range(start, stop, step):
        codes = tl.load(packed + n * 128 + (done + k[:, None]) // 2) >> k[:, None] % 2 * 4 & 15
        weights = (codes.to(tl.float16) - 8) * tl.load(next_scales)
        total = tl.dot(tl.load(x + m * 256 + done + k[None, :]), weights, total)
        next_scales += 1
    tl.store(out + m * 64 + n, total)


@case(rows=[16, 64, 256], trips=[(0, 0, 32), (0, 32, 32), (0, 224, 32), (192, -1, -64)])
def packed_weights_are_unpacked_and_scaled(rng, rows, trips):
    starts = range(*trips)
    x, codes, scales = ints(rng, (rows, 256)), rng.integers(0, 16, (64, 256), np.uint8), ints(rng, (64, len(starts)))
    want = np.zeros((rows, 64), np.float32)
    for trip, k in enumerate(starts):
        want += x[:, k : k + 32].astype(np.float32) @ ((codes[:, k : k + 32] - 8.0) * scales[:, trip, None]).T
    args = dict(x=x, packed=codes[:, ::2] | codes[:, 1::2] << 4, scales=scales if starts else ints(rng, 1))
    args |= dict(out=np.full_like(want, GUARD), start=trips[0], stop=trips[1], step=trips[2], groups=len(starts))
    return Launch(unpacking, (1,), args | dict(BM=rows), dict(out=want))


@triton.jit
def batched(a, b, out, batch_stride, K):
    left = tl.make_tensor_descriptor(a, [2, 40, K], [batch_stride, 256, 1], [1, 64, 32])
    right = tl.make_tensor_descriptor(b, [K, 64], [64, 1], [32, 64])
    batch = tl.program_id(0)
    total = tl.zeros((64, 64), tl.float32)
    for done in range(0, K, 32):
        total = tl.dot(left.load([batch, 0, done]).reshape(64, 32), right.load([done, 0]), total)
    tl.store(out + batch * 4096 + tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :], total)


@case(batch_stride=[0, 40 * 256], k=[16, 144])
def a_descriptor_of_three_axes_is_reshaped(rng, batch_stride, k):
    a, b = ints(rng, (2, 40, 256)), ints(rng, (k, 64))
    want = np.zeros((3, 64, 64), np.float32)
    want[:2, :40] = a[[0, int(batch_stride > 0)], :, :k].astype(np.float32) @ b.astype(np.float32)
    args = dict(a=a, b=b, out=np.full_like(want, GUARD), batch_stride=batch_stride, K=k)
    return Launch(batched, (3,), args, dict(out=want))


@triton.jit
def whole(pointer, SHAPE: tl.constexpr):
    return tl.load(pointer + tl.arange(0, SHAPE[0] * SHAPE[1] * SHAPE[2])).reshape(SHAPE)


@triton.jit
def scaled_batches(a, b, b_scales, out, ALONG_K: tl.constexpr, GROUP: tl.constexpr, FORMAT: tl.constexpr):
    right = whole(b, (2, 32, 32) if ALONG_K else (2, 64, 16))
    scales = whole(b_scales, (2, 32, 64 // GROUP))
    sums = tl.dot_scaled(whole(a, (2, 16, 64)), None, FORMAT, right, scales, "e2m1", rhs_k_pack=ALONG_K)
    tl.store(out + tl.arange(0, 1024), sums.reshape(1024))


@case(along_k=[True, False], group=[16, 32], form=["fp16", "e4m3"])
def dot_scaled_takes_batches_either_packing_and_either_scale(rng, along_k, group, form):
    a = ints(rng, (2, 16, 64), np.float16 if form == "fp16" else e4m3)
    codes = rng.integers(0, 16, (2, 64, 32), np.uint8)
    powers = rng.integers(-2, 3, (2, 32, 64 // group))
    scales = (2.0**powers).astype(e4m3) if group == 16 else (powers + 127).astype(np.uint8)
    values = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])[codes & 7] * np.where(codes & 8, -1, 1)
    want = a.astype(np.float64) @ (values * np.repeat(2.0**powers, group, 2).transpose(0, 2, 1))
    packed = codes[:, ::2] | codes[:, 1::2] << 4 if along_k else codes[..., ::2] | codes[..., 1::2] << 4
    args = dict(a=a, b=packed, b_scales=scales, out=np.zeros((2, 16, 32), np.float32))
    args |= dict(ALONG_K=along_k, GROUP=group, FORMAT=form)
    return Launch(scaled_batches, (1,), args, dict(out=want), triton_differs="it takes fp8 scales only on Blackwell")


@triton.jit
def plain(a, b, out, M, N, K, a_row, b_row):
    m, n, k = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :], tl.arange(0, 64)
    total = tl.zeros((64, 64), tl.float32)
    for done in range(0, K, 64):
        left = tl.load(a + m * a_row + done + k[None, :], (m < M) & (k[None, :] < K - done), 0.0)
        right = tl.load(b + (done + k[:, None]) * b_row + n, (k[:, None] < K - done) & (n < N), 0.0)
        total = tl.dot(left, right, total)
    tl.store(out + m * N + n, total.to(out.dtype.element_ty), (m < M) & (n < N))


# Each case but the first three breaks the guess with one argument.
@case(dtype=[np.float16], sizes=[(40, 136, 136, 56), (40, 8, 24, 40), (40, 0, 8, 40), (40, 133, 136, 40),
                                 (40, 136, 140, 40), (37, 136, 136, 40), (40, 136, 136, 41)])
@case(dtype=[np.float32], sizes=[(36, 132, 140, 44), (36, 130, 140, 44)])  # fmt: skip
def rows_are_guessed_to_be_whole_units_of_16_bytes(rng, dtype, sizes):
    n, k, a_row, b_row = sizes
    a, b = ints(rng, (100, a_row), dtype), ints(rng, (max(k, 1), b_row), dtype)
    want = (a[:, :k].astype(np.float32) @ b[:k, :n].astype(np.float32)).astype(dtype)
    args = dict(a=a, b=b, out=np.full_like(want, GUARD), M=100, N=n, K=k, a_row=a_row, b_row=b_row)
    return Launch(plain, (2,), args, dict(out=want))


# One program has a multiprocessor to itself, and so rings of twice the length.
@case(m=[40, 100], k=[0, 32, 528, 1200])
def a_thin_product_goes_round_its_doubled_rings(rng, m, k):
    a, b = ints(rng, (m, 1200)), ints(rng, (1200, 48))
    want = a[:, :k].astype(np.float32) @ b[:k].astype(np.float32)
    args = dict(a=a, b=b, out=np.full_like(want, GUARD), M=m, N=48, K=k, a_row=1200, b_row=48)
    return Launch(plain, (-(-m // 64),), args, dict(out=want))


@triton.jit
def chained(q, k, v, out, stop, growth, BM: tl.constexpr, BN: tl.constexpr, TRANSPOSED: tl.constexpr):
    """As in attention, each trip's second product takes what is made of the first. All of it is exact."""
    m, n = tl.program_id(0) * BM + tl.arange(0, BM)[:, None], tl.arange(0, BN)
    depth, d = tl.arange(0, 8192 // BN), tl.arange(0, 128)
    query = tl.load(q + m * 128 + depth[None, :])
    total = tl.full((BM, 128), 1, tl.float32)
    for done in range(0, stop + growth * tl.program_id(0), BN):
        scores = tl.dot(query, tl.load(k + (done + n)[:, None] * 128 + depth[None, :]).T)
        if TRANSPOSED:
            values = tl.load(v + (done + n)[None, :] * 128 + d[:, None]).T
        else:
            values = tl.load(v + (done + n)[:, None] * 128 + d[None, :])
        signs = tl.where(tl.max(scores, 1) % 2 == 0, 1.0, -1.0)
        total = tl.dot(tl.clamp(scores, -3, 3).to(tl.float16), values, total * signs[:, None])
    tl.store(out + m * 128 + d[None, :], total)


# With 64 keys, the second product runs a trip late. With 128, the assembler is apt to overwrite the query.
@case(stop=[0, 64, 448], growth=[0], keys=[64], transposed=[False], num_warps=[8])
@case(stop=[0], growth=[128], keys=[64], transposed=[False, True], num_warps=[4, 8])
@case(stop=[384], growth=[0], keys=[128], transposed=[False], num_warps=[8])
def one_product_feeds_the_next(rng, stop, growth, keys, transposed, num_warps):
    rows, depth = 16 * num_warps, 8192 // keys
    q, k, v = (ints(rng, (length, 128)) for length in (4 * rows, 448, 448))
    want = np.ones((4, rows, 128), np.float32)
    for program, query in enumerate(q.astype(np.float32).reshape(want.shape)):
        for done in range(0, stop + growth * program, keys):
            scores = query[:, :depth] @ k[done : done + keys, :depth].T
            signs = np.where(scores.max(1, keepdims=True) % 2 == 0, 1, -1)
            want[program] = want[program] * signs + scores.clip(-3, 3) @ v[done : done + keys]
    args = dict(q=q, k=k, v=v, out=np.full_like(want, GUARD), stop=stop, growth=growth)
    args |= dict(BM=rows, BN=keys, TRANSPOSED=transposed)
    return Launch(chained, (4,), args, dict(out=want), num_warps=num_warps, num_stages=4, is_large=keys == 128)
