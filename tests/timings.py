"""Times the commands and pages as users call them, on small and large DRAWN inputs. It asserts no speed."""

import argparse
import os
import subprocess
import tempfile
import time
from contextlib import closing
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from statistics import median

import av
import cv2
import httpx2
import numpy as np
import psutil

import edge
from edge.arrays import size_of
from edge.capture.decode import Frame, encode_jpeg
from edge.simulate import river
from tests.support.history import write_years
from tests.support.labels import labelled_river, write_labelme
from tests.support.servers import HttpCamera, Mosquitto, wait_for
from tests.support.site import COMMAND, Site, interceptor
from tests.support.troubles import Line

SMALL = {"roi": [[0.4, 0.5], [0.6, 0.5], [0.6, 0.7], [0.4, 0.7]], "barrier": "none", "upstream": None}
WHOLE = {"roi": "all", "barrier": "none", "upstream": None}


def timed(title, action):
    started = time.perf_counter()
    result = action()
    print(f"| {title} | {time.perf_counter() - started:.2f} s |", flush=True)
    return result


def picture(seed, size_wh, fill=0.5):
    """With grain, so that it costs about as much to decode as a camera's."""
    image = cv2.resize(river.draw_river(fill, seed), size_wh)
    return encode_jpeg(cv2.add(image, np.random.default_rng(seed).integers(0, 12, image.shape, np.uint8)), 85)


def teach(folder):
    """A `dense` model of the drawn river, since the checks refuse a model of any other."""
    for seed, fill in enumerate((0, 0.25, 0.5, 0.75, 1), 1000):
        small, shapes = labelled_river(seed, fill)
        image = Frame.parse(picture(seed, (2592, 1944), fill)).pixels()
        scale = np.divide(size_of(image), size_of(small))
        write_labelme(folder / f"labels/{seed}", image, [(name, (points * scale).tolist()) for name, points in shapes])
    timed("`train`, five frames of 5 MP", lambda: interceptor("train", folder / "labels", "-o", folder / "dense.model"))
    return folder / "dense.model"


def pictures(site, model):
    for name, size_wh, fill, cameras in (
        ("720p", (1280, 720), 0.5, {"": {}}),
        ("720p, empty", (1280, 720), 0, {"": {}}),
        ("12 MP", (4000, 3000), 0.5, {"": {}, ", a small region": SMALL, ', roi = "all"': WHOLE}),
    ):
        paths = [site.upload(f"{name}/{n}.jpg", picture(n, size_wh, fill)) for n in range(60)]
        for words, camera in cameras.items():
            site.configure(camera, model=model)
            readings = timed(f"`analyze`, 60 frames of {name}{words}", partial(site.analyze, *paths))
            refusal = {"unfamiliar"} if camera is WHOLE else set()  # The banks are no water. That is found last.
            assert {reading["status"] for reading in readings} <= {"ok", *refusal}
    site.configure({"source": "uploads/12 MP"}, model=model)
    timed("`check`", lambda: site.run("check"))
    timed("`run --once`, 60 uploads of 12 MP", site.once)
    timed("`frames`, of those 60", lambda: site.run("frames", "-o", site.folder / "labels"))


def cameras(site, model):
    broker, stills = Mosquitto(site.folder).start(), iter([picture(n, (1920, 1080)) for n in range(198)])
    with closing(HttpCamera(lambda: next(stills))) as camera:
        for count in (1, 32):
            tables = [{"name": f"{count}-{n}", "source": camera.url, "every": "1d"} for n in range(count)]
            site.configure(*tables, model=model, mqtt={"url": broker.url}).once()
            timed(f"`run --once`, {count} HTTP cameras at 1080p", site.once)
            before, daemon = len(site.readings()), psutil.Process(site.start().pid)
            wait_for(lambda n=before + count: len(site.readings()) == n and not site.backlog(), 120)
            time.sleep(2)
            used = sum(daemon.cpu_times()[:2])
            time.sleep(20)
            print(f"| The idle daemon, {count} cameras | {(sum(daemon.cpu_times()[:2]) - used) / 20:.2%} of a core |")
            site.close()
    broker.stop()
    assert {reading["status"] for reading in site.readings()} == {"ok"}


def history(site, model):
    for name, years in (("a day", 1 / 366), ("ten years", 10)):
        site = Site(site.folder / name).configure({"full_at": 0.6}, model=model)
        write_years(site.load(), years)
        site.once()
        site.upload(f"{time.time():.0f}.jpg", picture(0, (1920, 1080)))
        timed(f"`run --once`, after {name}", site.once)
        for command in ("readings", "readings --format csv", "readings --format jsonl", "backup copy.db"):
            timed(f"`{command}`, {name}", partial(site.run, *command.split(), cwd=site.folder))
        url = f"{site.dashboard()}/sites/test/north"
        for page in (
            "",
            "/chart.json?range=year",
            "/chart.json?from=2010-01-01",
            "/reading.json",
            "/picture.jpg",
            "/days.csv",
            "/readings.csv",
        ):
            answers = [httpx2.get(url + page, timeout=60) for _ in range(1 if "csv" in page else 5)]
            took = 1000 * median(answer.elapsed.total_seconds() for answer in answers)
            print(f"| Camera page{page}, {name} | {took:.0f} ms, {answers[0].num_bytes_downloaded / 1000:.0f} KB |")
        site.close()


def archive(site, model, count=1000, size_wh=(1920, 1080)):
    """The rates of `import` and `remeasure` beside `analyze`, with their memory a third of the way and at the end."""
    originals = [site.upload(f"originals/{n}", picture(n, size_wh)) for n in range(250)]
    (folder := site.folder / "archive").mkdir()
    for n in range(count):
        os.link(originals[n % 250], folder / f"{1_600_000_000 + 900 * n}.jpg")
    for command, camera in (
        (["analyze", folder], {}),
        (["import", folder, "--time-format", "%s"], {}),
        (["remeasure"], {"barrier_reach": 0.05}),
    ):
        site.configure(camera, model=model)
        started, memory = time.perf_counter(), []
        with psutil.Popen(
            [*COMMAND, *command, "-c", site.config], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            while process.poll() is None:
                memory.append(process.memory_info().rss / 1e6)
                time.sleep(0.1)
        assert process.returncode == 0
        rate, used = count / (time.perf_counter() - started), f"{memory[len(memory) // 3]:.0f} to {max(memory):.0f} MB"
        print(f"| `{command[0]}`, {count} pictures of {size_wh[0]} px | {rate:.0f} a second, {used} |", flush=True)
    assert sum(bool(reading["remeasured_at"]) for reading in site.readings()) == count


def huge_archive(site, model):
    archive(site, model, 100_000, (256, 144))


def report(site, model):
    site.configure(*({"name": f"c{n}", "full_at": 0.6, "source": f"uploads/{n}"} for n in range(100)), model=model)
    write_years(site.load(), 0.18)
    month = f"{date.today().replace(day=1) - timedelta(1):%Y-%m}"  # noqa: DTZ011
    times = [f"{month}-{day:02} 12:00" for day in range(1, 28, 2)]
    rows = [f"{at},{500 + n},c{n}" for n in range(100) for at in times]
    (sheet := site.folder / "weights.csv").write_text("\n".join(["time,kg,camera", *rows]))
    timed(
        f"`extractions import`, {len(rows)} rows",
        lambda: interceptor("extractions", "import", sheet, "-c", site.config),
    )
    timed("`report`, a month of 100 cameras", lambda: site.run("report", "--month", month, "-o", site.folder))


def python(site, model):
    loaded = timed("`edge.load`", lambda: edge.load(model))
    for size_wh in ((1280, 720), (4000, 3000)):
        frames = [picture(n, size_wh) for n in range(20)]
        timed(
            f"`measure`, 20 pictures of {size_wh[0]} px", lambda frames=frames: [loaded.measure(own) for own in frames]
        )


def traffic(site, model):
    """MQTT bytes in both directions, without TCP's or TLS's own, for a day's 96 readings."""
    broker = Mosquitto(site.folder).start()
    for name, options in {
        "": {},
        ", Home Assistant": {"home_assistant": True},
        ", pictures": {"pictures": "readings"},
    }.items():
        with closing(Line(broker.port)) as line:
            site.configure({"full_at": 0.6}, model=model, mqtt={"url": line.url, **options})
            for _ in range(12):
                number = len(site.readings())
                site.upload(f"{1_750_000_000 + 900 * number}.jpg", picture(number, (1920, 1080), 0.1 + number / 50))
                site.once()
            print(f"| A box that sleeps{name} | {sum(line.passed) * 96 / 12 / 1000:.0f} KB a day |")
    broker.stop()


def video(site, model):
    """Ten seconds of H.264 at 25 frames a second, with a key frame every two, repeated for an hour."""
    short, hour = site.folder / "short.mp4", site.folder / "hour.mp4"
    with av.open(short, "w") as output:
        stream = output.add_stream("libx264", 25, {"g": "50", "preset": "veryfast"}, width=1280, height=720)
        for n in range(250):
            image = cv2.resize(river.draw_river(0.5, n // 5), (1280, 720))
            output.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        output.mux(stream.encode())
    with av.open(hour, "w") as output:
        for repeat in range(360):
            with av.open(short) as source:
                stream = output.streams[0] if repeat else output.add_stream_from_template(source.streams[0])
                for packet in (packet for packet in source.demux() if packet.size):
                    shift = round(10 * repeat / packet.time_base)
                    packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                    output.mux(packet)
    site.configure(model=model)
    assert len(timed("`analyze`, 250 frames of 720p video", lambda: site.analyze(short))) == 250
    assert len(timed("`analyze --every 1m`, an hour of it", lambda: site.analyze("--every", "1m", hour))) == 60


def labels(site, model):
    for count in (30, 3000):
        folder = site.folder / str(count)
        for n in range(count):
            write_labelme(folder / f"{n:04}", *labelled_river(n, 0.2 + n % 7 / 10))
        score = partial(interceptor, "bench", "accuracy", folder, "--model", model)
        timed(f"`bench accuracy`, {count} frames of 480 px", score)
        timed(f"`train --steps 20`, {count}", partial(interceptor, "train", folder, "--steps", 20, "-o", folder / "m"))


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (pictures, cameras, history, archive, report, python, traffic, video, labels)
    }
    usual = list(parts)
    parts["huge_archive"] = huge_archive
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", type=Path, help="A model of the drawn river. By default, one is trained.")
    parser.add_argument("--only", choices=parts, action="append")
    options = parser.parse_args()
    os.environ["PYTHONDONTWRITEBYTECODE"] = ""  # An installed package is compiled.
    with tempfile.TemporaryDirectory() as taught:
        model = (options.model or teach(Path(taught))).absolute()
        for title in options.only or usual:
            with tempfile.TemporaryDirectory() as scratch, closing(Site(Path(scratch))) as own:
                parts[title](own, model)
