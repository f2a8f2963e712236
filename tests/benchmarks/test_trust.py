import json
import os

from tests.support.site import interceptor


def test_the_drawn_river_is_scored_both_ways(tmp_path):
    environment = {key: value for key, value in os.environ.items() if key != "INTERCEPTOR_REAL_DATA"}
    output = interceptor("bench", "trust", "--frames", "1", "--json", tmp_path / "trials.json", env=environment).stdout
    trials = json.loads((tmp_path / "trials.json").read_text())
    [fog] = [trial for trial in trials if trial["kind"] == "fog"]
    assert fog["status"] != "ok"
    assert abs(fog["coverage"] - fog["right"]) > 0.05
    assert {trial["status"] for trial in trials if trial["group"] == "good"} == {"ok"}
    assert "DRAWN" in output
    assert "0 of 12 (0.0%)" in output
