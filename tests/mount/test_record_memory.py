"""Dumps and taint on real runs, recorded whole and with the C library left out."""
import record_case


class Restores(record_case.Case):
    def setUp(self):
        super().setUp()
        self.program = self.build("restores", "-no-pie", "-fno-builtin", "restores.c")
        symbols = self.run_tool("nm", self.program).stdout.decode().splitlines()
        self.addresses = {line.split()[-1]: int(line.split()[0], 16)
                          for line in symbols if line[0] != " "}

    def assert_values_cross(self):
        for index in range(3):
            source, sink = (f"{self.addresses[name] + 8 * index:#x}+8" for name in ("in", "out"))
            moment = self.lines(f"memory/{sink}/history.txt")[-1].split()[0]
            ends = self.lines(f"taint/backward/after-{moment}/{sink}/data-ends.txt")
            self.assertEqual([line.split()[1:] for line in ends], [["input", source]])
            self.assertIn(f"live {sink}", "\n".join(
                self.lines(f"taint/forward/0/{source}/data-ends.txt")))

    def test_values_cross_restores_in_a_whole_recording(self):
        self.record(self.program)
        self.assert_values_cross()

    def test_values_cross_restores_that_the_trace_leaves_out(self):
        self.record(self.program, options=("--module", "restores"))
        self.assert_values_cross()

    def test_what_library_calls_write_is_known_without_a_read(self):
        held = self.record(self.program, options=("--module", "restores")).stdout
        moment = next(line.split()[0] for line in self.lines("calls/tree.txt")
                      if " getpgrp(" in line)
        for index, size in enumerate((20, 22, 11, 6)):
            address = self.addresses["texts"] + 64 * index
            rows = self.lines(f"memory/{address:#x}+{size}/{moment}.txt")
            shown = [byte for row in rows if row.startswith("0x")
                     for byte in row.partition("|")[0].split()[1:]]
            self.assertEqual(shown, held[64 * index:][:size].hex(" ").split(), rows)


class Updates(record_case.Case):
    def test_what_the_kernel_updates_in_place_is_known_before_it_is_read(self):
        printed = self.record(self.build("updates", "-w", "updates.c")).stdout.decode().splitlines()
        moments = [line.split()[0] for line in self.lines("calls/syscalls.txt")
                   if " getppid(" in line]
        self.assertEqual((len(moments), len(printed)), (13, 13))
        for moment, line in zip(moments, printed):
            name, place, *held = line.split()
            with self.subTest(name):
                shown = [byte for row in self.lines(f"memory/{place}/{moment}.txt")
                         if row.startswith("0x") for byte in row.partition("|")[0].split()[1:]]
                self.assertEqual(shown, held)
