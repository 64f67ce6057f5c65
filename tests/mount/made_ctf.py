"""Writes CTF traces, from the specification alone: LTTng-like ones, and ones of random types."""
import itertools
import struct

MAGIC = 0xc1fc1fc1
UUID = bytes(range(16))
TYPES = """/* CTF 1.8 */
typealias integer { size = 8; } := u8;
typealias integer { size = 32; } := u32;
typealias integer { size = 64; } := u64;
"""
BARE = TYPES + "trace { major = 1; minor = 8; byte_order = le; };\n"
LTTNG = TYPES + """trace {
    major = 1; minor = 8; byte_order = le; uuid = "00010203-0405-0607-0809-0a0b0c0d0e0f";
    packet.header := struct { u32 magic; u8 uuid[16]; u32 stream_id; u64 stream_instance_id; };
};
env { hostname = "box"; };
clock { name = mono; freq = 1000000000; offset_s = 100; absolute = true; };
typealias integer { size = 64; map = clock.mono.value; } := time64;
stream {
    id = 0;
    packet.context := struct {
        time64 timestamp_begin; time64 timestamp_end;
        u64 content_size; u64 packet_size; u64 packet_seq_num; u64 events_discarded; u32 cpu_id;
    };
    event.header := struct {
        enum : integer { size = 5; align = 1; } { compact = 0 ... 30, extended = 31 } id;
        variant <id> {
            struct { integer { size = 27; align = 1; map = clock.mono.value; } timestamp; } compact;
            struct { u32 id; time64 timestamp; } extended;
        } v;
    } align(8);
};
event { name = "app:tick"; id = 0; stream_id = 0; loglevel = 13; fields := struct { u32 _n; }; };
event { name = "app:say"; id = 40; stream_id = 0; fields := struct { string _text; }; };
event { name = "never"; id = 2; stream_id = 0; };
callsite { name = "app:tick"; func = "main"; file = "app.c"; line = 7; ip = 0x4010; };
"""
HEAD = struct.Struct("<I16sIQ6QI")


def write(folder, metadata, **streams):
    folder.mkdir(parents=True)
    (folder / "metadata").write_bytes(metadata.encode() if isinstance(metadata, str) else metadata)
    for name, data in streams.items():
        (folder / name).write_bytes(data)
    return folder


def packetized(text, order="<", size=256, compression=0, version=(1, 8)):
    data, room = text.encode(), size - 37
    pieces = [data[at:at + room] for at in range(0, len(data), room)]
    return b"".join((struct.pack(order + "I16s3I5B", 0x75d11d57, UUID, 0, 8 * (37 + len(piece)),
                                 8 * size, compression, 0, 0, *version) + piece).ljust(size, b"\0")
                    for piece in pieces)


def packet(events, cpu=0, number=0, lost=0, begin=None, end=None, padding=8):
    """A packet for LTTNG. An event is (time, number), (time, text), or bytes as they are."""
    times = [event[0] for event in events if isinstance(event, tuple)] or [0]
    last = begin = times[0] if begin is None else begin
    body = bytearray()
    for event in events:
        if isinstance(event, bytes):
            body += event
            continue
        time, value = event
        if isinstance(value, str):
            body += struct.pack("<BIQ", 31, 40, time) + value.encode() + b"\0"
        elif 0 <= time - last < 1 << 27:
            body += struct.pack("<II", time << 5 & 0xffffffff, value)
        else:
            body += struct.pack("<BIQI", 31, 0, time, value)
        last = time
    content = HEAD.size + len(body)
    return HEAD.pack(MAGIC, UUID, 0, cpu, begin, times[-1] if end is None else end, 8 * content,
                     8 * (content + padding), number, lost, cpu) + body + bytes(padding)


def line(time, value, cpu=0):
    """What babeltrace2 prints for an event of packet()."""
    name, field = ("say", f'text = "{value}"') if isinstance(value, str) else \
        ("tick", f"n = {value}")
    return (f"[{100 + time // 10**9}.{time % 10**9:09}] box app:{name}: "
            f"{{ cpu_id = {cpu} }}, {{ {field} }}\n").encode()


def lines(events, cpu=0):
    return b"".join(line(time, value, cpu) for time, value in events)


class Bits:
    def __init__(self, order):
        self.order, self.value, self.length = order, 0, 0

    def put(self, value, size, align=1):
        self.length += -self.length % align
        self.value |= (value & (1 << size) - 1) << self.length if self.order == "little" else \
            int(format(value & (1 << size) - 1, f"0{size}b")[::-1], 2) << self.length
        self.length += size

    def bytes(self):
        data = self.value.to_bytes((self.length + 7) // 8, "little")
        return data if self.order == "little" else bytes(int(f"{b:08b}"[::-1], 2) for b in data)


class RandomTypes:
    """Each method gives a declaration with %s for its name, its alignment, and a value's writer.

    No string is empty, since babeltrace2 2.0.4 then prints that of an earlier event.
    """

    def __init__(self, chance):
        self.chance, self.numbers = chance, itertools.count()

    def container(self, signed):
        size = self.chance.choice([8, 16, 32, 64, self.chance.randint(3, 64)])
        align = self.chance.choice([1, 1, 8, 8, 16, 64])
        # babeltrace2 2.0.4 prints 0x0 for every value of 61 to 63 bits.
        base = self.chance.choice([2, 8, 10, 10, 10 if 60 < size < 64 else 16])
        text = f"integer {{ size = {size}; align = {align}; signed = {signed}; base = {base}; }}"
        return text, size, align

    def integer(self, _):
        text, size, align = self.container(self.chance.randrange(2))
        return text + " %s;", align, lambda out: out.put(
            self.chance.choice([0, -1, 1 << size - 1, self.chance.getrandbits(size)]), size, align)

    def enumeration(self, _):
        signed = self.chance.randrange(2)
        text, size, align = self.container(signed)
        labels = self.chance.choice(['a, "b?", _c = 3', "z = 1 ... 3, y = 0 ... 2, z = 2",
                                     "n = -3 ... -1, p = 2" if signed else "p = 2, q = 0"])
        return f"enum : {text} {{ {labels} }} %s;", align, lambda out: out.put(
            self.chance.randint(-4, 3), size, align)

    def real(self, _):
        exponent, mantissa, code = self.chance.choice([(8, 24, "f"), (11, 53, "d")])

        def put(out):
            any_size = self.chance.uniform(-9, 9) * 10**self.chance.randint(-7, 8)
            usual = self.chance.choice([0, 0.5, 100000.5, 999999.5, 1e-4, float("inf"), any_size])
            out.put(self.chance.choice([int.from_bytes(struct.pack("<" + code, usual), "little"),
                                        self.chance.getrandbits(64)]), exponent + mantissa, 8)
        return f"floating_point {{ exp_dig = {exponent}; mant_dig = {mantissa}; }} %s;", 8, put

    def string(self, _):
        def put(out):
            letters = self.chance.choices("ab '\"?\\\a\b\x1b\f\n\r\t\v\x01\x7fé語", k=6)
            for byte in "".join(letters[self.chance.randrange(6):]).encode() + b"\0":
                out.put(byte, 8, 8)
        return "string %s;", 8, put

    def text(self, _):
        return "integer { size = 8; encoding = ASCII; } %s[3];", 8, lambda out: [
            out.put(self.chance.choice(b"xy\n\0"[:3 + i]), 8, 8) for i in range(3)]

    def structure(self, depth):
        members = [self.any(depth + 1) for _ in range(self.chance.randrange(5))]
        own = self.chance.choice([1, 1, 32])
        align = max([own] + [member[1] for member in members])
        text = " ".join(member[0] % f"{self.chance.choice(['', '_'])}f{next(self.numbers)}"
                        for member in members)
        return f"struct {{ {text} }} align({own}) %s;", align, lambda out: [
            out.put(0, 0, align), *(member[2](out) for member in members)]

    def array(self, depth):
        text, align, put = self.any(depth + 1)
        length = self.chance.randrange(3)
        return text % f"%s[{length}]", align, lambda out: [
            out.put(0, 0, align), *(put(out) for _ in range(length))]

    def sequence(self, depth):
        text, align, put_element = self.any(depth + 1)

        def put(out):
            length = self.chance.randrange(3)
            out.put(length, 2, align)
            out.put(0, 0, align)
            for _ in range(length):
                put_element(out)
        return f"struct {{ integer {{ size = 2; }} _n; {text % 'items[_n]'} }} %s;", align, put

    def variant(self, depth):
        options = [self.any(depth + 1) for _ in range(2)]

        def put(out):
            tag = self.chance.randrange(4)
            out.put(tag, 2)
            options[tag > 0][2](out)
        return (f"struct {{ enum : integer {{ size = 2; }} {{ a, b = 1 ... 3 }} tag; "
                f"variant <tag> {{ {options[0][0] % 'a'} {options[1][0] % 'b'} }} v; }} %s;",
                1, put)

    def any(self, depth):
        kinds = [self.integer, self.integer, self.enumeration, self.real, self.string, self.text]
        if depth < 3:
            kinds += [self.structure, self.array, self.sequence, self.variant]
        return self.chance.choice(kinds)(depth)


def random_trace(chance, classes, events):
    """The metadata and the one stream of a trace whose every scope has random types."""
    types, order = RandomTypes(chance), chance.choice(["little", "big"])

    def scope(depth=0):
        text, _, put = types.structure(depth)
        return text % "", put
    # babeltrace2 2.0 aborts on a reference within a context.
    shared, own = scope(2), [(scope(2), scope()) for _ in range(classes)]
    metadata = TYPES + f"""trace {{ major = 1; minor = 8; byte_order = {order[0]}e; }};
        env {{ procname = "p"; vpid = 7; }};
        clock {{ name = c; freq = {chance.choice([10**9, 32768, 2_400_000_123])};
                 offset_s = {chance.randrange(10**9)}; offset = {chance.randrange(10**11)}; }};
        stream {{
            packet.context := struct {{ u64 content_size; u64 packet_size; }};
            event.header := struct {{
                u8 id; integer {{ size = 13; map = clock.c.value; }} timestamp; }};
            event.context := {shared[0]} }};
        """ + "".join(f"event {{ name = e{i}; id = {i}; context := {a[0]} fields := {b[0]} }};\n"
                      for i, (a, b) in enumerate(own))
    out = Bits(order)
    out.put(0, 128)
    for _ in range(events):
        kind = chance.randrange(classes)
        out.put(kind, 8, 8)
        out.put(chance.getrandbits(13), 13)
        for _, put in (shared, *own[kind]):
            put(out)
    data = out.bytes()
    return metadata, out.length.to_bytes(8, order) + (8 * len(data)).to_bytes(8, order) + data[16:]
