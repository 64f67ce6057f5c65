#include "decoder/qbdt/header.h"

#include <inttypes.h>

#include "decoder/base/bytes.h"

enum { OLDEST_VERSION = 4, NEWEST_VERSION = 9 };

#define AN_EXECUTABLE "executable: name its trace here, and give this file as -o image=FILE"

static const struct lookalike {
    const char *magic;
    size_t size;
    const char *advice;
} lookalikes[] = {
    { "\x1f\x8b", 2, "a gzip file: unpack it with gunzip first" },
    { "\x28\xb5\x2f\xfd", 4, "a zstd file: unpack it with zstd -d first" },
    { "\xfd\x37zXZ", 5, "an xz file: unpack it with unxz first" },
    { "BZh", 3, "a bzip2 file: unpack it with bunzip2 first" },
    { "PK\3\4", 4, "a zip archive: take the trace out with unzip first" },
    { "7z\xbc\xaf", 4, "a 7z archive: take the trace out first" },
    { "\177ELF", 4, "an ELF " AN_EXECUTABLE },
    { "\xcf\xfa\xed\xfe", 4, "a Mach-O " AN_EXECUTABLE },
    { "\xca\xfe\xba\xbe", 4, "a fat Mach-O " AN_EXECUTABLE },
    { "MZ", 2, "a Windows executable: name a recorded trace instead" },
    { "\xc1\x1f\xfc\xc1", 4, "a CTF stream: name the folder that holds it and its metadata" },
    { "\xc1\xfc\x1f\xc1", 4, "a CTF stream: name the folder that holds it and its metadata" },
};

static bool check_magic(const uint8_t *bytes, size_t size, struct error *error)
{
    if (!size)
        return fail(error, "the file is empty: the recorder wrote nothing");
    if (memcmp(bytes, "TDBQ", min_u64(size, 4)) == 0)
        return size == HEADER_SIZE ||
               fail(error, "the header is cut short: %zu of its %d bytes", size, HEADER_SIZE);
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++)
        if (size >= lookalikes[i].size && !memcmp(bytes, lookalikes[i].magic, lookalikes[i].size))
            return fail(error, "not a QBDT trace, but %s", lookalikes[i].advice);
    return fail(error, "not a QBDT trace: the magic number is wrong (a trace starts with TDBQ)");
}

static bool check_fields(const struct header *header, uint32_t arch, struct error *error)
{
    if (header->version < OLDEST_VERSION || header->version > NEWEST_VERSION)
        return fail(error, "QBDT version %" PRIu32 " is not supported: only %d to %d are",
                    header->version, OLDEST_VERSION, NEWEST_VERSION);
    if (header->flags >> HEADER_FLAG_COUNT)
        return fail(error, "unknown header flag 0x%" PRIx64 ", which may change every record",
                    header->flags >> HEADER_FLAG_COUNT << HEADER_FLAG_COUNT);
    if ((header->flags & HAS_ONE_FRAME) && (header->flags & HAS_BLOCKS))
        return fail(error, "the header's flags claim both single-frame and block compression");
    if (!header->arch)
        return fail(error, "unknown architecture %" PRIu32 ": 1 is AArch64 and 2 is x86-64", arch);
    unsigned least = header->arch->register_count;
    unsigned most = least + header->arch->optional_registers;
    if (header->register_count < least || header->register_count > most)
        return fail(error, "a register count of %" PRIu32 " is wrong for %s, which has %u",
                    header->register_count, header->arch->name, least);
    return true;
}

static enum target_os guess_os(const char *module)
{
    static const struct {
        const char *sign;
        enum target_os os;
    } signs[] = {
        { ".app/", OS_IOS },
        { ".framework/", OS_IOS },
        { ".dylib", OS_IOS },
        { "/private/var/", OS_IOS },
        { "/data/app/", OS_ANDROID },
        { "/data/data/", OS_ANDROID },
        { "/data/local/", OS_ANDROID },
        { "/data/user/", OS_ANDROID },
        { "/system/", OS_ANDROID },
        { "/apex/", OS_ANDROID },
        { "/vendor/", OS_ANDROID },
        { ".apk", OS_ANDROID },
        { "-linux-gnu/", OS_LINUX },
        { "/home/", OS_LINUX },
    };
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(module, signs[i].sign))
            return signs[i].os;
    return OS_UNKNOWN;
}

bool header_read(struct header *header, const struct file *file, struct error *error)
{
    uint8_t bytes[HEADER_SIZE];
    size_t size = min_u64(file->size, HEADER_SIZE);
    if (!file_read(file, 0, bytes, size, error) || !check_magic(bytes, size, error))
        return false;
    *header = (struct header){
        .version = load_le32(bytes + 0x04),
        .arch = arch_find(load_le32(bytes + 0x08)),
        .register_count = load_le32(bytes + 0x0c),
        .module_base = load_le64(bytes + 0x10),
        .module_slide = load_le64(bytes + 0x18),
        .trace_start = load_le64(bytes + 0x20),
        .trace_end = load_le64(bytes + 0x28),
        .flags = load_le64(bytes + 0x30),
    };
    memcpy(header->module, bytes + 0x38, MODULE_NAME_MAX);
    uint32_t os = load_le32(bytes + 0x138);
    header->os_guessed = os == OS_UNKNOWN || os > OS_LINUX;
    header->os = header->os_guessed ? guess_os(header->module) : (enum target_os)os;
    return check_fields(header, load_le32(bytes + 0x08), error);
}
