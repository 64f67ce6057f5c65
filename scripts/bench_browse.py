"""Using the mount like a folder: listing all of it, remounting, and asking much at once."""
import contextlib
import random
import shutil
import statistics
import subprocess
import time
from pathlib import Path
from typing import Iterator

from bench_support import MIB, Bench, Mount, Row, run, seconds

QUESTIONS = 200
BUSY_SECONDS = 8


def listing(bench: Bench) -> Iterator[Row]:
    baseline = bench.zstd_seconds
    shutil.rmtree(bench.cache, ignore_errors=True)
    with bench.mount() as mount:
        run("ls", "-lR", mount.path)
        yield Row("ls -lR of a first mount, index included", mount.age(), "zstd -t", baseline, 7)
        yield Row("the same, the daemon's CPU time", mount.cpu_seconds(), "zstd -t", baseline)
    with bench.mount() as mount:
        run("ls", "-lR", mount.path)
        run("head", mount.path / "memory/strings.txt")
        yield Row("ls -lR of a later mount, and the strings", mount.age(), "zstd -t", baseline, 0.3)


def renaming(bench: Bench) -> Iterator[Row]:
    """The function that is called most often gets a longer name."""
    def seconds_until_sized(name: str) -> float:
        symbols.write_text(f"{address} {name}\n")
        with bench.mount("-o", f"symbols={symbols}") as mount:
            (mount.path / "calls/tree.txt").stat()
            return mount.age()

    rows = [line.split() for line in
            run(bench.binary, "--cat", bench.trace, "functions/index.txt").decode().splitlines()]
    address = max((row for row in rows if row[0] != "?"), key=lambda row: int(row[-4]))[0]
    symbols = bench.scratch / "symbols.txt"
    first = seconds_until_sized("before")
    yield Row("a remount with a function renamed", seconds_until_sized("after_renaming"),
              "the first index", first, 0.25)


def snapshot_seconds(mount: Mount, chance: random.Random, duration: float) -> float:
    """The median of as many random snapshots as fit in that time, with a pause after each."""
    count, times = int(mount.fact("instructions")), []
    end = time.perf_counter() + duration
    while time.perf_counter() < end:
        times.append(seconds((mount.path / f"registers/{chance.randrange(count)}.txt").read_bytes))
        time.sleep(0.02)
    return statistics.median(times)


@contextlib.contextmanager
def readers(paths: list[Path]) -> Iterator[None]:
    """A `cat` of each file runs meanwhile, and is then interrupted as by Ctrl-C."""
    started = [subprocess.Popen(["cat", path], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
               for path in paths]
    try:
        yield
    finally:
        for process in started:
            process.terminate()
        for process in started:
            process.wait()


def crowd(bench: Bench) -> Iterator[Row]:
    chance = random.Random(1)
    with bench.lazy_mount() as mount:
        last = int(mount.fact("instructions")) - 1
        idle = snapshot_seconds(mount, chance, 2)
        before = mount.resident_bytes()
        kinds = ("taint/backward/{near_end}/sp+4096/trace.txt", "search/value/{number:#x}.txt",
                 "taint/backward/{near_end}/sp+4096/ends.txt", "search/text/word{number}.txt")
        paths = [kinds[i % len(kinds)].format(near_end=max(last - i, 0), number=0xdead0000 + i)
                 for i in range(QUESTIONS)]
        with readers([mount.path / path for path in paths]):
            busy = snapshot_seconds(mount, chance, BUSY_SECONDS)
            interrupted = time.perf_counter()
        ending = time.perf_counter() - interrupted
        time.sleep(2)
        yield Row(f"peak memory of {QUESTIONS} slices and searches", mount.peak_bytes(),
                  goal=512 * MIB, unit="B")
        yield Row("a snapshot meanwhile, median", busy, "when idle", idle, 20)
        yield Row("until Ctrl-C has ended them all", ending)
        yield Row("memory that is kept after that", max(mount.resident_bytes() - before, 0),
                  goal=96 * MIB, unit="B")


def measure(bench: Bench) -> Iterator[Row]:
    yield from listing(bench)
    yield from renaming(bench)
    yield from crowd(bench)
