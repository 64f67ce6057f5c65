/* regions.txt and strings.txt, each found in one pass over the trace and then kept. */
#include "decoder/analysis/memory/string_finder.h"
#include "views/core/escape.h"
#include "views/execution/memory/memory.h"
#include "views/execution/rows.h"

struct memory_findings *memory_findings_open(struct error *error)
{
    struct memory_findings *findings = calloc(1, sizeof *findings);
    if (!findings) {
        (void)fail_memory(error);
        return NULL;
    }
    once_init(&findings->regions_once);
    once_init(&findings->strings_once);
    return findings;
}

void memory_findings_close(struct memory_findings *findings)
{
    if (!findings)
        return;
    array_free(&findings->regions);
    string_list_free(&findings->strings);
    free(findings);
}

static bool find_regions(void *context, struct task *task)
{
    struct execution *execution = context;
    struct memory memory = memory_of(execution);
    return regions_find(&memory, &execution->memory->regions, task);
}

static void write_region(const struct rows *rows, size_t index, struct text *out)
{
    static const char *const kinds[] = { [REGION_UNKNOWN] = " ?\n",
                                         [REGION_MODULE] = " module\n",
                                         [REGION_HEAP] = " heap\n",
                                         [REGION_STACK] = " stack\n" };
    const struct region *region = (const struct region *)rows->table + index;
    const uint64_t counts[] = { region->last - region->address + 1, region->reads, region->writes,
                                region->first_number };
    text_hex(out, region->address);
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        text_char(out, i ? ' ' : '+');
        text_decimal(out, counts[i]);
    }
    text_put(out, kinds[region->kind]);
}

static bool open_regions(const struct node *node, struct log *log, struct task *task)
{
    struct execution *execution = execution_of(node);
    if (!once_run(&execution->memory->regions_once, find_regions, execution, task))
        return false;
    const regions *found = &execution->memory->regions;
    return rows_open(log, (struct rows){ write_region, execution, found->items, 0, found->count },
                     SHORT_ROWS, &task->error);
}

const struct view regions_file = { NODE_FILE, .open = open_regions };

static bool find_strings(void *context, struct task *task)
{
    struct execution *execution = context;
    struct memory memory = memory_of(execution);
    return strings_find(&memory, &execution->memory->strings, task);
}

static bool write_strings(const struct log *log, size_t chunk, struct span span, struct text *out,
                          struct error *error)
{
    const struct string_list *list = log->context;
    const struct found_string *items = list->items.items;
    span = span_in_chunk(log, chunk, span);
    for (size_t i = count_while(k, list->items.count, items[k].number < span.first);
         i < list->items.count && items[i].number <= span.last; i++) {
        text_sighting(out, items[i].number, items[i].address, items[i].size, items[i].is_written);
        text_put(out, " \"");
        text_escaped(out, list->texts.items + items[i].text, items[i].size);
        text_put(out, "\"\n");
    }
    if (list->is_full && span.first <= span.last &&
        span.last + 1 == log->firsts[log->chunk_count]) {
        text_decimal(out, span.last);
        text_put(out, " ? ? ? \"the trace has more strings than this list can hold\"\n");
    }
    return !out->failed || fail_memory(error);
}

static bool open_strings(const struct node *node, struct log *log, struct task *task)
{
    struct execution *execution = execution_of(node);
    execution_log(node, log, write_strings, 0);
    log->context = &execution->memory->strings;
    return once_run(&execution->memory->strings_once, find_strings, execution, task);
}

const struct view strings_file = { NODE_FILE, .open = open_strings, .cuts = true };
