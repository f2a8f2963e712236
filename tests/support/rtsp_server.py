"""GStreamer's RTSP server on loopback, showing a PNG file. Run by the system's Python; prints its port."""

import sys

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtsp", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

picture, username, password = sys.argv[1:]
ENCODERS = {
    "h264": "x264enc tune=zerolatency speed-preset=ultrafast pass=quant quantizer=10 ! rtph264pay",
    "h265": "x265enc tune=zerolatency speed-preset=ultrafast qp=10 ! rtph265pay",
}

Gst.init(None)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service="0")
token, auth = GstRtspServer.RTSPToken(), GstRtspServer.RTSPAuth()
token.set_string("media.factory.role", "viewer")
auth.set_supported_methods(GstRtsp.RTSPAuthMethod.DIGEST)
auth.add_digest(username, password, token)
server.set_auth(auth)
for name, encoder in ENCODERS.items():
    factory = GstRtspServer.RTSPMediaFactory()
    factory.set_launch(
        f"( filesrc location={picture} ! pngdec ! videoconvert ! imagefreeze is-live=true "
        f"! video/x-raw,format=I420,framerate=5/1 ! {encoder} name=pay0 config-interval=-1 )"
    )
    rights = "viewer, media.factory.access=true, media.factory.construct=true"
    factory.add_role_from_structure(Gst.Structure.new_from_string(rights))
    server.get_mount_points().add_factory(f"/{name}", factory)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
