"""A pretrained encoder from timm: the whole of it, or a shallow part."""

import logging
from typing import Any

import timm
import torch
from torch import nn

from edge.errors import UserError
from export.kinds.extras import WeightsUnavailable

_DEEP_STRIDES = (2, 4, 8, 16, 32)
_SHALLOW_STRIDES = (2, 4, 8, 16)
_FROZEN_STRIDE = 8


def load_encoder(name: str, *, is_deep: bool) -> Any:
    """It takes (N, 3, H, W) in 0..1, and gives feature maps at 1/2 of that size, 1/4, and so on."""
    wanted = _DEEP_STRIDES if is_deep else _SHALLOW_STRIDES
    logging.getLogger("timm").setLevel(logging.ERROR)  # It warns of the classifier's unused weights.
    try:
        strides = timm.create_model(name, features_only=True).feature_info.reduction()
        levels = [strides.index(stride) for stride in wanted]
    except RuntimeError, ValueError:
        raise UserError(f"{name} is not a timm encoder with stages from 1/2 to 1/{wanted[-1]} of the picture") from None
    try:
        encoder = timm.create_model(name, pretrained=True, features_only=True, out_indices=levels)
    except Exception as error:
        raise WeightsUnavailable(f"cannot get timm/{name} from Hugging Face ({type(error).__name__})") from None
    if not is_deep:
        _keep_first_blocks(encoder)
    elif hasattr(encoder, "blocks") and len(encoder.blocks[-1]) == 1:
        encoder.blocks[-1] = nn.Identity()  # A mobile network's last stage only widens it for the classifier.
    _fold_normalisation(encoder)
    return encoder.eval()


def stem_of(encoder: nn.Module) -> nn.Conv2d:
    return next(layer for layer in encoder.modules() if isinstance(layer, nn.Conv2d))


def freeze_early_layers(encoder: Any) -> None:
    """They stay as they were pretrained. They are also the slowest to train."""
    last = encoder.get_submodule(encoder.feature_info.module_name(_DEEP_STRIDES.index(_FROZEN_STRIDE)))
    for layer in encoder.modules():
        for weight in layer.parameters(recurse=False):
            weight.requires_grad = False
        if layer is last:
            last.requires_grad_(False)
            return


def _keep_first_blocks(encoder: Any) -> None:
    stages = [stage for title, stage in encoder.named_children() if title.startswith("layer")]
    if hasattr(encoder, "blocks"):
        del encoder.blocks[max(level["stage"] for level in encoder.feature_info.get_dicts()) :]
        stages = list(encoder.blocks)
    for stage in stages:
        if _width(stage[0]) == _width(stage[-1]):  # Otherwise the next stage needs what the later blocks give.
            del stage[1:]


def _width(block: nn.Module) -> int:
    return [layer for layer in block.modules() if isinstance(layer, nn.Conv2d)][-1].out_channels


@torch.no_grad()
def _fold_normalisation(encoder: Any) -> None:
    """So that the graph can start on a picture's own bytes."""
    mean, spread = (torch.tensor(encoder.pretrained_cfg[key]).view(1, 3, 1, 1) for key in ("mean", "std"))
    stem = stem_of(encoder)
    stem.weight /= spread
    offset = (stem.weight * mean).sum((1, 2, 3))
    if stem.bias is not None:
        stem.bias -= offset
    else:
        norm: Any = next((layer for layer in encoder.modules() if isinstance(layer, nn.BatchNorm2d)), None)
        if norm is None or norm.num_features != len(offset):
            raise UserError("the encoder's first convolution has neither a bias nor a batch norm; name another")
        norm.running_mean += offset
