"""The config file: every key, and its default."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import permutations
from pathlib import Path
from typing import Annotated, Literal
from zoneinfo import ZoneInfo

import tzlocal
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    ValidationInfo,
    field_validator,
    model_validator,
)

from edge.config.addresses import Address
from edge.config.section import FilePath, SecretPath, Section, load_file, parse_path, parse_timezone, read_secret
from edge.config.targets import Targets
from edge.config.time_format import TimeFormat, parse_time_source
from edge.config.units import DAY, Endpoint, Hours, parse_duration, parse_size
from edge.errors import UserError
from edge.measure.geometry import DEFAULT_REACH, BarrierRule, Geometry, Point, Points
from edge.measure.ground import metres_from_degrees
from edge.reading import NAME

_MIN_PASSWORD_LENGTH = 8
VIEW_KEYS = ("roi", "barrier", "upstream", "barrier_rule", "barrier_reach", "ground_points", "full_at")
"""A running daemon takes up changes to these. All other keys are read at start."""

Device = Literal["auto", "tensorrt", "cuda", "cpu"]


def _name(text: str) -> str:
    if not re.fullmatch(NAME, text):
        raise ValueError('use 1 to 64 of the letters a to z, digits, "-" and "_"')
    return text


def _source(text: object, info: ValidationInfo) -> Address | Path:
    if isinstance(text, str) and (":/" in text or re.search(r":.*@", text)):
        return Address.parse(text, ("rtsp", "rtsps", "http", "https"))
    return parse_path(text, info)


def _point(value: object) -> Point:
    match value:
        case [int() | float() as x, int() | float() as y] if 0 <= x <= 1 and 0 <= y <= 1:
            return float(x), float(y)
    raise ValueError("a point is [x, y], each from 0 to 1: divide pixels by the frame's width and height")


def _points_or(word: str, least: int) -> PlainValidator:
    def validate(value: object) -> Points | str:
        if value == word:
            return word
        if not isinstance(value, list | tuple) or not least <= len(value) <= 500:
            raise ValueError(f'write a list of {least} to 500 [x, y] points, or "{word}"')
        return tuple(map(_point, value))

    return PlainValidator(validate)


def _topic_prefix(text: str) -> str:
    if not re.fullmatch(r"[\w.-]+(/[\w.-]+)*", text):
        raise ValueError('use letters, digits, ".", "-" and "_", with "/" between levels')
    return text


def _client_id(text: str) -> str:
    if not re.fullmatch(r"[\w.:@/-]{1,128}", text, re.ASCII):
        raise ValueError("use 1 to 128 letters, digits, and the signs . : @ / - _")
    return text


def _plain_topic(text: str) -> str:
    if not re.fullmatch(r"[^#+\x00-\x1f\x7f]{1,200}", text):
        raise ValueError('write one topic, with no "#" or "+"')
    return text


Name = Annotated[str, AfterValidator(_name)]
Seconds = Annotated[float, BeforeValidator(parse_duration)]
ImagePoint = Annotated[Point, PlainValidator(_point)]


class Login(Section):
    """The keys that a camera and the broker share."""

    username: str | None = None
    password_file: SecretPath | None = None
    ca_file: SecretPath | None = None

    def log_in(self, address: Address) -> Address:
        """The address with this section's credentials, which win over any in the URL."""
        username = self.username or address.username
        password = address.password
        if self.password_file:
            if not username:
                raise UserError(f"password_file for {address} needs a username beside it")
            password = read_secret(self.password_file)
        return replace(address, username=username, password=password)


class ModelConfig(Section):
    """`[model]`, or a camera's own `model`."""

    path: FilePath | None = None
    device: Device = "auto"
    variant: Literal["auto", "fp32", "fp16", "int8"] = "auto"
    threads: int | None = Field(None, ge=1, le=256)


class MqttConfig(Login):
    """`[mqtt]`: the broker, and what is sent to it."""

    url: Annotated[Address, PlainValidator(lambda url: Address.parse(url, ("mqtt", "mqtts", "ws", "wss")))]
    cert_file: SecretPath | None = None
    key_file: SecretPath | None = None
    topic_prefix: Annotated[str, AfterValidator(_topic_prefix)] = "interceptor"
    protocol: Annotated[Literal["5", "3.1.1"], BeforeValidator(str)] = "5"
    client_id: Annotated[str, AfterValidator(_client_id)] | None = None
    home_assistant: bool = False
    pictures: Literal["never", "events", "readings"] = "never"

    @property
    def tls(self) -> bool:
        return self.url.scheme in ("mqtts", "wss")

    @model_validator(mode="after")
    def _certificates_need_tls(self) -> MqttConfig:
        if (self.ca_file or self.cert_file) and not self.tls:
            raise ValueError("ca_file and cert_file need an mqtts:// or wss:// url")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        return self


class StorageConfig(Section):
    """`[storage]`: how long pictures are kept."""

    keep_pictures: Seconds = 30 * DAY
    min_free: Annotated[int, BeforeValidator(parse_size)] = 500 * 10**6


class DashboardConfig(Section):
    """`[dashboard]`: where it listens, and its password."""

    listen: Annotated[Endpoint | None, PlainValidator(Endpoint.parse)] = Endpoint("127.0.0.1", 8080)
    password_file: SecretPath | None = None

    @model_validator(mode="after")
    def _others_need_a_password(self) -> DashboardConfig:
        if self.listen and not self.listen.loopback and not self.password_file:
            raise ValueError("others can reach an address that is not loopback, so it needs a password_file")
        return self

    def password(self) -> str | None:
        password = read_secret(self.password_file) if self.password_file else None
        if password is not None and len(password) < _MIN_PASSWORD_LENGTH:
            raise UserError(f"the dashboard's password needs {_MIN_PASSWORD_LENGTH} characters or more")
        return password


class LevelConfig(Section):
    """A camera's `level`: the gauge that corrects its square metres. Heights are in metres."""

    topic: Annotated[str, AfterValidator(_plain_topic)]
    camera_height: float = Field(gt=0)
    at_survey: float = 0.0
    max_age: Seconds = 3600.0


class GroundPoint(Section):
    """One place on the water: in the picture, and in metres or as latitude and longitude."""

    image: ImagePoint
    metres: tuple[float, float] | None = None
    degrees: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _one_position(self) -> GroundPoint:
        if (self.metres is None) == (self.degrees is None):
            raise ValueError("give either metres = [x, y] or degrees = [latitude, longitude]")
        if self.degrees and not (abs(self.degrees[0]) < 90 and abs(self.degrees[1]) <= 180):
            raise ValueError("latitude comes first, from -90 to 90, and then longitude, from -180 to 180")
        return self


def _in_metres(points: Sequence[GroundPoint]) -> tuple[tuple[Point, Point], ...]:
    metres = [point.metres for point in points if point.metres]
    degrees = [point.degrees for point in points if point.degrees]
    if metres and degrees:
        raise ValueError("give all ground_points in metres, or all in degrees")
    return tuple(zip((point.image for point in points), metres or metres_from_degrees(degrees), strict=True))


class CameraConfig(Login):
    """One `[[camera]]`: its source, its schedule, and what to measure in its view."""

    name: Name
    source: Annotated[Address | Path, PlainValidator(_source)]
    every: Seconds = 900.0
    timeout: Seconds = 20.0
    active_hours: Annotated[Hours, PlainValidator(Hours.parse)] | None = None
    timezone: Annotated[ZoneInfo, PlainValidator(parse_timezone)] = Field(default_factory=tzlocal.get_localzone)
    time_format: Annotated[TimeFormat | Literal["exif", "arrival"], PlainValidator(parse_time_source)] | None = None
    keep_uploads: Seconds | None = None
    model: ModelConfig = ModelConfig.model_construct()
    roi: Annotated[Points | Literal["all"], _points_or("all", 3)] | None = None
    barrier: Annotated[Points | Literal["none"], _points_or("none", 2)] | None = None
    upstream: ImagePoint | None = None
    barrier_rule: BarrierRule = "side"
    barrier_reach: float = Field(DEFAULT_REACH, ge=0, le=0.25)
    ground_points: Annotated[tuple[GroundPoint, ...], Field(min_length=4, max_length=500)] | None = None
    level: LevelConfig | None = None
    full_at: float | None = Field(None, gt=0, le=1)

    @field_validator("model", mode="before")
    @classmethod
    def _bare_path(cls, value: object) -> object:
        return {"path": value} if isinstance(value, str) else value

    @field_validator("every", "timeout")
    @classmethod
    def _between_a_second_and_a_day(cls, seconds: float) -> float:
        if not 1 <= seconds <= DAY:
            raise ValueError('use a time from "1s" to "1d"')
        return seconds

    @model_validator(mode="after")
    def _consistent(self) -> CameraConfig:
        if self.keep_uploads is not None and not self.drop_folder:
            raise ValueError("keep_uploads applies only to a drop folder; remove it")
        _ = self.geometry  # Raises for a line that does not split the region.
        return self

    @property
    def is_usb(self) -> bool:
        return isinstance(self.source, Path) and str(self.source).startswith(("/dev/video", "/dev/v4l/"))

    @property
    def drop_folder(self) -> Path | None:
        return self.source if isinstance(self.source, Path) and not self.is_usb else None

    @property
    def source_name(self) -> str:
        """For messages. A path that does not exist is not shown, as it may be a mistyped URL with a password."""
        if isinstance(self.source, Address) or self.source.exists():
            return str(self.source)
        return "the USB camera" if self.is_usb else "the drop folder"

    def with_view_of(self, other: CameraConfig) -> CameraConfig:
        """This camera, with the other's VIEW_KEYS."""
        keys = {key: getattr(other if key in VIEW_KEYS else self, key) for key in CameraConfig.model_fields}
        return CameraConfig.model_construct(**keys)

    @cached_property
    def geometry(self) -> Geometry | None:
        if self.roi is None or self.barrier is None:
            return None
        return Geometry(
            None if self.roi == "all" else self.roi,
            None if self.barrier == "none" else self.barrier,
            self.upstream,
            self.barrier_rule,
            self.barrier_reach,
            _in_metres(self.ground_points) if self.ground_points else None,
        )


class Config(Section):
    """The whole file: one site and its cameras."""

    site: Name
    data_dir: FilePath = Field("data", validate_default=True)
    model: ModelConfig = ModelConfig.model_construct()
    mqtt: MqttConfig | None = None
    storage: StorageConfig = StorageConfig.model_construct()
    dashboard: DashboardConfig = DashboardConfig.model_construct()
    notify: Targets = ()
    cameras: tuple[CameraConfig, ...] = Field(alias="camera")

    @field_validator("cameras", mode="before")
    @classmethod
    def _list_of_tables(cls, value: object) -> object:
        if not isinstance(value, list) or not value:
            raise ValueError("start each camera with [[camera]], in double brackets")
        return value

    @model_validator(mode="after")
    def _cameras_are_distinct(self) -> Config:
        names = [camera.name for camera in self.cameras]
        if repeated := next((name for name in names if names.count(name) > 1), None):
            raise ValueError(f"two cameras have the name {repeated}; give each its own")
        if not self.mqtt and any(camera.level for camera in self.cameras):
            raise ValueError("a camera's level comes over MQTT, so it needs an [mqtt] table")
        folders = [(camera, camera.drop_folder.resolve()) for camera in self.cameras if camera.drop_folder]
        for camera, folder in folders:
            if (self.data_dir / "pictures").resolve().is_relative_to(folder):
                raise ValueError(f"data_dir is inside the drop folder of {camera.name}; move one of them")
        for (camera, outer), (other, inner) in permutations(folders, 2):
            if camera.keep_uploads is not None and (inner.is_relative_to(outer) or inner in outer.parents):
                raise ValueError(f"keep_uploads of {camera.name} would delete uploads of {other.name}")
        return self

    def model_for(self, camera: CameraConfig) -> ModelConfig:
        """The `[model]` table, overridden by whatever the camera names itself."""
        own = {key: getattr(camera.model, key) for key in camera.model.model_fields_set}
        return self.model.model_copy(update=own)

    def lacking(self, camera: CameraConfig) -> list[str]:
        """What keeps a camera `unconfigured`."""
        needed = {"a model": self.model_for(camera).path, "roi": camera.roi, "barrier": camera.barrier}
        return [name for name, value in needed.items() if value is None]

    def camera(self, name: str | None) -> CameraConfig:
        """The named camera, or the only one."""
        matches = [camera for camera in self.cameras if name in (None, camera.name)]
        if len(matches) != 1:
            raise UserError(f"choose a camera with --camera: {', '.join(c.name for c in self.cameras)}")
        return matches[0]


def load_config(path: Path) -> Config:
    return load_file(Config, path)
