"""The one kind of error that users see as a plain message."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class UserError(Exception):
    """A mistake that the user can fix. Its message names the cause, and holds no secret."""


def explain(error: ValidationError) -> str:
    """Name the first few wrong keys of a validated document, without quoting their values."""
    problems = error.errors(include_input=False)[:3]
    return "; ".join(f"{'.'.join(map(str, p['loc']))}: {p['msg']}".removeprefix(": ") for p in problems)
