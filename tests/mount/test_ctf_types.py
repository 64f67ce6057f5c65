"""CTF metadata and values. Expected lines come from babeltrace2, or are worked out here."""
import itertools
import random
import struct

import made_ctf
from ctf_case import CtfCase
from made_ctf import BARE, LTTNG, TYPES


class Values(CtfCase):
    def assert_shows(self, fields, data, expected, before=BARE):
        trace = self.write(f"{before} event {{ name = e; fields := struct {{ {fields} }}; }};",
                           stream=data)
        self.assertEqual(self.events(trace).decode(), f"e: {{ {expected} }}\n")
        self.check(trace, 0)

    def test_random_types_read_as_in_babeltrace(self):
        for seed in range(25):
            with self.subTest(seed):
                metadata, stream = made_ctf.random_trace(random.Random(seed), 8, 60)
                self.assert_as_babeltrace(self.write(metadata, stream=stream))

    def test_floats_read_as_printf_has_them(self):
        chance = random.Random(1)
        values = [struct.unpack("<d", chance.randbytes(8))[0] for _ in range(20000)]
        values += [chance.randrange(10**7) / 10**chance.randrange(12) for _ in range(20000)]
        values += [float(f"{m}e{e}") for m in (1, 9.999995, 9.9999949) for e in range(-324, 309)]
        values = [value for value in values if value == value]
        trace = self.write(BARE + """event { name = e; fields := struct {
            floating_point { exp_dig = 11; mant_dig = 53; } v; }; };""",
                           stream=struct.pack(f"<{len(values)}d", *values))
        for line, value in itertools.zip_longest(self.events(trace).decode().splitlines(), values):
            self.assertEqual(line, "e: { v = %g }" % value)

    def test_half_and_quadruple_floats(self):
        self.assert_shows("floating_point { exp_dig = 5; mant_dig = 11; } h[2];"
                          "floating_point { exp_dig = 15; mant_dig = 113; byte_order = be; } q;",
                          struct.pack("<ee", -1.5, 2**-24) + b"\x40\x00\x40" + bytes(13),
                          "h = [ [0] = -1.5, [1] = 5.96046e-08 ], q = 2.5")

    def test_integers_of_any_size(self):
        for size, order in itertools.product((65, 128, 1001), ("little", "big")):
            value, out = random.Random(size).getrandbits(size) | 1 << size - 1, \
                made_ctf.Bits(order)
            kinds = {"": str(value), "signed = 1;": str(value - (1 << size)),
                     "base = x;": f"0x{value:X}", "base = o;": f"0{value:o}",
                     "base = b;": f"0b{value:b}"}
            for _ in kinds:
                out.put(value, size)
            self.assert_shows(
                "".join(f"integer {{ size = {size}; {k} }} f{i};" for i, k in enumerate(kinds)),
                out.bytes(), ", ".join(f"f{i} = {text}" for i, text in enumerate(kinds.values())),
                BARE.replace("= le", f"= {order[0]}e"))

    def test_bit_fields_do_not_straddle_their_units(self):
        self.assert_shows("u8 a:5, b:5, :1, c:2; u8 d:1, :0, e:8;", b"\x11\xc2\x01\x07",
                          "a = 17, b = 2, c = 3, d = 1, e = 7")

    def test_text_stays_one_line_of_printable_utf8(self):
        self.assert_shows("string s;", "é\u202e".encode() + b"\xff\xc3\n\x9b\0",
                          r's = "é\xe2\x80\xae\xff\xc3\n\x9b"')
        trace = self.write(BARE + r"""env { hostname = "a\nb"; };
            event { name = "\033[2J/"; fields := struct { u8 v; }; };""", stream=b"\1")
        self.assertEqual(self.events(trace), rb"a\nb \x1b[2J/: { v = 1 }" + b"\n")
        self.assertEqual(self.cat(trace, "classes/index.txt"), b"%1B[2J%2F 1\n")

    def test_any_character_at_any_place_reads_as_in_babeltrace(self):
        texts = [b"a" * before + bytes([character]) + b"z" * after + b"\0"
                 for character in range(1, 128) for before in range(18) for after in (0, 3, 9)]
        self.assert_as_babeltrace(self.write(
            BARE + "event { name = e; fields := struct { string s; }; };", stream=b"".join(texts)))

    def test_an_underscore_stays_where_names_would_clash(self):
        self.assert_shows("u8 a, _a, __a, _b, __b;", b"\1\2\3\4\5",
                          "a = 1, _a = 2, __a = 3, b = 4, _b = 5")

    def test_an_empty_string_is_empty(self):
        trace = self.write(BARE + "event { name = e; fields := struct { string s; }; };",
                           stream=b"a\0\0" * 50)
        self.assertEqual(self.events(trace), b'e: { s = "a" }\ne: { s = "" }\n' * 50)

    def test_an_empty_sequence_still_aligns(self):
        self.assert_shows("u8 n; integer { size = 8; align = 32; } s[n]; u8 z;", b"\0\1\2\3\4",
                          "n = 0, s = [ ], z = 4")

    def test_a_type_refers_to_the_fields_around_its_declaration(self):
        self.assert_shows("u8 n; typedef u8 row[n]; struct { u8 n; row r; } in;", b"\1\2\3",
                          "n = 1, in = { n = 2, r = [ [0] = 3 ] }")

    def test_a_path_leads_to_its_own_use_of_a_shared_type(self):
        self.assert_shows("struct h { u8 n; } a; struct h b; u8 s[a.n];", b"\1\2\3",
                          "a = { n = 1 }, b = { n = 2 }, s = [ [0] = 3 ]")

    def test_named_types_and_c_spellings(self):
        self.assert_shows(
            "const unsigned long a; struct page *p; enum e t; variant v <t> x; pair (y);"
            "struct one align(16) z;", b"\1\2\1\4\5\6\7",
            'a = 1, p = 2, t = ( "on" : container = 1 ), x = { 4 }, y = [ [0] = 5, [1] = 6 ], '
            "z = { v = 7 }",
            BARE + """typealias u8 := unsigned long; typealias u8 := struct page *;
                typealias u8 := int; enum e { off, on, }; variant v { u32 off; u8 on; };
                u8 typedef pair[(+02u)]; struct one { u8 v; }; // the end
                """)

    def test_references_reach_every_scope(self):
        trace = self.write(TYPES + """
            trace { byte_order = le; packet.header := struct { u8 a; }; }; env { n = 1; };
            stream { packet.context := struct { u8 b; }; event.header := struct { u8 c; };
                     event.context := struct { u8 d; }; };
            typealias integer { size = 8; encoding = UTF8; } := char;
            event { name = e; context := struct { u8 f; }; fields := struct { u8 g;
                char A[trace.packet.header.a], B[stream.packet.context.b], C[stream.event.header.c],
                     D[stream.event.context.d], F[event.context.f], G[event.fields.g], N[env.n],
                     bare[d]; }; };""", stream=b"\1\2\3\4\5\6abbcccddddfffffggggggnDDDD")
        self.assertEqual(self.events(trace),
                         b'e: { b = 2 }, { d = 4 }, { f = 5 }, { g = 6, A = "a", B = "bb", '
                         b'C = "ccc", D = "dddd", F = "fffff", G = "gggggg", N = "n", '
                         b'bare = "DDDD" }\n')

    def test_framing_fields_show_as_in_babeltrace(self):
        self.assert_as_babeltrace(self.write(BARE + """clock { name = c; freq = 1000; };
            typealias integer { size = 8; map = clock.c.value; } := time;
            stream { packet.context := struct { u8 events_discarded; u8 compression_scheme; };
                     event.header := struct { time timestamp; }; };
            event { name = e; fields := struct { time then; u8 v; }; };""",
                                             stream=b"\0\0\5\x90\1\7\x08\2"))

    def test_event_headers_of_any_layout_read_as_in_babeltrace(self):
        chance = random.Random(1)
        for layout in itertools.product(("little", "big"), (5, 16), (27, 64), (1, 8, 32), (1, 64)):
            order, id_bits, time_bits, outer, inner = layout
            metadata = BARE.replace("= le", f"= {order[0]}e") + f"""
                clock {{ name = c; freq = 1000000000; }};
                stream {{ event.header := struct {{
                    enum : integer {{ size = {id_bits}; align = 1; }} {{ a = 1 ... 2, b = 3 }} id;
                    variant <id> {{
                        integer {{ size = {time_bits}; align = {inner}; map = clock.c.value; }} a;
                        struct {{ u8 x; integer {{ size = 64; map = clock.c.value; }} t; }} b;
                    }} v; }} align({outer}); }};
                """ + "".join(f"event {{ name = e{i}; id = {i}; fields := struct {{ u8 v; }}; }};"
                              for i in (1, 2, 3))
            out, time = made_ctf.Bits(order), 0
            for _ in range(40):
                kind, time = chance.randrange(1, 4), time + chance.randrange(1 << 26)
                out.put(kind, id_bits, outer)
                if kind == 3:
                    out.put(0, 8, 8)
                out.put(time, *((64, 8) if kind == 3 else (time_bits, inner)))
                out.put(chance.getrandbits(8), 8, 8)
            with self.subTest(layout):
                self.assert_as_babeltrace(self.write(metadata, stream=out.bytes()))

    def test_a_length_may_be_the_id_in_a_short_header(self):
        trace = self.write(BARE + """stream { event.header := struct { u8 timestamp, id; }; };
            event { name = e; id = 2; fields := struct { u8 v[stream.event.header.id]; }; };""",
                           stream=b"\5\2\7\6")
        self.assertEqual(self.events(trace), b"[0.000000005] e: { v = [ [0] = 7, [1] = 6 ] }\n")

    def test_clock_offsets(self):
        for clock, time in [("offset_s = -2;", "-1.999999995"), ("offset = -6;", "-0.000000001"),
                            ("freq = 4; offset = -7; offset_s = 9;", "8.500000000"),
                            ("freq = 1; offset_s = 9223372036;", "?")]:
            trace = self.write(BARE + f"""clock {{ name = c; {clock} }}; event {{ name = e; }};
                stream {{ event.header := struct {{ u8 timestamp; }}; }};""", stream=b"\5")
            self.assertEqual(self.events(trace).decode(), f"[{time}] e: \n")


class Metadata(CtfCase):
    def test_every_form_of_the_same_text(self):
        events = [(5, 1), (6, "x")]
        for metadata in (LTTNG.replace("\n", "\r\n"), "\ufeff" + LTTNG, LTTNG.replace("\n", "\r"),
                         LTTNG + "\0\0", made_ctf.packetized(LTTNG) + bytes(100)):
            trace = self.write(metadata, stream=made_ctf.packet(events))
            self.assertEqual(self.events(trace / "metadata"), made_ctf.lines(events))
            self.assertEqual(self.cat(trace, "metadata.txt").decode(), LTTNG)

    def test_big_endian_packets(self):
        text = BARE.replace("= le", "= be") + "event { name = e; fields := struct { u32 v; }; };"
        self.assert_as_babeltrace(self.write(made_ctf.packetized(text, ">", 64), s=b"\0\0\1\2"))

    def test_what_cannot_be_read_is_named(self):
        for metadata, cause in [
            (b'{"type": "preamble", "version": 2}', "the byte 0x1e"),
            (made_ctf.packetized(BARE, version=(3, 0)), "version 3.0"),
            (made_ctf.packetized(BARE, compression=1), "declares compression"),
            (made_ctf.packetized(BARE, ">"), "byte order"),
            (made_ctf.packetized(BARE)[:100], "ends within"),
            (BARE.encode("utf-16"), "UTF-16"), (b"", "empty"), (TYPES, "no `trace` block"),
            (BARE.replace("1.8", "3.0"), "CTF 3.0"),
        ]:
            self.assertIn(cause, self.check(self.write(metadata), 1))
        (self.folder / "empty").mkdir()
        self.assertIn("no CTF trace here", self.check(self.folder / "empty", 1))

    def test_a_fault_has_its_line_and_cause(self):
        def event(fields):
            return f"event {{ name = e; fields := struct {{ {fields} }}; }};"
        doubling = "struct s0 { u8 v; };" + "".join(
            f"struct s{i + 1} {{ struct s{i} a, b; }};" for i in range(40))
        for text, cause in [
            (event("u16 v;"), "the type `u16` is not declared"),
            (event("u8 v; u8 v;"), "`v` is declared twice"),
            (event("u8 stream;"), "expected a name, not the keyword `stream`"),
            (event("u8 v[n]; u8 n;"), "the length `n` names no earlier field"),
            (event("string n; u8 v[n];"), "the length `n` is not an unsigned integer"),
            (event("struct { u8 n; } a[2]; u8 v[a.n];"), "the length `a.n` names no earlier"),
            (event("enum : u8 { a, b } t; variant <t> { u8 a; u8 b; } v; u8 s[v.a];"),
             "the length `v.a` names no earlier"),
            (event("u8 t; variant <t> { u8 a; } v;"), "the tag `t` is not an enumeration"),
            (event("enum : u8 { a } t; variant <t> { u8 b; } v;"), "no label of the tag"),
            (event("variant { u8 b; } v;"), "a variant has no tag"),
            (event("enum : u8 { a = 255, b } t;"), "the enumeration's integer has no value left"),
            (event("integer { size = 8; map = clock.c.value; } t;"), "the clock `c` is not"),
            (event("integer { size = 8; align = 3; } t;"), "an alignment must be a power of two"),
            (event('integer { size = 8; base = "x"; } t;'), "`base` must be decimal, hex, octal"),
            (event("integer { size = 16385; } t;"), "an integer needs a `size` of 1 to 16384"),
            (event("") + event(""), "a second event with id 0"),
            ("event { name = e; stream_id = 3; };", "stream 3 is not declared"),
            ("env { a = 18446744073709551616; };", "a number does not fit in 64 bits"),
            ('env { a = "b; };', "a string is not closed"), ("/* ", "a comment is never closed"),
            ("clock { name = c; freq = 0; };", "a clock needs"),
            ("struct { " * 100000, "types nest more than 64 deep"),
            ("enum : " * 100000, "types nest more than 64 deep"),
            ("typedef u8 a" + "[1]" * 100000, "an array has too many dimensions"),
            (doubling, "a type has more than 1048576 fields"),
            ("typedef u8 " + "a" * 2000, "a name is longer than 1024 bytes"),
        ]:
            with self.subTest(cause):
                self.assertIn("metadata: line 6: " + cause, self.check(self.write(BARE + text), 1))
