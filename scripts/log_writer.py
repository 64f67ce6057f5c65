"""Writes a QBDT trace as each tracer would have logged the same run, with that tracer's omissions.

The tests hold the importers against the trace itself, and the benchmark repeats the text.
"""
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator, NamedTuple, Optional

REGISTER = re.compile(r"\b([a-z]\w*)=(0x[0-9a-f]+|[NnZzCcVv]{4}|\?)")
ACCESS = re.compile(r"\b([RW])(\d+)@(0x\w+)=(0x\w+|\?)")
ATOMIC = re.compile(r"lda?x[rp]|stl?x[rp]|ldar|ldapr|stlr|swp|cas|(ld|st)(add|clr|eor|set)")
FLAGS = ("nzcv", "cpsr")


class Access(NamedTuple):
    is_write: bool
    address: int
    data: bytes


@dataclass
class Step:
    """A line of trace.txt. Registers that are ? have None, and flags are in bits 31 to 28."""
    address: int
    text: str
    inputs: dict[str, Optional[int]]
    outputs: dict[str, Optional[int]]
    accesses: list[Access]  # those whose value is known
    note: str


@dataclass
class Run:
    arch: str
    module: str
    base: int
    code: dict[int, bytes]
    first_state: dict[str, int]
    steps: list[Step]


def register_value(text: str) -> Optional[int]:
    if text.isalpha():
        return sum(letter.isupper() << 31 - i for i, letter in enumerate(text))
    return None if text == "?" else int(text, 16)


def parse_step(line: str) -> Step:
    line, _, note = line.partition(" # ")
    code, _, values = line.partition(" ;")
    _, address, text = code.split(maxsplit=2)
    inputs, outputs = ({name: register_value(value) for name, value in REGISTER.findall(side)}
                       for side in values.partition("=>")[::2])
    accesses = [Access(kind == "W", int(at, 16), int(value, 16).to_bytes(int(size), "little"))
                for kind, size, at, value in ACCESS.findall(values) if value != "?"]
    return Step(int(address, 16), text.strip(), inputs, outputs, accesses, note)


def parse_state(snapshot: str) -> dict[str, int]:
    rows = re.findall(r"^(\w+) +(0x\w+|[NnZzCcVv]{4})(?: => \S+)?$", snapshot, re.M)
    return {name: register_value(value) or 0 for name, value in rows if name != "address"}


def read_run(binary: Path, trace: Path, span: str = "0-end") -> Run:
    def cat(path: str) -> str:
        command = [str(binary), "-o", "addresses=runtime,nocache", "--cat", str(trace), path]
        return subprocess.run(command, stdout=subprocess.PIPE, check=True, text=True).stdout

    info = dict(line.split(": ", 1) for line in cat("info.txt").splitlines())
    code = {int(address, 16): bytes.fromhex(digits) for address, digits
            in re.findall(r"^(0x\w+) ([0-9a-f]+) ", cat("disassembly.txt"), re.M)}
    return Run(info["arch"], "libsample.so", int(info["module_base"], 16), code,
               parse_state(cat(f"registers/{span.partition('-')[0]}.txt")),
               [parse_step(line) for line in cat(f"trace/{span}.txt").splitlines()])


def whole_name(name: str) -> str:
    return "x" + name[1:] if name[0] == "w" else name


def with_next(run: Run) -> Iterator[tuple[Step, Optional[Step]]]:
    return zip(run.steps, [*run.steps[1:], None])


def with_states(run: Run) -> Iterator[tuple[Step, dict[str, int]]]:
    """Each step of an AArch64 or ARM run, with the registers before it."""
    state = dict(run.first_state)
    for step in run.steps:
        yield step, state
        for name, value in step.outputs.items():
            state.pop(whole_name(name), None)
            if value is not None:
                state[whole_name(name)] = value
        if "(" in step.note and not step.text.startswith("svc"):
            state.clear()


def unidbg_values(values: dict[str, Optional[int]]) -> str:
    return "".join(f" {name}: " + ", ".join(f"{flag}={value >> 31 - i & 1}"
                                            for i, flag in enumerate("NZCV"))
                   if name in FLAGS else f" {name}={value:#x}"
                   for name, value in values.items() if value is not None and name[0] not in "vq")


def unidbg(run: Run) -> Iterator[str]:
    """No vectors, nothing of a system call, and no outputs unless the next instruction follows."""
    for number, (step, after) in enumerate(with_next(run)):
        code = run.code[step.address]
        line = (f"[12:{number // 60000 % 60:02}:{number // 1000 % 60:02} {number % 1000:03}]"
                f"[{run.module} {step.address - run.base:#07x}] [{code.hex()}] "
                f'{step.address:#x}: "{step.text}"')
        if not step.text.startswith("svc"):
            line += unidbg_values(step.inputs)
            outputs = unidbg_values(step.outputs)
            if outputs and after and after.address == step.address + len(code):
                line += " =>" + outputs
        yield line


def gumtrace_values(values: dict[str, Optional[int]]) -> str:
    names = {"x29": "fp", "x30": "lr"}
    return "".join(f"{names.get(name, name.replace('v', 'q'))}={value:#x} "
                   for name, value in values.items() if value is not None and name not in FLAGS)


def gumtrace_call(note: str) -> Iterator[str]:
    call = re.fullmatch(r"(\w+)\((.*)\) = (0x\w+)", note)
    if call:
        arguments = re.findall(r'(0x\w+)(?: "((?:[^"\\]|\\.)*)"(\.\.\.)?)?', call[2])
        yield f"call func: {call[1]}({', '.join(value for value, _, _ in arguments)})"
        yield from (f"args{i}: {text}" for i, (_, text, cut) in enumerate(arguments)
                    if text and not cut and "\\" not in text)
        yield f"ret: {call[3]}"


def gumtrace(run: Run) -> Iterator[str]:
    """No bytes, flags, link or written-back base, and no line at all for an atomic instruction."""
    for step, state in with_states(run):
        if ATOMIC.match(step.text):
            continue
        base = re.search(r"\[(\w+)", step.text)
        explicit = set(re.findall(r"\w+", re.sub(r"\b[qdshb](\d+)", r"v\1", step.text)))
        outputs = {name: value for name, value in step.outputs.items() if name in explicit
                   and not (base and base[1] == name and re.search(r"\]!|\], ", step.text))}
        before: dict[str, Optional[int]] = {
            name: state[whole_name(name)] & (0xffffffff if name[0] == "w" else -1)
            for name in outputs if whole_name(name) in state and name[0] != "v"}
        before |= {name: value for name, value in step.inputs.items() if name in explicit}
        values = gumtrace_values(before)
        values += "".join(f"mem_{'rw'[access.is_write]}={access.address:#x} "
                          for access in step.accesses[:1])
        values += "-> " + gumtrace_values(outputs) if gumtrace_values(outputs) else ""
        yield (f"[{run.module}] {step.address:#x}!{step.address - run.base:#x} {step.text}"
               + ("; " + values if values else ""))
        yield from gumtrace_call(step.note)


def tenet(run: Run, dialect: str) -> Iterator[str]:
    """For a run with no outside calls. `dialect` is pin, frinet, frinet-slow or qiling."""
    def registers(values: dict[str, int]) -> list[str]:
        changed = {name: value for name, value in values.items()
                   if name not in (*FLAGS, "pc") and name[0] != "v" and told.get(name) != value}
        told.update(changed)
        return [f"{name}={value:#x}" for name, value in changed.items()]

    def accesses(step: Optional[Step], kinds: str) -> list[str]:
        return [f"m{'rw'[access.is_write]}={access.address:#x}:{access.data.hex()}"
                for access in (step.accesses if step else []) if "rw"[access.is_write] in kinds]

    told: dict[str, int] = {}
    previous = None
    earlier, own = {"pin": ("rw", ""), "frinet-slow": ("w", "r")}.get(dialect, ("", "rw"))
    if dialect.startswith("frinet"):
        yield f"slide={run.base:#x}"
    for step, state in with_states(run):
        pc = f"pc={step.address:#x}"
        if dialect == "frinet":
            base = re.search(r"\[(\w+)[^]]*\](!|, )", step.text)
            missed = (base and base[1], step.text.startswith("bl") and "x30")
            yield ",".join([pc, *(f"{whole_name(name)}={value:#x}"
                                  for name, value in step.outputs.items() if value is not None
                                  and name not in (*FLAGS, *missed) and name[0] != "v"),
                            *accesses(step, own)])
        else:
            yield ",".join([*registers(state), pc, *accesses(previous, earlier),
                            *accesses(step, own)])
        previous = step


def tarmac(run: Run) -> Iterator[str]:
    """For an AArch64 run with no outside calls."""
    def register(time: int, name: str, value: int) -> str:
        name = {"sp": "SP_EL1", "nzcv": "cpsr"}.get(name, whole_name(name).upper())
        return f"{time} clk R {name} {value:0{8 if name == 'cpsr' else 32 if 'V' in name else 16}x}"

    yield from (register(0, name, value) for name, value in run.first_state.items() if name != "pc")
    for time, step in enumerate(run.steps, 1):
        yield (f"{time} clk IT ({time}) {step.address:016x} {run.code[step.address][::-1].hex()} "
               f"O EL1h_n : {step.text.upper()}")
        for access in step.accesses:
            yield (f"{time} clk M{'RW'[access.is_write]}{len(access.data)} "
                   f"{access.address:016x}:{access.address:012x} {access.data[::-1].hex('_', 4)}")
        yield from (register(time, name, value) for name, value in step.outputs.items()
                    if value is not None)
