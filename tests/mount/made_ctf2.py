"""Writes CTF 2 metadata. LTTNG describes the same packets as made_ctf.LTTNG."""
import json
import struct

import made_ctf

PREAMBLE = {"type": "preamble", "version": 2}
STREAM = {"type": "data-stream-class"}
STRING = {"type": "null-terminated-string"}


def typed(kind, **properties):
    """An object with that `type`. An underscore in a property's name stands for a hyphen."""
    return {"type": kind, **{key.replace("_", "-"): value for key, value in properties.items()}}


def fixed(kind, length, order="little", **more):
    return typed("fixed-length-" + kind, length=length, byte_order=order + "-endian", **more)


def uint(length, *roles, **more):
    return fixed("unsigned-integer", length, **more, **({"roles": roles} if roles else {}))


def structure(**members):
    return typed("structure", member_classes=[{"name": name, "field-class": field_class}
                                              for name, field_class in members.items()])


def at(*path, origin=None):
    return {"path": path, **({"origin": origin} if origin else {})}


def variant(selector, *options):
    """Each option is (low, high, field class)."""
    return typed("variant", selector_field_location=selector, options=[
        {"selector-field-ranges": [[low, high]], "field-class": field_class}
        for low, high, field_class in options])


def optional(selector, field_class, **more):
    return typed("optional", selector_field_location=selector, field_class=field_class, **more)


def event(**members):
    return typed("event-record-class", name="e", payload_field_class=structure(**members))


def text(*fragments):
    return "".join(f"\x1e{json.dumps(fragment, indent=1)}\n" for fragment in fragments)


def packetized(metadata, order="<", size=256):
    data, room = metadata.encode(), size - 44
    pieces = [data[start:start + room] for start in range(0, len(data), room)]
    return b"".join((struct.pack(order + "I16s3I5B3xI", 0x75d11d57, made_ctf.UUID, 0,
                                 8 * (44 + len(piece)), 8 * size, 0, 0, 0, 2, 0, 352)
                     + piece).ljust(size, b"\0") for piece in pieces)


TIME, CLASS_ID = "default-clock-timestamp", "event-record-class-id"
LTTNG = text(
    {**PREAMBLE, "uuid": list(range(16))},
    typed("trace-class", namespace="lttng.org,2009", uid="u1", environment={"hostname": "box"},
          packet_header_field_class=structure(
              magic=uint(32, "packet-magic-number"),
              uuid=typed("static-length-blob", length=16, roles=["metadata-stream-uuid"]),
              stream_id=uint(32, "data-stream-class-id"), instance=uint(64, "data-stream-id"))),
    typed("clock-class", id="mono", frequency=10**9, origin="unix-epoch",
          offset_from_origin={"seconds": 100}),
    typed("field-class-alias", name="u32", field_class=uint(32, alignment=8)),
    typed("data-stream-class", default_clock_class_id="mono",
          packet_context_field_class=structure(
              begin=uint(64, TIME), end=uint(64, "packet-end-default-clock-timestamp"),
              content=uint(64, "packet-content-length"), size=uint(64, "packet-total-length"),
              number=uint(64, "packet-sequence-number"),
              lost=uint(64, "discarded-event-record-counter-snapshot"), cpu_id="u32"),
          event_record_header_field_class={"minimum-alignment": 8, **structure(
              id=uint(5, CLASS_ID),
              v=variant(at("id", origin="event-record-header"),
                        (0, 30, structure(time=uint(27, TIME))),
                        (31, 31, structure(id=uint(32, CLASS_ID, alignment=8),
                                           time=uint(64, TIME)))))}),
    typed("event-record-class", id=40, name="app:say", payload_field_class=structure(text=STRING)),
    typed("event-record-class", name="app:tick", payload_field_class=structure(n="u32"),
          attributes={"lttng.org,2009": {"log-level": "debug:line", "emf-uri": "urn:tick"}}))
