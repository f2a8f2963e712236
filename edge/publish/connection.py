"""One connection to the broker.

It is driven from its owner's thread, so there is no network thread that could die unnoticed, and it is
never reused, so paho's in-memory queue replays nothing.
"""

import logging
import ssl
import time
from typing import Any, NamedTuple

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from edge.config.schema import MqttConfig
from edge.errors import UserError

log = logging.getLogger(__name__)

ANSWER_SECONDS = 20.0
"""A broker that owes an answer for this long is taken for dead."""
PACKET_TOO_LARGE = 149
_UNSUPPORTED_VERSION = 132
COLLECTED_AT_ONCE = 1000
"""Messages that a broker may send ahead of a collector's commit."""
_COLLECTED_BYTES = 256 * 1024
_CONNECT_SECONDS, _VERSION_SECONDS = 10.0, 3.0
_SESSION_SECONDS = 14 * 86400
_MAX_IN_FLIGHT = 20
_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}


class MqttError(Exception):
    """There is no connection, or no longer."""


class ConnectionClosed(MqttError):
    """The other end closed it."""


class ProtocolRefused(MqttError):
    """It may be that the broker has only the other version of MQTT."""


class Ack(NamedTuple):
    """The broker's answer to a message that we sent."""

    mid: int
    code: int
    reason: str

    @property
    def accepted(self) -> bool:
        return self.code < 128  # 16, "no subscribers", is a success.


class Incoming(NamedTuple):
    """A message from the broker."""

    topic: str
    payload: bytes
    retained: bool
    mid: int
    qos: int


class Broker:
    """Where and how to connect. Raises UserError for a password or certificate that cannot be read."""

    def __init__(self, config: MqttConfig) -> None:
        self.config = config
        self.address = config.log_in(config.url)
        self.tls()

    def tls(self) -> ssl.SSLContext | None:
        """Read afresh for each connection, so that a renewed certificate needs no restart."""
        config = self.config
        if not config.tls:
            return None
        key = "ca_file"
        try:
            context = ssl.create_default_context(cafile=config.ca_file)
            if config.cert_file:
                key = "cert_file or key_file"
                context.load_cert_chain(config.cert_file, config.key_file, password=lambda: b"")
        except OSError as error:
            reason = "it must be PEM, with no passphrase" if isinstance(error, ssl.SSLError) else error.strerror
            raise UserError(f"cannot load mqtt.{key}: {reason}") from None
        return context


class MqttConnection:
    """Its owner must call `poll` for anything to happen."""

    def __init__(
        self, broker: Broker, client_id: str, will: tuple[str, str] | None = None, *, collecting: bool = False
    ) -> None:
        """Connect. With a will, the session outlives the connection, so requests wait for a sleeping box.

        So it does for a connection that is `collecting`, whose owner must `acknowledge` each message.
        """
        self._address = broker.address
        self._five = broker.config.protocol == "5"
        self._events: list[Ack | Incoming] = []
        self._owed: set[int] = set()
        self._connack: Any = None
        self._heard = time.monotonic()
        self.window = _MAX_IN_FLIGHT
        self.max_packet = 2**28
        self.resumed = False
        """Whether the broker had kept the session."""
        self._collecting = collecting
        lasting = collecting or will is not None
        self._client = self._make_client(client_id, lasting=lasting)
        try:
            if context := broker.tls():
                self._client.tls_set_context(context)
            if will:
                self._client.will_set(*will, qos=1, retain=True)
            self._connect(lasting=lasting)
        except BaseException as error:
            self.drop()
            if isinstance(error, ssl.SSLCertVerificationError):
                fix = "check ca_file and this box's clock"
                raise MqttError(f"{self._address} is not trusted: {error.verify_message}; {fix}") from None
            if isinstance(error, OSError | ValueError | UserError):
                raise MqttError(f"cannot connect to {self._address}: {error}") from None
            raise

    @property
    def has_room(self) -> bool:
        return len(self._owed) < self.window

    def publish(self, topic: str, payload: str | bytes, *, retain: bool = False) -> int:
        return self._owe(self._client.publish(topic, payload, qos=1, retain=retain).mid)

    def subscribe(self, topic: str, qos: int = 1) -> None:
        self._client.subscribe(topic, qos)

    def unsubscribe(self, topics: list[str]) -> None:
        for topic in topics:
            self._client.unsubscribe(topic)

    def acknowledge(self, message: Incoming) -> None:
        self._client.ack(message.mid, message.qos)

    def poll(self, timeout: float) -> list[Ack | Incoming]:
        """Do the network's work, for at most `timeout` if there is none."""
        if self._events:
            timeout = 0
        failed = self._client.loop(timeout) != paho.MQTT_ERR_SUCCESS
        events, self._events = self._events, []
        if events:  # Even on a connection that has just failed, an acknowledgement counts.
            return events
        if failed:
            raise ConnectionClosed(f"{self._address} closed the connection")
        if (self._owed or self._connack is None) and time.monotonic() - self._heard > ANSWER_SECONDS:
            raise MqttError(f"{self._address} has stopped answering")
        return []

    def close(self) -> None:
        """Leave cleanly, so that the broker drops the will."""
        self._client.disconnect()
        self.drop()

    def drop(self) -> None:
        if sock := self._client.socket():
            sock.close()
        # The callbacks refer back to this connection, which would keep the client's sockets open until collected.
        self._client.on_connect = self._client.on_publish = self._client.on_message = None

    def _make_client(self, client_id: str, *, lasting: bool) -> paho.Client:
        address = self._address
        client = paho.Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if self._five else not lasting,
            protocol=paho.MQTTv5 if self._five else paho.MQTTv311,
            transport="websockets" if address.scheme.startswith("ws") else "tcp",
            reconnect_on_failure=False,
            manual_ack=self._collecting,
        )
        client.connect_timeout = _CONNECT_SECONDS
        client.max_inflight_messages = _MAX_IN_FLIGHT
        client.ws_set_options(address.path or "/mqtt")
        if address.username:
            client.username_pw_set(address.username, address.password)
        client.on_connect = lambda _c, _u, *answer: setattr(self, "_connack", answer)
        client.on_publish = lambda _c, _u, mid, reason, _p: self._acknowledged(mid, reason)
        client.on_message = lambda _c, _u, m: self._events.append(
            Incoming(m.topic, bytes(m.payload), m.retain, m.mid, m.qos)
        )
        client.on_subscribe = lambda _c, _u, _mid, reasons, _p: _warn_if_refused(reasons[0])
        return client

    def _connect(self, *, lasting: bool) -> None:
        address = self._address
        options: dict[str, Any] = {}
        if self._five:
            session = Properties(PacketTypes.CONNECT)
            session.SessionExpiryInterval = _SESSION_SECONDS if lasting else 0
            session.MaximumPacketSize = _COLLECTED_BYTES if self._collecting else 65536
            if self._collecting:
                session.ReceiveMaximum = COLLECTED_AT_ONCE
            options = {"clean_start": not lasting, "properties": session}
        self._client.connect(address.host, address.port or _PORTS[address.scheme], keepalive=60, **options)
        early: list[Ack | Incoming] = []
        patient_until = time.monotonic() + _VERSION_SECONDS
        try:
            while self._connack is None:
                early += self.poll(0.5)
                # A broker with only 3.1.1 may misread the request, and wait for the rest of it.
                if self._five and self._collecting and not self._connack and time.monotonic() > patient_until:
                    raise ProtocolRefused(f"{address} does not answer in MQTT 5")
        except ConnectionClosed:
            if self._connack is None:
                fix = "check the URL's scheme and port, cert_file and protocol"
                raise ProtocolRefused(f"{address} closed the connection at once; {fix}") from None
        flags, reason, limits = self._connack
        if reason.is_failure:
            error = ProtocolRefused if reason.value == _UNSUPPORTED_VERSION else MqttError
            raise error(f"{address} refuses us: {reason}; check username, password_file and protocol")
        self._events = early + self._events
        self.resumed = flags.session_present
        self.window = min(self.window, getattr(limits, "ReceiveMaximum", self.window))
        self.max_packet = getattr(limits, "MaximumPacketSize", self.max_packet)

    def _owe(self, mid: int) -> int:
        if not self._owed:
            self._heard = time.monotonic()
        self._owed.add(mid)
        return mid

    def _acknowledged(self, mid: int, reason: Any) -> None:
        self._owed.discard(mid)
        self._heard = time.monotonic()
        self._events.append(Ack(mid, reason.value, str(reason)))


def _warn_if_refused(reason: Any) -> None:
    if reason.is_failure:
        log.warning("the broker refuses a subscription: %s. Check its ACL", reason)
