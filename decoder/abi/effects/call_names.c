/* Finds a row of the call table from any of the names under which its function is known. */
#include "decoder/abi/effects/call_table.h"
#include "decoder/base/bytes.h"

enum { LONGEST_NAME = 63 };

/* glibc, bionic, Darwin and the ARM run-time ABI put these before a function's own name. */
static const char *const prefixes[] = { "GI_",     "IO_",       "libc_",    "isoc99_",
                                        "isoc23_", "platform_", "JNIEnv->", "JNIEnv::" };

/* The words that begin the suffix of one implementation among several, as in `strlen_sse2`. */
static const char *const variants[] = {
    "a15",     "a5",     "a64fx", "a7",       "a9",       "aarch64", "advsimd", "arm",   "asimd",
    "avx",     "denver", "emag",  "erms",     "evex",     "falkor",  "generic", "krait", "kryo",
    "kunpeng", "mops",   "mte",   "neon",     "nocancel", "nosimd",  "opt",     "oryon", "simd",
    "ssse3",   "sse",    "sve",   "thunderx", "unlocked", "vfp",     "zva64",
};

static const struct alias {
    const char *name, *same_as;
} aliases[] = {
    { "ZdaPv", "operator delete" },
    { "ZdlPv", "operator delete" },
    { "ZdlPvj", "operator delete" },
    { "ZdlPvm", "operator delete" },
    { "Znaj", "operator new" },
    { "Znam", "operator new" },
    { "Znwj", "operator new" },
    { "Znwm", "operator new" },
    { "aeabi_memclr", "bzero" },
    { "aeabi_memclr4", "bzero" },
    { "aeabi_memclr8", "bzero" },
    { "aeabi_memcpy4", "aeabi_memcpy" },
    { "aeabi_memcpy8", "aeabi_memcpy" },
    { "aeabi_memmove", "aeabi_memcpy" },
    { "aeabi_memmove4", "aeabi_memcpy" },
    { "aeabi_memmove8", "aeabi_memcpy" },
    { "aeabi_memset4", "aeabi_memset" },
    { "aeabi_memset8", "aeabi_memset" },
    { "cfree", "free" },
    { "fopen64", "fopen" },
    { "index", "strchr" },
    { "mmap2", "mmap" },
    { "mmap64", "mmap" },
    { "open64", "open" },
    { "open_2", "open" },
    { "openat64", "openat" },
    { "openat_2", "openat" },
    { "operator delete(void*)", "operator delete" },
    { "operator delete(void*, unsigned long)", "operator delete" },
    { "operator delete[](void*)", "operator delete" },
    { "operator new(unsigned int)", "operator new" },
    { "operator new(unsigned long)", "operator new" },
    { "operator new[](unsigned int)", "operator new" },
    { "operator new[](unsigned long)", "operator new" },
    { "rindex", "strrchr" },
    { "strncpy_chk2", "strncpy" },
};

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static const char *without_prefixes(const char *name)
{
    name += strspn(name, "_");
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (starts_with(name, prefixes[i])) {
            name += strlen(prefixes[i]);
            name += strspn(name, "_");
        }
    }
    return name;
}

static void cut_variant(char *name)
{
    for (char *at = name; (at = strchr(at, '_')); at++) {
        for (size_t i = 0; i < COUNT_OF(variants); i++) {
            if (starts_with(at + 1, variants[i])) {
                *at = 0;
                return;
            }
        }
    }
}

/* Most fortified functions take their plain form's arguments, and then the buffer's size. */
static bool cut_fortification(char *name)
{
    static const char *const families[] = { "mem", "st", "read", "pread", "recv_", "explicit_" };
    size_t length = strlen(name);
    if (length < 4 || strcmp(name + length - 4, "_chk") != 0)
        return false;
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        if (starts_with(name, families[i])) {
            name[length - 4] = 0;
            return true;
        }
    }
    return false;
}

const struct call_spec *call_table_lookup(const char *name)
{
    const struct call_spec *spec = call_table_find(name);
    if (spec)
        return spec;
    name = without_prefixes(name);
    size_t length = strcspn(name, "@$");
    char plain[LONGEST_NAME + 1];
    if (length > LONGEST_NAME)
        return NULL;
    memcpy(plain, name, length);
    plain[length] = 0;
    if ((spec = call_table_find(plain)))
        return spec;
    cut_variant(plain);
    for (size_t i = 0; i < COUNT_OF(aliases); i++)
        if (strcmp(plain, aliases[i].name) == 0)
            return call_table_find(aliases[i].same_as);
    spec = call_table_find(plain);
    return spec || !cut_fortification(plain) ? spec : call_table_find(plain);
}
