"""DINOv2's vision transformer (Oquab et al. 2023), for inference alone.

    x ← x + λ₁ · attention(norm(x));  x ← x + λ₂ · mlp(norm(x))

It is written out here because importing transformers takes longer than describing dozens of images. Only the
matrix products run in the working precision: the sums x and the norms stay in float32.
"""

import math
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

_MEAN, _DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Linear:
    """x ↦ x Wᵀ + b, with GELU after it if asked."""

    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype, gelu: bool = False) -> None:
        self.weight, self.bias, self.dtype, self.gelu = weight.to(dtype), bias.to(dtype), dtype, gelu
        # oneDNN would otherwise lay the weights out anew for each product.
        self.packed = weight.is_cpu and has_packed_products()
        if self.packed:
            self.weight = torch.ops.mkldnn._reorder_linear_weight(self.weight, 257)

    def __call__(self, x: Tensor) -> Tensor:
        x = x.to(self.dtype)
        if self.packed:
            after, variant = ("gelu", "none") if self.gelu else ("none", "")
            return torch.ops.mkldnn._linear_pointwise(x, self.weight, self.bias, after, [], variant)
        y = functional.linear(x, self.weight, self.bias)
        return functional.gelu(y) if self.gelu else y


def has_packed_products() -> bool:
    """Whether this build of torch has the oneDNN operators that its own compiler uses on x86."""
    x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return x86 and all(hasattr(torch.ops.mkldnn, name) for name in ("_reorder_linear_weight", "_linear_pointwise"))


class Block:
    def __init__(self, weights: Mapping[str, Tensor], prefix: str, heads: int, eps: float, dtype: torch.dtype) -> None:
        def pair(name: str) -> tuple[Tensor, Tensor]:
            return weights[f"{prefix}.{name}.weight"], weights[f"{prefix}.{name}.bias"]

        def scaled(name: str, scale: str) -> Linear:
            (weight, bias), factors = pair(name), weights[f"{prefix}.{scale}.lambda1"]
            return Linear(weight * factors[:, None], bias * factors, dtype)

        matrices, biases = zip(*(pair(f"attention.attention.{n}") for n in ("query", "key", "value")), strict=True)
        self.heads, self.eps = heads, eps
        self.norm1, self.norm2 = pair("norm1"), pair("norm2")
        self.qkv = Linear(torch.cat(matrices), torch.cat(biases), dtype)
        self.mix = scaled("attention.output.dense", "layer_scale1")
        self.widen = Linear(*pair("mlp.fc1"), dtype, gelu=True)
        self.narrow = scaled("mlp.fc2", "layer_scale2")

    def update(self, x: Tensor) -> None:
        """Apply the block in place to (images, tokens, width)."""
        images, tokens, width = x.shape
        qkv = self.qkv(functional.layer_norm(x, (width,), *self.norm1, self.eps))
        attended = functional.scaled_dot_product_attention(
            *qkv.view(images, tokens, 3, self.heads, -1).permute(2, 0, 3, 1, 4)
        )
        x += self.mix(attended.transpose(1, 2).reshape(x.shape))
        x += self.narrow(self.widen(functional.layer_norm(x, (width,), *self.norm2, self.eps)))


class Network:
    """The model on the device of its float32 `weights`. Several threads may run it at once."""

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Tensor], dtype: torch.dtype) -> None:
        filters = weights["embeddings.patch_embeddings.projection.weight"]
        self.width, self.patch, self.device = filters.shape[0], filters.shape[-1], filters.device
        self.eps, heads = config["layer_norm_eps"], config["num_attention_heads"]
        self.embed = Linear(filters.flatten(1), weights["embeddings.patch_embeddings.projection.bias"], torch.float32)
        self.mean, self.deviation = (torch.tensor(v, device=self.device) for v in (_MEAN, _DEVIATION))
        self.learned_positions = weights["embeddings.position_embeddings"]
        self.class_token = weights["embeddings.cls_token"] + self.learned_positions[:, :1]
        self.positions = lru_cache(32)(self._positions)
        self.blocks = [
            Block(weights, f"encoder.layer.{i}", heads, self.eps, dtype) for i in range(config["num_hidden_layers"])
        ]
        self.norm = weights["layernorm.weight"], weights["layernorm.bias"]

    def last_layers(self, pixels: Tensor, count: int) -> Iterator[Tensor]:
        """The normed tokens after each of the last `count` blocks: the class token, then the patches by rows.

        `pixels` is (images, height, width, 3) from 0 to 1, with sides that are whole patches.
        """
        images, rows, columns = len(pixels), pixels.shape[1] // self.patch, pixels.shape[2] // self.patch
        pixels = (pixels.to(self.device) - self.mean) / self.deviation
        patches = pixels.view(images, rows, self.patch, columns, self.patch, 3).permute(0, 1, 3, 5, 2, 4)
        x = self.embed(patches.reshape(images, rows * columns, -1)) + self.positions(rows, columns)
        x = torch.cat([self.class_token.expand(images, -1, -1), x], dim=1)
        for i, block in enumerate(self.blocks):
            block.update(x)
            if i >= len(self.blocks) - count:
                yield functional.layer_norm(x, (self.width,), *self.norm, self.eps)

    def _positions(self, rows: int, columns: int) -> Tensor:
        """The learned square of position embeddings, stretched over a grid."""
        side = math.isqrt(self.learned_positions.shape[1] - 1)
        square = self.learned_positions[:, 1:].reshape(1, side, side, -1).permute(0, 3, 1, 2)
        return functional.interpolate(square, (rows, columns), mode="bicubic").flatten(2).transpose(1, 2).contiguous()
