"""Orders that hold with no tl.debug_barrier(): within a program through one parameter, and across a release."""

import numpy as np
import triton
import triton.language as tl
from harness import Launch, case

UNORDERED = "it promises no order between one thread's store and another's load"


@triton.jit
def store_in_one_arm(x, spare, out, first, X_FIRST: tl.constexpr, N: tl.constexpr):
    i = tl.arange(0, N)
    if first:
        tl.store((x if X_FIRST else spare) + i, i)
    else:
        tl.store((spare if X_FIRST else x) + i, i)
    tl.store(out + i, tl.load(x + N - 1 - i))


@case(first=[True, False])
def a_load_follows_a_store_in_either_arm(rng, first):
    x, spare, out = np.full((3, 512), -1, np.int32)
    args = dict(x=x, spare=spare, out=out, first=first, X_FIRST=first, N=512)
    want = dict(x=np.arange(512), out=np.arange(512)[::-1])
    return Launch(store_in_one_arm, (1,), args, want, triton_differs=UNORDERED)


@triton.jit
def running_sums(rows, steps, ATOMIC: tl.constexpr, N: tl.constexpr):
    i = tl.arange(0, N)
    for step in tl.range(steps, num_stages=3):
        previous = tl.load(rows + step * N + i)
        if ATOMIC:
            tl.atomic_add(rows + (step + 1) * N + i, previous, sem="relaxed")
        else:
            tl.store(rows + (step + 1) * N + i, previous + 1)


@case(atomic=[False, True])
def a_pipelined_load_follows_the_last_trips_write(rng, atomic):
    rows = rng.integers(-99, 99, (6, 512)).astype(np.int32)
    want = rows.cumsum(0) if atomic else rows[0] + np.arange(6)[:, None]
    args = dict(rows=rows, steps=5, ATOMIC=atomic, N=512)
    return Launch(running_sums, (1,), args, dict(rows=want), triton_differs=UNORDERED)


@triton.jit
def pass_along(rows, flags, N: tl.constexpr):
    """Each program waits for the one before it, and reverses its row."""
    i, p = tl.arange(0, N), tl.program_id(0)
    while tl.atomic_add(flags + p, 0, sem="acquire") == 0:
        pass
    tl.store(rows + (p + 1) * N + i, tl.load(rows + p * N + N - 1 - i) + 1)
    tl.atomic_xchg(flags + p + 1, 1, sem="release")


@case(num_warps=[2, 8])
def a_release_follows_the_stores_of_every_warp(rng, num_warps):
    rows = rng.integers(-99, 99, (9, 1024)).astype(np.int32)
    want = np.stack([rows[0, :: (-1) ** p] + p for p in range(9)])
    args = dict(rows=rows, flags=np.eye(1, 9, dtype=np.int32), N=1024)
    return Launch(
        pass_along, (8,), args, dict(rows=want, flags=np.ones(9)), num_warps=num_warps, triton_differs=UNORDERED
    )


@triton.jit
def store_then_loop(x, out, trips, FORM: tl.constexpr, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.store(x + i, i)
    total = tl.zeros((N,), tl.int32)
    if FORM == "for":
        for t in range(trips):
            total += tl.load(x + (N - 1 - i + t) % N)
    elif FORM == "branch":
        for t in range(trips + 1):
            if t > 0:
                total += tl.load(x + (N - 2 - i + t) % N)
    else:
        t = 0
        while t < trips:
            total += tl.load(x + (N - 1 - i + t) % N)
            t += 1
    tl.store(out + i, total)


@case(form=["for", "branch", "while"])
def a_load_in_a_loop_follows_a_store_before_it(rng, form):
    x, out = np.full((2, 512), -1, np.int32)
    want = dict(x=np.arange(512), out=sum((511 - np.arange(512) + t) % 512 for t in range(3)))
    return Launch(store_then_loop, (1,), dict(x=x, out=out, trips=3, FORM=form, N=512), want, triton_differs=UNORDERED)


@triton.jit
def update_twice(x, SAME: tl.constexpr, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.atomic_add(x + i, i, sem="relaxed")
    if SAME:
        tl.atomic_add(x + N - 1 - i, 300, sem="relaxed")
    else:
        tl.atomic_max(x + N - 1 - i, 300, sem="relaxed")


@case(same=[True, False])
def atomics_keep_their_order_where_it_matters(rng, same):
    want = np.arange(512) + 300 if same else np.maximum(np.arange(512), 300)
    args = dict(x=np.zeros(512, np.int32), SAME=same, N=512)
    return Launch(update_twice, (1,), args, dict(x=want), triton_differs=UNORDERED)


@triton.jit
def many_stores(x, tile, out, COUNT: tl.constexpr):
    i, side = tl.arange(0, 128), tl.arange(0, 64)
    square = side[:, None] * 64 + side[None, :]
    turned = tl.load(tile + square).T
    for k in tl.static_range(COUNT):
        tl.store(x + k * 128 + i, i + k)
    tl.store(out + square, turned + tl.load(x + 127 - side)[:, None])


@case()
def a_load_follows_the_first_of_many_stores(rng):
    tile = rng.integers(-99, 99, (64, 64)).astype(np.int32)
    args = dict(x=np.full((80, 128), -1, np.int32), tile=tile, out=np.zeros_like(tile), COUNT=80)
    want = dict(x=np.arange(80)[:, None] + np.arange(128), out=tile.T + 127 - np.arange(64)[:, None])
    return Launch(many_stores, (1,), args, want, triton_differs=UNORDERED)
