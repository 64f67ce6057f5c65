"""CTF packets and streams as real tracers leave them, and the tree that shows them."""
import os
import random
import resource
import struct
from pathlib import Path

import harness
import made_ctf
from ctf_case import CtfCase
from made_ctf import BARE, LTTNG, line, lines, packet

A, B, C = [(10, 1), (20, "two")], [(30, 3), (40, 4)], [(50, 5), (60, 6)]
PACKETS = [packet(events, number=i) for i, events in enumerate((A, B, C))]


def busy_streams(count, events_each):
    """Interleaved streams with ties, long gaps and packets of all sizes, and their sorted lines."""
    chance, streams, rows = random.Random(count), {}, []
    for cpu in range(count):
        time, data, left = 0, [], events_each
        while left:
            events = []
            for _ in range(min(left, chance.choice([1, 30, 9000]))):
                time += chance.choice([0, 1000, 1000, 70_000_000, 140_000_000])
                events.append((time, left if left % 7 else f"at {left}"))
                rows.append((time, cpu, len(rows), line(*events[-1], cpu)))
                left -= 1
            data.append(packet(events, cpu, len(data)))
        streams[f"cpu_{cpu}"] = b"".join(data)
    return streams, [row[-1] for row in sorted(rows)]


class Producers(CtfCase):
    def assert_reads(self, trace, text, status, *messages):
        self.assertEqual(self.events(trace), text)
        report = self.check(trace, status)
        for message in messages:
            self.assertIn(message, report)

    def test_streams_merge_as_in_babeltrace(self):
        self.assert_as_babeltrace(self.write(LTTNG, **busy_streams(5, 3000)[0]))

    def test_ties_go_by_trace_then_stream(self):
        for name, digit in (("a", "f"), ("b", "1")):
            made_ctf.write(self.folder / "all" / name,
                           LTTNG.replace("0e0f", "0e0" + digit).replace("box", name),
                           x=packet(A, cpu=2), y=packet(A, cpu=1))
        self.assert_as_babeltrace(self.folder / "all")

    def test_a_qbdtfs_mount_in_the_folder_is_not_searched(self):
        self.need_fuse()
        made_ctf.write(self.folder / "kernel", LTTNG, c=PACKETS[0])
        mount = self.mount(harness.SAMPLE)
        self.assertIn(self.folder, mount.parents)
        (self.folder / "link").symlink_to(mount)
        self.assert_reads(self.folder, lines(A), 0, "damage: none")
        self.assertIn("is a qbdtfs mount", self.check(mount, 1))

    def test_a_mount_point_that_would_hide_a_file_is_refused(self):
        top = self.folder / "session"
        made_ctf.write(top / "kernel", LTTNG, c=PACKETS[0])
        (self.folder / "away").mkdir()
        (self.folder / "away" / "d").write_bytes(packet(B, cpu=1))
        (top / "kernel" / "d").symlink_to(self.folder / "away" / "d")
        for trace, mountpoint in ((top, top / "kernel"), (top, self.folder / "away")):
            self.addCleanup(harness.force_unmount, mountpoint)
            self.assertIn(b"the mount would hide", self.qbdtfs(trace, mountpoint, status=1).stderr)

    def test_a_name_with_a_space_is_one_column(self):
        trace = self.write(LTTNG, **{"cpu 0": PACKETS[0]})
        self.assertEqual(self.cat(trace, "streams/index.txt"), b"cpu%200 2 1 0 0 cpu 0\n")
        self.assertEqual(self.cat(trace, "streams/cpu%200/events.txt"), lines(A))

    def test_ripgrep_searches_one_copy(self):
        self.need_fuse()
        self.need_tools("rg")
        mount = self.mount(self.write(LTTNG, c=PACKETS[0]))
        self.assertEqual(self.run_tool("rg", "-l", '"two"', mount).stdout,
                         bytes(mount / "events.txt") + b"\n")

    def test_rotated_files_are_one_stream(self):
        trace = self.write(LTTNG, c_0=PACKETS[2], c_1=PACKETS[0], c_2=PACKETS[1])
        self.assert_reads(trace, lines(A + B + C), 0, "1 stream\n")
        self.assertEqual(self.cat(trace, "streams/index.txt"), b"c_1 6 3 0 0 c_1\n")

    def test_folders_with_one_uuid_share_packets(self):
        top = self.folder / "snapshots"
        made_ctf.write(top / "1/ust", LTTNG, c=PACKETS[0] + PACKETS[1])
        made_ctf.write(top / "2/ust", LTTNG + "event { name = late; id = 3; stream_id = 0; };",
                       c=PACKETS[1] + PACKETS[2])
        (top / "1/loop").symlink_to("..")
        self.assert_reads(top, lines(A + B + C), 0, "1 stream\n", "are read once: 1")
        self.assert_as_babeltrace(top / "2")

    def test_only_the_same_bytes_are_a_repeat(self):
        other = [(10, 9), (20, "two")]
        self.assert_reads(self.write(LTTNG, c=PACKETS[0] * 2 + packet(other)), lines(A + other), 0)

    def test_one_bad_metadata_loses_only_its_folder(self):
        made_ctf.write(self.folder / "all/bad", "trace {")
        made_ctf.write(self.folder / "all/good", LTTNG, c=PACKETS[0])
        self.assert_reads(self.folder / "all", lines(A), 1, "damage: bad/metadata: line 1")

    def test_empty_and_stray_files_and_zeros(self):
        trace = self.write(LTTNG, c=PACKETS[0] + bytes(70000), empty=b"", notes=b"my notes",
                           **{".hidden": PACKETS[1], "metadata~": b"x"})
        (trace / "index").mkdir()
        os.mkfifo(trace / "pipe")
        self.assert_reads(trace, lines(A), 0, "notes: not a CTF stream", "c: only zeros follow")
        self.assert_reads(self.write(LTTNG, c=b"nothing else"), b"", 1, "no file beside")

    def test_another_uuid_is_read_with_a_warning(self):
        self.assert_reads(self.write(LTTNG.replace("0e0f", "0e00"), c=PACKETS[0]), lines(A), 0,
                          "the UUID is not the metadata's")

    def test_packet_times_only_seed_the_clock(self):
        trace = self.write(LTTNG, x=packet(A, end=45) + packet(B, number=1, end=0),
                           y=packet([(15, "early"), (35, 7)], 1, begin=33, end=34))
        self.assert_reads(trace, line(*A[0]) + line(15, "early", 1) + lines([A[1], B[0]])
                          + line(35, 7, 1) + line(*B[1]), 0, "end time is 0: 1",
                          "before has ended: 1", "outside their packet's times: 2")

    def test_time_that_runs_backward_keeps_the_order_of_its_stream(self):
        events = [(50, 1), (20, 2), (60, 3)]
        trace = self.write(LTTNG, x=packet(events))
        self.assert_reads(trace, lines(events), 0, "time runs backward")
        self.assertEqual(self.cat(trace, "time/+0-+0"), line(20, 2))

    def test_one_endless_packet(self):
        count = 150_000
        trace = self.write(BARE + "event { name = e; fields := struct { u32 v; }; };",
                           s=struct.pack(f"<{count}I", *range(count)))
        self.assert_reads(trace, b"".join(b"e: { v = %d }\n" % v for v in range(count)), 0)
        self.assertEqual(self.cat(trace, "events/123456+1", "time/0-end"), b"e: { v = 123456 }\n")
        self.assertEqual(self.cat(trace, "streams/s/packets.txt"), b"0 ? ? 150000 ? ? 0 600000 s\n")

    def test_zeros_after_an_endless_packet_are_not_events(self):
        trace = self.write(BARE + """stream { event.header := struct { u32 timestamp; u8 id; }; };
            event { name = e; fields := struct { u32 v; }; };""", s=b"\7" + bytes(99))
        self.assert_reads(trace, b"[0.000000007] e: { v = 0 }\n", 0, "only zeros follow byte 9")

    def test_an_event_larger_than_a_window(self):
        events = [(1, 1), (2, "x" * 300_000), (3, 3)]
        self.assert_reads(self.write(LTTNG, c=packet(events)), lines(events), 0)

    def test_an_undeclared_id_loses_the_rest_of_its_packet(self):
        broken = packet([B[0], struct.pack("<I", 9), B[1]], number=1)
        self.assert_reads(self.write(LTTNG, c=PACKETS[0] + broken + PACKETS[2]),
                          lines(A + B[:1] + C), 1,
                          f"damage: c: byte {len(PACKETS[0]) + 92}: event id 9 is not declared")

    def test_a_file_cut_anywhere_keeps_its_whole_events(self):
        ends = [made_ctf.HEAD.size + 8, made_ctf.HEAD.size + 16]
        for size in range(1, len(PACKETS[1]), 3):
            kept = B[:sum(end <= size for end in ends)]
            self.assert_reads(self.write(LTTNG, c=PACKETS[0] + PACKETS[1][:size]), lines(A + kept),
                              1, "damage: c: byte")

    def test_reading_goes_on_after_a_bad_header(self):
        def changed(data, at, value):
            return data[:at] + struct.pack("<I", value) + data[at + 4:]
        for data, kept, message in [
            (changed(PACKETS[1], 0, 1), [], "lacks the magic number"),
            (changed(PACKETS[1], 20, 5), [], "stream id 5 is not declared"),
            (changed(PACKETS[1], 56, 0), [], "a packet of 0 bits"),
            (changed(PACKETS[1], 56, 1 << 30), B, "is cut"),
            (changed(PACKETS[1], 56, 8 * len(PACKETS[1]) + 80), B, "reading goes on"),
        ]:
            self.assert_reads(self.write(LTTNG, c=PACKETS[0] + data + PACKETS[2]),
                              lines(A + kept + C), 1, message)

    def test_a_packet_cut_in_mid_file_does_not_swallow_the_next(self):
        for tail, kept in ((b"", []), (packet([(70, 7)], number=3), [(70, 7)])):
            cut = packet(B + [(41, "x" * 150)], number=1)[:made_ctf.HEAD.size + 10]
            self.assert_reads(self.write(LTTNG, c=PACKETS[0] + cut + PACKETS[2] + tail),
                              lines(A + B[:1] + C + kept), 1, "an event is cut short")

    def test_the_text_of_an_event_is_bounded(self):
        trace = self.write(BARE + f"""event {{ name = e; fields := struct {{
            struct {{ integer {{ size = 1; }} {"n" * 1000}; }} v[400000]; }}; }};""",
                           s=bytes(50000))
        self.assertIn("over 256 MiB of text", self.check(trace, 1))

    def test_compression_and_encryption_are_named(self):
        for scheme in ("compression", "encryption"):
            trace = self.write(LTTNG.replace("cpu_id", scheme + "_scheme"), c=packet(A, cpu=1))
            self.assert_reads(trace, b"", 1, "declares " + scheme)

    def test_lengths_are_bounded(self):
        for element, message in (("u64", "cut short"), ("struct {}", "empty ones")):
            trace = self.write(
                BARE + f"event {{ name = e; fields := struct {{ u64 n; {element} v[n]; }}; }};",
                s=bytes(8) + b"\xff" * 8)
            self.assert_reads(trace, b"e: { n = 0, v = [ ] }\n", 1, message)

    def test_lost_events_and_packets(self):
        trace = self.write(LTTNG, c=packet(A, number=4) + packet(B, number=5, lost=17)
                           + packet(C, number=8, lost=20))
        self.assert_reads(trace, lines(A + B + C), 0, "events that the tracer lost: 20")
        self.assertEqual(self.cat(trace, "streams/c/packets.txt"),
                         b"0 100.000000010 100.000000020 2 0 0 0 117 c\n"
                         b"1 100.000000030 100.000000040 2 17 0 117 108 c\n"
                         b"2 100.000000050 100.000000060 2 3 2 225 108 c\n")
        self.assertIn(b"events: 6\nbegin: 100.000000010\nend: 100.000000060\nlost_events: 20\n"
                      b"lost_packets: 2\ndamage: none\n", self.cat(trace, "info.txt"))

    def test_thousands_of_streams_take_few_descriptors(self):
        streams, expected = busy_streams(2000, 5)
        done = self.qbdtfs("--cat", self.write(LTTNG, **streams), "events.txt",
                           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)))
        self.assertTrue(done.stdout == b"".join(expected))


class Tree(CtfCase):
    def test_every_view_selects_from_events(self):
        streams, expected = busy_streams(3, 40_000)
        root = self.mount(self.write(LTTNG, **streams))

        def same(path, wanted):
            self.assertTrue(wanted and (root / path).read_bytes() == b"".join(wanted), path)
        same("events.txt", expected)
        self.assertEqual(sorted(os.listdir(root / "events")),
                         ["000000-099999.txt", "100000-119999.txt", "README.txt"])
        same("events/000000-099999.txt", expected[:100_000])
        same("events/100000-119999.txt", expected[100_000:])
        same("events/99990+20", expected[99_990:100_010])
        for folder, mark in (("streams/cpu_1", b"cpu_id = 1"), ("classes/app:say", b"app:say")):
            same(folder + "/events.txt", [row for row in expected if mark in row])
            same(folder + "/events/77-30000", [row for row in expected[77:30001] if mark in row])
        times = [int(row[1:row.index(b"]")].replace(b".", b"")) for row in expected]

        def between(first, last):
            return [row for row, time in zip(expected, times) if first <= time <= last]
        same("time/150.5-400.txt", between(150_500_000_000, 400 * 10**9))
        same("time/+1-+2.25", between(times[0] + 10**9, times[0] + 2_250_000_000))
        same("time/-5-end.txt", expected)
        self.assertEqual((root / "classes/index.txt").read_text(),
                         "app:tick 102858\napp:say 17142\nnever 0\n")
        self.assertEqual((root / "classes/app:tick/info.txt").read_text(),
                         "events: 102858\ndeclared: stream_id=0 id=0 loglevel=13\n"
                         "callsite: 0x4010 main app.c:7\n")
        self.assertEqual((root / "classes/never/events.txt").read_bytes(), b"")
        for name in ("time/2-1.txt", "time/1.txt", "time/1.0123456789-2", "time/x-y", "time/-",
                     "streams/cpu_3", "classes/other", "events/120000+1.txt"):
            self.assertFalse((root / name).exists(), name)

    def test_names_that_are_taken_get_a_number(self):
        made_ctf.write(self.folder / "all/a", LTTNG, c=packet(A), **{"index.txt": packet(B, 1)})
        made_ctf.write(self.folder / "all/b", LTTNG, c=packet(C, 2))
        self.assertEqual(self.qbdtfs("--ls", self.folder / "all", "streams").stdout.split(),
                         [b"README.txt", b"index.txt", b"c", b"index.txt@1", b"c@2"])
        self.assertEqual(self.cat(self.folder / "all", "streams/c@2/events.txt"), lines(C, 2))

    def test_the_readme_examples_work(self):
        for trace in (self.write(LTTNG.replace("app:tick", "it's $(a) *"), **{"-c d": PACKETS[1]}),
                      self.write(BARE + "event { name = e; fields := struct { u8 v; }; };", s=b"1"),
                      self.write(BARE)):
            root = self.mount(trace)
            examples = [row[4:] for row in (root / "README.txt").read_text().splitlines()
                        if row.startswith("  $ ")]
            self.assertTrue(examples)
            for example in examples:
                self.assertTrue(self.run_tool("sh", "-c", example, cwd=root).stdout, example)

    def test_the_saved_index_follows_the_content(self):
        trace = self.write(LTTNG, c=PACKETS[0] + PACKETS[1][:-10])
        self.events(trace)
        self.assertFalse(self.cache.exists())
        paths = ("events.txt", "info.txt", "classes/index.txt", "streams/c/packets.txt")
        first = self.cat(trace, *paths)
        (saved,) = self.cache.iterdir()
        inode = saved.stat().st_ino
        self.assertEqual(self.cat(trace, *paths), first)
        self.assertEqual(saved.stat().st_ino, inode)
        (trace / "c").write_bytes(PACKETS[0].replace(b"two", b"t\no") + PACKETS[1][:-10])
        self.assertIn(rb'"t\no"', self.cat(trace, "events.txt"))
        (trace / "metadata").write_text(LTTNG.replace("box", "elsewhere"))
        self.assertIn(b"elsewhere", self.cat(trace, "events.txt"))

    def test_a_trace_with_no_events_loads_again(self):
        trace = self.write(LTTNG, c=packet([]))
        for _ in range(2):
            self.assertEqual(self.cat(trace, "events.txt", "streams/c/events.txt", "time/0-end",
                                      "classes/never/events.txt"), b"")

    def test_a_file_that_changes_gives_an_error_not_other_text(self):
        data = PACKETS[0]
        for changed in (data[:50], data.replace(b"two", b"owt"), data + PACKETS[1]):
            trace = self.write(LTTNG, c=data)
            root = self.mount(trace)
            (root / "info.txt").read_bytes()
            (trace / "c").write_bytes(changed)
            if changed.startswith(data):
                self.assertEqual((root / "events.txt").read_bytes(), lines(A))
            else:
                self.assertRaises(OSError, (root / "events.txt").read_bytes)

    def test_any_allocation_may_fail(self):
        self.need_tools("cc")
        if harness.SANITIZED:
            self.skipTest("the sanitizers have their own malloc")
        self.run_tool("cc", "-shared", "-fPIC", "-o", "failing.so",
                      Path(__file__).with_name("failing_malloc.c"))
        trace, statuses = self.write(LTTNG, c=PACKETS[0] * 2 + PACKETS[1], d=packet(C, 1)), []
        while statuses[-40:] != [0] * 40:
            done = self.qbdtfs("-o", "nocache", "--cat", trace, "events.txt", status=None, env=dict(
                self.environment, LD_PRELOAD=str(self.folder / "failing.so"),
                FAIL_ONLY=str(len(statuses) + 1)))
            statuses.append(done.returncode)
            self.assertEqual((done.returncode, done.stdout),
                             (1, b"") if done.stderr else (0, lines(A + B) + lines(C, 1)),
                             (len(statuses), done.stderr))
        self.assertIn(1, statuses)
