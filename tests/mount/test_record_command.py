"""The --record command: its options, its refusals, and the ways in which a run can be cut short."""
import os
import re
import resource
import shutil
import signal
import subprocess

import harness
import record_case


class Options(record_case.Case):
    def functions(self):
        return sorted(line.split()[1] for line in self.lines("functions/index.txt"))

    def test_a_limit_ends_the_trace_and_not_the_run(self):
        for limit in (1, 1000, 100_000):
            done = self.record(self.cases, "churn", options=("--limit", str(limit)))
            self.assertEqual((done.stdout, self.info()["instructions"], self.info()["ended"]),
                             (b"done\n", str(limit), "limit"))

    def test_a_function_may_be_named_by_its_address(self):
        self.need_tools("nm")
        symbols = self.run_tool("nm", self.cases, text=True).stdout
        address = re.search(r"0*(\w+) t mix\n", symbols)[1]
        for name in (f"0x{address}", f"cases+0x{address}"):
            self.record(self.cases, "plain", options=("--function", name))
            self.assertEqual((self.functions(), len(self.calls("mix"))), (["mix"], 5))

    def test_a_function_of_a_library(self):
        self.record(self.cases, "sort", options=("--function", "qsort"))
        self.assertIn("compare", self.functions())
        self.assertNotIn("main", self.functions())

    def test_a_function_that_is_left_by_longjmp(self):
        self.record(self.cases, "leave_by_jump", options=("--function", "jump_out"))
        self.assertNotIn("mix", self.functions())

    def test_a_function_in_several_threads(self):
        self.record(self.cases, "threads",
                    options=("--function", "take_turns", "--module", "cases"))
        self.assertEqual(self.info()["threads"], "2")
        self.assert_calls("take_turns", *[r"take_turns\(0x[01].*\) = 0x0 "] * 2)

    def test_a_module_sees_what_the_kernel_gave_its_outside_calls(self):
        (self.folder / "orders").write_text("attack at dawn")
        done = self.record(self.cases, "copy", "orders", options=("--module", "cases"))
        first = self.lines("search/text/attack at dawn.txt")[0].split()
        self.assertEqual((first[1], first[3]), (done.stdout.split()[0].decode(), "W"))

    def test_a_library_may_be_named_without_its_version(self):
        self.record(self.cases, "sort", options=("--module", "libc"))
        self.assertIn("qsort", self.functions())
        self.assertNotIn("main", self.functions())
        self.assertIn(" compare(", "".join(self.lines("calls/external.txt")))

    def test_the_program_sees_its_own_environment_and_descriptors(self):
        for more in ({}, {"LD_PRELOAD": "libm.so.6", "VALGRIND_OPTS": "--no-such-option"}):
            if more and harness.SANITIZED:
                continue  # the sanitizers' runtime must be loaded first
            environment = {**self.environment, **more}
            self.assertEqual(
                self.record(self.cases, "environment", env=environment).stdout,
                self.run_tool(self.cases, "environment", env=environment, status=7).stdout)

    def test_a_script_is_its_interpreters_run(self):
        script = self.folder / "it's a script"
        script.write_text('#!/bin/sh\nread -r line; echo "$1 $line" >&2; exit 3\n')
        script.chmod(0o755)
        done = self.record(script, "hello", status=3, input=b"you\n")
        self.assertEqual(done.stderr, b"hello you\n")
        self.assertEqual(self.info()["module"], os.path.realpath("/bin/sh"))

    def test_debugging_information_that_valgrind_cannot_read(self):
        self.need_tools("clang")
        self.record(record_case.compiled("clang", "cases", "-w", "-gdwarf-5", "cases.c"))


class Endings(record_case.Case):
    def start(self, case):
        """Gives qbdtfs's process and the program's id, once that has got going."""
        process = subprocess.Popen(
            [harness.BINARY, "--record", self.trace, "--overwrite", "--", self.cases, case],
            env=self.environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.addCleanup(process.communicate, timeout=harness.PATIENCE)
        self.addCleanup(process.kill)
        return process, int(process.stdout.readline())

    def test_faults_of_x86_64(self):
        if not record_case.IS_X86:
            self.skipTest("other processors do not fault here")
        for case, status, name, code in (("trap", 132, "SIGILL", "ud2"),
                                         ("divide", 136, "SIGFPE", "idiv"),
                                         ("overflow", 139, "SIGSEGV", r"\[rsp|call")):
            self.record(self.cases, case, status=status)
            self.assertRegex(self.info()["ended"], f"^{name} at 0x")
            line, stack = self.last_step()
            self.assertRegex(line, f"({code}).*faulted")
            self.assertRegex(stack[0], case)

    def test_ctrl_c_on_a_terminal_that_shows_progress(self):
        terminal = self.on_terminal(harness.BINARY, "--record", self.trace, self.cases, "spin")
        terminal.expect(rb"recording: [\d.]+ million instructions")
        terminal.type(b"\3")
        self.assertEqual(terminal.wait(), 130)
        count = terminal.expect(rb"recorded (\d+) instructions")[1].decode()
        info = self.info()
        self.assertEqual((info["damage"], info["ended"], info["instructions"]),
                         ("none", "SIGINT", count))

    def test_a_signal_to_qbdtfs_reaches_the_program(self):
        process, _ = self.start("wait_for_input")
        process.terminate()
        self.assertEqual(process.wait(harness.PATIENCE), 143)
        self.assertEqual((self.info()["damage"], self.info()["ended"]), ("none", "SIGTERM"))

    def test_killing_the_program_loses_nothing(self):
        process, program = self.start("wait_for_input")
        os.kill(program, signal.SIGKILL)
        self.assertEqual(process.wait(harness.PATIENCE), 137)
        self.assertEqual((self.info()["damage"], self.info()["ended"]), ("none", "SIGKILL"))
        self.assert_calls("mix", r"mix\(0x1, 0x2\) = 0x1d")

    def test_killing_qbdtfs_ends_the_program_and_leaves_a_trace_to_salvage(self):
        process, _ = self.start("spin")
        harness.wait_until(lambda: self.trace.stat().st_size > 300_000, "blocks are stored")
        process.kill()
        process.communicate(timeout=harness.PATIENCE)  # the program holds the pipe while it runs
        self.assertIn("no block index", "".join(self.lines("info.txt")))
        self.assertGreater(int(self.info()["instructions"]), 10_000)

    def test_a_full_disk_leaves_a_whole_file(self):
        def limit_files():
            resource.setrlimit(resource.RLIMIT_FSIZE, (700_000, 700_000))
        done = self.record(self.cases, "churn", preexec_fn=limit_files)
        self.assertEqual(done.stdout, b"done\n")
        self.assertRegex(done.stderr, b"^qbdtfs: .*File too large.*\n$")
        self.assertIn("File too large", self.info()["ended"])
        self.assertGreater(int(self.info()["instructions"]), 10_000)


class Refusals(record_case.Case):
    def refuse(self, pattern, *arguments, binary=harness.BINARY, status=1):
        existed = self.trace.exists() and self.trace.read_bytes()
        done = self.run_tool(binary, "--record", self.trace, *arguments, status=status, text=True)
        self.assertRegex(done.stderr, f"^qbdtfs: [^\n]*{pattern}[^\n]*\n$")
        self.assertEqual(self.trace.exists() and self.trace.read_bytes(), existed)

    def program(self, content, mode=0o755):
        path = self.folder / "program"
        path.write_bytes(content)
        path.chmod(mode)
        return path

    def test_a_trace_is_private_and_is_replaced_only_on_request(self):
        self.trace.write_bytes(b"TDBQ old")
        self.trace.chmod(0o666)
        self.refuse("already exists.*--overwrite", "--", self.cases)
        self.record(self.cases, umask=0)
        self.assertEqual(self.trace.stat().st_mode & 0o777, 0o600)

    def test_programs_that_cannot_be_run(self):
        self.refuse("no such program in PATH", "--", "no-such-program")
        self.refuse("No such file", "--", "./no-such-program")
        self.refuse("not a file", "--", self.folder)
        self.refuse("chmod", "--", self.program(b"#!/bin/sh\n", 0o644))
        self.refuse("setuid", "--", self.program(self.cases.read_bytes(), 0o4755))
        self.refuse("interpreter: /no/sh", "--", self.program(b"#! /no/sh -e\n"))
        self.refuse("neither a Linux program", "--", self.program(b"echo\n"))
        self.refuse("program", "--", self.program(self.cases.read_bytes()[:100]))

    def test_another_architecture(self):
        elf = bytearray(self.cases.read_bytes())
        elf[18] = 243  # RISC-V
        self.refuse("another architecture", "--", self.program(elf))

    def test_a_qbdtfs_without_its_tool(self):
        (self.folder / "bin").mkdir()
        alone = shutil.copy(harness.BINARY, self.folder / "bin")
        self.refuse("install valgrind", "--", self.cases, binary=alone)
        if record_case.IS_X86:
            foreign = self.program((harness.DATA / "signer.elf").read_bytes())
            self.refuse("AArch64.*scripts/aarch64-recorder", "--", foreign, binary=alone)

    def test_a_part_that_never_runs(self):
        self.refuse("no module has a function nix", "--function", "nix", "--", self.cases, status=7)
        self.refuse("no module is named libnix", "--module", "libnix", "--", self.cases, status=7)
        self.refuse("twice never ran", "--function", "twice", "--", self.cases, status=7)
