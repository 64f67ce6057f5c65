"""Recording Python, against callgrind on the same run. It is twice as long as the trace."""
import contextlib
import re
import subprocess
import time
from pathlib import Path
from typing import Iterator

from bench_core import seconds_until_sized
from bench_support import MIB, Bench, Row, Word, run

PYTHON = "/usr/bin/python3"
START_INSTRUCTIONS, ROUND_INSTRUCTIONS = 70_000_000, 490_000  # with Debian 12's Python
WORK = """
import json, re, sys
total = 0
for i in range(int(sys.argv[1])):
    text = json.dumps({"k%d" % j: [j * i, str(j), j / 3] for j in range(20)})
    total += len(re.findall(r"\\d+", text)) + sum(len(key) for key in sorted(json.loads(text)))
"""


def seconds_and_memory(*command: Word) -> tuple[float, int]:
    """The memory is the sum of the peaks of the command's process and of its children."""
    peaks: dict[str, int] = {}
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with contextlib.suppress(OSError):
                children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
                for pid in [str(process.pid), *children.split()]:
                    status = Path(f"/proc/{pid}/status").read_text()
                    for peak in re.findall(r"VmHWM:\s+(\d+)", status):
                        peaks[pid] = int(peak) * 1024
            time.sleep(0.02)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, sum(peaks.values())


def instructions(bench: Bench, trace: Path) -> int:
    return int(re.findall(rb"(\d+) instructions", run(bench.binary, "--check", trace))[0])


def measure(bench: Bench) -> Iterator[Row]:
    wanted = min(2 * instructions(bench, bench.trace), 200_000_000)
    rounds = max(1, (wanted - START_INSTRUCTIONS) // ROUND_INSTRUCTIONS)
    work = (PYTHON, "-c", WORK, str(rounds))
    trace, counts = bench.scratch / "python.bin", bench.scratch / "callgrind.out"
    _, valgrinds_own = seconds_and_memory("valgrind", "-q", "--tool=none", *work)
    baseline, _ = seconds_and_memory("valgrind", "-q", "--tool=callgrind",
                                     f"--callgrind-out-file={counts}", *work)
    took, memory = seconds_and_memory(bench.binary, "--record", trace, "--", *work)
    millions = int(re.findall(r"totals: (\d+)", counts.read_text())[0]) // 10**6
    yield Row(f"--record, {millions} million instructions of Python", took,
              "callgrind", baseline, 3.5)
    yield Row("its memory beside Valgrind's own", memory - valgrinds_own, goal=256 * MIB, unit="B")
    yield Row("the size of its trace", trace.stat().st_size, unit="B")
    recording = Bench(bench.binary, trace, bench.scratch)
    baseline = recording.zstd_seconds
    with recording.mount("-o", "nocache") as mount:
        yield Row("its first mount, until the sizes", seconds_until_sized(mount),
                  "zstd -t", baseline, 1.6)
    trace.unlink()
