"""Runs the examples in the manual and in a mount's own README.txt files.

An example in the manual is a line that starts with `$ ` in a fenced `console` block. Lines that
start with `> ` continue it, and the rest is what it prints. There, `...` stands for any text within
a line, or alone on a line for any lines.

A page that says "mounted on `tests/data/NAME`" has its examples run in that mount, from where it
says so on. Those before any such words run in a folder that has `tests`, `docs` and
`build/qbdtfs`, with qbdtfs on the PATH. A `cd` holds for the commands after it.

A fenced `sh` block in docs/ shows commands without their output. Each must succeed, and print
something if it is one that shows text. `mnt` is the main sample until the block mounts its own.
"""
import os
import re
from pathlib import Path

import harness
import made_ctf

PARTS = re.compile(r"mounted\s+on\s+`(?P<sample>tests/data/[^`]+)`"
                   r"|^```console\n(?P<block>.*?)^```$", re.M | re.S | re.I)
USAGE = re.compile(r"^```sh\n(.*?)^```$", re.M | re.S)
EXAMPLE = re.compile(r"^\$ (.*\n(?:>(?: .*)?\n)*)((?:(?!\$ ).*\n)*)", re.M)


def matches(shown, printed):
    """Whether a command printed what a page shows. Spaces at the ends of lines do not count."""
    pattern = "".join(r"(?:.*\n)*?" if line == "..." else
                      ".*".join(map(re.escape, re.split(r" ?\.\.\. ?", line))) + "\n"
                      for line in map(str.rstrip, shown.splitlines()))
    lines = "".join(line.rstrip() + "\n" for line in printed.splitlines())
    return shown == printed or re.fullmatch(pattern, lines) is not None


class Manual(harness.Case):
    def setUp(self):
        super().setUp()
        self.need_fuse()
        self.home = self.folder / "home"
        (self.home / "build").mkdir(parents=True)
        (self.home / "build" / "qbdtfs").symlink_to(harness.BINARY)
        for name in ("tests", "docs"):
            (self.home / name).symlink_to(harness.ROOT / name)
        self.environment.update(PATH=f"{self.home / 'build'}:{os.environ['PATH']}",
                                LC_ALL="C.UTF-8", LAST_FOLDER=str(self.folder / "last"))
        self.addCleanup(self.unmount_leftovers)

    def unmount_leftovers(self):
        for path in self.home.iterdir():
            harness.force_unmount(path)

    def run_example(self, command, shown, folder):
        """Gives the folder that the command ends in."""
        script = "trap 'echo \"$PWD\" >\"$LAST_FOLDER\"' EXIT; exec 2>&1\n" + command
        printed = self.run_tool("bash", "-c", script, cwd=folder, status=None).stdout.decode()
        with self.subTest(command=command):
            if not matches(shown, printed):
                self.assertEqual(shown, printed)
        return Path((self.folder / "last").read_text().rstrip("\n"))

    def run_page(self, page):
        """Gives how many examples it ran."""
        folder, count = self.home, 0
        for part in PARTS.finditer(page.read_text(encoding="utf-8")):
            if part["sample"]:
                folder = self.mount(harness.ROOT / part["sample"])
            for command, shown in EXAMPLE.findall(part["block"] or ""):
                folder = self.run_example(re.sub(r"\n> ?", "\n", command), shown, folder)
                count += 1
        return count

    def test_the_walkthrough_recovers_the_key_and_algorithm(self):
        self.assertGreater(self.run_page(harness.ROOT / "docs" / "walkthrough.md"), 10)

    def test_the_other_pages_show_what_their_commands_print(self):
        count = 0
        for page in [*harness.ROOT.glob("README.md"), *sorted(harness.ROOT.glob("docs/*.md"))]:
            if page.name != "walkthrough.md":
                with self.subTest(page=page.name):
                    count += self.run_page(page)
        self.assertGreater(count, 0)

    def run_usage(self, command):
        if re.match(r"qbdtfs [^#]* mnt( |$)", command):
            self.qbdtfs("-u", "mnt", cwd=self.home)
        printed = self.run_tool("bash", "-o", "pipefail", "-c", command, cwd=self.home).stdout
        if re.match(r"(cat|head|tail|less|grep|babeltrace2) ", command):
            self.assertTrue(printed)

    def test_the_commands_that_pages_open_with_work(self):
        self.need_tools("less", "dot", "nm", "babeltrace2")
        (self.home / "trace.bin").symlink_to(harness.SAMPLE)
        (self.home / "libsign.so").symlink_to(harness.DATA / "signer.elf")
        made_ctf.write(self.home / "my-session" / "kernel",
                       made_ctf.LTTNG.replace("app:say", "sched_switch"),
                       cpu_0=made_ctf.packet([(0, 1), (2_100_000_000, "sshd")]))
        blocks = [block for page in sorted(harness.ROOT.glob("docs/*.md"))
                  for block in USAGE.findall(page.read_text(encoding="utf-8"))]
        self.assertGreater(len(blocks), 5)
        for block in blocks:
            self.qbdtfs("trace.bin", "mnt", cwd=self.home)
            for command in block.splitlines():
                with self.subTest(command=command):
                    self.run_usage(command)
            for name in ("mnt2", "mnt"):
                if harness.is_mounted(self.home / name):
                    self.qbdtfs("-u", name, cwd=self.home)

    def test_only_dots_stand_for_other_text(self):
        self.assertTrue(matches("a\n...\nd ... f\n", "a\nb\nc\nd e f\n"))
        for printed in ("a\n", "a\nb.\nc\n", "a\nbc\n", "x\na\nb.\n"):
            self.assertFalse(matches("a\nb.\n", printed))


class MountReadmes(harness.Case):
    def check(self, trace):
        mount, count = self.mount(trace), 0
        for folder, folders, files in os.walk(mount):
            del folders[12:]  # the functions and the threads are all alike
            text = Path(folder, "README.txt").read_text() if "README.txt" in files else ""
            for command in re.findall(r"^ *\$ (.*)", text, re.M):
                with self.subTest(trace=trace.name, command=command):
                    self.assertEqual(self.run_tool("bash", "-c", command, cwd=folder).stderr, b"")
                count += 1
        self.assertGreater(count, 0)

    def test_the_examples_of_each_sample_work(self):
        for name in ("official-android-v9", "official-threads", "official-sampling", "spec-minimal",
                     "spec-x86-64"):
            self.check(harness.DATA / f"{name}.bin")

    def test_the_examples_of_a_ctf_trace_work(self):
        self.check(self.mount(harness.SAMPLE) / "export" / "ctf")
