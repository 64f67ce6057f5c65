/* The ABIs that abi.c lists. */
#pragma once

#include "decoder/abi/abi.h"

extern const struct abi linux_aarch64_abi, linux_x86_64_abi, linux_arm_abi, darwin_aarch64_abi,
    darwin_x86_64_abi;

/* What Linux and Darwin share on each architecture, as initializers of a `struct abi`. */

#define AAPCS64                                                                                    \
    .arch = &aarch64_arch, .pointer_size = 8, .argument_count = 8,                                 \
    .arguments = { 0, 1, 2, 3, 4, 5, 6, 7 }, .real_argument_count = 8, .result = 0,                \
    .second_result = 1, .preserved = 0x7ffULL << 19 | 1ULL << 31 /* x19 to x29, sp */,             \
    .preserved_vectors = 0xff00, .preserved_vector_size = 8, .veneer_registers = 3 << 16

#define SYSTEM_V_X86_64                                                                            \
    .arch = &x86_64_arch, .pointer_size = 8, .red_zone = 128, .call_push = 8, .argument_count = 6, \
    .arguments = { 5, 4, 3, 2, 6, 7 } /* rdi rsi rdx rcx r8 r9 */, .real_argument_count = 8,       \
    .result = 0, .second_result = 3, .passes_result_address = true,                                \
    .va_list_layout = VA_LIST_SYSTEM_V, .preserved = 1 << 1 | 0x3f << 10 /* rbx, r12 to rsp */,    \
    .syscalls.number = 0, .syscalls.arguments = { 5, 4, 3, 8, 6, 7 } /* r10 in place of rcx */
