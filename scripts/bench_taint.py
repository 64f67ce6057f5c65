"""Slices across the whole trace, each on a new mount, against decompressing it."""
from typing import Iterator

from bench_support import MIB, Bench, Row, drain, seconds

GOAL = 10
STACK_BYTES = 4096
CUT = 100000


def questions(bench: Bench) -> tuple[str, str]:
    """The stack at the end, and the mebibyte around the first read of the module's own data."""
    with bench.lazy_mount() as mount:
        base = int(mount.fact("module_base"), 16)
        reads = (mount.path / f"memory/reads/0+{CUT}.txt").read_text(errors="replace")
    addresses = (int(line.split()[2], 16) for line in reads.splitlines())
    data = next((at for at in addresses if 0 <= at - base < 64 * MIB), base)
    return (f"taint/backward/end/sp+{STACK_BYTES}",
            f"taint/forward/0/{max(base, data - MIB // 2):#x}+{MIB}")


def measure(bench: Bench) -> Iterator[Row]:
    backward, forward = questions(bench)
    peak = 0
    for label, path in (("taint/backward, the stack at the end", f"{backward}/trace.txt"),
                        ("taint/backward, its ends", f"{backward}/ends.txt"),
                        ("taint/forward, the module's data", f"{forward}/trace.txt")):
        with bench.lazy_mount() as mount:
            took = seconds((mount.path / path).stat)
            peak = max(peak, mount.peak_bytes())
        yield Row(label, took, "zstd -t", bench.zstd_seconds, GOAL)
    with bench.lazy_mount() as mount:
        took = seconds(lambda: drain(mount.path / f"{forward}/trace/0+{CUT}.txt"))
    yield Row(f"taint/forward, its first {CUT:,} instructions", took)
    yield Row("taint, peak memory", peak, goal=512 * MIB, unit="B")
