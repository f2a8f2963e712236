"""`interceptor analyze`."""

import re
from dataclasses import replace
from pathlib import Path

import click

from edge.cli.options import EXISTING, FILE, FOLDER, camera_option, config_option, names_config, seconds


@click.command()
@config_option
@camera_option
@click.option("--model", "model_path", type=FILE, help="Use this model. Without -c, no config is read.")
@click.option("--overlays", type=FOLDER, help="Save a picture of each measurement or refusal here.")
@click.option("--every", type=seconds, default="0s", help="For video: the time between frames. Default: all.")
@click.argument("paths", nargs=-1, required=True, type=EXISTING)
def analyze(
    config_path: Path,
    camera_name: str | None,
    model_path: Path | None,
    overlays: Path | None,
    every: float,
    paths: tuple[Path, ...],
) -> None:
    """Measure pictures, folders or videos: one JSON reading a line. Nothing is stored."""
    from tqdm import tqdm

    from edge.capture.decode import encode_jpeg
    from edge.capture.recordings import find_recordings, is_video, shots_of
    from edge.checks.memory import NoMemory
    from edge.config.schema import load_config
    from edge.config.standalone import standalone_config
    from edge.model_cache import ModelCache
    from edge.pipeline import Pipeline

    if model_path and not (names_config() or camera_name):
        config, memory = standalone_config(model_path), NoMemory()
    else:
        config, memory = load_config(config_path), None
    camera, files = config.camera(camera_name), find_recordings(paths)
    if model_path:
        camera = camera.model_copy(update={"model": camera.model.model_copy(update={"path": model_path})})
    total = None if any(is_video(path) for path, _ in files) else len(files)
    pipeline = Pipeline(config, (camera,), memory, ModelCache(config, many=total != 1))
    if overlays:
        overlays.mkdir(parents=True, exist_ok=True)
    shots = (shot for path, name in files for shot in shots_of(config.site, camera, path, name, every))
    outcomes = tqdm(pipeline.read_many(camera, shots), total=total, unit="frame", delay=1, disable=None)
    for seq, outcome in enumerate(outcomes, 1):
        click.echo(replace(outcome.reading, seq=seq, box="analyze").to_json())
        if overlays:
            stem = re.sub(r"[^\w .()-]", "_", Path(outcome.reading.file or "").stem)[:60]
            (overlays / f"{seq:06}_{stem}.jpg").write_bytes(encode_jpeg(outcome.overlay()))
