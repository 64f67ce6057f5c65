/* regions.txt and strings.txt, each found in one pass over the trace and then kept. */
#include "decoder/analysis/memory/string_finder.h"
#include "views/core/escape.h"
#include "views/execution/memory/memory.h"
#include "views/execution/rows.h"

static bool scan_regions(void *found, struct execution *execution, struct scan_consumer *consumer,
                         struct task *task)
{
    struct memory memory = memory_of(execution);
    return regions_scan(&memory, found, consumer, &task->error);
}

static void free_regions(void *found)
{
    array_free((regions *)found);
}

static void saved_regions(void *found, struct execution *execution, struct saved *saved)
{
    (void)execution;
    saved_array(saved, (regions *)found);
}

const struct result_type regions_result = {
    .name = "regions",
    .size = sizeof(regions),
    .scan = scan_regions,
    .free = free_regions,
    .saved = saved_regions,
};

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
    const regions *found = execution_result(execution, &regions_result, task);
    if (!found)
        return false;
    return rows_open(log, (struct rows){ write_region, execution, found->items, 0, found->count },
                     SHORT_ROWS, &task->error);
}

const struct view regions_file = { NODE_FILE, .open = open_regions };

static bool scan_strings(void *list, struct execution *execution, struct scan_consumer *consumer,
                         struct task *task)
{
    struct memory memory = memory_of(execution);
    return strings_scan(&memory, list, consumer, &task->error);
}

static void free_strings(void *list)
{
    string_list_free(list);
}

static void saved_strings(void *result, struct execution *execution, struct saved *saved)
{
    (void)execution;
    struct string_list *list = result;
    saved_array(saved, &list->items);
    saved_array(saved, &list->texts);
    saved_value(saved, &list->is_full);
}

const struct result_type strings_result = {
    .name = "strings",
    .size = sizeof(struct string_list),
    .scan = scan_strings,
    .free = free_strings,
    .saved = saved_strings,
};

static bool write_strings(const struct log *log, size_t chunk, struct span span, struct text *out,
                          struct error *error)
{
    const struct string_list *list = log->context;
    const struct found_string *items = list->items.items;
    span = span_in_chunk(log, chunk, span);
    for (size_t i = count_while(k, list->items.count, items[k].number < span.first);
         i < list->items.count && items[i].number <= span.last; i++) {
        text_sighting(out, items[i].number, items[i].address, items[i].length, items[i].is_written);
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
    execution_log(node, log, write_strings, 0);
    log->context = execution_result(execution_of(node), &strings_result, task);
    return log->context;
}

const struct view strings_file = { NODE_FILE, .open = open_strings, .cuts = true };
