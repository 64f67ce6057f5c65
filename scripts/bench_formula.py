"""Formulas over a million instructions, against reading the text of the same instructions."""
import subprocess
from pathlib import Path
from typing import Iterator, Optional

from bench_support import MIB, Bench, Row, drain, run, seconds

GOAL = 20
RANGE = 1000000
STACK_BYTES = 4096
# Nearly every instruction of this depends on the input, which is the most that a formula can cost.
HASH = r"""
#define ROR(x, n) ((x) >> (n) | (x) << (32 - (n)))
unsigned state[8];
__attribute__((noinline)) void hash(unsigned *s, long rounds)
{
    unsigned a = s[0], b = s[1], c = s[2], d = s[3], e = s[4], f = s[5], g = s[6], h = s[7];
    while (rounds--) {
        unsigned t = h + (ROR(e, 6) ^ ROR(e, 11) ^ ROR(e, 25)) + (e & f ^ ~e & g) + rounds;
        unsigned u = (ROR(a, 2) ^ ROR(a, 13) ^ ROR(a, 22)) + (a & b ^ a & c ^ b & c);
        h = g, g = f, f = e, e = d + t, d = c, c = b, b = a, a = t + u;
    }
    s[0] = a, s[1] = b, s[2] = c, s[3] = d, s[4] = e, s[5] = f, s[6] = g, s[7] = h;
}
int main(int argc, char **argv) { hash(state, 25000 * argc); }
"""


def rows(bench: Bench, label: str, trace: Optional[Path], span: str, rest: str) -> Iterator[Row]:
    with bench.mount("-o", "lazy", trace=trace) as mount:
        mount.fact("instructions")
        text = seconds(lambda: drain(mount.path / f"trace/{span}.txt"))
        took = seconds(lambda: drain(mount.path / f"formula/{span}/{rest}"))
        peak = mount.peak_bytes()
    yield Row(f"formula, {label}", took, "reading their text", text, GOAL)
    yield Row(f"formula, {label}, peak memory", peak, goal=512 * MIB, unit="B")


def record_hash(bench: Bench) -> Path:
    program, trace = bench.scratch / "hash", bench.scratch / "hash.bin"
    subprocess.run(["cc", "-O2", "-w", "-xc", "-o", program, "-"], input=HASH.encode(), check=True)
    run(bench.binary, "--record", trace, "--function", "hash", "--", program)
    return trace


def measure(bench: Bench) -> Iterator[Row]:
    with bench.mount("-o", "lazy") as mount:
        count = int(mount.fact("instructions"))
        stack = "rsp" if mount.fact("arch") == "x86_64" else "sp"
    first = max(count - RANGE, 0) // 2
    yield from rows(bench, "a million instructions from the stack", None, f"{first}+{RANGE}",
                    f"{stack}+{STACK_BYTES}/{stack}+64.py")
    trace = record_hash(bench)
    with bench.mount("-o", "lazy", trace=trace) as mount:
        state = "rdi" if mount.fact("arch") == "x86_64" else "x0"
    yield from rows(bench, "a hash's million instructions", trace, "0-end",
                    f"{state}+32/before-{state}+32.py")
    trace.unlink()
