"""The kernels of examples/ at small sizes, ragged wherever they mask."""
import numpy as np
from harness import Launch, bf16, case, e4m3, e5m2
from tile_files import load_example

add, attention, decode_mlp, embedding = map(load_example, ["add", "attention", "decode_mlp", "embedding"])
fp8_quantize, layer_norm, layout_heavy = map(load_example, ["fp8_quantize", "layer_norm", "layout_heavy"])
matmul, matmul_wrapped, softmax, transpose = map(load_example, ["matmul", "matmul_wrapped", "softmax", "transpose"])


def normal(rng, shape, dtype=np.float32):
    return rng.standard_normal(shape).astype(dtype)


def softmax_of(x, axis=-1):
    e = np.exp(x - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


@case(n=[2048, 2051])
def adds(rng, n):
    x, y = normal(rng, (2, n))
    return Launch(add.add, (-(-n // 1024),), dict(x=x, y=y, out=np.zeros_like(x), n=n, BLOCK=1024), dict(out=x + y))


@case(cols=[512, 391], num_warps=[1, 8])
def takes_a_softmax(rng, cols, num_warps):
    x = normal(rng, (3, cols), np.float16)
    return Launch(softmax.softmax, (3,), dict(x=x, out=np.zeros_like(x), cols=cols, BLOCK=512),
                  dict(out=softmax_of(x.astype(np.float64))), rtol=2e-3, atol=1e-7, num_warps=num_warps)


@case(cols=[512, 391])
def normalises(rng, cols):
    x, (gain, bias) = normal(rng, (3, cols), np.float16), normal(rng, (2, cols), np.float16)
    centred = x - x.mean(1, np.float64, keepdims=True)
    want = centred / np.sqrt((centred ** 2).mean(1, keepdims=True) + 1e-5) * gain + bias
    args = dict(x=x, gain=gain, bias=bias, out=np.zeros_like(x), cols=cols, eps=1e-5, BLOCK=512)
    return Launch(layer_norm.layer_norm, (3,), args, dict(out=want), rtol=2e-3, atol=1e-5)


@case(shape=[(128, 80), (70, 99)])
def transposes(rng, shape):
    x = normal(rng, shape)
    args = dict(x=x, out=np.zeros(shape[::-1], np.float32), rows=shape[0], cols=shape[1], BLOCK=64)
    return Launch(transpose.transpose, (2, 2), args, dict(out=x.T))


@case(dtype=[np.float16, bf16, np.float32], order=["NN", "NT", "TN"], shape=[(144, 160, 208), (130, 137, 75)])
def multiplies(rng, dtype, order, shape):
    M, N, K = shape
    a, b = rng.integers(-2, 3, (M, K)), rng.integers(-2, 3, (K, N))
    a_stored, a_row, a_col = (a, K, 1) if order[0] == "N" else (a.T, 1, M)
    b_stored, b_row, b_col = (b, N, 1) if order[1] == "N" else (b.T, 1, K)
    args = dict(a=a_stored.astype(dtype), b=b_stored.astype(dtype), c=np.full((M, N), 99, dtype), M=M, N=N, K=K,
                a_row=a_row, a_col=a_col, b_row=b_row, b_col=b_col, BM=128, BN=128, BK=32)
    return Launch(matmul.matmul, (4,), args, dict(c=a @ b), num_warps=8)


@case(causal=[False, True], num_warps=[4, 8])
def attends(rng, causal, num_warps):
    q, k, v = normal(rng, (3, 2, 256, 64), np.float16)
    score = q.astype(np.float64) @ k.transpose(0, 2, 1) / 8
    want = softmax_of(np.where(np.tri(256, dtype=bool) | (not causal), score, -np.inf)) @ v
    args = dict(q=q, k=k, v=v, out=np.zeros_like(q), length=256, scale=0.125, D=64, BM=128, BN=64, CAUSAL=causal)
    return Launch(attention.attention, (2, 2), args, dict(out=want), rtol=2e-3, atol=2e-3, num_warps=num_warps)


@case()
def finds_the_peak(rng):
    x = normal(rng, 5000)
    x[4999] = -9
    return Launch(fp8_quantize.abs_max, (5,), dict(x=x, peak=np.zeros(1, np.float32), n=5000, BLOCK=1024),
                  dict(peak=np.float32([9])))


@case(dtype=[e4m3, e5m2])
def scales_and_casts(rng, dtype):
    x, limit = normal(rng, 5000), 448.0 if dtype is e4m3 else 57344.0
    peak = np.abs(x).max(keepdims=True)
    args = dict(x=x, peak=peak, out=np.zeros(5000, dtype), n=5000, LIMIT=limit, BLOCK=1024)
    return Launch(fp8_quantize.scaled_cast, (5,), args, dict(out=(x * (np.float32(limit) / peak)).astype(dtype)))


@case()
def gates(rng):
    x, (gate, up) = normal(rng, 512, np.float16), normal(rng, (2, 8, 512), np.float16) / np.float16(16)
    g, u = gate @ x.astype(np.float64), up @ x.astype(np.float64)
    args = dict(x=x, w_gate=gate, w_up=up, hidden=np.zeros(8, np.float16), K=512, BN=4, BK=256)
    return Launch(decode_mlp.gated_up, (2,), args, dict(hidden=g / (1 + np.exp(-g)) * u), rtol=2e-3, atol=1e-4)


@case()
def projects_down(rng):
    hidden, down = normal(rng, 688, np.float16), normal(rng, (8, 688), np.float16)
    args = dict(hidden=hidden, w_down=down, out=np.zeros(8, np.float16), K=688, BN=4, BK=256)
    return Launch(decode_mlp.down, (2,), args, dict(out=down @ hidden.astype(np.float64)), rtol=2e-3, atol=1e-4)


@case()
def chains_layouts(rng):
    x, w = normal(rng, (64, 64), np.float16) / np.float16(4), normal(rng, (3, 64, 64), np.float16)
    state = x
    for step in range(3):
        state = softmax_of(state.astype(np.float64) @ w[step], step % 2).T.astype(np.float16)
    return Launch(layout_heavy.layout_heavy, (1,), dict(x=x, w=w, out=np.zeros_like(x), STEPS=3, N=64),
                  dict(out=state), rtol=1e-2, atol=1e-6)


@case(shape=[(144, 160, 208), (130, 137, 75)])
def multiplies_with_wrapped_offsets(rng, shape):
    M, N, K = shape
    a, b = rng.integers(-2, 3, (M, K)), rng.integers(-2, 3, (K, N))
    args = dict(a=a.astype(np.float16), b=b.astype(np.float16), c=np.full((M, N), 99, np.float16), M=M, N=N, K=K,
                BM=128, BN=128, BK=64)
    return Launch(matmul_wrapped.matmul_wrapped, (2, 2), args, dict(c=a @ b), num_warps=8)


@case()
def gathers_rows(rng):
    table, ids = normal(rng, (50, 128), np.float16), rng.integers(0, 50, 21, np.int32)
    args = dict(table=table, ids=ids, out=np.zeros((21, 128), np.float16), tokens=21, D=128, ROWS=8)
    return Launch(embedding.embedding, (3,), args, dict(out=table[ids]))
