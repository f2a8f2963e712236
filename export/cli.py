"""`interceptor export`, `train` and `label`."""

from pathlib import Path
from typing import Any

import click

from edge.cli.options import EXISTING, FILE
from export.kinds.defaults import TRAINERS
from export.kinds.extras import needs_extra

KINDS = tuple(TRAINERS)

location_option = click.option("--location", "locations", metavar="NAME", multiple=True, help="Only this location.")
output_option = click.option("-o", "--output", type=FILE, required=True, help="The model file to write.")
trash_class_option = click.option(
    "--trash-class", metavar="NAME", multiple=True, help="A class to take as trash. May be repeated."
)
split_option = click.option("--split", metavar="NAME", help="A split of the data set, such as split_60_40.")
size_option = click.option("--size", type=click.IntRange(64, 4096), help="The longer side that frames are scaled to.")


def given(options: dict[str, Any]) -> dict[str, Any]:
    """The options that the user set."""
    return {name: value for name, value in options.items() if value not in (None, ())}


@click.command()
@click.argument("source", type=FILE)
@output_option
@click.option("--frames", type=EXISTING, help="Frames from the site, to build and check faster variants on.")
@click.option("-c", "--config", "config_path", type=FILE, help="Measure the crop on this config's regions.")
@trash_class_option
@size_option
@click.option("--infrared", is_flag=True, help="It was trained on infrared frames too, so measure those.")
def export(
    source: Path,
    output: Path,
    frames: Path | None,
    config_path: Path | None,
    trash_class: tuple[str, ...],
    size: int | None,
    infrared: bool,
) -> None:
    """Turn an Ultralytics segmentation checkpoint into a verified model.

    An output named *.onnx is a plain Ultralytics ONNX, for other tools as well.
    """
    from edge.config.schema import load_config
    from edge.errors import UserError

    with needs_extra("export"):
        from export.appearance import record_unlabelled
        from export.kinds.yolov8.convert import Converter
        from export.labels.frames import load_frames
        from export.package import check_output

    cameras = load_config(config_path).cameras if config_path else ()
    check_output(output, source)
    plain = output.suffix.lower() == ".onnx"
    if plain and (trash_class or infrared):
        raise UserError("a plain ONNX cannot record --trash-class or --infrared; name the output NAME.model")
    converter = Converter(source, trash_class, size, infrared=infrared)
    images = load_frames(frames, converter.manifest.size, trash_class) if frames else []
    if plain:
        converter.write_plain(output, images)
    else:
        draft = converter.convert(images, [camera.geometry for camera in cameras if camera.geometry])
        record_unlabelled(draft, images)
        draft.write(output)
    click.echo(f"Wrote {output}")
    if not frames and not plain:
        click.echo("With --frames DIR it is checked on your own river, and gains faster variants.", err=True)


@click.command()
@click.argument("labels", type=EXISTING)
@output_option
@click.option("--kind", type=click.Choice(KINDS), default=KINDS[0], show_default=True)
@split_option
@location_option
@trash_class_option
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True)
@click.option("--encoder", metavar="NAME", help="dense: a timm model. persam, seggpt: a hub name or a folder.")
@size_option
@click.option("--steps", type=click.IntRange(20), help="dense: how long to train.")
@click.option("--weights", metavar="FILE", help="yolov8: the checkpoint or architecture to start from.")
@click.option("--epochs", type=click.IntRange(1), help="yolov8, persam-f: how long to train.")
@click.option("--prompt", metavar="FRAME", multiple=True, help="persam, seggpt, forest: a frame to learn from.")
@click.option("--prompts", type=click.IntRange(1), help="persam, seggpt, forest: or how many frames to take.")
@click.option("--masks", type=click.IntRange(1), help="persam, seggpt: masks to take from each frame.")
@click.option("--mfs", type=click.FloatRange(0, 1), help="persam: the mean similarity to stop at.")
@click.option("--bmc", type=click.FloatRange(0.5, 1, max_open=True), help="seggpt: the mask cut-off.")
@click.option("--patches", type=click.IntRange(1, 3), help="seggpt: cut each frame into N x N.")
@click.option("--match", is_flag=True, default=None, help="seggpt: use the prompt most like each frame.")
@click.option("--matcher", metavar="NAME", help="seggpt: the ViT that --match compares frames with.")
def train(
    labels: Path,
    output: Path,
    kind: str,
    split: str | None,
    locations: tuple[str, ...],
    trash_class: tuple[str, ...],
    seed: int,
    **options: Any,
) -> None:
    """Turn RIPTSeg, COCO, YOLO-seg or LabelMe labels, or PNG masks, into a verified model."""
    with needs_extra("export"):
        from export.labels.reader import read_labels
        from export.package import check_output
        from export.train import train_model

        check_output(output, labels, Path(options["weights"] or labels))
        for text in train_model(read_labels(labels, trash_class), output, kind, split, locations, seed, given(options)):
            click.echo(text)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, writable=True, path_type=Path))
@click.option("-o", "--output", type=FILE, help="Where Train writes the model. Default: FOLDER.model, beside it.")
@click.option("--port", type=click.IntRange(0, 65535), default=0, help="On loopback. Default: any free one.")
@click.option("--steps", type=click.IntRange(20), help="How long Train trains.")
def label(folder: Path, output: Path | None, port: int, steps: int | None) -> None:
    """Label a folder of pictures in the browser, by painting a few strokes on each. Then train on them."""
    import threading

    from edge.cli.process import leave, open_in_browser, stop_on_signals
    from edge.config.units import Endpoint
    from edge.web.server import serve

    with needs_extra("export"):
        from export.package import check_output
        from export.paint.album import open_album
        from export.paint.easel import Easel
        from export.paint.features import Encoder
        from export.paint.page import make_app

        album = open_album(folder)
        output = (output or Path(f"{folder.resolve()}.model")).absolute()
        check_output(output)
        easel = Easel(list(album.values()), Encoder())
    url = serve(make_app(album, easel, output, steps), Endpoint("127.0.0.1", port), most_bytes=20_000_000)
    click.echo(f"The painting page is at {url}\nAll work is saved as you go. Stop with Ctrl-C.", err=True)
    open_in_browser(url)
    stop_on_signals(stop := threading.Event())
    stop.wait()
    leave(0)
