"""The attention that SAM and SegGPT share, rearranged to give the same answers in far less memory."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

_LARGE = 1024
"""Tokens. Past this, all the heads' scores together take hundreds of megabytes."""


class _LeanAttention(nn.Module):
    """Relative positions ride along as extra channels of the queries and keys, so no bias is ever built."""

    def __init__(self, source: Any) -> None:
        super().__init__()
        self.source = source

    def forward(self, hidden_states: Tensor, **_: Any) -> tuple[Tensor, None]:
        source = self.source
        batch, height, width, channels = map(int, hidden_states.shape)
        heads = source.num_attention_heads
        tokens = height * width
        qkv = source.qkv(hidden_states).reshape(batch, tokens, 3, heads, channels // heads).permute(2, 0, 3, 1, 4)
        query, key, value = qkv.reshape(3, batch * heads, tokens, channels // heads).unbind(0)
        grid = query.reshape(batch * heads, height, width, -1)
        by_row = grid @ source.get_rel_pos(height, height, source.rel_pos_h).transpose(1, 2)
        by_column = grid.transpose(1, 2) @ source.get_rel_pos(width, width, source.rel_pos_w).transpose(1, 2)
        query = torch.cat([grid * source.scale, by_row, by_column.transpose(1, 2)], 3).flatten(1, 2)
        places = torch.cat([torch.eye(height).repeat_interleave(width, 0), torch.eye(width).repeat(height, 1)], 1)
        key = torch.cat([key, places.expand(batch * heads, -1, -1)], 2).transpose(1, 2)
        step = 1 if tokens > _LARGE else batch * heads
        groups = zip(query.split(step), key.split(step), value.split(step), strict=True)
        mixed = torch.cat([(q @ k).softmax(-1) @ v for q, k, v in groups])
        mixed = mixed.reshape(batch, heads, height, width, -1).permute(0, 2, 3, 1, 4)
        return source.proj(mixed.reshape(batch, height, width, channels)), None


@contextmanager
def lean_attention(layers: Sequence[Any], name: str) -> Iterator[None]:
    """Swap it in while a graph is traced. The source model is left as it was, to check the graph against."""
    for layer in layers:
        setattr(layer, name, _LeanAttention(getattr(layer, name)))
    try:
        yield
    finally:
        for layer in layers:
            setattr(layer, name, getattr(layer, name).source)
