"""Prompts: the few frames, and masks in them, that the few-shot models are shown."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest

from edge.errors import UserError
from export.kinds.job import Job
from export.labels.dataset import TRASH, Dataset
from export.labels.frames import spread
from export.labels.runs import Runs
from export.labels.sample import Sample

CANDIDATES = 5
MASKS = 2

RIPTSEG_PROMPTS: dict[str, dict[str, tuple[int, int]]] = {
    "loc1": {
        "1702842300_20231217_194500_PTM5077.jpg": (1, 3),
        "1702899900_20231218_114500_PTM5077.jpg": (7, 8),
        "1698354900_20231026_211500_PTM5077.jpg": (5, 7),
        "1699534800_20231109_130000_PTM5077.jpg": (18, 20),
        "1702137600_20231209_160000_PTM5077.jpg": (0, 2),
    },
    "loc2": {
        "1702553400_20231214_113000_PTM5533.jpg": (2, 6),
        "1703345400_20231223_153000_PTM5533.jpg": (0, 3),
        "1703513700_20231225_141500_PTM5533.jpg": (1, 2),
        "1704665700_20240107_221500_PTM5533.jpg": (0, 3),
        "1705835700_20240121_111500_PTM5533.jpg": (0, 2),
    },
    "loc3": {
        "1705636800_20240119_040000_PTM5298.jpg": (0, 1),
        "1705714200_20240120_013000_PTM5298.jpg": (0, 5),
        "1707471000_20240209_093000_PTM5298.jpg": (0, 1),
        "1705800600_20240121_013000_PTM5298.jpg": (4, 6),
        "1706000400_20240123_090000_PTM5298.jpg": (0, 1),
    },
    "loc4": {
        "tl_ishem_ptm5116_2022-03-31T1120_1.jpg": (0, 1),
        "tl_ishem_ptm5116_2022-04-21T0940_1.jpg": (0, 1),
        "tl_ishem_ptm5116_2022-04-22T0640_1.jpg": (2, 3),
        "tl_ishem_ptm5116_2022-04-17T1340_1.jpg": (0, 1),
        "tl_ishem_ptm5116_2022-04-22T0400_1.jpg": (0, 1),
    },
    "loc5": {
        "1693937400_20230905_181000_PTM5413.jpg": (0, 1),
        "1693939200_20230905_184000_PTM5413.jpg": (0, 1),
        "1693941600_20230905_192000_PTM5413.jpg": (1, 2),
        "1700050800_20231115_122000_PTM5413.jpg": (0, 1),
        "1700073600_20231115_184000_PTM5413.jpg": (3, 4),
    },
    "loc6": {
        "1705166100_20240113_171500_PTM5411.jpg": (1, 3),
        "1705252500_20240114_171500_PTM5411.jpg": (0, 1),
        "1705266900_20240114_211500_PTM5411.jpg": (0, 3),
        "1705358700_20240115_224500_PTM5411.jpg": (1, 2),
        "1707150600_20240205_163000_PTM5411.jpg": (0, 1),
    },
}
"""The paper's five frames at each location, each with two indices into its in-system annotations."""


@dataclass(frozen=True, eq=False)
class Prompt:
    sample: Sample
    masks: Sequence[Runs]


def listed_candidates(dataset: Dataset, location: str) -> list[Prompt] | None:
    """The paper's own, if this location has all five of them."""
    listed = RIPTSEG_PROMPTS.get(location, {})
    by_name = {sample.name: sample for sample in dataset.by_location().get(location, [])}
    if not listed or not by_name.keys() >= listed.keys():
        return None
    prompts = []
    for name, indices in listed.items():
        masks = dataset.instances(by_name[name], "in")
        if len(masks) <= max(indices):
            raise UserError(f"the paper prompts with in-system mask {max(indices)} of {name}, which has {len(masks)}")
        prompts.append(Prompt(by_name[name], [masks[index] for index in indices]))
    return prompts


def training_candidates(
    dataset: Dataset, samples: Sequence[Sample], count: int = CANDIDATES, masks: int = MASKS
) -> list[Prompt]:
    """Frames spread over those that have trash, each with its largest patches."""
    full = [sample for sample in samples if any(dataset.has(part, [sample]) for part in TRASH)]
    return [_largest(dataset, sample, masks) for sample in spread(full, count)]


def choose_prompts(job: Job, names: Sequence[str], count: int, masks: int | None) -> list[Prompt]:
    """The named frames or, failing that, the first few candidates, taking locations in turn."""
    dataset = job.dataset
    if names:
        known = {name: sample for sample in job.samples for name in (sample.name, dataset.key(sample))}
        if unknown := [name for name in names if name not in known]:
            raise UserError(f"the prompt {unknown[0]} is not among the training frames")
        prompts = [_largest(dataset, known[name], masks or MASKS) for name in names]
        if empty := [prompt.sample.name for prompt in prompts if not prompt.masks]:
            raise UserError(f"the prompt {empty[0]} has no trash labelled")
        return prompts
    candidates = (
        (not masks and count <= CANDIDATES and listed_candidates(dataset, location))
        or training_candidates(dataset, samples, max(count, CANDIDATES), masks or MASKS)
        for location, samples in dataset.by_location(job.samples).items()
    )
    return [prompt for prompt in chain(*zip_longest(*candidates)) if prompt][:count]


def _largest(dataset: Dataset, sample: Sample, masks: int) -> Prompt:
    instances = dataset.instances(sample, "in") or dataset.instances(sample, "out")
    return Prompt(sample, sorted(instances, key=lambda runs: -runs.area)[:masks])
