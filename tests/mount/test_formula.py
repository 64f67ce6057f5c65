"""Runs the formulas of the obfuscated sample, and of real recordings of known algorithms."""
import errno
import hashlib
import json
import platform
import random
import re
import sys

import harness

OBFUSCATED = harness.DATA / "obfuscated"
SIGNER = "formula/8-24138/x0+6/before-x1+24.py"


class FormulaCase(harness.Case):
    def formula(self, trace, path):
        return self.qbdtfs("--cat", trace, path).stdout.decode()

    def run_formula(self, source, *words, status=0):
        path = self.folder / "formula.py"
        path.write_text(source)
        done = self.run_tool(sys.executable, "-I", path, *words, status=status)
        return done.stdout.decode().strip(), done.stderr.decode()


class Sample(FormulaCase):
    def test_signs_for_another_user(self):
        facts = json.loads((OBFUSCATED / "facts.json").read_text())
        source = self.formula(OBFUSCATED / "a.bin", SIGNER)
        self.assertNotIn("WARNING", source)
        self.assertLess(source.count("\n"), 130)
        self.assertEqual(self.run_formula(source, facts["unseen_user"].encode().hex()),
                         (facts["unseen_output"].encode().hex(), ""))

    def test_registers_in_and_out(self):
        """The licence check is a remainder of a sum of the name's bytes."""
        source = self.formula(OBFUSCATED / "a.bin", "formula/41-51/w2/w0.py")
        self.assertIn("return w2 % 97 == 41", source)
        self.assertEqual(self.run_formula(source, f"{97 * 5 + 41:#x}")[0], "00000001")
        self.assertEqual(self.run_formula(source, "2a")[0], "00000000")

    def test_wrong_arguments_are_refused(self):
        source = self.formula(OBFUSCATED / "a.bin", SIGNER)
        self.assertIn("is not 6 bytes in hex", self.run_formula(source, "6162", status=1)[1])
        self.assertIn("each input in hex", self.run_formula(source, "61", "62", status=1)[1])

    def test_an_unknown_call_that_is_given_the_input_is_named(self):
        source = self.formula(OBFUSCATED / "a.bin", "formula/8-24146/x0+6/x0.py")
        self.assertRegex(source, "# WARNING: 24142 .* calls unknown code that can reach the input")
        self.assertIn("see the warnings", self.run_formula(source, b"hubert".hex())[1])

    def test_bad_questions(self):
        for path, message in (("99999-end/x0/x0.py", "past the end"),
                              ("8-20/rdi/x0.py", "has no register rdi"),
                              ("8-20/x0+6,x0+2/x0.py", "inputs 1 and 2 overlap"),
                              ("8-20/x0+2000000/x0.py", "the limit is 1048576"),
                              ("8-20/" + ",".join(f"x{n}" for n in range(17)) + "/x0.py",
                               "17 inputs: the limit is 16")):
            with self.subTest(path):
                done = self.qbdtfs("--cat", OBFUSCATED / "a.bin", "formula/" + path, status=1)
                self.assertIn(message, done.stderr.decode())


class Recordings(FormulaCase):
    """Each formula comes of one input, and must give what the program does for others."""

    def check_algorithms(self, compiler_flags, record_flags):
        self.need(platform.machine() == "x86_64", "the formulas' paths name x86-64's registers")
        self.need_tools("cc", "valgrind")
        program, trace = self.folder / "algorithms", self.folder / "trace.bin"
        self.run_tool("cc", *compiler_flags, "-o", program, harness.DATA / "programs/algorithms.c")
        chance = random.Random(1)
        inputs = [bytes(chance.randrange(1, 256) for _ in range(32)) for _ in range(4)]
        outputs = [dict(line.split() for line in
                        self.run_tool(program, data.hex()).stdout.decode().splitlines())
                   for data in inputs]
        self.assertEqual(outputs[0]["sha256"], hashlib.sha256(inputs[0]).hexdigest())
        self.qbdtfs("--record", trace, *record_flags, "--", program, inputs[0].hex())
        tree = self.formula(trace, "calls/tree.txt")
        spans = [re.search(rf" {name}\(.* trace/(\S+)\.txt", tree)[1] for name in outputs[0]]
        paths = [f"formula/{span}/rdi+32/before-rsi+32.py" for span in spans]
        sources = self.qbdtfs("--cat", trace, *paths).stdout.decode().split('"""Computes')[1:]
        sources = {name: '"""' + source for name, source in zip(outputs[0], sources)}
        self.assertEqual(len(sources), len(outputs[0]))
        for name, source in sources.items():
            with self.subTest(name):
                self.assertNotIn("WARNING", source)
                names = {}
                exec(source, names)
                names["check"] = lambda holds, number: self.assertTrue(holds, number)
                self.assertEqual([names["formula"](data).hex() for data in inputs],
                                 [output[name] for output in outputs])
        return sources

    def test_with_the_c_library_traced(self):
        sources = self.check_algorithms(["-O2"], [])
        for name, parts in (("sha256", ("ror32(", "ch(", "maj(", "be32(data, 4)", "0xc67178f2")),
                            ("aes", ("637c777bf26b6fc5", "0xc66363a5")),
                            ("rc4", ("S1[1] = ",)),
                            ("sums", ("0xedb88320 if", "% 65521")),
                            ("divisions", ("// 7", "% 10", "div(", "rem(", "// 1000003", "% 26")),
                            ("stack_machine", ("* 0x1000193", "rol32(", "| 0x5a17"))):
            for part in parts:
                self.assertIn(part, sources[name])
        self.assertNotIn("check(", sources["stack_machine"])
        self.assertLess(sources["stack_machine"].count("\n"), 140)

    def test_no_value_is_wrong_in_silence(self):
        self.check_unfollowed("--function", "main")

    def test_no_outside_call_is_wrong_in_silence(self):
        self.check_unfollowed("--module", "unfollowed")

    def check_unfollowed(self, *record_flags):
        self.need(platform.machine() == "x86_64", "the program is for x86-64")
        self.need_tools("cc", "valgrind")
        program, trace = self.folder / "unfollowed", self.folder / "trace.bin"
        self.run_tool("cc", "-O1", "-o", program, harness.DATA / "programs/unfollowed.c")
        inputs = "c502030405060708", "127f7f7f00000000"
        recorded, other = (dict(line.split() for line in
                                self.run_tool(program, data).stdout.decode().splitlines())
                           for data in inputs)
        self.qbdtfs("--record", trace, *record_flags, "--", program, inputs[0])
        tree = self.formula(trace, "calls/tree.txt")
        for name in recorded:
            with self.subTest(name):
                self.assertNotEqual(recorded[name], other[name])
                span = re.search(rf" {name}\(.* trace/(\S+)\.txt", tree)[1]
                source = self.formula(trace, f"formula/{span}/rdi+8/before-rsi+8.py")
                self.assertEqual(self.run_formula(source)[0], recorded[name])
                value, complaint = self.run_formula(source, inputs[1], status=None)
                if value != other[name]:
                    self.assertRegex(complaint, "may be wrong|the trace does not show")

    def test_a_formula_past_a_limit_is_refused(self):
        self.need(platform.machine() == "x86_64", "the formula's path names x86-64's registers")
        self.need_tools("cc", "valgrind")
        self.run_tool("cc", "-O1", "-o", "limits", harness.DATA / "programs/limits.c")
        path = "formula/0-end/rdi/rax.py"
        for word, function, message in (("hash", "long_hash", b"has 4000000 terms"),
                                        ("copy", "wide_copy", b"more than 16 MiB")):
            self.qbdtfs("--record", f"{word}.bin", "--function", function, "--", "./limits", word)
            self.assertIn(message, self.qbdtfs("--cat", f"{word}.bin", path, status=1).stderr)
        mount = self.mount(self.folder / "copy.bin")
        with self.assertRaises(OSError) as refusal:
            (mount / path).read_bytes()
        self.assertEqual(refusal.exception.errno, errno.EFBIG)
        self.assertIn("return rdi\n", (mount / "formula/0-100/rdi/rdi.py").read_text())

    def test_a_constant_table_comes_from_the_image(self):
        self.need(platform.machine() == "x86_64", "the formula's path names x86-64's registers")
        self.need_tools("cc", "valgrind")
        program, trace = self.folder / "digit", self.folder / "trace.bin"
        source = self.folder / "digit.c"
        source.write_text('int digit(int n) { return "qwertyuiopasdfgh"[n & 15]; }\n'
                          'int main(int count, char **words) { return !digit(count); }\n')
        self.run_tool("cc", "-o", program, source)
        self.qbdtfs("--record", trace, "--function", "digit", "--", program)
        path = "formula/0-end/edi/al.py"
        partial = self.formula(trace, path)
        self.assertIn("needs entry 5", self.run_formula(partial, "5", status=1)[1])
        whole = self.qbdtfs("-o", f"image={program}", "--cat", trace, path).stdout.decode()
        self.assertEqual(self.run_formula(whole, "5"), (b"y".hex(), ""))

    def test_vectorised_with_outside_calls(self):
        self.check_algorithms(["-O3", "-msse4.1"], ["--module", "algorithms"])

    def test_a_librarys_name_stays_text(self):
        self.need(platform.machine() == "x86_64", "the formula's path names x86-64's registers")
        self.need_tools("cc", "valgrind")
        library = self.folder / 'a\rexit(3)\nexit(4)""".so'
        program, trace = self.folder / "program", self.folder / "trace.bin"
        (self.folder / "f.c").write_text("int f(int n) { return (int)(n * 1.5) + n; }\n")
        (self.folder / "main.c").write_text("int f(int); int main(void) { return f(2) != 5; }\n")
        self.run_tool("cc", "-shared", "-o", library, self.folder / "f.c")
        self.run_tool("cc", "-o", program, self.folder / "main.c", library)
        self.qbdtfs("--record", trace, "--function", "f", "--", program)
        source = self.formula(trace, "formula/0-end/edi/eax.py")
        self.assertRegex(source, r"# WARNING: \d+ a.exit.3..exit.4.*so\+0x")
        self.assertEqual(self.run_formula(source)[0], "00000005")
