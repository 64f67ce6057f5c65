"""Readers, daemons and traces that go away at a bad moment."""
import errno
import os
import signal
import subprocess
import sys
import unittest
from pathlib import Path

import harness
import made_traces
from harness import PATIENCE, SAMPLE


class Waiting(harness.Case):
    def start_waiter(self, *command):
        """A program that has fallen asleep, which these do only in a request to the mount."""
        waiter = self.start_tool(*command)
        harness.wait_until(lambda: waiter.poll() is not None or
                           ") S " in Path(f"/proc/{waiter.pid}/stat").read_text(), "it waits")
        return waiter

    def hold_open(self, path):
        fd = os.open(path, os.O_RDONLY)
        self.addCleanup(os.closerange, fd, fd + 1)  # unlike close(), silent on a dead mount


class WhileIndexing(Waiting):
    def setUp(self):
        super().setUp()
        self.daemon = self.start_daemon(made_traces.endless(self.folder / "long.bin"))
        self.root = self.daemon.path

    def test_a_waiting_reader_can_be_interrupted_or_killed(self):
        for number in signal.SIGINT, signal.SIGKILL:
            for command in (("cat", "trace.txt"), ("stat", "registers/5.txt"), ("ls", "functions")):
                waiter = self.start_waiter(command[0], self.root / command[1])
                waiter.send_signal(number)
                self.assertEqual(waiter.wait(PATIENCE), -number)

    def test_many_waiters_starve_neither_other_files_nor_interrupts(self):
        waiters = [self.start_waiter("cat", self.root / f"registers/{n}.txt") for n in range(150)]
        self.assertIn("trace.txt", os.listdir(self.root))
        self.assertTrue((self.root / "registers/README.txt").read_bytes())
        self.assertFalse((self.root / "registers/malformed").exists())
        for waiter in waiters:
            waiter.terminate()
        self.assertEqual({waiter.wait(PATIENCE) for waiter in waiters}, {-signal.SIGTERM})

    def test_an_unmount_ends_the_daemon_and_saves_nothing(self):
        self.qbdtfs("-u", self.root)
        self.assertEqual((self.daemon.wait(), self.daemon.messages()), (0, ""))
        self.assertEqual(list(self.cache.glob("*")), [])

    def test_sigterm_unmounts_and_fails_the_waiters(self):
        waiter = self.start_waiter("cat", self.root / "trace.txt")
        self.daemon.process.terminate()
        self.assertEqual((self.daemon.wait(), waiter.wait(PATIENCE)), (0, 1))
        self.assertFalse(harness.is_mounted(self.root))


class Signals(Waiting):
    def test_a_resized_window_does_not_fail_a_waiting_call(self):
        root = self.mount(made_traces.spinning(self.folder / "long.bin", 60))
        script = ("import ctypes, signal, sys\n"
                  "signal.signal(signal.SIGWINCH, lambda *_: None)\n"
                  "sys.exit(ctypes.CDLL(None).open(sys.argv[1].encode(), 0) < 0)")
        waiter = self.start_waiter(sys.executable, "-SIc", script, root / "trace.txt")
        waiter.send_signal(signal.SIGWINCH)
        self.assertEqual(waiter.wait(PATIENCE), 0)

    def test_each_ending_signal_unmounts_with_files_still_open(self):
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            daemon = self.start_daemon(SAMPLE)
            self.hold_open(daemon.path / "trace.txt")
            self.hold_open(daemon.path / "functions")
            daemon.process.send_signal(number)
            self.assertEqual(daemon.wait(), 0)
            self.assertFalse(harness.is_mounted(daemon.path))

    def test_kill_9_leaves_no_dead_mount(self):
        for _ in range(10):
            daemon = self.start_daemon(SAMPLE)
            (daemon.path / "info.txt").read_bytes()
            daemon.expected_status = -signal.SIGKILL
            daemon.process.kill()
            harness.wait_until(lambda: not harness.is_mounted(daemon.path), "the mount is gone")


class MountPoints(Waiting):
    def test_a_mounted_one_is_refused(self):
        root = self.mount(SAMPLE)
        self.assertIn(b"already mounted", self.qbdtfs(SAMPLE, root, status=1).stderr)
        self.qbdtfs("-u", root)
        self.assertFalse(harness.is_mounted(root))

    def test_a_busy_one_stays_mounted(self):
        root = self.mount(SAMPLE)
        with (root / "info.txt").open() as file:
            self.assertIn(b"is busy", self.qbdtfs("-u", root, status=1).stderr)
            self.assertIn("format: QBDT", file.read())
        self.qbdtfs("-u", root)

    def test_a_detached_daemon_does_not_unmount_its_successor(self):
        detached = self.start_daemon(SAMPLE)
        self.hold_open(detached.path / "info.txt")
        harness.force_unmount(detached.path)
        successor = self.start_daemon(SAMPLE, path=detached.path)
        detached.process.terminate()
        self.assertEqual(detached.wait(), 0)
        self.assertIn("trace.txt", os.listdir(successor.path))

    def dead_mount(self):
        daemon = self.start_daemon(SAMPLE)
        os.listdir(daemon.path)
        pid, daemon.expected_status = daemon.process.pid, -signal.SIGKILL
        for fusermount in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            os.kill(int(fusermount), signal.SIGKILL)
        daemon.process.kill()
        daemon.wait()
        self.assertTrue(harness.is_mounted(daemon.path))
        return daemon.path

    def test_a_dead_one_can_be_unmounted(self):
        path = self.dead_mount()
        self.qbdtfs("-u", f"{path}/")
        self.assertFalse(harness.is_mounted(path))

    def test_a_new_mount_clears_a_dead_one(self):
        path = self.dead_mount()
        self.qbdtfs(SAMPLE, path)
        self.assertIn("trace.txt", os.listdir(path))
        self.qbdtfs("-u", path)
        self.assertFalse(harness.is_mounted(path))


class FailedIndex(harness.Case):
    def test_a_limit_is_efbig_and_its_cause_is_told_once(self):
        daemon = self.start_daemon(made_traces.bomb(self.folder / "bomb.bin"))
        daemon.expected_status = 1
        for name in "trace.txt", "calls/tree.txt":
            with self.assertRaises(OSError) as caught:
                (daemon.path / name).read_bytes()
            self.assertEqual(caught.exception.errno, errno.EFBIG)
        self.assertIn("limit", (daemon.path / "info.txt").read_text())
        daemon.stop()
        self.assertEqual(daemon.messages().count("past the limit"), 1)


class ChangedTrace(harness.Case):
    BLOCKS = 12

    def mount_then(self, change, plain):
        """Changes the trace once it is indexed. Gives what then can be read, and the daemon."""
        trace = made_traces.counting(self.folder / "count.bin", self.BLOCKS, plain=plain)
        daemon = self.start_daemon(trace, "-o", "cache=0")
        (daemon.path / "trace.txt").stat()
        change(trace)
        done = self.run_tool("cat", daemon.path / "trace.txt", status=None)
        self.assertTrue(made_traces.counting_text(self.BLOCKS).startswith(done.stdout))
        return done, daemon

    def assert_read_fails(self, change):
        for plain in False, True:
            done, daemon = self.mount_then(lambda trace: change(trace, plain), plain)
            self.assertIn(os.strerror(errno.EIO).encode(), done.stderr)
            self.assertRegex(daemon.messages(), "qbdtfs: .*(shrunk|changed)")

    def test_truncated(self):
        self.assert_read_fails(lambda trace, _: os.truncate(trace, trace.stat().st_size // 2))

    def test_overwritten_by_another_trace_with_the_same_times(self):
        def overwrite(trace, plain):
            before = trace.stat()
            made_traces.counting(trace, self.BLOCKS, start=5, plain=plain)
            os.utime(trace, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assert_read_fails(overwrite)

    def test_deleted(self):
        done, _ = self.mount_then(os.unlink, plain=False)
        self.assertEqual(len(done.stdout), len(made_traces.counting_text(self.BLOCKS)))


@unittest.skipIf(harness.SANITIZED, "a sanitizer's allocator cannot be replaced")
class OutOfMemory(harness.Case):
    def setUp(self):
        super().setUp()
        self.trace = made_traces.counting(self.folder / "count.bin", 2)
        self.run_tool("cc", "-shared", "-fPIC", "-o", "failing.so",
                      Path(__file__).with_name("failing_malloc.c"), "-ldl")

    def failing(self, **settings):
        return dict(self.environment, LD_PRELOAD=str(self.folder / "failing.so"), **settings)

    def test_any_allocation_of_a_mount_may_fail(self):
        root, statuses = self.mountpoint(), set()
        for number in range(1, 80):
            done = self.qbdtfs("-o", "nocache", self.trace, root, status=None,
                               env=self.failing(FAIL_ONLY=str(number)))
            statuses.add(done.returncode)
            self.assertEqual(harness.is_mounted(root), done.returncode == 0, number)
            self.assertEqual(b"qbdtfs: " in done.stderr, done.returncode == 1, number)
            self.assertNotIn(b"the daemon died", done.stderr, number)
            harness.force_unmount(root)
        self.assertEqual(statuses, {0, 1})

    def test_any_allocation_of_indexing_and_reading_may_fail(self):
        text, statuses = made_traces.counting_text(2), []
        while statuses[-40:] != [0] * 40:
            done = self.qbdtfs("-o", "nocache,threads=1", "--cat", self.trace, "trace.txt",
                               status=None, env=self.failing(FAIL_ONLY=str(len(statuses) + 1)))
            statuses.append(done.returncode)
            self.assertIn(done.returncode, (0, 1), len(statuses))
            self.assertTrue(text.startswith(done.stdout) if done.returncode
                            else done.stdout == text, len(statuses))
        self.assertIn(1, statuses)

    def test_a_request_fails_alone_and_can_be_tried_again(self):
        def answers(n):
            part = root / f"trace/{n}+1.txt"
            done = subprocess.run(["sh", "-c", 'ls "$0" && cat "$1"', root / "memory", part],
                                  capture_output=True, timeout=PATIENCE)
            self.assertTrue(done.returncode or done.stdout.endswith(lines[n]))
            return done.returncode == 0

        lines, switch = made_traces.counting_text(2).splitlines(True), self.folder / "switch"
        root = self.start_daemon(self.trace, env=self.failing(FAIL_WHILE=str(switch))).path
        self.assertTrue(answers(0))
        switch.touch()
        self.assertEqual({answers(n) for n in range(1, 200)}, {False, True})
        switch.unlink()
        self.assertEqual({answers(n) for n in range(1, 200)}, {True})
