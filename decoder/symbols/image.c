#include "decoder/symbols/image.h"

#include "decoder/base/bytes.h"

enum { MAX_PASSES = 4, MAX_FETCHED_GIB = 4 };

struct image_bytes image_fetch(struct image *image, uint64_t offset, uint64_t size,
                               const char *what)
{
    struct catalog *catalog = image->catalog;
    struct image_bytes part = { .size = offset < image->size ? min_u64(size, image->size - offset)
                                                             : 0 };
    if (part.size < size)
        catalog_warn(catalog, "the image ends before its %s does", what);
    if (catalog->failed || !part.size)
        return (struct image_bytes){ 0 };

    image->fetched += part.size;
    if (image->fetched > (uint64_t)MAX_FETCHED_GIB << 30)
        catalog_check(catalog, fail_limit(catalog->error,
                                          "its code and tables are larger than the limit of %d GiB",
                                          MAX_FETCHED_GIB));
    else if (image->fetched / MAX_PASSES > image->size)
        catalog_check(catalog, fail(catalog->error, "damaged: its tables overlap many times"));
    else if (!(part.bytes = malloc(part.size))) /* NOLINT(bugprone-assignment-in-if-condition) */
        catalog_check(catalog, fail_memory(catalog->error));
    else if (image->file)
        catalog_check(catalog, file_read(image->file, image->start + offset, part.bytes, part.size,
                                         catalog->error));
    else
        memcpy(part.bytes, image->memory + image->start + offset, part.size);
    if (!catalog->failed)
        return part;
    free(part.bytes);
    return (struct image_bytes){ 0 };
}

void image_cover(struct image *image, uint64_t address, uint64_t size)
{
    struct catalog *catalog = image->catalog;
    if (!size)
        return;
    catalog->image_start = catalog->image_end ? min_u64(catalog->image_start, address) : address;
    catalog->image_end = max_u64(catalog->image_end, address + min_u64(size, ~address));
}

void image_refuse(struct image *image, const char *what_it_is)
{
    if (!image->catalog->failed)
        catalog_check(image->catalog, fail(image->catalog->error, "%s", what_it_is));
}

void image_refuse_arch(struct image *image)
{
    if (!image->catalog->failed)
        catalog_check(image->catalog,
                      fail(image->catalog->error, "it holds no %s code, which is what was traced",
                           image->arch->name));
}

const char *image_string(struct image_bytes strings, uint64_t offset, size_t *limit)
{
    *limit = offset < strings.size ? min_u64(strings.size - offset, SYMBOL_NAME_MAX) : 0;
    return *limit ? (const char *)strings.bytes + offset : "";
}

void image_read(struct image *image)
{
    struct image_bytes start = image_fetch(image, 0, min_u64(image->size, 4), "header");
    uint32_t magic = start.size == 4 ? be32toh(htole32(load_le32(start.bytes))) : 0;
    free(start.bytes);
    if (magic == 0x7f454c46)
        elf_read(image);
    else if (magic == 0xcffaedfe)
        macho_read(image);
    else if (magic == 0xcafebabe || magic == 0xcafebabf)
        macho_read_fat(image);
    else if (magic == 0xcefaedfe)
        image_refuse(image, "a 32-bit Mach-O file: give a list of its functions with -o symbols=");
    else if (magic == 0x504b0304)
        image_refuse(image, "a zip archive (APK, IPA): unpack it and give the executable inside");
    else if (magic >> 16 == 0x4d5a)
        image_refuse(image, "a Windows executable: give a list of its functions with -o symbols=");
    else
        image_refuse(image, "neither ELF nor Mach-O (a list of names goes with -o symbols=)");
}
