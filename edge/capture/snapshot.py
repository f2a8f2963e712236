"""A still from an HTTP camera."""

import ssl

import httpx2

from edge.capture.limits import MAX_IMAGE_BYTES, Unreachable

_MAX_REQUESTS = 8
_HEADERS = {"Cache-Control": "no-cache", "Accept-Encoding": "identity"}


def fetch_snapshot(url: str, username: str | None, password: str | None, ca_file: str | None) -> bytes:
    try:
        trust = ssl.create_default_context(cafile=ca_file) if url.startswith("https") else None
    except OSError:
        raise Unreachable("cannot read certificates from ca_file") from None
    # Trusting nobody is instant, and the system's roots are loaded only when they will be needed.
    verify = trust or ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        with httpx2.Client(verify=verify, trust_env=False, timeout=None, headers=_HEADERS) as client:
            return _fetch(client, httpx2.URL(url), username, password or "")
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise Unreachable("its certificate is not trusted; give it as ca_file") from None
        if isinstance(error, httpx2.ConnectError):
            raise Unreachable("cannot connect; check its address, power and link") from None
        raise Unreachable(f"its answer broke off or made no sense ({type(error).__name__})") from None


def _fetch(client: httpx2.Client, url: httpx2.URL, username: str | None, password: str) -> bytes:
    auth: httpx2.Auth | None = None
    for _ in range(_MAX_REQUESTS):
        with client.stream("GET", url, auth=auth) as response:
            if response.status_code == 401 and username and not auth:
                # Basic shows the password to the network, so it is sent only when Digest is not offered.
                digest = "digest" in response.headers.get("WWW-Authenticate", "").lower()
                auth = (httpx2.DigestAuth if digest else httpx2.BasicAuth)(username, password)
            elif response.next_request:
                target = response.next_request.url
                if (target.scheme, target.host, target.port) != (url.scheme, url.host, url.port):
                    raise Unreachable("it redirects to another host, port or scheme; put that one in source")
                url = target
            else:
                return _body(response)
    raise Unreachable("it redirects in a loop")


def _body(response: httpx2.Response) -> bytes:
    if response.status_code != 200:
        fix = "username and password" if response.status_code in (401, 403) else "the URL's path"
        raise Unreachable(f"it answers HTTP {response.status_code}; check {fix}")
    if response.headers.get("Content-Type", "").lower().startswith("multipart/"):
        raise Unreachable("this URL is a video stream; use the camera's snapshot or RTSP URL")
    body = bytearray()
    for chunk in response.iter_raw():
        body += chunk
        if len(body) > MAX_IMAGE_BYTES:  # The decoder names the limit.
            break
    return bytes(body)
