#!/usr/bin/env python3
"""Remakes the emulated samples with tests/emulator.

    remake.py FOLDER [NAME...]        the samples whose paths hold one of the names, or all of them
    remake.py --long FILE COUNT       SQLite for that many instructions, as a trace to benchmark

It needs gcc-aarch64-linux-gnu, libc6-dev-arm64-cross, libunicorn-dev and libzstd-dev, and
downloads the libraries that some programs link. Only Debian 12's give the samples byte for byte.
"""
import collections
import ctypes
import functools
import gzip
import json
import os
import re
import shutil
import struct
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "tests" / "data" / "programs"
BUILD = ROOT / os.environ.get("BUILD", "build") / "samples"
CROSS = "aarch64-linux-gnu-"
HEADER_SIZE, THREAD_SIZE = 536, 16
MEMORY, NZCV, DIFFS, CODE, DELTAS, OLD, VECTORS, FRAME, BLOCKS, HINTS, RESULTS, IMAGE = (
    1 << bit for bit in range(12))
USUAL = MEMORY | NZCV | DIFFS | CODE | HINTS
NEWEST = USUAL | DELTAS | VECTORS | RESULTS | IMAGE | BLOCKS
# The API id of each function, its number of arguments, and a bit for each that is a string.
APIS = {"memcpy": (1, 3, 0), "memset": (3, 3, 0), "strlen": (20, 1, 1), "strcmp": (22, 2, 3),
        "strcpy": (26, 2, 2), "strcat": (29, 2, 2), "snprintf": (40, 3, 4), "malloc": (60, 1, 0),
        "free": (63, 1, 0)}


def run(*command, **options):
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE,
                          **options).stdout


@functools.lru_cache(maxsize=None)
def emulator():
    BUILD.mkdir(parents=True, exist_ok=True)
    run("gcc", "-O2", "-D_GNU_SOURCE", f"-I{ROOT}", "-o", BUILD / "emulator",
        *sorted(ROOT.glob("tests/emulator/*.c")), "-lunicorn", "-lzstd")
    return BUILD / "emulator"


@functools.lru_cache(maxsize=None)
def build(name, *arguments, compiler=CROSS + "gcc"):
    BUILD.mkdir(parents=True, exist_ok=True)
    run(compiler, "-O2", "-fno-strict-aliasing", "-static-pie", "-Wl,--no-warnings",
        "-o", BUILD / name, *arguments, cwd=PROGRAMS)
    return BUILD / name


def library(architecture, package, name):
    """The compiler's arguments for a static library from a Debian package."""
    root = BUILD / architecture
    triplet = {"arm64": "aarch64", "amd64": "x86_64"}[architecture] + "-linux-gnu"
    archive = root / "usr" / "lib" / triplet / f"lib{name}.a"
    if not archive.exists():
        run(ROOT / "scripts" / "unpack-debian", root, architecture, package)
    return f"-I{root}/usr/include", f"-I{root}/usr/include/{triplet}", archive


def signer():
    return build("signer", "-mno-outline-atomics", "signer.c")


def database():
    return build("database", "database.c", *library("arm64", "libsqlite3-dev", "sqlite3"), "-lm")


def functions(elf):
    """The offset, size and name of each."""
    rows = map(str.split, run(CROSS + "nm", "-nS", elf, text=True).splitlines())
    return [(int(row[0], 16), int(row[1], 16), row[3]) for row in rows
            if len(row) == 4 and row[2] in "tTwW"]


def own_code(elf, source):
    """The settings that trace only a program's own code and its PLT, as QBDITrace would."""
    spans = {name: (start, start + size) for start, size, name in functions(elf)}
    size, start = (int(field, 16) for field in re.search(
        r" \.plt +(\w+) +(\w+)", run(CROSS + "objdump", "-h", elf, text=True)).groups())
    own = sorted(spans[name] for name in
                 re.findall(r"^KEEP .*?(\w+)\(", (PROGRAMS / source).read_text(), re.M))
    ranges = sorted([(start, start + size), spans["main"], (own[0][0], own[-1][1])])
    apis = {start: APIS[plain] for start, _, name in functions(elf)
            if (plain := re.sub("^__|_generic$|_asimd$", "", name)) in APIS}
    return {"official": 1, "sequences": 1, "objc_send": spans.get("objc_msgSend", [0])[0],
            "range": ["%d:%d" % span for span in ranges],
            "api": ["%d:%d:%d:%d" % (start, *api) for start, api in apis.items()]}


def emulate(path, elf, arguments, **settings):
    words = [f"{name}={value}" for name, values in settings.items()
             for value in (values if isinstance(values, list) else [values])]
    return run(emulator(), f"trace={path}", *words, elf, *arguments, text=True)


def record(path, elf, arguments=("user=alice",), **settings):
    """Writes a trace, and gives its truth."""
    lines = BUILD / "truth.jsonl"
    output = emulate(path, elf, arguments, truth=lines, **settings)
    rows = [json.loads(line) for line in lines.read_text().splitlines()]
    hits = {row["pc"]: row["hits"] for row in rows if "pc" in row}
    return next(row for row in rows if "instructions" in row) | {
        "output": output,
        "samples": [row for row in rows if "sample" in row],
        "calls": [row for row in rows if "call" in row],
        "hits": sorted(hits.items()),
        "functions": [(start, size, name) for start, size, name in functions(elf)
                      if any(start + at in hits for at in range(size))]}


def save_truth(path, truth):
    path.with_suffix(".truth.gz").write_bytes(gzip.compress(json.dumps(truth).encode(), mtime=0))


def sample(path, elf, *arguments, **settings):
    save_truth(path, record(path, elf, *arguments, **settings))


def compress(block):
    frame, size = ctypes.create_string_buffer(2 * len(block) + 1024), ctypes.c_size_t
    length = ctypes.CDLL("libzstd.so.1").ZSTD_compress(frame, size(len(frame)), block,
                                                       size(len(block)), 1)
    return frame[:length]


def write_blocks(path, header, records):
    header, index = bytearray(header), b""
    header[0x31] |= BLOCKS >> 8
    with path.open("wb") as out:
        out.write(header)
        for at in range(0, len(records), 1 << 20):
            block = records[at:at + (1 << 20)]
            frame = compress(block)
            index += struct.pack("<QQII", at, out.tell(), len(block), len(frame))
            out.write(frame)
        out.write(index + struct.pack("<QII", out.tell(), len(index) // 24, 0x51424249))


def turns(records, length):
    """Cuts a thread's plain v5 records into parts of `length` instructions, with their counts."""
    at = start = THREAD_SIZE
    count = 0
    while at < len(records):
        kind, size, diffs, accesses = records[at:at + 4]
        at += {0: 6 + 16 * diffs + 32 * accesses, 1: 288, 3: 24, 4: 72, 6: 16 + size}[kind]
        count += kind == 0
        if count == length or at == len(records):
            yield records[:THREAD_SIZE] + records[start:at], count
            start, count = at, 0


def threads(path):
    """Two runs of one program, which take turns as QBDITrace's buffers of two threads do."""
    pieces, truths, hits = [], {}, collections.Counter()
    for number, (thread, length) in enumerate({5001: 7001, 5002: 4999}.items()):
        truths[thread] = record(path, signer(), [f"user={'bob' * (number + 1)}"],
                                flags=USUAL | DELTAS, official=1, thread=thread,
                                stack=0x7fe4000000 - number * 0x1000000)
        pieces += [(turn, thread, *piece) for turn, piece in
                   enumerate(turns(path.read_bytes()[HEADER_SIZE:], length))]
    pieces.sort()
    owners = [thread for _, thread, _, count in pieces for _ in range(count)]
    for thread, truth in truths.items():
        numbers = [number for number, owner in enumerate(owners) if owner == thread]
        for row in truth["samples"]:
            row.update(sample=numbers[row["sample"]], thread=thread)
        for row in truth["calls"]:
            row["at"] = numbers[row["at"]]
        hits.update(dict(truth["hits"]))
    write_blocks(path, path.read_bytes()[:HEADER_SIZE], b"".join(piece[2] for piece in pieces))
    both = {key: truths[5001][key] + truths[5002][key] for key in truths[5001]}
    save_truth(path, both | {
        "hits": sorted(hits.items()), "functions": sorted(set(both["functions"])),
        "calls": sorted(both["calls"], key=lambda row: row["at"]),
        "threads": {thread: truth["instructions"] for thread, truth in truths.items()}})


def android(path, flags):
    sample(path, signer(), flags=flags, system=2, **own_code(signer(), "signer.c"),
           module="/data/app/com.example.shop/lib/arm64/libsigner.so")


def ios(path):
    elf = build("Signer", "-march=armv8.3-a", "-mbranch-protection=pac-ret+b-key", "-DDARWIN",
                "signer.c", "objc.c")
    sample(path, elf, flags=USUAL | RESULTS | BLOCKS, system=1, base=0x104a58000,
           static_base=0x100000000, stack=0x16b000000, **own_code(elf, "signer.c"),
           module="/private/var/containers/Bundle/Application/Shop.app/Shop")


def obfuscated(path, user):
    elf = build("guard", "guard.c")
    sample(path, elf, [user], flags=NEWEST, system=2, module="libguard.so",
           **own_code(elf, "guard.c"))


def crypto(path, elf, algorithms, flags):
    truth = record(path, elf, algorithms.split(), flags=flags | DELTAS | FRAME,
                   module=path.stem)
    path.with_suffix(".names").write_text(
        "".join(f"{start:#x} {name}\n" for start, _, name in truth["functions"]))


def of_signer(flags, **settings):
    return lambda path: sample(path, signer(), flags=flags, **settings)


SAMPLES = {
    "signer.elf": lambda path: shutil.copyfile(signer(), path),
    "spec-v4.bin": of_signer(USUAL | BLOCKS),
    "spec-v4-plain.bin": of_signer(USUAL, limit=9000),
    "spec-v5-stream.bin": of_signer(USUAL | DELTAS | FRAME),
    "spec-v6-tiny-blocks.bin": of_signer(USUAL | OLD | BLOCKS, block_size=4099, limit=30000),
    "spec-v7.bin": of_signer(USUAL | VECTORS | BLOCKS),
    "spec-minimal.bin": of_signer(0, limit=30000),
    "spec-x86-64.bin": lambda path: sample(path, build("signer-x86", "signer.c", compiler="gcc"),
                                           flags=MEMORY | DIFFS | CODE | BLOCKS),
    "official-v5.bin": of_signer(USUAL | DELTAS | BLOCKS, official=1, sequences=1),
    "official-v7.bin": of_signer(USUAL | DELTAS | VECTORS | BLOCKS, official=1),
    "official-sampling.bin": of_signer(CODE | DELTAS | BLOCKS, official=1, anchor_spacing=65536),
    "official-android-v4.bin": lambda path: android(path, USUAL | BLOCKS),
    "official-android-v9.bin": lambda path: android(path, NEWEST),
    "official-ios-v8.bin": ios,
    "official-threads.bin": threads,
    "official-sqlite.bin": lambda path: sample(path, database(), ["1"], official=1, limit=1500000,
                                               flags=USUAL | DELTAS | BLOCKS, sample_spacing=2999),
    "obfuscated/a.bin": lambda path: obfuscated(path, "marion"),
    "obfuscated/b.bin": lambda path: obfuscated(path, "marixz"),
    "obfuscated/c.bin": lambda path: obfuscated(path, "zed-the-3rd"),
    "crypto/homemade-aarch64.bin": lambda path: crypto(
        path, build("homemade", "homemade.c"),
        "rc4 tea crc des_permute shuffle golden_hash random_name unmask", USUAL),
    "crypto/mbedtls-x86-64.bin": lambda path: crypto(
        path, build("mbedtls-x86", "-DMBEDTLS", "ciphers.c",
                    *library("amd64", "libmbedtls-dev", "mbedcrypto"), compiler="gcc"),
        "hmac tea base64 unbase64 md4 ripemd", MEMORY | DIFFS | CODE),
    "crypto/openssl-aarch64.bin": lambda path: crypto(
        path, build("openssl", "-DOPENSSL", "-DZLIB", "-w", "ciphers.c",
                    *library("arm64", "libssl-dev", "crypto"),
                    *library("arm64", "zlib1g-dev", "z")),
        "aes unaes vpaes aes-v8 des sm4 rc4 chacha md5 sha1 sha224 sha256 sha384 sha512 sha3 sm3 "
        "base64 unbase64 zlib", USUAL),
}


def main(first=None, *rest):
    if first == "--long" and len(rest) == 2:
        emulate(rest[0], database(), [10**9], flags=USUAL | DELTAS | BLOCKS, official=1,
                limit=rest[1])
        return
    if not first or first.startswith("-"):
        sys.exit(__doc__)
    for name, make in SAMPLES.items():
        if not rest or any(word in name for word in rest):
            Path(first, name).parent.mkdir(parents=True, exist_ok=True)
            make(Path(first, name))


if __name__ == "__main__":
    main(*sys.argv[1:])
