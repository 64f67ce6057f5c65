/* 64-bit Mach-O files, alone or as a slice of a fat file. */
#include "decoder/base/bytes.h"
#include "decoder/symbols/image.h"

enum { HEADER_SIZE = 32, SEGMENT_SIZE = 72, SECTION_SIZE = 80, SYMBOL_SIZE = 16 };
enum { MAX_SECTIONS = 255, MAX_SLICES = 64 };
enum { FILE_OBJECT = 1 };
enum {
    LC_SYMTAB = 0x2,
    LC_DYSYMTAB = 0xb,
    LC_SEGMENT_64 = 0x19,
    LC_FUNCTION_STARTS = 0x26,
    LC_ENCRYPTION_INFO_64 = 0x2c,
};
enum { PROTECTION_EXECUTE = 4, SECTION_STUBS = 8 };
enum { TYPE_EXTERNAL = 0x01, TYPE_IN_SECTION = 0x0e };

#define SECTION_HAS_CODE 0x80000400U

/* The pointers are into the load commands. */
struct macho {
    struct image *image;
    const uint8_t *sections[MAX_SECTIONS];
    unsigned section_count;
    const uint8_t *symtab, *dysymtab, *function_starts;
    uint64_t text_address;
    uint64_t encrypted_start, encrypted_end; /* file offsets */
    struct image_bytes symbols, strings;
};

static void add_code(struct macho *macho, const uint8_t *segment, uint64_t from, uint64_t to)
{
    if (from >= to)
        return;
    struct image_bytes code = image_fetch(macho->image, from, to - from, "code");
    uint64_t address = load_le64(segment + 24) + (from - load_le64(segment + 40));
    catalog_add_code(macho->image->catalog, address, code.bytes, code.size);
}

static void read_segment(struct macho *macho, const uint8_t *segment, uint32_t size)
{
    uint64_t address = load_le64(segment + 24), start = load_le64(segment + 40);
    uint64_t end = start + min_u64(load_le64(segment + 48), ~start);
    uint32_t protection = load_le32(segment + 60);
    if (protection) /* not __PAGEZERO */
        image_cover(macho->image, address, load_le64(segment + 32));
    if (!memcmp(segment + 8, "__TEXT", sizeof "__TEXT"))
        macho->text_address = address;
    if (protection & PROTECTION_EXECUTE) {
        add_code(macho, segment, start, min_u64(end, macho->encrypted_start));
        add_code(macho, segment, max_u64(start, macho->encrypted_end), end);
    }
    uint64_t count = min_u64(load_le32(segment + 64), (size - SEGMENT_SIZE) / SECTION_SIZE);
    for (uint64_t i = 0; i < count && macho->section_count < MAX_SECTIONS; i++)
        macho->sections[macho->section_count++] = segment + SEGMENT_SIZE + i * SECTION_SIZE;
}

static void note_table(struct macho *macho, const uint8_t *command, uint32_t size)
{
    uint32_t kind = load_le32(command);
    if (kind == LC_SYMTAB && size >= 24) {
        macho->symtab = command;
    } else if (kind == LC_DYSYMTAB && size >= 80) {
        macho->dysymtab = command;
    } else if (kind == LC_FUNCTION_STARTS && size >= 16) {
        macho->function_starts = command;
    } else if (kind == LC_ENCRYPTION_INFO_64 && size >= 20 && load_le32(command + 16)) {
        macho->encrypted_start = load_le32(command + 8);
        macho->encrypted_end = macho->encrypted_start + load_le32(command + 12);
        catalog_warn(macho->image->catalog,
                     "the image's code is encrypted, so only its names are used");
    }
}

static void note_segment(struct macho *macho, const uint8_t *command, uint32_t size)
{
    if (load_le32(command) == LC_SEGMENT_64 && size >= SEGMENT_SIZE)
        read_segment(macho, command, size);
}

static void each_command(struct macho *macho, struct image_bytes commands,
                         void (*visit)(struct macho *, const uint8_t *, uint32_t))
{
    for (uint64_t at = 0; commands.size - at >= 8;) {
        uint32_t size = load_le32(commands.bytes + at + 4);
        if (size < 8 || size > commands.size - at) {
            catalog_warn(macho->image->catalog, "the image's load commands are damaged");
            return;
        }
        visit(macho, commands.bytes + at, size);
        at += size;
    }
}

/* Adds the name of symbol `index`, less the underscore that the compiler puts before it. */
static void add_named(struct macho *macho, struct candidate candidate, const char *prefix,
                      uint64_t index)
{
    size_t limit;
    const char *name =
        image_string(macho->strings, load_le32(macho->symbols.bytes + index * SYMBOL_SIZE), &limit);
    bool underscore = limit > 1 && name[0] == '_' && name[1];
    if (limit < 4 || memcmp(name, "ltmp", 4) != 0) /* an assembler's mark for a section */
        catalog_add(macho->image->catalog, candidate, prefix, name + underscore,
                    limit - underscore);
}

static void read_symbols(struct macho *macho)
{
    for (uint64_t i = 0; i < macho->symbols.size / SYMBOL_SIZE; i++) {
        const uint8_t *symbol = macho->symbols.bytes + i * SYMBOL_SIZE;
        unsigned type = symbol[4], section_index = symbol[5] - 1U;
        if ((type & 0xee) != TYPE_IN_SECTION || section_index >= macho->section_count)
            continue;
        const uint8_t *section = macho->sections[section_index];
        struct candidate candidate = { .symbol.address = load_le64(symbol + 8),
                                       .origin = FROM_IMAGE,
                                       .binding =
                                           type & TYPE_EXTERNAL ? BINDING_GLOBAL : BINDING_LOCAL };
        if (load_le32(section + 64) & SECTION_HAS_CODE &&
            candidate.symbol.address - load_le64(section + 32) < load_le64(section + 40))
            add_named(macho, candidate, "", i);
    }
}

static void read_stubs(struct macho *macho, const uint8_t *section)
{
    uint64_t first = load_le32(section + 68), stub_size = load_le32(section + 72);
    uint64_t indirect_count = load_le32(macho->dysymtab + 60);
    if (section[64] != SECTION_STUBS || !stub_size || first >= indirect_count)
        return;
    uint64_t count = min_u64(load_le64(section + 40) / stub_size, indirect_count - first);
    struct image_bytes indexes = image_fetch(
        macho->image, load_le32(macho->dysymtab + 56) + first * 4, count * 4, "table of imports");
    for (uint64_t i = 0; i < indexes.size / 4; i++) {
        uint32_t index = load_le32(indexes.bytes + i * 4);
        struct candidate candidate = { { .address = load_le64(section + 32) + i * stub_size,
                                         .size = stub_size },
                                       .origin = FROM_STUB };
        if (index < macho->symbols.size / SYMBOL_SIZE)
            add_named(macho, candidate, "j_", index);
    }
    free(indexes.bytes);
}

/* Distances in LEB128, from the start of __TEXT, up to one of zero. */
static void read_function_starts(struct macho *macho)
{
    struct image_bytes table =
        image_fetch(macho->image, load_le32(macho->function_starts + 8),
                    load_le32(macho->function_starts + 12), "table of functions");
    uint64_t address = macho->text_address, distance = 0;
    for (uint64_t at = 0, shift = 0; at < table.size && shift < 64; at++) {
        distance |= (uint64_t)(table.bytes[at] & 0x7f) << shift;
        shift += 7;
        if (table.bytes[at] & 0x80)
            continue;
        if (!distance)
            break;
        address += distance;
        catalog_add_start(macho->image->catalog, address);
        distance = shift = 0;
    }
    free(table.bytes);
}

static void read_commands(struct image *image, struct image_bytes commands)
{
    struct macho macho = { .image = image };
    each_command(&macho, commands, note_table);
    each_command(&macho, commands, note_segment);
    if (macho.symtab) {
        macho.symbols =
            image_fetch(image, load_le32(macho.symtab + 8),
                        (uint64_t)load_le32(macho.symtab + 12) * SYMBOL_SIZE, "symbol table");
        macho.strings = image_fetch(image, load_le32(macho.symtab + 16),
                                    load_le32(macho.symtab + 20), "string table");
    }
    read_symbols(&macho);
    for (unsigned i = 0; macho.dysymtab && i < macho.section_count; i++)
        read_stubs(&macho, macho.sections[i]);
    if (macho.function_starts)
        read_function_starts(&macho);
    free(macho.symbols.bytes);
    free(macho.strings.bytes);
}

void macho_read(struct image *image)
{
    struct image_bytes header = image_fetch(image, 0, HEADER_SIZE, "header");
    if (header.size < HEADER_SIZE || load_le32(header.bytes) != 0xfeedfacf) {
        image_refuse(image, "its Mach-O header is damaged or cut short");
    } else if (load_le32(header.bytes + 4) != image->arch->macho_cpu) {
        image_refuse_arch(image);
    } else if (load_le32(header.bytes + 12) == FILE_OBJECT) {
        image_refuse(image, "an object file: give the linked program or library");
    } else {
        struct image_bytes commands =
            image_fetch(image, HEADER_SIZE, load_le32(header.bytes + 20), "list of load commands");
        read_commands(image, commands);
        free(commands.bytes);
    }
    free(header.bytes);
}

static uint64_t load_big(const uint8_t *at, unsigned size)
{
    uint64_t value = 0;
    while (size--)
        value = value << 8 | *at++;
    return value;
}

void macho_read_fat(struct image *image)
{
    struct image_bytes table =
        image_fetch(image, 0, min_u64(image->size, 8 + MAX_SLICES * 32), "header");
    unsigned width = table.size >= 8 && table.bytes[3] == 0xbf ? 8 : 4, step = 8 + 3 * width;
    uint64_t count =
        table.size < 8 ? 0 : min_u64(load_big(table.bytes + 4, 4), (table.size - 8) / step);
    const uint8_t *chosen = NULL;
    for (uint64_t i = 0; i < count; i++) {
        const uint8_t *slice = table.bytes + 8 + i * step;
        if (load_big(slice, 4) != image->arch->macho_cpu)
            continue;
        if (chosen)
            catalog_warn(image->catalog,
                         "the image has several %s slices and the most basic was taken: if "
                         "another ran, extract it with lipo -thin",
                         image->arch->name);
        /* The subtype, less its feature bits: arm64 comes before arm64e. */
        if (!chosen || load_big(slice + 5, 3) < load_big(chosen + 5, 3))
            chosen = slice;
    }
    if (chosen) {
        image->start = min_u64(load_big(chosen + 8, width), image->size);
        image->size = min_u64(load_big(chosen + 8 + width, width), image->size - image->start);
        image->fetched = 0;
        macho_read(image);
    } else {
        image_refuse_arch(image);
    }
    free(table.bytes);
}
