#include "decoder/arch/arch.h"

#include <string.h>

#include "decoder/arch/aarch64/aarch64.h"
#include "decoder/arch/arm/arm.h"
#include "decoder/arch/operations.h"
#include "decoder/arch/x86_64/x86_64.h"
#include "decoder/base/bytes.h"

static const struct arch *const architectures[] = { &aarch64_arch, &x86_64_arch, &arm_arch };

const struct arch *arch_at(unsigned index)
{
    return index < COUNT_OF(architectures) ? architectures[index] : NULL;
}

const struct arch *arch_find(uint32_t id)
{
    unsigned index = 0;
    while (arch_at(index) && arch_at(index)->id != id)
        index++;
    return arch_at(index);
}

const char *vector_name(unsigned slot)
{
    static const char *const names[] = { NAMES_TO_30("v"), "v31" };
    return names[slot - VECTOR_SLOT];
}

const char *arch_register_name(const struct arch *arch, unsigned slot, enum part part)
{
    bool exists = slot < arch->register_count || slot - VECTOR_SLOT < arch->vector_count;
    return exists ? arch->operations->register_name(slot, part) : "?";
}

const char *arch_wide_vector_name(const struct arch *arch, unsigned number)
{
    return number < arch->upper_half_count ? arch->operations->wide_vector_names[number] : "?";
}

unsigned register_number(const char *digits, unsigned count)
{
    unsigned number = 0;
    if (!digits[0] || (digits[0] == '0' && digits[1]))
        return NO_SLOT;
    for (; *digits; digits++) {
        if (*digits < '0' || *digits > '9')
            return NO_SLOT;
        number = number * 10 + (*digits - '0');
    }
    return number < count ? number : NO_SLOT;
}

struct named_register arch_find_register(const struct arch *arch, const char *name)
{
    char lower[REGISTER_NAME_SIZE] = { 0 };
    size_t length = strnlen(name, sizeof lower);
    if (!length || length == sizeof lower)
        return no_register();
    for (size_t i = 0; i < length; i++)
        lower[i] = name[i] >= 'A' && name[i] <= 'Z' ? name[i] - 'A' + 'a' : name[i];
    return arch->operations->find_register(lower);
}

unsigned arch_register_slot(const struct arch *arch, const char *name, enum part *part)
{
    struct named_register named = arch_find_register(arch, name);
    if (part)
        *part = named.part;
    return named.slot;
}
