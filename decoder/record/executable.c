#include "decoder/record/executable.h"

#include <elf.h>
#include <unistd.h>

#include "decoder/arch/arch.h"
#include "decoder/base/bytes.h"

enum { START_SIZE = 256, SMALLEST_PAGE = 4096 };

#define HEADER_FIELD(name) (header + offsetof(Elf64_Ehdr, name))
#define ENTRY_FIELD(name) (entry + offsetof(Elf64_Phdr, name))

static bool read_entry(struct executable *executable, const struct file *file, uint64_t offset,
                       struct error *error)
{
    uint8_t entry[sizeof(Elf64_Phdr)];
    if (!file_read(file, offset, entry, sizeof entry, error))
        return false;
    uint32_t type = load_le32(ENTRY_FIELD(p_type));
    struct segment segment = { .offset = load_le64(ENTRY_FIELD(p_offset)),
                               .file_size = load_le64(ENTRY_FIELD(p_filesz)),
                               .address = load_le64(ENTRY_FIELD(p_vaddr)),
                               .size = load_le64(ENTRY_FIELD(p_memsz)),
                               .is_code = load_le32(ENTRY_FIELD(p_flags)) & PF_X };
    if (type == PT_LOAD && executable->segment_count < MAX_SEGMENTS)
        executable->segments[executable->segment_count++] = segment;
    return type != PT_INTERP || file_read(file, segment.offset, executable->interpreter,
                                          min_u64(segment.file_size, PATH_MAX - 1), error);
}

static bool read_elf(struct executable *executable, const struct file *file, const uint8_t *header,
                     struct error *error)
{
    executable->kind = EXECUTABLE_ELF;
    if (header[EI_CLASS] != ELFCLASS64 || header[EI_DATA] != ELFDATA2LSB)
        return true;
    unsigned machine = load_le16(HEADER_FIELD(e_machine));
    executable->arch = machine == EM_X86_64    ? ARCH_X86_64
                       : machine == EM_AARCH64 ? ARCH_AARCH64
                                               : 0;
    uint64_t table = load_le64(HEADER_FIELD(e_phoff));
    for (unsigned i = 0; i < load_le16(HEADER_FIELD(e_phnum)); i++)
        if (!read_entry(executable, file, table + i * sizeof(Elf64_Phdr), error))
            return false;
    return true;
}

bool executable_read(struct executable *executable, const struct file *file, struct error *error)
{
    char start[START_SIZE + 1] = { 0 };
    *executable = (struct executable){ 0 };
    if (!file_read(file, 0, start, min_u64(file->size, START_SIZE), error))
        return false;
    if (memcmp(start, ELFMAG, SELFMAG) == 0)
        return read_elf(executable, file, (const uint8_t *)start, error);
    if (memcmp(start, "#!", 2) == 0) {
        const char *name = start + 2 + strspn(start + 2, " \t");
        executable->kind = EXECUTABLE_SCRIPT;
        memcpy(executable->interpreter, name, strcspn(name, " \t\n"));
    }
    return true;
}

/* Segments may share a page of the file, and then the one that holds code is meant. */
static const struct segment *segment_at(const struct executable *executable, uint64_t offset)
{
    uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE);
    const struct segment *found = NULL;
    for (unsigned i = 0; i < executable->segment_count; i++) {
        const struct segment *segment = &executable->segments[i];
        if (offset >= segment->offset - segment->offset % page &&
            offset < segment->offset + segment->file_size && (!found || segment->is_code))
            found = segment;
    }
    return found;
}

static void add_extent(struct placement *placement, uint64_t start, uint64_t end)
{
    unsigned count = placement->extent_count;
    if (!count || (start > placement->end && count < MAX_EXTENTS))
        placement->extents[placement->extent_count++].start = start;
    placement->end = max_u64(placement->end, end);
    placement->extents[placement->extent_count - 1].end = placement->end;
}

bool executable_place(const struct executable *executable, uint64_t offset, uint64_t address,
                      struct placement *placement)
{
    const struct segment *mapped = segment_at(executable, offset);
    if (!mapped)
        return false;
    uint64_t slide = address - (mapped->address + offset - mapped->offset);
    *placement = (struct placement){ .slide = slide };
    for (unsigned i = 0; i < executable->segment_count; i++) {
        const struct segment *segment = &executable->segments[i];
        uint64_t start = slide + segment->address, end = start + segment->size;
        add_extent(placement, start - start % SMALLEST_PAGE, end + -end % SMALLEST_PAGE);
    }
    placement->base = placement->extents[0].start;
    for (unsigned i = 0; i < placement->extent_count; i++)
        if (placement->extents[i].start <= address && address < placement->extents[i].end)
            return true;
    return false;
}
