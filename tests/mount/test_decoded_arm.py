"""calls/decoded.txt on 32-bit ARM, where a 64-bit argument takes an even pair of registers."""
import harness

MOVE, SVC, NOP = 0xe3a00000, 0xef000000, 0xe1a00000
PREAD64, PWRITE64 = 180, 181


def system_call_log(number, arguments):
    """A Tarmac log that sets the registers, makes the call and gets 0."""
    steps = [(MOVE | register << 12 | value, register, value)
             for register, value in [*enumerate(arguments), (7, number)]]
    steps += [(SVC, 0, 0), (NOP, 0, 0)]
    return "".join(f"{i} clk IT ({i}) {0x8000 + 4 * i:08x} {opcode:08x} A usr : NOP\n"
                   f"{i} clk R r{register} {value:08x}\n"
                   for i, (opcode, register, value) in enumerate(steps))


class Pairs(harness.Case):
    def test_an_offset_skips_r3_and_takes_r4_and_r5(self):
        for name, number in (("pread64", PREAD64), ("pwrite64", PWRITE64)):
            log = self.folder / f"{name}.log"
            log.write_text(system_call_log(number, [3, 0, 0, 99, 5, 1]))
            printed = self.qbdtfs("--cat", log, "calls/decoded.txt").stdout.decode()
            self.assertEqual(printed, f"7 0x801c {name}(3, NULL, 0, {1 << 32 | 5}) = 0\n")
