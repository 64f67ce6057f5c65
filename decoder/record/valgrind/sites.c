#include "decoder/record/valgrind/sites.h"

/* Holds the first version at each address. */
static VgHashTable *sites;

void sites_open(void)
{
    sites = VG_(HT_construct)("qbdt.sites");
}

static bool is_current(const struct site *site)
{
    return program_can_read(site->pc, site->size) &&
           VG_(memcmp)(site->code, program_bytes(site->pc), site->size) == 0;
}

struct site *site_find(Addr pc)
{
    struct site *first = VG_(HT_lookup)(sites, pc), *site = first;
    while (site && !is_current(site))
        site = site->other_version == first ? NULL : site->other_version;
    return site;
}

struct site *site_for(Addr pc, unsigned size)
{
    struct site *site = site_find(pc);
    if (site)
        return site;
    site = VG_(perm_malloc)(sizeof *site, _Alignof(struct site));
    *site = (struct site){ .pc = pc, .size = (uint8_t)size, .other_version = site };
    VG_(memcpy)(site->code, program_bytes(pc), size);
    struct site *first = VG_(HT_lookup)(sites, pc);
    if (first) {
        site->other_version = first->other_version;
        first->other_version = site;
    } else {
        VG_(HT_add_node)(sites, site);
    }
    return site;
}

void site_mark_stored(struct site *site)
{
    for (struct site *other = site->other_version; other != site; other = other->other_version)
        other->is_stored = false;
    site->is_stored = true;
}

void site_note_write(struct site *site, unsigned offset, unsigned size)
{
    for (unsigned word = offset & ~7U; word < offset + size; word += 8) {
        unsigned vector = (word - FIRST_VECTOR_OFFSET) / VECTOR_SIZE;
        if (vector < VECTORS)
            site->vector_writes |= 1U << vector;
        else if (cpu_offset_holds_flags(word))
            site->slot_writes |= 1ULL << SLOT_FLAGS;
        else
            for (unsigned slot = 0; slot < PLAIN_SLOTS; slot++)
                site->slot_writes |= (uint64_t)(cpu_slot_offset(slot) == word) << slot;
    }
}
