"""Builds every kind of model, checks each on the GPU against the CPU, and prints the speed table.

SAM and SegGPT are tiny and random, and the river is drawn: this proves the graphs and the providers, not accuracy.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.tables import hardware
from edge.capture.decode import Frame
from edge.errors import UserError
from edge.segment.archive import open_archive
from edge.segment.model import CPU_ONLY, load_model
from edge.segment.runtime import InferenceError, unavailable
from export.kinds.job import Job
from export.kinds.yolov8.finetune import finetune
from export.labels.frames import spread
from export.labels.reader import read_labels
from export.verify.verifier import SOURCE_IOU, VARIANT_IOU, agreement
from tests.support.labels import write_riptseg
from tests.support.site import COMMAND
from tests.support.tiny_models import write_tiny_models

KINDS = {
    "dense": "--steps 300",
    "forest": "--prompts 2",
    "persam": "--encoder TINY/sam",
    "persam-f": "--encoder TINY/sam --epochs 50",
    "seggpt": "--encoder TINY/seggpt --match --matcher TINY/vit",
}


def run(*arguments):
    subprocess.run([*COMMAND, *map(str, arguments)], check=True)


def compare(path, pictures, devices):
    """Yields a line for each device and variant, and whether it passes. The frames differ, so a stale answer fails."""

    def masks(device, variant):
        model = load_model(path, device, variant)
        return [model.segment(frame.pixels(model.segmenter.grid_wh(frame.size_wh))).trash for frame in pictures]

    manifest = open_archive(path).manifest
    expected = masks("cpu", "fp32")
    for device in ["cpu"] if manifest.kind in CPU_ONLY else devices:
        for variant in ("fp32", "fp16"):
            if variant in manifest.variants and manifest.variants[variant].enabled:
                try:
                    found = agreement(zip(expected, masks(device, variant), strict=True))
                    text = f"IoU {found.iou:.3f}" if found else "no trash to compare"
                except (UserError, InferenceError) as error:
                    found = None
                    text = str(error)
                least = SOURCE_IOU if variant == "fp32" else VARIANT_IOU
                yield f"{manifest.kind}, {variant} on {device}: {text}", bool(found and found.iou >= least)


def main(options, folder):
    devices = ["cpu"] if options.rehearse else [name for name in ("tensorrt", "cuda") if not unavailable(name)]
    if not devices:
        sys.exit(f"Error: {unavailable('cuda')}. ARGS=--rehearse goes through the same steps on the CPU")
    if not options.rehearse and "tensorrt" not in devices:
        print(f"TensorRT is NOT checked: {unavailable('tensorrt')}")
    names = {f"loc{n}": [f"{1_750_000_000 + 900 * i}_PTM{n}.jpg" for i in range(20)] for n in (1, 2)}
    drawn = write_riptseg(folder / "drawn", names)
    tiny = write_tiny_models(folder / "tiny")
    data = options.data or drawn
    dataset = read_labels(data)
    job = Job(dataset, dataset.split(dataset.usual_split).train, folder / "work")
    checkpoint = options.checkpoint or finetune(job, "yolov8n-seg.yaml", 150, 320)
    run("export", checkpoint, "-o", folder / "yolov8.model", "--frames", data)
    for kind, settings in KINDS.items():
        labels = data if kind == "dense" else drawn
        run(
            "train",
            labels,
            "-o",
            folder / f"{kind}.model",
            "--kind",
            kind,
            *settings.replace("TINY", str(tiny)).split(),
        )

    failures = 0
    for kind in ("yolov8", *KINDS):
        samples = (dataset if kind in ("yolov8", "dense") else read_labels(drawn)).samples
        pictures = [Frame.parse(sample.read()) for sample in spread(samples, 12)]
        for text, passed in compare(folder / f"{kind}.model", pictures, devices):
            print(f"{'ok  ' if passed else 'FAIL'} {text}", flush=True)
            failures += not passed
    models = ("--model", folder / "yolov8.model", "--model", folder / "dense.model")
    run("bench", "speed", data, "--checkpoint", checkpoint, *models, "--frames", options.frames)
    print(f"{'A REHEARSAL, with no GPU checked. ' * options.rehearse}{failures} failed on {hardware()}")
    return bool(failures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="Labelled frames for YOLOv8, dense and the table. Default: drawn.")
    parser.add_argument("--checkpoint", type=Path, help="Default: a small one, trained on the data.")
    parser.add_argument("--frames", type=int, default=20, help="To time, for each location.")
    parser.add_argument("--rehearse", action="store_true", help="On the CPU, to try this script itself.")
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(parser.parse_args(), Path(scratch)))
