"""GStreamer's RTSP server on loopback, showing a PNG file. Run by the system's Python.

Prints its plain port and its TLS port. The certificate's key lies beside it.
"""

import itertools
import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtsp", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import Gio, GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

picture, username, password, certificate = sys.argv[1:]
X264 = "x264enc tune=zerolatency speed-preset=ultrafast pass=quant quantizer=10"
X265 = "x265enc tune=zerolatency speed-preset=ultrafast qp=10"
ENCODERS = {
    "h264": f"{X264} ! rtph264pay",
    "h265": f"{X265} ! rtph265pay",
    "shared": f"{X264} key-int-max=5 ! rtph264pay",
    "udp-only": f"{X264} key-int-max=2 ! rtph264pay",
    # Only the first frame is a key frame, and it is dropped, as for a viewer who joins later.
    "intra-refresh": f"{X264} intra-refresh=true key-int-max=5 ! h264parse config-interval=-1 "
    "! video/x-h264,stream-format=avc ! identity name=late ! rtph264pay",
}


def drop_first_frame(_factory, media):
    def probe(_pad, info):
        return Gst.PadProbeReturn.DROP if next(numbers) == 0 else Gst.PadProbeReturn.OK

    numbers = itertools.count()
    media.get_element().get_by_name("late").get_static_pad("src").add_probe(Gst.PadProbeType.BUFFER, probe)


def stream(name):
    factory = GstRtspServer.RTSPMediaFactory()
    factory.set_launch(
        f"( filesrc location={picture} ! pngdec ! videoconvert ! imagefreeze is-live=true "
        f"! video/x-raw,format=I420,framerate=5/1 ! {ENCODERS[name]} name=pay0 config-interval=-1 )"
    )
    rights = "viewer, media.factory.access=true, media.factory.construct=true"
    factory.add_role_from_structure(Gst.Structure.new_from_string(rights))
    factory.set_shared(name == "shared")
    if name == "udp-only":
        factory.set_protocols(GstRtsp.RTSPLowerTrans.UDP)
    if name == "intra-refresh":
        factory.connect("media-configure", drop_first_frame)
    return factory


def start_server(tls):
    token = GstRtspServer.RTSPToken()
    token.set_string("media.factory.role", "viewer")
    auth = GstRtspServer.RTSPAuth()
    auth.set_supported_methods(GstRtsp.RTSPAuthMethod.DIGEST)
    auth.add_digest(username, password, token)
    if tls:
        auth.set_tls_certificate(Gio.TlsCertificate.new_from_files(certificate, certificate.replace(".pem", ".key")))
    server = GstRtspServer.RTSPServer(address="127.0.0.1", service="0")
    server.set_auth(auth)
    for name in ENCODERS:
        server.get_mount_points().add_factory(f"/{name}", stream(name))
    server.attach(None)
    return server


Gst.init(None)
servers = [start_server(tls=False), start_server(tls=True)]
print(*(server.get_bound_port() for server in servers), flush=True)
GLib.MainLoop().run()
