import random
import time

import av
import numpy as np
import pytest

from edge.capture.decode import Frame, encode_jpeg
from edge.capture.shot import Shot
from edge.capture.video import video_frames
from edge.model_cache import ModelCache
from edge.pipeline import Pipeline
from edge.simulate import river
from edge.system.parallel import map_in_order
from tests.support.site import COLOUR_MODEL, river_jpeg


def test_turns_and_results_keep_their_order_up_to_a_failure():
    turns, results, pause = [], [], random.Random(0)

    def work(number, turn):
        time.sleep(pause.random() / 200)
        if number % 5:
            with turn:
                turns.append(number)
        return number

    def numbers():
        yield from range(60)
        raise OSError

    with pytest.raises(OSError):
        for result in map_in_order(work, numbers(), 4):
            results.append(result)
    assert (results, turns) == (list(range(60)), [n for n in range(60) if n % 5])


def test_many_frames_at_once_give_the_readings_of_one_at_a_time(site):
    config = site.configure(model={"path": COLOUR_MODEL, "threads": 4}).load()
    moved = encode_jpeg(np.roll(river.draw_river(0.5, 9), 90, 1), 92)
    pictures = [river_jpeg(1), river_jpeg(1), b"junk", river_jpeg(2), moved, *map(river_jpeg, range(3, 12))]
    shots, [camera] = [Shot(str(n), 0, True, data) for n, data in enumerate(pictures)], config.cameras
    alone, together = Pipeline(config), Pipeline(config, models=ModelCache(config, many=True))
    expected = [alone.read(camera, shot).reading for shot in shots]
    assert together.models.model(camera).workers == 4
    assert [outcome.reading for outcome in together.read_many(camera, shots)] == expected
    assert [reading.status for reading in expected[:5]] == ["ok", "frozen", "corrupt", "ok", "moved"]


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("b-frames.mp4", "libx264", {"g": "10", "bf": "3"}),
        ("open.mkv", "libx264", {"g": "10", "bf": "3", "x264-params": "open-gop=1:b-adapt=0"}),
        ("no-times.h264", "libx264", {"g": "10"}),
        ("stills.avi", "mpeg4", {"g": "1"}),
    ],
)
def test_thinning_a_video_gives_the_very_frames_of_decoding_it_all(tmp_path, name, codec, options):
    with av.open(tmp_path / name, "w") as output:
        stream = output.add_stream(codec, 10, options, width=96, height=64)
        for n in range(100):
            image = np.full((64, 96, 3), 100, np.uint8)
            image[20:40, n % 80 : n % 80 + 10] = 100 + n
            output.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="rgb24")))
        output.mux(stream.encode())
    every = list(video_frames(tmp_path / name, 0))
    assert (len(every), Frame.parse(every[0][1]).pixels().shape) == (100, (64, 96, 3))
    for step in (7, 19, 20, 33):
        assert list(video_frames(tmp_path / name, step * every[1][0])) == every[::step]
