"""Mounting, reading the listing through, and reading it at random."""
import functools
import os
import random
import shutil
from pathlib import Path
from typing import Iterator

from bench_support import MIB, NEEDLE, Bench, Mount, Row, drain, median_seconds, pipe, run, seconds

SAMPLES = 300
WHOLE_LOGS = ("trace.txt", "memory/writes.txt", "memory/reads.txt", "calls/tree.txt",
              "disassembly.txt", "functions/index.txt")


def seconds_until_sized(mount: Mount) -> float:
    for name in ("trace.txt", "memory/writes.txt", "calls/tree.txt"):
        (mount.path / name).stat()
    for entry in os.scandir(mount.path / "functions"):
        if entry.is_dir():
            os.stat(f"{entry.path}/trace.txt")
    return mount.age()


def mounting(bench: Bench) -> Iterator[Row]:
    baseline = bench.zstd_seconds
    shutil.rmtree(bench.cache, ignore_errors=True)
    with bench.mount() as mount:
        first = seconds_until_sized(mount)
        yield Row("first mount, until the sizes", first, "zstd -t", baseline, 1.6)
        yield Row("the mount command's return", mount.command_seconds, goal=0.05)
        yield Row("peak memory of indexing", mount.peak_bytes(), unit="B")
    with bench.mount() as mount:
        yield Row("later mount, until the sizes", seconds_until_sized(mount), "first", first, 0.05)
    saved = sum(file.stat().st_size for file in bench.cache.rglob("*") if file.is_file())
    yield Row("saved index", saved, "trace file", bench.trace.stat().st_size, 0.15, "B")


def rarest_function(mount: Mount) -> Path:
    """The slice of the function with the fewest instructions."""
    rows = [line.split() for line in (mount.path / "functions/index.txt").read_text().splitlines()]
    row = min((row for row in rows if row[0] != "?"), key=lambda row: int(row[-3]))
    return mount.path / "functions" / row[0] / "trace.txt"


def random_access(bench: Bench) -> Iterator[Row]:
    chance, block = random.Random(1), bench.block_seconds
    with bench.mount() as mount:
        count, listing = int(mount.fact("instructions")), mount.path / "trace.txt"
        took = median_seconds((mount.path / f"registers/{chance.randrange(count)}.txt").read_bytes
                              for _ in range(SAMPLES))
        yield Row("a random snapshot, median", took, "one block", block, 5)
        with listing.open("rb") as file:
            size = listing.stat().st_size
            took = median_seconds(functools.partial(os.pread, file.fileno(), 4096,
                                                    chance.randrange(size)) for _ in range(SAMPLES))
        yield Row("4 KiB at a random offset, median", took, "one block", block, 5)
        yield Row("tail trace.txt", seconds(lambda: run("tail", listing)))
        path = rarest_function(mount)
        before = mount.bytes_read()
        drain(path)
        yield Row("read for the rarest function's slice", mount.bytes_read() - before, "one block",
                  bench.trace.stat().st_size / len(bench.blocks), unit="B")


def searching(bench: Bench) -> Iterator[Row]:
    dump = bench.dump
    for tool in ("grep", "rg"):
        baseline = seconds(lambda: pipe(["zstd", "-dcq", dump], [tool, "-c", NEEDLE]))
        name = f"zstd -dc | {tool}"
        with bench.mount("-o", "direct_io") as mount:
            yield Row(f"{tool} -c trace.txt, direct_io", mount.search(tool), name, baseline, 1)
        with bench.mount() as mount:
            yield Row(f"{tool} -c trace.txt", mount.search(tool), name, baseline, 1)
            yield Row(f"{tool} -c trace.txt again", mount.search(tool), name, baseline)


def reading_everything(bench: Bench) -> Iterator[Row]:
    with bench.mount("-o", "nocache") as mount:
        for name in WHOLE_LOGS:
            drain(mount.path / name)
        slices = sorted((mount.path / "functions").glob("*/trace.txt"), key=os.path.getsize)
        for path in slices[:-3:len(slices) // 10 + 1] + slices[-3:]:
            drain(path)
        billion = int(mount.fact("instructions")) > 200_000_000
        yield Row("peak memory, indexing and reading the logs", mount.peak_bytes(),
                  goal=(512 if billion else 256) * MIB, unit="B")


def measure(bench: Bench) -> Iterator[Row]:
    yield from mounting(bench)
    yield from random_access(bench)
    yield from searching(bench)
    yield from reading_everything(bench)
