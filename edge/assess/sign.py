"""What the readings say of one alarm."""

Sign = bool | None
"""True raises the alarm, False clears it, and None leaves it as it is. That gap keeps an alarm from flickering."""


def sign(*, raised: object, cleared: object) -> Sign:
    return True if raised else False if cleared else None


def either(one: Sign, other: Sign) -> Sign:
    """For an alarm with two causes: one is enough to raise it, and both must be gone to clear it."""
    return sign(raised=one or other, cleared=one is False and other is False)
