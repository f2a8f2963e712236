"""URLs that may hold passwords, in a form that is safe to print."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from urllib.parse import SplitResult, quote, unquote, urlsplit

_HOST = re.compile(r"[\w.-]+|[0-9a-f:.]+(%[\w.-]+)?")
"""The host is printed, so nothing that was meant to follow it may pass for a part of it."""


@dataclass(frozen=True)
class Address:
    """Prints as scheme, host and port alone: cameras also take passwords in the path and the query."""

    scheme: str
    host: str
    port: int | None
    path: str = field(repr=False)
    username: str | None = field(default=None, repr=False)
    password: str | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, url: object, schemes: Collection[str]) -> Address:
        """Raises a ValueError that quotes no part of the URL."""
        if not isinstance(url, str) or url.strip().partition("://")[0].lower() not in schemes:
            raise ValueError("start the URL with " + " or ".join(f"{s}://" for s in schemes))
        parts: SplitResult | None
        try:
            parts = urlsplit(url.strip())
            port = parts.port
        except ValueError:
            parts = port = None
        if not parts or not _HOST.fullmatch(parts.hostname or "") or "#" in url or "@" in parts.path + parts.query:
            raise ValueError(
                "the URL needs a host and a valid port. Percent-encode # / ? @ in a password "
                "(%23 %2F %3F %40), or move it to password_file"
            )
        path = parts.path + (f"?{parts.query}" if parts.query else "")
        username, password = (unquote(s) if s else None for s in (parts.username, parts.password))
        return cls(parts.scheme, parts.hostname or "", port, path, username, password)

    def url(self, *, with_login: bool = False) -> str:
        """The whole URL, to connect with and never to print."""
        login = ""
        if with_login and self.username:
            login = f"{quote(self.username, safe='')}:{quote(self.password or '', safe='')}@"
        return f"{self.scheme}://{login}{self._authority}{self.path}"

    @property
    def _authority(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{host}:{self.port}" if self.port else host

    def __str__(self) -> str:
        return f"{self.scheme}://{self._authority}"
