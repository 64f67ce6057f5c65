#include "decoder/arch/arch.h"

#include <stdbool.h>
#include <string.h>

#include "decoder/base/bytes.h"

#define TEN(prefix)                                                                                \
    prefix "0", prefix "1", prefix "2", prefix "3", prefix "4", prefix "5", prefix "6",            \
        prefix "7", prefix "8", prefix "9"
#define NUMBERED(letter) TEN(letter), TEN(letter "1"), TEN(letter "2"), letter "30"

enum { NAME_MAX_LENGTH = 7 };

static const struct arch aarch64 = {
    .id = ARCH_AARCH64,
    .name = "aarch64",
    .register_count = 34,
    .sp = 31,
    .flags = 32,
    .pc = 33,
    .link = 30,
    .result = 0,
    .argument_count = 8,
    .arguments = { 0, 1, 2, 3, 4, 5, 6, 7 },
    .preserved = 0x7ffULL << 19 | 1ULL << 31, /* x19 to x29, sp */
};

static const struct arch x86_64 = {
    .id = ARCH_X86_64,
    .name = "x86_64",
    .register_count = 18,
    .sp = 15,
    .flags = 17,
    .pc = 16,
    .link = NO_SLOT,
    .result = 0,
    .argument_count = 6,
    .arguments = { 5, 4, 3, 2, 6, 7 },
    .preserved = 1 << 1 | 0x3f << 10, /* rbx, r12 to r15, rbp, rsp */
};

static const char *const vector_names[] = { NUMBERED("v"), "v31" };
static const char *const x_names[] = { NUMBERED("x"), "sp", "nzcv", "pc" };
static const char *const w_names[] = { NUMBERED("w"), "sp", "nzcv", "pc" };

static const char x86_names[][PART_HIGH_8 + 1][NAME_MAX_LENGTH + 1] = {
    { "rax", "eax", "ax", "al", "ah" },
    { "rbx", "ebx", "bx", "bl", "bh" },
    { "rcx", "ecx", "cx", "cl", "ch" },
    { "rdx", "edx", "dx", "dl", "dh" },
    { "rsi", "esi", "si", "sil" },
    { "rdi", "edi", "di", "dil" },
    { "r8", "r8d", "r8w", "r8b" },
    { "r9", "r9d", "r9w", "r9b" },
    { "r10", "r10d", "r10w", "r10b" },
    { "r11", "r11d", "r11w", "r11b" },
    { "r12", "r12d", "r12w", "r12b" },
    { "r13", "r13d", "r13w", "r13b" },
    { "r14", "r14d", "r14w", "r14b" },
    { "r15", "r15d", "r15w", "r15b" },
    { "rbp", "ebp", "bp", "bpl" },
    { "rsp", "esp", "sp", "spl" },
    { "rip" },
    { "eflags" },
};

const struct arch *arch_find(uint32_t id)
{
    return id == ARCH_AARCH64 ? &aarch64 : id == ARCH_X86_64 ? &x86_64 : NULL;
}

const char *arch_register_name(const struct arch *arch, unsigned slot, enum part part)
{
    if (slot - VECTOR_SLOT < VECTOR_COUNT)
        return vector_names[slot - VECTOR_SLOT];
    if (slot >= arch->register_count)
        return "?";
    if (arch->id == ARCH_AARCH64)
        return (part == PART_32 ? w_names : x_names)[slot];
    return x86_names[slot][x86_names[slot][part][0] ? part : PART_64];
}

/* The slot `first` + n, if `digits` is a number n below `count` with no leading zero. */
static unsigned numbered_slot(const char *digits, unsigned first, unsigned count)
{
    unsigned number = 0;
    if (!digits[0] || (digits[0] == '0' && digits[1]))
        return NO_SLOT;
    for (; *digits; digits++) {
        if (*digits < '0' || *digits > '9')
            return NO_SLOT;
        number = number * 10 + (*digits - '0');
    }
    return number < count ? first + number : NO_SLOT;
}

static unsigned aarch64_slot(const char *name, enum part *part)
{
    static const struct {
        const char *name;
        uint8_t slot;
    } others[] = { { "fp", 29 },  { "lr", 30 },   { "sp", 31 },
                   { "wsp", 31 }, { "nzcv", 32 }, { "pc", 33 } };

    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (name[0] == others[i].name[0] && !strcmp(name, others[i].name))
            return others[i].slot;
    if (name[0] == 'w')
        *part = PART_32;
    if (name[0] == 'w' || name[0] == 'x')
        return numbered_slot(name + 1, 0, 31);
    return strchr("vqdshbz", name[0]) ? numbered_slot(name + 1, VECTOR_SLOT, VECTOR_COUNT)
                                      : NO_SLOT;
}

/* `name` is padded with zeros, as the table's names are. */
static unsigned x86_slot(const char name[NAME_MAX_LENGTH + 1], enum part *part)
{
    if (name[0] == 'v')
        return numbered_slot(name + 1, VECTOR_SLOT, VECTOR_COUNT);
    if (strchr("xyz", name[0]) && name[1] == 'm' && name[2] == 'm')
        return numbered_slot(name + 3, VECTOR_SLOT, VECTOR_COUNT);
    for (unsigned slot = 0; slot < COUNT_OF(x86_names); slot++)
        for (enum part each = PART_64; each <= PART_HIGH_8; each++)
            if (!memcmp(name, x86_names[slot][each], NAME_MAX_LENGTH + 1)) {
                *part = each;
                return slot;
            }
    return strcmp(name, "rflags") ? NO_SLOT : x86_64.flags;
}

unsigned arch_register_slot(const struct arch *arch, const char *name, enum part *part)
{
    char lower[NAME_MAX_LENGTH + 1] = { 0 };
    size_t length = strnlen(name, sizeof lower);
    enum part unwanted;
    if (!part)
        part = &unwanted;
    *part = PART_64;
    if (!length || length > NAME_MAX_LENGTH)
        return NO_SLOT;
    for (size_t i = 0; i < length; i++)
        lower[i] = name[i] >= 'A' && name[i] <= 'Z' ? name[i] - 'A' + 'a' : name[i];
    return arch->id == ARCH_AARCH64 ? aarch64_slot(lower, part) : x86_slot(lower, part);
}
