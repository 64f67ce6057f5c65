"""The graphs and analysis/, on one mount, so that each row is what its file adds to those above."""
from typing import Iterator

from bench_support import MIB, Bench, Row, drain, seconds

PATHS = ("calls/graph.dot", "calls/stacks.folded", "analysis/loops.txt", "analysis/folded.txt",
         "analysis/crypto.txt")


def measure(bench: Bench) -> Iterator[Row]:
    baseline = bench.zstd_seconds
    with bench.lazy_mount() as mount:
        for path in PATHS:
            yield Row(path, seconds(lambda: drain(mount.path / path)), "zstd -t", baseline)
        graphs = [folder / "cfg.dot" for folder in (mount.path / "functions").iterdir()
                  if folder.is_dir()]
        yield Row(f"all {len(graphs)} cfg.dot", seconds(lambda: sum(map(drain, graphs))))
        yield Row("peak memory with the analyses", mount.peak_bytes(), goal=512 * MIB, unit="B")
