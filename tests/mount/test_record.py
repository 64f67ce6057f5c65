"""What a recording holds, for each thing that a program may do. cases.c has the programs."""
import random
import re

import record_case
from record_case import mix


class Programs(record_case.Case):
    def test_a_dynamic_program_has_names_and_values(self):
        done = self.record(self.cases, "plain")
        results = [mix(a, b) for a in (0x1234, 0x5678) for b in (1, 2)]
        self.assertEqual((done.stdout, done.stderr), (b"%x\n" % sum(results), b""))
        self.assertEqual(self.calls("mix")[0].split(" trace/")[0],
                         f"mix(0x1234, 0x1) = {results[0]:#x}")
        modules = [line.split()[0] for line in self.lines("modules/index.txt")]
        self.assertEqual(sorted(name.split("-")[0] for name in modules),
                         ["cases", "ld", "libc.so.6"])
        self.assertEqual((self.info()["source"], self.info()["ended"]),
                         (f"{self.cases} plain", "exit 7"))

    def test_a_static_stripped_program(self):
        static = self.build("static", "-static", "-s", "-DSTATIC", "-pthread", "cases.c")
        self.record(static, "plain")
        self.assertEqual(len(self.lines("modules/index.txt")), 1)
        self.assertIn(f"(0x1234, 0x1) = {mix(0x1234, 1):#x}", "".join(self.lines("calls/tree.txt")))

    def test_every_byte_that_the_kernel_wrote_is_known(self):
        data = random.Random(1).randbytes(2_500_000)
        (self.folder / "data").write_bytes(data)
        buffer = int(self.record(self.cases, "copy", "data").stdout.split()[0], 16)
        for at in (0, 32_700, 1_000_000, len(data) - 4096):
            self.assertEqual(self.cat(self.trace, f"memory/{buffer + at:#x}+4096/end.bin"),
                             data[at:at + 4096])

    def test_threads_are_in_the_order_of_time(self):
        counter = self.record(self.cases, "threads").stdout.split()[0].decode()
        written = [int(fields[5], 16) for fields in
                   map(str.split, self.lines(f"memory/{counter}+8/history.txt"))
                   if fields[2:5:2] == ["W", "8"]]
        self.assertEqual([value for value in written if value], list(range(1, 101)))
        self.assertEqual(self.info()["threads"], "3")

    def test_libraries_that_take_turns_at_one_address(self):
        three, five = (self.build(f"times{n}.so", "-shared", "-fPIC", f"-DFACTOR={n}", "plugin.c")
                       for n in (3, 5))
        self.record(self.cases, "plugins", three, five, three)
        self.assertEqual(re.findall(r"answer\S*\(0xa\) = (\w+)", "".join(
            line + "\n" for line in self.lines("calls/tree.txt"))), ["0x1e", "0x32", "0x1e"])
        for name, times in (("times3.so", 2), ("times5.so", 1)):
            results = [line for line in self.lines(f"modules/{name}/trace.txt")
                       if re.search("=> [rx]a?[x0]=" + ("0x1e" if times == 2 else "0x32"), line)]
            self.assertEqual(len(results), times, name)

    def numbers_moved(self, path):
        """What the code said that it moved, where that is also what the register got."""
        found = re.findall(r"movz? \w+, #?(0x(\d)\2\2) .*=> \w+=\1$",
                           "\n".join(self.lines(path)), re.M)
        return [number for number, _ in found]

    def test_generated_code_is_shown_as_it_was_each_time(self):
        self.assertEqual(self.record(self.cases, "jit").stdout, b"111\n222\n111\n")
        self.assertEqual(self.numbers_moved("modules/anonymous/trace.txt"),
                         ["0x111", "0x222", "0x111"])

    def test_code_of_a_file_that_is_patched(self):
        self.assertEqual(self.record(self.cases, "patch").stdout, b"333\n444\n")
        self.assertEqual(self.numbers_moved("modules/cases/trace.txt")[-1], "0x444")

    def depth(self, function):
        return int(self.lines(f"functions/{function}/calls.txt")[-1].split()[1])

    def test_a_signal_handler_is_a_call(self):
        self.record(self.cases, "handle")
        self.assert_calls("on_signal", r"on_signal\(0xa")
        self.assertGreater(self.depth("on_signal"), self.depth("handle"))
        self.assertEqual(self.depth("mix"), self.depth("main") + 1)

    def test_calls_go_on_after_a_handler_in_the_module_or_outside_it(self):
        for options in ((), ("--module", "cases")):
            self.record(self.cases, "interrupt", options=options)
            self.assert_calls("on_signal", *[r"on_signal\(0xe"] * 2)
            self.assert_calls("wait_busily", "wait_busily")
            self.assert_calls("interrupt", "interrupt")
            depths = [int(line.split()[1]) for line in self.lines("functions/mix/calls.txt")]
            self.assertEqual(depths, [self.depth("wait_busily") + 1, self.depth("main") + 1])

    def test_a_fault_that_the_program_survives(self):
        self.record(self.cases, "recover")
        self.assertIn("faulted", self.lines("functions/poke/trace.txt")[-1])
        self.assert_calls("on_fault", r"on_fault\(0xb")
        self.assertEqual(self.depth("mix"), self.depth("main") + 1)
        self.assertEqual(self.info()["ended"], "exit 7")

    def test_an_interrupted_system_call_has_no_result_until_it_is_made_again(self):
        self.record(self.cases, "restart")
        results = re.findall(r" read\(.*, 0x1\) = (\S+)",
                             "\n".join(self.lines("calls/syscalls.txt")))
        self.assertIn(results, (["?", "0x1"], ["0x1"]))  # the latter if the timer came first
        self.assert_calls("on_alarm", r"on_alarm\(0xe")

    def test_children_run_but_are_not_recorded(self):
        self.assertEqual(self.record(self.cases, "children").stdout,
                         b"%x\nspawned\n" % mix(0xc, 0xc))
        self.assert_calls("mix", r"mix\(0xe, 0xe\)")

    def test_exec_ends_the_trace_and_not_the_run(self):
        done = self.record(self.cases, "replace", status=9)
        self.assertEqual(done.stdout, b"replaced\n")
        self.assertIn(b"ends at exec /bin/sh", done.stderr)
        self.assertEqual(self.info()["ended"], "exec /bin/sh")
        failed, succeeded = [line for line in self.lines("calls/syscalls.txt") if "execve(" in line]
        self.assertRegex(failed, r"= (-2|-0x2|0xf+e|-1 ENOENT)")
        self.assertRegex(succeeded, r"= \?")

    def test_the_faulting_instruction_is_the_last_though_other_threads_wait(self):
        self.record(self.cases, "crash", status=139)
        line, stack = self.last_step()
        self.assertRegex(line, "=0x10 .*faulted")
        self.assertEqual(stack[:3], ["poke", "crash", "main"])
        self.assertEqual(self.info()["ended"], "SIGSEGV at 0x10")

    def test_abort(self):
        self.record(self.cases, "give_up", status=134)
        self.assertIn("give_up", self.last_step()[1])
        self.assertEqual(self.info()["ended"], "SIGABRT")

    def test_a_call_of_nothing(self):
        self.record(self.cases, "wild_call", status=139)
        self.assertRegex(self.last_step()[0], r"(call|blr) .*=0x20\b")
        self.assertEqual(self.info()["ended"], "SIGSEGV at 0x20")

    def test_only_a_function_and_its_callees(self):
        self.record(self.cases, "plain", options=("--function", "twice"))
        self.assertEqual(sorted(line.split()[1] for line in self.lines("functions/index.txt")),
                         ["mix", "twice"])
        self.assert_calls("twice", *(rf"twice\({a:#x}\) = {mix(a, 1) + mix(a, 2):#x} "
                                     for a in (0x1234, 0x5678)))

    def test_only_a_module_whose_outside_calls_have_names(self):
        self.record(self.cases, "sort", options=("--module", "cases"))
        self.assertLess(int(self.info()["instructions"]), 1000)
        self.assertRegex("\n".join(self.lines("calls/external.txt")),
                         r' printf\(.*"%d %s\\n".*"sorted"')
        self.assertRegex("".join(self.lines("calls/tree.txt")), r" qsort\(.* compare\(")


class EmulatedPrograms(record_case.Emulated, Programs):
    pass
