"""Who may see the dashboard, and which requests may change anything."""

import hmac
import math
import secrets
import time
from collections.abc import Callable
from urllib.parse import urlsplit

from flask import Flask, Response, abort, after_this_request, request

from edge.config.units import is_loopback

type Password = Callable[[], str | None]
"""Asked at every request, so that a change needs no restart. None means that none is needed."""

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="interceptor", charset="UTF-8"'}
_FREE_TRIES, _LONGEST_WAIT_SECONDS, _FORGET_SECONDS = 5, 30, 900
_COOKIE = "interceptor_known"


def guard(app: Flask, password: Password) -> None:
    login = _Login()

    @app.before_request
    def admit() -> Response | None:
        if (wanted := password()) is None:
            # A page whose own name has been pointed at 127.0.0.1 still sends that name.
            if not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
                abort(403, "Without a password, the dashboard answers only to localhost.")
            if any(name in request.headers for name in _PROXY_HEADERS):
                abort(403, "Behind a proxy, the dashboard needs a password_file.")
        elif refusal := login.check(wanted):
            return refusal
        if request.method not in ("GET", "HEAD") and not _from_own_page():
            abort(403, "A change must come from the dashboard's own page, as JSON.")
        return None

    @app.after_request
    def harden(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        response.headers.setdefault("Cache-Control", "no-store")
        return response


class _Login:
    """Guesses are slowed down for all callers alike, since behind a tunnel they share one address.

    A browser that has given the right password gets a cookie, which spares it that wait and opens nothing.
    """

    def __init__(self) -> None:
        self._key = secrets.token_bytes()
        self._failures = 0
        self._last_failure = (-math.inf, "")

    def check(self, wanted: str) -> Response | None:
        given = (request.authorization and request.authorization.get("password")) or ""
        failed_at, last_wrong = self._last_failure
        if time.monotonic() - failed_at > _FORGET_SECONDS:
            self._failures = 0
        known, tried = self._sign(wanted), self._sign(given)
        is_known = hmac.compare_digest(request.cookies.get(_COOKIE, "").encode(), known.encode())
        wait = math.ceil(failed_at + self._wait_seconds() - time.monotonic()) if self._failures else 0
        if given and wait > 0 and not is_known:
            return Response(f"Too many wrong passwords. Try again in {wait} s.", 429, {"Retry-After": str(wait)})
        if hmac.compare_digest(tried, known):
            if not is_known:
                after_this_request(lambda response: self._remember(response, known))
            return None
        if given and tried != last_wrong:  # An open page that keeps sending an old password is not guessing.
            self._failures += 1
            self._last_failure = (time.monotonic(), tried)
        return Response("Log in with any name, and the dashboard's password.", 401, _CHALLENGE)

    def _wait_seconds(self) -> float:
        extra = self._failures - _FREE_TRIES
        return 0 if extra < 0 else min(2.0 ** min(extra, 10), _LONGEST_WAIT_SECONDS)

    def _sign(self, password: str) -> str:
        return hmac.digest(self._key, password.encode(), "sha256").hex()

    @staticmethod
    def _remember(response: Response, known: str) -> Response:
        response.set_cookie(_COOKIE, known, httponly=True, samesite="Strict")
        return response


def _from_own_page() -> bool:
    """Another site cannot send JSON without a preflight, which is never granted. Browsers also say who is asking."""
    if not request.is_json:
        return False
    if "Sec-Fetch-Site" in request.headers:
        return request.headers["Sec-Fetch-Site"] == "same-origin"
    return request.origin is None or urlsplit(request.origin).netloc == request.host
