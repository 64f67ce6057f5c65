"""What the recorder's tests share: building the programs that they record, and reading traces."""
import functools
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

import harness

PROGRAMS = harness.DATA / "programs" / "recorded"
TOOLS = harness.BINARY.parent / "libexec" / "qbdtfs"
BUILT = tempfile.TemporaryDirectory(prefix="qbdtfs-programs-")
IS_X86 = platform.machine() == "x86_64"


@functools.lru_cache(maxsize=None)
def compiled(compiler, name, *words):
    path = Path(BUILT.name).resolve() / compiler / name
    path.parent.mkdir(exist_ok=True)
    subprocess.run([compiler, "-O2", "-o", path, *words], cwd=PROGRAMS, check=True)
    return path


def mix(a, b):
    """The function of that name in cases.c."""
    return a * 31 ^ b


class Case(harness.Case):
    compiler = "gcc"

    def setUp(self):
        super().setUp()
        self.need_tools(self.compiler)
        self.need(list(TOOLS.glob("qbdt-*")), "the recorder was not built: install valgrind")
        self.trace = self.folder / "run.bin"
        self.cases = self.build("cases", "-pthread", "cases.c")

    def build(self, name, *words):
        return compiled(self.compiler, name, *words)

    def record(self, *command, options=(), status=7, **popen):
        """Records into `self.trace`, which must then be whole. Gives the finished process."""
        done = self.qbdtfs("--record", self.trace, "--overwrite", *options, "--", *command,
                           status=status, **popen)
        self.assertEqual(self.info()["damage"], "none")
        return done

    def lines(self, path):
        return self.cat(self.trace, path).decode().splitlines()

    def info(self):
        return dict(line.split(": ", 1) for line in self.lines("info.txt"))

    def calls(self, function):
        """The call and its result, from each line of the function's calls.txt."""
        return [line[line.index(f"{function}("):] for line in
                self.lines(f"functions/{function}/calls.txt")]

    def assert_calls(self, function, *expected):
        found = self.calls(function)
        self.assertEqual(len(found), len(expected), found)
        for line, pattern in zip(found, expected):
            self.assertRegex(line, pattern)

    def last_step(self):
        """The last line of trace.txt, and the functions on the stack there."""
        last = int(self.info()["instructions"]) - 1
        return self.lines(f"trace/{last}-{last}.txt")[0], [
            line.split()[3] for line in self.lines(f"registers/{last}.txt")
            if line.startswith("frame")]


class Emulated(Case):
    """For a class whose tests are to run again on AArch64 programs, under qemu-user."""
    compiler = "aarch64-linux-gnu-gcc"

    def setUp(self):
        if not (IS_X86 and (TOOLS / "qbdt-arm64-linux").exists() and shutil.which("qemu-aarch64")):
            self.skipTest("scripts/aarch64-recorder has not been run for this build")
        super().setUp()
