// The start of lockstep.c, and the instructions that a compiler seldom picks.
    .intel_syntax noprefix
    .globl _start, first, by_hand
_start:
    lea rsp, [data + 4480]
    .irp r, eax, ebx, ecx, edx, esi, edi, ebp, r8d, r9d, r10d, r11d, r12d, r13d, r14d, r15d
    xor \r, \r
    .endr
    vzeroall
    cmp eax, eax
first:
    call compiled
    mov eax, 1
    mov edi, 1
    lea rsi, [data]
    mov edx, 1024
    syscall
    mov eax, 60
    xor edi, edi
    syscall

by_hand:
    push rbx
    lea rbx, [data]
    // Parts of registers, and loads whose value is not needed.
    mov rax, [rbx]
    mov ah, [rbx + 9]
    movsx cx, byte ptr [rbx + 10]
    xchg al, ch
    and dword ptr [rbx + 16], 0
    or qword ptr [rbx + 24], -1
    test byte ptr [rbx + 3], 0
    cmovne rdx, [rbx + 32]
    push qword ptr [rbx + 40]
    pop qword ptr [rbx + 48]
    // Flags.
    add rax, rdx
    adc ecx, [rbx + 4]
    sbb dl, 0x7f
    inc word ptr [rbx + 6]
    neg rax
    lahf
    rcl rax, 1
    ror ecx, 5
    shld rax, rdx, 9
    seto dl
    cmc
    sahf
    mul qword ptr [rbx + 56]
    bsr rsi, rax
    popcnt rdi, rdx
    bt rax, rsi
    btc rdx, rsi
    bts qword ptr [rbx + 64], 3
    bswap rax
    crc32 rdi, qword ptr [rbx + 72]
    // Atomics.
    lock add [rbx + 80], rax
    lock xadd [rbx + 88], ecx
    xchg [rbx + 96], rdx
    mov rax, [rbx + 104]
    lock cmpxchg [rbx + 104], rdx
    lock cmpxchg [rbx + 104], rsi
    mov rax, [rbx + 112]
    mov rdx, [rbx + 120]
    lock cmpxchg16b [rbx + 112]
    // Repeated string instructions: forwards, backwards, not at all, and until a difference.
    mov rsi, rbx
    lea rdi, [rbx + 512]
    mov ecx, 5
    rep movsb
    std
    mov ecx, 2
    add rdi, 64
    rep stosq
    cld
    rep stosd
    mov rsi, rbx
    lea rdi, [rbx + 512]
    mov ecx, 9
    repe cmpsb
    mov ecx, 3
1:  lodsw
    loop 1b
    // Vectors.
    vmovdqu ymm1, [rbx]
    vpaddd ymm2, ymm1, [rbx + 32]
    paddb xmm2, [rbx + 64]
    vpermq ymm3, ymm2, 0x1b
    vmovdqu [rbx + 600], ymm3
    vpxor xmm3, xmm3, xmm1
    vinserti128 ymm4, ymm3, [rbx + 128], 1
    aesenc xmm4, [rbx + 144]
    pclmulqdq xmm4, xmm1, 0x10
    movhps xmm5, [rbx + 160]
    movss xmm6, [rbx + 168]
    pinsrw xmm6, [rbx + 172], 3
    pextrb [rbx + 640], xmm4, 7
    vpbroadcastb ymm7, [rbx + 176]
    vpmovmskb eax, ymm2
    pcmpistri xmm1, [rbx + 192], 0x18
    vpmaskmovd ymm8, ymm1, [rbx + 224]
    vpmaskmovd [rbx + 672], ymm2, ymm8
    vpsrld ymm9, ymm1, 26
    vpcmpeqd ymm10, ymm10, ymm10
    vpgatherdd ymm11, [rbx + ymm9 * 4], ymm10
    // Memory that Valgrind's helpers read and write.
    fild dword ptr [rbx + 8]
    fstp tbyte ptr [rbx + 720]
    fld tbyte ptr [rbx + 720]
    fstp qword ptr [rbx + 736]
    mov dword ptr [rbx + 744], 0x1f80
    ldmxcsr [rbx + 744]
    stmxcsr [rbx + 748]
    vzeroupper
    pop rbx
    ret

    .section .note.GNU-stack, "", @progbits
