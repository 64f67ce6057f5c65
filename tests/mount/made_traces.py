"""QBDT traces made on the spot, whose length and text the tests can choose and work out."""
import ctypes
import functools
import random
import struct

REG_DIFF, CODE, PC_DELTA, BLOCKS = 1 << 2, 1 << 3, 1 << 4, 1 << 8
BASE = 0x400000
ADD_X0, BRANCH_BACK = 0x91000400, 0x17ffffff
BLOCK_INSTRUCTIONS = 20000  # in a counting trace


@functools.lru_cache(maxsize=None)
def compress(data):
    zstd = ctypes.CDLL("libzstd.so.1")
    zstd.ZSTD_compress.argtypes = [ctypes.c_char_p, ctypes.c_size_t] * 2 + [ctypes.c_int]
    packed = ctypes.create_string_buffer(len(data) + 1024)
    size = zstd.ZSTD_compress(packed, len(packed), data, len(data), 1)
    assert size > 0
    return packed.raw[:size]


def header(flags):
    return struct.pack("<4I5Q256sI220x", 0x51424454, 5, 1, 34, BASE, 0, BASE, BASE + 0x1000,
                       flags | REG_DIFF | CODE | PC_DELTA, b"/bin/count", 3)


def write_blocks(path, blocks):
    index, plain_offset = [], 0
    with path.open("wb") as file:
        file.write(header(BLOCKS))
        for block in blocks:
            frame = compress(block)
            index.append(struct.pack("<2Q2I", plain_offset, file.tell(), len(block), len(frame)))
            plain_offset += len(block)
            file.write(frame)
        file.write(b"".join(index) + struct.pack("<Q2I", file.tell(), len(index), 0x51424249))
    return path


def opening():
    return struct.pack("<B7xQ", 2, 1) + b"".join(
        struct.pack("<2B6xQI", 6, 4, BASE + 4 * i, word)
        for i, word in enumerate((ADD_X0, BRANCH_BACK)))


def anchor(registers):
    return struct.pack("<B7xQ34Q", 1, BASE, *registers, *[0] * (33 - len(registers)), BASE)


def instruction(pc_delta, x0=None):
    diffs = b"" if x0 is None else struct.pack("<B7xQ", 0, x0)
    return struct.pack("<4Bh", 0, 0, len(diffs) // 16, 0, pc_delta) + diffs


def counting_block(start):
    return anchor([start]) + b"".join(instruction(-4 if i else 0, start + i + 1) + instruction(4)
                                      for i in range(BLOCK_INSTRUCTIONS // 2))


def counting(path, blocks, start=0, plain=False):
    """A loop of `add x0, x0, #1` and a branch, with x0 counting up from `start`."""
    records = [opening()] + [counting_block(start + i * BLOCK_INSTRUCTIONS // 2)
                             for i in range(blocks)]
    if not plain:
        return write_blocks(path, records)
    path.write_bytes(header(0) + b"".join(records))
    return path


@functools.lru_cache(maxsize=None)
def counting_text(blocks, start=0):
    """The trace.txt of counting()."""
    return "".join(f"{2 * i} {BASE:#x} {'add x0, x0, #1':32} ; x0={start + i:#x} "
                   f"=> x0={start + i + 1:#x}\n{2 * i + 1} {BASE + 4:#x} b #{BASE:#x}\n"
                   for i in range(blocks * BLOCK_INSTRUCTIONS // 2)).encode()


def spinning(path, blocks):
    """Some 170,000 instructions a block in under 1 KB, with noise to stay a plausible size."""
    noise = random.Random(1)
    anchors = b"".join(anchor([noise.getrandbits(64) for _ in range(31)]) for _ in range(3))
    block = anchors + instruction(0) + (instruction(4) + instruction(-4)) * 85000 + instruction(4)
    return write_blocks(path, [opening()] + [block] * blocks)


def endless(path):
    """Billions of instructions, for a test that must act while indexing goes on."""
    return spinning(path, 20000)


def bomb(path):
    """Past the limit on expansion. It has no block index, so only indexing can find that out."""
    block = anchor([]) + instruction(0) * 170000
    path.write_bytes(header(BLOCKS) + compress(opening()) + compress(block) * 2000)
    return path
