"""What Triton 3.7 to 3.9 added to the language, and what tilec has beyond those."""
import numpy as np
import triton
import triton.language as tl

from harness import Launch, bf16, case, e4m3


def launch(kernel, args, programs=1, rtol=0.0, **expect):
    """An expected array that is not among the arguments starts as 99s."""
    outputs = {name: np.full_like(want, 99) for name, want in expect.items() if name not in args}
    return Launch(kernel, (programs,), args | outputs, expect, rtol=rtol, triton_differs="Triton 3.6 lacks this")


def ints(*values):
    return np.array(values, np.int32)


@triton.jit
def flat(tile):
    return tl.arange(0, tile.numel).reshape(tile.shape)


@triton.jit
def load_tile(x, shape):
    return tl.load(x + flat(tl.zeros(shape, tl.int32)))


@triton.jit
def store_all(out, tiles):
    for tile in tiles:
        tl.store(out + flat(tile), tile)
        out += tile.numel


def joined(arrays, dtype):
    return np.concatenate([np.ravel(array).astype(dtype) for array in arrays])


@triton.jit
def parts_of(t):
    half, step = t.shape[1] // 2, 2
    return (t[0], t[-3, 5], t[:, :32], t[:, 32:], t[4:8, 16:32], t[::2], t[1::4, 7], t[..., 63], t[None, 3, ..., None],
            t[:, 5:21], t[::-1, 60:], t[9::-3], t[2:3], t[0][8:16], t[step, half::step], t[:, slice(half)])


@triton.jit
def cut(x, out):
    store_all(out, parts_of(load_tile(x, (16, 64))))


@case(dtype=[np.float32, np.int8, bf16, np.bool_])
def tiles_are_indexed_as_in_numpy(rng, dtype):
    x = (rng.integers(0, 2 if dtype is np.bool_ else 100, (16, 64)) * -1).astype(dtype)
    return launch(cut, dict(x=x), out=joined(getattr(parts_of, "fn", parts_of)(x), dtype))


@triton.jit
def cut_pointers(x, out):
    row = (x + flat(tl.zeros((8, 16), tl.int32)))[5]
    tl.store(out + tl.arange(0, 4), tl.load(row[3:7]) + tl.load(row[12:]))


@case()
def pointers_are_indexed_too(rng):
    return launch(cut_pointers, dict(x=np.arange(128, dtype=np.int32)), out=ints(175, 177, 179, 181))


@triton.jit
def reshaping(x, out):
    t = load_tile(x, (4, 8))
    row = tl.squeeze(t[1:2], 0)
    smallest = tl.topk(t, 2, descending=False)
    store_all(out, (tl.cat(t, t + 1), tl.cat(t, -t, dim=-1), tl.unsqueeze(row, -1) + row, smallest))


@case()
def cat_squeeze_and_smallest(rng):
    x = rng.integers(-50, 50, (4, 8), np.int32)
    parts = np.concatenate([x, x + 1]), np.concatenate([x, -x], 1), x[1, :, None] + x[1], np.sort(x)[:, :2]
    return launch(reshaping, dict(x=x), out=joined(parts, np.int32))


@triton.jit
def float_powers(x, out):
    t = load_tile(x, (32,))
    store_all(out, (t**0, (-t)**3, (-t)**7, t**-2, t**0.3, 1.7**t, t**t, tl.tanh(t - 1)))


@case(dtype=[np.float16, np.float32, np.float64])
def powers_and_tanh(rng, dtype):
    x = rng.uniform(0.25, 3, 32).astype(dtype)
    t = x.astype(np.float64)
    parts = t**0, (-t)**3, (-t)**7, t**-2, t**0.3, 1.7**t, t**t, np.tanh((x - 1).astype(np.float64))
    return launch(float_powers, dict(x=x), rtol=4 * float(np.finfo(dtype).eps), out=joined(parts, dtype))


@triton.jit
def integer_powers(x, out, halves):
    t = load_tile(x, (8,))
    store_all(out, (t**2, t**21, 3**tl.abs(t * 9), t**(t - 2)))
    tl.store(halves, t[5]**-1)


@case()
def powers_of_integers_wrap(rng):
    x = np.arange(-3, 5, dtype=np.int32)
    parts = x**2, x**21, np.int32(3)**abs(x * 9), [0, 0, -1, 0, 1, 1, 3, 16]
    return launch(integer_powers, dict(x=x), rtol=1e-7, out=joined(parts, np.int32), halves=np.float32([0.5]))


@triton.jit
def short_dot(a, b, out, K: tl.constexpr):
    store_all(out, (tl.dot(load_tile(a, (64, K)), load_tile(b, (K, 16))),))


@case(dtype_and_k=[(np.float16, 8), (bf16, 1), (np.float32, 8), (np.float32, 2), (np.float64, 4),
                   (np.int8, 16), (e4m3, 4)])
def dots_of_little_depth(rng, dtype_and_k):
    dtype, k = dtype_and_k
    a, b = rng.integers(-4, 5, (64, k)), rng.integers(-4, 5, (k, 16))
    return launch(short_dot, dict(a=a.astype(dtype), b=b.astype(dtype), K=k), out=(a @ b).astype(np.float32))


@triton.jit
def swap_some(slots, olds, n):
    at = tl.arange(0, 4)
    tl.store(olds + at, tl.atomic_cas(slots + at, 5, 9, mask=at < n))


@case()
def cas_takes_a_mask(rng):
    return launch(swap_some, dict(slots=ints(5, 6, 5), n=3), slots=ints(9, 6, 9), olds=ints(5, 6, 5, 0))


@triton.jit
def half_extremes(x, low, high, boxed):
    at = tl.arange(0, 32)
    row = tl.load(x + tl.program_id(0) * 32 + at)
    tl.atomic_min(low + at % 8, row)
    tl.atomic_max(high + at, row, mask=at != 3)
    tl.make_tensor_descriptor(boxed, [32], [1], [32]).atomic_max([0], row)


@case(dtype=[np.float16, bf16])
def atomic_extremes_of_halves(rng, dtype):
    x, start = rng.standard_normal((3, 32)).astype(dtype), np.full(32, -0.5, dtype)
    most = np.maximum(x.max(0), start)
    args = dict(x=x, low=start[:8].copy(), high=start.copy(), boxed=start.copy())
    low, high = np.minimum(x.reshape(-1, 8).min(0), start[:8]), np.where(np.arange(32) == 3, start, most)
    return launch(half_extremes, args, programs=3, low=low, high=high, boxed=most)


@triton.jit
def atomic_copy(x, out):
    at = tl.arange(0, 512)
    tl.atomic_store(out + at, tl.atomic_load(x + at, at < 5, scope="sys"), at < 7, sem="relaxed")
    tl.atomic_store(out + 7, tl.load(x, cache_modifier=".cs"))


@case(dtype=[np.bool_, np.int8, np.float16, np.float32, np.int64])
def atomic_loads_and_stores(rng, dtype):
    x = np.arange(1, 6).astype(dtype)
    return launch(atomic_copy, dict(x=x), out=joined((x, [0, 0], x[:1], [99]), dtype))


@triton.jit
def hand_over(data, flags, out):
    at = tl.arange(0, 64)
    if tl.program_id(0) == 0:
        tl.store(data + at, at)
        tl.atomic_store(flags + tl.arange(0, 2), 1)
    else:
        is_met = tl.atomic_poll(flags, 1)
        tl.store(out + at, tl.load(data + 63 - at) * is_met)
        tl.store(out + 64 + tl.arange(0, 4), tl.atomic_poll(flags + tl.arange(0, 4), 1, timeout_ns=0))


@case()
def a_poll_acquires_or_times_out(rng):
    data = np.arange(64, dtype=np.int32)
    # The second flag may be stored after the first is seen.
    def is_right(out):
        return (out[:64] == data[::-1]).all() and out[64] == 1 and not out[66:].any()

    args = dict(data=data * 0, flags=ints(0, 0, 0, 0), out=np.full(68, 99, np.int32))
    return Launch(hand_over, (2,), args, dict(data=data, flags=ints(1, 1, 0, 0), out=is_right),
                  triton_differs="Triton 3.6 lacks this")


@triton.jit
def search(x, out, n, top):
    for i in range(n):
        if tl.load(x + i) < 0:
            break
    at = 0
    while tl.load(x + at) != 77:  # the element after the last is never read
        at += 1
        if at == n:
            break
    while True:
        found = tl.load(x + n - 1) + at
        if found:
            break
    trips = 0
    for near_the_end in range(top - 5, top, 4):
        trips += 1
        if trips > n:
            break
    for last in range(2, n, 2):
        pass
    while last < 7:
        last += 2
    for never in range(n, 0):
        pass
    store_all(out, (i, at, found, trips, last, never))


@case()
def loops_stop_early_and_keep_their_counters(rng):
    return launch(search, dict(x=ints(4, 5, -1, 6, 7), n=5, top=2**31 - 1), out=ints(2, 5, 12, 2, 8, 5))


@triton.jit
def sparse_product(a, b, kinds, out, n):
    total = tl.zeros((64, 32), tl.float32)
    for k in range(n):
        kind = tl.load(kinds + k)
        if kind == 0:
            continue
        if kind == 2:
            break
        total += tl.dot(load_tile(a + k * 2048, (64, 32)), load_tile(b + k * 1024, (32, 32)))
    store_all(out, (total,))


@case()
def a_dot_loop_skips_and_stops(rng):
    a, b = rng.integers(-3, 4, (4, 64, 32)), rng.integers(-3, 4, (4, 32, 32))
    args = dict(a=a.astype(np.float16), b=b.astype(np.float16), kinds=ints(1, 0, 1, 1, 2), n=9)
    return launch(sparse_product, args, out=(a @ b)[[0, 2, 3]].sum(0).astype(np.float32))


@triton.jit
def add_square(values, value):
    values.append(value * value)


@triton.jit
def listed(x, out, n, SHAPE: tl.constexpr = (2, 4)):
    rows, columns = SHAPE
    kept = []
    same = kept
    for i in tl.static_range(3):
        add_square(same, tl.load(x + i))
    kept.extend([7, 8])
    kept.insert(0, kept.pop())
    sums = [tl.zeros((columns,), tl.int32)] * rows
    for i in range(n):
        for row in tl.static_range(rows):
            sums[row] += i * (row + 1)
        if i == 1:
            sums[0] = sums[0] * 10
    width: tl.constexpr
    width, offset = 2, 3
    store_all(out, kept[:-1] + sums + [tl.arange(0, width) + offset])


@case()
def lists_change_and_constants_unpack(rng):
    return launch(listed, dict(x=ints(2, 3, 4), n=3), out=ints(8, 4, 9, 16, *[12] * 4, *[6] * 4, 3, 4))


@triton.jit
def typed(out, N: tl.constexpr, one):
    tl.static_assert(N.type == tl.constexpr_type(4) and N.type != tl.constexpr_type(5))
    tl.static_assert((N, 5).type == tl.constexpr_type((4, 5)))
    tl.static_assert((out, N).type == tl.tuple_type([out.type, N.type]))
    tl.store(out, tl.fdiv(tl.expect_zero(8.0 * one, one == 0), N, approx=True))


@case()
def constants_and_tuples_have_types(rng):
    return launch(typed, dict(N=4, one=1), out=np.float32([2]))


@triton.jit
def padded(x, out, n):
    view = tl.make_tensor_descriptor(x, [2], [1], [4])
    for i in range(n):
        tl.store(out + 4 * i + tl.arange(0, 4), view.load([0]))
        if i == 1:
            view = tl.make_tensor_descriptor(x, [3], [1], [4], padding_option="nan")


@case()
def padding_is_chosen_at_run_time(rng):
    return launch(padded, dict(x=np.float32([1, 2, 3, 4]), n=3), out=np.float32([1, 2, 0, 0] * 2 + [1, 2, 3, np.nan]))


@triton.jit
def small_floats(codes, x, values, rounded, truncated, product):
    at = tl.arange(0, 256)
    stored = tl.load(codes.to(tl.pointer_type(tl.float8e4b15)) + at, mask=at % 128 != 127, other=0.5)
    tl.store(values + at, stored)
    tl.store(rounded + at, tl.load(x + at).to(tl.float8e4b15).to(tl.uint8, bitcast=True))
    tl.store(truncated + at, tl.load(x + at).to(tl.float8e4b15, "rtz"))
    store_all(product, (tl.dot(stored.reshape(16, 16), tl.full((16, 16), 0.5, tl.float8e4b15)),))


@case()
def fp8e4b15_is_e4m3_over_256(rng):
    codes, x = np.arange(256, dtype=np.uint8), np.float32(rng.uniform(-2, 2, 256) ** 3)
    values = np.where(codes % 128 == 127, 0.5, codes.view(e4m3).astype(np.float32) / 256).astype(np.float32)
    rounded = np.clip(x * 256, -448, 448).astype(e4m3).view(np.uint8)
    truncated = np.sign(x) * values[np.searchsorted(values[:127], abs(x), "right") - 1]
    product = np.repeat(values.reshape(16, 16).sum(1) / 2, 16)
    return launch(small_floats, dict(codes=codes, x=x), values=values, rounded=rounded, truncated=truncated,
                  product=product)
