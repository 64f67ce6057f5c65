#include "decoder/record/valgrind/modules.h"

#include "decoder/record/valgrind/channel.h"

static struct module *modules;
static uint32_t module_count;
static struct request request;
static struct reply reply;

static void unload(struct module **link)
{
    struct module *module = *link;
    *link = module->next;
    for (struct site *site = module->sites; site; site = site->next_in_module)
        site->is_stored = site->is_in_module = false;
    if (!raw_block_has_room(&channel.shared->block))
        channel_send_block();
    if (!channel.is_closed)
        encode_annotation(&channel.shared->block, ANNOTATION_UNLOAD, 0, module->id, 0);
    if (module->names)
        VG_(HT_destruct)(module->names, VG_(free));
    VG_(free)(module);
}

static void on_unmap(Addr start, SizeT size)
{
    for (struct module **link = &modules; *link && !channel.is_closed;)
        if ((*link)->code - start < size)
            unload(link);
        else
            link = &(*link)->next;
}

static bool overlaps(const struct module *module, Addr start, Addr end)
{
    for (unsigned i = 0; i < module->facts.extent_count; i++)
        if (module->facts.extents[i].start < end && module->facts.extents[i].end > start)
            return true;
    return false;
}

bool module_holds(const struct module *module, Addr pc)
{
    return overlaps(module, pc, pc + 1);
}

static void unload_overlapping(struct extent extent)
{
    for (struct module **link = &modules; *link;)
        if (overlaps(*link, extent.start, extent.end))
            unload(link);
        else
            link = &(*link)->next;
}

/* Valgrind joins neighbouring mappings, so part of a segment may be a module already. */
static void describe(const NSegment *segment, Addr pc, unsigned flags)
{
    const HChar *path = segment->kind == SkFileC ? VG_(am_get_filename)(segment) : NULL;
    const NSegment *tool = VG_(am_find_nsegment)((Addr)&describe);
    bool is_valgrinds = path && segment->ino == tool->ino && segment->dev == tool->dev;
    request = (struct request){ .kind = REQUEST_MODULE,
                                .module = module_count++,
                                .module_flags = flags,
                                .start = segment->start,
                                .end = segment->end + 1,
                                .inode = segment->ino };
    for (const struct module *module = modules; module; module = module->next)
        for (unsigned i = 0; i < module->facts.extent_count; i++) {
            struct extent taken = module->facts.extents[i];
            if (taken.end <= pc && taken.end > request.start)
                request.start = taken.end;
            if (taken.start > pc && taken.start < request.end)
                request.end = taken.start;
        }
    request.file_offset = segment->offset + (request.start - segment->start);
    if (!path || is_valgrinds)
        request.module_flags |= MODULE_HAS_NO_FILE;
    path = is_valgrinds ? "trampoline" : path ? path : "anonymous";
    VG_(strncpy)(request.path, path, sizeof request.path - 1);
}

static struct module *load(Addr pc, unsigned flags)
{
    const NSegment *segment = VG_(am_find_nsegment)(pc);
    tl_assert(segment);
    channel_send_block();
    describe(segment, pc, flags);
    if (!channel_ask(&request, &reply))
        return NULL;
    struct module *module = VG_(malloc)("qbdt.module", sizeof *module);
    *module = (struct module){ .id = request.module, .code = pc, .facts = reply.module };
    for (unsigned i = 0; i < module->facts.extent_count; i++)
        unload_overlapping(module->facts.extents[i]);
    module->next = modules;
    return modules = module;
}

struct module *module_at(Addr pc)
{
    if (channel.is_closed)
        return NULL;
    for (struct module *module = modules; module; module = module->next)
        if (module_holds(module, pc))
            return module;
    return load(pc, 0);
}

/* A library is stored as soon as it is mapped, since the loader works on it before it runs. */
static void on_map(Addr start, SizeT size, Bool readable, Bool writable, Bool executable,
                   ULong debug_info)
{
    (void)readable, (void)writable, (void)debug_info;
    on_unmap(start, size);
    const NSegment *segment = VG_(am_find_nsegment)(start);
    if (!executable || !segment || segment->kind != SkFileC || channel.is_closed)
        return;
    for (struct module **link = &modules; *link; link = &(*link)->next)
        if (module_holds(*link, start)) {
            const NSegment *code = VG_(am_find_nsegment)((*link)->code);
            if (code && code->kind == SkFileC)
                return;
            unload(link);
            break;
        }
    load(start, 0);
}

void modules_open(Addr entry)
{
    VG_(track_new_mem_mmap)(on_map);
    VG_(track_die_mem_munmap)(on_unmap);
    load(entry, MODULE_IS_MAIN);
}

void module_add_site(struct module *module, struct site *site)
{
    if (site->is_in_module)
        return;
    site->is_in_module = true;
    site->next_in_module = module->sites;
    module->sites = site;
}

bool module_has_entry(const struct module *module, Addr pc)
{
    for (unsigned i = 0; i < module->facts.entry_count; i++)
        if (module->facts.entries[i] == pc)
            return true;
    return false;
}

const struct function_name *module_name_at(struct module *module, Addr address)
{
    if (!module->names)
        module->names = VG_(HT_construct)("qbdt.names");
    struct function_name *name = VG_(HT_lookup)(module->names, address);
    if (name)
        return name;
    request.kind = REQUEST_NAME;
    request.module = module->id;
    request.start = address;
    if (!channel_ask(&request, &reply))
        return NULL;
    name = VG_(malloc)("qbdt.name", sizeof *name + VG_(strlen)(reply.name.text) + 1);
    name->address = address;
    name->is_stub = reply.name.is_stub;
    VG_(strcpy)(name->text, reply.name.text);
    VG_(HT_add_node)(module->names, name);
    return name;
}
