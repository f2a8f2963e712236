"""Reading a TOML file into strict sections, with errors that name the key and the fix, and quote no secret."""

import difflib
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel, ConfigDict, PlainValidator, ValidationError, ValidationInfo, model_validator
from pydantic_core import ErrorDetails

from edge.errors import UserError

MAX_CONFIG_BYTES = 1_000_000


def parse_path(text: object, info: ValidationInfo) -> Path:
    if not isinstance(text, str) or not text.strip() or "\0" in text:
        raise ValueError("write a path in quotes")
    if "://" in text:
        raise ValueError("write a path on this computer, not a URL")
    folder: Path = (info.context or {})["folder"]
    try:
        return folder / Path(text).expanduser()
    except RuntimeError:
        raise ValueError('the name after "~" is not a user of this computer; write the whole path') from None


def _secret_path(text: object, info: ValidationInfo) -> Path:
    """Prefer systemd's copy: `LoadCredential=secrets:DIR` hands DIR/NAME over as `secrets_NAME`."""
    path = parse_path(text, info)
    if credentials := os.environ.get("CREDENTIALS_DIRECTORY"):
        copy = Path(credentials, f"{path.parent.name}_{path.name}")
        if copy.exists():
            return copy
    return path


def parse_timezone(text: object) -> ZoneInfo:
    try:
        return ZoneInfo(str(text))
    except ZoneInfoNotFoundError, ValueError, OSError:
        raise ValueError('use an IANA name, such as "Asia/Jakarta"') from None


FilePath = Annotated[Path, PlainValidator(parse_path)]
SecretPath = Annotated[Path, PlainValidator(_secret_path)]


def read_secret(path: Path, key: str = "password_file", what: str = "the password") -> str:
    try:
        return path.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "save it as UTF-8"
        # The path is not shown: it may be the secret itself, typed in the wrong place.
        raise UserError(f"cannot read {key}: {reason}. It names a file that holds {what}") from None


class Section(BaseModel):
    """A TOML table. It refuses unknown keys, and suggests the nearest known one."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            raise ValueError("write this as a table of keys")
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in (key for key in table if key not in known):
            close = difflib.get_close_matches(key, known, n=1)
            fix = f"did you mean {close[0]}?" if close else f"the keys here are {', '.join(known)}"
            raise ValueError(f"unknown key {key[:40]}; {fix}")
        return table


def load_file[AnySection: Section](section: type[AnySection], path: Path) -> AnySection:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_CONFIG_BYTES + 1)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}. `interceptor init` writes a config") from None
    return parse_file(section, data, path)


def parse_file[AnySection: Section](section: type[AnySection], data: bytes, path: Path) -> AnySection:
    if len(data) > MAX_CONFIG_BYTES:
        raise UserError(f"{path} is over 1 MB, the limit for a config file")
    try:
        return validate(section, parse_toml(data.decode("utf-8-sig")), path.absolute().parent)
    except UnicodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML: {error}") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def parse_toml(text: str) -> dict[str, Any]:
    """TOML 1.1, in which an inline table may span lines. tomllib is much quicker, but reads only 1.0 before 3.15."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        import tomlkit

        try:
            return tomlkit.parse(text).unwrap()
        except tomlkit.exceptions.TOMLKitError:
            raise error from None  # tomlkit's own message can quote the file.


def validate[AnySection: Section](
    section: type[AnySection], table: dict[str, Any], folder: Path = Path()
) -> AnySection:
    """Relative paths start at `folder`."""
    try:
        return section.model_validate(table, context={"folder": folder})
    except ValidationError as error:
        raise UserError("\n  ".join(map(_describe, error.errors(include_input=False)))) from None


def _describe(problem: ErrorDetails) -> str:
    key = "".join(f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in problem["loc"])
    message = "this key is missing; add it" if problem["type"] == "missing" else problem["msg"]
    return f"{key.lstrip('.')}: {message.removeprefix('Value error, ')}".removeprefix(": ")
