/* export/coverage.drcov: the code that ran in each module, as blocks. */
#include <inttypes.h>

#include "views/execution/export/export.h"
#include "views/execution/views.h"

enum { ENTRY_SIZE = 8 };

struct coverage {
    struct text entries;
    uint64_t module;
    uint64_t start, end; /* of the last block, from the module's base */
    bool is_open;        /* its last instruction runs on into the next */
};

static void put_block(struct coverage *coverage)
{
    uint8_t entry[ENTRY_SIZE]; /* u32 offset, u16 size, u16 module */
    store_le64(entry,
               coverage->start | (coverage->end - coverage->start) << 32 | coverage->module << 48);
    if (coverage->end > coverage->start)
        text_bytes(&coverage->entries, entry, sizeof entry);
}

/* Instructions come by address. Those that overlap, as rewritten code does, share a block. */
static void cover(struct coverage *coverage, uint64_t offset, unsigned size, bool runs_on)
{
    bool joins = offset < coverage->end || (offset == coverage->end && coverage->is_open);
    if (!joins || offset + size - coverage->start > UINT16_MAX) {
        put_block(coverage);
        coverage->start = offset;
    }
    coverage->end = max_u64(coverage->end, offset + size);
    coverage->is_open = runs_on;
}

/* Adds the blocks of one module, and writes its row of the module table. */
static void cover_module(struct coverage *coverage, const struct trace *trace,
                         const struct code_row *rows, size_t count, struct text *out)
{
    const struct module *module = modules_item(trace->modules, (uint32_t)coverage->module);
    coverage->start = coverage->end = coverage->is_open = 0;
    for (const struct code_row *row = rows; row < rows + count; row++) {
        const struct site *site = trace_site(trace, row->site);
        unsigned size = trace_insn(trace, row->site)->size;
        if (row->site && row->runs && site->module == coverage->module &&
            site->pc - module->base <= UINT32_MAX)
            cover(coverage, site->pc - module->base, size ? size : trace->layout.code_unit,
                  site->flow == FLOW_NEXT || site->flow == FLOW_UNKNOWN);
    }
    put_block(coverage);
    uint64_t end = module->end != UINT64_MAX
                       ? module->end
                       : module->base + min_u64(coverage->end, UINT64_MAX - module->base);
    text_format(out, "\n%" PRIu64 ", 0x%" PRIx64 ", 0x%" PRIx64 ", 0x0, ", coverage->module,
                module->base, end);
    text_module_path(out, module->path);
}

static bool write_coverage(const struct node *node, struct text *out, struct task *task)
{
    const struct trace *trace = execution_of(node)->trace;
    size_t count;
    const struct code_row *rows = disassembly_rows(execution_of(node), ALL_FUNCTIONS, &count, task);
    if (!rows)
        return false;
    text_format(out,
                "DRCOV VERSION: 2\nDRCOV FLAVOR: drcov\nModule Table: version 2, count %zu\n"
                "Columns: id, base, end, entry, path",
                modules_count(trace->modules));
    struct coverage coverage = { 0 };
    for (; coverage.module < modules_count(trace->modules); coverage.module++)
        cover_module(&coverage, trace, rows, count, out);
    text_format(out, "\nBB Table: %zu bbs\n", coverage.entries.length / ENTRY_SIZE);
    text_bytes(out, coverage.entries.data, coverage.entries.length);
    out->failed |= coverage.entries.failed;
    text_free(&coverage.entries);
    return true;
}

const struct view drcov_file = { NODE_FILE, .write = write_coverage };
