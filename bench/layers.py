"""Layers of Liger and fla, with inputs to drive them forward and backward."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F


class Data:
    """Random inputs that ask for gradients: bf16 unless said otherwise."""

    def __init__(self, device: str, is_small: bool) -> None:
        self.device = device
        self.rows, self.width, self.vocabulary = (8, 512, 1000) if is_small else (4096, 2048, 32000)
        self.batch, self.length, self.heads, self.head = (1, 192, 1, 64) if is_small else (4, 2048, 8, 64)

    def normal(self, *shape: int, through: Callable[[Any], Any] = lambda x: x, dtype: Any = torch.bfloat16) -> Any:
        return through(torch.randn(shape, device=self.device)).to(dtype).requires_grad_()

    def matrix(self) -> Any:
        return self.normal(self.rows, self.width)

    def weight(self) -> Any:
        return self.normal(self.width)

    def logits(self, through: Callable[[Any], Any] = lambda x: x, dtype: Any = torch.bfloat16) -> Any:
        return self.normal(self.rows // 8, self.vocabulary, through=through, dtype=dtype)

    def probabilities(self) -> Any:
        return self.logits(lambda x: x.softmax(-1), torch.float32)

    def log_probabilities(self) -> Any:
        return self.logits(lambda x: x.log_softmax(-1), torch.float32)

    def labels(self) -> Any:
        return torch.randint(self.vocabulary, (self.rows // 8,), device=self.device)

    def sequence(self, through: Callable[[Any], Any] = lambda x: x) -> Any:
        return self.normal(self.batch, self.length, self.heads * self.head, through=through)

    def per_head(self, through: Callable[[Any], Any], dtype: Any = torch.bfloat16) -> Any:
        return self.normal(self.batch, self.length, self.heads, through=through, dtype=dtype)

    def heads_of(self, through: Callable[[Any], Any] = lambda x: x, dtype: Any = torch.bfloat16) -> Any:
        return self.normal(self.batch, self.length, self.heads, self.head, through=through, dtype=dtype)

    def qkv(self) -> list[Any]:
        """Unit queries and keys keep the delta rules stable."""
        unit = lambda x: F.normalize(x, dim=-1)
        return [self.heads_of(unit), self.heads_of(unit), self.heads_of()]

    def beta(self) -> Any:
        return self.per_head(torch.sigmoid)

    def angles(self, *shape: int) -> list[Any]:
        angle = torch.randn(shape, device=self.device)
        return [angle.cos().bfloat16(), angle.sin().bfloat16()]


def decay(x: Any) -> Any:
    return F.logsigmoid(x) / 16


@dataclass
class Layer:
    module: str
    function: str  # or a torch.autograd.Function
    inputs: Callable[[Data], list[Any]]
    has_backward: bool = True

    @property
    def name(self) -> str:
        return f"{self.module}.{self.function}"

    def drive(self, data: Data) -> None:
        function = getattr(importlib.import_module(self.module), self.function)
        results = getattr(function, "apply", function)(*self.inputs(data))
        results = results if isinstance(results, tuple) else (results,)
        outputs = [result for result in results if torch.is_tensor(result) and result.requires_grad]
        if self.has_backward:
            torch.autograd.backward(outputs, [torch.randn_like(output) for output in outputs])


def liger(module: str, name: str, inputs: Callable[[Data], list[Any]]) -> Layer:
    return Layer(f"liger_kernel.ops.{module}", f"Liger{name}Function", inputs)


def gated(data: Data) -> list[Any]:
    return [*data.qkv(), data.heads_of(decay)]


def rwkv6(data: Data) -> list[Any]:
    return [*gated(data), data.normal(data.heads, data.head)]


def gated_by_head(data: Data) -> list[Any]:
    return [*data.qkv(), data.per_head(decay, torch.float32)]


def rope(data: Data) -> list[Any]:
    q, k = (data.normal(data.batch, data.heads, data.length, 128) for _ in range(2))
    return [q, k, *data.angles(1, data.length, 128)]


def group_norm(data: Data) -> list[Any]:
    return [data.normal(data.rows // 8, 8, data.width), data.normal(8), data.normal(8), 8, 4, 1e-5]


# The slowest to compile come first. Where several launch one kernel, the first of them is replayed.
LAYERS = [
    Layer("fla.ops.linear_attn", "chunk_linear_attn", lambda d: [*d.qkv(), None, None, False, False]),
    Layer("fla.ops.delta_rule", "chunk_delta_rule", lambda d: [*d.qkv(), d.beta()]),
    Layer("fla.ops.gla", "chunk_gla", gated),
    Layer("fla.ops.rwkv6", "chunk_rwkv6", rwkv6),
    # fla refuses this backward pass under Triton 3.6 on Hopper.
    Layer("fla.ops.gated_delta_rule", "chunk_gated_delta_rule", lambda d: [*gated_by_head(d), d.beta()], False),
    Layer("fla.ops.attn", "parallel_attn", Data.qkv),
    Layer("fla.ops.simple_gla", "parallel_simple_gla", gated_by_head),
    Layer("fla.ops.simple_gla", "fused_chunk_simple_gla", gated_by_head),
    Layer("fla.ops.gla", "fused_recurrent_gla", gated),
    Layer("fla.ops.delta_rule", "fused_recurrent_delta_rule", lambda d: [*d.qkv(), d.beta()]),
    Layer("fla.ops.rwkv6", "fused_recurrent_rwkv6", rwkv6),
    Layer("fla.ops.hgrn", "chunk_hgrn", lambda d: [d.sequence(), d.sequence(decay)]),
    Layer("fla.ops.hgrn", "fused_recurrent_hgrn", lambda d: [d.sequence(), d.sequence(decay)]),
    Layer("fla.ops.utils.pooling", "mean_pooling", lambda d: [d.heads_of(), 64]),
    Layer("fla.modules.conv.causal_conv1d", "causal_conv1d", lambda d: [d.sequence(), d.normal(d.heads * d.head, 4)]),
    Layer("fla.modules.layernorm", "layer_norm", lambda d: [d.matrix(), d.weight(), d.weight()]),
    Layer("fla.modules.layernorm", "rms_norm", lambda d: [d.heads_of(), d.normal(d.head), None]),
    Layer("fla.modules.fused_norm_gate", "rms_norm_gated", lambda d: [d.heads_of(), d.heads_of(), d.normal(64), None]),
    Layer("fla.modules.l2norm", "l2norm", lambda d: [d.heads_of()]),
    Layer("fla.modules.rotary", "rotary_embedding", lambda d: [d.heads_of(), *d.angles(d.length, d.head // 2)]),
    Layer("fla.modules.token_shift", "token_shift", lambda d: [d.sequence()]),
    Layer("fla.modules.activations", "swiglu", lambda d: [d.matrix(), d.matrix()]),
    *[Layer("fla.modules.activations", name, lambda d: [d.matrix()]) for name in ("sigmoid", "logsigmoid", "swish")],
    liger("cross_entropy", "CrossEntropy", lambda d: [d.logits(), d.labels(), None]),
    liger("rms_norm", "RMSNorm", lambda d: [d.matrix(), d.weight(), 1e-6]),
    liger("rope", "Rope", rope),
    liger("layer_norm", "LayerNorm", lambda d: [d.matrix(), d.weight(), d.weight(), 1e-5]),
    liger("fused_add_rms_norm", "FusedAddRMSNorm", lambda d: [d.matrix(), d.matrix(), d.weight(), 1e-6]),
    liger("group_norm", "GroupNorm", group_norm),
    liger("poly_norm", "PolyNorm", lambda d: [d.matrix(), d.normal(3), d.normal()]),
    liger("swiglu", "SiLUMul", lambda d: [d.matrix(), d.matrix()]),
    liger("geglu", "GELUMul", lambda d: [d.matrix(), d.matrix()]),
    liger("relu_squared", "ReLUSquared", lambda d: [d.matrix()]),
    liger("softmax", "Softmax", lambda d: [d.matrix()]),
    liger("sparsemax", "Sparsemax", lambda d: [d.normal(d.rows, d.width, dtype=torch.float32), -1]),
    liger("kl_div", "KLDivLoss", lambda d: [d.log_probabilities(), d.probabilities()]),
    liger("jsd", "JSD", lambda d: [d.log_probabilities(), d.log_probabilities()]),
    liger("tvd", "TVDLoss", lambda d: [d.probabilities(), d.probabilities()]),
]
