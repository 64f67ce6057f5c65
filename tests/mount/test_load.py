"""Many readers at once, and many names."""
import concurrent.futures
import os
import random
import re
import unittest
from pathlib import Path

import harness
import made_traces

READERS, READS, BLOCKS = 32, 12, 12
NAMES = int(os.environ.get("QBDTFS_TEST_NAMES", 100000))


class Load(harness.Case):
    def read_beside_grep(self, trace, texts):
        """Starts before the index is there. Each reader goes past the page cache."""
        def read_at_random(seed):
            choice = random.Random(seed)
            for _ in range(READS):
                name, text = choice.choice(sorted(texts.items()))
                offset, size = choice.randrange(len(text)), choice.randrange(1, 300000)
                fd = os.open(root / name, os.O_RDONLY | os.O_DIRECT)
                got = os.pread(fd, size, offset)
                os.close(fd)
                self.assertTrue(got == text[offset:offset + size], f"{name} at {offset}")

        root = self.mount(trace, "-o", "cache=0,threads=4,nocache")
        with concurrent.futures.ThreadPoolExecutor(READERS + 1) as pool:
            grep = pool.submit(self.run_tool, "grep", "-rc", "", ".", cwd=root)
            list(pool.map(read_at_random, range(READERS)))
        counts = dict(line.rsplit(":", 1) for line in grep.result().stdout.decode().splitlines())
        for name, text in texts.items():
            self.assertEqual(int(counts[f"./{name}"]), text.count(b"\n"))

    def test_readers_of_a_known_text(self):
        text = made_traces.counting_text(BLOCKS)
        self.read_beside_grep(made_traces.counting(self.folder / "count.bin", BLOCKS),
                              {"trace.txt": text, "threads/1/trace.txt": text})

    def test_readers_of_a_real_program(self):
        names = "trace.txt", "memory/writes.txt", "calls/tree.txt", "registers/history/x0.txt"
        self.read_beside_grep(harness.SAMPLE,
                              {name: self.cat(harness.SAMPLE, name) for name in names})

    @unittest.skipIf(harness.SANITIZED, "a sanitizer keeps freed memory")
    def test_forgotten_names_leave_the_daemon_no_larger(self):
        def resident_kib():
            status = Path(f"/proc/{daemon.process.pid}/status").read_text()
            return int(re.search(r"RssAnon:\s*(\d+)", status)[1])

        self.need_root()
        daemon = self.start_daemon(harness.SAMPLE)
        (daemon.path / "trace.txt").stat()
        allowed = resident_kib() + 8192  # for idle threads and their buffers
        for n in range(NAMES):
            os.close(os.open(f"{daemon.path}/trace/0+{n + 1}.txt", os.O_PATH))
        self.assertGreater(resident_kib(), allowed)
        # This makes the kernel drop its unused names, of this mount alone.
        self.run_tool("mount", "--internal-only", "-o", "remount,ro", daemon.path)
        harness.wait_until(lambda: resident_kib() <= allowed, "the daemon has shrunk")
