"""dispatch/ on the main trace."""
from typing import Iterator

from bench_support import MIB, Bench, Row, drain, seconds


def measure(bench: Bench) -> Iterator[Row]:
    baseline = bench.zstd_seconds
    with bench.lazy_mount() as mount:
        folder = mount.path / "dispatch"
        took = seconds(lambda: drain(folder / "index.txt"))
        yield Row("dispatch/index.txt", took, "zstd -t", baseline, 4)
        addresses = [line.split()[0] for line in (folder / "index.txt").read_text().splitlines()]
        for name in ("program.txt", "steps.txt") if addresses else ():
            took = seconds(lambda: [(folder / address / name).stat() for address in addresses])
            yield Row(f"the size of dispatch/*/{name}", took, "zstd -t", baseline)
        yield Row("peak memory of dispatch/", mount.peak_bytes(), goal=512 * MIB, unit="B")
