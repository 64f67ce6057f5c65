#include "decoder/analysis/memory/regions.h"

#include "decoder/analysis/memory/event_stream.h"

enum {
    FIRST_SHIFT = 12,
    MOST_PAGES = 1 << 19, /* past which they are made larger */
    RED_ZONE = 128,
    NEAR_SP = 1 << 16,
    LARGEST_FRAME = 8 << 20,
    LARGEST_MODULE = 1 << 30,
    LARGEST_MARKED = 1 << 10, /* pages of one allocation */
    RECENT_PAGES = 256,
};

/* What one chunk does to each page, or all the chunks so far. Each region is one page. */
struct page_table {
    regions pages;
    struct map by_page; /* 1 more than the index */
    uint32_t recent[RECENT_PAGES];
    unsigned shift;
    uint64_t lowest_break, highest_break;
    bool failed;
};

struct region_scan {
    struct memory memory;
    struct page_table table;
    regions *found;
};

struct chunk_pages {
    const struct trace *trace;
    struct page_table table;
    struct event_visitor visitor;
    struct event_stream stream;
};

static bool is_touched(const struct region *region)
{
    return region->reads || region->writes;
}

static void join(struct region *into, const struct region *other)
{
    if (is_touched(other)) {
        bool is_first = !is_touched(into);
        into->address = is_first ? other->address : min_u64(into->address, other->address);
        into->last = is_first ? other->last : max_u64(into->last, other->last);
        into->first_number =
            is_first ? other->first_number : min_u64(into->first_number, other->first_number);
    }
    into->reads += other->reads;
    into->writes += other->writes;
    into->kind = (uint8_t)max_u64(into->kind, other->kind);
    into->is_near_sp |= other->is_near_sp;
}

static void enlarge_pages(struct page_table *table)
{
    struct region *pages = table->pages.items;
    size_t kept = 0;
    table->shift++;
    map_free(&table->by_page);
    memset(table->recent, 0, sizeof table->recent);
    for (size_t i = 0; i < table->pages.count && !table->failed; i++) {
        uint64_t *index = map_add(&table->by_page, pages[i].address >> table->shift);
        if (!index)
            table->failed = true;
        else if (*index)
            join(&pages[*index - 1], &pages[i]);
        else
            pages[kept++] = pages[i], *index = kept;
    }
    table->pages.count = kept;
}

static void add(struct page_table *table, const struct region *part)
{
    while (table->pages.count >= MOST_PAGES)
        enlarge_pages(table);
    uint64_t page = part->address >> table->shift;
    uint32_t *recent = &table->recent[page % RECENT_PAGES];
    if (!*recent || table->pages.items[*recent - 1].address >> table->shift != page) {
        uint64_t *index = map_add(&table->by_page, page);
        if (!index || (!*index && !array_append(&table->pages,
                                                &(struct region){ .address = part->address }, 1))) {
            table->failed = true;
            return;
        }
        *index = *index ? *index : table->pages.count;
        *recent = (uint32_t)*index;
    }
    join(&table->pages.items[*recent - 1], part);
}

static void clear_table(struct page_table *table)
{
    map_free(&table->by_page);
    memset(table->recent, 0, sizeof table->recent);
    table->pages.count = 0;
    table->shift = FIRST_SHIFT;
    table->lowest_break = UINT64_MAX;
    table->highest_break = 0;
}

static void add_access(struct chunk_pages *chunk, const struct memory_event *event, bool writes)
{
    const struct arch *arch = chunk->trace->arch;
    const struct step *step = event->step;
    const struct call *call = replay_call(event->replay, step->call);
    uint64_t address = event->range.address;
    struct region part = { address, address + (event->range.size - 1), !writes, writes,
                           .first_number = step->number };
    if (event->access->address != address)
        part.kind = REGION_HEAP;
    if (step->after->known >> arch->sp & 1) {
        uint64_t low = address_untagged(arch, step->after->general[arch->sp]) - RED_ZONE;
        uint64_t frame = address_untagged(arch, call->base) - low;
        if (address - low < ((call->flags & CALL_HAS_BASE) && frame < LARGEST_FRAME ? frame : 0))
            part.kind = REGION_STACK;
        part.is_near_sp = address - low < NEAR_SP;
    }
    add(&chunk->table, &part);
}

/* Linux's heap grows by brk, which gives its new end. */
static void note_break(void *context, uint32_t id, const struct effects *effects)
{
    (void)effects;
    struct chunk_pages *chunk = context;
    const struct call *call = replay_call(chunk->stream.replay, id);
    const char *name = call->kind == CALL_SYSTEM ? trace_syscall(chunk->trace, call).name : NULL;
    if (name && strcmp(name, "brk") == 0 && (call->flags & CALL_HAS_RESULT) &&
        (int64_t)call->result > 0) {
        chunk->table.lowest_break = min_u64(chunk->table.lowest_break, call->result);
        chunk->table.highest_break = max_u64(chunk->table.highest_break, call->result);
    }
}

static void visit(void *context, const struct memory_event *event)
{
    struct chunk_pages *chunk = context;
    if (event->access) {
        add_access(chunk, event, event->range.kind != EFFECT_READ);
    } else if (event->role == MEM_ALLOCATED || event->role == MEM_RELEASED) {
        uint64_t shift = chunk->table.shift, page = event->range.address >> shift;
        uint64_t last = (event->range.address + (event->range.size - 1)) >> shift;
        for (last = min_u64(last, page + LARGEST_MARKED); page <= last; page++)
            add(&chunk->table, &(struct region){ .address = page << shift, .kind = REGION_HEAP });
    }
}

static bool begin_chunk(const void *state, void *output, size_t index, struct error *error)
{
    (void)error;
    const struct memory *memory = &((const struct region_scan *)state)->memory;
    struct chunk_pages *chunk = output;
    clear_table(&chunk->table);
    chunk->trace = memory->trace;
    chunk->visitor =
        (struct event_visitor){ 0, UINT64_MAX, visit, chunk, .begin_call = note_break };
    event_stream_begin(&chunk->stream, memory, index, &chunk->visitor);
    /* Allocations are told by arguments alone, so the contents of memory would only cost time. */
    chunk->stream.has_contents = false;
    return true;
}

static void take_step(const void *state, void *output, const struct replay *replay,
                      const struct step *step)
{
    (void)state;
    event_stream_step(&((struct chunk_pages *)output)->stream, replay, step);
}

static bool end_chunk(const void *state, void *output, const struct replay *replay,
                      struct error *error)
{
    (void)state, (void)replay;
    struct chunk_pages *chunk = output;
    return event_stream_end(&chunk->stream, error) && (!chunk->table.failed || fail_memory(error));
}

static void free_table(struct page_table *table)
{
    map_free(&table->by_page);
    array_free(&table->pages);
}

static void free_chunk(void *output)
{
    struct chunk_pages *chunk = output;
    struct error reported;
    event_stream_end(&chunk->stream, &reported);
    free_table(&chunk->table);
}

static bool merge_chunk(void *state, void *output, size_t index, struct error *error)
{
    (void)index;
    struct page_table *table = &((struct region_scan *)state)->table;
    const struct page_table *part = &((struct chunk_pages *)output)->table;
    for (size_t i = 0; i < part->pages.count; i++)
        add(table, &part->pages.items[i]);
    table->lowest_break = min_u64(table->lowest_break, part->lowest_break);
    table->highest_break = max_u64(table->highest_break, part->highest_break);
    return !table->failed || fail_memory(error);
}

/* The header gives no size, so the main module ends where its code is last seen to point. */
static uint64_t guess_module_end(const struct trace *trace)
{
    uint64_t base = trace->header.module_base, end = base;
    for (uint32_t site = 1; site < trace_site_count(trace); site++) {
        const struct insn *insn = trace_insn(trace, site);
        uint64_t pc = trace_site(trace, site)->pc;
        uint64_t reach = insn->traits & INSN_PC_RELATIVE ? insn_last_target(insn) : 0;
        if (pc - base < LARGEST_MODULE)
            end = max_u64(end, max_u64(pc, reach - base < LARGEST_MODULE ? reach : 0));
    }
    return end;
}

static bool is_in_module(const struct trace *trace, const struct region *page, uint64_t guessed_end)
{
    if (!modules_are_listed(trace->modules))
        return page->address >= trace->header.module_base && page->address <= guessed_end;
    uint32_t id = modules_find(trace->modules, page->address, page->first_number);
    if (id == NO_MODULE)
        return false;
    const struct module *module = modules_item(trace->modules, id);
    return module->has_file && (module->end != UINT64_MAX || page->address <= guessed_end);
}

static int compare_addresses(const void *a, const void *b)
{
    return ORDER(((const struct region *)a)->address, ((const struct region *)b)->address);
}

/* Joins neighbouring pages of one kind into regions. */
static bool finish(void *state, struct task *task)
{
    (void)task;
    struct region_scan *scan = state;
    struct page_table *table = &scan->table;
    uint64_t module_end = guess_module_end(scan->memory.trace);
    struct region *pages = table->pages.items;
    size_t kept = 0;
    array_sort(&table->pages, compare_addresses);
    for (size_t i = 0; i < table->pages.count; i++) {
        struct region page = pages[i], *before = kept ? &pages[kept - 1] : NULL;
        if (!is_touched(&page))
            continue;
        if (!page.kind && page.address >= table->lowest_break &&
            page.address < table->highest_break)
            page.kind = REGION_HEAP;
        else if (!page.kind && is_in_module(scan->memory.trace, &page, module_end))
            page.kind = REGION_MODULE;
        if (before && page.address >> table->shift <= (before->last >> table->shift) + 1 &&
            (page.kind == before->kind || !page.kind || !before->kind))
            join(before, &page);
        else
            pages[kept++] = page;
    }
    for (size_t i = 0; i < kept; i++)
        if (!pages[i].kind && pages[i].is_near_sp)
            pages[i].kind = REGION_STACK;
    table->pages.count = kept;
    *scan->found = table->pages;
    table->pages = (regions){ 0 };
    return true;
}

static void close_scan(void *state)
{
    free_table(&((struct region_scan *)state)->table);
    free(state);
}

bool regions_scan(const struct memory *memory, regions *found, struct scan_consumer *consumer,
                  struct error *error)
{
    struct region_scan *scan = calloc(1, sizeof *scan);
    if (!scan)
        return fail_memory(error);
    scan->memory = *memory;
    scan->found = found;
    clear_table(&scan->table);
    *consumer = (struct scan_consumer){ .state = scan,
                                        .output_size = sizeof(struct chunk_pages),
                                        .begin = begin_chunk,
                                        .step = take_step,
                                        .end = end_chunk,
                                        .merge = merge_chunk,
                                        .finish = finish,
                                        .free_output = free_chunk,
                                        .close = close_scan };
    return true;
}
