import triton
import triton.language as tl


@triton.jit
def shifted(a, c, n, first):
    rows = tl.make_tensor_descriptor(a, [n, n], [n, 1], [64, 64])
    total = tl.zeros((64, 64), tl.float32)
    for k in range(0, n, 64):
        tile = rows.load([first, k])
        total = tl.dot(tile, tile.T, total)
    tl.make_tensor_descriptor(c, [n, n], [n, 1], [64, 64]).store([first, first], total.to(tl.float16))


@triton.jit
def wrapped(a, c, n):
    i = tl.arange(0, 64)
    tile = tl.load(a + i[:, None] * n + ((tl.program_id(0) // n * 64 + i) % n)[None, :])
    tl.store(c + i[:, None] * n + i[None, :], tl.dot(tile, tile).to(tl.float16))
