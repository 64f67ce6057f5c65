/*
 * Little-endian ELF files. Packers strip or forge section headers, so whatever the loader
 * needs is taken from the segments; the sections add the full symbol table.
 */
#include <elf.h>
#include <lzma.h>
#include <stdio.h>

#include "decoder/base/bytes.h"
#include "decoder/base/map.h"
#include "decoder/symbols/elf_machines.h"
#include "decoder/symbols/image.h"

/* The size of a record, and a field of the one that starts at `at`. These need a variable `elf`. */
#define SIZE_OF(type) (elf->machine->is_32_bit ? sizeof(Elf32_##type) : sizeof(Elf64_##type))
#define FIELD_OF(at, type, field) load_sized((at) + offsetof(type, field), sizeof((type *)0)->field)
#define FIELD(at, type, field)                                                                     \
    (elf->machine->is_32_bit ? FIELD_OF(at, Elf32_##type, field)                                   \
                             : FIELD_OF(at, Elf64_##type, field))
#define HEADER(at, field) FIELD(at, Ehdr, field)
#define SEGMENT(at, field) FIELD(at, Phdr, field)
#define SECTION(at, field) FIELD(at, Shdr, field)
#define SYMBOL(at, field) FIELD(at, Sym, field)
#define foreach(at, table, each)                                                                   \
    for (const uint8_t *at = (table).bytes; /* NOLINT(bugprone-macro-parentheses) */               \
         (at) && (size_t)((table).bytes + (table).size - (at)) >= (each); (at) += (each))

#define DEBUG_FOLDER "/usr/lib/debug/.build-id"

enum { MAX_DEBUG_DATA = 256 << 20, MAX_RESOLVER = 1024, MAX_BUILD_ID = 64 }; /* bytes */

struct table {
    struct image_bytes symbols, strings;
};

struct elf {
    struct image *image;
    const struct elf_machine *machine;
    struct image_bytes segments, sections, section_names, dynamic;
    ARRAY(struct candidate) resolvers; /* of indirect functions */
    struct table imports;              /* the dynamic symbols */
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
    return index < elf->sections.size / SIZE_OF(Shdr) ? elf->sections.bytes + index * SIZE_OF(Shdr)
                                                      : NULL;
}

static struct image_bytes fetch_section(struct elf *elf, const uint8_t *section, const char *what)
{
    if (!section || SECTION(section, sh_type) == SHT_NOBITS)
        return (struct image_bytes){ 0 };
    return image_fetch(elf->image, SECTION(section, sh_offset), SECTION(section, sh_size), what);
}

static struct image_bytes fetch_segment(struct elf *elf, const uint8_t *segment, const char *what)
{
    return image_fetch(elf->image, SEGMENT(segment, p_offset), SEGMENT(segment, p_filesz), what);
}

/* Up to `size` bytes of what is loaded at `address`, which is 0 for a table that is absent. */
static struct image_bytes fetch_loaded(struct elf *elf, uint64_t address, uint64_t size,
                                       const char *what)
{
    foreach (segment, elf->segments, SIZE_OF(Phdr)) {
        uint64_t into = address - SEGMENT(segment, p_vaddr), length = SEGMENT(segment, p_filesz);
        if (address && SEGMENT(segment, p_type) == PT_LOAD && into < length)
            return image_fetch(elf->image, SEGMENT(segment, p_offset) + into,
                               min_u64(size, length - into), what);
    }
    return (struct image_bytes){ 0 };
}

static uint64_t dynamic_value(const struct elf *elf, uint64_t tag)
{
    foreach (entry, elf->dynamic, SIZE_OF(Dyn)) {
        if (FIELD(entry, Dyn, d_tag) == tag)
            return FIELD(entry, Dyn, d_un);
        if (FIELD(entry, Dyn, d_tag) == DT_NULL)
            break;
    }
    return 0;
}

/* The index of the functions that have unwinding records, which stripping leaves. */
static void read_unwind_index(struct elf *elf, const uint8_t *segment)
{
    enum { ENCODINGS = 0x3b031b01, TABLE = 12 }; /* version 1, as every linker writes it */
    struct image_bytes index = fetch_segment(elf, segment, "unwinding index");
    if (index.size >= TABLE && load_le32(index.bytes) == ENCODINGS) {
        uint64_t count = min_u64(load_le32(index.bytes + 8), (index.size - TABLE) / 8);
        for (uint64_t i = 0; i < count; i++)
            catalog_add_start(elf->image->catalog,
                              SEGMENT(segment, p_vaddr) +
                                  (uint64_t)(int32_t)load_le32(index.bytes + TABLE + i * 8));
    }
    free(index.bytes);
}

/* ARM has its own such index. Each row starts with a signed 31-bit offset to a function. */
static void read_arm_unwind_index(struct elf *elf, const uint8_t *segment)
{
    struct image_bytes index = fetch_segment(elf, segment, "unwinding index");
    foreach (row, index, 8) {
        uint32_t offset = load_le32(row) | (load_le32(row) & 0x40000000) << 1;
        catalog_add_start(elf->image->catalog,
                          (uint32_t)(SEGMENT(segment, p_vaddr) + (row - index.bytes) + offset) &
                              ~1U);
    }
    free(index.bytes);
}

static void read_segments(struct elf *elf)
{
    foreach (segment, elf->segments, SIZE_OF(Phdr)) {
        uint64_t type = SEGMENT(segment, p_type), address = SEGMENT(segment, p_vaddr);
        if (type == PT_LOAD)
            image_cover(elf->image, address & ~0xfffULL,
                        (address & 0xfff) + SEGMENT(segment, p_memsz));
        /* Formulas take constant tables from the segments that nothing can write. */
        if (type == PT_LOAD && (SEGMENT(segment, p_flags) & (PF_X | PF_W)) != PF_W) {
            struct image_bytes code = fetch_segment(elf, segment, "code");
            catalog_add_code(elf->image->catalog, address, code.bytes, code.size);
        } else if (type == PT_DYNAMIC && !elf->dynamic.bytes) {
            elf->dynamic = fetch_segment(elf, segment, "dynamic section");
        } else if (type == PT_GNU_EH_FRAME) {
            read_unwind_index(elf, segment);
        } else if (type == PT_ARM_EXIDX && elf->machine->id == EM_ARM) {
            read_arm_unwind_index(elf, segment);
        }
    }
}

/* Adds the symbol's name, less a version such as `@@GLIBC_2.17`. */
static void add_named(struct elf *elf, struct candidate candidate, const char *prefix,
                      struct image_bytes strings, const uint8_t *symbol)
{
    size_t limit;
    const char *name = image_string(strings, SYMBOL(symbol, st_name), &limit);
    const char *version = memchr(name, '@', strnlen(name, limit));
    catalog_add(elf->image->catalog, candidate, prefix, name,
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

/* Notes the symbol that was added last as the resolver of an indirect function. */
static void note_resolver(struct elf *elf)
{
    struct catalog *catalog = elf->image->catalog;
    if (!array_append(&elf->resolvers, &catalog->candidates.items[catalog->candidates.count - 1],
                      1))
        catalog_check(catalog, fail_memory(catalog->error));
}

static void read_symbols(struct elf *elf, struct table table)
{
    const struct catalog *catalog = elf->image->catalog;
    foreach (symbol, table.symbols, SIZE_OF(Sym)) {
        uint64_t info = SYMBOL(symbol, st_info), address = SYMBOL(symbol, st_value);
        bool is_thumb = elf->machine->has_thumb_bit && (address & 1);
        struct candidate candidate = { { .address = address - is_thumb,
                                         .size = SYMBOL(symbol, st_size),
                                         .is_thumb = is_thumb },
                                       FROM_IMAGE,
                                       ELF64_ST_BIND(info) == STB_LOCAL  ? BINDING_LOCAL
                                       : ELF64_ST_BIND(info) == STB_WEAK ? BINDING_WEAK
                                                                         : BINDING_GLOBAL };
        size_t count = catalog->candidates.count;
        if (is_function(elf, symbol) && !catalog->failed)
            add_named(elf, candidate, "", table.strings, symbol);
        if (ELF64_ST_TYPE(info) == STT_GNU_IFUNC && catalog->candidates.count > count)
            note_resolver(elf);
    }
}

/* A GNU hash table gives the count only as the end of its last chain. */
static uint64_t count_by_gnu_hash(struct elf *elf, uint64_t address)
{
    enum { MAX_CHAIN = 4096 };
    struct image_bytes header = fetch_loaded(elf, address, 16, "hash table");
    uint64_t first = 0, last = 0, buckets_size = 0;
    if (header.size == 16) {
        buckets_size = load_le32(header.bytes) * 4ULL;
        first = load_le32(header.bytes + 4);
        address += 16 + load_le32(header.bytes + 8) * SIZE_OF(Addr);
    }
    free(header.bytes);
    struct image_bytes buckets = fetch_loaded(elf, address, buckets_size, "hash table");
    foreach (bucket, buckets, 4)
        last = max_u64(last, load_le32(bucket));
    free(buckets.bytes);
    if (!last || last < first)
        return first;
    struct image_bytes chain =
        fetch_loaded(elf, address + buckets_size + (last - first) * 4, MAX_CHAIN, "hash table");
    foreach (link, chain, 4) {
        last++;
        if (load_le32(link) & 1)
            break;
    }
    free(chain.bytes);
    return last;
}

static uint64_t count_dynamic_symbols(struct elf *elf)
{
    struct image_bytes hash = fetch_loaded(elf, dynamic_value(elf, DT_HASH), 8, "hash table");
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

/* Frees `relocations`. The 32-bit kind has no addends, so it does not name a resolver. */
static void read_relocations(struct elf *elf, struct image_bytes relocations)
{
    struct catalog *catalog = elf->image->catalog;
    const struct elf_machine *machine = elf->machine;
    bool is_short = machine->is_32_bit;
    foreach (at, relocations, is_short ? sizeof(Elf32_Rel) : sizeof(Elf64_Rela)) {
        uint64_t info = FIELD(at, Rel, r_info);
        uint64_t type = is_short ? ELF32_R_TYPE(info) : ELF64_R_TYPE(info);
        struct map *map = type == machine->jump_slot                        ? &elf->slots
                          : type == machine->indirect_function && !is_short ? &elf->resolved
                          : type && type == machine->data_slot              ? &elf->data_slots
                                                                            : NULL;
        if (!map || catalog->failed)
            continue;
        uint64_t *value = map_add(map, FIELD(at, Rel, r_offset));
        if (!value)
            catalog_check(catalog, fail_memory(catalog->error));
        else if (map == &elf->resolved)
            *value = FIELD(at, Rela, r_addend);
        else
            *value = is_short ? ELF32_R_SYM(info) : ELF64_R_SYM(info);
    }
    free(relocations.bytes);
}

static void read_dynamic(struct elf *elf)
{
    read_relocations(elf, fetch_loaded(elf, dynamic_value(elf, DT_JMPREL),
                                       dynamic_value(elf, DT_PLTRELSZ), "relocation table"));
    read_relocations(elf, fetch_loaded(elf, dynamic_value(elf, DT_RELA),
                                       dynamic_value(elf, DT_RELASZ), "relocation table"));
    elf->imports.symbols = fetch_loaded(elf, dynamic_value(elf, DT_SYMTAB),
                                        count_dynamic_symbols(elf) * SIZE_OF(Sym), "symbol table");
    elf->imports.strings = fetch_loaded(elf, dynamic_value(elf, DT_STRTAB),
                                        dynamic_value(elf, DT_STRSZ), "string table");
    read_symbols(elf, elf->imports);
}

static void read_sections(struct elf *elf)
{
    foreach (section, elf->sections, SIZE_OF(Shdr)) {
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

static const uint8_t *find_section(const struct elf *elf, const char *wanted)
{
    foreach (section, elf->sections, SIZE_OF(Shdr)) {
        size_t limit;
        const char *name = image_string(elf->section_names, SECTION(section, sh_name), &limit);
        if (limit > strlen(wanted) && !memcmp(name, wanted, strlen(wanted) + 1))
            return section;
    }
    return NULL;
}

/* The first `sorted` candidates of the catalog are in order. */
static void add_stub(struct elf *elf, const struct stub *stub, const uint8_t *plt_got,
                     size_t sorted)
{
    struct catalog *catalog = elf->image->catalog;
    struct candidate candidate = { { .address = stub->address, .size = stub->size },
                                   .origin = FROM_STUB };
    const uint64_t *index = map_find(&elf->slots, stub->slot);
    if (!index && plt_got && stub->address - SECTION(plt_got, sh_addr) < SECTION(plt_got, sh_size))
        index = map_find(&elf->data_slots, stub->slot);
    if (index && *index < elf->imports.symbols.size / SIZE_OF(Sym))
        add_named(elf, candidate, "j_", elf->imports.strings,
                  elf->imports.symbols.bytes + *index * SIZE_OF(Sym));

    const uint64_t *resolver = map_find(&elf->resolved, stub->slot);
    const struct symbol *ifunc = resolver ? catalog_below(catalog, sorted, *resolver) : NULL;
    if (ifunc && ifunc->address == *resolver)
        catalog_add(catalog, candidate, "j_", ifunc->name, SYMBOL_NAME_MAX);
}

static void read_stubs(struct elf *elf, size_t sorted)
{
    struct catalog *catalog = elf->image->catalog;
    /* The stubs of this section look just like the tail calls of code built with -fno-plt. */
    const uint8_t *plt_got = find_section(elf, ".plt.got");
    for (size_t i = 0; i < catalog->code.count; i++) {
        struct stub stub;
        for (uint64_t cursor = 0;
             !catalog->failed &&
             elf_next_stub(elf->machine, &catalog->code.items[i], &cursor, &stub);)
            add_stub(elf, &stub, plt_got, sorted);
    }
}

/*
 * The symbol of an indirect function, such as `strlen`, is that of a resolver, which picks one of
 * several implementations. This gives the name to each function whose address the resolver takes.
 */
static void name_implementations(struct elf *elf, const struct candidate *resolver, size_t sorted)
{
    struct catalog *catalog = elf->image->catalog;
    const struct code_range *code = catalog_code_at(catalog, resolver->symbol.address);
    for (uint64_t at = 0; code && at < min_u64(resolver->symbol.size, MAX_RESOLVER);
         at += elf->machine->code_alignment) {
        uint64_t address =
            elf->machine->address_taken(code, resolver->symbol.address - code->address + at);
        const struct symbol *start = address ? catalog_below(catalog, sorted, address) : NULL;
        if (start && start->address == address)
            catalog_add(catalog,
                        (struct candidate){ { .address = address }, FROM_IMAGE, resolver->binding },
                        "", resolver->symbol.name, SYMBOL_NAME_MAX);
    }
}

static void name_indirect_functions(struct elf *elf, size_t sorted)
{
    for (size_t i = 0; elf->machine->address_taken && i < elf->resolvers.count; i++) {
        struct candidate resolver = elf->resolvers.items[i];
        name_implementations(elf, &resolver, sorted);
        resolver.origin = FROM_RESOLVER;
        catalog_add(elf->image->catalog, resolver, "resolve_", resolver.symbol.name,
                    SYMBOL_NAME_MAX);
    }
}

/* Reads the headers. False once the file has been refused. */
static bool elf_open(struct elf *elf, struct image *image)
{
    *elf = (struct elf){ .image = image, .machine = elf_machine_of(image->arch) };
    struct image_bytes header = image_fetch(image, 0, SIZE_OF(Ehdr), "header");
    const uint8_t *at = header.bytes;
    if (header.size < SIZE_OF(Ehdr)) {
        image_refuse(image, "its ELF header is cut short");
    } else if (at[EI_CLASS] == ELFCLASS32 && !elf->machine->is_32_bit) {
        image_refuse(image, "a 32-bit ELF file, but the trace is of 64-bit code");
    } else if (HEADER(at, e_machine) != elf->machine->id) {
        image_refuse_arch(image);
    } else if (HEADER(at, e_type) == ET_REL) {
        image_refuse(image, "an object file: give the linked program or library");
    } else {
        elf->segments = image_fetch(image, HEADER(at, e_phoff), HEADER(at, e_phnum) * SIZE_OF(Phdr),
                                    "list of segments");
        if (HEADER(at, e_shoff) && HEADER(at, e_shentsize) == SIZE_OF(Shdr))
            elf->sections = image_fetch(image, HEADER(at, e_shoff),
                                        HEADER(at, e_shnum) * SIZE_OF(Shdr), "list of sections");
        elf->section_names =
            fetch_section(elf, section_at(elf, HEADER(at, e_shstrndx)), "section names");
    }
    free(header.bytes);
    return !image->catalog->failed;
}

static void elf_close(struct elf *elf)
{
    free(elf->segments.bytes);
    free(elf->sections.bytes);
    free(elf->section_names.bytes);
    free(elf->dynamic.bytes);
    free(elf->imports.symbols.bytes);
    free(elf->imports.strings.bytes);
    array_free(&elf->resolvers);
    map_free(&elf->slots);
    map_free(&elf->resolved);
    map_free(&elf->data_slots);
}

/* Adds the symbol table that was stripped from the file and kept in another ELF file. */
static void read_stripped_symbols(const struct elf *elf, struct image other)
{
    struct catalog *catalog = elf->image->catalog;
    struct elf debug;
    if (catalog->failed)
        return;
    other.arch = elf->image->arch;
    other.catalog = catalog;
    catalog->input_size += other.size;
    if (elf_open(&debug, &other)) {
        read_sections(&debug);
    } else if (catalog->error->kind == ERROR_FAILED) {
        catalog->failed = false;
        catalog_warn(catalog, "the image's debugging symbols cannot be read");
    }
    elf_close(&debug);
}

/* .gnu_debugdata holds the stripped symbols as an ELF file in xz. Android's libraries have it. */
static void read_debug_data(struct elf *elf)
{
    struct catalog *catalog = elf->image->catalog;
    struct image_bytes packed =
        fetch_section(elf, find_section(elf, ".gnu_debugdata"), "debugging symbols");
    ARRAY(uint8_t) plain = { 0 };
    lzma_ret status = packed.size ? LZMA_BUF_ERROR : LZMA_OK;
    /* The size is not known beforehand, so the room doubles until it fits. */
    for (size_t room = 8 * packed.size; status == LZMA_BUF_ERROR && room <= MAX_DEBUG_DATA;
         room *= 2) {
        uint64_t memory_limit = MAX_DEBUG_DATA;
        size_t taken = 0;
        status = !array_reserve(&plain, room)
                     ? LZMA_MEM_ERROR
                     : lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.bytes, &taken,
                                                 packed.size, plain.items, &plain.count, room);
    }
    if (status == LZMA_MEM_ERROR)
        catalog_check(catalog, fail_memory(catalog->error));
    else if (status != LZMA_OK)
        catalog_warn(catalog, "the image's .gnu_debugdata does not decompress");
    else if (plain.count)
        read_stripped_symbols(elf, (struct image){ .memory = plain.items, .size = plain.count });
    array_free(&plain);
    free(packed.bytes);
}

/* A distribution's debugging packages install the stripped symbols under the build id. */
static void read_debug_file(struct elf *elf)
{
    enum { ID = 16 }; /* the offset of the build id in its note */
    struct image_bytes note =
        fetch_section(elf, find_section(elf, ".note.gnu.build-id"), "build id");
    char digits[2 * MAX_BUILD_ID + 1] = "";
    char path[sizeof DEBUG_FOLDER + sizeof digits + sizeof "//.debug"];
    for (size_t i = 0; i < MAX_BUILD_ID && ID + i < note.size; i++)
        snprintf(digits + 2 * i, 3, "%02x", note.bytes[ID + i]);
    free(note.bytes);
    snprintf(path, sizeof path, DEBUG_FOLDER "/%.2s/%s.debug", digits, digits + 2);
    struct file file;
    struct error absent;
    if (file_open(&file, path, &absent))
        read_stripped_symbols(elf, (struct image){ .file = &file, .size = file.size });
    file_close(&file);
}

void elf_read(struct image *image)
{
    struct elf elf;
    if (elf_open(&elf, image)) {
        read_segments(&elf);
        read_dynamic(&elf);
        read_sections(&elf);
        read_debug_data(&elf);
        if (image->is_installed)
            read_debug_file(&elf);
        catalog_sort(image->catalog);
        size_t sorted = image->catalog->candidates.count;
        read_stubs(&elf, sorted);
        if (image->is_installed)
            name_indirect_functions(&elf, sorted);
    }
    elf_close(&elf);
}
