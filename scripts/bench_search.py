"""The searches, each on a new mount, against ripgrep over the listing or over a dump of it."""
from typing import Iterator

from bench_support import NEEDLE, Bench, Row, drain, pipe, seconds

GOAL = 1 / 4
COMMON_VALUE = "0x2a"  # of the SQLite sample: in most blocks, on few of their lines


def hottest_and_median(bench: Bench) -> tuple[str, str]:
    """Of the instructions that ran, by how often."""
    with bench.lazy_mount() as mount:
        rows = [line.split() for line in (mount.path / "disassembly.txt").read_text().splitlines()]
    ran = sorted((int(row[2]), row[0]) for row in rows
                 if len(row) > 3 and row[0].startswith("0x") and row[2] != "0")
    return ran[-1][1], ran[len(ran) // 2][1]


def regex(bench: Bench) -> Iterator[Row]:
    dump = bench.dump
    for pattern in NEEDLE, r"ldr w\d+, .*=0x2a\b", "0xdeadbeef|0xcafef00d":
        baseline = seconds(lambda: pipe(["zstd", "-dcq", dump], ["rg", pattern]))
        with bench.lazy_mount() as mount:
            took = seconds(lambda: drain(mount.path / f"search/regex/{pattern}.txt"))
        yield Row(f"search/regex/{pattern}", took, "zstd -dc | rg", baseline, 0.6)


def pc_and_value(bench: Bench) -> Iterator[Row]:
    baseline = bench.rg_seconds
    hottest, median = hottest_and_median(bench)
    for label, path in (("search/pc, the hottest instruction", f"pc/{hottest}"),
                        ("search/pc, the median instruction", f"pc/{median}"),
                        (f"search/value/{NEEDLE}", f"value/{NEEDLE}"),
                        (f"search/value/{COMMON_VALUE}", f"value/{COMMON_VALUE}")):
        with bench.lazy_mount() as mount:
            took = seconds(lambda: drain(mount.path / f"search/{path}.txt"))
        yield Row(label, took, "rg -c trace.txt", baseline, GOAL)


def measure(bench: Bench) -> Iterator[Row]:
    yield from pc_and_value(bench)
    yield from regex(bench)
