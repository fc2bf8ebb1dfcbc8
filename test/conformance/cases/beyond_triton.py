"""Corners of the language that the other cases leave out, and Python that Triton refuses or misreads."""
from typing import NamedTuple

import numpy as np
import triton
import triton.language as tl

from harness import Launch, case

LANES = np.arange(16)


def launch(kernel, args, programs=1, **expect):
    expect = {name: np.array(want, np.int32) for name, want in expect.items()}
    return Launch(kernel, (programs,), args | {name: np.full_like(want, 99) for name, want in expect.items()}, expect,
                  triton_differs="it refuses or misreads some of this")


@triton.jit
def python_forms(out, n, MODE: tl.constexpr):
    (a, b), *rest = (n, n + 1), 5, 7
    total = 0
    for weight, value in zip((1, 10, 100), (a, b, rest[1])):
        total += weight * value
    for i in tl.static_range(10):
        if i == 2:
            break
        total += 1000
    odd = [i for i in (1, 2, 3) if i % 2]
    for i, value in enumerate((total, 0 < n < 3, 0 < n < 9, n in (2, 4), MODE in ("a", "b"), odd[1], n and n + 2)):
        tl.store(out + i, value)


@case()
def python_means_what_it_means_in_python(rng):
    return launch(python_forms, dict(n=4, MODE="b"), out=[2754, 0, 1, 1, 1, 3, 6])


@triton.jit
def first_match(x, wanted):
    for i in tl.static_range(4):
        if tl.load(x + i) >= wanted:
            doubled = 2 * tl.load(x + i)
            if doubled != 60:
                return i, doubled + tl.arange(0, 16)
        else:
            wanted -= 1
    return -1, tl.zeros((16,), tl.int32)


@triton.jit
def search(x, places, out):
    program = tl.program_id(0)
    place, row = first_match(x, program * 11)
    tl.store(places + program, place)
    if place >= 0:
        row += 1
    else:
        return
    tl.store(out + program * 16 + tl.arange(0, 16), row)


@case()
def returns_leave_unrolled_loops_and_either_arm(rng):
    return launch(search, dict(x=np.array([10, 21, 30, 41], np.int32)), 6, places=[0, 1, 1, 3, 3, -1],
                  out=[LANES + 21, LANES + 43, LANES + 43, LANES + 83, LANES + 83, np.full(16, 99)])


@triton.jit
def counter_after_loop(out, n):
    i = -1
    for i in range(n):
        pass
    tl.store(out, i)


@case(n=[0, 5])
def a_counter_that_was_set_before_keeps_its_last_value(rng, n):
    return launch(counter_after_loop, dict(n=n), out=[n - 1])


@triton.jit
def one_as_constant(out, n):
    tl.static_assert(n == 1)
    tl.store(out + tl.arange(0, 2 * n), (-3 if n == 1 else 0) // 2)


@case()
def an_argument_of_one_may_stand_for_a_constant(rng):
    return launch(one_as_constant, dict(n=1), out=[-1, -1])


class Span(NamedTuple):
    low: tl.tensor
    high: tl.tensor


@triton.jit
def carry_records(x, out, n):
    span = Span(0, high=1)
    block = tl.make_block_ptr(x, (64,), (1,), (0,), (16,), (0,))
    for i in range(n):
        span = Span(span.high, span.low + span.high)
        if i % 2 == 0:
            block = tl.advance(block, (span.high,))
    tl.store(out + tl.arange(0, 16), tl.load(block).to(block.dtype.element_ty.element_ty) * span.low)


@case()
def named_tuples_and_block_pointers_pass_through_loops_and_branches(rng):
    return launch(carry_records, dict(x=np.arange(64, dtype=np.int32), n=5), out=(LANES + 1 + 3 + 8) * 5)


@triton.jit
def collatz_step(value, bonus):
    if value % 2 == 0:
        return value // 2
    return 3 * value + bonus


@triton.jit
def order_pair(a, b):
    return min(a, b), max(a, b)


@triton.jit
def mapped(x, steps, pairs):
    lanes = tl.arange(0, 16)
    tile = tl.load(x + lanes)
    tl.store(steps + lanes, tl.map_elementwise(collatz_step, tile, tl.full((), 1, tl.int32)))
    tl.store(pairs + lanes, tl.map_elementwise(order_pair, tile, pack=2)[0])


@case()
def map_elementwise_branches_by_element(rng):
    x = rng.permutation(16).astype(np.int32)
    return launch(mapped, dict(x=x), steps=np.where(x % 2, 3 * x + 1, x // 2), pairs=np.sort(x.reshape(8, 2)).ravel())


@triton.jit
def merge_and_pick(x, merged, joined, best):
    lanes = tl.arange(0, 16)
    tile = tl.load(x + lanes)
    tl.store(merged + lanes, tl.bitonic_merge(tile, descending=True))
    tl.store(joined + tl.arange(0, 32), tl.cat(tile, lanes))
    tl.store(best + tl.arange(0, 1), tl.topk(tile, 1))
    tl.store(best + 1, tl.argmax(tile.reshape(4, 4), None))


@case()
def bitonic_merge_cat_and_the_single_best(rng):
    x = np.array([1, 4, 6, 9, 13, 15, 14, 12, 11, 10, 8, 7, 5, 3, 2, 0], np.int32)
    return launch(merge_and_pick, dict(x=x), merged=LANES[::-1], joined=[*x, *LANES], best=[15, 5])


@triton.jit
def descriptor_rows(x, rows, picked, sums):
    source = tl.make_tensor_descriptor(x, [6, 16], [16, 1], [1, 16])
    tile = source.gather(tl.load(rows + tl.arange(0, 8)), 0)
    tl.make_tensor_descriptor(picked, [8, 16], [16, 1], [1, 16]).scatter(tile, 7 - tl.arange(0, 8), 0)
    tl.make_tensor_descriptor(sums, [3, 16], [16, 1], [8, 16]).atomic_add([0, 0], tile)


@case()
def descriptors_gather_scatter_and_add(rng):
    x, rows = rng.integers(1, 99, (6, 16), np.int32), np.array([5, 0, 6, 2, -1, 2, 1, 3], np.int32)
    tile = np.where(((rows >= 0) & (rows < 6))[:, None], x[rows % 6], 0)
    return launch(descriptor_rows, dict(x=x, rows=rows), picked=tile[::-1], sums=99 + tile[:3])


@triton.jit
def larger_by_kind(a, b):
    if (a + tl.zeros((1,), tl.int1)).dtype.is_floating():
        return a + b
    return max(a, b)


@triton.jit
def asks_a_tile_its_type(x, out):
    tl.store(out, tl.reduce(tl.load(x + tl.arange(0, 16)), 0, larger_by_kind))


@case()
def a_combining_function_may_make_a_tile_that_it_does_not_use(rng):
    return launch(asks_a_tile_its_type, dict(x=rng.permutation(16).astype(np.int32)), out=[15])


@triton.jit
def either_extent(x, out, narrow, pick, STARTS_WIDE: tl.constexpr):
    wide = narrow.to(tl.int64) + 3
    first, second = (wide, narrow) if STARTS_WIDE else (narrow, wide)
    chosen = tl.make_block_ptr(x, (first,), (1,), (0,), (16,), (0,))
    carried = chosen
    if pick:
        chosen = tl.make_block_ptr(x, (second,), (1,), (0,), (16,), (0,))
    for _ in range(pick):
        carried = tl.make_block_ptr(x, (second,), (1,), (0,), (16,), (0,))
    tl.store(out + tl.arange(0, 16), tl.load(chosen, boundary_check=(0,)) + tl.load(carried, boundary_check=(0,)))


@case(pick=[0, 2], starts_wide=[False, True])
def block_pointers_merge_whatever_their_shapes_width(rng, pick, starts_wide):
    x = LANES.astype(np.int32) + 1
    extent = 5 if bool(pick) == starts_wide else 8
    return Launch(either_extent, (1,), dict(x=x, out=0 * x, narrow=5, pick=pick, STARTS_WIDE=starts_wide),
                  expect=dict(out=np.where(extent > LANES, 2 * x, 0).astype(np.int32)))


@triton.jit
def wrap_and_maybe_load(x, out, n, loads):
    i = ((tl.program_id(0) * 65536 + tl.num_programs(0)) * 16384 + tl.arange(0, 512)) % n
    tl.store(out + tl.program_id(0) * 512 + tl.arange(0, 512), i)
    if loads:
        tl.store(x + i, tl.load(x + i) + 1)
        square = x + tl.arange(0, 16)[:, None] + tl.arange(0, 16)[None, :]
        tl.store(square, tl.dot(tl.load(square).to(tl.float16), tl.load(square).to(tl.float16)))


@case()
def overflowed_index_is_exact_where_its_access_is_skipped(rng):
    i = (np.arange(3)[:, None] * 2**30 + 3 * 16384 + np.arange(512)).astype(np.int32)
    return Launch(wrap_and_maybe_load, (3,), dict(x=np.zeros(48, np.int32), out=0 * i, n=48, loads=0),
                  expect=dict(out=np.fmod(i, 48)))


@triton.jit
def load_wrapped(x, out, n, count):
    j = tl.arange(0, 512)
    overflowed = (tl.program_id(0) * 65536 * 16384 + j) % n
    value = tl.load(x + n + overflowed)
    negative = (tl.program_id(0) // count * 512 + j) % n
    tl.store(out + tl.program_id(0) * 512 + j, 100 * value + tl.load(x + n + negative))


@case(count=[2, -1])
def negative_index_from_program_ids_truncates(rng, count):
    x, pid, j = np.arange(96, dtype=np.int32), np.arange(4)[:, None], np.arange(512)
    overflowed, negative = (pid * 2**30 + j).astype(np.int32), pid // count * 512 + j
    want = 100 * x[48 + np.fmod(overflowed, 48)] + x[48 + np.fmod(negative, 48)]
    return Launch(load_wrapped, (4,), dict(x=x, out=0 * want, n=48, count=count), expect=dict(out=want),
                  triton_differs="Triton loads the remainders of a negative run as if they were adjacent")
