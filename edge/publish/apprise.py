"""One message to one target, through Apprise, which is imported only when there is something to send."""

import logging
from dataclasses import dataclass
from typing import Any

from edge.config.targets import Target
from edge.errors import UserError

_TIMEOUT_SECONDS = 60


@dataclass(frozen=True)
class Message:
    """Plain text. Some services drop the title, so the body says all."""

    title: str
    body: str
    jpeg: bytes | None = None


def connect(target: Target) -> Any:
    """Nothing is sent. Raises UserError for a URL that Apprise does not know."""
    import apprise

    logging.getLogger("apprise").setLevel(logging.CRITICAL + 1)  # Its errors quote the URL.
    services = apprise.Apprise()
    if not services.add(target.read_url()):
        raise UserError("Apprise does not understand its URL; see docs/crew.md for examples")
    return services


def send(target: Target, message: Message) -> None:
    """Raises UserError, whose text holds no part of the URL."""
    from apprise import NotifyFormat
    from apprise.attachment.memory import AttachMemory

    services = connect(target)
    takes_pictures = message.jpeg and any(service.attachment_support for service in services)
    picture = AttachMemory(message.jpeg, "barrier.jpg", "image/jpeg") if takes_pictures else None
    if not services.notify(
        message.body, message.title, body_format=NotifyFormat.TEXT, attach=picture, timeout=_TIMEOUT_SECONDS
    ):
        raise UserError(
            f"{services[0].service_name} did not answer, or refused the message; check the link and the URL"
        )
