"""Loops over tiles with `flatten`, whose inner loop is prefetched across them, by a producer or by the threads."""

import numpy as np
import triton
import triton.language as tl
from fed_loops import GUARD, ints, product
from harness import Launch, case


@triton.jit
def tile_after_tile(a, b, c, order, depths, tiles, M, N, a_row, b_row, GATHERS: tl.constexpr):
    """Each tile has a depth of its own, and takes its rows from `order` or as they come."""
    across, k = tl.cdiv(N, 64), tl.arange(0, 64)
    for tile in tl.range(tl.program_id(0), tiles, tl.num_programs(0), flatten=True):
        m, n = tile // across * 64 + tl.arange(0, 64), tile % across * 64 + tl.arange(0, 64)
        rows = tl.load(order + m, m < M, 0) if GATHERS else m
        depth = tl.load(depths + tile) * 32
        left, right = a + rows[:, None] * a_row + k[None, :], b + k[:, None] * b_row + n[None, :]
        total = tl.zeros((64, 64), tl.float32)
        for done in range(0, depth, 64):
            lhs = tl.load(left, (m[:, None] < M) & (k[None, :] < depth - done), 0.0)
            total = tl.dot(lhs, tl.load(right, (k[:, None] < depth - done) & (n[None, :] < N), 0.0), total)
            left += 64
            right += 64 * b_row
        tl.store(c + m[:, None] * N + n[None, :], total, (m[:, None] < M) & (n[None, :] < N))


# Two warps have no wgmma, and so no producer.
@case(num_warps=[2, 4], programs=[2], gathers=[False, True], pad=[16], num_stages=[3])
@case(num_warps=[2], programs=[1, 7], gathers=[False], pad=[16], num_stages=[2, 4])
@case(num_warps=[2], programs=[2], gathers=[False], pad=[3], num_stages=[3])
def depths_of_zero_one_and_many_trips(rng, num_warps, programs, gathers, pad, num_stages):
    m, n, depths = 150, 80, np.int32([7, 0, 1, 10, 2, 0])
    a, b, order = ints(rng, (m, 320 + pad)), ints(rng, (320, n + pad)), rng.permutation(m).astype(np.int32)
    want = np.full((m + 2, n), GUARD, np.float32)
    for tile, depth in enumerate(depths * 32):
        cells = np.s_[tile // 2 * 64 :, tile % 2 * 64 :]
        want[:m][cells][:64, :64] = product((a[order] if gathers else a)[:, :depth], b[:depth, :n])[cells][:64, :64]
    args = dict(a=a, b=b, c=np.full_like(want, GUARD), order=order, depths=depths, tiles=len(depths), M=m, N=n)
    args |= dict(a_row=a.shape[1], b_row=b.shape[1], GATHERS=gathers)
    return Launch(tile_after_tile, (programs,), args, dict(c=want), num_warps=num_warps, num_stages=num_stages)
