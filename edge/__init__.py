"""What runs on the box: capture, segment, measure, store and publish. It never imports torch.

From Python, `edge.load(path).measure(picture)` measures one picture.
"""

from typing import TYPE_CHECKING

from edge.errors import UserError

if TYPE_CHECKING:
    from edge.api import LoadedModel, Result, load

__version__ = "0.1.0"
__all__ = ["LoadedModel", "Result", "UserError", "load"]


def __getattr__(name: str) -> object:
    """The pipeline is imported on first use, so that a command which needs none starts at once."""
    if name not in __all__:
        raise AttributeError(f"module 'edge' has no attribute {name!r}")
    from edge import api

    return getattr(api, name)
