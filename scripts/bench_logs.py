"""The first and a later mount of other tracers' logs, against mawk splitting the same lines."""
import os
from pathlib import Path
from typing import Iterator

import log_writer
from bench_support import MIB, Bench, Row, run, seconds

SAMPLE = Path(__file__).resolve().parents[1] / "tests/data/official-sqlite.bin"
SAMPLE_SPAN = "0-199999"
SHARE = 5  # a log has this many times fewer lines than the benchmark's trace has instructions
MOST_MEMORY = 256 * MIB


def write_log(path: Path, lines: list[str], wanted: int) -> int:
    """Repeats the lines, and gives how many it wrote."""
    text = "".join(line + "\n" for line in lines).encode()
    repeats = -(-wanted // len(lines))
    with path.open("wb") as out:
        for _ in range(repeats):
            out.write(text)
        os.fsync(out.fileno())
    return repeats * len(lines)


def measure(bench: Bench) -> Iterator[Row]:
    with bench.mount() as mount:
        wanted = min(int(mount.fact("instructions")), 100_000_000) // SHARE
    sample = log_writer.read_run(bench.binary, SAMPLE, SAMPLE_SPAN)
    for name, writer in (("unidbg", log_writer.unidbg), ("GumTrace", log_writer.gumtrace)):
        log = bench.scratch / f"{name}.log"
        count = write_log(log, list(writer(sample)), wanted)
        mawk = seconds(lambda: run("mawk", "{ n += NF }", log))
        with bench.mount(trace=log) as mount:
            mount.fact("instructions")
            first, peak = mount.age(), mount.peak_bytes()
        with bench.mount(trace=log) as mount:
            mount.fact("instructions")
            later = mount.age()
        log.unlink()
        yield Row(f"{name}, {count / 1e6:.0f}M lines, at {count / first / 1e6:.1f}M a second",
                  first, "mawk", mawk, 1)
        yield Row("  its peak memory", peak, goal=MOST_MEMORY, unit="B")
        yield Row("  a later mount", later, "the first", first)
