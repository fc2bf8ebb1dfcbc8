"""Products whose rows are whole units of 16 bytes but start anywhere in a line, so that workers run in pairs; and thin
ones, whose boxes are cut to their matrix. The simulator has 3 pairs, or 5 where 3 divides the grid."""

import numpy as np
import triton
import triton.language as tl
from fed_loops import GUARD, ints, product
from harness import Launch, case


@triton.jit
def ordered(a, b, c, M, N, K, a_row, b_row, first_row, ORDER: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr):
    """Neighbouring programs have the same columns, the same rows, or neither."""
    program, tiles_m, tiles_n = tl.program_id(0), tl.cdiv(M - first_row, BM), tl.cdiv(N, BN)
    if ORDER == "across":
        tile_m, tile_n = program // tiles_n, program % tiles_n
    else:
        tile_m, tile_n = program % tiles_m, program // tiles_m
    if ORDER == "diagonal":
        tile_n = (tile_n + tile_m) % tiles_n
    m, n = first_row + tile_m * BM + tl.arange(0, BM)[:, None], tile_n * BN + tl.arange(0, BN)[None, :]
    k = tl.arange(0, 64)
    total = tl.zeros((BM, BN), tl.float32)
    for done in range(0, K, 64):
        left = tl.load(a + 8 * a_row + m * a_row + done + k[None, :], (m < M) & (k[None, :] < K - done), 0.0)
        right = tl.load(b + n * b_row + done + k[:, None], (n < N) & (k[:, None] < K - done), 0.0)
        total = tl.dot(left, right, total)
    tl.store(c + (m - first_row) * N + n, total, (m < M) & (n < N))


def ordered_launch(rng, mnk, order="down", block=(64, 64), first_row=0, margin=8, num_warps=4):
    m, n, k = mnk
    row = k + margin + -k % 16
    a, b = np.full((8 + m + 1, row), np.nan, np.float16), np.full((n + 1, row), np.nan, np.float16)
    a[: 8 + m, :k], b[:n, :k] = ints(rng, (8 + m, k)), ints(rng, (n, k))
    want = product(a[8 + first_row : 8 + m, :k], b[:n, :k].T).astype(np.float32)
    args = dict(a=a, b=b, c=np.full_like(want, GUARD), M=m, N=n, K=k, a_row=row, b_row=row, first_row=first_row)
    args |= dict(ORDER=order, BM=block[0], BN=block[1])
    grid = (-(-(m - first_row) // block[0]) * -(-n // block[1]),)
    return Launch(ordered, grid, args, dict(c=want), num_warps=num_warps, num_stages=6)


# Three rows of tiles leave every third pair with nothing in common, and the last of an odd number with no partner.
@case(order=["down", "across", "diagonal"], mn=[(250, 208), (150, 304)], k=[328])
@case(order=["down"], mn=[(150, 304)], k=[0, 8, 64])
@case(order=["down"], mn=[(40, 48), (100, 48), (16, 400)], k=[648])
def pairs_of_programs(rng, order, mn, k):
    return ordered_launch(rng, (*mn, k), order)


# The first row of tiles starts above its matrix, so it is no box.
@case(order=["down", "across"], m=[20, 200])
def a_tile_that_is_no_box_beside_one_that_is(rng, order, m):
    return ordered_launch(rng, (m, 208, 456), order, first_row=-8)


@case(mn=[(250, 464), (120, 848)])
def pairs_share_out_their_last_wave(rng, mn):
    return ordered_launch(rng, (*mn, 1160), block=(128, 128), num_warps=8)


@case(mn=[(2, 64), (9, 48), (63, 208), (200, 16)], k=[0, 80, 720], first_row=[0])
@case(mn=[(20, 208)], k=[720], first_row=[-8, 8])
def a_box_is_cut_to_a_thin_matrix(rng, mn, k, first_row):
    return ordered_launch(rng, (*mn, k), first_row=first_row, margin=16)
