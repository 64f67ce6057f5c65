"""Ordinary tools on a real mount, against text that is worked out without qbdtfs."""
import errno
import io
import mmap
import os
import random
import stat
import tarfile

import harness
import made_traces

BLOCKS = 12


class Tools(harness.Case):
    OPTIONS = ()

    def setUp(self):
        super().setUp()
        self.text = made_traces.counting_text(BLOCKS)
        self.lines = self.text.splitlines(keepends=True)
        trace = made_traces.counting(self.folder / "count.bin", BLOCKS)
        self.root = self.mount(trace, *self.OPTIONS)
        self.log = self.root / "trace.txt"

    def assert_prints(self, expected, *command):
        printed = self.run_tool(*command).stdout
        self.assertTrue(printed == expected, f"{command} prints {printed[:200]}")

    def test_grep(self):
        self.assert_prints(b"%d\n" % (len(self.lines) // 2), "grep", "-c", "add x0", self.log)
        self.assert_prints(self.lines[2 * 0x1abcc], "grep", "=> x0=0x1abcd$", self.log)

    def test_ripgrep_mapping_the_file(self):
        self.need_tools("rg")
        self.assert_prints(self.lines[2 * 0x1abcc], "rg", "--mmap", "=> x0=0x1abcd$", self.log)

    def test_ripgrep_searches_one_copy_of_the_text(self):
        self.need_tools("rg")
        self.assert_prints(bytes(self.log) + b"\n", "rg", "-l", "=> x0=0x1abcd$", self.root)
        self.assert_prints(bytes(self.root / "threads/1/trace.txt") + b"\n",
                           "rg", "-l", "=> x0=0x1abcd$", self.root / "threads")

    def test_ripgrep_also_searches_the_strings(self):
        self.need_tools("rg")
        root = self.mount(harness.SAMPLE)
        searched = self.run_tool("rg", "--files", cwd=root).stdout.split()
        self.assertEqual(sorted(searched), [b"memory/strings.txt", b"trace.txt"])

    def test_tail(self):
        self.assert_prints(b"".join(self.lines[-3:]), "tail", "-n", "3", self.log)

    def test_tac(self):
        self.assert_prints(b"".join(reversed(self.lines)), "tac", self.log)

    def test_diff(self):
        (self.folder / "copy").write_bytes(self.text)
        self.run_tool("diff", "copy", self.log)
        changes = self.run_tool("diff", self.root / "registers/2.txt",
                                self.root / "registers/4.txt", status=1).stdout
        self.assertRegex(changes, rb"(?ms)^< x0 +0x1 => 0x2$.*^> x0 +0x2 => 0x3$")

    def test_cp(self):
        self.run_tool("cp", "-r", self.log, self.root / "trace", ".")
        (self.folder / "trace").chmod(0o755)
        self.assert_prints(self.text, "cat", "trace.txt")
        self.assert_prints(self.text, "sh", "-c", "cat trace/*-*.txt")

    def test_tar_finds_no_holes(self):
        archive = self.run_tool("tar", "-cSf", "-", "-C", self.root, "trace.txt").stdout
        with tarfile.open(fileobj=io.BytesIO(archive)) as unpacked:
            self.assertTrue(unpacked.extractfile("trace.txt").read() == self.text)

    def test_less_jumps_to_the_end(self):
        self.need_tools("less")
        terminal = self.on_terminal("less", "-n", "+G", self.log)
        terminal.expect(b"\n%d 0x400004 b #0x400000" % (len(self.lines) - 1))
        terminal.type(b"q")
        self.assertEqual(terminal.wait(), 0)

    def test_vim(self):
        self.need_tools("vim")
        self.assert_prints(self.lines[200000], "vim", "-u", "NONE", "-n", "-es", "+200001p", "+q",
                           self.log)

    def test_mmap(self):
        with self.log.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as view:
            self.assertTrue(view[:] == self.text)

    def test_sendfile_with_no_stat_before_it(self):
        source = os.open(self.root / "trace/10-19.txt", os.O_RDONLY)
        self.addCleanup(os.close, source)
        with (self.folder / "copy").open("wb") as copy:
            os.sendfile(copy.fileno(), source, 0, 1 << 20)
        self.assertEqual((self.folder / "copy").read_bytes(), b"".join(self.lines[10:20]))

    def test_reads_of_any_size_at_any_offset_past_the_page_cache(self):
        fd = os.open(self.log, os.O_RDONLY | os.O_DIRECT)
        self.addCleanup(os.close, fd)
        choice = random.Random(1)
        for offset in [len(self.text) + 1, len(self.text) - 1] + choice.sample(
                range(len(self.text)), 100):
            size = choice.randrange(1 << choice.randrange(1, 22))
            self.assertTrue(os.pread(fd, size, offset) == self.text[offset:offset + size], offset)


class ToolsWithDirectIo(Tools):
    OPTIONS = ("-o", "direct_io")

    def test_mmap(self):
        with self.log.open("rb") as file:
            with mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE, mmap.PROT_READ) as view:
                self.assertTrue(view[:] == self.text)
            with self.assertRaises(OSError) as caught:
                mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
        self.assertEqual(caught.exception.errno, errno.ENODEV)


class Attributes(harness.Case):
    def test_listings_agree_with_stat_and_with_another_mount(self):
        def survey(root):
            found = {}
            for folder in (".", "calls", "functions", "registers"):
                for entry in os.scandir(root / folder):
                    status = os.lstat(entry.path)
                    self.assertEqual(entry.inode(), status.st_ino)
                    self.assertEqual(entry.is_symlink(), stat.S_ISLNK(status.st_mode))
                    self.assertEqual(entry.is_dir(follow_symlinks=False),
                                     stat.S_ISDIR(status.st_mode))
                    found[status.st_ino] = (folder, entry.name, status.st_size, status.st_mtime_ns)
            return found

        first = survey(self.mount(harness.SAMPLE))
        self.assertGreater(len(first), 30)
        self.assertEqual(first, survey(self.mount(harness.SAMPLE)))

    def test_a_long_listing_is_whole_and_its_links_lead_somewhere(self):
        root = self.mount(harness.SAMPLE)
        names = [name for name in os.listdir(root / "registers/1000-1999") if name[0].isdigit()]
        self.assertEqual([int(name.removesuffix(".txt")) for name in names], [*range(1000, 2000)])
        link = next((root / "registers").glob("from-*"))
        self.assertEqual(len(os.readlink(link)), link.lstat().st_size)
        self.assertTrue(link.is_dir())

    def test_errors(self):
        root = self.mount(harness.SAMPLE)
        for number, attempt in (
                (errno.ENOENT, (root / "nothing").stat),
                (errno.ENOENT, (root / "registers/99999999999.txt").read_bytes),
                (errno.ENOENT, lambda: os.listdir(root / "functions/no_such_function")),
                (errno.ENOTDIR, (root / "trace.txt/x").stat),
                (errno.ENAMETOOLONG, (root / ("x" * 256)).stat),
                (errno.EROFS, (root / "new").touch),
                (errno.EROFS, (root / "trace.txt").unlink),
                (errno.EROFS, lambda: (root / "trace.txt").open("a"))):
            with self.assertRaises(OSError) as caught:
                attempt()
            self.assertEqual(caught.exception.errno, number)
