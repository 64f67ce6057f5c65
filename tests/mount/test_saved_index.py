"""The saved index, as the command uses it."""
import os
import resource

import harness
import made_traces

BLOCKS = 3


class SavedIndex(harness.Case):
    def setUp(self):
        super().setUp()
        self.trace = made_traces.counting(self.folder / "count.bin", BLOCKS, plain=True)

    def assert_right_text(self, start=0, **options):
        text = self.qbdtfs("--cat", self.trace, "trace.txt", **options).stdout
        self.assertTrue(text == made_traces.counting_text(BLOCKS, start))

    def only_index(self):
        [index] = self.cache.iterdir()
        return index

    def test_an_unmount_saves_it_and_the_next_run_loads_it(self):
        daemon = self.start_daemon(self.trace)
        (daemon.path / "trace.txt").stat()
        daemon.stop()
        with self.only_index().open() as first:
            self.assert_right_text()
            self.assertEqual(os.fstat(first.fileno()).st_ino, self.only_index().stat().st_ino)

    def test_a_loaded_index_gives_the_same_tree(self):
        self.qbdtfs("--check", harness.SAMPLE)
        self.only_index()
        self.run_tool("diff", "-r", "--no-dereference", self.mount(harness.SAMPLE),
                      self.mount(harness.SAMPLE, "-o", "nocache"))

    def test_keeps_the_blocks_of_a_single_frame_or_a_cut_one(self):
        cut = self.folder / "cut.bin"
        cut.write_bytes(harness.SAMPLE.read_bytes()[:-9000])
        for trace in harness.SAMPLE.with_name("spec-v5-stream.bin"), cut:
            first = self.cat(trace, "trace.txt", "info.txt")
            index = self.only_index()
            with index.open() as saved:
                self.assertTrue(self.cat(trace, "trace.txt", "info.txt") == first)
                self.assertEqual(os.fstat(saved.fileno()).st_ino, index.stat().st_ino)
            index.unlink()

    def test_is_not_believed_for_another_trace_of_the_same_name_size_and_time(self):
        self.assert_right_text()
        before = self.trace.stat()
        made_traces.counting(self.trace, BLOCKS, start=1 << 40, plain=True)
        os.utime(self.trace, ns=(before.st_atime_ns, before.st_mtime_ns))
        self.assertEqual(self.trace.stat().st_size, before.st_size)
        self.assert_right_text(start=1 << 40)

    def test_is_not_believed_for_other_options_or_symbols(self):
        paths = "trace.txt", "calls/tree.txt", "functions/index.txt"
        first = self.cat(harness.SAMPLE, "functions/index.txt").split()[0].decode()
        for name, options in (("", "addresses=runtime"), ("", "vectors=halves"),
                              ("short", "symbols=names"), ("much_longer", "symbols=names")):
            (self.folder / "names").write_text(f"{first} {name}\n")
            self.assertTrue(self.cat(harness.SAMPLE, *paths, options=options) ==
                            self.cat(harness.SAMPLE, *paths, options=f"{options},nocache"), options)

    def test_a_truncated_or_corrupted_one_is_rebuilt(self):
        self.assert_right_text()
        sound = self.only_index().read_bytes()
        for spoilt in b"", sound[:-9], sound[:-9] + bytes([sound[-9] ^ 1]) + sound[-8:]:
            self.only_index().write_bytes(spoilt)
            self.assert_right_text()
            self.assertNotEqual(self.only_index().read_bytes(), spoilt)

    def test_runs_may_race_to_write_it(self):
        runs = [self.start_tool(harness.BINARY, "--check", self.trace) for _ in range(6)]
        self.assertEqual({run.wait(harness.PATIENCE) for run in runs}, {0})
        self.only_index()
        self.assert_right_text()

    def test_a_write_that_fails_only_costs_time(self):
        self.assert_right_text(preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9)))
        self.assertEqual(os.listdir(self.cache), [])

    def test_a_read_only_cache_only_costs_time(self):
        self.environment["XDG_CACHE_HOME"] = str(self.mount(harness.SAMPLE))
        self.assert_right_text()

    def test_nocache_writes_nothing(self):
        self.environment["TMPDIR"] = self.environment["HOME"] = str(self.folder)
        self.cat(self.trace, "trace.txt", options="nocache")
        self.assertEqual(os.listdir(self.folder), [self.trace.name])
