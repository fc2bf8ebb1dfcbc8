import tilec
import tilec.language as tl


@tilec.jit
def add(x, y, out, n, BLOCK: tl.constexpr = 64):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


@tilec.jit
def put(out, value):
    tl.store(out, value)


@tilec.jit
def count_up(total, n, BLOCK: tl.constexpr):
    """Adds BLOCK to the total, which so shows the configuration and how often it ran."""
    tl.static_assert(BLOCK != 13, "unlucky")
    tl.atomic_add(total, BLOCK)


@tilec.jit
def square(a, c, SIDE: tl.constexpr, DEPTH: tl.constexpr):
    rows, inner = tl.arange(0, SIDE), tl.arange(0, DEPTH)
    left = tl.load(a + rows[:, None] * DEPTH + inner[None, :])
    right = tl.load(a + inner[:, None] * SIDE + rows[None, :])
    tl.store(c + rows[:, None] * SIDE + rows[None, :], tl.dot(left, right))
