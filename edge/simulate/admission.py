"""The simulated broker's login."""

from amqtt.plugins.base import BaseAuthPlugin
from amqtt.session import Session


class AdmitAll(BaseAuthPlugin):  # type: ignore[misc]
    """amqtt's own plugin for this forgets each session at once, which a real broker does not."""

    async def authenticate(self, *, session: Session) -> bool:
        return True
