"""Reading a CTF trace of 3 million events, laid out as LTTng's kernel tracer does, beside
babeltrace2 printing the same text, and beside the same trace with CTF 2 metadata.
"""
import hashlib
import json
import os
import random
import shutil
import statistics
import struct
import subprocess
from pathlib import Path
from typing import Iterator

from bench_support import MIB, Bench, Row, Word, drain, run, seconds

EVENTS = 3_000_000
CPUS = 4
RUNS = 5
PACKET_BYTES = 256 << 10
TIMESTAMP_BITS = 27
HEAD = struct.Struct("<I16sIQ6QI")
UUID = bytes(range(16))
BABELTRACE: list[Word] = ["babeltrace2", "--color=never", "--clock-seconds", "--no-delta"]
METADATA = """/* CTF 1.8 */
typealias integer { size = 8; } := u8;
typealias integer { size = 32; } := u32;
typealias integer { size = 64; } := u64;
typealias integer { size = 64; base = 16; } := x64;
typealias integer { size = 32; signed = true; } := i32;
typealias integer { size = 64; signed = true; } := i64;
typealias integer { size = 8; encoding = UTF8; } := letter;
trace {
    major = 1; minor = 8; byte_order = le; uuid = "00010203-0405-0607-0809-0a0b0c0d0e0f";
    packet.header := struct { u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; };
};
env { hostname = "bench"; domain = "kernel"; };
clock { name = monotonic; freq = 1000000000; offset_s = 1700000000; absolute = true; };
typealias integer { size = 27; align = 1; map = clock.monotonic.value; } := time27;
typealias integer { size = 64; map = clock.monotonic.value; } := time64;
stream {
    id = 0;
    packet.context := struct {
        time64 timestamp_begin, timestamp_end;
        u64 content_size, packet_size, packet_seq_num, events_discarded;
        u32 cpu_id;
    };
    event.header := struct {
        enum : integer { size = 5; align = 1; } { compact = 0 ... 30, extended = 31 } id;
        variant <id> {
            struct { time27 timestamp; } compact;
            struct { u32 id; time64 timestamp; } extended;
        } v;
    } align(8);
};
event { name = "sched_switch"; id = 0; stream_id = 0; fields := struct {
    letter _prev_comm[16]; i32 _prev_tid, _prev_prio; i64 _prev_state;
    letter _next_comm[16]; i32 _next_tid, _next_prio; }; };
event { name = "syscall_entry_read"; id = 1; stream_id = 0;
    fields := struct { u32 _fd; u64 _count; }; };
event { name = "syscall_exit_read"; id = 2; stream_id = 0;
    fields := struct { i64 _ret; x64 _buf; }; };
event { name = "irq_handler_entry"; id = 3; stream_id = 0;
    fields := struct { i32 _irq; string _name; }; };
event { name = "kmem_kmalloc"; id = 4; stream_id = 0; fields := struct {
    x64 _call_site, _ptr; u64 _bytes_req, _bytes_alloc; u32 _gfp_flags; }; };
"""


def integer(bits: int, *roles: str, signed: bool = False, base: int = 10) -> dict[str, object]:
    return {"type": f"fixed-length-{'signed' if signed else 'unsigned'}-integer", "length": bits,
            "byte-order": "little-endian", "alignment": 1 if bits % 8 else 8,
            "preferred-display-base": base, **({"roles": roles} if roles else {})}


def structure(alignment: int = 1, /, **members: object) -> dict[str, object]:
    return {"type": "structure", "minimum-alignment": alignment,
            "member-classes": [{"name": name, "field-class": field_class}
                               for name, field_class in members.items()]}


def ctf2_metadata() -> str:
    """Says what METADATA says."""
    u32, u64, x64 = integer(32), integer(64), integer(64, base=16)
    i32, i64 = integer(32, signed=True), integer(64, signed=True)
    comm = {"type": "static-length-string", "length": 16}
    time, class_id = "default-clock-timestamp", "event-record-class-id"
    payloads = {
        "sched_switch": structure(prev_comm=comm, prev_tid=i32, prev_prio=i32, prev_state=i64,
                                  next_comm=comm, next_tid=i32, next_prio=i32),
        "syscall_entry_read": structure(fd=u32, count=u64),
        "syscall_exit_read": structure(ret=i64, buf=x64),
        "irq_handler_entry": structure(irq=i32, name={"type": "null-terminated-string"}),
        "kmem_kmalloc": structure(call_site=x64, ptr=x64, bytes_req=u64, bytes_alloc=u64,
                                  gfp_flags=u32),
    }
    fragments: list[dict[str, object]] = [
        {"type": "preamble", "version": 2, "uuid": list(UUID)},
        {"type": "trace-class", "environment": {"hostname": "bench", "domain": "kernel"},
         "packet-header-field-class": structure(
             magic=integer(32, "packet-magic-number"),
             uuid={"type": "static-length-blob", "length": 16, "roles": ["metadata-stream-uuid"]},
             stream_id=integer(32, "data-stream-class-id"),
             stream_instance_id=integer(64, "data-stream-id"))},
        {"type": "clock-class", "id": "monotonic", "frequency": 10**9, "origin": "unix-epoch",
         "offset-from-origin": {"seconds": 1700000000}},
        {"type": "data-stream-class", "default-clock-class-id": "monotonic",
         "packet-context-field-class": structure(
             timestamp_begin=integer(64, time),
             timestamp_end=integer(64, "packet-end-default-clock-timestamp"),
             content_size=integer(64, "packet-content-length"),
             packet_size=integer(64, "packet-total-length"),
             packet_seq_num=integer(64, "packet-sequence-number"),
             events_discarded=integer(64, "discarded-event-record-counter-snapshot"), cpu_id=u32),
         "event-record-header-field-class": structure(8, id=integer(5, class_id), v={
             "type": "variant", "selector-field-location": {"path": ["id"]}, "options": [
                 {"selector-field-ranges": [[0, 30]],
                  "field-class": structure(timestamp=integer(TIMESTAMP_BITS, time))},
                 {"selector-field-ranges": [[31, 31]],
                  "field-class": structure(id=integer(32, class_id), timestamp=integer(64, time))},
             ]})},
    ]
    fragments += [{"type": "event-record-class", "id": number, "name": name,
                   "payload-field-class": fields}
                  for number, (name, fields) in enumerate(payloads.items())]
    return "".join(f"\x1e{json.dumps(fragment)}\n" for fragment in fragments)


def link_as_ctf2(trace: Path, folder: Path) -> None:
    folder.mkdir()
    (folder / "metadata").write_text(ctf2_metadata())
    for stream in trace.glob("channel*"):
        os.link(stream, folder / stream.name)


def payload(kind: int, chance: random.Random) -> bytes:
    names, number = [b"swapper/0", b"kworker/1:2", b"postgres", b"sshd"], chance.randrange
    if kind == 0:
        return struct.pack("<16siiq16sii", chance.choice(names), number(32768), 20, number(3),
                           chance.choice(names), number(32768), 20)
    if kind == 1:
        return struct.pack("<IQ", number(64), 1 << number(17))
    if kind == 2:
        return struct.pack("<qQ", number(-11, 4096), 0x7f3a00000000 + number(1 << 30))
    if kind == 3:
        return struct.pack("<i", number(64)) + chance.choice([b"timer\0", b"eth0-rx-0\0"])
    return struct.pack("<4QI", 0xffffffff81000000 + number(1 << 24),
                       0xffff888000000000 + number(1 << 32), number(4096), 4096, 0xcc0)


def packet_events(chance: random.Random) -> list[bytes]:
    """They span less than one turn of the short timestamps, so any packet can hold them."""
    events, size, time = [], HEAD.size, 0
    while size < PACKET_BYTES - 100:
        kind = chance.randrange(5)
        time += chance.randrange(1, 28_000)
        events.append(struct.pack("<I", kind | time << 5) + payload(kind, chance))
        size += len(events[-1])
    assert time < 1 << TIMESTAMP_BITS
    return events


def make_trace(folder: Path) -> int:
    """Gives the number of events."""
    chance, total = random.Random(1), 0
    folder.mkdir()
    (folder / "metadata").write_text(METADATA)
    for cpu in range(CPUS):
        bodies = [(len(events), b"".join(events))
                  for events in (packet_events(chance) for _ in range(4))]
        with (folder / f"channel0_{cpu}").open("wb") as out:
            while total < EVENTS * (cpu + 1) / CPUS:
                (count, body), number = chance.choice(bodies), out.tell() // PACKET_BYTES
                head = HEAD.pack(0xc1fc1fc1, UUID, 0, cpu, number << TIMESTAMP_BITS,
                                 (number + 1 << TIMESTAMP_BITS) - 1, 8 * (HEAD.size + len(body)),
                                 8 * PACKET_BYTES, number, 0, cpu)
                out.write((head + body).ljust(PACKET_BYTES, b"\0"))
                total += count
            os.fsync(out.fileno())
    return total


def digest(*command: Word) -> bytes:
    state = hashlib.sha1()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout
        while data := process.stdout.read(MIB):
            state.update(data)
    return state.digest()


def later_tail(bench: Bench, trace: Path) -> tuple[float, bytes]:
    with bench.mount(trace=trace) as mount:
        lines = run("tail", mount.path / "events.txt")
        return mount.age(), lines


def first_reading(bench: Bench, trace: Path, options: str = "nocache") -> float:
    with bench.mount("-o", options, trace=trace) as mount:
        drain(mount.path / "events.txt")
        return mount.age()


def measure(bench: Bench) -> Iterator[Row]:
    trace, trace2 = bench.scratch / "ctf", bench.scratch / "ctf2"
    count = make_trace(trace)
    link_as_ctf2(trace, trace2)
    printing = seconds(lambda: subprocess.run([*BABELTRACE, trace], stdout=subprocess.DEVNULL,
                                              check=True))
    expected = digest(*BABELTRACE, trace)
    for folder in (trace2, trace):
        with bench.mount(trace=folder) as mount:
            if digest("cat", mount.path / "events.txt") != expected:
                raise SystemExit(f"{folder.name}: events.txt is not what babeltrace2 prints")
            peak = mount.peak_bytes()
    # The two versions take turns, so that a change in the machine's load affects both alike.
    pairs = [(first_reading(bench, trace), first_reading(bench, trace2)) for _ in range(RUNS)]
    took, took2 = (statistics.median(times) for times in zip(*pairs))
    direct = statistics.median(first_reading(bench, trace, "direct_io,nocache")
                               for _ in range(RUNS))
    yield Row(f"CTF: first mount and all {count} events", took, "babeltrace2", printing, 0.12)
    yield Row("CTF: the same, direct_io", direct, "babeltrace2", printing, 0.12)
    yield Row("CTF: the same trace as CTF 2", took2, "as CTF 1.8", took, 1.1)
    yield Row("CTF: peak memory", peak, goal=256 * MIB, unit="B")

    tails = [later_tail(bench, trace) for _ in range(9)]
    last_ten = tails[0][1]
    begin = last_ten[1:last_ten.index(b"]")].decode()
    printed: list[bytes] = []
    seeking = seconds(lambda: printed.append(run(*BABELTRACE, f"--begin={begin}", trace)))
    if printed[0] != last_ten:
        raise SystemExit("the last ten events are not those that babeltrace2 prints")
    yield Row("CTF: later mount and the last ten, median",
              statistics.median(took for took, _ in tails), "babeltrace2 --begin", seeking, 1 / 100)
    shutil.rmtree(trace)
    shutil.rmtree(trace2)
