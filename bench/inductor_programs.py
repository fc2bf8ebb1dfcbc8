"""Programs for torch.compile. Each is a function of a model and its inputs, which can run at any precision."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch.nn.attention.flex_attention import create_block_mask, flex_attention
from triton.tools.tensor_descriptor import TensorDescriptor


@dataclass
class Program:
    function: Callable[..., Any]  # of the model and the inputs; gives a tensor or a list of them
    inputs: list[Any]
    model: Any = field(default_factory=torch.nn.Identity)
    trains: bool = False
    options: dict[str, Any] = field(default_factory=dict)  # Inductor's


def llama(scale: int) -> Program:
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = dict(hidden_size=128 * scale, intermediate_size=352 * scale, vocab_size=1000 * scale)
    heads = dict(num_attention_heads=2 * scale, num_key_value_heads=scale)
    model = LlamaForCausalLM(LlamaConfig(**sizes, **heads, num_hidden_layers=2, use_cache=False))
    tokens = torch.randint(0, 1000 * scale, (4, 64 * scale))
    return Program(lambda model, tokens: model(tokens, labels=tokens).loss, [tokens], model, trains=True)


def bert(scale: int) -> Program:
    from transformers import BertConfig, BertForMaskedLM

    sizes = dict(hidden_size=96 * scale, intermediate_size=384 * scale, vocab_size=1000 * scale + 2)
    no_dropout = dict(hidden_dropout_prob=0, attention_probs_dropout_prob=0)  # Inductor draws other numbers than eager
    model = BertForMaskedLM(BertConfig(**sizes, **no_dropout, num_attention_heads=12, num_hidden_layers=2))
    tokens = torch.randint(0, 1000 * scale, (8, 32 * scale))
    return Program(lambda model, tokens: model(tokens, labels=tokens).loss, [tokens], model, trains=True)


def resnet(scale: int) -> Program:
    from transformers import ResNetConfig, ResNetForImageClassification

    widths = [8 * scale << stage for stage in range(4)]
    config = ResNetConfig(embedding_size=widths[0], hidden_sizes=widths, depths=[1] * 4, layer_type="basic")
    inputs = [torch.randn(4 * scale, 3, 28 * scale, 28 * scale), torch.randint(0, 2, (4 * scale,))]
    model = ResNetForImageClassification(config)
    return Program(lambda model, images, labels: model(images, labels=labels).loss, inputs, model, trains=True)


def flex(scale: int) -> Program:
    def in_window(batch: Any, head: Any, query: Any, key: Any) -> Any:
        return (query >= key) & (query - key < 64 * scale)

    inputs = [torch.randn(2, scale, 256 * scale, 64) for _ in range(3)]
    mask = create_block_mask(in_window, None, None, 256 * scale, 256 * scale, device=inputs[0].device)
    return Program(lambda _, *qkv: flex_attention(*qkv, block_mask=mask), inputs, trains=inputs[0].is_cuda)


def max_autotune(scale: int) -> Program:
    model = torch.nn.Linear(128 * scale, 512 * scale)
    options = {"max_autotune": True, "max_autotune_gemm_backends": "TRITON"}
    return Program(lambda model, x: F.gelu(model(x)), [torch.randn(256 * scale, 128 * scale)], model, options=options)


def assorted(scale: int) -> Program:
    def function(_: Any, x: Any, picks: Any) -> list[Any]:
        wide = x.float()
        return [
            wide.cumsum(1),
            wide.flatten().cumsum(0),
            wide.argmax(1),
            wide.var(0),
            wide.logsumexp(1),
            F.layer_norm(x, x.shape[1:]).t().contiguous(),
            x[picks].erf(),
            torch.zeros_like(wide).index_add(0, picks, wide[: len(picks)]),
            torch.bucketize(wide, torch.arange(-2, 3, device=x.device) / 2),
            F.avg_pool2d(x[None], 3, 2),
            F.interpolate(wide[None, None], scale_factor=2, mode="bilinear"),
            torch.cat([x, x.flip(0).tril()], 1),
            (picks * 7919 // 13 % 101).sum(),
        ]

    return Program(function, [torch.randn(128 * scale, 125 * scale), torch.randint(0, 128 * scale, (100,))])


def sort(scale: int) -> Program:
    return Program(lambda _, x: list(x.sort(stable=True)), [torch.randn(128 * scale, 16 * scale)])


# Triton evaluates a kernel's annotations, and refuses `Any`.
@triton.autotune([triton.Config({"BLOCK": block}) for block in (128, 1024)], key=[])  # type: ignore[untyped-decorator]
@triton.jit  # type: ignore[untyped-decorator]
def scale_rows(
    x: tl.tensor, out: tl.tensor, gain: tl.tensor, step: tl.tensor, n: tl.int64, BLOCK: tl.constexpr
) -> None:
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at * step, at < n) * gain, at < n)


@triton.jit  # type: ignore[untyped-decorator]
def square_blocks(x: tl.tensor, out: tl.tensor) -> None:
    corner = [tl.program_id(0) * 16, 0]
    out.store(corner, x.load(corner) * x.load(corner))


def own_kernels(scale: int) -> Program:
    """The user's kernels inside a graph, which CUDA graphs replay."""

    def function(_: Any, x: Any) -> Any:
        x = x.sin()
        scaled, squared = torch.empty_like(x), torch.empty_like(x)
        scale_rows[lambda named: (triton.cdiv(x.numel(), named["BLOCK"]),)](x, scaled, 1.5, 1, x.numel())
        blocks = [TensorDescriptor.from_tensor(each, [16, 64]) for each in (scaled, squared)]
        square_blocks[(triton.cdiv(len(x), 16),)](blocks[0], blocks[1])
        return squared.softmax(1)

    return Program(function, [torch.randn(100 * scale, 64)], options={"triton.cudagraphs": True})


PROGRAMS = {each.__name__: each for each in (llama, bert, resnet, flex, max_autotune, assorted, sort, own_kernels)}
