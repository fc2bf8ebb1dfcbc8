"""Kernels in which something that an optimisation would like to assume is false. Each must still be exact."""

import numpy as np
import triton
import triton.language as tl
from harness import Launch, Same, bf16, case, e4m3
from triton.language.extra import libdevice

f16, f32, i32 = np.float16, np.float32, np.int32
WIDENS_NEGATIVES = "Triton takes a remainder for contiguous even where its dividend is negative"
ONLY_32_BITS = "Triton refuses or truncates 64-bit offsets of blocks"


def ints(rng, shape, dtype=f16):
    return rng.integers(-2, 3, shape).astype(f32).astype(dtype)


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


def wrapped(values):
    return np.asarray(values, np.int64).astype(i32).astype(np.int64)


@triton.jit
def ones_times(w, out, START: tl.constexpr):
    m, k = tl.arange(0, 64), tl.arange(0, 32)
    left = tl.full((64, 32), 1.0, tl.float32)
    right = tl.load(w + k[:, None] + k[None, :] * 32)
    tl.store(out + m[:, None] * 32 + k[None, :], tl.dot(left, right, left if START else None) + (1 - START))


@case(starts_as_the_operand=[0, 1])
def an_operand_equals_the_accumulator(rng, starts_as_the_operand):
    w = ints(rng, (32, 32), f32)
    args = dict(w=w, out=np.zeros((64, 32), f32), START=starts_as_the_operand)
    return Launch(ones_times, (1,), args, dict(out=product(np.ones((64, 32)), w.T) + 1))


@triton.jit
def two_precisions(a, b, out):
    i = tl.arange(0, 64)
    at = i[:, None] * 64 + i[None, :]
    left, right = tl.load(a + at), tl.load(b + at).T
    half_left, half_right = left.to(tl.float16), right.to(tl.float16)
    tl.store(out + at, tl.dot(half_left, half_right, tl.dot(left, right)))


@case()
def dots_of_two_shapes_share_an_accumulator(rng):
    a, b = ints(rng, (64, 64), f32), ints(rng, (64, 64), f32)
    return Launch(two_precisions, (1,), dict(a=a, b=b, out=np.zeros_like(a)), dict(out=2 * product(a, b.T)))


@triton.jit
def wrapped_columns(a, b, bias, c, echo, N, K, divisor, BN: tl.constexpr):
    """Program 1's columns are negative where the divisor is, and b's rows have N elements on either side of zero."""
    m, k = tl.arange(0, 64), tl.arange(0, 32)
    own = tl.program_id(0) * BN + tl.arange(0, BN)
    n = (tl.program_id(0) // divisor * BN + tl.arange(0, BN)) % N
    total = tl.zeros((64, BN), tl.float32)
    for done in range(0, K, 32):
        left = tl.load(a + m[:, None] * K + done + k[None, :])
        depths = (done + k)[:, None]
        total += tl.dot(left, tl.load(b + N + depths * 2 * N + n[None, :], depths < K - 5, 0.0))
    extra = tl.load(bias + N + m[:, None] * 2 * N + n[None, :], m[:, None] < 60, 3.0)
    tl.store(c + m[:, None] * 2 * BN + own[None, :], total + extra.to(tl.float32))
    tl.store(echo + (tl.program_id(0) * 64 + m[:, None]) * 2 * N + N + n[None, :], extra)


@case(dtype=[f16, f32, e4m3], stages=[1, 3], columns=[(64, 64), (32, 64), (144, 32)])
def negative_dividends_in_a_product(rng, dtype, stages, columns):
    n, block = columns
    a, b, bias = ints(rng, (64, 96), dtype), ints(rng, (96, 2 * n), dtype), ints(rng, (64, 2 * n), bf16)
    picked = n + np.fmod(np.concatenate([np.arange(block), np.arange(-block, 0)]), n)
    extra = np.where(np.arange(64)[:, None] < 60, bias[:, picked].astype(f32), 3)
    echo = np.full((2, 64, 2 * n), 9, bf16)
    want_echo = echo.copy()
    for program in range(2):
        part = slice(program * block, (program + 1) * block)
        want_echo[program][:, picked[part]] = extra[:, part]
    args = dict(a=a, b=b, bias=bias, c=np.zeros((64, 2 * block), f32), echo=echo, N=n, K=96, divisor=-1, BN=block)
    expect = dict(c=product(a[:, :91], b[:91, picked]) + extra, echo=want_echo)
    return Launch(wrapped_columns, (2,), args, expect, num_stages=stages, triton_differs=WIDENS_NEGATIVES)


@triton.jit
def grouped_product(a, b, c, M, N, K, B: tl.constexpr, GROUP: tl.constexpr):
    rows, columns = tl.cdiv(M, B), tl.cdiv(N, B)
    is_live = tl.program_id(0) < rows * columns
    first, within = tl.program_id(0) // (GROUP * columns) * GROUP, tl.program_id(0) % (GROUP * columns)
    height = min(rows - first, GROUP)
    m, n = (first + within % height) * B + tl.arange(0, B), within // height * B + tl.arange(0, B)
    total = tl.zeros((B, B), tl.float32)
    for done in range(0, K, B):
        k = done + tl.arange(0, B)
        left = tl.load(a + (m % M)[:, None] * K + k[None, :], is_live, 0.0)
        total += tl.dot(left, tl.load(b + k[:, None] * N + (n % N)[None, :], is_live, 0.0))
    tl.store(c + m[:, None] * N + n[None, :], total, is_live & (m < M)[:, None] & (n < N)[None, :])


@case(block=[32, 64])
def a_grid_with_spare_programs(rng, block):
    a, b = ints(rng, (3 * block, 128)), ints(rng, (128, 2 * block))
    args = dict(a=a, b=b, c=np.zeros((3 * block, 2 * block), f32), M=3 * block, N=2 * block, K=128, B=block, GROUP=2)
    return Launch(grouped_product, (12,), args, dict(c=product(a, b)))


@triton.jit
def gather_by_hinted_index(table, rows, out, count, skipped, B: tl.constexpr, AXIS: tl.constexpr):
    i = tl.arange(0, B)
    picked = tl.load(table + skipped + tl.max_contiguous(tl.multiple_of(i % count, B), B))
    across = tl.arange(0, 64)
    at = picked[:, None] * 64 + across[None, :] if AXIS == 0 else picked[None, :] * 64 + across[:, None]
    tl.store(out + i, tl.max(tl.load(rows + at), 1 - AXIS))


@case(skipped=[0, 3], block=[32, 128], axis=[0, 1])
def a_false_hint_on_a_wrapped_index(rng, skipped, block, axis):
    table, rows = rng.permutation(8).astype(i32)[: skipped + 5], ints(rng, (8, 64)) * np.arange(8, dtype=f16)[:, None]
    args = dict(table=table, rows=rows, out=np.zeros(block, f32), count=5, skipped=skipped, B=block, AXIS=axis)
    want = rows.max(1)[table[skipped + np.arange(block) % 5]]
    return Launch(gather_by_hinted_index, (1,), args, dict(out=want))


@triton.jit
def falsely_constant(out, divisor):
    i = tl.arange(0, 2048)
    tl.store(out + i, tl.max_constancy(i // divisor, 16) + 1)


@case()
def a_false_hint_changes_no_arithmetic(rng):
    differs = "Triton computes one element of each run that is promised to be constant"
    args = dict(out=np.zeros(2048, i32), divisor=3)
    return Launch(falsely_constant, (1,), args, dict(out=np.arange(2048) // 3 + 1), triton_differs=differs)


@triton.jit
def rearrange(x, out, HOW: tl.constexpr, N: tl.constexpr):
    r, c = tl.arange(0, N)[:, None], tl.arange(0, N)[None, :]
    tile = tl.load(x + r * N + c)
    if HOW == "trans":
        tl.store(out + r * N + c, tile.T)
    elif HOW == "addresses":
        tl.store(out + c * N + r, tile)
    elif HOW == "split":
        even, odd = tl.split(tile.reshape(N * N // 2, 2))
        tl.store(out + tl.arange(0, N * N // 2), even)
        tl.store(out + N * N // 2 + tl.arange(0, N * N // 2), odd)
    else:
        tl.store(out + tl.arange(0, N), tl.sum(tile, 1))


@case(how=["trans", "addresses", "split", "sum"], n=[16, 32])
def a_tile_is_regrouped_in_place(rng, how, n):
    x = rng.permutation(n * n).astype(i32).reshape(n, n)
    want = dict(trans=x.T, addresses=x.T, split=x.reshape(-1, 2).T.reshape(n, n), sum=np.vstack([x.sum(1), x[1:]]))
    return Launch(rearrange, (1,), dict(x=x, out=Same("x"), HOW=how, N=n), dict(x=want[how]))


@triton.jit
def add_product(a, b, residual, c, K, STEP: tl.constexpr):
    i = tl.arange(0, 64)
    total = tl.zeros((64, 64), tl.float32)
    for done in range(0, K, 64):
        left = tl.load(a + i[:, None] * K + done + i[None, :])
        total += tl.dot(left, tl.load(b + (done + i)[:, None] * 64 + i[None, :]))
    kept = (i[:, None] + i[None, :]) % STEP == 0
    total += tl.load(residual + i[:, None] * 64 + i[None, :], kept, 0.0)
    tl.store(c + i[:, None] * 64 + i[None, :], total.to(tl.float16))


@case(step=[1, 3])
def a_residual_is_added_in_place(rng, step):
    a, b, c = ints(rng, (64, 256)), ints(rng, (256, 64)), ints(rng, (64, 64))
    want = product(a, b) + c * (np.add.outer(np.arange(64), np.arange(64)) % step == 0)
    args = dict(a=a, b=b, residual=c, c=Same("residual"), K=256, STEP=step)
    return Launch(add_product, (1,), args, dict(residual=want))


@triton.jit
def windowed(a, b, c, window, bound, K, SIDE: tl.constexpr, IS_UPPER: tl.constexpr):
    i = tl.arange(0, 64)
    kept = window + i < bound if IS_UPPER else window + i >= bound
    mask = kept[None, :] if SIDE == "columns" else kept[:, None]
    total = tl.zeros((64, 64), tl.float32)
    for done in range(0, K, 64):
        left = tl.load(a + i[:, None] * K + done + i[None, :], True if SIDE == "store" else mask, 0.0)
        total += tl.dot(left, tl.load(b + (done + i)[:, None] * 64 + i[None, :]))
    tl.store(c + i[:, None] * 64 + i[None, :], total.to(tl.float16), mask if SIDE == "store" else True)


@case(side=["rows", "columns", "store"], is_upper=[0, 1], bound=[32, 2**31 - 16, -(2**31) + 16])
def a_mask_wraps_within_a_tile(rng, side, is_upper, bound):
    a, b, window = ints(rng, (64, 256)), ints(rng, (256, 64)), 2**31 - 32
    kept = (wrapped(window + np.arange(64)) < bound) == is_upper
    want = product(a * (np.tile(kept, 4) if side == "columns" else kept[:, None]), b)
    args = dict(a=a, b=b, c=np.zeros((64, 64), f16), window=window, bound=bound, K=256, SIDE=side, IS_UPPER=is_upper)
    return Launch(windowed, (1,), args, dict(c=want))


@triton.jit
def far_offsets(a, b, c, start, back, stride, K):
    """Only the rows whose offsets have wrapped are kept, and `back` brings those into the buffers."""
    i = tl.arange(0, 64)
    offsets, mask = start + i[:, None] * stride + i[None, :], (i >= 0)[:, None] & (i[:, None] >= 0)
    total = tl.zeros((64, 64), tl.float32)
    for done in range(0, K, 64):
        left = tl.load(a + back + done + offsets, mask & (i[:, None] >= 32), 0.0)
        total += tl.dot(left, tl.load(b + (done + i)[:, None] * 64 + i[None, :]))
    tl.store(c + back + offsets, total.to(tl.float16), mask & (i[:, None] >= 32))


@case()
def offsets_wrap_within_a_tile(rng):
    a, b = ints(rng, (32, 256)), ints(rng, (256, 64))
    want = np.zeros((32, 256), f16)
    want[:, :64] = product(a, b)
    args = dict(a=a, b=b, c=np.zeros_like(want), start=2**31 - 32 * 256, back=2**31, stride=256, K=256)
    return Launch(far_offsets, (1,), args, dict(c=want), wraps_offsets=True)


@triton.jit
def reverse_packs(source, target, R: tl.constexpr, C: tl.constexpr, LOAD: tl.constexpr, STORE: tl.constexpr):
    r, c = tl.arange(0, R)[:, None], tl.arange(0, C)[None, :]
    tile = tl.load(source + r * C + c) if LOAD == "rows" else tl.load(source + r.T * C + c.T)
    code: tl.constexpr = "prmt.b32 $0, $2, 0, 0x4243; prmt.b32 $1, $2, 0, 0x4041;"
    tile = tl.inline_asm_elementwise(code, "=r,=r,r", [tile], tl.int16, True, 4)
    tile = tile if LOAD == "rows" else tile.T
    tl.store(target + (r * C + c if STORE == "rows" else r + c * R), tile)


@case(load=["rows", "columns"], store=["rows", "columns"], shape=[(32, 128), (8, 8)], num_warps=[1, 4])
def packs_are_neighbours_in_memory(rng, load, store, shape, num_warps):
    source = rng.integers(0, 256, shape).astype(np.uint8)
    want = source.reshape(-1, 4)[:, ::-1].reshape(shape).astype(np.int16)
    want = want if store == "rows" else want.T
    args = dict(source=source, target=np.zeros(want.shape, np.int16), R=shape[0], C=shape[1], LOAD=load, STORE=store)
    differs = "Triton spreads a small tile over the threads, and packs what each holds" if shape == (8, 8) else ""
    return Launch(reverse_packs, (1,), args, dict(target=want), num_warps=num_warps, triton_differs=differs)


@triton.jit
def reverse_scattered_packs(source, target):
    """The two lowest bits of the address end up in different axes."""
    tile = tl.load(source + tl.arange(0, 2048)).reshape(32, 16, 2, 2).permute(3, 0, 2, 1).reshape(64, 32)
    tile = tl.inline_asm_elementwise("prmt.b32 $0, $1, 0, 0x0123;", "=r,r", [tile], tl.uint8, True, 4)
    tl.store(target + tl.arange(0, 64)[:, None] * 32 + tl.arange(0, 32)[None, :], tile)


@case()
def packs_follow_their_elements(rng):
    source = rng.integers(0, 256, 2048).astype(np.uint8)
    want = source.reshape(-1, 4)[:, ::-1].reshape(32, 16, 2, 2).transpose(3, 0, 2, 1).reshape(64, 32)
    args = dict(source=source, target=np.zeros((64, 32), np.uint8))
    return Launch(reverse_scattered_packs, (1,), args, dict(target=want))


@triton.jit
def far_block(x, out, origin, extent, offset, step, KIND: tl.constexpr):
    """The tensor's element `origin` is x[0]."""
    if KIND == "descriptor":
        block = tl.make_tensor_descriptor(x - origin, [extent], [1], [16]).load([offset + tl.cast(step, tl.int64) * 2])
    else:
        pointer = tl.make_block_ptr(x - origin, [extent], [1], [offset], [16], [0])
        for _ in range(2):
            pointer = tl.advance(pointer, [step])
        block = tl.load(pointer, boundary_check=[0])
    tl.store(out + tl.arange(0, 16), block)


@case(
    kind=["descriptor", "pointer"],
    place=[(0, 2**31 + 64, 0, 0), (2**32, 2**32 + 8, 2**32, 0), (2**32 - 32, 2**33, 0, 2**31 - 16), (0, 16, 2**32, 0)],
)
@case(kind=["pointer"], place=[(0, 16, 32, 2**31 - 16), (0, 16, -(2**33), 2**32 + 4)])
def blocks_take_64_bit_offsets_and_extents(rng, kind, place):
    origin, extent, offset, step = place
    x = np.arange(1, 17, dtype=i32)
    want = [x[at - origin] if 0 <= at < extent else 0 for at in range(offset + 2 * step, offset + 2 * step + 16)]
    args = dict(x=x, out=np.full(16, -1, i32), origin=origin, extent=extent, offset=offset, step=step, KIND=kind)
    return Launch(far_block, (1,), args, dict(out=np.array(want)), triton_differs=ONLY_32_BITS)


@triton.jit
def flushed_fma(x, out):
    tl.store(out, libdevice.fma_rn(tl.load(x), 1.0, 0.0))


@case()
def libdevice_flushes_subnormals(rng):
    return Launch(flushed_fma, (1,), dict(x=np.array([1e-40], f32), out=np.ones(1, f32)), dict(out=np.zeros(1)))
