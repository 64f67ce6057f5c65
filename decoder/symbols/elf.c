/*
 * 64-bit little-endian ELF files. Packers strip or forge section headers, so whatever the loader
 * needs is taken from the segments; the sections add the full symbol table.
 */
#include <elf.h>

#include "decoder/base/bytes.h"
#include "decoder/base/map.h"
#include "decoder/symbols/image.h"
#include "decoder/symbols/plt.h"

/* A field of the record of `type` that starts at `at`. */
#define FIELD(at, type, field) load_sized((at) + offsetof(type, field), sizeof((type *)0)->field)
#define HEADER(at, field) FIELD(at, Elf64_Ehdr, field)
#define SEGMENT(at, field) FIELD(at, Elf64_Phdr, field)
#define SECTION(at, field) FIELD(at, Elf64_Shdr, field)
#define SYMBOL(at, field) FIELD(at, Elf64_Sym, field)
#define foreach(at, piece, type)                                                                   \
    for (const uint8_t *at = (piece).bytes; /* NOLINT(bugprone-macro-parentheses) */               \
         (at) && (size_t)((piece).bytes + (piece).size - (at)) >= sizeof(type);                    \
         (at) += sizeof(type))

struct table {
    struct piece symbols, strings;
};

struct elf {
    struct image *image;
    struct piece segments, sections, dynamic;
    struct table imports;  /* the dynamic symbols */
    struct map slots;      /* the address of a pointer to an import: its symbol's index */
    struct map resolved;   /* the address of a pointer to an ifunc: its resolver's address */
    struct map data_slots; /* as `slots`, for pointers that other code than stubs may use */
};

static uint64_t load_sized(const uint8_t *at, size_t size)
{
    return size == 8 ? load_le64(at) : size == 4 ? load_le32(at) : size == 2 ? load_le16(at) : *at;
}

static const uint8_t *section_at(const struct elf *elf, uint64_t index)
{
    return index < elf->sections.size / sizeof(Elf64_Shdr)
               ? elf->sections.bytes + index * sizeof(Elf64_Shdr)
               : NULL;
}

static struct piece fetch_section(struct elf *elf, const uint8_t *section, const char *what)
{
    if (!section || SECTION(section, sh_type) == SHT_NOBITS)
        return (struct piece){ 0 };
    return image_fetch(elf->image, SECTION(section, sh_offset), SECTION(section, sh_size), what);
}

static struct piece fetch_segment(struct elf *elf, const uint8_t *segment, const char *what)
{
    return image_fetch(elf->image, SEGMENT(segment, p_offset), SEGMENT(segment, p_filesz), what);
}

/* Up to `size` bytes of what is loaded at `address`, which is 0 for a table that is absent. */
static struct piece fetch_loaded(struct elf *elf, uint64_t address, uint64_t size, const char *what)
{
    foreach (segment, elf->segments, Elf64_Phdr) {
        uint64_t into = address - SEGMENT(segment, p_vaddr), length = SEGMENT(segment, p_filesz);
        if (address && SEGMENT(segment, p_type) == PT_LOAD && into < length)
            return image_fetch(elf->image, SEGMENT(segment, p_offset) + into,
                               min_u64(size, length - into), what);
    }
    return (struct piece){ 0 };
}

static uint64_t dynamic_value(const struct elf *elf, uint64_t tag)
{
    foreach (entry, elf->dynamic, Elf64_Dyn) {
        if (load_le64(entry) == tag)
            return load_le64(entry + 8);
        if (load_le64(entry) == DT_NULL)
            break;
    }
    return 0;
}

/* The index of the functions that have unwinding records, which stripping leaves. */
static void read_unwind_index(struct elf *elf, const uint8_t *segment)
{
    enum { ENCODINGS = 0x3b031b01, TABLE = 12 }; /* version 1, as every linker writes it */
    struct piece index = fetch_segment(elf, segment, "unwinding index");
    if (index.size >= TABLE && load_le32(index.bytes) == ENCODINGS) {
        uint64_t count = min_u64(load_le32(index.bytes + 8), (index.size - TABLE) / 8);
        for (uint64_t i = 0; i < count; i++)
            catalog_add_start(elf->image->catalog,
                              SEGMENT(segment, p_vaddr) +
                                  (uint64_t)(int32_t)load_le32(index.bytes + TABLE + i * 8));
    }
    free(index.bytes);
}

static void read_segments(struct elf *elf)
{
    foreach (segment, elf->segments, Elf64_Phdr) {
        uint64_t type = SEGMENT(segment, p_type), address = SEGMENT(segment, p_vaddr);
        if (type == PT_LOAD)
            image_cover(elf->image, address & ~0xfffULL,
                        (address & 0xfff) + SEGMENT(segment, p_memsz));
        if (type == PT_LOAD && SEGMENT(segment, p_flags) & PF_X) {
            struct piece code = fetch_segment(elf, segment, "code");
            catalog_add_code(elf->image->catalog, address, code.bytes, code.size);
        } else if (type == PT_DYNAMIC && !elf->dynamic.bytes) {
            elf->dynamic = fetch_segment(elf, segment, "dynamic section");
        } else if (type == PT_GNU_EH_FRAME) {
            read_unwind_index(elf, segment);
        }
    }
}

/* Adds the symbol's name, less a version such as `@@GLIBC_2.17`. */
static void add_named(struct elf *elf, struct entry entry, const char *prefix, struct piece strings,
                      const uint8_t *symbol)
{
    size_t limit;
    const char *name = piece_string(strings, SYMBOL(symbol, st_name), &limit);
    const char *version = memchr(name, '@', strnlen(name, limit));
    catalog_add(elf->image->catalog, entry, prefix, name,
                version && version > name ? (size_t)(version - name) : limit);
}

/* Assembly often leaves a function without a type; but a local like that is a label, or `$x`. */
static bool is_function(const struct elf *elf, const uint8_t *symbol)
{
    uint64_t info = SYMBOL(symbol, st_info), index = SYMBOL(symbol, st_shndx);
    if (ELF64_ST_TYPE(info) == STT_FUNC || ELF64_ST_TYPE(info) == STT_GNU_IFUNC)
        return index != SHN_UNDEF;
    const uint8_t *section = section_at(elf, index);
    return ELF64_ST_TYPE(info) == STT_NOTYPE && ELF64_ST_BIND(info) != STB_LOCAL && section &&
           SECTION(section, sh_flags) & SHF_EXECINSTR &&
           SYMBOL(symbol, st_value) - SECTION(section, sh_addr) < SECTION(section, sh_size);
}

static void read_symbols(struct elf *elf, struct table table)
{
    foreach (symbol, table.symbols, Elf64_Sym) {
        unsigned binding = ELF64_ST_BIND(SYMBOL(symbol, st_info));
        struct entry entry = { { SYMBOL(symbol, st_value), SYMBOL(symbol, st_size), NULL },
                               ORIGIN_IMAGE,
                               binding == STB_LOCAL  ? BINDING_LOCAL
                               : binding == STB_WEAK ? BINDING_WEAK
                                                     : BINDING_GLOBAL };
        if (is_function(elf, symbol) && !elf->image->catalog->failed)
            add_named(elf, entry, "", table.strings, symbol);
    }
}

/* A GNU hash table gives the count only as the end of its last chain. */
static uint64_t count_by_gnu_hash(struct elf *elf, uint64_t address)
{
    enum { MAX_CHAIN = 4096 };
    struct piece header = fetch_loaded(elf, address, 16, "hash table");
    uint64_t first = 0, last = 0, buckets_size = 0;
    if (header.size == 16) {
        buckets_size = load_le32(header.bytes) * 4ULL;
        first = load_le32(header.bytes + 4);
        address += 16 + load_le32(header.bytes + 8) * 8ULL;
    }
    free(header.bytes);
    struct piece buckets = fetch_loaded(elf, address, buckets_size, "hash table");
    foreach (bucket, buckets, uint32_t)
        last = max_u64(last, load_le32(bucket));
    free(buckets.bytes);
    if (!last || last < first)
        return first;
    struct piece chain =
        fetch_loaded(elf, address + buckets_size + (last - first) * 4, MAX_CHAIN, "hash table");
    foreach (link, chain, uint32_t) {
        last++;
        if (load_le32(link) & 1)
            break;
    }
    free(chain.bytes);
    return last;
}

static uint64_t count_dynamic_symbols(struct elf *elf)
{
    struct piece hash = fetch_loaded(elf, dynamic_value(elf, DT_HASH), 8, "hash table");
    uint64_t count = hash.size == 8 ? load_le32(hash.bytes + 4)
                                    : count_by_gnu_hash(elf, dynamic_value(elf, DT_GNU_HASH));
    free(hash.bytes);
    /* A hash table need not cover the imports. */
    struct map_slot slot;
    for (size_t cursor = 0; map_next(&elf->slots, &cursor, &slot);)
        count = max_u64(count, slot.value + 1);
    for (size_t cursor = 0; map_next(&elf->data_slots, &cursor, &slot);)
        count = max_u64(count, slot.value + 1);
    return count;
}

/* Frees `relocations`. */
static void read_relocations(struct elf *elf, struct piece relocations)
{
    struct catalog *catalog = elf->image->catalog;
    bool arm = elf->image->arch->id == ARCH_AARCH64;
    foreach (at, relocations, Elf64_Rela) {
        uint64_t info = FIELD(at, Elf64_Rela, r_info), type = ELF64_R_TYPE(info);
        struct map *map = type == (arm ? R_AARCH64_JUMP_SLOT : R_X86_64_JUMP_SLOT) ? &elf->slots
                          : type == (arm ? R_AARCH64_IRELATIVE : R_X86_64_IRELATIVE)
                              ? &elf->resolved
                          : !arm && type == R_X86_64_GLOB_DAT ? &elf->data_slots
                                                              : NULL;
        if (!map || catalog->failed)
            continue;
        uint64_t *value = map_add(map, FIELD(at, Elf64_Rela, r_offset));
        if (value)
            *value = map == &elf->resolved ? FIELD(at, Elf64_Rela, r_addend) : ELF64_R_SYM(info);
        else
            catalog_check(catalog, fail_memory(catalog->error));
    }
    free(relocations.bytes);
}

static void read_dynamic(struct elf *elf)
{
    read_relocations(elf, fetch_loaded(elf, dynamic_value(elf, DT_JMPREL),
                                       dynamic_value(elf, DT_PLTRELSZ), "relocation table"));
    read_relocations(elf, fetch_loaded(elf, dynamic_value(elf, DT_RELA),
                                       dynamic_value(elf, DT_RELASZ), "relocation table"));
    elf->imports.symbols =
        fetch_loaded(elf, dynamic_value(elf, DT_SYMTAB),
                     count_dynamic_symbols(elf) * sizeof(Elf64_Sym), "symbol table");
    elf->imports.strings = fetch_loaded(elf, dynamic_value(elf, DT_STRTAB),
                                        dynamic_value(elf, DT_STRSZ), "string table");
    read_symbols(elf, elf->imports);
}

static void read_sections(struct elf *elf)
{
    foreach (section, elf->sections, Elf64_Shdr) {
        uint64_t type = SECTION(section, sh_type);
        if (type == SHT_SYMTAB) {
            struct table table = {
                fetch_section(elf, section, "symbol table"),
                fetch_section(elf, section_at(elf, SECTION(section, sh_link)), "string table"),
            };
            read_symbols(elf, table);
            free(table.symbols.bytes);
            free(table.strings.bytes);
        } else if (type == SHT_RELA && SECTION(section, sh_flags) & SHF_ALLOC &&
                   !elf->dynamic.bytes) { /* a static program's ifuncs */
            read_relocations(elf, fetch_section(elf, section, "relocation table"));
        }
    }
}

/* The section `.plt.got`, whose stubs look just like the tail calls of code built with -fno-plt. */
static const uint8_t *find_plt_got(struct elf *elf, uint64_t names_index)
{
    struct piece names = fetch_section(elf, section_at(elf, names_index), "section names");
    const uint8_t *found = NULL;
    foreach (section, elf->sections, Elf64_Shdr) {
        size_t limit;
        const char *name = piece_string(names, SECTION(section, sh_name), &limit);
        if (limit >= sizeof ".plt.got" && !memcmp(name, ".plt.got", sizeof ".plt.got"))
            found = section;
    }
    free(names.bytes);
    return found;
}

/* The first `settled` entries of the catalog are in order. */
static void add_stub(struct elf *elf, const struct stub *stub, const uint8_t *plt_got,
                     size_t settled)
{
    struct catalog *catalog = elf->image->catalog;
    struct entry entry = { { stub->address, stub->size, NULL }, .origin = ORIGIN_STUB };
    const uint64_t *index = map_find(&elf->slots, stub->slot);
    if (!index && plt_got && stub->address - SECTION(plt_got, sh_addr) < SECTION(plt_got, sh_size))
        index = map_find(&elf->data_slots, stub->slot);
    if (index && *index < elf->imports.symbols.size / sizeof(Elf64_Sym))
        add_named(elf, entry, "j_", elf->imports.strings,
                  elf->imports.symbols.bytes + *index * sizeof(Elf64_Sym));

    const uint64_t *resolver = map_find(&elf->resolved, stub->slot);
    const struct symbol *ifunc = resolver ? catalog_below(catalog, settled, *resolver) : NULL;
    if (ifunc && ifunc->address == *resolver)
        catalog_add(catalog, entry, "j_", ifunc->name, SYMBOL_NAME_MAX);
}

static void read_stubs(struct elf *elf, const uint8_t *plt_got)
{
    struct catalog *catalog = elf->image->catalog;
    catalog_settle(catalog);
    size_t settled = catalog->entries.count;
    for (size_t i = 0; i < catalog->code.count; i++) {
        struct stub stub;
        for (uint64_t cursor = 0;
             !catalog->failed &&
             plt_next(elf->image->arch, &catalog->code.items[i], &cursor, &stub);)
            add_stub(elf, &stub, plt_got, settled);
    }
}

static void read_tables(struct image *image, const uint8_t *header)
{
    struct elf elf = { .image = image };
    elf.segments = image_fetch(image, HEADER(header, e_phoff),
                               HEADER(header, e_phnum) * sizeof(Elf64_Phdr), "list of segments");
    if (HEADER(header, e_shoff) && HEADER(header, e_shentsize) == sizeof(Elf64_Shdr))
        elf.sections =
            image_fetch(image, HEADER(header, e_shoff),
                        HEADER(header, e_shnum) * sizeof(Elf64_Shdr), "list of sections");
    read_segments(&elf);
    read_dynamic(&elf);
    read_sections(&elf);
    read_stubs(&elf, find_plt_got(&elf, HEADER(header, e_shstrndx)));
    free(elf.segments.bytes);
    free(elf.sections.bytes);
    free(elf.dynamic.bytes);
    free(elf.imports.symbols.bytes);
    free(elf.imports.strings.bytes);
    map_free(&elf.slots);
    map_free(&elf.resolved);
    map_free(&elf.data_slots);
}

void elf_read(struct image *image)
{
    struct piece header = image_fetch(image, 0, sizeof(Elf64_Ehdr), "header");
    const uint8_t *at = header.bytes;
    if (header.size < sizeof(Elf64_Ehdr))
        image_refuse(image, "its ELF header is cut short");
    else if (at[EI_CLASS] == ELFCLASS32)
        image_refuse(image, "a 32-bit ELF file, but the trace is of 64-bit code");
    else if (HEADER(at, e_machine) != (image->arch->id == ARCH_AARCH64 ? EM_AARCH64 : EM_X86_64))
        image_refuse_arch(image);
    else if (HEADER(at, e_type) == ET_REL)
        image_refuse(image, "an object file: give the linked program or library");
    else
        read_tables(image, at);
    free(header.bytes);
}
