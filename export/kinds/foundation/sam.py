"""SAM from transformers: as two ONNX graphs, and as it is, to check them against."""

from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from edge.arrays import Array, Rect, Rgb
from edge.segment.kinds.persam import NO_POINT, Points, Sam
from export.graphs.convert import serialise, to_graph
from export.kinds.foundation.attention import lean_attention
from export.kinds.foundation.hub import load_pretrained, normalised


class TorchSam(Sam):
    """The source model, through its own preprocessing and public interface."""

    def __init__(self, name: str, attention: str = "sdpa") -> None:
        self.model = load_pretrained(transformers.SamModel, name, attn_implementation=attention)
        self.size = self.model.config.vision_config.image_size
        square = {"height": self.size, "width": self.size}
        self._processor = transformers.SamImageProcessor(do_resize=False, pad_size=square)

    def encode(self, image: Rgb) -> Array:
        pixels = self._processor(image, return_tensors="pt")["pixel_values"]
        return np.asarray(self.model.get_image_embeddings(pixels.to(self.model.device)).cpu())

    def decode(
        self,
        features: Array,
        points: Points,
        rect: Rect | None = None,
        mask: Array | None = None,
        guide: tuple[Array, Array] | None = None,
    ) -> tuple[Array, Array]:
        def tensor(values: Any, *shape: int) -> Tensor:
            return torch.tensor(np.asarray(values), dtype=torch.float32, device=self.model.device).view(*shape)

        marks = tensor(points, 1, 1, -1, 3)
        result = self.model(
            image_embeddings=tensor(features, *features.shape),
            input_points=marks[..., :2],
            input_labels=marks[..., 2].long(),
            input_boxes=tensor(np.array(rect) - (0, 0, 1, 1), 1, 1, 4) if rect else None,
            input_masks=None if mask is None else tensor(mask, 1, 1, *mask.shape),
            attention_similarity=tensor(guide[0], 1, 1, 1, -1) if guide else None,
            target_embedding=tensor(guide[1], 1, 1, -1) if guide else None,
            multimask_output=not guide,
        )
        # It gives the single mask or the three scales, whichever PerSAM reads at this step.
        order = [0, 0, 0, 0] if guide else [0, 0, 1, 2]
        return result.pred_masks[0, 0, order].cpu().numpy(), result.iou_scores[0, 0, order].cpu().numpy()


class _Encoder(nn.Module):
    """A padded square of bytes, and where in it the picture is, to features."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.encoder = model.vision_encoder

    def forward(self, image: Tensor, present: Tensor) -> Any:
        return self.encoder(normalised(image) * present.float().permute(0, 3, 1, 2))[0]


class _Decoder(nn.Module):
    """Box corners are points with labels of their own, and zeros switch the guides off."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.prompts = model.prompt_encoder
        self.decoder = model.mask_decoder
        self.positions = nn.Buffer(model.get_image_wide_positional_embeddings())
        kinds = [self.prompts.not_a_point_embed, *self.prompts.point_embed]
        self.kinds = nn.Buffer(torch.cat([kind.weight for kind in kinds]))

    def forward(
        self,
        features: Tensor,
        points: Tensor,
        labels: Tensor,
        mask: Tensor,
        has_mask: Tensor,
        attention: Tensor,
        embedding: Tensor,
    ) -> tuple[Tensor, Tensor]:
        places = self.prompts.shared_embedding((points[None, None] + 0.5) / self.prompts.input_image_size)
        sparse = places * (labels != NO_POINT)[:, None] + self.kinds[labels - NO_POINT]
        no_mask = self.prompts.no_mask_embed.weight.view(1, -1, 1, 1)
        dense = has_mask * self.prompts.mask_embed(mask[None, None]) + (1 - has_mask) * no_mask
        guides = attention.view(1, 1, 1, -1), embedding.view(1, 1, -1)
        # The two calls differ only in their last step, and slimming the graph merges the rest.
        results = [self.decoder(features, self.positions, sparse, dense, many, *guides) for many in (False, True)]
        logits, scores = (torch.cat(parts, 2)[0, 0] for parts in zip(*results, strict=True))
        return logits, scores


def sam_graphs(sam: TorchSam) -> dict[str, bytes]:
    model = sam.model
    size = sam.size
    cells = size // model.config.vision_config.patch_size
    channels = model.config.vision_config.output_channels
    picture = {
        name: torch.ones(1, size, size, depth, dtype=torch.uint8) for name, depth in (("image", 3), ("present", 1))
    }
    with lean_attention(model.vision_encoder.layers, "attn"):
        encoder = to_graph(_Encoder(model), picture, ["features"], {}, slim=False)
    prompt = {
        "features": torch.zeros(1, channels, cells, cells),
        "points": torch.zeros(3, 2),
        "labels": torch.zeros(3, dtype=torch.long),
        "mask": torch.zeros(4 * cells, 4 * cells),
        "has_mask": torch.ones(1),
        "attention": torch.zeros(cells * cells),
        "embedding": torch.zeros(channels),
    }
    decoder = to_graph(_Decoder(model), prompt, ["logits", "scores"], {"points": {0: "n"}, "labels": {0: "n"}})
    return serialise("fp32", {"encoder": encoder, "decoder": decoder})
