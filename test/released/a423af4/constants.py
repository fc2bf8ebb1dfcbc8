import triton
import triton.language as tl


@triton.jit
def constants(x, sizes, NAME: tl.constexpr, TYPE: tl.constexpr, SCALE: tl.constexpr, SHAPE: tl.constexpr):
    tl.store(x, sizes[0] * SCALE + SHAPE[0] + TYPE.primitive_bitwidth + (NAME == "it's \\ é\n"))
