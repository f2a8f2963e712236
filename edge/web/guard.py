"""Who may see the dashboard, and which requests may change anything."""

import hmac
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request

from edge.config.units import is_loopback

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")


def guard(app: Flask, password: str | None) -> None:
    @app.before_request
    def admit() -> Response | None:
        if password is None:
            # A page whose own name has been pointed at 127.0.0.1 still sends that name.
            if not is_loopback(urlsplit(f"//{request.host}").hostname or ""):
                abort(403, "Without a password, the dashboard answers only to localhost.")
            if any(name in request.headers for name in _PROXY_HEADERS):
                abort(403, "Behind a proxy, the dashboard needs a password_file.")
        elif not hmac.compare_digest(_given_password().encode(), password.encode()):
            return Response("Log in with any name, and the dashboard's password.", 401, _CHALLENGE)
        if request.method not in ("GET", "HEAD") and not _from_own_page():
            abort(403, "A change must come from the dashboard's own page, as JSON.")
        return None

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response


_CHALLENGE = {"WWW-Authenticate": 'Basic realm="interceptor", charset="UTF-8"'}


def _given_password() -> str:
    return (request.authorization and request.authorization.get("password")) or ""


def _from_own_page() -> bool:
    """Another site cannot send JSON without a preflight, which is never granted. Browsers also say who is asking."""
    if not request.is_json:
        return False
    if "Sec-Fetch-Site" in request.headers:
        return request.headers["Sec-Fetch-Site"] == "same-origin"
    return request.origin is None or urlsplit(request.origin).netloc == request.host
