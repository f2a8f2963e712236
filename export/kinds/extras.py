"""What a command needs beyond the base install: libraries, and pretrained weights."""

from collections.abc import Iterator
from contextlib import contextmanager

from edge.errors import UserError


class WeightsUnavailable(UserError):
    """They cannot be had here. `bench paper` goes on without that model."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise UserError(
            f"this command needs {error.name}, which comes with the extra interceptor-monitor[{extra}]. "
            f'In a clone of the project, run: pip install ".[{extra}]"'
        ) from None
