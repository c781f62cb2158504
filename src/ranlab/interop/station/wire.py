"""EdgeRIC's two wire formats. Only the fields in use are declared, and protobuf skips the rest."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from google.protobuf.message import DecodeError
from google.protobuf.unknown_fields import UnknownFieldSet

from ranlab.interop.station.settings import LAST_RNTI

MAX_MESSAGE_BYTES = 1_000_000

Reading = tuple[int, int, float, float]
"""A user's RNTI, its CQI, its backlog before the slot's grant, and that grant. Both are bytes."""

# Per message, each field's name, number and type. Brackets mark a repeated one.
_MESSAGES = {
    "OldReport": {"slot": (1, "uint32"), "users": (2, "[OldUser]")},
    "OldUser": {
        "rnti": (1, "uint32"),
        "cqi": (2, "uint32"),
        "bytes_before": (6, "uint32"),
        "block_bytes": (8, "float"),
    },
    "OldAnswer": {"slot": (1, "uint32"), "rntis_and_shares": (2, "[float]")},
    "Report": {"slot": (1, "uint32"), "time_us": (2, "uint64"), "users": (3, "[User]")},
    "User": {"rnti": (1, "uint32"), "link": (2, "Link"), "bearers": (3, "[Bearer]")},
    "Link": {"cqi": (1, "uint32"), "bytes_after": (3, "uint32"), "block_bytes": (5, "uint32")},
    "Bearer": {"new_bytes": (4, "uint32")},
    "Answer": {"slot": (2, "uint32"), "users": (3, "[Share]")},
    "Share": {"rnti": (1, "uint32"), "share": (2, "float")},
}


def _message_classes() -> dict[str, Any]:
    field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="station.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for key, (number, written) in fields.items():
            kind = written.strip("[]")
            label = field.LABEL_OPTIONAL if kind == written else field.LABEL_REPEATED
            entry = message.field.add(name=key, number=number, label=label)
            if kind in _MESSAGES:
                entry.type, entry.type_name = field.TYPE_MESSAGE, f".{kind}"
            else:
                entry.type = field.Type.Value(f"TYPE_{kind.upper()}")
    classes = message_factory.GetMessages([file], descriptor_pool.DescriptorPool())
    return dict(classes)


_CLASSES = _message_classes()


class Garbled(ValueError):
    """No station of this version would send the message."""


class Wire(ABC):
    metrics_endpoint: str
    control_endpoint: str
    """Both are fixed in the station's source."""
    omits_users: bool
    """A slot with no downlink is reported without its users."""

    @abstractmethod
    def read_report(self, data: bytes) -> tuple[int, list[Reading]]:
        """The slot's number and the users."""

    @abstractmethod
    def write_answer(self, slot: int, rntis: list[int], shares: Sequence[float]) -> bytes: ...

    @abstractmethod
    def write_report(self, slot: int, readings: Sequence[Reading]) -> bytes: ...

    @abstractmethod
    def read_answer(self, data: bytes) -> tuple[int, dict[int, float]]:
        """The slot that it answers, and the shares by RNTI, as the station takes them."""


class Wire2024(Wire):
    metrics_endpoint = "ipc:///tmp/metrics"
    control_endpoint = "ipc:///tmp/control_weights_actions"
    omits_users = True

    def read_report(self, data: bytes) -> tuple[int, list[Reading]]:
        report = _parsed("OldReport", data)
        return report.slot, [(u.rnti, u.cqi, u.bytes_before, u.block_bytes) for u in report.users]

    def write_answer(self, slot: int, rntis: list[int], shares: Sequence[float]) -> bytes:
        pairs = [0.0] * (2 * len(rntis))
        pairs[::2], pairs[1::2] = rntis, shares
        return _CLASSES["OldAnswer"](slot=slot, rntis_and_shares=pairs).SerializeToString()

    def write_report(self, slot: int, readings: Sequence[Reading]) -> bytes:
        report = _CLASSES["OldReport"](slot=slot)
        for rnti, cqi, backlog, granted in readings:
            report.users.add(rnti=rnti, cqi=cqi, bytes_before=int(backlog), block_bytes=granted)
        return report.SerializeToString()

    def read_answer(self, data: bytes) -> tuple[int, dict[int, float]]:
        answer = _parsed("OldAnswer", data)
        rntis, shares = answer.rntis_and_shares[::2], answer.rntis_and_shares[1::2]
        total = round(sum(shares), 5) or 1  # Rounding alone must not change the shares.
        if len(rntis) != len(shares) or not all(0 <= rnti <= LAST_RNTI for rnti in rntis):
            raise Garbled
        return answer.slot, {int(r): share / total for r, share in zip(rntis, shares, strict=True)}


class Wire2510(Wire):
    metrics_endpoint = "ipc:///tmp/metrics_data"
    control_endpoint = "ipc:///tmp/control_weights"
    omits_users = False

    def __init__(self) -> None:
        self._prepare([])

    def read_report(self, data: bytes) -> tuple[int, list[Reading]]:
        report = _parsed("Report", data)
        readings: list[Reading] = []
        for user in report.users:
            link = user.link
            # A block may be a retransmission, and only the bearers tell what is new in it.
            if (granted := link.block_bytes) and (bearers := user.bearers):
                granted = sum([bearer.new_bytes for bearer in bearers])
            readings.append((user.rnti, link.cqi, link.bytes_after + granted, granted))
        return report.slot, readings

    def write_answer(self, slot: int, rntis: list[int], shares: Sequence[float]) -> bytes:
        if rntis != self._rntis:
            self._prepare(rntis)
        self._answer.slot = slot
        for entry, share in zip(self._entries, shares, strict=True):
            entry.share = share
        return self._answer.SerializeToString()

    def write_report(self, slot: int, readings: Sequence[Reading]) -> bytes:
        report = _CLASSES["Report"](slot=slot)
        for rnti, cqi, backlog, granted in readings:
            link = {"cqi": cqi, "bytes_after": int(backlog - granted), "block_bytes": int(granted)}
            report.users.add(rnti=rnti, link=link, bearers=[{"new_bytes": int(granted)}])
        return report.SerializeToString()

    def read_answer(self, data: bytes) -> tuple[int, dict[int, float]]:
        answer = _parsed("Answer", data)
        return answer.slot, {user.rnti: user.share for user in answer.users}

    def _prepare(self, rntis: list[int]) -> None:
        """Filling in a message is several times quicker than building one."""
        self._rntis, self._answer = list(rntis), _CLASSES["Answer"]()
        self._entries = [self._answer.users.add(rnti=rnti) for rnti in rntis]


WIRES: dict[str, type[Wire]] = {"edgeric-25.10": Wire2510, "edgeric-2024": Wire2024}


def _parsed(kind: str, data: bytes) -> Any:
    if len(data) > MAX_MESSAGE_BYTES:
        raise Garbled
    try:
        message = _CLASSES[kind].FromString(data)
    except DecodeError:
        raise Garbled from None
    # Each version parses the other's report, as one with no users.
    if kind.endswith("Report") and not message.users and (not data or UnknownFieldSet(message)):
        raise Garbled
    return message
