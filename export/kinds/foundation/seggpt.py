"""The `seggpt` kind: SegGPT's graph, with its prompts beside it."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import torch
import transformers
from torch import Tensor, nn

from edge.arrays import Array, Mask, Rect, Rgb, at_most
from edge.segment.kinds.seggpt import (
    DEFAULT_BMC,
    PROMPT_IMAGES,
    PROMPT_KEYS,
    PROMPT_MASKS,
    PROMPT_OWNERS,
    Matcher,
    SegGpt,
    squash,
)
from edge.segment.manifest import Manifest
from edge.segment.runtime import Runtime
from export.graphs.convert import serialise, to_graph
from export.kinds.defaults import PAPER_MATCHER, PAPER_SEGGPT
from export.kinds.foundation import variants
from export.kinds.foundation.attention import lean_attention
from export.kinds.foundation.hub import IMAGENET_MEAN, IMAGENET_SPREAD, load_pretrained, normalised
from export.kinds.job import Job
from export.kinds.prompts import CANDIDATES, Prompt, choose_prompts
from export.package import Draft, RuntimeType

SIZE = 1792
"""A 4:3 frame is then three times the model's 448 pixels high, so 3x3 patches lose no detail."""


def train(
    job: Job,
    *,
    encoder: str = PAPER_SEGGPT,
    prompt: Sequence[str] = (),
    prompts: int | None = None,
    masks: int | None = None,
    bmc: float = DEFAULT_BMC,
    patches: int = 1,
    match: bool = False,
    matcher: str = PAPER_MATCHER,
) -> Draft:
    chosen = choose_prompts(job, prompt, prompts or (CANDIDATES if match else 1), masks)
    builder = SegGptBuilder(encoder, matcher)
    draft = builder.draft(job, chosen, bmc, patches, match=match)
    source = TorchSegGpt(draft.runtime(), builder.source)
    images = job.images(SIZE, variants.FRAMES, enlarge=False)
    return variants.finish(draft, "model", images, lambda image: source.segment(image, Rect.whole(image)).trash)


def load_seggpt(name: str) -> Any:
    return load_pretrained(transformers.SegGptForImageSegmentation, name)


class TorchSegGpt(SegGpt):
    """The source model, through its own pre- and post-processing."""

    def __init__(self, runtime: Runtime, model: Any) -> None:
        super().__init__(runtime)
        height, width = model.config.image_size
        self._model = model
        self._processor = transformers.SegGptImageProcessorPil(size={"height": height // 2, "width": width})

    def paint(self, image: Rgb, prompt: Rgb, mask: Mask) -> Array:
        inputs = self._processor(image, prompt, mask.view(np.uint8) * 255, return_tensors="pt")
        [levels] = self._processor.post_process_semantic_segmentation(self._model(**inputs.to(self._model.device)))
        return np.asarray(levels.cpu(), np.uint8)


class _Painter(nn.Module):
    """A frame, a prompt and its mask, as bytes, to the grey level that SegGPT paints on each pixel."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, image: Tensor, prompt: Tensor, mask: Tensor) -> Any:
        white = 255 * mask.float().expand(-1, -1, -1, 3)
        canvas = self.model(normalised(image), normalised(prompt), normalised(white)).pred_masks
        answer = canvas[0, :, canvas.shape[2] // 2 :].permute(1, 2, 0)
        return ((answer * torch.tensor(IMAGENET_SPREAD) + torch.tensor(IMAGENET_MEAN)) * 255).clamp(0, 255).mean(2)


class _Keys(nn.Module):
    """A picture to the features by which prompts are matched to frames."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, image: Tensor) -> Any:
        return self.model(image.float().permute(0, 3, 1, 2) / 127.5 - 1).last_hidden_state


@contextmanager
def _fixed_positions(model: Any) -> Iterator[None]:
    """Resize the position embeddings now. Left in the graph, that cubic resize keeps it from running in FP16."""
    embeddings = model.model.embeddings
    cells = (side // model.config.patch_size for side in model.config.image_size)
    positions = embeddings.interpolate_pos_encoding(*cells).detach()
    embeddings.interpolate_pos_encoding = lambda *_: positions
    try:
        yield
    finally:
        del embeddings.interpolate_pos_encoding


class SegGptBuilder:
    """Makes drafts that differ in their prompts. The graphs are exported once, and shared."""

    def __init__(self, encoder: str, matcher: str = PAPER_MATCHER, runtime_type: RuntimeType = Runtime) -> None:
        self.source = load_seggpt(encoder)
        self._name = encoder
        self._matcher = matcher
        self._runtime_type = runtime_type
        height, width = self.source.config.image_size
        self._size_wh = (width, height // 2)  # The prompt sits above the frame.

    def draft(self, job: Job, prompts: Sequence[Prompt], bmc: float, patches: int = 1, *, match: bool = False) -> Draft:
        manifest = Manifest(
            kind="seggpt",
            classes=["trash"],
            size=SIZE,
            settings={"bmc": bmc, "patches": patches},
            trained_on=job.record(self._name, [prompt.sample for prompt in prompts]),
        )
        draft = Draft(manifest, self._graphs | (self._matcher_graphs if match else {}), self._runtime_type)
        images = [prompt.sample.pixels(at_most(prompt.sample.size_wh, SIZE)) for prompt in prompts]
        masks = [runs.resized(self._size_wh).to_mask() for prompt in prompts for runs in prompt.masks]
        draft.add_array(PROMPT_IMAGES, np.array([squash(image, self._size_wh) for image in images]))
        draft.add_array(PROMPT_MASKS, np.array(masks))
        draft.add_array(PROMPT_OWNERS, np.array([n for n, prompt in enumerate(prompts) for _ in prompt.masks]))
        if match:
            draft.add_array(PROMPT_KEYS, np.array(list(map(Matcher(draft.runtime()).key, images))))
        return draft

    @cached_property
    def _graphs(self) -> dict[str, bytes]:
        depths = {"image": 3, "prompt": 3, "mask": 1}
        inputs = {
            name: torch.zeros(1, *self._size_wh[::-1], depth, dtype=torch.uint8) for name, depth in depths.items()
        }
        with lean_attention(self.source.model.encoder.layers, "attention"), _fixed_positions(self.source):
            return serialise("fp32", {"model": to_graph(_Painter(self.source), inputs, ["levels"], {}, slim=False)})

    @cached_property
    def _matcher_graphs(self) -> dict[str, bytes]:
        model = load_pretrained(
            transformers.ViTModel, self._matcher, attn_implementation="eager", add_pooling_layer=False
        )
        image = torch.zeros(1, model.config.image_size, model.config.image_size, 3, dtype=torch.uint8)
        return serialise("fp32", {"matcher": to_graph(_Keys(model), {"image": image}, ["keys"], {}, slim=False)})
