"""Sizing the files of export/, and reading them through."""
import os
from typing import Iterator

from bench_support import MIB, Bench, Row, drain, seconds


def measure(bench: Bench) -> Iterator[Row]:
    baseline = bench.zstd_seconds
    with bench.lazy_mount() as mount:
        for name, pattern in (("ctf", "thread_*"), ("tenet", "*.trace")):
            files = list((mount.path / "export" / name).glob(pattern))
            took = seconds(lambda: sum(map(os.path.getsize, files)))
            yield Row(f"export/{name}, until the sizes", took, "zstd -t", baseline)
            took = seconds(lambda: sum(map(drain, files)))
            yield Row(f"export/{name}, read through", took, "zstd -t", baseline)
        took = seconds(lambda: drain(mount.path / "export/coverage.drcov"))
        yield Row("export/coverage.drcov", took)
        yield Row("peak memory of the exports", mount.peak_bytes(), goal=512 * MIB, unit="B")
