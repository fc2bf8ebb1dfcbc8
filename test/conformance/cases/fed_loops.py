"""Loops that feed tensor cores, at the edges of what tensor maps, producers and cp.async rings can do."""

import numpy as np
import triton
import triton.language as tl
from harness import Launch, Same, bf16, case, e4m3

GUARD = 77


def ints(rng, shape, dtype=np.float16):
    return rng.integers(-2, 3, shape).astype(np.float32).astype(dtype)


def product(a, b):
    return a.astype(np.float64) @ b.astype(np.float64)


@triton.jit
def gemm(
    a, b, c, M, N, K, a_at, a_row, a_col, b_row, b_col, c_row, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr
):
    m = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    n = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    k = tl.arange(0, BK)
    total = tl.zeros((BM, BN), tl.int32 if a.dtype.element_ty == tl.int8 else tl.float32)
    for done in range(0, K, BK):
        across, down = done + k[None, :], done + k[:, None]
        left = tl.load(a + a_at + m * a_row + across * a_col, (m < M) & (across < K), 0.0)
        right = tl.load(b + down * b_row + n * b_col, (down < K) & (n < N), 0.0)
        total += tl.dot(left, right)
    tl.store(c + m * c_row + n, total, (m < M) & (n < N))


def stored(matrix, is_transposed):
    """The matrix inside margins that spoil any product they enter, and its row and column strides."""
    poison = 99 if matrix.dtype == np.int8 else np.nan
    matrix = matrix.T if is_transposed else matrix
    padded = np.full((matrix.shape[0] + 3, matrix.shape[1] // 16 * 16 + 32), poison).astype(matrix.dtype)
    padded[: matrix.shape[0], : matrix.shape[1]] = matrix
    return padded, (padded.shape[1], 1)[:: -1 if is_transposed else 1]


def gemm_launch(rng, mnk, block, dtype=np.float16, order="NN", out=np.float16, num_warps=4, num_stages=3):
    m, n, k = mnk
    a, b = ints(rng, (m, k), dtype), ints(rng, (k, n), dtype)
    want = np.full((m + 2, n // 16 * 16 + 32), GUARD, out)
    want[:m, :n] = product(a, b)
    (a, (a_row, a_col)), (b, (b_row, b_col)) = stored(a, order[0] == "T"), stored(b, order[1] == "T")
    args = dict(a=a, b=b, c=np.full_like(want, GUARD), M=m, N=n, K=k, a_at=0, a_row=a_row, a_col=a_col)
    args |= dict(b_row=b_row, b_col=b_col, c_row=want.shape[1], BM=block[0], BN=block[1], BK=block[2])
    grid = (-(-m // block[0]), -(-n // block[1]))
    return Launch(gemm, grid, args, dict(c=want), num_warps=num_warps, num_stages=num_stages)


@case(dtype=[np.float16, np.float32, e4m3], order=["NN", "NT", "TN", "TT"])
def every_order_with_ragged_edges(rng, dtype, order):
    return gemm_launch(rng, (144, 208, 176), (64, 64, 64 if dtype == np.float16 else 32), dtype, order, np.float32)


@case(order=["NN", "NT"])
def integers(rng, order):
    return gemm_launch(rng, (80, 144, 272), (64, 128, 64), np.int8, order, np.int32)


@case(block=[(128, 256, 64), (256, 128, 32), (64, 256, 32), (64, 32, 128), (128, 16, 16)], num_warps=[8])
@case(block=[(128, 128, 64), (64, 8, 16), (64, 512, 16)], num_warps=[4])
def tiles_of_every_proportion(rng, block, num_warps):
    return gemm_launch(rng, (272, 304, 208), block, bf16, "NN", np.float16, num_warps)


@case(block=[(128, 128, 32), (256, 128, 16), (64, 128, 32)])
def swapped_tf32_operands_on_two_warpgroups(rng, block):
    return gemm_launch(rng, (272, 144, 112), block, np.float32, "NN", np.float32, 8)


@case(k=[0, 16, 64, 128, 192], num_stages=[2, 4])
def few_trips_or_none(rng, k, num_stages):
    return gemm_launch(rng, (192, 128, k), (64, 64, 64), num_stages=num_stages)


@case()
def rows_may_end_anywhere(rng):
    return gemm_launch(rng, (131, 64, 128), (64, 64, 64))


@case()
def programs_past_the_edge_touch_nothing(rng):
    launch = gemm_launch(rng, (64, 64, 128), (64, 64, 64))
    launch.grid = (3, 2)
    return launch


@case(layout=[(0, 0), (0, 16), (0, 131), (1, 128), (8, 128), (127 * 128, -128)])
def rows_may_repeat_overlap_be_misaligned_or_run_backwards(rng, layout):
    start, stride = layout
    launch = gemm_launch(rng, (128, 64, 128), (64, 64, 64))
    flat = ints(rng, 128 * 132)
    a = flat[start + np.arange(128)[:, None] * stride + np.arange(128)]
    launch.args |= dict(a=flat, a_at=start, a_row=stride)
    launch.expect["c"][:128, :64] = product(a, launch.args["b"][:128, :64])
    return launch


@case()
def both_operands_may_be_one_buffer(rng):
    launch = gemm_launch(rng, (128, 128, 160), (64, 64, 64), order="NT")
    a = launch.args["a"][:128, :160]
    launch.args["b"] = Same("a")
    launch.expect["c"][:128, :128] = product(a, a.T)
    return launch


@triton.jit
def cells(R: tl.constexpr, C: tl.constexpr, stride):
    return tl.arange(0, R)[:, None] * stride + tl.arange(0, C)[None, :]


@triton.jit
def grouped(a, weights, out, edges, experts, K):
    """Each program takes its own rows and its own weights, both read from memory."""
    p = tl.program_id(0)
    first, last = tl.load(edges + p), tl.load(edges + p + 1)
    weights += tl.load(experts + p).to(tl.int64) * K * 64
    for start in range(first, last, 64):
        inside = start + tl.arange(0, 64)[:, None] < last
        total = tl.zeros((64, 64), tl.float32)
        for k in range(0, K, 64):
            left = tl.load(a + start * K + k + cells(64, 64, K), inside)
            total = tl.dot(left, tl.load(weights + k * 64 + cells(64, 64, 64)), total)
        tl.store(out + start * 64 + cells(64, 64, 64), total, inside)


@case(num_stages=[2, 3])
def bounds_and_bases_come_from_memory(rng, num_stages):
    edges, experts = np.array([0, 70, 70, 71, 230], np.int32), np.array([2, 0, 1, 0], np.int32)
    a, weights = ints(rng, (230, 320)), ints(rng, (3, 320, 64))
    want = np.vstack([product(a[i:j], weights[e]) for i, j, e in zip(edges, edges[1:], experts)])
    args = dict(a=a, weights=weights, out=np.full((230, 64), GUARD, np.float32), edges=edges, experts=experts, K=320)
    return Launch(grouped, (4,), args, dict(out=want), num_stages=num_stages)


@triton.jit
def two_loops(a, b, c, out, trips, skipped):
    """Rings pass from a loop under a branch to one after it, and two accumulators share an operand."""
    one, other = tl.zeros((64, 64), tl.float32), tl.zeros((64, 64), tl.float32)
    if tl.program_id(0) != skipped:
        for t in range(trips + tl.program_id(0)):
            at = t * 4096 + cells(64, 64, 64)
            one = tl.dot(tl.load(a + at), tl.load(b + at), one)
    for t in range(trips):
        at = t * 4096 + cells(64, 64, 64)
        left = tl.load(a + at)
        one = tl.dot(left, tl.load(c + at), one)
        other = tl.dot(left.T, tl.load(b + at), other)
    tl.store(out + tl.program_id(0) * 4096 + cells(64, 64, 64), one - 2 * other.T)


@case(trips=[0, 2, 5])
def loops_take_turns_on_their_rings(rng, trips):
    a, b, c = ints(rng, (3, 8, 64, 64))
    common = product(a, c)[:trips].sum(0) - 2 * product(a.transpose(0, 2, 1), b)[:trips].sum(0).T
    want = np.stack([common + (p != 2) * product(a, b)[: trips + p].sum(0) for p in range(4)])
    args = dict(a=a, b=b, c=c, out=np.full((4, 64, 64), GUARD, np.float32), trips=trips, skipped=2)
    return Launch(two_loops, (4,), args, dict(out=want))


@triton.jit
def windows(a, b, out, rows, first, trips):
    total = tl.zeros((64, 64), tl.float32)
    for t in range(trips):
        left = tl.make_block_ptr(a, (rows, 64), (64, 1), (first + t * 48, 0), (64, 64), (1, 0))
        total = tl.dot(tl.load(left, boundary_check=(0,)), tl.load(b + t * 4096 + cells(64, 64, 64)), total)
    tl.store(out + cells(64, 64, 64), total)


@case(rows=[0, 5, 150])
def a_block_may_overhang_both_ends(rng, rows):
    a, b = ints(rng, (150, 64)), ints(rng, (7, 64, 64))
    padded = np.zeros((500, 64))
    padded[100 : 100 + rows] = a[:rows]
    want = sum(product(padded[t * 48 : t * 48 + 64], b[t]) for t in range(7))
    args = dict(a=a, b=b, out=np.full((64, 64), GUARD, np.float32), rows=rows, first=-100, trips=7)
    return Launch(windows, (1,), args, dict(out=want))


@triton.jit
def refresh_then_multiply(a, b, out, trips):
    tl.store(a + 4 * 4096 + cells(64, 64, 64), tl.full((64, 64), 1, tl.float16))
    total = tl.zeros((64, 64), tl.float32)
    for t in range(trips):
        total = tl.dot(tl.load(a + t * 4096 + cells(64, 64, 64)), tl.load(b + t * 4096 + cells(64, 64, 64)), total)
    tl.store(out + cells(64, 64, 64), total)


@case()
def prefetching_never_overtakes_an_earlier_store(rng):
    a, b = ints(rng, (5, 64, 64)), ints(rng, (5, 64, 64))
    after = np.concatenate([a[:4], np.ones_like(a[:1])])
    args = dict(a=a, b=b, out=np.full((64, 64), GUARD, np.float32), trips=5)
    return Launch(
        refresh_then_multiply,
        (1,),
        args,
        dict(a=after, out=product(after, b).sum(0)),
        num_stages=6,
        triton_differs="it puts no barrier between one thread's store and another's copy",
    )


@triton.jit
def split_k(a, b, out, K, PARTS: tl.constexpr):
    total = tl.zeros((64, 64), tl.float32)
    for k in range(tl.program_id(0) * 64, K, PARTS * 64):
        total = tl.dot(tl.load(a + k + cells(64, 64, K)), tl.load(b + k * 64 + cells(64, 64, 64)), total)
    tl.atomic_add(out + cells(64, 64, 64), total)


@case()
def parts_of_k_meet_in_atomics(rng):
    a, b = ints(rng, (64, 896)), ints(rng, (896, 64))
    args = dict(a=a, b=b, out=np.ones((64, 64), np.float32), K=896, PARTS=3)
    return Launch(split_k, (3,), args, dict(out=product(a, b) + 1))


@triton.jit
def batches(a, b, bias, out, K):
    p = (tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)) * tl.num_programs(0) + tl.program_id(0)
    total = tl.zeros((64, 32), tl.float32)
    for k in range(0, K, 64):
        total = tl.dot(tl.load(a + p * 64 * K + k + cells(64, 64, K)), tl.load(b + k * 32 + cells(64, 32, 32)), total)
    total = tl.maximum(total + tl.load(bias + tl.arange(0, 32))[None, :], 0) - tl.max(total, 0)[None, :]
    tl.store(out + p * 2048 + cells(64, 32, 32), total + tl.program_id(1))


@case()
def a_grid_of_three_axes_with_an_epilogue(rng):
    a, b, bias = ints(rng, (2, 3, 2, 64, 256)), ints(rng, (256, 32)), ints(rng, 32, np.float32)
    total = product(a, b)
    want = np.maximum(total + bias, 0) - total.max(-2, keepdims=True) + np.arange(3)[:, None, None, None]
    args = dict(a=a, b=b, bias=bias, out=np.full(want.shape, GUARD, np.float16), K=256)
    return Launch(batches, (2, 3, 2), args, dict(out=want))


@triton.jit
def promoted(a, b, out, K, EVERY: tl.constexpr):
    total = tl.zeros((64, 64), tl.float32)
    for k in range(0, K, 128):
        left, right = tl.load(a + k + cells(64, 128, K)), tl.load(b + k + cells(64, 128, K))
        total = tl.dot(left, right.T, total, max_num_imprecise_acc=EVERY)
    tl.store(out + cells(64, 64, 64), total)


@case(every=[32, 128])
def fp8_sums_are_promoted_as_often_as_asked(rng, every):
    # The first products are so large that a short accumulator would drop all the later ones.
    a, b = ints(rng, (2, 64, 512), e4m3)
    a[:, :128] = b[:, :128] = 0
    a[:, 0] = b[:, 0] = 448
    args = dict(a=a, b=b, out=np.full((64, 64), GUARD, np.float32), K=512, EVERY=every)
    return Launch(promoted, (1,), args, dict(out=product(a, b.T)))


@case(dtype=[np.float32, e4m3, np.int8], order=["NN", "TN", "TT"], block=[(128, 128, 32, 8), (64, 64, 64, 4)])
def operands_across_k_pass_through_registers(rng, dtype, order, block):
    out = np.int32 if dtype == np.int8 else np.float32
    depth = block[2] if dtype == np.float32 else 2 * block[2]  # enough for a producer
    return gemm_launch(rng, (144, 80, 208), (*block[:2], depth), dtype, order, out, block[3])


@triton.jit
def running_products(a, b, out, trips):
    """The loop reads its accumulator besides adding to it."""
    total, largest = tl.zeros((64, 128), tl.float32), tl.zeros((64, 128), tl.float32)
    for t in range(trips):
        largest = tl.maximum(largest, total)
        total = tl.dot(tl.load(a + t * 2048 + cells(64, 32, 32)), tl.load(b + t * 4096 + cells(32, 128, 128)), total)
    tl.store(out + cells(64, 128, 128), total + 4096 * largest)


@case(trips=[0, 5])
def a_swapped_accumulator_may_be_read_in_its_loop(rng, trips):
    a, b = ints(rng, (5, 64, 32), np.float32), ints(rng, (5, 32, 128), np.float32)
    totals = np.concatenate([np.zeros((1, 64, 128)), product(a, b).cumsum(0)])
    want = totals[trips] + 4096 * totals[: max(trips, 1)].max(0)
    args = dict(a=a, b=b, out=np.full((64, 128), GUARD, np.float32), trips=trips)
    return Launch(running_products, (1,), args, dict(out=want))


@triton.jit
def shifted_tiles(a, b, out, M, N, K, first, step, start, tiles, BM: tl.constexpr, BN: tl.constexpr):
    """Tiles slide down the diagonal from before the first row and column; each overwrites a part of the last."""
    left = tl.make_tensor_descriptor(a, [M, K], [K, 1], [BM, 32])
    right = tl.make_tensor_descriptor(b, [K, N], [N, 1], [32, BN])
    result = tl.make_tensor_descriptor(out, [M, N], [N, 1], [BM, BN])
    for tile in range(tiles):
        row, column = first + tile * step - 3, first + tile * step
        total = tl.full((BM, BN), tile, tl.float32)
        for k in range(start, K, 32):
            total = tl.dot(left.load([row, k]), right.load([k, column]), total)
        result.store([row, column], total.to(out.dtype.element_ty))


@case(dtype=[np.float16, np.float32], block=[(64, 128, 4), (128, 16, 8)], size=[32, 144], start=[-48, 0])
def descriptors_clip_on_every_side(rng, dtype, block, size, start):
    a, b = ints(rng, (size, 112), dtype), ints(rng, (112, size), dtype)
    want = np.full((size, size), GUARD, dtype)
    for tile in range(8):
        at = -144 + 48 * tile
        window = slice(max(at - 3, 0), max(at - 3 + block[0], 0)), slice(max(at, 0), max(at + block[1], 0))
        want[window] = tile + product(a, b)[window]
    args = dict(a=a, b=b, out=np.full_like(want, GUARD), M=size, N=size, K=112, first=-144, step=48, start=start)
    args |= dict(tiles=8, BM=block[0], BN=block[1])
    return Launch(shifted_tiles, (1,), args, dict(out=want), num_warps=block[2])


@triton.jit
def gemm_plus(a, b, extra, out, M, N, K, OTHER: tl.constexpr, TRANSPOSED: tl.constexpr):
    """The producer fetches `extra` too."""
    m = tl.program_id(0) * 64 + tl.arange(0, 64)[:, None]
    n = tl.program_id(1) * 64 + tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for k in range(0, K, 128):
        across, down = k + tl.arange(0, 128)[None, :], k + tl.arange(0, 128)[:, None]
        total = tl.dot(tl.load(a + m * K + across, m < M), tl.load(b + down * N + n, n < N), total)
    total += tl.load(extra + (n * M + m if TRANSPOSED else m * N + n), (m < M - 16) & (n < N), OTHER)
    tl.store(out + m * N + n, total, (m < M) & (n < N))


@case(k=[0, 256], other=[0.0, 5.0], form=["plain", "transposed", "in place"])
def a_matrix_is_added_after_the_loop(rng, k, other, form):
    a, b, extra = ints(rng, (144, 256)), ints(rng, (256, 208)), ints(rng, (144, 208))
    want = np.where(np.arange(144)[:, None] < 128, extra, other) + (product(a, b) if k else 0)
    is_transposed, in_place = form == "transposed", form == "in place"
    args = dict(a=a, b=b, extra=extra.T.copy() if is_transposed else extra)
    args |= dict(out=Same("extra") if in_place else np.full_like(extra, GUARD), M=144, N=208, K=k)
    args |= dict(OTHER=other, TRANSPOSED=is_transposed)
    return Launch(gemm_plus, (3, 4), args, {"extra" if in_place else "out": want}, num_stages=4)


@triton.jit
def guarded(a, b, c, tiles_m, tiles_n, M, N, K):
    """Its grid is too large both ways, and its rows and columns wrap."""
    if tl.program_id(0) >= tiles_m or tl.program_id(1) >= tiles_n:
        return
    m, n = tl.program_id(0) * 128 + tl.arange(0, 128), tl.program_id(1) * 128 + tl.arange(0, 128)
    k = tl.arange(0, 64)
    left, right = a + (m % M)[:, None] * K + k[None, :], b + k[:, None] * N + (n % N)[None, :]
    total = tl.zeros((128, 128), tl.float32)
    for done in range(0, K, 64):
        total = tl.dot(tl.load(left, k[None, :] < K - done, 0.0), tl.load(right, k[:, None] < K - done, 0.0), total)
        left += 64
        right += 64 * N
    tl.store(c + m[:, None] * (128 * tiles_n) + n[None, :], total)


@case(k=[0, 208, 200], tiles=[(3, 2)])
@case(k=[208], tiles=[(0, 2)])
def a_persistent_kernel_skips_its_spare_programs(rng, k, tiles):
    a, b = ints(rng, (256, max(k, 1))), ints(rng, (max(k, 1), 128))
    want = np.full((384, 256), GUARD, np.float16)
    want[: 128 * tiles[0]] = np.tile(product(a[:, :k], b[:k]), (2, 2))[: 128 * tiles[0]]
    args = dict(a=a, b=b, c=np.full_like(want, GUARD), tiles_m=tiles[0], tiles_n=tiles[1], M=256, N=128, K=k)
    return Launch(guarded, (4, 4), args, dict(c=want), num_warps=8)
