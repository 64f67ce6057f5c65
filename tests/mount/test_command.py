"""The command's flags, messages and exit statuses."""
import os
import shutil
import signal

import harness
import made_traces
from harness import BINARY, SAMPLE


def crashed(folder):
    """A trace that ends inside its last frame."""
    path = made_traces.counting(folder / "crashed.bin", 3)
    os.truncate(path, path.stat().st_size - 1000)
    return path


class Usage(harness.Case):
    def test_help_and_version(self):
        self.assertRegex(self.qbdtfs("--version").stdout, rb"\Aqbdtfs \d+\.\d+\.\d+\n\Z")
        self.assertRegex(self.qbdtfs("--help").stdout, rb"\AUsage: qbdtfs ")

    def test_wrong_usage_is_one_line_and_status_2(self):
        for words, cause in (
                ("", "a trace and a mount point"), ("t", "mount point"), ("t m x", "mount point"),
                ("-x t m", "-x"), ("--what t m", "--what"), ("t m -o", "-o takes"),
                ("-u", "one mount point"), ("--cat t", "path"), ("--ls t a b", "at most one"),
                ("--check t t", "one trace"), ("--cat --ls t p", "together"),
                ("-o fast t m", "fast"), ("-o image t m", "image="), ("-o nocache=1 t m", "value"),
                ("-o addresses=both t m", "both"), ("-o vectors= t m", "pairs or halves"),
                ("-o cache=1X t m", "1X"), ("-o cache=-1 t m", "-1"), ("-o cache=M t m", "size"),
                ("-o cache=99999999999G t m", "size"), ("-o threads=0 t m", "1 to 64"),
                ("-o threads=65 t m", "65")):
            with self.subTest(words):
                done = self.qbdtfs(*words.split(), status=2)
                self.assertRegex(done.stderr.decode(), rf"\Aqbdtfs: .*{cause}.*--help\)\n\Z")
                self.assertEqual(done.stdout, b"")

    def test_options_that_leave_the_text_alone(self):
        trace = made_traces.counting(self.folder / "count.bin", 1)
        for options in ("cache=0,threads=1", "cache=2GiB,threads=64", "cache=512k,,nocache",
                        "addresses=static,vectors=pairs", "rw,dev,suid,relatime,x-systemd.y=1"):
            self.assertTrue(self.cat(trace, "trace.txt", options=options)
                            == made_traces.counting_text(1), options)

    def test_options_may_come_last(self):
        self.environment["POSIXLY_CORRECT"] = "1"
        static, runtime = (int(self.qbdtfs(SAMPLE, "trace/0-0.txt", "--cat", "-o",
                                           f"addresses={kind}").stdout.split()[1], 16)
                           for kind in ("static", "runtime"))
        self.assertEqual(runtime - static, int.from_bytes(SAMPLE.read_bytes()[24:32], "little"))

    def test_escapes_in_a_value_and_a_trace_named_like_a_flag(self):
        made_traces.counting(self.folder / "-f", 1)
        (self.folder / "a,b\\c=d").write_text("400000 count_up\n")
        names = self.qbdtfs("-o", r"symbols=a\,b\\c=d,nocache", "--ls", "--", "-f", "functions")
        self.assertIn(b"count_up", names.stdout.split())

    def test_messages_are_inert(self):
        message = self.qbdtfs("--check", b"a\x1b[2J\nb\xff", status=1).stderr
        self.assertEqual(message, b"qbdtfs: a\\x1b[2J\\nb\\xff: No such file or directory\n")


class WithoutMount(harness.Case):
    def setUp(self):
        super().setUp()
        self.trace = made_traces.counting(self.folder / "count.bin", 2)
        self.lines = made_traces.counting_text(2).splitlines(keepends=True)

    def test_cat_goes_on_past_a_bad_path(self):
        done = self.qbdtfs("--cat", self.trace, "trace/1-2.txt", "nothing", "memory",
                           "/./trace//7+1", status=1)
        self.assertEqual(done.stdout, b"".join(self.lines[1:3] + self.lines[7:8]))
        self.assertRegex(done.stderr, rb"\Aqbdtfs: nothing: .*\nqbdtfs: memory: .*folder.*\n\Z")

    def test_cat_reports_a_full_disk(self):
        with open("/dev/full", "wb") as full:
            done = self.qbdtfs("--cat", self.trace, "trace.txt", stdout=full, status=1)
        self.assertEqual(done.stderr, b"qbdtfs: cannot write: No space left on device\n")

    def test_cat_into_a_closed_pipe_ends_like_cat_but_saves_the_index(self):
        reader, writer = os.pipe()
        os.close(reader)
        self.addCleanup(os.close, writer)
        done = self.qbdtfs("--cat", self.trace, "trace.txt", stdout=writer, status=-signal.SIGPIPE)
        self.assertEqual(done.stderr, b"")
        self.assertEqual(len(os.listdir(self.cache)), 1)

    def test_ls(self):
        self.assertLessEqual({b"README.txt", b"trace.txt", b"memory"},
                             set(self.qbdtfs("--ls", self.trace).stdout.splitlines()))
        self.assertEqual(self.qbdtfs("--ls", self.trace, "trace/5-6.txt").stdout,
                         b"trace/5-6.txt\n")
        self.assertEqual(self.qbdtfs("--ls", self.trace, "trace/40000-end.txt", status=1).stdout,
                         b"")

    def test_check(self):
        self.assertRegex(self.qbdtfs("--check", self.trace).stdout,
                         rb"\A40000 instructions.*\ndamage: none\n(warning: .*\n)*\Z")
        self.assertRegex(self.qbdtfs("--check", crashed(self.folder), status=1).stdout,
                         rb"\ndamage: .*byte \d+")

    def test_a_trace_that_is_still_being_written_is_not_called_a_crash(self):
        trace = crashed(self.folder)
        with trace.open("ab"):
            report = self.qbdtfs("--check", trace, status=1).stdout
        self.assertIn(b"still being written", report)
        self.assertNotIn(b"crash", report)
        self.assertIn(b"crashes", self.qbdtfs("--check", trace, status=1).stdout)


class Mounting(harness.Case):
    def test_returns_with_the_mount_working_and_holds_none_of_the_callers_pipes(self):
        root, (reader, writer) = self.mountpoint(), os.pipe2(os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        done = self.qbdtfs(made_traces.endless(self.folder / "long.bin"), root, pass_fds=[writer])
        os.close(writer)
        self.assertEqual((done.stdout, done.stderr, os.read(reader, 1)), (b"", b"", b""))
        self.assertIn("trace.txt", os.listdir(root))
        self.qbdtfs("-u", root)
        self.assertFalse(harness.is_mounted(root))

    def test_makes_the_folder_and_takes_odd_relative_paths(self):
        root = self.mountpoint("m, n") / "new\\ é" / "x,y"
        self.addCleanup(harness.force_unmount, root)
        trace = made_traces.counting(self.folder / "a, b\\c,ro.bin", 1)
        self.qbdtfs(trace.name, root.relative_to(self.folder))
        source, _, kind, options = harness.mount_entry(root)[:4]
        self.assertEqual((source, kind), (str(trace), "fuse.qbdtfs"))
        self.assertLessEqual({"ro", "nosuid", "nodev"}, set(options.split(",")))
        self.assertTrue((root / "trace.txt").read_bytes() == made_traces.counting_text(1))
        self.qbdtfs("-u", f"{root.relative_to(self.folder)}/")
        self.assertFalse(harness.is_mounted(root))

    def test_with_its_standard_streams_closed(self):
        root = self.mountpoint()
        self.run_tool("sh", "-c", '"$@" <&- >&- 2>&-', "sh", BINARY, SAMPLE, root)
        self.assertTrue((root / "trace.txt").read_bytes() == self.cat(SAMPLE, "trace.txt"))

    def test_says_what_damage_it_can_already_see(self):
        done = self.qbdtfs(crashed(self.folder), self.mountpoint())
        self.assertRegex(done.stderr, rb"\Aqbdtfs: damage: .*\n\Z")

    def test_refusals_leave_nothing_behind(self):
        shutil.copy(SAMPLE, self.folder / "t.bin")
        (self.folder / "text").write_text("not a trace\n" * 100)
        for arguments, cause in ((("missing", "new"), "missing: No such file"),
                                 (("text", "new"), "text: "),
                                 (("-o", "image=missing", "t.bin", "new"), "missing: No such"),
                                 (("t.bin", "text"), "text is not a folder"),
                                 (("t.bin", "text/new"), "text/new: Not a directory"),
                                 (("t.bin", "."), r"\. holds t.bin"),
                                 (("-u", "."), "not a qbdtfs mount"),
                                 (("-u", "new"), "new: No such file")):
            with self.subTest(arguments):
                message = self.qbdtfs(*arguments, status=1).stderr.decode()
                self.assertRegex(message, rf"\Aqbdtfs: .*{cause}.*\n\Z")
                self.assertEqual(sorted(os.listdir(self.folder)), ["t.bin", "text"])

    def test_mount_8_and_fstab(self):
        self.need_root()
        root = self.mountpoint("m n")
        # mount(8) gives its helper no PATH, so an uninstalled program is named in the source.
        source = f"{BINARY}#{SAMPLE}"
        (self.folder / "fstab").write_text(" ".join(
            str(field).replace(" ", r"\040")
            for field in (source, root, "fuse", "defaults,noatime,nofail,nocache", 0, 0)) + "\n")
        for arguments in (("-t", "fuse", "-o", "nocache", source), ("--fstab", "fstab")):
            self.run_tool("mount", *arguments, root)
            self.assertIn(b"format: QBDT\n", (root / "info.txt").read_bytes())
            self.run_tool("umount", root)


class OnTerminal(harness.Case):
    def test_ends_with_a_summary_and_commands_that_work(self):
        root = self.mountpoint("it's here")
        terminal = self.on_terminal(BINARY, crashed(self.folder), root.name)
        self.assertEqual(terminal.wait(), 0)
        terminal.expect(rb"(?s)\d+ instructions.*damage: .*README.txt.*less -nS .*trace.txt")
        arguments = terminal.expect(rb"qbdtfs (-u .*)\r\n")[1]
        self.assertTrue(harness.is_mounted(root))
        self.run_tool("sh", "-c", b'"$0" ' + arguments, BINARY)
        self.assertFalse(harness.is_mounted(root))

    def test_ctrl_c_ends_the_progress_bar_but_not_the_mount(self):
        root = self.mountpoint()
        terminal = self.on_terminal(BINARY, made_traces.endless(self.folder / "long.bin"), root)
        terminal.expect(rb"indexing \[[#.]+\] +\d+%")
        terminal.type(b"\x03")
        terminal.expect(b"indexing goes on")
        self.assertEqual(terminal.wait(), 0)
        self.assertIn("trace.txt", os.listdir(root))

    def test_a_trace_that_cannot_be_indexed_leaves_no_mount(self):
        root = self.mountpoint()
        terminal = self.on_terminal(BINARY, made_traces.bomb(self.folder / "bomb.bin"), root)
        self.assertEqual(terminal.wait(), 1)
        terminal.expect(b"qbdtfs: .*limit")
        self.assertFalse(harness.is_mounted(root))

    def test_quiet_returns_at_once(self):
        root = self.mountpoint()
        terminal = self.on_terminal(BINARY, "-q", made_traces.endless(self.folder / "l.bin"), root)
        self.assertEqual((terminal.wait(), terminal.shown), (0, b""))
        self.assertIn("trace.txt", os.listdir(root))

    def test_ctrl_c_unmounts_in_the_foreground(self):
        root = self.mountpoint()
        terminal = self.on_terminal(BINARY, "-f", SAMPLE, root)
        terminal.expect(b"README.txt")
        terminal.type(b"\x03")
        self.assertEqual(terminal.wait(), 0)
        self.assertFalse(harness.is_mounted(root))


class OtherUsers(harness.Case):
    NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}

    def setUp(self):
        super().setUp()
        self.need_root()
        self.folder.chmod(0o777)

    def test_the_mount_is_private_unless_allow_other(self):
        self.run_tool("cat", self.mount(SAMPLE, "-o", "allow_other") / "info.txt", **self.NOBODY)
        refused = self.run_tool("cat", self.mount(SAMPLE) / "info.txt", status=1, **self.NOBODY)
        self.assertIn(b"Permission denied", refused.stderr)

    def test_a_user_mounts_or_is_told_why_not(self):
        binary, trace = shutil.copy(BINARY, self.folder), shutil.copy(SAMPLE, self.folder)
        if self.run_tool(binary, "--version", status=None, **self.NOBODY).returncode:
            self.skipTest("other users cannot reach this build's libraries")
        self.assertIn(b"format: QBDT",
                      self.run_tool(binary, "--cat", trace, "info.txt", **self.NOBODY).stdout)
        root = self.folder / "new"
        self.addCleanup(harness.force_unmount, root)
        if self.run_tool("test", "-w", "/dev/fuse", status=None, **self.NOBODY).returncode:
            done = self.run_tool(binary, trace, root, status=1, **self.NOBODY)
            self.assertRegex(done.stderr, rb"(?s)/dev/fuse.*--cat")
            self.assertFalse(root.exists())
        else:
            self.run_tool(binary, trace, root, **self.NOBODY)
            self.run_tool("grep", "QBDT", root / "info.txt", **self.NOBODY)
            self.run_tool(binary, "-u", root, **self.NOBODY)

    def test_says_what_to_do_where_fuse_is_missing(self):
        self.need_fuse()
        done = self.run_tool("unshare", "--mount", "sh", "-c", 'mount -t tmpfs none /dev && "$@"',
                             "sh", BINARY, SAMPLE, "new", status=1)
        self.assertRegex(done.stderr, rb"(?s)FUSE is missing.*modprobe.*--cat")

    def test_says_what_to_do_where_mounting_is_not_permitted(self):
        self.need_fuse()
        done = self.run_tool("setpriv", "--bounding-set", "-sys_admin", BINARY, SAMPLE, "new",
                             status=1)
        self.assertRegex(done.stderr, rb"(?s)mounting is not permitted.*SYS_ADMIN.*--cat")
