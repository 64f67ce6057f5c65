"""The questions about memory, each on a new mount, against zstd on the blocks that they need."""
from typing import Iterator

from bench_support import MIB, Bench, Row, drain, seconds

GOAL = 10
MOST_MEMORY = 512 * MIB


def rare_buffer(bench: Bench) -> tuple[str, int]:
    """The region with the fewest accesses, and the middle of the trace."""
    with bench.lazy_mount() as mount:
        rows = [line.split() for line in (mount.path / "memory/regions.txt").open()]
        middle = int(mount.fact("instructions")) // 2
    rarest = min(rows, key=lambda row: int(row[1]) + int(row[2]), default=["0x0+1"])
    return rarest[0].partition("+")[0] + "+64", middle


def measure(bench: Bench) -> Iterator[Row]:
    buffer, middle = rare_buffer(bench)
    peak = 0
    for label, path, goal in (
            ("memory/strings.txt", "memory/strings.txt", GOAL),
            ("memory/regions.txt", "memory/regions.txt", None),
            ("search/text", "search/text/user-c0cf.txt", GOAL),
            ("history.txt of a rarely touched buffer", f"memory/{buffer}/history.txt", None),
            ("its bytes in mid-trace", f"memory/{buffer}/{middle}.txt", None),
            ("io.txt of a call in mid-trace", f"calls/{middle}/io.txt", None)):
        with bench.lazy_mount() as mount:
            took = seconds(lambda: drain(mount.path / path))
            peak = max(peak, mount.peak_bytes())
        yield Row(label, took, "zstd -t", bench.zstd_seconds, goal)
    yield Row("peak memory of these", peak, goal=MOST_MEMORY, unit="B")
