"""What is known of each drop folder and its files, so that a restart reads none of them again."""

import os
from dataclasses import asdict

from sqlalchemy import Connection, bindparam, select

from edge.capture.dropfolder import Upload
from edge.store.schema import uploads


def known(db: Connection, camera: str) -> dict[str, Upload]:
    rows = db.execute(select(uploads).where(uploads.c.camera == camera))
    return {(path := os.fsdecode(row[1])): Upload(path, *row[2:]) for row in rows}


def note(db: Connection, camera: str, changed: list[Upload]) -> None:
    if changed:
        rows = [{**asdict(upload), "camera": camera, "path": os.fsencode(upload.path)} for upload in changed]
        db.execute(uploads.insert().prefix_with("OR REPLACE"), rows)


def forget(db: Connection, camera: str, paths: list[str]) -> None:
    if paths:
        query = uploads.delete().where(uploads.c.camera == camera, uploads.c.path == bindparam("name"))
        db.execute(query, [{"name": os.fsencode(path)} for path in paths])
