"""What the benchmark's parts share: mounts, clocks, baselines and the table's rows.

A part is a module bench_NAME.py with a function `measure(bench: Bench) -> Iterator[Row]`.
"""
import contextlib
import functools
import os
import shutil
import statistics
import struct
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, Iterator, Optional, Union

HEADER_SIZE = 536
BLOCK_COMPRESSED = 1 << 8
FOOTER = struct.Struct("<QII")
FOOTER_MAGIC = 0x51424249
INDEX_ENTRY = struct.Struct("<QQII")
MIB = 1 << 20
NEEDLE = "0xdeadbeef"

Word = Union[str, Path]


@dataclass
class Row:
    """A figure beside its baseline. `goal` bounds their ratio or, with no baseline, the figure."""
    label: str
    value: float
    baseline_label: str = ""
    baseline: Optional[float] = None
    goal: Optional[float] = None
    unit: str = "s"  # or "B"


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def median_seconds(jobs: Iterable[Callable[[], object]]) -> float:
    return statistics.median(seconds(job) for job in jobs)


def run(*command: Word) -> bytes:
    """The command's output. A search that finds nothing, and so exits with 1, is no failure."""
    done = subprocess.run(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL)
    if done.returncode > (command[0] in ("grep", "rg")) or done.returncode < 0:
        raise subprocess.CalledProcessError(done.returncode, command)
    return done.stdout


def pipe(first: list[Word], second: list[Word]) -> bytes:
    with subprocess.Popen(first, stdout=subprocess.PIPE) as source:
        output = subprocess.run(second, stdin=source.stdout, stdout=subprocess.PIPE).stdout
    if source.returncode:
        raise subprocess.CalledProcessError(source.returncode, first)
    return output


def drain(path: Path) -> int:
    """Reads a file to its end, and gives its length."""
    buffer, length = bytearray(MIB), 0
    with path.open("rb", buffering=0) as file:
        while size := file.readinto(buffer):
            length += size
    return length


def block_index(trace: Path) -> list[tuple[int, int, int, int]]:
    """(stream offset, file offset, size, size in the file) of each block."""
    with trace.open("rb") as file:
        flags = struct.unpack_from("<Q", file.read(HEADER_SIZE), 0x30)[0]
        file.seek(-FOOTER.size, os.SEEK_END)
        offset, count, magic = FOOTER.unpack(file.read())
        if not flags & BLOCK_COMPRESSED or magic != FOOTER_MAGIC or not count:
            raise SystemExit(f"{trace}: the baselines need a block-compressed trace with its index")
        file.seek(offset)
        entries = INDEX_ENTRY.iter_unpack(file.read(count * INDEX_ENTRY.size))
        return [(entry[0], entry[1], entry[2], entry[3]) for entry in entries]


@dataclass
class Mount:
    path: Path
    pid: int
    started: float  # time.perf_counter() just before the command
    command_seconds: float

    def age(self) -> float:
        return time.perf_counter() - self.started

    def fact(self, key: str) -> str:
        """A value of info.txt, which waits for the index."""
        lines = (self.path / "info.txt").read_text().splitlines()
        return next(line.split(": ", 1)[1] for line in lines if line.startswith(key + ": "))

    def search(self, tool: str) -> float:
        """The seconds that grep or rg takes through all of trace.txt, once the index is there."""
        self.fact("instructions")
        return seconds(lambda: run(tool, "-c", NEEDLE, self.path / "trace.txt"))

    def _counter(self, file: str, key: str) -> int:
        lines = Path(f"/proc/{self.pid}/{file}").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(key))

    def peak_bytes(self) -> int:
        return self._counter("status", "VmHWM:") * 1024

    def resident_bytes(self) -> int:
        return self._counter("status", "VmRSS:") * 1024

    def cpu_seconds(self) -> float:
        """What the daemon has used so far, in user and kernel mode."""
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def bytes_read(self) -> int:
        """By the daemon so far: blocks of the trace, and a little from the kernel."""
        return self._counter("io", "rchar:")


class Bench:
    """One run: a binary, a trace, and a scratch folder that also holds the saved index."""

    def __init__(self, binary: Path, trace: Path, scratch: Path) -> None:
        self.binary, self.trace, self.scratch = binary, trace, scratch
        self.cache = scratch / "cache"
        os.environ["XDG_CACHE_HOME"] = str(self.cache)

    def _daemon(self, mount_point: Path) -> int:
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                words = (process / "cmdline").read_bytes().split(b"\0")
                if words[0] == bytes(self.binary) and bytes(mount_point) in words:
                    return int(process.name)
        raise SystemExit("the mount has no daemon")

    @contextlib.contextmanager
    def mount(self, *options: Word, trace: Optional[Path] = None) -> Iterator[Mount]:
        """A new mount, so none of its text is in the page cache. Its daemon ends with it."""
        path = self.scratch / "mnt"
        started = time.perf_counter()
        run(self.binary, *options, trace or self.trace, path)
        took = time.perf_counter() - started
        mount = Mount(path, self._daemon(path), started, took)
        try:
            yield mount
        finally:
            run(self.binary, "-u", path)
            with contextlib.suppress(OSError):
                while "zombie" not in Path(f"/proc/{mount.pid}/status").read_text():
                    time.sleep(0.01)

    @functools.cached_property
    def _bare_index(self) -> Path:
        """A copy of a cache folder that has the trace's index and nothing else."""
        shutil.rmtree(self.cache, ignore_errors=True)
        run(self.binary, "--cat", self.trace, "info.txt")
        return Path(shutil.copytree(self.cache, self.scratch / "bare-index"))

    @contextlib.contextmanager
    def lazy_mount(self) -> Iterator[Mount]:
        """A mount that has its index, but has loaded no result and makes none until asked."""
        index = self._bare_index
        shutil.rmtree(self.cache, ignore_errors=True)
        shutil.copytree(index, self.cache)
        with self.mount("-o", "lazy") as mount:
            mount.fact("instructions")
            yield mount

    @functools.cached_property
    def instructions(self) -> int:
        with self.lazy_mount() as mount:
            return int(mount.fact("instructions"))

    @functools.cached_property
    def dump(self) -> Path:
        """trace.txt compressed with zstd, which is what one would keep without qbdtfs."""
        path = self.scratch / "dump.txt.zst"
        pipe([self.binary, "--cat", self.trace, "trace.txt"], ["zstd", "-qf", "-T0", "-o", path])
        os.sync()
        return path

    @functools.cached_property
    def blocks(self) -> list[tuple[int, int, int, int]]:
        return block_index(self.trace)

    @functools.cached_property
    def zstd_seconds(self) -> float:
        """`zstd -t` on the trace's blocks: the best of three."""
        frames = self.scratch / "blocks.zst"
        end = self.blocks[-1][1] + self.blocks[-1][3]
        with self.trace.open("rb") as source, frames.open("wb") as out:
            for at in range(HEADER_SIZE, end, 16 * MIB):
                out.write(os.pread(source.fileno(), min(16 * MIB, end - at), at))
            os.fsync(out.fileno())
        best = min(seconds(lambda: run("zstd", "-tq", frames)) for _ in range(3))
        frames.unlink()
        return best

    @property
    def block_seconds(self) -> float:
        return self.zstd_seconds / len(self.blocks)

    @functools.cached_property
    def rg_seconds(self) -> float:
        """`rg -c` through the whole of trace.txt on a new mount. Use it outside any other."""
        with self.mount() as mount:
            return mount.search("rg")
