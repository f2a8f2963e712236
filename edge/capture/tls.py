"""A verified TLS connection to a camera: by its own certificate if `ca_file` holds that, else by an authority."""

import base64
import re
import socket
import ssl
from functools import cache
from pathlib import Path

from edge.capture.limits import Unreachable

_PEM = re.compile(rb"-----BEGIN (?:TRUSTED |X509 )?CERTIFICATE-----(.*?)-----END", re.DOTALL)
_MAX_FILE_BYTES = 10_000_000


def connect_tls(host: str, port: int, ca_file: str | None) -> ssl.SSLSocket:
    """Nothing is sent until the camera is trusted. Raises Unreachable, or OSError if there is no connection."""
    try:
        if ca_file:
            certificates = _certificates(ca_file)
            connection = _handshake(_pinning_context(), host, port)
            if connection.getpeercert(binary_form=True) in certificates:
                return connection
            connection.close()
        return _handshake(_verifying_context(ca_file), host, port)
    except ssl.SSLCertVerificationError:
        raise Unreachable("its certificate is not trusted; save the camera's own certificate as ca_file") from None
    except ssl.SSLError:
        raise Unreachable(
            "TLS does not start; check the port. An old camera needs its own certificate as ca_file"
        ) from None


def _handshake(context: ssl.SSLContext, host: str, port: int) -> ssl.SSLSocket:
    return context.wrap_socket(socket.create_connection((host, port)), server_hostname=host)


@cache
def _certificates(ca_file: str) -> list[bytes]:
    """In DER. Browsers save a certificate as PEM or as DER."""
    try:
        with Path(ca_file).open("rb") as file:
            data = file.read(_MAX_FILE_BYTES)
        certificates = [base64.b64decode(text) for text in _PEM.findall(data)] or [data]
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=b"".join(certificates))
    except OSError, ValueError:
        raise Unreachable("cannot read certificates from ca_file") from None
    return certificates


@cache
def _pinning_context() -> ssl.SSLContext:
    """A factory certificate names no address, and is often expired or short-keyed. That it is the same one is enough.

    Old firmware may also stop at TLS 1.0. A camera that can do better still does.
    """
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    context.minimum_version = ssl.TLSVersion.MINIMUM_SUPPORTED
    context.options |= ssl.OP_LEGACY_SERVER_CONNECT
    context.set_ciphers("DEFAULT:!aNULL:!eNULL:@SECLEVEL=0")
    return context


@cache
def _verifying_context(ca_file: str | None) -> ssl.SSLContext:
    context = ssl.create_default_context(cadata=b"".join(_certificates(ca_file)) if ca_file else None)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # A site's own authority seldom has every extension.
    context.set_ciphers("DEFAULT:@SECLEVEL=2")  # OpenSSL's list has RSA key exchange, which Python's leaves out.
    return context
