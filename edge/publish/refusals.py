"""What a broker has refused, remembered from one connection to the next.

Some brokers refuse a denied or oversized message by hanging up. Sent first every time, one such message
would block all the others for ever.
"""

import time
from collections import Counter

_STRIKES = 3
_WARY_MESSAGES = 50
_FORGET_SIZE_SECONDS = 3600


class Refusals:
    """Which topics to send last, and which sizes not to send."""

    def __init__(self) -> None:
        self._last: dict[str, float] = {}
        self._too_large: dict[str, tuple[int, float]] = {}
        self._strikes: Counter[tuple[str, int]] = Counter()
        self._largest_accepted = self._wary_for = 0

    @property
    def wary(self) -> bool:
        """Whether to send one message at a time, so as to learn which one ends connections."""
        return self._wary_for > 0

    def last_on(self, topic: str) -> float:
        """When the topic was last refused, or 0 if it has been accepted since."""
        return self._last.get(topic, 0.0)

    def allows(self, topic: str, size: int) -> bool:
        # A limit is forgotten in time: the broker may be mended, or a weak link may have misled us.
        limit, until = self._too_large.get(topic, (0, 0.0))
        return size < limit or time.monotonic() > until

    def accepted(self, topic: str, size: int) -> None:
        self._last.pop(topic, None)
        self._largest_accepted = max(self._largest_accepted, size)
        self._wary_for = max(self._wary_for - 1, 0)

    def refused(self, topic: str) -> None:
        self._last[topic] = time.monotonic()

    def too_large(self, topic: str, size: int) -> None:
        self._too_large[topic] = (size, time.monotonic() + _FORGET_SIZE_SECONDS)

    def hung_up(self, in_flight: list[tuple[str, int]]) -> None:
        """Takes the topic and size of each message that went unanswered."""
        if in_flight:
            self._wary_for = _WARY_MESSAGES
        if len(in_flight) == 1:
            [(topic, size)] = in_flight
            self.refused(topic)
            if size > self._largest_accepted > 0:
                self._strikes[topic, size] += 1
            if self._strikes[topic, size] >= _STRIKES:
                del self._strikes[topic, size]
                self.too_large(topic, size)
