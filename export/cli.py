"""`interceptor export` and `interceptor train`."""

from pathlib import Path

import click

from edge.cli.options import EXISTING, FILE
from export.extras import needs_extra

output_option = click.option("-o", "--output", type=FILE, required=True, help="The model file to write.")
trash_class_option = click.option("--trash-class", metavar="NAME", help="The class to take as trash.")
split_option = click.option("--split", metavar="NAME", help="A split of the data set, such as split_60_40.")
size_option = click.option(
    "--size", type=click.IntRange(64, 4096), help="The longer side that frames are scaled to."
)


@click.command()
@click.argument("source", type=FILE)
@output_option
@click.option("--frames", type=EXISTING, help="Frames from the site, to build and check faster variants on.")
@click.option("-c", "--config", "config_path", type=FILE, help="Measure the crop on this config's regions.")
@trash_class_option
@size_option
def export(
    source: Path,
    output: Path,
    frames: Path | None,
    config_path: Path | None,
    trash_class: str | None,
    size: int | None,
) -> None:
    """Turn an Ultralytics segmentation checkpoint into a verified model.

    An output named *.onnx is a plain Ultralytics ONNX, for other tools as well.
    """
    from edge.config import load_config
    from edge.errors import UserError

    with needs_extra("export"):
        from export.frames import load_frames
        from export.package import check_output
        from export.yolov8.convert import Converter

    cameras = load_config(config_path).cameras if config_path else ()
    check_output(output, source)
    plain = output.suffix.lower() == ".onnx"
    if plain and trash_class:
        raise UserError("a plain ONNX cannot record --trash-class; name the output NAME.model")
    converter = Converter(source, trash_class, size)
    images = load_frames(frames, converter.manifest.size, trash_class) if frames else []
    if plain:
        converter.write_plain(output, images)
    else:
        converter.convert(images, [camera.geometry for camera in cameras if camera.geometry]).write(output)
    click.echo(f"Wrote {output}")
    if not frames and not plain:
        click.echo("With --frames DIR it is checked on your own river, and gains faster variants.", err=True)
