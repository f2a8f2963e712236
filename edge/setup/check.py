"""Trying each part of a site before it is left alone. Nothing is stored, so the daemon can be running."""

import os
import time
import uuid
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import Literal, NamedTuple

from edge.capture.current import current_shot
from edge.capture.decode import encode_jpeg
from edge.capture.timestamps import EARLIEST, FileShot, claimed_time
from edge.config.schema import CameraConfig, Config
from edge.errors import UserError
from edge.measure.overlay import LEGEND
from edge.pipeline import Outcome, Pipeline
from edge.publish.apprise import connect
from edge.publish.connection import Ack, Broker, MqttConnection, MqttError
from edge.reading import format_time
from edge.segment import gpu
from edge.segment.model import CPU_ONLY
from edge.segment.runtime import unavailable
from edge.setup.recognition import sight_problems
from edge.store.database import DATABASE, read_only
from edge.store.outbox import backlog
from edge.store.pictures import free_bytes
from edge.system.clock import AHEAD_SECONDS, Clock, has_time_service, kernel_synchronised

_LEAST_BOOM = 0.2
_ECHO_SECONDS = 5


class Finding(NamedTuple):
    """One line of what `check` prints."""

    severity: Literal["ok", "warn", "FAIL"]
    subject: str
    text: str


def examine(config: Config, pictures: Path) -> Iterator[Finding]:
    yield Finding("ok", "config", f"site {config.site}, cameras {', '.join(c.name for c in config.cameras)}")
    yield _storage(config)
    yield _clock()
    yield from _dashboard(config)
    yield from _targets(config)
    for pair in gpu.clashing_wheels():
        yield Finding("FAIL", "install", f"{pair} clash; uninstall both, then install the second")
    pipeline = Pipeline(config, ())
    for camera in config.cameras:
        for severity, subject, text in _camera(config, camera, pipeline, pictures):
            yield Finding(severity, f"{camera.name} {subject}", text)
    try:
        yield _broker(config)
    except (MqttError, UserError) as error:
        yield Finding("FAIL", "broker", str(error))


def _storage(config: Config) -> Finding:
    folder = config.data_dir
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        return Finding("FAIL", "data_dir", f"cannot write to {nearest}; run as the daemon's user")
    free = free_bytes(nearest)
    unsent = 0
    if (folder / DATABASE).exists():
        try:
            with read_only(folder, "0002") as db:
                unsent = backlog(db)
        except UserError as error:
            return Finding("FAIL", "data_dir", str(error))
    if free < config.storage.min_free:
        return Finding("warn", "data_dir", f"{free // 10**6} MB free is under min_free, so no picture is kept")
    return Finding("ok", "data_dir", f"{folder}: {free / 1e9:.1f} GB free, {unsent} readings unsent")


def _dashboard(config: Config) -> Iterator[Finding]:
    if endpoint := config.dashboard.listen:
        try:
            guarded = "with a password" if config.dashboard.password() else "for this box alone"
            yield Finding("ok", "dashboard", f"http://{endpoint}/, {guarded}")
        except UserError as error:
            yield Finding("FAIL", "dashboard", str(error))


def _targets(config: Config) -> Iterator[Finding]:
    for number, target in enumerate(config.notify, 1):
        try:
            yield Finding(
                "ok", f"notify[{number}]", f"{connect(target)[0].service_name}; `interceptor notify --test` sends to it"
            )
        except UserError as error:
            yield Finding("FAIL", f"notify[{number}]", str(error))


def _clock() -> Finding:
    now = Clock().now()
    if kernel_synchronised() and now.sure:
        return Finding("ok", "clock", f"{format_time(now.wall)}, synchronised")
    fix = "wait for it, or check the link" if has_time_service() else "enable systemd-timesyncd or chrony"
    return Finding("warn", "clock", f"{format_time(now.wall)} is not synchronised; {fix}")


def _camera(config: Config, camera: CameraConfig, pipeline: Pipeline, pictures: Path) -> Iterator[Finding]:
    try:
        if lacking := config.lacking(camera):
            yield Finding("warn", "model", f"unconfigured: it only keeps pictures until it has {', '.join(lacking)}")
        else:
            yield from _device(config, camera, pipeline)
    except UserError as error:
        yield Finding("FAIL", "model", str(error))
        camera = camera.model_copy(update={"roi": None})  # The camera can be tried all the same.
    if plane := camera.geometry.plane if camera.geometry else None:
        fit = (
            "four always fit, so add a fifth to test them"
            if plane.error_m is None
            else f"fit within {plane.error_m:.2f} m"
        )
        yield Finding("ok", "ground_points", fit)
    shot = current_shot(config.site, camera)
    outcome = pipeline.read(camera, shot, water=True) if shot else None
    if not config.lacking(camera):
        problems = sight_problems(pipeline.models.model(camera), outcome)
        yield from (Finding(severity, "model", text) for severity, text in problems)
    if shot is None or outcome is None:
        yield Finding("warn", "camera", f"{camera.source_name} holds no pictures yet; make the camera upload one")
        return
    if isinstance(shot, FileShot) and shot.time_doubt:
        yield Finding("warn", "time", f"time_sure is false, because {shot.time_doubt}")
    elif shot.file and camera.drop_folder and (path := camera.drop_folder / shot.file).exists():
        yield _upload_time(camera, shot.file, shot.data, path.stat().st_mtime)
    yield from _picture(outcome, pictures / f"{camera.name}.jpg")


def _device(config: Config, camera: CameraConfig, pipeline: Pipeline) -> Iterator[Finding]:
    model = pipeline.models.model(camera)
    yield Finding("ok", "model", f"{model.name}, {model.variant} on {model.device}")
    yield from (Finding("warn", "model", warning) for warning in model.warnings)
    could_use_gpu = config.model_for(camera).device == "auto" and model.segmenter.manifest.kind not in CPU_ONLY
    if model.device == "cpu" and could_use_gpu and gpu.gpu_is_fitted():
        reason = unavailable("cuda") or "see the warnings above"
        yield Finding("FAIL", "device", f'the GPU is unused: {reason}. To use the CPU, set device = "cpu"')


def _upload_time(camera: CameraConfig, path: str, data: bytes, arrived: float) -> Finding:
    claimed = claimed_time(camera, path, data, arrived).taken
    if claimed is None:
        return Finding("warn", "time", "uploads have no time in their names or EXIF, so arrival time is used")
    if claimed < EARLIEST:
        return Finding("warn", "time", "the camera's clock has reset, so arrival time is used; set it")
    if abs(arrived - claimed) <= AHEAD_SECONDS:
        return Finding("ok", "time", f"the newest upload was taken at {format_time(claimed)}")
    gap = f"{abs(arrived - claimed) / 3600:.1f} h {'before' if claimed < arrived else 'after'} it arrived"
    fix = f"check timezone ({camera.timezone}) and the camera's clock"
    if zone := _zone_that_fits(camera, claimed, arrived):
        fix = f"the camera seems to keep {zone}, but timezone is {camera.timezone}; set timezone, or the camera's clock"
    return Finding("warn", "time", f"the newest upload is dated {format_time(claimed)}, {gap}; {fix}")


def _zone_that_fits(camera: CameraConfig, claimed: float, arrived: float) -> str | None:
    """The offset from UTC by which the upload would have been taken just before it arrived."""
    assumed = datetime.fromtimestamp(claimed, camera.timezone).utcoffset() or timedelta()
    quarters = round((assumed.total_seconds() + claimed - arrived) / 900)
    return str(timezone(timedelta(minutes=15 * quarters))) if -48 <= quarters <= 56 else None


def _picture(outcome: Outcome, path: Path) -> Iterator[Finding]:
    reading, measurement = outcome.reading, outcome.measurement
    if reading.status not in ("ok", "unconfigured", "unfamiliar"):
        yield Finding("warn" if reading.status == "dark" else "FAIL", "camera", f"{reading.status}: {reading.detail}")
    picture, legend = outcome.jpeg(), "as the camera gave it"
    if measurement or outcome.doubted:
        picture, legend = encode_jpeg(outcome.overlay()), LEGEND
    if measurement:
        yield Finding("ok", "camera", f"{reading.width}x{reading.height}, coverage {measurement.coverage:.1%}")
        if reading.barrier_visible is not None and reading.barrier_visible < _LEAST_BOOM:
            seen = f"{reading.barrier_visible:.0%}"
            yield Finding("warn", "barrier", f"a boom shows along only {seen} of the line; check the line")
    if picture:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(picture)
            yield Finding("ok", "picture", f"saved {path} ({legend})")
        except OSError as error:
            yield Finding("warn", "picture", f"cannot save {path}: {error.strerror}; use --overlays")


def _broker(config: Config) -> Finding:
    if not config.mqtt:
        return Finding("warn", "broker", "there is no [mqtt] table, so readings are stored but not sent")
    token, topic = uuid.uuid4().hex[:12], f"{config.mqtt.topic_prefix}/{config.site}/check"
    connection = MqttConnection(
        Broker(config.mqtt), f"{config.mqtt.client_id}-check" if config.mqtt.client_id else f"interceptor-check-{token}"
    )
    try:
        connection.subscribe(topic)
        started = time.monotonic()
        connection.publish(topic, f'{{"check":"{token}"}}')
        while time.monotonic() - started < _ECHO_SECONDS:
            for event in connection.poll(0.2):
                if isinstance(event, Ack) and not event.accepted:
                    return Finding("FAIL", "broker", f"it denies {topic}: {event.reason}; fix its ACL")
                if not isinstance(event, Ack) and token.encode() in event.payload:
                    took = f"{(time.monotonic() - started) * 1000:.0f} ms"
                    return Finding("ok", "broker", f"{config.mqtt.url}: round trip in {took}")
    finally:
        connection.close()
    return Finding("FAIL", "broker", f"a message on {topic} did not come back; its ACL must allow read and write")
