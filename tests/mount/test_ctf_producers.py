"""Traces that real producers get wrong, or write in an unusual way."""
import struct

import made_ctf
import made_ctf2
from ctf_case import CtfCase
from made_ctf import BARE, LTTNG

EVENTS = [(5, 1), (6, 2)]


class Producers(CtfCase):
    def assert_read_with_warning(self, metadata, warning, expected=made_ctf.lines(EVENTS)):
        trace = self.write(metadata, stream=made_ctf.packet(EVENTS))
        self.assertEqual(self.events(trace), expected)
        self.assertRegex(self.check(trace, 0), "warning: .*" + warning)

    def test_white_space_after_the_metadata_packets(self):
        for ending in (b"\n", b"\r\n", b"\0 \n\n" * 20):
            self.assert_read_with_warning(made_ctf.packetized(LTTNG) + ending, "white space")

    def test_another_minor_version(self):
        for metadata in (LTTNG.replace("minor = 8", "minor = 3"),
                         LTTNG.replace("major = 1; minor = 8", "major = 0; minor = 1"),
                         LTTNG.replace("CTF 1.8", "CTF 1.3"),
                         made_ctf.packetized(LTTNG, version=(1, 9))):
            self.assert_read_with_warning(metadata, "read as CTF 1.8")

    def test_a_clock_offset_out_of_range(self):
        expected = b"".join(b"[?]" + made_ctf.line(*event).split(b"]")[1] for event in EVENTS)
        for metadata in (*(LTTNG.replace("offset_s = 100", offset) for offset in (
                f"offset_s = {17 * 10**17}", f"offset_s = -{10**10}", f"offset_s = {2**64 - 1}",
                f"offset = {2**64 - 1}")),
                made_ctf2.LTTNG.replace('"seconds": 100', f'"seconds": {10**18}')):
            self.assert_read_with_warning(metadata, "the offset of the clock `mono`", expected)

    def end_time_trace(self, header, packets):
        return self.write(BARE + f"""clock {{ name = c; freq = 1000000000; }};
            stream {{ {header} packet.context := struct {{ u32 packet_size;
                integer {{ size = 64; map = clock.c.value; }} timestamp_end; }}; }};
            event {{ name = e; fields := struct {{ u8 n; }}; }};""", stream=b"".join(
            struct.pack("<IQ", 8 * (12 + len(body)), end) + body for end, body in packets))

    def test_a_packet_starts_when_the_one_before_ended(self):
        count = 20000  # enough for several chunks
        trace = self.end_time_trace("", [(10 * n + 10, b"\1") for n in range(count)])
        self.assertEqual(self.events(trace).decode().splitlines(),
                         [f"[0.{10 * n:09}] e: {{ n = 1 }}" for n in range(count)])

    def test_short_timestamps_count_from_the_end_of_the_packet_before(self):
        header = "event.header := struct { integer { size = 8; map = clock.c.value; } timestamp; };"
        trace = self.end_time_trace(header, [(1024, b"\5\1"), (2000, b"\7\2")])
        self.assertEqual(self.events(trace),
                         b"[0.000000005] e: { n = 1 }\n[0.000001031] e: { n = 2 }\n")
        self.assert_as_babeltrace(trace)

    def test_a_change_of_byte_order_inside_a_byte(self):
        def report(*fields):
            members = "".join(f"integer {{ size = {size}; align = 1; byte_order = {order}; }} f{n};"
                              for n, (size, order) in enumerate(fields))
            return self.check(self.write(
                BARE + f"event {{ name = e; fields := struct {{ {members} }}; }};", s=b"\1\2"), 0)
        for fields in ([(3, "be"), (5, "le")], [(3, "le"), (13, "be")],
                       [(2, "le"), (2, "le"), (4, "be")], [(4, "be"), (8, "le"), (4, "le")]):
            self.assertIn("the byte order changes inside a byte", report(*fields))
        self.assertNotIn("warning", report((3, "be"), (5, "be"), (3, "le"), (5, "le")))
