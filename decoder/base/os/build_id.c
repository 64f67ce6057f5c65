#include <link.h>
#include <string.h>

#include "decoder/base/file.h"
#include "decoder/base/hash.h"
#include "decoder/base/os/os.h"

static size_t padded(size_t size, size_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

static bool find_in_notes(const char *notes, size_t size, size_t alignment, uint64_t *id)
{
    ElfW(Nhdr) note;
    for (size_t at = 0; at + sizeof note <= size;) {
        memcpy(&note, notes + at, sizeof note);
        size_t name_at = at + sizeof note, value_at = padded(name_at + note.n_namesz, alignment);
        at = padded(value_at + note.n_descsz, alignment);
        if (at <= size && note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof "GNU" &&
            !memcmp(notes + name_at, "GNU", sizeof "GNU")) {
            *id = hash_bytes(0, notes + value_at, note.n_descsz);
            return true;
        }
    }
    return false;
}

/* The executable comes first, and any result but 0 ends the walk. */
static int find_in_executable(struct dl_phdr_info *object, size_t size, void *id)
{
    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers */
        const char *start = (const char *)(object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_NOTE &&
            find_in_notes(start, segment->p_memsz, segment->p_align == 8 ? 8 : 4, id))
            return 1;
    }
    return -1;
}

bool os_build_id(uint64_t *id)
{
    *id = 0;
    if (dl_iterate_phdr(find_in_executable, id) > 0)
        return true;
    struct file self;
    struct task task = { 0 };
    bool hashed = file_open(&self, "/proc/self/exe", &task.error) && file_hash(&self, 1, id, &task);
    file_close(&self);
    return hashed;
}
