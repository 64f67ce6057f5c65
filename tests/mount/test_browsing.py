"""Work in the background, saved results, and reading many slices."""
import contextlib
import hashlib
import os
from pathlib import Path

import harness

SQLITE = harness.DATA / "official-sqlite.bin"  # just long enough for results to be saved
RESULT_FILES = ("analysis/loops.txt", "analysis/folded.txt", "analysis/crypto.txt",
                "calls/graph.dot", "calls/stacks.folded", "memory/strings.txt",
                "memory/regions.txt", "registers/history/x19.txt")


def scratch_files(daemon):
    """How many files with no name the daemon has open."""
    count = 0
    for link in Path(f"/proc/{daemon.process.pid}/fd").iterdir():
        with contextlib.suppress(OSError):
            count += os.readlink(link).endswith("(deleted)")
    return count


class Browsing(harness.Case):
    def saved_files(self):
        return {file.name: file.stat().st_ino for file in self.cache.glob("*.index")}

    def digests(self, root):
        paths = [root / name for name in RESULT_FILES] + sorted(root.glob("export/ctf/thread_*"))
        return [hashlib.sha1(path.read_bytes()).digest() for path in paths]

    def test_results_are_made_unasked_and_a_later_mount_loads_them(self):
        expected = self.digests(self.mount(SQLITE, "-o", "lazy,nocache"))
        first = self.start_daemon(SQLITE)
        harness.wait_until(lambda: len(self.saved_files()) > len(RESULT_FILES), "they are saved")
        self.assertEqual(self.digests(first.path), expected)
        first.stop()
        saved = self.saved_files()
        later = self.start_daemon(SQLITE)
        self.assertEqual(self.digests(later.path), expected)
        later.stop()
        self.assertLessEqual(saved.items(), self.saved_files().items())

    def test_cat_and_a_lazy_mount_make_only_what_is_asked_for(self):
        self.cat(SQLITE, "info.txt")
        self.assertEqual(len(self.saved_files()), 1)
        daemon = self.start_daemon(SQLITE, "-o", "lazy")
        (daemon.path / "analysis/crypto.txt").read_bytes()
        daemon.stop()
        self.assertEqual(len(self.saved_files()), 2)

    def test_listing_names_starts_no_scan(self):
        daemon = self.start_daemon(SQLITE, "-o", "lazy")
        (daemon.path / "info.txt").read_bytes()
        names = [name for folder in ("functions", "analysis", "memory", "calls")
                 for _, _, names in os.walk(daemon.path / folder) for name in names]
        self.assertLessEqual({"cfg.dot", "loops.txt", "strings.txt", "graph.dot"}, set(names))
        daemon.stop()
        self.assertEqual(len(self.saved_files()), 1)

    def test_sizes_that_come_with_a_listing_are_exact(self):
        root = self.mount(harness.SAMPLE)
        (root / "calls/graph.dot").read_bytes()
        listed = {Path(folder, name): os.stat(f"{folder}/{name}").st_size
                  for folder, _, names in os.walk(root / "functions") for name in names}
        self.assertGreater(len(listed), 50)
        for path, size in listed.items():
            self.assertEqual(size, len(self.cat(harness.SAMPLE, str(path.relative_to(root)))), path)

    def test_a_damaged_saved_result_is_made_again(self):
        expected = self.cat(SQLITE, *RESULT_FILES[:3])
        for file in self.cache.iterdir():
            file.write_bytes(file.read_bytes()[:-1] + b"?")
        self.assertTrue(self.cat(SQLITE, *RESULT_FILES[:3]) == expected)

    def test_slices_from_the_sorted_file_are_those_of_the_whole_log(self):
        daemon = self.start_daemon(SQLITE, "-o", "lazy")
        folders = [folder for folder in (daemon.path / "functions").iterdir()
                   if folder.is_dir() and not folder.is_symlink()]
        before = scratch_files(daemon)
        for name, whole in (("trace.txt", "trace.txt"), ("writes.txt", "memory/writes.txt"),
                            ("calls.txt", "calls/tree.txt")):
            slices = [(folder / name).read_bytes() for folder in folders]
            lines = (daemon.path / whole).read_bytes().splitlines()
            wanted = [line for line in lines if name != "calls.txt" or line.endswith(b".txt")]
            self.assertTrue(sorted(b"".join(slices).splitlines()) == sorted(wanted), name)
            # A cut is never read from the sorted file.
            for folder, text in list(zip(folders, slices))[::150]:
                self.assertTrue((folder / name[:-len(".txt")] / "0-end.txt").read_bytes() == text)
        self.assertEqual(scratch_files(daemon), before + 3)


class Renaming(harness.Case):
    def rename(self, wanted):
        """Renames the most called of the functions whose mean length is `wanted`, twice.

        Gives how many different sets of files the cache folder had.
        """
        index = self.cat(harness.SAMPLE, "functions/index.txt", options="nocache").decode()
        rows = sorted(map(str.split, index.splitlines()), key=lambda row: -int(row[2]))
        addresses = [row[0] for row in rows if wanted(int(row[3]) / int(row[2]))][:3]
        paths = ["trace.txt", "calls/tree.txt", "calls/tree/1000+5000.txt", "analysis/folded.txt",
                 *(f"functions/{address}/calls.txt" for address in addresses)]
        caches = set()
        for names in ("first", "second", "third"), ("f", "x" * 300, "third"), ("a", "a", "memcpy"):
            (self.folder / "names").write_text("".join(
                f"{address} {name}\n" for address, name in zip(addresses, names)))
            expected = self.cat(harness.SAMPLE, *paths, options="symbols=names,nocache")
            self.assertTrue(self.cat(harness.SAMPLE, *paths, options="symbols=names") == expected)
            caches.add(frozenset(file.stat().st_ino for file in self.cache.iterdir()))
        return len(caches)

    def test_the_saved_index_serves_after_renaming_functions(self):
        self.assertEqual(self.rename(lambda length: length > 50), 1)

    def test_renaming_an_import_stub_indexes_again(self):
        self.assertGreater(self.rename(lambda length: length <= 4), 1)


class MalformedNames(harness.Case):
    def test_cat_says_what_a_folder_of_questions_takes(self):
        for folder in ("trace", "search/pc", "search/value", "search/bytes", "registers", "memory",
                       "memory/0x1000+8", "calls", "taint/backward", "taint/backward/end"):
            done = self.qbdtfs("--cat", harness.SAMPLE, f"{folder}/zz-.txt", status=1)
            self.assertRegex(done.stderr, rb"zz-.txt: .{20}", folder)
            self.assertNotRegex(done.stderr, rb"no such file or folder\n", folder)
