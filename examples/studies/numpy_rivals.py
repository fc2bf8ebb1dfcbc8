"""The studies' results in NumPy, which judges them where there is no GPU. Each function gives its outputs by name."""

from typing import Any

import numpy as np

Array = Any
Outputs = dict[str, Array]


def quantized(x: Array, fp8: Any) -> tuple[Array, Array]:
    """Bit for bit what the kernels give, which spell every NaN 0x7F."""
    limit = np.float32(448 if "e4m3" in str(np.dtype(fp8)) else 57344)
    values = x.astype(np.float32)
    factor = limit / np.max(np.abs(values), where=np.isfinite(values), initial=np.float32(1e-12))
    scaled = np.clip(values * factor, -limit, limit).astype(fp8)
    scaled.view(np.uint8)[np.isnan(values)] = 0x7F
    return scaled, np.array([factor], np.float32)


def quantize(x: Array, out: Array) -> Outputs:
    return dict(zip(("out", "scale"), quantized(x, out.dtype)))


def decode_mlp(x: Array, w_gate: Array, w_up: Array, w_down: Array) -> Outputs:
    token = x.astype(np.float32)
    gate, up = w_gate.astype(np.float32) @ token, w_up.astype(np.float32) @ token
    hidden = (gate * (1 + np.tanh(gate / 2)) / 2 * up).astype(x.dtype)
    return dict(out=w_down.astype(np.float32) @ hidden.astype(np.float32))


def matmul(a: Array, b: Array) -> Outputs:
    return dict(c=a.astype(np.float32) @ b.astype(np.float32))


def fused(a: Array, b: Array, addend: Array, FUSION: str) -> Outputs:
    c = matmul(np.exp(a.astype(np.float32)).astype(a.dtype) if FUSION == "exp" else a, b)["c"]
    if FUSION == "gelu":
        c = c * (1 + np.tanh(np.sqrt(2 / np.pi) * (c + 0.044715 * c**3))) / 2
    return dict(c=c + addend.astype(np.float32) if FUSION == "add" else c)
