"""The examples of the fastest forms, at small ragged sizes."""

import numpy as np
from harness import Launch, bf16, case, e4m3
from tile_files import load_example


def kernel(stem, name=None):
    return getattr(load_example(stem), name or stem)


def ints(rng, shape, dtype=np.float16):
    return rng.integers(-2, 3, shape).astype(np.float32).astype(dtype)


def normal(rng, shape):
    return rng.standard_normal(shape).astype(np.float16)


def wide(x):
    return x.astype(np.float64)


@case()
def persistent(rng):
    a, b = ints(rng, (272, 144), bf16), ints(rng, (144, 208), bf16)
    args = dict(a=a, b=b, c=np.full((272, 208), 99, np.float16), M=272, N=208, K=144, BM=64, BN=128, BK=32)
    return Launch(kernel("matmul_persistent"), (3,), args, dict(c=wide(a) @ wide(b)))


@case()
def split_k(rng):
    a, bt = ints(rng, (80, 592)), ints(rng, (96, 592))
    args = dict(a=a, bt=bt, c=np.ones((80, 96), np.float32), M=80, N=96, K=592, BM=64, BN=128, BK=32)
    return Launch(kernel("matmul_split_k"), (2, 1, 3), args, dict(c=wide(a) @ wide(bt).T + 1))


@case()
def grouped(rng):
    a, weights, counts = ints(rng, (3, 130, 144)), ints(rng, (3, 80, 144)), np.array([67, 0, 130], np.int32)
    want = np.where(np.arange(130)[:, None] < counts[:, None, None], wide(a) @ wide(weights).transpose(0, 2, 1), 99)
    args = dict(a=a, weights=weights, c=np.full(want.shape, 99, np.float16), counts=counts, capacity=130, N=80, K=144)
    return Launch(kernel("matmul_grouped"), (2, 3, 3), args | dict(BM=64, BN=128, BK=32), dict(c=want))


@case()
def block_scaled(rng):
    a, bt = ints(rng, (80, 640), e4m3), ints(rng, (256, 640), e4m3)
    a_scales, b_scales = (rng.integers(1, 5, shape).astype(np.float32) for shape in [(5, 80), (5, 2)])
    want = (wide(a) * a_scales.T.repeat(128, 1)) @ (wide(bt) * b_scales.T.repeat(128, 0).repeat(128, 1)).T
    args = dict(a=a, bt=bt, a_scales=a_scales, b_scales=b_scales, c=np.zeros((80, 256), np.float32))
    return Launch(kernel("matmul_block_scaled"), (2, 2), args | dict(M=80, N=256, K=640, BM=64), dict(c=want))


@case(which=["key_gradients", "query_gradients"])
def attention_backward(rng, which):
    q, k, v, d_out = normal(rng, (4, 2, 256, 64))
    powers = np.exp(wide(q) @ wide(k).transpose(0, 2, 1) / 8)
    weight = powers / powers.sum(2, keepdims=True)
    drift = (weight @ v * d_out).sum(2)
    d_score = weight * (wide(d_out) @ wide(v).transpose(0, 2, 1) - drift[:, :, None]) / 8
    args = dict(q=q, k=k, v=v, d_out=d_out, log_total=np.log2(powers.sum(2)).astype(np.float32))
    args |= dict(drift=drift.astype(np.float32), length=256, scale=0.125, D=64)
    if which == "key_gradients":
        want, blocks = dict(d_k=d_score.transpose(0, 2, 1) @ q, d_v=weight.transpose(0, 2, 1) @ d_out), (64, 128)
    else:
        want, blocks = dict(d_q=d_score @ k), (128, 64)
    args |= {name: np.zeros_like(q) for name in want} | dict(BM=blocks[0], BN=blocks[1])
    return Launch(kernel("attention_backward", which), (2, 2), args, want, rtol=2e-3, atol=2e-3, num_warps=8)


@case()
def paged_attention(rng):
    q, (k, v) = normal(rng, (3, 2, 8, 64)), normal(rng, (2, 12, 2, 64, 64))
    table, lengths = rng.permutation(12).astype(np.int32).reshape(3, 4), np.array([1, 256, 130], np.int32)
    want = np.zeros(q.shape)
    for sequence, length in enumerate(lengths):
        keys, values = (wide(np.concatenate(x[table[sequence]], 1)[:, :length]) for x in (k, v))
        powers = np.exp(q[sequence] @ keys.transpose(0, 2, 1) / 8)
        want[sequence] = powers / powers.sum(2, keepdims=True) @ values
    args = dict(q=q, k=k, v=v, out=np.zeros_like(q), table=table, lengths=lengths, most_pages=4, scale=0.125)
    args |= dict(GROUP=8, PAGE=64, D=64)
    return Launch(kernel("paged_attention"), (3, 2), args, dict(out=want), rtol=2e-3, atol=2e-3)
