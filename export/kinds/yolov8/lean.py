"""YOLOv8 rearranged to give the same answers with less work on a CPU. The INT8 variant is built from it.

Whatever runs inside a module named `unquantised` stays in float: INT8 would round the scores to zero.
"""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from ultralytics.nn.modules import C2f, Segment, Segment26

from export.graphs.convert import GraphError
from export.graphs.layers import Doubling, take_rgba

_CONTEXT_CELLS = 3
"""Two for what the prototypes' convolutions see, and one for enlarging a mask."""


class LeanYolo(nn.Module):
    """Takes (1, H, W, 4) uint8 RGBA, and 1 or 0 for whether each class is wanted.

    Its outputs are Ultralytics', but only for anchors where a wanted class is over `confidence`, and with prototypes
    only around their boxes. A third gives the part of the picture that those cover.
    """

    def __init__(self, network: Any, confidence: float) -> None:
        super().__init__()
        if type(head := network.model[-1]) not in (Segment, Segment26):
            raise GraphError(f"its head, {type(head).__name__}, is not one that we can rearrange")
        self.network = network = copy.deepcopy(network)
        widths = _output_widths(network)
        take_rgba(network.model[0].conv)
        for index, layer in enumerate(network.model):
            lean: Any = layer
            if type(layer).forward is C2f.forward:  # Later YOLOs' C3k2 too.
                lean = _LeanC2f(layer)
            elif isinstance(layer, nn.Upsample) and (layer.scale_factor, layer.mode) == (2, "nearest"):
                lean = Doubling(widths[index])
            elif layer is network.model[-1]:
                lean = _LeanHead(layer, confidence)
            lean.f, lean.i = layer.f, layer.i
            network.model[index] = lean

    def forward(self, images: Tensor, wanted: Tensor) -> Any:
        self.network.model[-1].wanted = wanted  # Ultralytics passes nothing but features from layer to layer.
        return self.network(images.permute(0, 3, 1, 2).float() / 255)


def _output_widths(network: Any) -> list[int]:
    """The channels that each layer before the head gives."""
    widths: list[int] = []
    hooks = [layer.register_forward_hook(lambda _, __, x: widths.append(x.shape[1])) for layer in network.model[:-1]]
    network(torch.zeros(1, 3, 128, 128))
    for hook in hooks:
        hook.remove()
    return widths


def _convolution(weight: Tensor, bias: Tensor, padding: int = 0) -> nn.Conv2d:
    layer = nn.Conv2d(weight.shape[1], weight.shape[0], weight.shape[2], padding=padding)
    layer.weight = nn.Parameter(weight.clone())
    layer.bias = nn.Parameter(bias.clone())
    return layer


class _LeanC2f(nn.Module):
    """Two convolutions in place of one whose output is then split, which costs a copy."""

    def __init__(self, block: Any) -> None:
        super().__init__()
        first = block.cv1.conv
        self.halves = nn.ModuleList(map(_convolution, first.weight.chunk(2), first.bias.chunk(2), strict=True))
        self.act = block.cv1.act
        self.bottlenecks = block.m
        self.merge = block.cv2

    def forward(self, x: Tensor) -> Any:
        parts = [self.act(half(x)) for half in self.halves]
        for bottleneck in self.bottlenecks:
            parts.append(bottleneck(parts[-1]))
        return self.merge(torch.cat(parts, 1))


class _LeanProto(nn.Module):
    """A 2x2 upsampling and the 3x3 convolution after it, as four 2x2 convolutions at the lower resolution.

    That is 40% of the arithmetic. It differs only in the outermost pixel, where the upsampling's bias
    now reaches into the padding.
    """

    def __init__(self, proto: Any) -> None:
        super().__init__()
        up = proto.upsample
        conv = proto.cv2.conv
        self.first = proto.cv1
        self.act = proto.cv2.act
        self.last = proto.cv3
        bias = conv.bias + torch.einsum("omyx,m->o", conv.weight, up.bias)
        self.phases = nn.ModuleList()
        for row, column in ((0, 0), (0, 1), (1, 0), (1, 1)):
            # The 3x3 window lies within 2x2 source pixels, which upsample to 4x4.
            window = functional.pad(conv.weight, (1 - column, column, 1 - row, row))
            window = window.unflatten(3, (2, 2)).unflatten(2, (2, 2))
            self.phases.append(_convolution(torch.einsum("omaybx,imyx->oiab", window, up.weight), bias, 1))

    def forward(self, x: Tensor, start: Tensor, end: Tensor) -> Tensor:
        (left, top), (right, bottom) = start.tolist(), end.tolist()
        x = self.first(x[:, :, top:bottom, left:right])
        a, b, c, d = (self.last(self.act(phase(x))).permute(0, 2, 3, 1) for phase in self.phases)
        top = torch.cat([a[:, :-1, :-1], b[:, :-1, 1:]], 3)
        bottom = torch.cat([c[:, 1:, :-1], d[:, 1:, 1:]], 3)
        return torch.stack([top, bottom], 2).reshape(1, 2 * x.shape[2], 2 * x.shape[3], self.last.conv.out_channels)


class _MergedLevels(nn.Module):
    """What YOLO26 makes its prototypes from: the finest level, with the coarser ones added in."""

    def __init__(self, proto: Any) -> None:
        super().__init__()
        self.refine = proto.feat_refine
        self.fuse = proto.feat_fuse
        self.doubling = Doubling(proto.feat_fuse.conv.in_channels)

    def forward(self, levels: list[Tensor]) -> Any:
        coarser = [refine(level) for refine, level in zip(self.refine, levels[1:], strict=True)]
        merged = coarser.pop()
        for finer in (*reversed(coarser), levels[0]):
            merged = finer + self.doubling(merged)
        return self.fuse(merged)


class _LeanHead(nn.Module):
    """Scores everywhere, boxes and mask weights only where they are high, and prototypes only around those."""

    def __init__(self, head: Any, confidence: float) -> None:
        super().__init__()
        self.classify = head.cv3
        self.merge = _MergedLevels(head.proto) if type(head) is Segment26 else None
        self.proto = _LeanProto(head.proto)
        self.stride = int(head.stride[0])
        self.wanted = torch.ones(head.nc)
        self.unquantised = nn.ModuleList(
            _Candidates(box, mask, float(stride), confidence)
            for box, mask, stride in zip(head.cv2, head.cv4, head.stride, strict=True)
        )

    def forward(self, levels: list[Tensor]) -> tuple[Tensor, Tensor, Tensor]:
        found = torch.cat(
            [
                candidates(x, classify(x), self.wanted)
                for x, classify, candidates in zip(levels, self.classify, self.unquantised, strict=True)
            ]
        )
        centres = found[:, :2] / self.stride
        reach = found[:, 2:4] / (2 * self.stride) + _CONTEXT_CELLS
        size = torch.stack([torch.scalar_tensor(levels[0].shape[axis]) for axis in (3, 2)])[None]
        # The extra rows keep the part within the picture, and one cell large if nothing was found.
        start = torch.cat([centres - reach, size - 1]).amin(0).clamp(min=0).floor()
        end = torch.minimum(torch.cat([centres + reach, start[None] + 1]).amax(0).ceil(), size[0])
        prototypes = self.proto(self.merge(levels) if self.merge else levels[0], start.long(), end.long())
        return found.T[None], prototypes, torch.cat([start, end]) * self.stride


class _Candidates(nn.Module):
    """The box and mask branches of one level, worked out only at the anchors that score."""

    def __init__(self, box: Any, mask: Any, stride: float, confidence: float) -> None:
        super().__init__()
        self.stride = stride
        self.confidence = confidence
        self.bins = box[2].out_channels // 4
        self.act = box[0].act
        pairs = [(box[0].conv, mask[0].conv), (box[1].conv, mask[1].conv), (box[2], mask[2])]
        self.layers = nn.ModuleList()
        for depth, (a, b) in enumerate(pairs):
            weights = (a.weight, b.weight)
            if depth:  # Side by side, each branch reading only its own channels.
                weights = (
                    functional.pad(a.weight, (0, 0, 0, 0, 0, b.in_channels)),
                    functional.pad(b.weight, (0, 0, 0, 0, a.in_channels, 0)),
                )
            weight = torch.cat(weights).permute(0, 2, 3, 1).flatten(1)
            layer = nn.Linear(weight.shape[1], weight.shape[0])
            layer.weight = nn.Parameter(weight)
            layer.bias = nn.Parameter(torch.cat([a.bias, b.bias]))
            self.layers.append(layer)

    def forward(self, features: Tensor, logits: Tensor, wanted: Tensor) -> Tensor:
        """A row for each anchor that scores: its box, its classes' scores, and its mask weights."""
        scores = logits.sigmoid()
        scoring = ((scores * wanted[:, None, None]).amax(1, keepdim=True) > self.confidence).float()
        near = functional.max_pool2d(scoring, 3, 1, 1)[0, 0]
        anchors = scoring[0, 0].nonzero()

        everywhere = features.permute(0, 2, 3, 1).flatten(0, 2)
        hidden = self.act(self.layers[0](_patches(everywhere, torch.ones_like(near), near.nonzero())))
        hidden = self.act(self.layers[1](_patches(hidden, near, anchors)))
        raw = self.layers[2](hidden)

        distances = raw[:, : 4 * self.bins]
        if self.bins > 1:  # YOLO26 gives each distance itself, and the others a chance for each length.
            distances = (distances.reshape(-1, 4, self.bins).softmax(2) * torch.arange(self.bins)).sum(2)
        before, after = distances.split(2, 1)
        row, column = anchors.unbind(1)
        centres = torch.stack([column, row], 1) + 0.5
        boxes = torch.cat([centres + (after - before) / 2, before + after], 1) * self.stride
        own_scores = scores[0].flatten(1).index_select(1, row * scores.shape[3] + column).T
        return torch.cat([boxes, own_scores, raw[:, 4 * self.bins :]], 1)


def _patches(features: Tensor, present: Tensor, cells: Tensor) -> Tensor:
    """What a 3x3 convolution reads at each of the (N, 2) `cells`, as (N, 9 * C).

    `features` has a row of C for each cell that is 1 in the (H, W) map `present`. The other cells read as zero.
    """
    numbers = functional.pad(present.flatten().cumsum(0).view_as(present) * present, (1, 1, 1, 1))
    width = numbers.shape[1]
    steps = torch.arange(3)
    row, column = cells.unbind(1)
    places = (row * width + column)[:, None] + (steps[:, None] * width + steps).flatten()
    number = numbers.flatten().index_select(0, places.flatten())
    read = features.index_select(0, (number - 1).clamp(min=0).long()) * (number > 0)[:, None]
    return read.reshape(-1, 9 * features.shape[1])
