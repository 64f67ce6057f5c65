"""CTF 2: its field classes, locations and roles, and what is said of bad metadata."""
import json
import struct

import made_ctf
import made_ctf2
from ctf_case import CtfCase
from made_ctf2 import (LTTNG, PREAMBLE, STREAM, STRING, TIME, at, event, fixed, optional,
                       structure, text, typed, uint, variant)

U8, BOOLEAN = uint(8), fixed("boolean", 8)
VARINT = typed("variable-length-unsigned-integer")
SIGNED_VARINT = typed("variable-length-signed-integer")
EVENTS = [(5, 1), (6, "x"), (1 << 30, 2)]


def blob(*path, **origin):
    return typed("dynamic-length-blob", length_field_location=at(*path, **origin))


def array(length, element):
    return typed("static-length-array", length=length, element_field_class=element)


class Fields(CtfCase):
    def trace_of(self, data, **members):
        return self.write(text(PREAMBLE, STREAM, event(**members)), stream=data)

    def assert_reads(self, data, *lines, **members):
        trace = self.trace_of(data, **members)
        self.assertEqual(self.events(trace).decode(), "".join(f"e: {{ {x} }}\n" for x in lines))
        self.assertNotIn("warning", self.check(trace, 0))

    def test_bit_arrays_bit_maps_and_booleans(self):
        flags = {"low": [[0, 1]], "high": [[6, 6], [7, 7]], "middle": [[4, 4]]}
        self.assert_reads(b"\x2a\xc1\x00\x04", 'a = 0xA, b = true, m = 0xC1 { "high", "low" }, '
                          'f = false, none = 0x4', a=fixed("bit-array", 4), b=fixed("boolean", 4),
                          m=fixed("bit-map", 8, flags=flags), f=BOOLEAN,
                          none=fixed("bit-map", 8, flags=flags))

    def test_either_bit_order(self):
        self.assert_reads(b"\x01\x00\x80\x01\x03", "a = 32768, b = 32769, c = -64",
                          a=uint(16, bit_order="last-to-first"),
                          b=uint(16, order="big", bit_order="first-to-last"),
                          c=fixed("signed-integer", 8, bit_order="last-to-first"))

    def test_variable_length_integers(self):
        self.assert_reads(b"\xe5\x8e\x26\xc0\xbb\x78" + b"\xff" * 9 + b"\x01"
                          + b"\x80" * 9 + b"\x7f",
                          "u = 624485, s = -123456", f"u = {2**64 - 1}, s = {-2**63}",
                          u=VARINT, s=SIGNED_VARINT)
        self.assert_reads(b"\1\2", "a = [ [0] = 1, [1] = 2 ]", a=array(2, VARINT))

    def test_labels_keep_all_64_bits(self):
        labels = {"top": [[2**64 - 2, 2**64 - 2]], "b": [[1, 5]], "a": [[5, 6], [3, 5]]}
        self.assert_reads(struct.pack("<3Q", 2**64 - 2, 5, 2**64 - 1),
                          f'v = ( "top" : container = {2**64 - 2} )',
                          'v = ( "a", "b" : container = 5 )',
                          f"v = ( <unknown> : container = {2**64 - 1} )",
                          v=uint(64, mappings=labels))

    def test_floats(self):
        self.assert_reads(struct.pack(">efd", 1.5, -2.25, 1e100), "h = 1.5, f = -2.25, d = 1e+100",
                          **{name: fixed("floating-point-number", bits, "big")
                             for name, bits in (("h", 16), ("f", 32), ("d", 64))})

    def test_strings_in_every_encoding(self):
        words = "\u0100é\U0001f600" * 40
        for encoding in ("utf-8", "utf-16le", "utf-16be", "utf-32le", "utf-32be"):
            data = (words + "\n\0").encode(encoding) + "a\0b".encode(encoding).ljust(12, b"\0")
            self.assert_reads(data, f's = "{words}\\n", t = "a"',
                              s={**STRING, "encoding": encoding},
                              t=typed("static-length-string", length=12, encoding=encoding))
        self.assert_reads(b"\x00\xd8a\0\0\0", r's = "\x00\xd8a"',
                          s={**STRING, "encoding": "utf-16le"})

    def test_short_texts_end_at_their_first_nul(self):
        cases = [(b"abcdefghijk", "abcdefghijk"), (b"abcdefgh\0\"x", "abcdefgh"),
                 (b"\0\1\xffdefghijk", ""), (b"abcdefghi\"\0", 'abcdefghi\\"'),
                 (b"a\0\1defghijk", "a")]
        self.assert_reads(b"".join(data + b"!" for data, _ in cases),
                          *(f't = "{shown}", n = 33' for _, shown in cases),
                          t=typed("static-length-string", length=11), n=uint(8, alignment=8))

    def test_blobs_and_optionals(self):
        self.assert_reads(b"\2\xab\0\0", "n = 2, b = { ab 00 }", "n = 0, b = { }",
                          n=U8, b=blob("n"))
        self.assert_reads(b"\1\7\0", "s = true, o = { 7 }", "s = false, o = <none>",
                          s=BOOLEAN, o=optional(at("s"), U8))
        self.assert_reads(b"\x7f\7\0", "s = -1, o = { 7 }", "s = 0, o = <none>", s=SIGNED_VARINT,
                          o=optional(at("s"), U8, selector_field_ranges=[[-3, -1]]))

    def test_locations(self):
        self.assert_reads(b"\1\xaa", "n = 1, s = { b = { aa } }",
                          n=U8, s=structure(b=blob(None, "n")))
        self.assert_reads(b"\1\xaa\0",
                          "a = [ [0] = { n = 1, b = { aa } }, [1] = { n = 0, b = { } } ]",
                          a=array(2, structure(n=U8, b=blob("a", "n",
                                                            origin="event-record-payload"))))
        self.assert_reads(b"\0\1\xaa\1\2\0\xbb\xcc", "s = 0, v = { { n = 1 } }, b = { aa }",
                          "s = 1, v = { { n = 2 } }, b = { bb cc }", s=U8,
                          v=variant(at("s"), (0, 0, structure(n=U8)),
                                    (1, 1, structure(n=uint(16)))),
                          b=blob("v", "n"))

    def test_a_bad_event_loses_the_rest_of_its_packet(self):
        for data, cause, members in [
            (b"\1\1\xaa\0\xbb", "lies in an option that is absent",
             dict(s=BOOLEAN, o=optional(at("s"), U8), b=blob("o"))),
            (b"\1" + b"\xff" * 9 + b"\2", "too long for 64 bits", dict(v=VARINT)),
            (b"\2a\0\1a", "ends inside a character", dict(n=U8, s=typed(
                "dynamic-length-string", length_field_location=at("n"), encoding="utf-16le"))),
            (b"\0\0\1\0", "the byte order changes inside a byte", dict(s=U8, a=uint(4), v=variant(
                at("s"), (0, 0, uint(4)), (1, 1, uint(4, order="big"))))),
        ]:
            with self.subTest(cause):
                trace = self.trace_of(data, **members)
                self.assertIn(cause, self.check(trace, 1))
                self.assertEqual(self.events(trace).count(b"\n"), 1)


class Traces(CtfCase):
    def test_a_mount_has_the_tree_of_ctf_1(self):
        root = self.mount(self.write(LTTNG, chan_0=made_ctf.packet(EVENTS, lost=3)))
        self.assertEqual((root / "events.txt").read_bytes(), made_ctf.lines(EVENTS))
        self.assertEqual((root / "classes/app:say/events.txt").read_bytes(), made_ctf.line(6, "x"))
        self.assertIn("loglevel=13 uri=urn:tick", (root / "classes/app:tick/info.txt").read_text())
        for line in ("version: 2", "lost_events: 3", "clock_origin: unix-epoch",
                     "identity: lttng.org,2009 u1", "env.hostname: box"):
            self.assertIn(line, (root / "info.txt").read_text().splitlines())
        self.assertEqual((root / "metadata.txt").read_text(), LTTNG.replace("\x1e", ""))

    def test_every_form_of_the_same_text(self):
        for metadata in (LTTNG.replace("\n", "\r\n"), "\ufeff" + LTTNG, "\n" + LTTNG + "\0",
                         LTTNG.replace("\n", ""), made_ctf2.packetized(LTTNG),
                         made_ctf2.packetized(LTTNG, ">") + b"\n"):
            trace = self.write(metadata, stream=made_ctf.packet(EVENTS))
            self.assertEqual(self.events(trace), made_ctf.lines(EVENTS))

    def test_both_versions_are_merged(self):
        session = self.folder / "session"
        made_ctf.write(session / "old", made_ctf.LTTNG, s=made_ctf.packet([(1, 1), (3, 3)]))
        made_ctf.write(session / "new", LTTNG, s=made_ctf.packet([(2, 2)], cpu=1))
        self.assertEqual(self.events(session),
                         made_ctf.line(1, 1) + made_ctf.line(2, 2, 1) + made_ctf.line(3, 3))
        self.assertIn(b"version: 1.8, 2\n", self.cat(session, "info.txt"))
        self.assertNotIn("warning", self.check(session, 0))
        made_ctf.write(session / "boot", LTTNG.replace('"unix-epoch"', '{"name": "b", "uid": "1"}'))
        self.assertIn("have different origins", self.check(session, 0))

    def test_a_damaged_packet_loses_only_itself(self):
        packets = [made_ctf.packet([(n, n)], number=n) for n in range(3)]
        trace = self.write(LTTNG, s=packets[0] + b"\0" + packets[1][1:] + packets[2])
        self.assertIn("lacks the magic number", self.check(trace, 1))
        self.assertEqual(self.events(trace), made_ctf.lines([(0, 0), (2, 2)]))

    def test_a_field_with_two_roles_and_a_clock_of_variable_length(self):
        stream = typed("data-stream-class", default_clock_class_id="c",
                       packet_context_field_class=structure(
                           size=uint(8, "packet-total-length", "packet-content-length")),
                       event_record_header_field_class=structure(t={**VARINT, "roles": [TIME]}))
        clock = typed("clock-class", id="c", frequency=1000,
                      offset_from_origin={"seconds": -1, "cycles": 900})
        trace = self.write(text(PREAMBLE, clock, stream, typed("event-record-class")),
                           s=b"\x10\x7f\x10\x01")
        self.assertEqual(self.events(trace),
                         b"[0.027000000] <unknown>: \n[0.029000000] <unknown>: \n")

    def test_a_fault_has_its_fragment_and_cause(self):
        nested = U8
        for _ in range(70):
            nested = array(1, nested)
        for fragment, cause in [
            (event(v="u16"), "member `v`: the alias `u16` is not declared"),
            (event(v=typed("union")), "unknown type of field class `union`"),
            (event(v=uint(65)), "`length` must be 1 to 64 bits, not 65"),
            (event(v=uint("8")), "`length` must be an integer"),
            (event(v=uint(8, alignment=3)), "`alignment` must be a power of two"),
            (event(v=uint(8, order="middle")), "unknown byte-order `middle-endian`"),
            (event(v=uint(8, TIME)), "is not allowed here"),
            (event(v=uint(8, mappings={"a": [[-1, 1]]})), "-1 does not fit an unsigned integer"),
            (event(v=fixed("bit-map", 8, flags={"a": [[8, 8]]})), "a bit that the bit map lacks"),
            (event(b=blob("n"), n=U8), "`length-field-location` names no earlier field"),
            (event(a=array(1, structure(n=U8)), b=blob("a", "n")), "names no earlier field"),
            (event(n=U8, b=blob(None, "n")), "leads out of its scope"),
            (event(n=STRING, b=blob("n")), "the length is not an unsigned integer"),
            (event(s=U8, v=variant(at("s"), (0, 5, U8), (5, 6, U8))), "two options overlap"),
            (event(s=U8, o=optional(at("s"), U8)), "`selector-field-ranges` is missing"),
            (event(v=nested), "nest more than 64 deep"),
            (event(v={**U8, "extensions": {"x.org": {"zip": 1}}}), "extension `zip` of `x.org`"),
            (typed("event-record-class", data_stream_class_id=4), "class 4 is not declared"),
            (typed("data-stream-class", id=1, default_clock_class_id="c"), "`c` is not declared"),
            (STREAM, "a second data stream class"), (PREAMBLE, "must be the preamble"),
            (typed("comment"), "unknown type `comment`"), ([], "must be a JSON object"),
        ]:
            with self.subTest(cause):
                message = self.check(self.write(text(PREAMBLE, STREAM, fragment)), 1)
                self.assertIn("metadata: fragment 3: ", message)
                self.assertIn(cause, message)

    def test_bad_json_extensions_and_limits(self):
        start = f"\x1e{json.dumps(PREAMBLE)}\n\x1e"
        doubling = [typed("field-class-alias", name=f"s{n}",
                          field_class=structure(a=f"s{n - 1}", b=f"s{n - 1}") if n else U8)
                    for n in range(40)]
        for metadata, cause in [
            (start + '{"type":\n"trace-class",}', "fragment 2: line 3: bad JSON"),
            (start + '{"type": "trace', "fragment 2: line 2: bad JSON: the fragment is cut short"),
            (start + "{} {}", "more text follows"), (start + "[" * 100000, "nesting too deep"),
            (start + "[" + " " * (4 << 20), "larger than 4 MiB"),
            (text({**PREAMBLE, "extensions": {"x.org": {"zip": {}}}}),
             "fragment 1: the extension `zip` of `x.org` is not supported"),
            (text({**PREAMBLE, "version": 3}), "this is CTF 3"),
            (text(PREAMBLE), "without a data stream class"),
            (text(PREAMBLE, STREAM, event(), event()), "fragment 4: a second event record class"),
            (text(PREAMBLE, STREAM, *doubling, event(v="s39")), "more than 1048576 fields"),
        ]:
            with self.subTest(cause):
                self.assertIn(cause, self.check(self.write(metadata), 1))
