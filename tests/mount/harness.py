"""Runs the qbdtfs command, and mounts with it, for the tests in this folder.

    class Example(harness.Case):
        def test_both_ways(self):
            mount = self.mount(harness.SAMPLE, "-o", "addresses=runtime")
            self.assertEqual((mount / "info.txt").read_bytes(),
                             self.cat(harness.SAMPLE, "info.txt", options="addresses=runtime"))

The binary is $QBDTFS, or build/qbdtfs. Each test has its own `self.folder` and index cache. Every
wait is bounded, every mount is unmounted, and a daemon that then exits with the wrong status, or
any sanitizer report, fails the test. Run one file with
`python3 -m unittest discover -s tests/mount -p test_NAME.py`.
"""
import contextlib
import functools
import os
import pty
import re
import select
import shutil
import subprocess
import tempfile
import threading
import time
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT / "tests" / "data"
SAMPLE = DATA / "official-android-v9.bin"
BINARY = Path(os.environ.get("QBDTFS", ROOT / "build" / "qbdtfs")).resolve()
SANITIZED = re.search(rb"__[at]san_init", BINARY.read_bytes()) is not None

PATIENCE = 120  # seconds for any one wait; only a hang should ever reach it
MOUNT_LIFETIME = 600  # then the daemon is killed, which frees a test that is stuck in a read
SANITIZER_STATUS = 99
# A suppression matches any frame, and libfuse calls all our handlers, so only the allocating frame
# is kept. For whole stacks, run with LSAN_OPTIONS=malloc_context_size=30.
LEAK_OPTIONS = (f"suppressions='{ROOT}/tests/mount/leaks.supp':print_suppressions=0:"
                f"malloc_context_size=2:{os.environ.get('LSAN_OPTIONS', '')}")


def wait_until(condition, what):
    """Gives the first true result of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting until {what}")
        time.sleep(0.005)
    return result


def mount_entry(path):
    """The fields of the uppermost mount on `path`, or None. It sees a dead mount too."""
    found = None
    for line in Path("/proc/self/mounts").read_bytes().splitlines():
        fields = [os.fsdecode(re.sub(rb"\\([0-7]{3})", lambda m: bytes([int(m[1], 8)]), field))
                  for field in line.split(b" ")]
        if fields[1] == str(path):
            found = fields
    return found


def is_mounted(path):
    return mount_entry(path) is not None


def force_unmount(path):
    while is_mounted(path):
        done = subprocess.run(["fusermount3", "-uz", path], capture_output=True, timeout=PATIENCE)
        if done.returncode:
            break


def runs_for(folder):
    """Whether a qbdtfs still runs whose environment names `folder`."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "comm").read_bytes() == b"qbdtfs\n" and \
                    bytes(folder) in (process / "environ").read_bytes():
                return True
    return False


@functools.lru_cache(maxsize=None)
def fuse_problem():
    """Why nothing can be mounted here, or None."""
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        return "/dev/fuse is missing or not permitted"
    if not shutil.which("fusermount3"):
        return "fusermount3 is missing"
    with tempfile.TemporaryDirectory() as folder:
        tried = subprocess.run([BINARY, "-o", "nocache", SAMPLE, folder], capture_output=True,
                               text=True, timeout=PATIENCE)
        force_unmount(Path(folder).resolve())
    return "mounting is not permitted" if "mounting is not permitted" in tried.stderr else None


class Daemon:
    """A `qbdtfs -f` process. The test ends it, and expects `expected_status` of it."""

    def __init__(self, command, path, log, **popen):
        self.path, self.log, self.expected_status = path, log, 0
        with log.open("wb") as output:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output,
                                            stderr=output, **popen)
        self.watchdog = threading.Timer(MOUNT_LIFETIME, self.process.kill)
        self.watchdog.daemon = True
        self.watchdog.start()

    def messages(self):
        return self.log.read_text(errors="replace")

    def wait(self):
        return self.process.wait(PATIENCE)

    def stop(self):
        """Unmounts, waits for the daemon's end and checks its status. It may be called again."""
        try:
            if self.process.poll() is None:
                force_unmount(self.path)
            status = self.wait()
        finally:
            self.watchdog.cancel()
            self.process.kill()
            self.process.wait()
        if status != self.expected_status:
            raise AssertionError(f"the daemon's exit status is {status}:\n{self.messages()}")


class Terminal:
    """A program on a terminal of its own. `shown` is what it has written there so far."""

    def __init__(self, command, **popen):
        self.shown = b""
        self.fd, inner = pty.openpty()
        self.process = subprocess.Popen(["setsid", "--ctty", *command], stdin=inner, stdout=inner,
                                        stderr=inner, **popen)
        os.close(inner)

    def read(self):
        """False once nothing holds the terminal any more."""
        try:
            while select.select([self.fd], [], [], 0)[0]:
                self.shown += os.read(self.fd, 65536).replace(b"\0", b"")  # less the padding
        except OSError:
            return False
        return True

    def expect(self, pattern):
        with contextlib.suppress(AssertionError):
            wait_until(lambda: not self.read() or re.search(pattern, self.shown), "it shows")
        match = re.search(pattern, self.shown)
        assert match, f"{pattern} is not in {self.shown[-2000:]}"
        return match

    def type(self, keys):
        os.write(self.fd, keys)

    def wait(self):
        wait_until(lambda: not self.read(), "the terminal is let go")
        return self.process.wait(PATIENCE)

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.fd)


class Case(unittest.TestCase):
    maxDiff = 2000

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="qbdtfs-test-")).resolve()
        self.addCleanup(shutil.rmtree, self.folder)
        self.addCleanup(self.check_sanitizer_reports)
        # A daemon in the background outlives its unmount, and may yet save an index or report.
        self.addCleanup(wait_until, lambda: not runs_for(self.folder), "its daemons have ended")
        self.cache = self.folder / "cache" / "qbdtfs"
        # To files, since a daemon in the background has no standard error.
        reports = f"exitcode={SANITIZER_STATUS}:log_path={self.folder}/sanitizer"
        self.environment = dict(os.environ, XDG_CACHE_HOME=str(self.cache.parent), LC_ALL="C",
                                ASAN_OPTIONS=reports, UBSAN_OPTIONS=reports, TSAN_OPTIONS=reports,
                                LSAN_OPTIONS=LEAK_OPTIONS)

    def check_sanitizer_reports(self):
        for report in self.folder.glob("sanitizer.*"):
            self.fail(report.read_text(errors="replace"))

    def need(self, available, problem):
        """Skips the test for want of something; in CI, where all is installed, fails it."""
        if not available and os.environ.get("CI") == "true":
            self.fail(problem)
        if not available:
            self.skipTest(problem)

    def need_fuse(self):
        self.need(not fuse_problem(), f"no FUSE: {fuse_problem()}")

    def need_root(self):
        if os.geteuid():
            self.skipTest("only root can try this")

    def need_tools(self, *names):
        for name in names:
            self.need(shutil.which(name), f"{name} is not installed")

    def run_tool(self, *command, status=0, **options):
        """Runs any program to its end and checks its exit status, unless `status` is None."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options = {"env": self.environment, "cwd": self.folder, "stdout": subprocess.PIPE,
                   "stderr": subprocess.PIPE, "timeout": PATIENCE, **options}
        done = subprocess.run([os.fspath(word) for word in command], **options)
        if status is not None:
            self.assertEqual(done.returncode, status, f"{command}: {done.stderr}")
        return done

    def start_tool(self, *command):
        """Starts a program whose output does not matter. It is killed when the test ends."""
        process = subprocess.Popen(command, env=self.environment, stdin=subprocess.DEVNULL,
                                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self.addCleanup(process.wait, PATIENCE)
        self.addCleanup(process.kill)
        return process

    def on_terminal(self, *command):
        terminal = Terminal(command, cwd=self.folder, env=dict(self.environment, TERM="vt100"))
        self.addCleanup(terminal.close)
        return terminal

    def qbdtfs(self, *arguments, **options):
        """Like run_tool(). The result's stdout and stderr are bytes."""
        return self.run_tool(BINARY, *arguments, **options)

    def cat(self, trace, *paths, options=""):
        return self.qbdtfs("-o", options, "--cat", trace, *paths).stdout

    def mountpoint(self, name=None):
        """A new empty folder. Whatever is mounted on it when the test ends is unmounted."""
        self.need_fuse()
        path = self.folder / name if name else Path(tempfile.mkdtemp(prefix="m", dir=self.folder))
        path.mkdir(exist_ok=True)
        self.addCleanup(force_unmount, path)
        return path

    def start_daemon(self, trace, *arguments, path=None, **popen):
        """Mounts with -f, and gives the Daemon once the mount is there."""
        path = path or self.mountpoint()
        handle, log = tempfile.mkstemp(suffix=".log", dir=self.folder)
        os.close(handle)
        daemon = Daemon([BINARY, "-f", *arguments, trace, path], path, Path(log),
                        **{"env": self.environment, "cwd": self.folder, **popen})
        self.addCleanup(daemon.stop)
        wait_until(lambda: is_mounted(path) or daemon.process.poll() is not None, "it is mounted")
        self.assertIsNone(daemon.process.poll(), daemon.messages())
        return daemon

    def mount(self, trace, *arguments):
        """Mounts for the rest of the test, and gives the mount's Path."""
        return self.start_daemon(trace, *arguments).path
