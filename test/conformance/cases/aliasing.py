"""One buffer passed as two parameters."""
import numpy as np
import triton
import triton.language as tl
from harness import Launch, Same, case
from tile_files import load_example


@case(n=[2048, 2051])
def adds_in_place(rng, n):
    x = rng.standard_normal(n, dtype=np.float32)
    args = dict(x=x, y=Same("x"), out=Same("x"), n=n, BLOCK=1024)
    return Launch(load_example("add").add, (-(-n // 1024),), args, dict(x=x + x))


@case(num_warps=[1, 8])
def takes_a_softmax_in_place(rng, num_warps):
    x = rng.standard_normal((3, 391), dtype=np.float32)
    e = np.exp(x.astype(np.float64))
    return Launch(load_example("softmax").softmax, (3,), dict(x=x, out=Same("x"), cols=391, BLOCK=512),
                  dict(x=e / e.sum(1, keepdims=True)), rtol=1e-5, num_warps=num_warps)


@triton.jit
def read_write_read(source, target, out, N: tl.constexpr):
    i = tl.arange(0, N)
    before = tl.load(source + i)
    tl.debug_barrier()
    tl.store(target + (N - 1 - i), before + 1)
    tl.debug_barrier()
    tl.store(out + i, tl.load(source + i) * 1000 + before)


@case(num_warps=[1, 4])
def reloads_after_a_store_through_the_other_name(rng, num_warps):
    x = rng.integers(0, 500, 512, np.int32)
    args = dict(source=x, target=Same("source"), out=np.zeros_like(x), N=512)
    return Launch(read_write_read, (1,), args, dict(source=x[::-1] + 1, out=(x[::-1] + 1) * 1000 + x),
                  num_warps=num_warps)


@triton.jit
def count_up(source, target, steps, N: tl.constexpr):
    i = tl.arange(0, N)
    for _ in range(steps):
        shifted = tl.load(source + (i + 1) % N)
        tl.debug_barrier()
        tl.store(target + i, shifted + 1)
        tl.debug_barrier()


@case()
def keeps_an_unchanging_address_in_the_loop(rng):
    x = rng.integers(0, 500, 256, np.int32)
    return Launch(count_up, (1,), dict(source=x, target=Same("source"), steps=5, N=256),
                  dict(source=np.roll(x, -5) + 5))


@triton.jit
def chain_of_products(source, target, weight, steps, N: tl.constexpr):
    block = tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]
    w = tl.load(weight + block)
    for step in range(steps):
        product = tl.dot(tl.load(source + step * N * N + block), w)
        tl.store(target + (step + 1) * N * N + block, product)
        tl.debug_barrier()


@case(num_stages=[1, 3])
def does_not_prefetch_past_a_barrier(rng, num_stages):
    weight = np.eye(64, dtype=np.float16)[rng.permutation(64)]
    tiles = rng.integers(-8, 9, (5, 64, 64)).astype(np.float16)
    want = tiles.copy()
    for step in range(4):
        want[step + 1] = want[step] @ weight
    args = dict(source=tiles, target=Same("source"), weight=weight, steps=4, N=64)
    return Launch(chain_of_products, (1,), args, dict(source=want), num_stages=num_stages,
                  triton_differs="it may prefetch a load past the barrier")


@triton.jit
def add_through_both(first, second, N: tl.constexpr):
    i = tl.arange(0, N)
    tl.atomic_add(first + i, 1)
    tl.atomic_add(second + i, 10)


@case()
def adds_atomically_through_both_names(rng):
    x = rng.integers(0, 500, 64, np.int32)
    return Launch(add_through_both, (3,), dict(first=x, second=Same("first"), N=64), dict(first=x + 33))


@triton.jit
def through_scratch(x, scratch, alias, out, n, FORM: tl.constexpr):
    i = tl.arange(0, 128)
    at, inside = scratch + (i // 2 if FORM == "repeated" else i), i < n
    tl.store(at, tl.load(x + (i // 2 if FORM == "repeated" else i)) + 1, inside)
    if FORM == "overwritten":
        tl.debug_barrier()
        tl.store(alias + i, -i)
        tl.debug_barrier()
    tl.store(out + i, tl.load(at, i < n + 8 if FORM == "wider" else inside, 55))


@case(form=["same", "repeated", "overwritten", "wider"])
def reads_back_what_it_stored(rng, form):
    x, i = rng.integers(0, 500, 128, np.int32), np.arange(128, dtype=np.int32)
    at = i // 2 if form == "repeated" else i
    after = np.full(128, 9, np.int32)
    after[at[:100]] = x[at[:100]] + 1
    after = -i if form == "overwritten" else after
    want = np.where(i < (108 if form == "wider" else 100), after[at], 55)
    args = dict(x=x, scratch=np.full_like(x, 9), alias=Same("scratch"), out=np.zeros_like(x), n=100, FORM=form)
    return Launch(through_scratch, (1,), args, dict(scratch=after, out=want))
