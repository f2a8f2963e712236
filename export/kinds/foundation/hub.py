"""Pretrained transformers, from a folder or Hugging Face, without running any code from either."""

import logging
from typing import Any

import torch
import transformers

from edge.errors import UserError
from export.kinds.extras import WeightsUnavailable

log = logging.getLogger(__name__)

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_SPREAD = (0.229, 0.224, 0.225)


def load_pretrained(architecture: Any, name: str, **options: Any) -> Any:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    log.info("loading %s", name)
    try:
        config = transformers.AutoConfig.from_pretrained(name, trust_remote_code=False)
        if not isinstance(config, architecture.config_class):
            raise UserError(f"{name} is a {config.model_type} model, not {architecture.config_class.model_type}")
        return architecture.from_pretrained(name, dtype=torch.float32, **options).eval().requires_grad_(False)
    except (OSError, ValueError) as error:
        raise WeightsUnavailable(
            f"cannot get {name} from Hugging Face or as a folder ({type(error).__name__}); download it, or name another"
        ) from None


def normalised(images: torch.Tensor) -> torch.Tensor:
    """(N, H, W, 3) in 0..255 to (N, 3, H, W), as ImageNet models take them."""
    return ((images.float() / 255 - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_SPREAD)).permute(0, 3, 1, 2)
