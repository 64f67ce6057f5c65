// The start of lockstep.c, and the instructions that a compiler seldom picks.
    .arch armv8-a+crypto+crc+lse
    .globl _start, first, by_hand
_start:
    ldr x0, =data + 4480
    mov sp, x0
    .irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30
    mov x\n, 0
    .endr
    cmp x0, x0
first:
    bl compiled
    mov x8, 64
    mov x0, 1
    ldr x1, =data
    mov x2, 1024
    svc 0
    mov x8, 93
    mov x0, 0
    svc 0

by_hand:
    ldr x9, =data
    ldp x0, x1, [x9]
    ldrsb w2, [x9, 17]
    ldr xzr, [x9, 24]
    adds x0, x0, x1
    adcs w2, w2, w1
    ccmp x0, x1, 5, ne
    csinc x3, x0, x1, lt
    mrs x4, nzcv
    crc32x w5, w2, x3
    stp w3, w5, [x9, 32]!
    sturh w5, [x9, -3]
1:  ldaxr x0, [x9]
    add x0, x0, 1
    stlxr w1, x0, [x9]
    cbnz w1, 1b
    stxr w1, x3, [x9]
    ldadd x3, x4, [x9]
    ldr x4, [x9]
    cas x4, x5, [x9]
    cas x4, x3, [x9]
    ld1 {v1.16b, v2.16b}, [x9], 32
    ld4 {v4.8b, v5.8b, v6.8b, v7.8b}, [x9]
    ld1r {v3.4s}, [x9]
    ldr s20, [x9, 4]
    ldr h21, [x9, 6]
    aese v1.16b, v2.16b
    pmull v31.1q, v1.1d, v2.1d
    tbl v2.16b, {v4.16b, v5.16b}, v1.16b
    mov v31.s[3], w5
    stp q1, q31, [x9, 64]
    st1 {v2.b}[5], [x9]
    str d31, [x9, 8]
    ret

    .section .note.GNU-stack, "", %progbits
