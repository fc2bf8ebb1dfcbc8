"""One product in a loop, with addresses, masks and company that decide between a producer, cp.async and plain loads."""

import numpy as np
import triton
import triton.language as tl
from harness import Launch, case

GUARD, TRIPS = 77, 5
ROW, DEPTH = np.arange(64)[:, None], np.arange(32)[None, :]


def ints(rng, shape):
    return rng.integers(-2, 3, shape).astype(np.float16)


@triton.jit
def cells(R: tl.constexpr, C: tl.constexpr):
    return tl.arange(0, R)[:, None] * C + tl.arange(0, C)[None, :]


@triton.jit
def gathered_left(a, b, ids, out, wide, times, limit, trips, FORM: tl.constexpr):
    row, depth = tl.arange(0, 64)[:, None], tl.arange(0, 32)[None, :]
    total = tl.zeros((64, 128), tl.float32)
    for t in range(trips):
        at, inside = row * wide + t * 32, row < 64
        if FORM == "product":
            at = row * (times * wide * 2) + t * 32
        elif FORM == "cancelled":
            at = row * 3 * wide - row * wide + row * times - row * times + t * 32
        elif FORM == "sum":
            at = row * wide + row * 16 + t * 32
        elif FORM == "backwards":
            at = (63 - row) * 160 + t * 32
        elif FORM == "chosen_trip":
            at = row * wide + tl.load(ids + t) % 5 * 32
        elif FORM == "chosen_rows":
            at = tl.load(ids + t * 64 + row) * wide
        elif FORM == "reduced":
            at = row * wide + tl.max(tl.load(ids + t * 64 + row)) % 5 * 32
        elif FORM == "doubled_bound":
            inside = 2 * row < limit
        elif FORM == "either_bound":
            inside = (row < 8) | (row > limit)
        elif FORM == "one_row":
            inside = row == limit
        elif FORM == "unsigned_bound":
            inside = row.to(tl.uint64) < (limit - 100).to(tl.uint64)
        total = tl.dot(tl.load(a + at + depth, inside, 0.0), tl.load(b + t * 4096 + cells(32, 128)), total)
    tl.store(out + cells(64, 128), total)


STARTS = dict(
    product=lambda t, ids: ROW * 960 + t * 32,
    cancelled=lambda t, ids: ROW * 320 + t * 32,
    sum=lambda t, ids: ROW * 176 + t * 32,
    backwards=lambda t, ids: (63 - ROW) * 160 + t * 32,
    chosen_trip=lambda t, ids: ROW * 160 + ids[0, t] % 5 * 32,
    chosen_rows=lambda t, ids: ids[t, :, None] * 160,
    reduced=lambda t, ids: ROW * 160 + ids[t].max() % 5 * 32,
)
MASKS = dict(doubled_bound=2 * ROW < 41, either_bound=(ROW < 8) | (ROW > 41), one_row=ROW == 41, unsigned_bound=True)


@case(form=[*STARTS, *MASKS])
def addresses_and_masks_of_every_form(rng, form):
    a, b, ids = ints(rng, 64 * 960), ints(rng, (TRIPS, 32, 128)), rng.integers(0, 380, (TRIPS, 64)).astype(np.int32)
    start = STARTS.get(form, lambda t, ids: ROW * 160 + t * 32)
    want = sum((a[start(t, ids) + DEPTH] * MASKS.get(form, True)).astype(np.float64) @ b[t] for t in range(TRIPS))
    args = dict(a=a, b=b, ids=ids, out=np.full((64, 128), GUARD, np.float32), wide=160, times=3, limit=41, trips=TRIPS)
    return Launch(gathered_left, (1,), args | dict(FORM=form), dict(out=want))


@triton.jit
def in_company(a, b, counter, out, trips, FORM: tl.constexpr):
    if FORM == "ticket":
        b += tl.atomic_add(counter, 1, sem="relaxed") * 4096
    elif FORM == "barrier":
        tl.debug_barrier()
    total, aside = tl.zeros((64, 128), tl.float32), tl.zeros((64, 128), tl.float32)
    for t in range(trips):
        left, right = tl.load(a + t * 2048 + cells(64, 32)), tl.load(b + t * 4096 + cells(32, 128))
        total = tl.dot(left, right, total)
        if FORM == "chained":
            total = tl.dot(left, right, total)
        elif FORM == "forked":
            aside = tl.dot(left, right, total)
    row = tl.arange(0, 64)[:, None]
    tl.store(out + cells(64, 128), total + aside, row % 8 != 3 if FORM == "striped" else None)


@case(form=["ticket", "barrier", "chained", "forked", "striped"], num_warps=[4])
@case(form=["plain"], num_warps=[16])
def company_of_every_kind(rng, form, num_warps):
    a, b = ints(rng, (TRIPS, 64, 32)), ints(rng, (TRIPS + 1, 32, 128))
    products = a.astype(np.float64) @ (b[1:] if form == "ticket" else b[:-1])
    want = products.sum(0) * (2 if form in ("chained", "forked") else 1) + (products[-1] if form == "forked" else 0)
    want = np.where((ROW % 8 == 3) & (form == "striped"), GUARD, want)
    args = dict(a=a, b=b, counter=np.ones(1, np.int32), out=np.full((64, 128), GUARD, np.float16), trips=TRIPS)
    expect = dict(out=want, counter=[1 + (form == "ticket")])
    return Launch(in_company, (1,), args | dict(FORM=form), expect, num_warps=num_warps)


@triton.jit
def bounded(a, b, out, last, trips, FORM: tl.constexpr):
    row = tl.arange(0, 64)[:, None]
    inside = (row <= last, last >= row, last + 1 > row, (row <= last) & (row < 99), row > last, last <= row)[FORM]
    total = tl.zeros((64, 128), tl.float32)
    for t in range(trips):
        left = tl.load(a + t * 2048 + cells(64, 32), inside, 0.0)
        total = tl.dot(left, tl.load(b + t * 4096 + cells(32, 128)), total)
    tl.store(out + cells(64, 128), total, inside)


@case(form=range(6))
def a_bound_may_be_inclusive_or_mirrored(rng, form):
    a, b = ints(rng, (4, 64, 32)), ints(rng, (4, 32, 128))
    want = np.where({4: ROW > 40, 5: ROW >= 40}.get(form, ROW <= 40), (a.astype(np.float64) @ b).sum(0), GUARD)
    args = dict(a=a, b=b, out=np.full((64, 128), GUARD, np.float16), last=40, trips=4, FORM=form)
    return Launch(bounded, (1,), args, dict(out=want))


@triton.jit
def gathered_squares(a, b, ids, out, depth):
    total = tl.zeros((128, 128), tl.float32)
    for done in range(0, depth, 128):
        at = tl.load(ids + done + tl.arange(0, 128))[:, None] * 128 + tl.arange(0, 128)[None, :]
        total += tl.dot(tl.load(a + at).T, tl.load(b + at))
    tl.store(out + cells(128, 128), total)


@case()
def gathered_operands_get_the_stages_that_fit(rng):
    """Five stages of both would take 320 KiB."""
    a, b, ids = ints(rng, (256, 128)), ints(rng, (256, 128)), rng.integers(0, 256, 256)
    args = dict(a=a, b=b, ids=ids, out=np.zeros((128, 128), np.float32), depth=256)
    return Launch(gathered_squares, (1,), args, dict(out=a[ids].T.astype(np.float32) @ b[ids]), num_stages=5)
