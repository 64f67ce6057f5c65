#include "decoder/analysis/memory/regions.h"

#include "decoder/analysis/memory/event_scan.h"
#include "decoder/trace/steps.h"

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

/* Until the end, each region is one page. */
struct page_table {
    const struct trace *trace;
    regions *pages;
    struct map by_page; /* 1 more than the index */
    uint32_t recent[RECENT_PAGES];
    unsigned shift;
    uint64_t lowest_break, highest_break;
    bool failed;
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

static void enlarge_pages(struct page_table *page_table)
{
    struct region *pages = page_table->pages->items;
    size_t kept = 0;
    page_table->shift++;
    map_free(&page_table->by_page);
    memset(page_table->recent, 0, sizeof page_table->recent);
    for (size_t i = 0; i < page_table->pages->count && !page_table->failed; i++) {
        uint64_t *index = map_add(&page_table->by_page, pages[i].address >> page_table->shift);
        if (!index)
            page_table->failed = true;
        else if (*index)
            join(&pages[*index - 1], &pages[i]);
        else
            pages[kept++] = pages[i], *index = kept;
    }
    page_table->pages->count = kept;
}

static void add(struct page_table *page_table, const struct region *part)
{
    while (page_table->pages->count >= MOST_PAGES)
        enlarge_pages(page_table);
    uint64_t page = part->address >> page_table->shift;
    uint32_t *recent = &page_table->recent[page % RECENT_PAGES];
    if (!*recent || page_table->pages->items[*recent - 1].address >> page_table->shift != page) {
        uint64_t *index = map_add(&page_table->by_page, page);
        if (!index || (!*index && !array_append(page_table->pages,
                                                &(struct region){ .address = part->address }, 1))) {
            page_table->failed = true;
            return;
        }
        *index = *index ? *index : page_table->pages->count;
        *recent = (uint32_t)*index;
    }
    join(&page_table->pages->items[*recent - 1], part);
}

static void add_access(struct page_table *page_table, const struct memory_event *event, bool writes)
{
    const struct step *step = event->step;
    const struct call *call = replay_call(event->replay, step->call);
    uint64_t address = event->range.address;
    struct region part = { address, address + (event->range.size - 1), !writes, writes,
                           .first_number = step->number };
    unsigned slot = page_table->trace->arch->sp;
    if (event->access->address != address)
        part.kind = REGION_HEAP;
    if (registers_know(step->after, slot)) {
        uint64_t low =
            address_untagged(page_table->trace->arch, step->after->general[slot]) - RED_ZONE;
        uint64_t frame = address_untagged(page_table->trace->arch, call->base) - low;
        if (address - low < ((call->flags & CALL_HAS_BASE) && frame < LARGEST_FRAME ? frame : 0))
            part.kind = REGION_STACK;
        part.is_near_sp = address - low < NEAR_SP;
    }
    add(page_table, &part);
}

/* Linux's heap grows by brk, which gives its new end. */
static void note_break(struct page_table *page_table, const struct memory_event *event)
{
    const struct call *call = replay_call(event->replay, event->step->outgoing);
    const char *name =
        call->kind == CALL_SYSTEM ? trace_syscall(page_table->trace, call).name : NULL;
    if (name && strcmp(name, "brk") == 0 && (call->flags & CALL_HAS_RESULT) &&
        (int64_t)call->result > 0) {
        page_table->lowest_break = min_u64(page_table->lowest_break, call->result);
        page_table->highest_break = max_u64(page_table->highest_break, call->result);
    }
}

static void visit(void *context, const struct memory_event *event)
{
    struct page_table *page_table = context;
    if (event->access) {
        add_access(page_table, event, event->range.kind != EFFECT_READ);
    } else if (event->role == MEM_UNSEEN) {
        note_break(page_table, event);
    } else if (event->role == MEM_ALLOCATED || event->role == MEM_RELEASED) {
        uint64_t page = event->range.address >> page_table->shift, shift = page_table->shift;
        uint64_t last = (event->range.address + (event->range.size - 1)) >> shift;
        for (last = min_u64(last, page + LARGEST_MARKED); page <= last; page++)
            add(page_table, &(struct region){ .address = page << shift, .kind = REGION_HEAP });
    }
}

/* The last byte that an instruction reaches relative to its own address, or 0. */
static uint64_t reach_of(const struct trace *trace, uint32_t site)
{
    const struct insn *insn = trace_insn(trace, site);
    uint64_t pc = trace_site(trace, site)->pc;
    if (trace->arch->id == ARCH_X86_64) {
        const char *operand = strstr(trace_disassembly(trace, site), "[rip + ");
        return operand ? pc + insn->size + strtoull(operand + strlen("[rip + "), NULL, 0) : 0;
    }
    uint32_t word = load_le32(insn->bytes);
    bool is_forward_adrp = insn->size == 4 && (word & 0x9f800000) == 0x90000000;
    return is_forward_adrp
               ? (pc | 0xfff) + ((uint64_t)((word >> 3 & 0xffffc) | (word >> 29 & 3)) << 12)
               : 0;
}

/* The header gives no size, so the module ends where its code is last seen to point. */
static uint64_t module_end(const struct trace *trace)
{
    uint64_t base = trace->header.module_base, end = base;
    for (uint32_t site = 1; site < trace_site_count(trace); site++) {
        uint64_t pc = trace_site(trace, site)->pc, reach = reach_of(trace, site);
        if (pc - base < LARGEST_MODULE)
            end = max_u64(end, max_u64(pc, reach - base < LARGEST_MODULE ? reach : 0));
    }
    return end;
}

static int compare_addresses(const void *a, const void *b)
{
    return ORDER(((const struct region *)a)->address, ((const struct region *)b)->address);
}

static void join_pages(const struct page_table *page_table)
{
    uint64_t base = page_table->trace->header.module_base, end = module_end(page_table->trace);
    struct region *pages = page_table->pages->items;
    size_t kept = 0;
    array_sort(page_table->pages, compare_addresses);
    for (size_t i = 0; i < page_table->pages->count; i++) {
        struct region page = pages[i], *before = kept ? &pages[kept - 1] : NULL;
        if (!page.kind && page.address >= page_table->lowest_break &&
            page.address < page_table->highest_break)
            page.kind = REGION_HEAP;
        else if (!page.kind && page.address >= base && page.address <= end)
            page.kind = REGION_MODULE;
        if (!is_touched(&page))
            continue;
        if (before &&
            page.address >> page_table->shift <= (before->last >> page_table->shift) + 1 &&
            (page.kind == before->kind || !page.kind || !before->kind))
            join(before, &page);
        else
            pages[kept++] = page;
    }
    page_table->pages->count = kept;
    for (size_t i = 0; i < kept; i++)
        if (!pages[i].kind && pages[i].is_near_sp)
            pages[i].kind = REGION_STACK;
}

bool regions_find(const struct memory *memory, regions *found, struct task *task)
{
    uint64_t length = trace_length(memory->trace);
    if (!length)
        return true;
    struct page_table page_table = { memory->trace, found, .shift = FIRST_SHIFT,
                                     .lowest_break = UINT64_MAX };
    struct event_scan scan = event_scan_of_all(memory->trace, 0, length - 1, visit, &page_table);
    scan.done = &page_table.failed;
    bool sound =
        event_scan_run(memory, &scan, task) && (!page_table.failed || fail_memory(&task->error));
    map_free(&page_table.by_page);
    if (sound)
        join_pages(&page_table);
    else
        array_free(found);
    return sound;
}
