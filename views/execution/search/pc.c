/* search/pc/ADDRESS.txt: the lines of trace.txt at one address. */
#include "views/execution/line.h"
#include "views/execution/search/search.h"

/* Each dash stops one short of the span's last instruction, since a step always follows it. */
static void write_runs(const struct log *log, struct replay *replay, struct span span,
                       struct text *out)
{
    const uint64_t pc = log->key;
    while (replay->number <= span.last && dash_prepare(replay)) {
        struct dash dash = dash_begin(replay, span.last, false);
        while (likely(dash.stride->pc != pc) && dash_run(&dash) && dash_advance(&dash))
            continue;
        if (!dash_end(&dash))
            continue;
        const struct step *step = machine_step(replay);
        if (replay->strides[step->spot].pc == pc && step->spot && step->number >= span.first)
            line_write(log->trace, replay, step, out);
    }
}

static bool write_chunk(const struct log *log, size_t chunk, struct span span, struct text *out,
                        struct error *error)
{
    struct replay *replay = replay_open(((const struct qbdt *)log->trace)->trace, chunk, error);
    if (!replay)
        return false;
    write_runs(log, replay, span, out);
    return replay_close(replay, error);
}

/* The newest spot at the address, or NO_SPOT if no instruction there ever ran. */
static uint32_t spot_that_ran(const struct code *code, uint64_t pc)
{
    uint32_t newest = code_find(code, pc, NEVER);
    for (uint32_t id = newest; id; id = code->spots.items[id].older)
        if (code->spots.items[id].runs)
            return newest;
    return NO_SPOT;
}

static uint32_t spot_meant(const struct trace *trace, uint64_t address)
{
    uint64_t pcs[2];
    uint32_t spot = NO_SPOT;
    for (size_t i = 0, count = trace_pcs_of(trace, address, pcs); i < count && !spot; i++)
        spot = spot_that_ran(&trace->code, pcs[i]);
    return spot;
}

/* The functions that the address ran in. False if memory ran out. */
static bool find_hosts(const struct qbdt *qbdt, uint32_t newest, struct map *hosts)
{
    const struct spot *spots = qbdt->trace->code.spots.items;
    for (uint32_t id = newest; id; id = spots[id].older)
        if (spots[id].runs && !map_add(hosts, spots[id].owner))
            return false;
    for (size_t i = 0; newest && i < qbdt->census.guests.count; i++) {
        const struct guest *guest = &qbdt->census.guests.items[i];
        if (guest->spot && spots[guest->spot].pc == spots[newest].pc &&
            !map_add(hosts, guest->function))
            return false;
    }
    return true;
}

/* For each chunk, whether the address may have run in it. NULL if memory ran out. */
static bool *find_chunks(const struct qbdt *qbdt, uint32_t newest)
{
    struct map hosts = { 0 };
    bool *wanted = find_hosts(qbdt, newest, &hosts)
                       ? calloc(qbdt->trace->chunks.count + 1, sizeof *wanted)
                       : NULL;
    struct map_slot host;
    for (size_t cursor = 0; wanted && map_next(&hosts, &cursor, &host);) {
        size_t key = census_function_key((uint32_t)host.key, LOG_TRACE);
        for (struct table_cursor at = { .table = tables_get(&qbdt->census.tables, key) };
             table_next(&at);)
            wanted[at.chunk] = true;
    }
    map_free(&hosts);
    return wanted;
}

static bool may_have(const struct log *log, size_t chunk)
{
    return ((const bool *)log->context)[chunk];
}

static bool open_search(const struct node *node, struct log *log, struct task *task)
{
    const struct qbdt *qbdt = qbdt_of(node);
    uint32_t spot = spot_meant(qbdt->trace, node_question(node)->key);
    qbdt_log(node, log, write_chunk, qbdt->trace->code.spots.items[spot].pc);
    log->is_sparse = true;
    log->may_have = may_have;
    log->close = log_free_context;
    log->context = find_chunks(qbdt, spot);
    return log->context || fail_memory(&task->error);
}

static const struct view search_file = { NODE_FILE, .open = open_search, .cuts = true };

static const struct view *resolve_address(const char *name, struct question *question)
{
    struct word word = word_of(name);
    return word_strip_suffix(&word, ".txt") && parse_address(word, &question->key) ? &search_file
                                                                                   : NULL;
}

const struct view pc_search_folder = {
    NODE_FOLDER,
    .resolve = resolve_address,
    .help = "ADDRESS.txt has the lines of trace.txt for every execution of that instruction:\n\n"
            "  N ADDRESS DISASSEMBLY ; INPUTS => OUTPUTS # NOTE\n\n"
            "Any such name works without being listed. ADDRESS is hex, with or without 0x: a\n"
            "static address or, if nothing ran there, a runtime one. The file is empty if nothing\n"
            "ran at either.\n\n"
            "  0x8d68.txt          every execution\n"
            "  0x8d68/500-900.txt  those among instructions 500 to 900\n",
};
