"""Holds every register and access of a recording against the processor, or for AArch64 qemu."""
import re
from pathlib import Path

import record_case
import single_step

FREESTANDING = ("-O3", "-static", "-nostdlib", "-fno-pie", "-no-pie", "-fno-stack-protector",
                "-fno-strict-aliasing", "lockstep.c")
DATA_SIZE = 4480
ACCESS = re.compile(r"\b([RW])(\d+)@0x(\w+)=0x(\w+)")

CF, PF, AF, ZF, SF, TF, OF = (1 << bit for bit in (0, 2, 4, 6, 7, 8, 11))
# The flags that Intel's manual leaves undefined, after each instruction that sets all the others.
UNDEFINED = {
    "add|adc|sub|sbb|cmp|cmps|neg|xadd|cmpxchg|popcnt|pcmpistri|v?u?comis.": 0,
    "and|or|xor|test": AF,
    "sh[lr]d?|sar": AF | OF,
    "i?mul": SF | ZF | AF | PF,
    "i?div": CF | OF | SF | ZF | AF | PF,
    "bs[fr]": CF | OF | SF | AF | PF,
}
ALSO_UNDEFINED = {"r[oc][lr]": OF, "bt[crs]?": OF | SF | AF | PF}
OPERAND_SIZES = {"BYTE": 1, "WORD": 2, "DWORD": 4, "QWORD": 8, "TBYTE": 10, "OWORD": 16,
                 "XMMWORD": 16, "YMMWORD": 32}


def undefined_flags(mnemonic, before):
    for pattern, flags in UNDEFINED.items():
        if re.fullmatch(pattern, mnemonic):
            return flags
    return before | sum(flags for pattern, flags in ALSO_UNDEFINED.items()
                        if re.fullmatch(pattern, mnemonic))


def lanes(vector):
    return [vector >> 32 * lane & 0xffffffff for lane in range(8)]


def bytes_named(mnemonic, text, registers):
    """The addresses that an instruction uses, from objdump's text and the real registers."""
    stack = {"push": -8, "call": -8, "pop": 0, "ret": 0,
             "leave": registers["rbp"] - registers["rsp"]}
    ranges = [(registers["rsp"] + stack[mnemonic], 8)] if mnemonic in stack else []
    if mnemonic in ("lea", "nop") or (text.startswith("rep") and not registers["rcx"]):
        return set()
    for size, sum_ in re.findall(r"(\w+) PTR (?:.s:)?\[?([^],#]+)", text):
        vectors = re.findall(r"ymm\d+", text)
        if "rip" in sum_:
            sum_ = "0x" + text.split("# ")[1].split()[0]
        if "gather" in mnemonic:
            ranges += [(eval(sum_, {**registers, vectors[1]: index}), 4)
                       for index in lanes(registers[vectors[1]])]
        elif "maskmov" in mnemonic:
            masks = lanes(registers[vectors[0 if "]," in text else 1]])
            ranges += [(eval(sum_, dict(registers)) + 4 * lane, 4)
                       for lane, mask in enumerate(masks) if mask >> 31]
        else:
            ranges.append((eval(sum_, dict(registers)), OPERAND_SIZES[size]))
    return {address + i & (1 << 64) - 1 for address, size in ranges for i in range(size)}


class Lockstep:
    def start(self, *words):
        """Records the program, and gives the mount's lines from the label `first` on."""
        self.program = self.build("lockstep", *FREESTANDING, *words)
        self.output = self.record(self.program, status=0).stdout
        self.symbols = {line.split()[2]: int(line.split()[0], 16) for line in
                        self.run_tool("nm", self.program, text=True).stdout.splitlines()}
        self.shown = self.mount(self.trace)
        lines = (self.shown / "trace.txt").read_text().splitlines()
        first = [int(line.split()[1], 16) for line in lines].index(self.symbols["first"])
        self.assertGreater(len(lines) - first, 1000)
        return lines[first:]

    def registers_before(self, line):
        text = (self.shown / "registers" / f"{line.split()[0]}.txt").read_text()
        return dict(line.split()[:2] for line in text.splitlines())

    def accesses(self, line):
        """The direction, address and bytes of each."""
        self.assertNotIn("?", line.split("#")[0])
        return [(way, int(address, 16), int(value, 16).to_bytes(int(size), "little"))
                for way, size, address, value in ACCESS.findall(line)]


class RealProcessor(Lockstep, record_case.Case):
    def disassemble(self):
        listing = self.run_tool("objdump", "-d", "-Mintel", "--no-show-raw-insn", self.program,
                                text=True).stdout
        return {int(address, 16): text for address, text in
                re.findall(r"^ +(\w+):\t(.*)", listing, re.M)}

    def check_registers(self, line, real, undefined):
        shown = self.registers_before(line)
        for name, value in real.items():
            # Single-stepping sets the trap flag, which a system call then copies to r11.
            ignored = {"eflags": undefined | TF, "r11": TF}.get(name, 0)
            self.assertEqual(hex(int(shown[name], 16) & ~ignored), hex(value & ~ignored),
                             f"{name} before {line}")

    def step_and_check_accesses(self, process, line, expected_bytes):
        data, accesses = self.symbols["data"], self.accesses(line)
        memory = bytearray(process.read(data, DATA_SIZE))
        self.assertEqual({address + i for _, address, value in accesses for i in range(len(value))},
                         expected_bytes, line)
        for way in "RW":
            each = [address + i for its_way, address, value in accesses if its_way == way
                    for i in range(len(value))]
            if "gather" not in line:
                self.assertEqual(len(each), len(set(each)), f"a byte is listed twice in {line}")
        for way, address, value in accesses:
            if way == "R":
                self.assertEqual(value, process.read(address, len(value)), line)
            else:
                memory[address - data:address - data + len(value)] = value
        process.step()
        self.assertTrue(memory == process.read(data, DATA_SIZE), f"the writes of {line}")

    def test_every_register_and_access_is_the_processors(self):
        features = Path("/proc/cpuinfo").read_text().split()
        if not record_case.IS_X86 or not {"avx2", "aes", "pclmulqdq"} <= set(features):
            self.skipTest("the comparison is written for an x86-64 processor with AVX2 and AES")
        self.need_tools("objdump", "nm")
        lines = self.start("-mavx2", "lockstep_x86_64.S")
        texts, undefined = self.disassemble(), 0
        process = single_step.Process(self.program)
        self.addCleanup(process.close)
        self.need(process.is_running, "ptrace is not permitted")
        while process.registers()["rip"] != self.symbols["first"]:
            process.step()
        for line in lines[:-1]:
            real = process.registers()
            self.check_registers(line, real, undefined)
            text = texts[real["rip"]]
            mnemonic = re.sub(r"^((lock|rep\w*|cs|data16) +)*", "", text).split()[0]
            self.step_and_check_accesses(process, line, bytes_named(mnemonic, text, real))
            undefined = undefined_flags(mnemonic, undefined)
        self.check_registers(lines[-1], process.registers(), undefined)
        process.step()
        self.assertFalse(process.is_running)


class Qemu(Lockstep, record_case.Emulated):
    def states(self):
        """The registers before each instruction, from qemu's own run of the program."""
        log = self.folder / "qemu.log"
        version = self.run_tool("qemu-aarch64", "-h", status=None, text=True).stdout
        one = "-one-insn-per-tb" if "one-insn-per-tb" in version else "-singlestep"
        self.assertEqual(self.run_tool("qemu-aarch64", "-cpu", "neoverse-n1", one, "-d",
                                       "cpu,fpu,nochain", "-D", log, self.program).stdout,
                         self.output)
        for text in log.read_text().split(" PC=")[1:]:
            state = {f"{'x' if kind == 'X' else 'v'}{int(number)}": int(value.replace(":", ""), 16)
                     for kind, number, value in re.findall(r"\b([XQ])(\d\d)=(\S+)", text)}
            yield {**state, "pc": int(text[:16], 16),
                   "sp": int(re.search(r"SP=(\w+)", text)[1], 16),
                   "nzcv": re.search(r"PSTATE=\w+ (\S+)", text)[1]}

    def test_every_register_is_qemus_and_the_accesses_make_its_output(self):
        lines = self.start("lockstep_aarch64.S")
        states = list(self.states())
        states = states[[state["pc"] for state in states].index(self.symbols["first"]):]
        self.assertEqual(len(lines), len(states))
        data, memory = self.symbols["data"], bytearray(DATA_SIZE)
        for line, state in zip(lines, states):
            shown = self.registers_before(line)
            self.assertEqual(re.sub("[a-z]", "-", shown["nzcv"]), state.pop("nzcv"), line)
            for name, value in state.items():
                self.assertEqual(hex(int(shown[name], 16)), hex(value), f"{name} before {line}")
            accesses = self.accesses(line) if "svc" not in line else []
            if re.match(r"\S+ \S+ ld", line):
                self.assertIn("R", [way for way, _, _ in accesses], line)
            if re.match(r"\S+ \S+ st", line):
                self.assertNotIn("R", [way for way, _, _ in accesses], line)
            for way, address, value in accesses:
                place = slice(address - data, address - data + len(value))
                if way == "W":
                    memory[place] = value
                elif 0 <= address - data < DATA_SIZE:
                    self.assertEqual(value, memory[place], line)
        self.assertEqual(memory[:len(self.output)], self.output)
