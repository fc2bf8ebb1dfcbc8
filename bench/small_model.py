"""A small language model made of Liger's and fla's layers, and the same layers in plain PyTorch."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import torch
import torch.nn.functional as F


@dataclass
class Layers:
    rms_norm: Callable[..., Any]
    rope: Callable[..., Any]
    swiglu: Callable[..., Any]
    cross_entropy: Callable[..., Any]
    linear_attention: Callable[..., Any]


def library_layers() -> Layers:
    from fla.ops.linear_attn import chunk_linear_attn
    from liger_kernel.ops import cross_entropy, rms_norm, rope, swiglu

    return Layers(
        rms_norm=lambda x, gain: rms_norm.LigerRMSNormFunction.apply(x, gain, 1e-6),
        rope=rope.LigerRopeFunction.apply,
        swiglu=swiglu.LigerSiLUMulFunction.apply,
        cross_entropy=lambda logits, labels: cross_entropy.LigerCrossEntropyFunction.apply(logits, labels, None)[0],
        linear_attention=lambda q, k, v: chunk_linear_attn(q, k, v, normalize=False)[0],
    )


def plain_layers() -> Layers:
    def rotate(x: Any, cos: Any, sin: Any) -> Any:
        low, high = x.chunk(2, -1)
        return x * cos + torch.cat([-high, low], -1) * sin

    def linear_attention(q: Any, k: Any, v: Any) -> Any:
        scores = torch.einsum("bthd,bshd->bhts", q, k).tril() * q.shape[-1] ** -0.5
        return torch.einsum("bhts,bshd->bthd", scores, v)

    return Layers(
        rms_norm=lambda x, gain: F.rms_norm(x, gain.shape, gain, 1e-6),
        rope=lambda q, k, cos, sin: (rotate(q, cos, sin), rotate(k, cos, sin)),
        swiglu=lambda gate, up: F.silu(gate) * up,
        cross_entropy=F.cross_entropy,
        linear_attention=linear_attention,
    )


class Model:
    def __init__(self, layers: Layers, device: str) -> None:
        self.layers, self.device = layers, device
        sizes = (1, 128, 1, 512, 1) if device == "cpu" else (4, 1024, 8, 8192, 4)
        self.batch, self.length, self.heads, self.vocabulary, depth = sizes
        self.head = 64
        width = self.width = self.heads * self.head
        torch.manual_seed(0)
        self.embedding, self.unembedding = (self.weight(self.vocabulary, width) for _ in range(2))
        shapes = [(width,), (3 * width, width), (width, width), (width,), (4 * width, width), (width, 2 * width)]
        self.blocks = [[self.weight(*shape) for shape in shapes] for _ in range(depth)]
        self.weights = [self.embedding, self.unembedding, *(weight for block in self.blocks for weight in block)]
        self.tokens, self.labels = torch.randint(self.vocabulary, (2, self.batch * self.length)).to(device)
        angle = torch.randn(1, self.length, self.head // 2).repeat(1, 1, 2)
        self.angles = [part.bfloat16().to(device) for part in (angle.cos(), angle.sin())]

    def normal(self, *shape: int) -> Any:
        return torch.randn(shape).bfloat16().to(self.device)

    def weight(self, *shape: int) -> Any:
        return (self.normal(*shape) * shape[-1] ** -0.5).requires_grad_()

    def step(self) -> Any:
        """Forward, backward and an update. Gives the loss."""
        layers, x = self.layers, self.embedding[self.tokens]
        for first_gain, qkv, output, second_gain, widen, narrow in self.blocks:
            projected = F.linear(layers.rms_norm(x, 1 + first_gain), qkv)
            q, k, v = projected.view(self.batch, self.length, 3, self.heads, self.head).unbind(2)
            q, k = (each.transpose(1, 2) for each in layers.rope(q.transpose(1, 2), k.transpose(1, 2), *self.angles))
            x = x + F.linear(layers.linear_attention(q, k, v).reshape(x.shape), output) * self.length**-0.5
            x = x + F.linear(layers.swiglu(*F.linear(layers.rms_norm(x, 1 + second_gain), widen).chunk(2, -1)), narrow)
        loss = layers.cross_entropy(F.linear(x, self.unembedding), self.labels)
        gradients = torch.autograd.grad(loss, self.weights)
        with torch.no_grad():
            torch._foreach_add_(self.weights, gradients, alpha=-0.05)
        return loss.detach()

    def inputs_of(self, name: str) -> tuple[list[Any], list[Any]]:
        """Those that get gradients, then the rest, in the model's own shapes so that nothing more is compiled."""
        rows = self.batch * self.length
        heads = [self.normal(self.batch, self.length, self.heads, self.head) for _ in range(3)]
        cases: dict[str, tuple[list[Any], list[Any]]] = {
            "rms_norm": ([self.normal(rows, self.width), self.normal(self.width)], []),
            "rope": ([each.transpose(1, 2) for each in heads[:2]], self.angles),
            "swiglu": ([self.normal(rows, 2 * self.width) for _ in range(2)], []),
            "linear_attention": (heads, []),
        }
        return cases.get(name) or ([self.normal(rows, self.vocabulary)], [self.labels])

    def layer_results(self) -> dict[str, list[Any]]:
        """Each layer's outputs and gradients, on the CPU, for inputs that are the same in every process."""
        results = {}
        for name in (field.name for field in fields(Layers)):
            torch.manual_seed(1)
            leaves, rest = self.inputs_of(name)
            # Liger works in place, hence the copies.
            outputs = getattr(self.layers, name)(*(leaf.requires_grad_().clone() for leaf in leaves), *rest)
            outputs = outputs if isinstance(outputs, tuple) else (outputs,)
            results[f"{name} forward"] = [output.detach().cpu().clone() for output in outputs]
            gradients = torch.autograd.grad(outputs, leaves, [self.normal(*output.shape) for output in outputs])
            results[f"{name} backward"] = [gradient.cpu() for gradient in gradients]
        return results
