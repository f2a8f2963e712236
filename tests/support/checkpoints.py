import export  # noqa: F401  Switches off analytics before Ultralytics loads.

# isort: split
import torch
from ultralytics.nn.tasks import DetectionModel, SegmentationModel


def untrained(path, names=("floating_trash", "water", "barrier"), architecture="yolov8n-seg.yaml"):
    torch.manual_seed(0)
    network = (SegmentationModel if "seg" in architecture else DetectionModel)(
        architecture, nc=len(names), verbose=False
    )
    network.names = dict(enumerate(names))
    torch.save(
        {"model": network, "train_args": {"imgsz": 160, "task": "segment" if "seg" in architecture else "detect"}}, path
    )
    return path
