"""A peer: segmentation_models_pytorch's U-Net on a pretrained ResNet-18, trained as is usual for it."""

import time
from collections.abc import Sequence

import numpy as np
import segmentation_models_pytorch as smp
import torch
from torch import Tensor
from torchvision import tv_tensors
from torchvision.transforms import v2

from edge.arrays import Mask, Rect, Rgb, at_most, cut_out
from export.kinds.foundation.hub import IMAGENET_MEAN, IMAGENET_SPREAD
from export.kinds.job import Job
from export.labels.sample import Sample
from export.verify.holdout import labelled

ENCODER = "tu-resnet18.a1_in1k"
_STRIDE = 32
_CROP = 256
_BATCH = 8
_RATE = 5e-4
_WARM_UP = 0.05
_UNKNOWN = 255
_NORMALISE = v2.Normalize(IMAGENET_MEAN, IMAGENET_SPREAD)


class Unet:
    """It sees frames with `size` pixels on their longer side."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
        self._network = smp.Unet(ENCODER, encoder_weights=True, classes=1).to(
            self._device, memory_format=torch.channels_last
        )

    def train(self, job: Job, seconds: float) -> int:
        """Goes through its schedule by the clock. Returns the number of steps."""
        torch.manual_seed(job.seed)
        frames = [self._frame(job, sample) for sample in job.samples]
        optimiser = torch.optim.AdamW(self._network.train().parameters(), _RATE)
        dice = smp.losses.DiceLoss("binary", ignore_index=_UNKNOWN)
        entropy = smp.losses.SoftBCEWithLogitsLoss(ignore_index=_UNKNOWN)
        steps = 0
        started = time.monotonic()
        while (done := (time.monotonic() - started) / seconds) < 1:
            optimiser.param_groups[0]["lr"] = _RATE * min(done / _WARM_UP, (1 - done) ** 0.9)
            images, truth = _batch(frames)
            logits = self._network(_NORMALISE(images))
            optimiser.zero_grad()
            (dice(logits, truth) + entropy(logits, truth)).backward()
            optimiser.step()
            steps += 1
        return steps

    def trash(self, sample: Sample) -> Mask:
        image = sample.pixels(at_most(sample.size_wh, self._size))
        padded = self._tensor(cut_out(image, Rect.whole(image).snapped(_STRIDE), 114))
        with torch.no_grad():
            logits = self._network.eval()(_NORMALISE(padded[None] / 255))
        return np.asarray(logits[0, 0].cpu() > 0)[Rect.whole(image).slices]

    def _frame(self, job: Job, sample: Sample) -> tuple[Tensor, Tensor]:
        size_wh = at_most(sample.size_wh, self._size)
        region, trash = labelled(job.dataset, sample, size_wh)
        truth = torch.from_numpy(trash).byte().masked_fill(torch.from_numpy(~region), _UNKNOWN)
        return tv_tensors.Image(self._tensor(sample.pixels(size_wh))), tv_tensors.Mask(truth[None].to(self._device))

    def _tensor(self, image: Rgb) -> Tensor:
        return torch.from_numpy(image).permute(2, 0, 1).to(self._device)


_AUGMENT = v2.Compose(
    [
        v2.RandomResizedCrop(_CROP, scale=(0.12, 0.56)),
        v2.RandomHorizontalFlip(),
        v2.RandomVerticalFlip(),
        v2.ToDtype(torch.float32, scale=True),
        v2.ColorJitter(brightness=0.3, contrast=0.3, saturation=0.3),
    ]
)


def _batch(frames: Sequence[tuple[Tensor, Tensor]]) -> tuple[Tensor, Tensor]:
    images, truths = zip(*(_AUGMENT(*frames[index]) for index in torch.randint(len(frames), (_BATCH,))), strict=True)
    return torch.stack(images).contiguous(memory_format=torch.channels_last), torch.stack(truths).float()
