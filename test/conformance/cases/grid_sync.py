"""tilec.grid_sync(), the barrier across all programs."""
import numpy as np
import tilec
import triton
import triton.language as tl
from harness import Launch, case

NOT_IN_TRITON = "it has no grid_sync"


@triton.jit
def read_the_neighbour(x, staged, out, N: tl.constexpr):
    me = (tl.program_id(2) * tl.num_programs(1) + tl.program_id(1)) * tl.num_programs(0) + tl.program_id(0)
    programs = tl.num_programs(0) * tl.num_programs(1) * tl.num_programs(2)
    i = tl.arange(0, N)
    tl.store(staged + me * N + i, tl.load(x + me * N + i) * 2)
    tilec.grid_sync()
    tl.store(out + me * N + i, tl.load(staged + (me + 1) % programs * N + (N - 1 - i)))


@case(grid=[(1,), (7,), (2, 3, 2)], num_warps=[1, 4])
def shows_each_program_what_the_others_wrote(rng, grid, num_warps):
    x = rng.integers(1, 500, (np.prod(grid), 256), np.int32)
    args = dict(x=x, staged=np.zeros_like(x), out=np.zeros_like(x), N=256)
    return Launch(read_the_neighbour, grid, args, dict(staged=2 * x, out=np.roll(2 * x, -1, 0)[:, ::-1]),
                  num_warps=num_warps, triton_differs=NOT_IN_TRITON)


@triton.jit
def pass_on(tile, x, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(x + tl.program_id(0) * N + i, tile)
    tilec.grid_sync()
    received = tl.load(x + (tl.program_id(0) + 1) % tl.num_programs(0) * N + i)
    tilec.grid_sync()
    return received


@triton.jit
def ring(x, rounds, N: tl.constexpr):
    mine = x + tl.program_id(0) * N + tl.arange(0, N)
    tile = tl.load(mine)
    for _ in range(rounds):
        tile = pass_on(tile, x, N) + 1
    tl.store(mine, tile)


@case(rounds=[0, 1, 9])
def can_be_passed_again_and_again(rng, rounds):
    x = rng.integers(0, 500, (5, 128), np.int32)
    return Launch(ring, (5,), dict(x=x, rounds=rounds, N=128), dict(x=np.roll(x, -rounds, 0) + rounds),
                  triton_differs=NOT_IN_TRITON)


@triton.jit
def divide_by_the_peak(x, peak, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    v = tl.load(x + i, mask=i < n, other=0.0)
    tl.atomic_max(peak, tl.max(tl.abs(v)), sem="relaxed")
    tilec.grid_sync()
    tl.store(out + i, v / tl.load(peak), mask=i < n)


@case()
def orders_relaxed_atomics_before_plain_loads(rng):
    x = rng.standard_normal(3000, dtype=np.float32)
    x[2999] = -16
    args = dict(x=x, peak=np.zeros(1, np.float32), out=np.zeros_like(x), n=3000, BLOCK=512)
    return Launch(divide_by_the_peak, (6,), args, dict(peak=np.float32([16]), out=x / 16), rtol=1e-6,
                  triton_differs=NOT_IN_TRITON)
