"""Reading every function's or thread's trace, as grep -r and tar do, against reading trace.txt."""
import time
from pathlib import Path
from typing import Iterator

from bench_support import Bench, Mount, Row, drain
from synthetic_traces import write_trace

GOAL = 6


def cpu_seconds(mount: Mount, files: list[Path]) -> float:
    """Of the daemon and the reader together."""
    before = mount.cpu_seconds() + time.process_time()
    sum(map(drain, files))
    return mount.cpu_seconds() + time.process_time() - before


def compare(bench: Bench, trace: Path, folders: tuple[str, ...]) -> Iterator[Row]:
    with bench.mount("-o", "lazy", trace=trace) as mount:
        mount.fact("instructions")
        whole = cpu_seconds(mount, [mount.path / "trace.txt"])
        for folder in folders:
            files = [child / "trace.txt" for child in (mount.path / folder).iterdir()
                     if child.is_dir() and not child.is_symlink()]
            yield Row(f"the traces of {len(files):,} {folder}, CPU time", cpu_seconds(mount, files),
                      "trace.txt", whole, GOAL)


def real(bench: Bench) -> Iterator[Row]:
    yield from compare(bench, bench.trace, ("functions",))


def synthetic(bench: Bench) -> Iterator[Row]:
    trace = write_trace(bench.scratch / "many.bin", bench.instructions // 10, 5000, 500)
    yield from compare(bench, trace, ("functions", "threads"))
    trace.unlink()


def measure(bench: Bench) -> Iterator[Row]:
    yield from real(bench)
    yield from synthetic(bench)
