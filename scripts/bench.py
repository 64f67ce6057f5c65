#!/usr/bin/env python3
"""Measures qbdtfs, and prints each figure beside its baseline from the same run.

Without a trace it makes one of 100 million instructions, by repeating the SQLite sample.
It needs FUSE, and the programs that `scripts/setup bench` installs.
"""
import argparse
import gzip
import importlib
import json
import os
import tempfile
from pathlib import Path

from bench_support import (FOOTER, FOOTER_MAGIC, HEADER_SIZE, INDEX_ENTRY, MIB, Bench, Row,
                           block_index)

ROOT = Path(__file__).resolve().parents[1]
SAMPLE = ROOT / "tests/data/official-sqlite.bin"
PARTS = sorted({path.stem.removeprefix("bench_") for path in ROOT.glob("scripts/bench_*.py")}
               - {"support"}, key=lambda name: (name != "core", name))


def repeat_sample(path: Path, instructions: int) -> None:
    """The sample starts with an anchor and ends with a whole record, so its frames can repeat."""
    data, blocks = SAMPLE.read_bytes(), block_index(SAMPLE)
    truth = json.loads(gzip.decompress(SAMPLE.with_suffix(".truth.gz").read_bytes()))
    index, stream_offset = bytearray(), 0
    with path.open("wb") as out:
        out.write(data[:HEADER_SIZE])
        for _, offset, size, file_size in blocks * -(-instructions // truth["instructions"]):
            index += INDEX_ENTRY.pack(stream_offset, out.tell(), size, file_size)
            out.write(data[offset:offset + file_size])
            stream_offset += size
        out.write(index + FOOTER.pack(out.tell(), len(index) // INDEX_ENTRY.size, FOOTER_MAGIC))


def amount(value: float, unit: str) -> str:
    if unit == "B":
        return f"{value / MIB:.1f} MiB" if value >= MIB else f"{value / 1024:.0f} KiB"
    return f"{value:.2f} s" if value >= 1 else f"{value * 1000:.3g} ms"


def show(row: Row) -> str:
    line = f"{row.label:<48}{amount(row.value, row.unit):>11}"
    figure = row.value
    if row.baseline:
        figure /= row.baseline
        line += f"  {figure:8.3g} x {row.baseline_label} ({amount(row.baseline, row.unit)})"
    if row.goal is not None:
        goal = f"{row.goal:.3g} x" if row.baseline else amount(row.goal, row.unit)
        line += f"  [at most {goal}: {'met' if figure <= row.goal else 'MISSED'}]"
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", nargs="?", type=Path)
    parser.add_argument("--binary", type=Path, default=ROOT / "build/qbdtfs")
    parser.add_argument("--instructions", type=int, default=100_000_000,
                        help="the length of the trace to make")
    parser.add_argument("--only", default=",".join(PARTS), metavar="PART[.FUNCTION],...",
                        help="of: %(default)s")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="qbdtfs-bench-") as folder:
        trace: Path = arguments.trace or Path(folder) / "trace.bin"
        if not arguments.trace:
            repeat_sample(trace, arguments.instructions)
        bench = Bench(arguments.binary.resolve(), trace.resolve(), Path(folder))
        print(f"{trace.name}: {amount(os.path.getsize(trace), 'B')}, {len(bench.blocks)} blocks, "
              f"{len(os.sched_getaffinity(0))} cores")
        for part in arguments.only.split(","):
            module, _, function = part.partition(".")
            measure = getattr(importlib.import_module(f"bench_{module}"), function or "measure")
            for row in measure(bench):
                print(show(row), flush=True)


if __name__ == "__main__":
    main()
