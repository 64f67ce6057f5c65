"""diff/ of two recordings that part in a thousand places."""
from pathlib import Path
from typing import Iterator

from bench_support import MIB, Bench, Row, drain, run, seconds

PROGRAM = Path(__file__).resolve().parents[1] / "tests/programs/compared.c"
INSTRUCTIONS_PER_ROUND = 1400


def measure(bench: Bench) -> Iterator[Row]:
    with bench.mount("-o", "lazy") as mount:
        rounds = str(int(mount.fact("instructions")) // INSTRUCTIONS_PER_ROUND)
    program, ours, theirs = (bench.scratch / name for name in ("compared", "ours", "theirs"))
    run("cc", "-O1", "-o", program, PROGRAM)
    for trace, odd in (ours, "0"), (theirs, "1"):
        run(bench.binary, "--record", trace, "--", program, "long", rounds, odd)
    baseline = Bench(bench.binary, ours, bench.scratch).zstd_seconds
    with bench.mount("-o", f"lazy,compare={theirs}", trace=ours) as mount:
        length = int(mount.fact("instructions")) // 1_000_000
        took = seconds(lambda: drain(mount.path / "diff/flow.txt"))
        yield Row(f"diff/flow.txt, {length} million, with indexing", took,
                  "zstd -t", baseline, 10)
        for name in "decisions.txt", "summary.txt":
            took = seconds(lambda: drain(mount.path / "diff" / name))
            yield Row(f"diff/{name}", took, "zstd -t", baseline)
        yield Row("peak memory of diff/", mount.peak_bytes(), goal=512 * MIB, unit="B")
    ours.unlink()
    theirs.unlink()
