"""Traces of an AArch64 program with as many functions and threads as a benchmark asks for.

Each function is straight-line code that loads, adds to and stores a value. A thread's turn calls
two functions. One round of turns is generated, and its compressed blocks are repeated.
"""
import random
import struct
import subprocess
from pathlib import Path

from bench_support import BLOCK_COMPRESSED, FOOTER, FOOTER_MAGIC, INDEX_ENTRY, MIB

HAS_MEMORY, HAS_DIFFS, HAS_CODE = 1 << 0, 1 << 2, 1 << 3
BASE, DATA, STACK = 0x400000, 0x10000000, 0x7f000000
LOAD, SUM, INCREMENT, STORE = 0xf9400041, 0x8b010000, 0x91000400, 0xf9000040  # of x0, x1 and [x2]
RETURN, LOAD_TARGET, CALL, BRANCH_BACK = 0xd65f03c0, 0xf9400069, 0xd63f0120, 0x17fffffe
BODY = [LOAD, SUM, INCREMENT, STORE] * 5 + [INCREMENT] * 3 + [RETURN]
CALLER = [LOAD_TARGET, CALL, BRANCH_BACK]
FIRST_FUNCTION, FUNCTION_BYTES = BASE + 0x100, 4 * len(BODY)
CALLS_PER_TURN, FEWEST_TURNS = 2, 5000
READ, WRITE = 1, 2


def code(address: int, words: list[int]) -> bytes:
    return struct.pack(f"<2B6xQ{len(words)}I", 6, 4 * len(words), address, *words)


def instruction(pc: int, slot: int = -1, value: int = 0, access: int = 0, at: int = 0) -> bytes:
    """It writes `value` to the register `slot`, if any, and reads or writes it at `at`."""
    return (struct.pack("<4B4xQ", 0, 0, slot >= 0, access > 0, pc)
            + (struct.pack("<B7xQ", slot, value) if slot >= 0 else b"")
            + (struct.pack("<2BH4x3Q", access, 0, 8, at, value, 0) if access else b""))


def turn(thread: int, functions: list[int], chance: random.Random) -> bytes:
    x0, x1, cell = chance.getrandbits(32), 0, DATA + 64 * thread
    stored = chance.getrandbits(32)
    registers = [x0, x1, cell, cell + 8] + [0] * 27 + [STACK + (thread << 16), 0, BASE]
    records = [struct.pack("<B7xQ", 2, thread + 1), struct.pack("<B7xQ34Q", 1, BASE, *registers)]
    for function in functions:
        start = FIRST_FUNCTION + function * FUNCTION_BYTES
        records += [instruction(BASE, 9, start, READ, cell + 8),
                    instruction(BASE + 4, 30, BASE + 8)]
        for pc, word in zip(range(start, start + FUNCTION_BYTES, 4), BODY):
            if word == LOAD:
                x1 = stored
                records.append(instruction(pc, 1, x1, READ, cell))
            elif word == STORE:
                stored = x0
                records.append(instruction(pc, -1, x0, WRITE, cell))
            elif word == RETURN:
                records.append(instruction(pc))
            else:
                x0 = x0 + 1 if word == INCREMENT else x0 + x1
                records.append(instruction(pc, 0, x0))
        records.append(instruction(BASE + 8))
    return b"".join(records)


def blocks_of(records: list[bytes]) -> list[tuple[int, bytes]]:
    """The size and the frame of each block."""
    data = b"".join(records)
    blocks = [data[at:at + MIB] for at in range(0, len(data), MIB)]
    return [(len(block), subprocess.run(["zstd", "-1c", f"--stream-size={len(block)}"], input=block,
                                        stdout=subprocess.PIPE, check=True).stdout)
            for block in blocks]


def write_trace(path: Path, instructions: int, functions: int, threads: int) -> Path:
    """The trace has at least one round, in which every function and thread runs."""
    chance = random.Random(1)
    turns = max(FEWEST_TURNS, -(-functions // CALLS_PER_TURN))
    called = [i % functions for i in range(turns * CALLS_PER_TURN)]
    chance.shuffle(called)
    opening = blocks_of([code(BASE, CALLER)] + [code(FIRST_FUNCTION + i * FUNCTION_BYTES, BODY)
                                                for i in range(functions)])
    one_round = blocks_of([turn(i % threads, called[i * CALLS_PER_TURN:(i + 1) * CALLS_PER_TURN],
                                chance) for i in range(turns)])
    rounds = -(-instructions // (len(called) * (len(BODY) + len(CALLER))))
    index, stream_offset = bytearray(), 0
    with path.open("wb") as out:
        out.write(struct.pack("<4I5Q256sI220x", 0x51424454, 5, 1, 34, BASE, 0, BASE, BASE + 0x100,
                              HAS_MEMORY | HAS_DIFFS | HAS_CODE | BLOCK_COMPRESSED,
                              b"/bin/many", 3))
        for size, frame in opening + one_round * rounds:
            index += INDEX_ENTRY.pack(stream_offset, out.tell(), size, len(frame))
            out.write(frame)
            stream_offset += size
        out.write(index + FOOTER.pack(out.tell(), len(index) // INDEX_ENTRY.size, FOOTER_MAGIC))
    return path
