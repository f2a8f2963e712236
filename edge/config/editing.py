"""Changing a camera's keys in the config file, and leaving all else as the user wrote it."""

import codecs
import os
import re
import shutil
import threading
import tomllib
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import Item, Table

from edge.config.schema import CameraConfig, Config
from edge.config.section import parse_file, parse_toml
from edge.errors import UserError
from edge.system.files import replacing

_LINE_CHARACTERS = 100
_saving = threading.Lock()


def save_camera(path: Path, name: str, decide: Callable[[CameraConfig], dict[str, Any]]) -> None:
    """`decide` is given the camera as the file has it now, and returns the changes. A value of None removes its key.

    Raises UserError, and then the file is as it was.
    """
    target = path.resolve()
    try:
        with _saving:
            old = target.read_bytes()
            saved = next((camera for camera in parse_file(Config, old, path).cameras if camera.name == name), None)
            if saved is None:
                raise UserError(f"{name} is no longer in the config file")
            changes = decide(saved)
            new = _edited(old.decode("utf-8-sig").replace("\r\n", "\n"), name, changes)
            data = (new.replace("\n", "\r\n") if b"\r\n" in old else new).encode()
            data = codecs.BOM_UTF8 + data if old.startswith(codecs.BOM_UTF8) else data
            parse_file(Config, data, path)
            with replacing(target) as scratch:
                scratch.write_bytes(data)
                shutil.copymode(target, scratch)
                with suppress(PermissionError):  # Only root may give a file away.
                    os.chown(scratch, target.stat().st_uid, target.stat().st_gid)
    except OSError as error:
        fix = "the dashboard's user must own the file, and be able to write in its folder"
        raise UserError(f"cannot save {target}: {error.strerror}; {fix}") from None


def _edited(text: str, name: str, changes: dict[str, Any]) -> str:
    document = tomlkit.parse(text)
    expected = parse_toml(text)
    index = [camera["name"] for camera in expected["camera"]].index(name)
    table: Any = document["camera"][index]
    camera = expected["camera"][index]
    try:
        for key, value in changes.items():
            if value is None:
                table.pop(key, None)
                camera.pop(key, None)
            elif value != camera.get(key):
                table[key] = _item(value)
                camera[key] = value
        # A replaced list takes the comments inside it along, so they move to the end of the camera's keys.
        for comment in (_comments(text) - _comments(tomlkit.dumps(document))).elements():
            if isinstance(table, Table):
                table.add(tomlkit.comment(comment))
        edited = tomlkit.dumps(document)
        intact = parse_toml(edited) == expected and not _comments(text) - _comments(edited)
    except TOMLKitError, tomllib.TOMLDecodeError, TypeError, ValueError:
        intact = False
    if not intact:
        raise UserError("this cannot be saved without disturbing the rest of the config; edit the file by hand")
    return edited


def _comments(text: str) -> Counter[str]:
    return Counter(comment.strip() for comment in re.findall(r"#(.*)", text))


def _item(value: Any) -> Item:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_item, value))
        return array.multiline(len(array.as_string()) > _LINE_CHARACTERS)
    item: Item = tomlkit.item(value)
    return item
