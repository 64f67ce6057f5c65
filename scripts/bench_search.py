"""search/pc and search/value, each on a new mount, against ripgrep over the listing."""
from typing import Iterator

from bench_support import NEEDLE, Bench, Row, drain, seconds

GOAL = 1 / 4
COMMON_VALUE = "0x2a"  # of the SQLite sample: in most blocks, on few of their lines


def hottest_and_median(bench: Bench) -> tuple[str, str]:
    """Of the instructions that ran, by how often."""
    with bench.mount() as mount:
        rows = [line.split() for line in (mount.path / "disassembly.txt").read_text().splitlines()]
    ran = sorted((int(row[2]), row[0]) for row in rows
                 if len(row) > 3 and row[0].startswith("0x") and row[2] != "0")
    return ran[-1][1], ran[len(ran) // 2][1]


def measure(bench: Bench) -> Iterator[Row]:
    baseline = bench.rg_seconds
    hottest, median = hottest_and_median(bench)
    for label, path in (("search/pc, the hottest instruction", f"pc/{hottest}"),
                        ("search/pc, the median instruction", f"pc/{median}"),
                        (f"search/value/{NEEDLE}", f"value/{NEEDLE}"),
                        (f"search/value/{COMMON_VALUE}", f"value/{COMMON_VALUE}")):
        with bench.mount() as mount:
            mount.fact("instructions")
            took = seconds(lambda: drain(mount.path / f"search/{path}.txt"))
        yield Row(label, took, "rg -c trace.txt", baseline, GOAL)
