#include "decoder/abi/abi.h"

#include "decoder/abi/systems/systems.h"
#include "decoder/base/bytes.h"

static const struct abi *const abis[] = { &linux_aarch64_abi, &linux_x86_64_abi, &linux_arm_abi,
                                          &darwin_aarch64_abi, &darwin_x86_64_abi };

const struct abi *abi_find(const struct arch *arch, enum abi_system system)
{
    const struct abi *found = NULL;
    for (size_t i = 0; i < COUNT_OF(abis); i++)
        if (abis[i]->arch == arch && (!found || abis[i]->system == system))
            found = abis[i];
    return found;
}
