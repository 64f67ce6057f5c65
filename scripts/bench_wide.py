"""The memory that every listed view of a program with very much code takes."""
from typing import Iterator

from bench_support import MIB, Bench, Row, drain, run
from synthetic_traces import BODY, write_trace

FUNCTIONS = 50000


def measure(bench: Bench) -> Iterator[Row]:
    trace = write_trace(bench.scratch / "wide.bin", 2 * FUNCTIONS * len(BODY), FUNCTIONS, 1)
    with bench.mount("-o", "nocache", trace=trace) as mount:
        mount.fact("instructions")
        yield Row(f"{FUNCTIONS:,} functions, peak memory of indexing", mount.peak_bytes(), unit="B")
        run("ls", "-lR", mount.path)
        for folder in "", "analysis", "calls", "export", "memory":
            sum(drain(file) for file in (mount.path / folder).iterdir() if file.is_file())
        yield Row(f"{FUNCTIONS:,} functions, peak memory of all views", mount.peak_bytes(),
                  goal=384 * MIB, unit="B")
    trace.unlink()
