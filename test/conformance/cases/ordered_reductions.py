"""Reductions by functions that do not commute, which must meet their elements in order."""
import numpy as np
import triton
import triton.language as tl

from harness import Launch, case

ORDER = "it reorders the elements of a long axis"


@triton.jit
def cells(M: tl.constexpr, N: tl.constexpr):
    return tl.arange(0, M)[:, None] * N + tl.arange(0, N)[None, :]


@triton.jit
def compose(scale_a, shift_a, scale_b, shift_b):
    return scale_a * scale_b, shift_a * scale_b + shift_b


@triton.jit
def final_state(scales, shifts, out, M: tl.constexpr, N: tl.constexpr, AXIS: tl.constexpr):
    at = cells(M, N)
    _, state = tl.reduce((tl.load(scales + at), tl.load(shifts + at)), AXIS, compose, keep_dims=True)
    tl.store(out + at, state.broadcast_to(M, N))


@case(shape=[(1, 8192), (4, 1024)], axis=[1], num_warps=[1, 8])
@case(shape=[(256, 8), (64, 128)], axis=[0, None], num_warps=[4])
@case(shape=[(1, 65536)], axis=[1], num_warps=[16])
def every_thread_gets_the_composition_in_order(rng, shape, axis, num_warps):
    scales, shifts = rng.integers(0, 2**32, (2, *shape), np.uint32) | 1
    steps = [a.reshape(-1, 1) if axis is None else np.moveaxis(a, axis, 0) for a in (scales, shifts)]
    state = np.zeros_like(steps[0][0])
    for scale, shift in zip(*steps):
        state = state * scale + shift
    want = np.broadcast_to(np.expand_dims(state, axis or 0), shape)
    args = dict(scales=scales, shifts=shifts, out=np.zeros_like(scales), M=shape[0], N=shape[1], AXIS=axis)
    return Launch(final_state, (1,), args, dict(out=want), num_warps=num_warps, triton_differs=ORDER)


@triton.jit
def last_of_largest(a, i, b, j):
    return tl.maximum(a, b), tl.where(a > b, i, j)


@triton.jit
def last_best_score(a, b, out, AXIS: tl.constexpr):
    scores = tl.dot(tl.load(a + cells(128, 16)), tl.load(b + cells(16, 128)))
    places = tl.expand_dims(tl.arange(0, 128), 1 - AXIS).broadcast_to(128, 128)
    tl.store(out + tl.arange(0, 128), tl.reduce((scores, places), AXIS, last_of_largest)[1])


@case(axis=[0, 1])
def ties_follow_the_order_in_a_dots_layout(rng, axis):
    a, b = rng.integers(0, 2, (128, 16)), rng.integers(0, 8, (16, 128)) // 7
    args = dict(a=a.astype(np.float16), b=b.astype(np.float16), out=np.zeros(128, np.int32), AXIS=axis)
    return Launch(last_best_score, (1,), args, dict(out=127 - np.flip(a @ b, axis).argmax(axis)), triton_differs=ORDER)
