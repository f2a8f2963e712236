import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.config.addresses import Address
from edge.config.schema import load_config
from edge.config.units import Hours, parse_duration, parse_size
from edge.errors import UserError
from tests.support.servers import ENCODED_PASSWORD, PASSWORD


@pytest.mark.parametrize(
    ("camera", "words"),
    [
        ({"evrey": "1m"}, ["camera[1]", "evrey", "did you mean every"]),
        ({"every": 15}, ["camera[1].every", '"15m"']),
        ({"every": "0.5s"}, ["every", '"1s"']),
        ({"name": "a/b"}, ["name", "letters"]),
        ({"source": None}, ["source", "missing"]),
        ({"source": "ftp://camera/x"}, ["source", "rtsp://"]),
        ({"timezone": "Mars/Olympus"}, ["timezone", "IANA"]),
        ({"active_hours": "6-19"}, ["active_hours", "06:00"]),
        ({"roi": [[0, 0], [640, 0], [640, 480]]}, ["roi", "0 to 1"]),
        ({"roi": [[0, 0], [1, 1], [1, 0], [0, 1]]}, ["roi", "crosses itself"]),
        ({"barrier": [[0, 0.05], [1, 0.05]]}, ["barrier", "does not cross"]),
        ({"barrier": [[0.5, 0.5], [0.5, 0.5]]}, ["barrier", "different points"]),
        ({"upstream": None}, ["upstream"]),
        ({"upstream": [0.5, 0.77]}, ["upstream", "on the barrier"]),
        ({"upstream": [0.01, 0.01]}, ["upstream", "outside roi"]),
        ({"full_at": 60}, ["full_at", "1"]),
        ({"source": "/dev/video0", "keep_uploads": "1d"}, ["keep_uploads", "drop folder"]),
        ({"source": "."}, ["data_dir", "inside the drop folder"]),
    ],
)
def test_a_wrong_camera_names_the_key_and_the_fix(site, camera, words):
    with pytest.raises(UserError) as error:
        site.configure(camera).load()
    assert all(word in str(error.value) for word in words), error.value


def test_two_cameras_cannot_share_a_name(site):
    with pytest.raises(UserError, match="two cameras"):
        site.configure({}, {}).load()


def test_a_camera_cannot_delete_another_cameras_uploads(site):
    with pytest.raises(UserError, match="would delete"):
        site.configure({"keep_uploads": "1d"}, {"name": "south", "source": "uploads/south"}).load()


@pytest.mark.parametrize(
    "source", [f"rtsp://u:{PASSWORD}@cam/x", "rtsp://u:123#s3cr@cam/x", "rtps://u:s3cr@cam", "u:s3cr@cam/x"]
)
def test_a_bad_url_is_refused_without_being_quoted(site, source):
    with pytest.raises(UserError) as error:
        site.configure({"source": source}).load()
    assert "s3cr" not in str(error.value)


def test_credentials_in_a_url_are_used_but_never_shown(site):
    config = site.configure({"source": f"rtsp://u:{ENCODED_PASSWORD}@cam:554/x?pwd=s3cr"}).load()
    assert config.cameras[0].source.password == PASSWORD
    assert "s3cr" not in f"{config!r} {config.cameras[0].source}"


def test_paths_start_at_the_file_and_a_camera_overrides_the_model(site):
    config = site.configure({"model": "own.model"}, model={"path": "all.model", "device": "cpu"}).load()
    chosen = config.model_for(config.cameras[0])
    assert (chosen.path, chosen.device) == (site.folder / "own.model", "cpu")
    assert config.data_dir == site.data


def test_a_password_comes_from_systemds_credentials(site, tmp_path, monkeypatch):
    (tmp_path / "secrets_north").write_text("from systemd\r\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    login = {"source": "http://cam/x", "username": "u", "password_file": "secrets/north"}
    camera = site.configure(login).load().cameras[0]
    assert camera.log_in(camera.source).password == "from systemd"


def test_a_file_from_notepad_reads_the_same(site):
    clean = site.load()
    site.config.write_bytes(site.config.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    assert site.load() == clean


def test_an_inline_table_may_span_lines(site):
    site.config.write_text(site.config.read_text() + 'model = {\n  path = "own.model",\n}\n')
    assert site.load().cameras[0].model.path.name == "own.model"


@pytest.mark.parametrize(
    ("data", "words"),
    [('site = "a"'.encode("utf-16"), "UTF-8"), (b"site = ", "TOML"), (b"#" * 2_000_000, "limit")],
    ids=["utf-16", "syntax", "huge"],
)
def test_an_unreadable_file_says_why(site, data, words):
    site.config.write_bytes(data)
    with pytest.raises(UserError, match=words):
        load_config(site.config)


def test_units():
    assert [parse_duration(text) for text in ("1s", "15m", "1h30m", "0.5d")] == [1, 900, 5400, 43200]
    assert parse_size("1.5 gb") == 1_500_000_000


@given(st.text("0123456789:.-smhdGBM /@#rtp[]", max_size=24))
def test_parsers_accept_or_refuse_but_never_crash(text):
    for parse in (parse_duration, parse_size, Hours.parse, lambda t: Address.parse(f"rtsp://{t}", ["rtsp"])):
        try:
            assert parse(text) is not None
        except ValueError as error:
            assert len(text) < 8 or text not in str(error)
