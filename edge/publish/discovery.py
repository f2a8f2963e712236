"""Home Assistant's discovery message: one device a camera, with every entity read from `state`."""

from importlib.metadata import version
from typing import Any, get_args

from edge.assess.alarms import KINDS
from edge.assess.verdict import Verdict
from edge.publish.topics import Topics
from edge.reading import Status

_PERCENT = {"unit_of_measurement": "%", "state_class": "measurement"}
_SENSORS: dict[str, tuple[str, dict[str, Any]]] = {
    "coverage": ("Coverage", _PERCENT),
    "fill": ("Fill", _PERCENT),
    "rate_per_hour": ("Rate", {**_PERCENT, "unit_of_measurement": "%/h"}),
    "in_system_m2": ("Area", {"device_class": "area", "unit_of_measurement": "m²", "state_class": "measurement"}),
    "verdict": ("Verdict", {"device_class": "enum", "options": get_args(Verdict)}),
    "status": ("Status", {"device_class": "enum", "options": get_args(Status)}),
    "full_eta": ("Full at", {"device_class": "timestamp"}),
    "coverage_at": ("Last good reading", {"device_class": "timestamp"}),
}
_ALIVE = "{{ 'online' if value in ('online', 'sleeping') else 'offline' }}"


def discovery(topics: Topics, camera: str, *, picture: bool, expire_after: int) -> tuple[str, dict[str, Any]]:
    """The topic and the payload. An entity that hears nothing for `expire_after` seconds is unavailable."""
    # Names may hold the separator, so the length keeps site "a_b", camera "c" apart from site "a", camera "b_c".
    device = f"interceptor{len(topics.site)}_{topics.site}_{camera}"
    state = {"state_topic": topics.of_camera(camera, "state")}
    components: dict[str, dict[str, Any]] = {}
    for key, (name, extra) in _SENSORS.items():
        value = f"value_json.{key}"
        if "%" in extra.get("unit_of_measurement", ""):  # "None" is how a template says unknown.
            value = f"none if {value} is none else (100 * {value}) | round(2)"
        components[key] = {"platform": "sensor", "name": name, "value_template": f"{{{{ {value} }}}}", **extra}
    for kind in KINDS:
        components[kind] = {
            "platform": "binary_sensor",
            "name": kind.replace("_", " ").capitalize(),
            "value_template": f"{{{{ 'ON' if '{kind}' in value_json.alarms else 'OFF' }}}}",
            **({} if kind == "emptied" else {"device_class": "problem"}),
        }
    components = {key: {**entry, "expire_after": expire_after} for key, entry in components.items()}
    if picture:
        components["picture"] = {
            "platform": "image",
            "name": "Picture",
            "image_topic": topics.of_camera(camera, "picture"),
        }
    return f"homeassistant/device/{device}/config", {
        "device": {"identifiers": [device], "name": f"{topics.site} {camera}", "model": "Trash barrier camera"},
        "origin": {"name": "interceptor-monitor", "sw_version": version("interceptor-monitor")},
        **state,
        "availability": [{"topic": topics.status, "value_template": _ALIVE}],
        "components": {key: {**entry, "unique_id": f"{device}_{key}"} for key, entry in components.items()},
    }
