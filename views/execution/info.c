/* info.txt: the header, the counts, what was lost, and what limits the views. */
#include <inttypes.h>

#include "views/core/escape.h"
#include "views/execution/views.h"

static const char *const os_names[] = { "unknown", "ios", "android", "linux" };

static void put_count(struct text *out, uint64_t count, const char *noun, const char *after)
{
    text_count(out, count, noun);
    text_put(out, after);
}

static void put_losses(struct text *out, const struct losses *losses)
{
    for (size_t i = 0; i < min_u64(losses->count, LOSSES_KEPT); i++) {
        text_message(out, losses->messages[i]);
        text_char(out, '\n');
    }
    if (losses->count > LOSSES_KEPT)
        text_format(out, "and %" PRIu64 " more\n", losses->count - LOSSES_KEPT);
}

static void warn_of_lacks(const struct execution *execution, struct text *out)
{
    const struct trace *trace = execution->trace;
    if (!trace_has(trace, HAS_MEMORY) && !execution->log_sizes.reads &&
        !execution->log_sizes.writes)
        text_put(out, "the trace has no memory accesses, so the views of memory are empty\n");
    if (!trace_has(trace, HAS_DIFFS))
        text_put(out, "the trace has no register diffs, so registers are ? but at anchors and "
                      "where a record lists them\n");
    if (trace->facts.quirks.silent >> trace->arch->flags & 1)
        text_put(out, "the trace has no flags but in anchors, so they are ? once written\n");
    uint64_t nowhere = trace_site(trace, NO_SITE)->runs;
    if (nowhere)
        put_count(out, nowhere, "instruction", " ran before any anchor, at an address that is ?\n");
    if (trace->facts.codeless > nowhere)
        put_count(out, trace->facts.codeless - nowhere, "instruction",
                  " ran with no code bytes, so the disassembly is ? and calls may be missed: "
                  "-o image=FILE supplies them\n");
}

static void warn_of_guesses(const struct execution *execution, struct text *out)
{
    const struct trace *trace = execution->trace;
    const struct header *header = &trace->header;
    const char *source = trace_is_annotated(trace) ? "log" : "header";
    if (header->os_guessed && header->os != OS_UNKNOWN)
        text_format(out, "the %s names no system: %s is guessed from the module's path\n", source,
                    os_names[header->os]);
    else if (header->os_guessed)
        text_format(out,
                    "the %s names no system and none can be guessed: system calls are named "
                    "as on Linux unless they are made as on Darwin\n",
                    source);
    uint64_t slide = modules_item(trace->modules, MAIN_MODULE)->slide;
    if (!execution->options.has_slide && slide != header->module_slide &&
        header_slide_is_sound(header) && !modules_are_listed(trace->modules))
        text_put(
            out,
            "module_slide equals module_base, which is wrong for an iOS executable, so it is taken "
            "to start at 0x100000000: -o slide= sets another slide\n");
    if (!execution->options.has_slide && !header_slide_is_sound(header))
        text_put(out,
                 "module_slide is larger than module_base, so addresses are left as they ran\n");
    if (trace_has(trace, HAS_VECTORS) && trace->vectors == LAYOUT_UNSAID &&
        !trace->facts.vector_layout_proved)
        text_put(out,
                 "nothing shows how anchors lay out vector registers, so it is guessed from the "
                 "version: -o vectors=pairs or halves settles it\n");
    if (trace->facts.quirks.vectors_missed)
        text_put(out,
                 "the recorder missed vector diffs, so a vector register that is written with no "
                 "diff is ? until the next anchor\n");
    if (trace->facts.vector_diffs_unproved)
        text_put(out, "some instructions write a vector register with no diff, and no anchor shows "
                      "whether it kept its value\n");
    if (trace->facts.has_missed_results)
        text_put(out, "the recorder wrote no diffs for system calls, so x0 is ? after one\n");
    if (trace->facts.has_doubtful_api)
        text_put(
            out,
            "API ids are cut to 8 bits in this version, and a name that ends in ? is in doubt\n");
    if (trace->facts.ends_in_zeros)
        text_put(out, "the records end in zeros, which are not read as instructions\n");
    for (size_t i = 0; modules_warning(trace->modules, i); i++) {
        text_message(out, modules_warning(trace->modules, i));
        text_char(out, '\n');
    }
}

/* Writes the lines of one type that the trace stores, each after `key`. */
static void put_stored(struct text *out, const struct trace *trace, enum info_type type,
                       const char *key)
{
    struct info_line line;
    for (size_t cursor = 0; trace_next_info(trace, &cursor, &line);) {
        if (line.type != type)
            continue;
        text_put(out, key);
        text_message(out, line.text);
        text_char(out, '\n');
    }
}

void info_report(const struct execution *execution, struct report *report)
{
    const struct trace *trace = execution->trace;
    put_count(&report->summary, trace_length(trace), "instruction", ", ");
    put_count(&report->summary, execution->names.order.count, "function", ", ");
    put_count(&report->summary, execution->thread_count, "thread", "\n");
    put_losses(&report->damage, &trace->blocks.losses);
    put_losses(&report->damage, &trace->facts.losses);
    put_stored(&report->warnings, trace, INFO_WARNING, "");
    warn_of_lacks(execution, &report->warnings);
    warn_of_guesses(execution, &report->warnings);
}

static void put_header(struct text *out, const struct header *header)
{
    static const char *const flag_names[HEADER_FLAG_COUNT] = {
        "HAS_MEM", "HAS_NZCV",   "REG_DIFF",         "HAS_CODE",    "PC_DELTA",  "OLD_VALUE",
        "HAS_FPR", "COMPRESSED", "BLOCK_COMPRESSED", "BRANCH_HINT", "CALL_META", "MEMIMG",
    };
    text_format(out,
                "format: QBDT\nversion: %" PRIu32 "\narch: %s\nos: %s\nmodule: ", header->version,
                header->arch->name, os_names[header->os]);
    text_escaped(out, header->module, strlen(header->module));
    text_format(out,
                "\nmodule_base: 0x%" PRIx64 "\nmodule_slide: 0x%" PRIx64 "\ntrace_start: 0x%" PRIx64
                "\ntrace_end: 0x%" PRIx64 "\nflags: 0x%" PRIx64,
                header->module_base, header->module_slide, header->trace_start, header->trace_end,
                header->flags);
    for (unsigned bit = 0; bit < HEADER_FLAG_COUNT; bit++)
        if (header->flags >> bit & 1)
            text_format(out, " %s", flag_names[bit]);
    text_format(out, "\ncompression: %s\n",
                header->flags & HAS_BLOCKS      ? "blocks"
                : header->flags & HAS_ONE_FRAME ? "single frame"
                                                : "none");
}

static size_t count_symbols(const struct modules *modules)
{
    size_t count = 0;
    for (uint32_t id = 0; id < modules_count(modules); id++)
        count += symbols_count(modules_item(modules, id)->symbols);
    return count;
}

static void put_counts(struct text *out, const struct execution *execution)
{
    const struct trace *trace = execution->trace;
    put_stored(out, trace, INFO_SOURCE, "source: ");
    put_stored(out, trace, INFO_ENDED, "ended: ");
    put_stored(out, trace, INFO_OTHER, "");
    text_format(out, "addresses: %s\n", trace->runtime_addresses ? "runtime" : "static");
    uint64_t slide = modules_item(trace->modules, MAIN_MODULE)->slide;
    if (slide != trace->header.module_slide)
        text_format(out, "slide: 0x%" PRIx64 "\n", slide);
    if (trace_has(trace, HAS_VECTORS))
        text_format(out, "vectors: %s\n", trace->facts.quirks.vector_pairs ? "pairs" : "halves");
    text_format(out,
                "instructions: %" PRIu64 "\nreads: %" PRIu64 "\nwrites: %" PRIu64
                "\nfunctions: %zu\nthreads: %zu\nsymbols: %zu\n",
                trace_length(trace), execution->log_sizes.reads, execution->log_sizes.writes,
                execution->names.order.count, execution->thread_count,
                count_symbols(trace->modules));
}

static bool write_info(const struct node *node, struct text *out, struct task *task)
{
    const struct error *failure;
    if (!tree_outcome(node_tree(node), &failure, task))
        return false;
    put_header(out, &execution_of(node)->trace->header);
    if (!failure)
        put_counts(out, execution_of(node));
    return tree_write_findings(node_tree(node), out, task);
}

const struct view info_file = { NODE_FILE, .early = true, .write = write_info };
