"""Long unrolled chains of dots, of which the regular ones become loops again. All sums are small integers."""

import numpy as np
import triton
import triton.language as tl
from harness import Launch, case

SIDE, STEPS = 64, 11


@triton.jit
def chain(x, w, out, each, depth, FORM: tl.constexpr, STEPS: tl.constexpr):
    i = tl.arange(0, 64)
    block = i[:, None] * 64 + i[None, :]
    left = tl.load(x + block)
    total = older = kept = tl.zeros((64, 64), tl.float32)
    count = depth
    for step in tl.static_range(STEPS):
        index = STEPS - 1 - step if FORM == "descends" else step * step % 7 if FORM == "irregular" else step
        right = tl.load(w + index * 4096 + block, mask=(step * 64 + i)[:, None] < depth, other=0.0)
        product = tl.dot(left, right)
        if FORM == "alternates":
            product -= tl.max(product, step % 2, keep_dims=True)
        if FORM == "counts":
            count = (count * 5 + step) % 13
            product += count
        if FORM == "stores":
            tl.store(each + step * 4096 + block, total)
        if (FORM == "keeps_a_middle_one" and step == 5) or FORM == "keeps_the_last":
            kept = product
        total, older = (older + product, total) if FORM == "looks_two_back" else (total + product, older)
    tl.store(out + block, total + 2 * older + 3 * kept)


def expected(x, w, depth, form):
    total = older = kept = np.zeros((SIDE, SIDE), np.float32)
    each, count = np.zeros((STEPS, SIDE, SIDE), np.float32), depth
    for step in range(STEPS):
        index = {"descends": STEPS - 1 - step, "irregular": step * step % 7}.get(form, step)
        product = np.float32(x) @ np.where((step * SIDE + np.arange(SIDE))[:, None] < depth, np.float32(w[index]), 0)
        if form == "alternates":
            product -= product.max(step % 2, keepdims=True)
        if form == "counts":
            count = (count * 5 + step) % 13
            product += count
        if form == "stores":
            each[step] = total
        if (form == "keeps_a_middle_one" and step == 5) or form == "keeps_the_last":
            kept = product
        total, older = (older + product, total) if form == "looks_two_back" else (total + product, older)
    return dict(out=total + 2 * older + 3 * kept, each=each)


@case(form=["plain", "descends", "irregular", "alternates", "counts", "stores"], num_warps=[4])
@case(form=["keeps_a_middle_one", "keeps_the_last", "looks_two_back"], num_warps=[4])
@case(form=["alternates"], num_warps=[2])
def one_chain(rng, form, num_warps):
    x, w = (np.float16(rng.integers(-2, 3, shape)) for shape in [(SIDE, SIDE), (STEPS, SIDE, SIDE)])
    depth = 9 * SIDE + 5
    expect = expected(x, w, depth, form)
    args = dict(x=x, w=w, **{name: np.zeros_like(array) for name, array in expect.items()}, depth=depth)
    return Launch(chain, (1,), args | dict(FORM=form, STEPS=STEPS), expect, num_warps=num_warps)


@triton.jit
def chains(w, out, trips):
    """The second starts from the first one's result, and the third lies in a loop and reads both."""
    i = tl.arange(0, 16)
    block = i[:, None] * 16 + i[None, :]
    first = tl.zeros((16, 16), tl.float32)
    for step in tl.static_range(12):
        tile = tl.load(w + step * 256 + block)
        first = tl.dot(tile, tile, first)
    total = first
    for step in tl.static_range(12):
        tile = tl.load(w + (12 + step) * 256 + block)
        total = tl.dot(tile, tl.trans(tile), total)
    for trip in tl.range(trips, num_stages=1):
        for step in tl.static_range(12):
            tile = tl.load(w + (trip + step) * 256 + block)
            total = tl.dot(tl.trans(tile), tile, total) - first
    tl.store(out + block, total)


@case(trips=[0, 2])
def several_chains(rng, trips):
    w = np.float32(rng.integers(-2, 3, (24, 16, 16)))
    first = sum(tile @ tile for tile in w[:12])
    total = first + sum(tile @ tile.T for tile in w[12:])
    total += sum(tile.T @ tile - first for trip in range(trips) for tile in w[trip : trip + 12])
    return Launch(chains, (1,), dict(w=np.float16(w), out=np.zeros_like(total), trips=trips), dict(out=total))
