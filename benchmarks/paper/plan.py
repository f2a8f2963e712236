"""What a run of the paper covers, and what that will cost."""

from dataclasses import dataclass

from export.kinds.defaults import PAPER_EPOCHS, PAPER_MATCHER, PAPER_SAM, PAPER_SEGGPT, PAPER_SIZE, PAPER_WEIGHTS
from export.kinds.dense.recipe import choose_recipe

FEW_SHOT = ("forest", "seggpt", "persam", "persam-f")
FINETUNED = ("yolov8", "dense")

SECTIONS = {
    "1": (),
    "2": ("prompts", "tuning", "main", "checkpoints"),
    "3": ("seggpt", "matching"),
    "4": ("seggpt", "patches"),
    "5": ("forest",),
    "6": ("seggpt",),
    "7": ("persam-f",),
    "8": ("main",),
    "fig1": (),
    "fig2": ("prompts", "main"),
    "fig3": ("seggpt",),
    "fig4": ("persam-f",),
    "fig5": ("main", "sizes"),
    "fig6": ("prompts", "main", "sizes"),
    "fig7": ("seggpt",),
    "series": ("main",),
    "rules": ("main",),
    "variants": ("main",),
    "held-out": ("main", "held-out"),
    "overview": ("prompts", "main"),
}
"""The experiments that each table or figure rests on. A kind's name stands for its prompt search."""

# Seconds on two cores of an AMD EPYC, roughly, from the timings in docs/speed.md. Larger encoders take longer.
_SAM_ENCODER, _SAM_MASKS, _SEGGPT_PASS, _FOREST_FIT, _FOREST_FRAME = 4.0, 1.5, 5.0, 5.0, 0.4
_YOLO_EPOCH_FRAME, _DENSE_STEP, _EXPORT = 1.0, 0.12, 45.0


@dataclass(frozen=True)
class Plan:
    """The settings of one run. The defaults are the full protocol."""

    kinds: tuple[str, ...] = (*FEW_SHOT, *FINETUNED)
    sections: tuple[str, ...] = tuple(SECTIONS)
    locations: tuple[str, ...] = ()
    frames: int | None = None
    """For each location. None is every test frame."""
    few_shot_frames: int | None = None
    candidates: int = 5
    percents: tuple[int, ...] = (10, 20, 30, 40, 50, 60, 70, 80)
    sam: str = PAPER_SAM
    seggpt: str = PAPER_SEGGPT
    matcher: str = PAPER_MATCHER
    weights: str = PAPER_WEIGHTS
    epochs: int = PAPER_EPOCHS
    size: int = PAPER_SIZE
    steps: int | None = None

    def departures(self) -> list[str]:
        """Each setting that is not the full protocol's."""
        full = Plan()
        changed = {name: value for name, value in vars(self).items() if value != getattr(full, name)}
        return [
            f"{name.replace('_', ' ')}: {', '.join(map(str, value)) if isinstance(value, tuple) else value}"
            for name, value in changed.items()
        ]

    def cost(self, locations: int, test_frames: int, all_frames: int) -> list[tuple[str, float]]:
        """The heavy work, and roughly its seconds, with nothing cached. Frames are for one location."""
        needs = {need for section in self.sections for need in SECTIONS[section]}
        searched = {kind for kind in FEW_SHOT if kind in self.kinds and needs & {"prompts", kind}}
        each = min(test_frames, self.few_shot_frames or self.frames or test_frames)
        tests = locations * each
        frames = tests * (2 if "tuning" in needs else 1)
        work = []
        if "forest" in searched:
            forests = 2**self.candidates - 1
            work.append(
                (f"{locations * forests} forests", forests * (locations * _FOREST_FIT + frames * _FOREST_FRAME))
            )
        if "seggpt" in searched:
            passes = 2 * (frames * self.candidates + tests * (("matching" in needs) + 13 * ("patches" in needs)))
            work.append((f"{passes} SegGPT passes", passes * _SEGGPT_PASS))
        if sams := len(searched & {"persam", "persam-f"}):
            passes, loops = frames + locations * self.candidates, frames * self.candidates * sams
            work.append(
                (f"{passes} SAM encoder passes, {loops} mask loops", passes * _SAM_ENCODER + loops * _SAM_MASKS)
            )
        percents = {60} if "main" in needs else set()
        sizes = [*(percents | {6, *self.percents} if "sizes" in needs else percents), *[50] * ("held-out" in needs)]
        if sizes and "yolov8" in self.kinds:
            shown = self.epochs * sum(sizes) / 100 * locations * all_frames * (self.size / 1280) ** 2
            work.append((f"{len(sizes)} YOLOv8 finetunes", shown * _YOLO_EPOCH_FRAME + _EXPORT))
        if sizes and "dense" in self.kinds:
            steps = sum(
                choose_recipe(percent * locations * all_frames // 100, "", self.steps, 0, is_deep=True).steps
                for percent in sizes
            )
            work.append((f"{len(sizes)} dense trainings", steps * _DENSE_STEP + len(sizes) * _EXPORT / 3))
        return work
