"""Runs an x86-64 program on the real processor, an instruction at a time, with ptrace."""
import ctypes
import os
import struct
import subprocess

TRACE_ME, SINGLE_STEP, GET_REGISTER_SET = 0, 9, 0x4204
GENERAL_SET, EXTENDED_SET = 1, 0x202
GENERAL = ("r15 r14 r13 r12 rbp rbx r11 r10 r9 r8 rax rcx rdx rsi rdi orig_rax rip cs eflags "
           "rsp").split()
XMM_OFFSET, UPPER_HALF_OFFSET = 160, 576

libc = ctypes.CDLL(None, use_errno=True)
libc.ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]


class Process:
    def __init__(self, program):
        self.popen = subprocess.Popen([program], stdout=subprocess.DEVNULL,
                                      preexec_fn=lambda: libc.ptrace(TRACE_ME, 0, None, None))
        self.pid = self.popen.pid
        self.is_running = os.WIFSTOPPED(os.waitpid(self.pid, 0)[1])

    def close(self):
        self.popen.kill()
        self.popen.wait()

    def step(self):
        libc.ptrace(SINGLE_STEP, self.pid, None, None)
        self.is_running = os.WIFSTOPPED(os.waitpid(self.pid, 0)[1])

    def register_set(self, kind):
        buffer = ctypes.create_string_buffer(1024)
        vector = (ctypes.c_size_t * 2)(ctypes.addressof(buffer), len(buffer))
        if libc.ptrace(GET_REGISTER_SET, self.pid, kind, ctypes.addressof(vector)):
            raise OSError(ctypes.get_errno(), "ptrace")
        return buffer.raw

    def registers(self):
        found = dict(zip(GENERAL, struct.unpack_from("<20Q", self.register_set(GENERAL_SET))))
        del found["orig_rax"], found["cs"]
        extended = self.register_set(EXTENDED_SET)
        for n in range(16):
            low, high = (int.from_bytes(extended[at + 16 * n:][:16], "little")
                         for at in (XMM_OFFSET, UPPER_HALF_OFFSET))
            found[f"v{n}"], found[f"ymm{n}"] = low, high << 128 | low
        return found

    def read(self, address, size):
        with open(f"/proc/{self.pid}/mem", "rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, address)
