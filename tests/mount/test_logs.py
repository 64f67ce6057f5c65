"""Logs that are written from a known run must show that run, wherever they show a value."""
import functools
import gzip
import json
import re
import signal
import subprocess
import sys

import harness

sys.path.insert(0, str(harness.ROOT / "scripts"))
import log_writer  # noqa: E402

WHOLE_PROGRAM = harness.DATA / "spec-v7.bin"
WITH_OUTSIDE_CALLS = harness.DATA / "official-android-v9.bin"
ARM = harness.DATA / "logs"
LENGTH = 12000
QUOTED = r' "(?:[^"\\]|\\.)*"(\.\.\.)?'


@functools.lru_cache(maxsize=None)
def run_of(trace):
    return log_writer.read_run(harness.BINARY, trace, f"0-{LENGTH - 1}")


def bytes_of(accesses):
    return {(is_write, address + i): byte for is_write, address, data in accesses
            for i, byte in enumerate(data)}


class LogCase(harness.Case):
    def write(self, lines, name="log.txt"):
        (self.folder / name).write_text("".join(line + "\n" for line in lines))
        return self.folder / name

    def text(self, log, *paths, options=""):
        return self.cat(log, *paths, options="addresses=runtime," + options).decode()

    def steps(self, log, options=""):
        return [log_writer.parse_step(line)
                for line in self.text(log, "trace.txt", options=options).splitlines()]

    def info(self, log, options=""):
        lines = self.text(log, "info.txt", options=options).splitlines()
        return dict(line.split(": ", 1) for line in lines)

    def count_agreeing(self, shown, true, place):
        """Whatever both have must be the same. Gives how many values those are."""
        both = [key for key in shown if shown[key] is not None and true.get(key) is not None]
        self.assertEqual({key: shown[key] for key in both}, {key: true[key] for key in both}, place)
        return len(both)


class AgainstTheTrace(LogCase):
    def check(self, trace, writer, registers, memory, options="", leaves_out=None):
        """`registers` and `memory` are the least shares of the trace's values that must show."""
        run = run_of(trace)
        log = self.write(writer(run))
        kept = [(number, step) for number, step in enumerate(run.steps)
                if not (leaves_out and leaves_out.match(step.text))]
        steps = self.steps(log, options)
        self.assertEqual([step.address for step in steps], [step.address for _, step in kept])
        shown = all_values = shown_bytes = all_bytes = 0
        for step, (_, true) in zip(steps[:-1], kept):
            self.assertIn(step.text, (true.text, "?") if not registers else (true.text,))
            shown += self.count_agreeing(step.inputs, true.inputs, step)
            shown += self.count_agreeing(step.outputs, true.outputs, step)
            all_values += sum(name[0] not in "nv" for name in (*true.inputs, *true.outputs))
            self.assertLessEqual(bytes_of(step.accesses).items(), bytes_of(true.accesses).items(),
                                 step)
            shown_bytes += len(bytes_of(step.accesses))
            all_bytes += len(bytes_of(true.accesses))
        self.assertGreaterEqual(shown, registers * all_values)
        self.assertGreaterEqual(shown_bytes, memory * all_bytes)
        self.check_snapshots(trace, log, [number for number, _ in kept], options)
        return log

    def check_snapshots(self, trace, log, numbers, options):
        def states(source, moments, more=""):
            text = self.text(source, *(f"registers/{n}.txt" for n in moments), options=more)
            return [log_writer.parse_state(part) for part in text.split("instruction ")[1:]]

        moments = range(0, len(numbers), 97)
        counts = [self.count_agreeing(ours, true, moment) for moment, ours, true in zip(
            moments, states(log, moments, options), states(trace, [numbers[n] for n in moments]))]
        self.assertGreater(sum(counts), 10 * len(moments))

    def call_shapes(self, source, options=""):
        tree = self.text(source, f"calls/tree/0-{LENGTH - 2}.txt", options=options)
        return [line.split()[:2] for line in tree.splitlines()]

    def test_unidbg(self):
        for trace in (WHOLE_PROGRAM, WITH_OUTSIDE_CALLS):
            log = self.check(trace, log_writer.unidbg, registers=0.99, memory=0.7)
            self.assertEqual(self.call_shapes(log), self.call_shapes(trace))

    def test_unidbg_with_inputs_alone(self):
        def patched(run):
            return (line.partition(" =>")[0] for line in log_writer.unidbg(run))

        self.check(WITH_OUTSIDE_CALLS, patched, registers=0.9, memory=0.6)

    def test_gumtrace(self):
        self.check(WHOLE_PROGRAM, log_writer.gumtrace, registers=0.99, memory=0.98,
                   leaves_out=log_writer.ATOMIC)

    def test_gumtrace_names_outside_calls(self):
        log = self.check(WITH_OUTSIDE_CALLS, log_writer.gumtrace, registers=0.99, memory=0.7,
                         leaves_out=log_writer.ATOMIC)
        ours, true = (re.findall(r"^\d+ (\w+ (?!sub_)\w+\(.* = 0x.*)", re.sub(QUOTED, "", self.text(
            source, f"calls/api/0-{LENGTH - 2}.txt")), re.M)
            for source in (log, WITH_OUTSIDE_CALLS))
        self.assertTrue(true)
        self.assertEqual(ours, true)

    def test_tarmac(self):
        log = self.check(WHOLE_PROGRAM, log_writer.tarmac, registers=1, memory=1)
        self.assertEqual(self.call_shapes(log), self.call_shapes(WHOLE_PROGRAM))

    def test_tenet_in_each_dialect_and_with_no_slide_given(self):
        image = f"image={harness.DATA}/signer.elf"
        for dialect in ("pin", "frinet", "frinet-slow", "qiling"):
            with self.subTest(dialect):
                writer = functools.partial(log_writer.tenet, dialect=dialect)
                log = self.check(WHOLE_PROGRAM, writer, registers=0.97, memory=0.99, options=image)
                self.assertEqual(self.info(log, image)["source"], "tenet-" + dialect)

    def test_tenet_without_an_image(self):
        self.check(WHOLE_PROGRAM, functools.partial(log_writer.tenet, dialect="pin"),
                   registers=0, memory=0.99)

    def test_a_gap_leaves_no_stale_value(self):
        run = run_of(WHOLE_PROGRAM)
        numbers = [n for n in range(LENGTH) if n % 1000 < 777]
        lines = list(log_writer.unidbg(run))
        log = self.write(lines[n] for n in numbers)
        for step, number in zip(self.steps(log), numbers):
            self.count_agreeing(step.inputs, run.steps[number].inputs, step)
        self.assertIn("leaves out instructions", self.text(log, "info.txt"))


class AgainstUnicornOnArm(LogCase):
    truth = json.loads(gzip.decompress((ARM / "mixed.truth.gz").read_bytes()))

    def check(self, log, options=""):
        steps = self.steps(log, options)
        self.assertEqual([step.address for step in steps], [true["address"] for true in self.truth])
        snapshots = self.text(log, *(f"registers/{n}.txt" for n in range(len(steps))),
                              options=options).split("instruction ")[1:]
        shown = shown_bytes = all_bytes = 0
        for step, snapshot, true in zip(steps, snapshots, self.truth):
            shown += self.count_agreeing(log_writer.parse_state(snapshot), true["before"], step)
            accessed = bytes_of((*place, bytes.fromhex(data)) for *place, data in true["accesses"])
            self.assertLessEqual(bytes_of(step.accesses).items(), accessed.items(), step)
            shown_bytes += len(bytes_of(step.accesses))
            all_bytes += len(accessed)
        self.assertGreater(shown, 12 * len(steps))
        self.assertGreater(shown_bytes, 0.85 * all_bytes)
        outside_calls = self.text(log, "calls/external.txt", options=options)
        self.assertEqual(outside_calls.count("0x50000000("), 3)
        self.assertNotIn("leaves out", self.text(log, "info.txt", options=options))

    def test_unidbg(self):
        log = self.folder / "log.txt"
        log.write_bytes(gzip.decompress((ARM / "mixed.unidbg.gz").read_bytes()))
        self.check(log)
        self.assertRegex(self.text(log, "calls/external.txt"), r"0x50000000\(0x7, .*\) = 0x77\n")

    def test_tenet_with_an_image(self):
        def lines():
            told, accesses = {}, []
            for step in self.truth:
                changed = [f"{name}={value:#x}" for name, value in step["before"].items()
                           if told.get(name) != value and name != "cpsr"]
                yield ",".join([*changed, f"pc={step['address']:#x}", *accesses])
                told = step["before"]
                accesses = [f"m{'rw'[is_write]}={address:#x}:{data}"
                            for is_write, address, data in step["accesses"]]

        self.check(self.write(lines()), f"image={ARM}/mixed.elf")


class CallsWithoutBlx(LogCase):
    """`mov lr, pc` gives the address of the instruction after the next, which is then a call."""
    JUMPS = {"bx r3": 0xe12fff13, "mov pc, r3": 0xe1a0f003, "ldr pc, [r4, #8]": 0xe594f008,
             "ldr pc, [fp, #-8]": 0xe51bf008, "ldm fp, {pc}": 0xe89b8000}
    CALLEE = [(0x2000, 0xe2800001, "add r0, r0, #1", "r0=0x1 => r0=0x2"),
              (0x2004, 0xe12fff1e, "bx lr", "lr=0x1010")]

    def log(self, jump, callee, rounds=1):
        call = [(0x1004, 0xe3a00001, "mov r0, #1", "=> r0=0x1"),
                (0x1008, 0xe1a0e00f, "mov lr, pc", "=> lr=0x1010"),
                (0x100c, self.JUMPS[jump], jump, "r3=0x2000 r4=0x5000 fp=0x7ff0"),
                *callee,
                (0x1010, 0xe3a01000, "mov r1, #0", "=> r1=0x0"),
                (0x1014, 0xe1a05000, "mov r5, r0", "r0=0x2 => r5=0x2"),
                (0x1018, 0xeafffff9, "b #0x1004", "")]
        start = (0x1000, 0xe92d4010, "push {r4, lr}", "r4=0x5000 lr=0x9000 sp=0x8000")
        return self.write(
            f'[10:00:00 000][libx.so {address:#07x}] [{word.to_bytes(4, "little").hex()}] '
            f'{address:#x}: "{text}" {values}'
            for address, word, text, values in [start, *call * rounds])

    def test_the_callee_is_in_the_tree_each_time(self):
        for jump in self.JUMPS:
            with self.subTest(jump):
                tree = self.text(self.log(jump, self.CALLEE, rounds=3), "calls/tree.txt")
                self.assertEqual(re.findall(r"(?m)^(\d+) (\d+) +(\w+)\(", tree)[1:],
                                 [(first, "1", "sub_2000") for first in ("4", "12", "20")])
                self.assertEqual(tree.count(") = 0x2 "), 3, tree)

    def test_a_callee_that_is_not_logged_is_an_outside_call(self):
        for jump in self.JUMPS:
            with self.subTest(jump):
                log = self.log(jump, [])
                self.assertRegex(self.text(log, "calls/external.txt"),
                                 r"\A3 0x100c \S+\(0x1, .*\) = 0x2\n\Z")
                state = log_writer.parse_state(
                    self.text(log, "registers/4.txt").partition("instruction ")[2])
                self.assertEqual((state["r0"], state.get("r3"), state["r4"]), (2, None, 0x5000))


class AsPeopleSaveThem(LogCase):
    VIEWS = ("trace.txt", "calls/tree.txt", "memory/writes.txt", "registers/end.txt")

    def test_a_messy_log_reads_like_a_clean_one(self):
        run = log_writer.read_run(harness.BINARY, WHOLE_PROGRAM, "0-2999")
        logcat = "12-25 19:20:29.123  4242  4250 I trace   : "
        messes = {
            "CRLF and a BOM": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
            "CR": lambda text: text.replace("\n", "\r").encode(),
            "UTF-16": lambda text: ("\U0001f600\n" + text).replace("\n", "\r\n").encode("utf-16"),
            "colours": lambda text: re.sub(r"0x\w+", "\033[1;32m\\g<0>\033[0m", text).encode(),
            "logcat": lambda text: re.sub(r"(?m)^(?=.)", logcat, text).encode(),
            "notes": lambda text: text.replace("\n", "\n\n注意: the key [is] here?\n", 40).encode(),
            "a long preamble": lambda text: b"loading\n" * 40000 + text.encode(),
        }
        for writer in (log_writer.unidbg, log_writer.gumtrace, log_writer.tarmac,
                       functools.partial(log_writer.tenet, dialect="pin")):
            log = self.write(writer(run))
            text, clean = log.read_text(), self.text(log, *self.VIEWS, options="nocache")
            for name, mess in messes.items():
                with self.subTest(writer=writer, mess=name):
                    log.write_bytes(mess(text))
                    self.assertEqual(self.text(log, *self.VIEWS, options="nocache"), clean)

    def test_a_line_that_joins_a_string_is_pointed_out(self):
        lines = ["[libx.so] 0x7000001000!0x1000 blr x8; x8=0x7100000000",
                 "call func: puts(0x7200000000)", "args0: hello", "ret: 0x6",
                 "[libx.so] 0x7000001004!0x1004 mov x1, x0; x1=0x0 x0=0x6 -> x1=0x6"]
        self.assertNotIn("string", self.text(self.write(lines), "info.txt"))
        lines[3:3] = ["", "is this the key?"]
        self.assertRegex(self.text(self.write(lines), "info.txt"),
                         "warning: 1 line after a call's string .* line 5: ")

    def test_runs_of_two_architectures_in_one_file_are_pointed_out(self):
        arm = ['[10:00:00 000][a.so 0x01000] [0100a0e3] 0x1000: "mov r0, #1" => r0=0x1']
        aarch64 = ['[10:00:00 000][b.so 0x02000] [200080d2] 0x2000: "mov x0, #1" => x0=0x1']
        for name, most, other, address in (("arm", arm, aarch64, "0x2000"),
                                           ("aarch64", aarch64, arm, "0x1000")):
            self.assertNotIn("another arch", self.text(self.write(most * 9), "info.txt"))
            self.assertRegex(self.text(self.write(most * 9 + other), "info.txt"),
                             f"warning: the log is read as {name}, .* as at {address},")


class Command(LogCase):
    def setUp(self):
        super().setUp()
        self.log = self.write(log_writer.unidbg(run_of(WITH_OUTSIDE_CALLS)))

    def test_a_log_mounts_by_a_relative_path_and_keeps_its_time(self):
        mount = self.mount(self.log.name)
        self.assertEqual((mount / "trace.txt").read_bytes(), self.cat(self.log, "trace.txt"))
        self.assertEqual((mount / "trace.txt").stat().st_mtime_ns, self.log.stat().st_mtime_ns)
        self.assertIn("libsample.so", (mount / "modules/index.txt").read_text())

    def converted(self):
        return [path for path in self.cache.iterdir() if path.read_bytes().startswith(b"TDBQ")]

    def test_the_conversion_is_kept_and_used_again(self):
        first = self.cat(self.log, "trace.txt", options="nocache")
        self.assertFalse(self.cache.exists())
        self.assertEqual(self.cat(self.log, "trace.txt"), first)
        kept, = self.converted()
        inode = kept.stat().st_ino
        self.assertEqual(self.cat(self.log, "trace.txt"), first)
        self.assertEqual(kept.stat().st_ino, inode)
        kept.write_bytes(kept.read_bytes()[:5000])
        self.assertEqual(self.cat(self.log, "trace.txt"), first)
        self.log.write_text(self.log.read_text().split("\n", 1)[1])
        self.assertEqual(self.info(self.log)["instructions"], str(LENGTH - 1))

    def test_it_works_with_no_cache_folder(self):
        self.environment["XDG_CACHE_HOME"] = str(self.log)
        self.assertEqual(self.info(self.log)["instructions"], str(LENGTH))

    def test_convert_writes_the_same_trace(self):
        self.qbdtfs("--convert", self.log, "kept.bin")
        views = ("info.txt", "trace.txt", "calls/tree.txt", "modules/index.txt")
        self.assertEqual(self.cat("kept.bin", *views), self.cat(self.log, *views))

    def test_convert_destroys_nothing_unasked(self):
        (self.folder / "old.bin").write_text("old")
        before = self.log.read_bytes()
        for arguments, message in ((("old.bin",), b"--overwrite"),
                                   (("--overwrite", self.log), b"the log itself"),
                                   (("missing/new.bin",), b"cannot create")):
            self.assertIn(message, self.qbdtfs("--convert", self.log, *arguments, status=1).stderr)
        self.assertIn(b"already a QBDT trace",
                      self.qbdtfs("--convert", harness.SAMPLE, "new.bin", status=1).stderr)
        self.assertEqual(((self.folder / "old.bin").read_text(), self.log.read_bytes()),
                         ("old", before))
        self.qbdtfs("--convert", "--overwrite", self.log, "old.bin")
        self.assertEqual(self.info("old.bin")["source"], "unidbg")

    def test_an_interrupted_conversion_leaves_no_file(self):
        with self.log.open("ab") as log:
            log.truncate(1 << 40)
        with subprocess.Popen([harness.BINARY, "--convert", self.log, "new.bin"],
                              cwd=self.folder, env=self.environment) as process:
            harness.wait_until(lambda: list(self.folder.glob("new.bin.*")), "it has begun")
            process.terminate()
            self.assertEqual(process.wait(harness.PATIENCE), -signal.SIGTERM)
        self.assertEqual(list(self.folder.glob("new.bin*")), [])
