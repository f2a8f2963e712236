"""What each kind's training takes, and gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edge.arrays import Rgb, at_most, fit
from edge.checks.light import is_infrared
from edge.checks.thumbnail import Thumbnail
from edge.segment.manifest import Training
from export.labels.dataset import Dataset
from export.labels.frames import spread
from export.labels.sample import Sample


@dataclass(frozen=True)
class Job:
    dataset: Dataset
    samples: Sequence[Sample]
    """The frames that may be learned from."""
    work: Path
    """A folder for what is needed to resume. It need not exist."""
    split: str | None = None
    seed: int = 0
    has_tests: bool = True
    """Whether other labelled frames are left to judge the model by."""
    quick: bool = False
    """Build full precision alone."""

    def record(self, source: str, learned: Sequence[Sample]) -> Training:
        frames = {sample.digest: self.dataset.key(sample) for sample in learned}
        pictures = ((sample.pixels(at_most(sample.size_wh, 320)), sample.size_wh) for sample in learned)
        infrared = any(is_infrared(Thumbnail.of(*picture)) for picture in pictures)
        name = Path(source).name if Path(source).is_absolute() else source  # A model file is shared, and paths are not.
        return Training(source=name, split=self.split, frames=frames, infrared=infrared)

    def images(self, size: int, most: int, *, enlarge: bool = True) -> list[Rgb]:
        """Frames with trash in them, at a model's scale, to verify it on."""
        full = [sample for sample in self.samples if self.dataset.has("in", [sample])] or self.samples
        sizes = [(s, fit(s.size_wh, (size, size)) if enlarge else at_most(s.size_wh, size)) for s in spread(full, most)]
        return [sample.pixels(size_wh) for sample, size_wh in sizes]
